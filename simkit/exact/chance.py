"""Rolling a die or drawing a card in every row of a table."""

from collections.abc import Hashable, Sequence
from math import lcm

import numpy as np

from simkit.exact.dice import even_choice, kind_of
from simkit.exact.keeps import kept_sum
from simkit.exact.plan import Series
from simkit.exact.pools import rank_after
from simkit.exact.rows import equal_rows
from simkit.exact.spreads import Spread, Window
from simkit.exact.tables import Table
from simkit.exact.weights import Column, holder, product_cost
from simkit.exact.work import CALL, Work
from simkit.graph.nodes import Node, Op, Throw

Operands = Sequence[Column | int]


def odds_of(node: Node, operands: Sequence[int], window: Window, work: Work) -> Spread:
    """Of a CHOICE or a ROLL."""
    if node.op is Op.CHOICE:
        return work.recall(even_choice, operands[0], window)
    *throw, skip, keep = operands
    return work.recall(kept_sum, kind_of(node.data), Throw(*throw), skip, keep, window)


def roll(table: Table, node: Node, operands: Operands, window: Window, work: Work) -> Column:
    which, distinct = _distinct(operands, len(table), work)
    return table.draw(which, [odds_of(node, each, window, work) for each in distinct], work)[1]


def memory_of(series: Series, part: int = 0) -> Hashable:
    """The key of a column in which a series keeps what its later nodes need to know."""
    return series.name, part


def take_rank(
    table: Table, node: Node, operands: Operands, series: Series, window: Window, work: Work
) -> Column:
    term, rank = node.data
    last: int = series.nodes[-1].data[1]
    keys = memory_of(series, 0), memory_of(series, 1)
    first = node is series.nodes[0]
    value, placed = (np.zeros(len(table), np.int64) if first else table.columns.pop(key) for key in keys)
    tied = placed >= rank
    sources = [*operands, np.where(tied, 0, value), np.minimum(placed, rank)]
    which, distinct = _distinct(sources, len(table), work)
    kind = kind_of(term)
    spreads = [
        work.recall(rank_after, kind, Throw(*each[:-2]), window, *each[-2:], rank, last) for each in distinct
    ]
    rows, drawn = (table.draw if first else table.divide)(which, spreads, work)
    work.spend(10 * CALL + 20 * len(rows))
    tied = tied[rows]
    value = np.where(tied, value[rows], drawn[:, 0])
    if rank < last:
        table.columns.update(zip(keys, (value, np.where(tied, placed[rows], drawn[:, 1])), strict=True))
    table.repeats = True
    return value


def take_card(table: Table, node: Node, drawn: Column | int, series: Series, work: Work) -> Column:
    """The series remembers the cards so far in rising order, with 0 for each that was not drawn."""
    counts = np.array([0, *node.data.counts])
    gone = [table.columns.pop(memory_of(series, part)) for part in range(series.nodes.index(node))]
    cells = len(table) * len(counts)
    work.spend((len(gone) + 3) * (4 * CALL + 8 * cells), 8 * cells * (len(gone) + 3))
    left = np.tile(counts, (len(table), 1))
    for earlier in gone:
        left[np.arange(len(table)), earlier] -= 1
    left[:, 0] = 0
    # With nothing to draw, or none left, there is one outcome, and it takes no card.
    idle = (left.sum(axis=1) == 0) | (drawn == 0)
    left[idle] = 0
    left[idle, 0] = 1
    sizes = left.sum(axis=1)
    total = lcm(*np.unique(sizes).tolist())
    rows, card = left.nonzero()
    work.spend(len(rows) * product_cost(total, 1))
    weights = left[rows, card] * (total // sizes.astype(holder(total)))[rows]
    table.branch(rows, weights, np.arange(len(rows)), total, work)
    if node is not series.nodes[-1]:
        highest = card
        for part, earlier in enumerate(column[rows] for column in gone):
            table.columns[memory_of(series, part)] = np.minimum(earlier, highest)
            highest = np.maximum(earlier, highest)
        table.columns[memory_of(series, len(gone))] = highest
    table.repeats = True
    return np.maximum(card, drawn if isinstance(drawn, int) else drawn[rows])


def _distinct(operands: Operands, rows: int, work: Work) -> tuple[Column, list[tuple[int, ...]]]:
    """The distinct tuples of operands, and which of them each row has."""
    groups = equal_rows([operand for operand in operands if not isinstance(operand, int)], rows, work)
    count = len(groups.example)
    work.spend(5 * CALL * count)
    columns = [
        [each] * count if isinstance(each, int) else each[groups.example].tolist() for each in operands
    ]
    return groups.of, list(zip(*columns, strict=True))
