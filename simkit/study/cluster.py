"""Connects to a Dask scheduler. Dask does the scheduling and the retries."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib.util import find_spec

from simkit.errors import Place
from simkit.study.workers import wrong_version
from simkit.version import __version__

PATIENCE = 10  # seconds to wait for the scheduler, and then for a first worker


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs tracebacks when it loses the scheduler, and our own error says all that they do."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def connect(address: str) -> Iterator[Executor]:
    place = Place("--scheduler")
    if find_spec("distributed") is None:
        raise place.error("running on a cluster needs Dask", "install simkit with its `cluster` extra")
    from distributed import Client, KilledWorker
    from distributed.client import ClosedClientError

    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as raised:
        advice = "start one with `dask scheduler`, and give its address, such as tcp://10.0.0.5:8786"
        raise place.error(f"no scheduler answers at `{address}`", advice) from raised

    def installed() -> str | None:
        """Nested, so that it is sent whole, and runs on a worker that has no simkit."""
        from importlib import import_module, util

        return import_module("simkit.version").__version__ if util.find_spec("simkit") else None

    with _quietly(), client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            advice = f"start some with `dask worker {address}`"
            raise place.error(f"the scheduler at `{address}` has no workers", advice) from None
        for theirs in client.run(installed).values():
            if theirs != __version__:
                raise wrong_version(theirs, __version__)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as raised:
            advice = "their logs say why; they may be short of memory"
            raise place.error("one piece of the run ended each worker that tried it", advice) from raised
        except (OSError, CancelledError, ClosedClientError) as raised:
            raise place.error(f"the scheduler at `{address}` was lost before the run was done") from raised
