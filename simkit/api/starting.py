"""Starts a designer's own folder."""

import os
from pathlib import Path

from simkit.errors import error
from simkit.excerpt import shown_path
from simkit.files.reading import absolute, shipped

STARTER = Path(__file__).resolve().parents[1] / "starter"
IGNORE = ".gitignore"


def init(folder: str | Path) -> list[Path]:
    """Writes a house rule and experiments that run at once, and returns the files that it wrote.

    It never overwrites. If one of them is there already, it raises `SimkitError` and writes nothing.
    A folder that has a `.gitignore` keeps its own.
    """
    folder = absolute(Path(folder))
    sources = {folder / each.relative_to(STARTER): each for each in sorted(STARTER.glob("*/*.toml"))}
    for name in (STARTER / "shipped_experiments.txt").read_text(encoding="utf-8").split():
        sources[folder / "experiments" / name] = shipped("experiments") / name
    if there := next(filter(os.path.lexists, sources), None):
        raise error(f"`{shown_path(there)}` is there already, so nothing was written", "name a new folder")
    if not os.path.lexists(folder / IGNORE):
        sources[folder / IGNORE] = STARTER / "gitignore"
    try:
        for path in sources:
            path.parent.mkdir(parents=True, exist_ok=True)
        for path, source in sources.items():
            with path.open("xb") as file:
                file.write(source.read_bytes())
    except OSError as failure:
        raise error(f"cannot write `{shown_path(failure.filename or folder)}`: {failure.strerror}") from None
    return list(sources)
