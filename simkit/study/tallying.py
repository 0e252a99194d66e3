"""Turns rows into the sums that the sampler must keep, and those sums back into evidence."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from simkit.formula.syntax import fold
from simkit.graph.encounter import Measure
from simkit.graph.nodes import Node
from simkit.graph.values import Kind
from simkit.sample.tallies import MOST_BINS, Tallies, Wanted
from simkit.study.evidence import Pairing, Sample


class Quantity(NamedTuple):
    """One row of a summary, in the graph."""

    word: str | None
    value: Node  # 0 where the encounter does not count
    given: Node
    is_chance: bool
    outcome: int | None = None  # a word's number

    @property
    def key(self) -> str | None:
        return None if self.word is None else fold(self.word)


def quantities(measure: Measure) -> list[Quantity]:
    value, given = measure
    if value.kind is Kind.TEXT:
        spellings = value.words.spellings
        return [
            Quantity(word, given & value.node.equals(number), given, True, number)
            for number, word in spellings
        ]
    return [Quantity(None, given.select(value.node, 0), given, value.kind is Kind.TRUTH)]


def _product(a: Node, b: Node) -> tuple[Node, ...]:
    if a.fixed or b.fixed:
        constant, other = (a, b) if a.fixed else (b, a)
        if constant.low in (0, 1):
            return (other if constant.low else constant,)
    return (a & b,) if min(a.low, b.low) >= 0 and max(a.high, b.high) <= 1 else (a, b)


def _own_sums(row: Quantity) -> list[tuple[Node, ...]]:
    return [(row.given,), (row.value,), _product(row.value, row.value)]


def _paired_sums(row: Quantity, baseline: Quantity) -> list[tuple[Node, ...]]:
    return [_product(a, b) for b in (baseline.given, baseline.value) for a in (row.given, row.value)]


class Ledger:
    """First told what is wanted; then, given the tallies, asked for it."""

    def __init__(self, distributions: bool) -> None:
        self.distributions = distributions
        self._sums: dict[tuple[Node, ...], int] = {}
        self._counts: dict[Node, Counter[int] | None] = {}

    def _is_counted(self, row: Quantity) -> bool:
        return self.distributions and not row.is_chance

    def _counts_suffice(self, row: Quantity) -> bool:
        return self._is_counted(row) and row.value.high - row.value.low < MOST_BINS

    def _want(self, sums: Iterable[tuple[Node, ...]]) -> None:
        self._sums |= dict.fromkeys(sums, 0)

    def want(self, row: Quantity) -> None:
        self._want(_own_sums(row)[: 1 if self._counts_suffice(row) else None])
        if self._is_counted(row):
            self._counts[row.value] = None

    def want_pairing(self, row: Quantity, baseline: Quantity) -> None:
        self._want(_paired_sums(row, baseline))

    def want_fault(self, fault: Node) -> None:
        self._want([(fault > 0,)])

    def wanted(self) -> Wanted:
        return Wanted(list(self._sums), list(self._counts))

    def enter(self, tallies: Tallies) -> None:
        self._trials = tallies.trials
        self._sums = dict(zip(self._sums, tallies.sums, strict=True))
        self._counts = dict(zip(self._counts, tallies.counts, strict=True))

    def met(self, fault: Node) -> bool:
        return self._sums[fault > 0,] > 0

    def sample(self, row: Quantity) -> Sample:
        trials = self._sums[row.given,]
        counts = self._counts[row.value] if self._is_counted(row) else None
        if counts and trials < self._trials:
            counts = counts - Counter({0: self._trials - trials})
        if counts is not None and self._counts_suffice(row):
            total = sum(outcome * count for outcome, count in counts.items())
            return Sample(
                trials, total, sum(outcome * outcome * count for outcome, count in counts.items()), counts
            )
        _, total, squares = map(self._sums.__getitem__, _own_sums(row))
        return Sample(trials, total, squares, counts)

    def pairing(self, row: Quantity, baseline: Quantity) -> Pairing:
        return Pairing(*map(self._sums.__getitem__, _paired_sums(row, baseline)))
