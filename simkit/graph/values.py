"""What a formula is worth: nodes, with the type that the designer sees."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from simkit.graph.nodes import Node


class Kind(Enum):
    NUMBER = "a number"
    TRUTH = "true or false"
    TEXT = "text"
    FRACTION = "a fraction"

    __hash__ = object.__hash__  # Enum's own is written in Python, and values are hashed very often


class Words(NamedTuple):
    """What a text value may be: each word's number and spelling."""

    spellings: tuple[tuple[int, str], ...] = ()
    open: bool = False  # a param or trait without `choices` may be compared with any word

    @staticmethod
    def union(several: Iterable["Words"]) -> "Words":
        spellings: dict[int, str] = {}
        is_open = False
        for words in several:
            is_open |= words.open
            for number, spelling in words.spellings:
                spellings.setdefault(number, spelling)
        return Words(tuple(spellings.items()), is_open)


class Single(NamedTuple):
    node: Node
    kind: Kind
    fault: Node  # the number of the first fault on the way here, or 0
    over: Node | None = None  # a fraction's denominator, at least 1
    words: Words = Words()

    def spell(self, number: int) -> int | bool | str:
        """A value of this node, as the designer knows it."""
        if self.kind is Kind.TEXT:
            return dict(self.words.spellings).get(number, "")
        return bool(number) if self.kind is Kind.TRUTH else number


class Many(NamedTuple):
    """A list. Entries past `size` are absent, and there is always one entry to give the type."""

    entries: tuple[Single, ...]
    size: Node
    fault: Node  # of the list itself; each entry has its own
    highest_first: bool = False

    def __hash__(self) -> int:
        """Quick however long it is, since each member of a side looks the same list up."""
        return hash((self.entries[0], self.entries[-1], self.size))

    @property
    def kind(self) -> Kind:
        return self.entries[0].kind

    def with_presence(self) -> Iterator[tuple[Single, Node]]:
        for position, entry in enumerate(self.entries):
            yield entry, self.size > position


Value = Single | Many


class Owner(NamedTuple):
    """The encounter, a side (0 is the party), or a member of a side (from 0)."""

    side: int | None = None
    member: int | None = None


ENCOUNTER = Owner()


def singles(value: Value) -> tuple[Single, ...]:
    return value.entries if isinstance(value, Many) else (value,)


def in_shape_of(value: Value, entries: Iterable[Single]) -> Value:
    """The same list, or single value, with other contents."""
    return Many(tuple(entries), value.size, value.fault) if isinstance(value, Many) else next(iter(entries))
