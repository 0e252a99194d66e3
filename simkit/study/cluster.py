"""Connects to a Dask scheduler. Dask does the scheduling and the retries."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib.util import find_spec

from simkit.errors import Place
from simkit.study.workers import wrong_version
from simkit.version import __version__

PATIENCE = 10  # seconds to wait for the scheduler, and then for a first worker


@contextmanager
def connect(address: str, patience: float = PATIENCE) -> Iterator[Executor]:
    place = Place("--scheduler")
    if find_spec("distributed") is None:
        raise place.error("running on a cluster needs Dask", "install simkit with its `cluster` extra")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=patience, set_as_default=False)
    except (OSError, ValueError) as raised:
        advice = "start one with `dask scheduler`, and give its address, such as tcp://10.0.0.5:8786"
        raise place.error(f"no scheduler answers at `{address}`", advice) from raised

    def installed() -> str | None:
        """Nested, so that it is sent whole, and runs on a worker that has no simkit."""
        from importlib import import_module, util

        return import_module("simkit.version").__version__ if util.find_spec("simkit") else None

    with client:
        try:
            client.wait_for_workers(1, timeout=patience)
        except TimeoutError:
            advice = f"start some with `dask worker {address}`"
            raise place.error(f"the scheduler at `{address}` has no workers", advice) from None
        for theirs in client.run(installed).values():
            if theirs != __version__:
                raise wrong_version(theirs, __version__)
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, OSError, CancelledError) as raised:
            raise place.error(f"the cluster could not finish the run: {raised}") from raised
