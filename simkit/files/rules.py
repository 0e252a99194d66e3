"""A checked ruleset. Every dict is keyed by folded name, and `name` keeps the first spelling."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from simkit.errors import Place
from simkit.formula.syntax import Formula

Plain = int | bool | Fraction | str
Scope = Literal["member", "side", "encounter"]


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """Covers the numbers `low` to `high` (None is an open end), or else one `word`, or is the `else` row."""

    key: str  # as typed
    place: Place
    result: "Formula | str | Table"  # a formula in a table, text in labels, or the next level
    low: int | None = None
    high: int | None = None
    word: str | None = None  # folded
    is_else: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """From `[tables]` or `[labels]`. Its keys are all numbers or all words, and its rows all as deep."""

    name: str
    rows: tuple[Row, ...]
    place: Place


@dataclass(frozen=True, slots=True, eq=False)
class ByTrait:
    """A trait that is looked up from another of the same member, as a skill is from a level."""

    trait: str
    table: Table


TraitValue = Plain | Formula | ByTrait


@dataclass(frozen=True, slots=True, eq=False)
class Setting:
    """A param or a trait."""

    name: str
    default: Plain
    choices: tuple[Plain, ...]  # empty where any value of the type will do
    doc: str
    place: Place
    in_bestiary: str = ""  # a creature's key that comes before the trait's own, where editions differ


@dataclass(frozen=True, slots=True, eq=False)
class Deck:
    name: str
    cards: tuple[tuple[int | str, int], ...]  # each card and its count; all numbers or all words
    place: Place


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    """A named formula. State has a `start`, and its `formula` is its `next`."""

    name: str
    scope: Scope
    formula: Formula
    in_steps: bool = False
    start: Formula | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Repeat:
    until: Formula | None
    stop_after: Formula | None
    limit: int
    place: Place


@dataclass(frozen=True, slots=True, eq=False)
class Figure:
    """Something to report. Its formula may be a Given."""

    name: str
    formula: Formula


@dataclass(frozen=True, slots=True, eq=False)
class Ruleset:
    name: str
    title: str
    source: str
    doc: str
    params: dict[str, Setting]
    traits: dict[str, Setting]
    tables: dict[str, Table]
    decks: dict[str, Deck]
    definitions: dict[str, Definition]
    repeat: Repeat | None
    report: tuple[Figure, ...]
    grid: dict[str, Formula]  # any of `rows`, `columns` and `figure`
    intended: dict[tuple[str, str], Place]  # where each (kind of lint finding, name) is marked as meant
    files: tuple[Path, ...]  # every file that it was read from
