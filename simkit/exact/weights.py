"""Arrays of weights over a common total.

Exact weights are int64 while their total fits, and Python's integers after that. Floating weights
are chances, over a total of 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simkit.limits import LARGEST

Column = NDArray[np.int64]
Weights = NDArray[Any]

# No chance is left below this, so the product of two never rounds to zero and hides an outcome.
FAINTEST = 1e-150


def holder(total: int) -> type:
    """The type of array that holds exact weights up to this total."""
    return np.int64 if total <= LARGEST else object


def is_floating(weights: Weights) -> bool:
    return weights.dtype.kind == "f"


def kept_alive(chances: Weights) -> Weights:
    """The chances of things that can all happen."""
    return np.maximum(chances, FAINTEST)


def as_chances(weights: Weights, total: int) -> Weights:
    return weights if is_floating(weights) else kept_alive((weights / total).astype(np.float64, copy=False))


def widened(weights: Weights, total: int) -> Weights:
    """The same weights, with room to grow to this total."""
    return weights if total <= LARGEST else weights.astype(object, copy=False)


def scaled(weights: Weights, factor: int, total: int) -> Weights:
    return widened(weights, total) * factor if factor > 1 else widened(weights, total)


def summed(groups: Column, count: int, weights: Weights) -> Weights:
    """The weight of each group."""
    if is_floating(weights):
        return np.bincount(groups, weights, count)
    sums = np.zeros(count, weights.dtype)
    np.add.at(sums, groups, weights)
    return sums


def weight_bytes(total: int) -> int:
    return 8 if total <= LARGEST else 40 + total.bit_length() // 7


def sum_cost(total: int) -> int:
    return 3 if total <= LARGEST else 50 + total.bit_length() // 16


def product_cost(a: int, b: int) -> int:
    """Of one product of weights that go up to these totals."""
    if a.bit_length() + b.bit_length() < 64:
        return 3
    short, long = sorted((a.bit_length() // 30 + 1, b.bit_length() // 30 + 1))
    # Python multiplies digit by digit, and by Karatsuba's method past 70 digits.
    return 60 + 2 * long * (short if short < 70 else int(6 * short**0.585))
