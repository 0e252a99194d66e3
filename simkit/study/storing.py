"""Writes sets of files whole or not at all."""

import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

import tomli_w

from simkit.errors import Place
from simkit.files.experiment import Experiment
from simkit.study.pins import FOLDER as PINS
from simkit.study.results import Figures, Table

if TYPE_CHECKING:
    import polars as pl

SAVED: tuple[Table, ...] = ("summary", "distribution", "differences")
RECORD_HEADING = "# Everything that made these results. `simkit run` on this file gives them again.\n"
_A_FORMULA = r"^(\s*[=+\-@]|[\t\r])"  # how a cell starts, if a spreadsheet would run it


def csv_text(frame: "pl.DataFrame") -> str:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    import polars as pl

    def harmless(column: pl.Series) -> pl.Series:
        return column.str.replace(_A_FORMULA, "'$1")

    texts = [each for each in frame if each.dtype == pl.String and each.name != "fraction"]
    header = pl.DataFrame(
        [harmless(pl.Series([name], dtype=pl.String)).alias(str(at)) for at, name in enumerate(frame.columns)]
    )
    body = frame.with_columns(map(harmless, texts))
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)


def results_folder(experiment: Experiment) -> Path:
    name = experiment.name.strip(". ") or "experiment"
    return PINS.with_name(f"{name}_run" if name.casefold() == PINS.name else name)


def save_results(figures: Figures, folder: Path) -> None:
    files: dict[Path, bytes] = {}
    for table in SAVED:
        frame, parquet = figures.frame(table), BytesIO()
        frame.write_parquet(parquet)
        files |= {
            folder / f"{table}.csv": csv_text(frame).encode(),
            folder / f"{table}.parquet": parquet.getvalue(),
        }
    files[folder / "record.toml"] = (RECORD_HEADING + tomli_w.dumps(figures.experiment.record())).encode()
    write_together(files, folder)


def write_together(files: Mapping[Path, bytes], lock_in: Path | None = None) -> None:
    """Other files in their folders are left alone. With `lock_in`, two writers take turns."""
    try:
        with ExitStack() as stack:
            if lock_in:
                from filelock import FileLock

                lock_in.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(lock_in / ".simkit.lock"))
            staging = {}
            for folder in dict.fromkeys(path.parent for path in files):
                folder.mkdir(parents=True, exist_ok=True)
                staging[folder] = Path(mkdtemp(prefix=".simkit-", dir=folder))
                stack.callback(shutil.rmtree, staging[folder], ignore_errors=True)
            staged = {path: staging[path.parent] / str(at) for at, path in enumerate(files)}
            for path, contents in files.items():
                if path.is_dir():
                    raise Place(str(path)).error("this is a folder, so it cannot be written as a file")
                staged[path].write_bytes(contents)
            # Ctrl-C reaches only the main thread, and leaving the pool waits for this one.
            stack.enter_context(ThreadPoolExecutor(1)).submit(_swap_in, staged).result()
    except (OSError, ValueError) as raised:
        in_the_way = isinstance(raised, FileExistsError | NotADirectoryError)
        cause = "a file has the folder's name" if in_the_way else getattr(raised, "strerror", None) or raised
        where = lock_in or next(iter(files))
        raise Place(str(where)).error(f"cannot write here: {cause}", "nothing was changed") from raised


def _swap_in(staged: Mapping[Path, Path]) -> None:
    """The old files all go before any new one comes, so not even a crash leaves a mixture."""
    old = [
        (path, new.with_suffix(".old")) for path, new in staged.items() if len(staged) > 1 and path.exists()
    ]
    done = []
    try:
        for source, target in (*old, *((new, path) for path, new in staged.items())):
            source.replace(target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.replace(source)
        raise
