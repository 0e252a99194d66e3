"""Dice as arrays, with the encounters along the last axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]


class Text(NamedTuple):
    words: tuple[str, ...]
    which: Array


Values = dict[str, Array | Text]


def roll(rng: Generator, faces: int, *shape: int) -> Array:
    # From a byte, a large die rejects so many draws that drawing wide and narrowing is quicker.
    drawn = np.int8 if faces <= 8 else np.int32
    return rng.integers(1, faces + 1, shape, drawn).astype(np.min_scalar_type(-faces - 1), copy=False)


def roll_each(rng: Generator, faces: Array, *shape: int) -> Array:
    """Dice whose faces differ from one encounter to the next."""
    return (rng.random(shape) * faces).astype(np.int8) + 1


def add_up(rows: Array) -> Array:
    return rows.sum(axis=0, dtype=np.int8)


def total(rng: Generator, count: int, faces: int, *shape: int) -> Array:
    return add_up(roll(rng, faces, count, *shape))
