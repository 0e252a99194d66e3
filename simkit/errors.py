"""Bad input, told with its place and cause."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

Span = tuple[int, int]  # start and end, in the characters of a formula


@dataclass(frozen=True, slots=True)
class Place:
    """Where a value was typed. The line is looked up only when there is an error to show."""

    file: str  # a path, or a word such as `--set` where there is no file
    keys: tuple[str | int, ...] = ()
    document: str = field(default="", repr=False, compare=False)

    def error(self, message: str, help: str = "") -> "SimkitError":
        return SimkitError(Problem(message, help, self))


@dataclass(frozen=True, slots=True)
class Problem:
    message: str
    help: str = ""  # one or more lines
    place: Place | None = None
    formula: str = ""
    span: Span | None = None
    notes: tuple[str, ...] = ()
    level: str = "error"

    def __str__(self) -> str:
        return f"{self.level}: {self.message}\n{self.place} {self.formula} {self.span} {self.notes} {self.help}"


class SimkitError(Exception):
    """Input that simkit cannot use, or a fault in a rule. Its text is ready to show."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.problems))


def error(message: str, help: str = "") -> SimkitError:
    """An error that belongs to no file."""
    return SimkitError(Problem(message, help))


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """Help that names the nearest option, or nothing where none is near."""
    spellings = {option.casefold(): option for option in options}
    nearest = get_close_matches(word.casefold(), spellings, n=1)
    return f"did you mean `{spellings[nearest[0]]}`?" if nearest else ""
