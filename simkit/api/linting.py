"""Finds rules that are legal but probably wrong."""

from collections.abc import Iterable
from pathlib import Path

from simkit.linting.finding import Finding
from simkit.linting.verdicts import find

__all__ = ["Finding", "lint"]


def lint(*paths: str | Path | Iterable[str | Path]) -> list[Finding]:
    """The findings in these rulesets, experiments and folders, in the order of their lines.

    A ruleset may be given by its name. Print a finding to see it as `simkit lint` shows it.
    """
    return find(path for each in paths for path in ([each] if isinstance(each, str | Path) else each))
