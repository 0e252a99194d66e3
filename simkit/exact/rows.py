"""Finding equal rows, and pairing the rows of one table with those of another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simkit.exact.weights import Column
from simkit.exact.work import CALL, Work
from simkit.limits import LARGEST


class Groups(NamedTuple):
    """Equal rows, numbered in the order of their values."""

    of: Column  # each row's group
    example: Column  # a row of each group


def equal_rows(columns: Sequence[Column], rows: int, work: Work) -> Groups:
    work.spend((len(columns) + 2) * (5 * CALL + 4 * rows))
    key, span = np.zeros(rows, np.int64), 1
    for column in columns:
        low = int(column.min())
        width = int(column.max()) - low + 1
        if width == 1:
            continue
        if span * width > LARGEST:
            (key, keys), (column, values) = _sorted_out(key, work), _sorted_out(column, work)
            span, width, low = len(keys), len(values), 0
        key *= width
        key += column - low if low else column
        span *= width
    return _counted_out(key, span) if span <= 8 * rows + 2_000 else _sorted_out(key, work)


def _counted_out(key: Column, span: int) -> Groups:
    seen = np.zeros(span, np.bool_)
    seen[key] = True
    keys = seen.nonzero()[0]
    slots = np.empty(span, np.int64)
    slots[key] = np.arange(len(key))
    example = slots[keys]
    slots[keys] = np.arange(len(keys))
    return Groups(slots[key], example)


def _sorted_out(key: Column, work: Work) -> Groups:
    work.spend(10 * CALL + 4 * len(key) * len(key).bit_length())
    order = key.argsort()
    key = key[order]
    fresh = np.ones(len(key), np.bool_)
    fresh[1:] = key[1:] != key[:-1]
    groups = np.empty(len(key), np.int64)
    groups[order] = fresh.cumsum() - 1
    return Groups(groups, order[fresh])


def pairs(sizes: Column, which: Column, work: Work) -> tuple[Column, Column]:
    """Pair each row with every entry of its run, where runs of these sizes lie end to end."""
    counts = sizes[which]
    ends = counts.cumsum()
    rows = int(ends[-1])
    work.spend(8 * CALL + 8 * rows, 24 * rows)
    left = np.arange(len(which)).repeat(counts)
    return left, (sizes.cumsum()[which] - ends)[left] + np.arange(rows)


def all_pairs(first: int, second: int, work: Work) -> tuple[Column, Column]:
    rows = first * second
    work.spend(2 * CALL + 8 * rows, 24 * rows)
    return np.divmod(np.arange(rows), second)
