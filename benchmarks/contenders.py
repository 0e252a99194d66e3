"""Runs a workload in simkit, in C or in NumPy, on one thread."""

import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import simkit
from benchmarks.agreement import Figures, Moments
from benchmarks.catalogue import FOLDER, RULES, experiment_file
from benchmarks.numpy_peers import repeats, rules
from benchmarks.numpy_peers.dice import Array, Text, Values
from benchmarks.timing import Timed, timed

COMPILER = ("cc", "-O3", "-march=native")
CHUNK = 2**16


def in_simkit(name: str, trials: int, *settings: str) -> Timed[pl.DataFrame]:
    file = experiment_file(name)
    return timed(lambda: simkit.run(file, set=settings, trials=trials, engine="sample", threads=1).summary)


@cache
def _built(name: str) -> Path:
    program = FOLDER / "build" / name
    program.parent.mkdir(exist_ok=True)
    subprocess.run([*COMPILER, FOLDER / "c" / f"{name}.c", "-o", program], check=True)
    return program


def in_c(name: str, trials: int, *settings: int) -> Timed[Figures]:
    """The program times itself, so its start-up is left out."""
    command = [str(each) for each in (_built(name), trials, *settings)]
    *lines, seconds = subprocess.check_output(command, encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines)
    figures = {metric: Moments(int(count), *map(float, sums)) for metric, count, *sums in rows}
    return Timed(float(seconds), figures)


def in_numpy(name: str, trials: int) -> Timed[Figures]:
    return timed(lambda: _in_chunks(getattr(rules if name in RULES else repeats, name), trials))


def _in_chunks(peer: Callable[[np.random.Generator, int], Values], trials: int) -> Figures:
    rng = np.random.Generator(np.random.SFC64(0))
    chunks = defaultdict(list)
    for done in range(0, trials, CHUNK):
        for metric, values in _figures(peer(rng, min(CHUNK, trials - done))):
            chunks[metric].append(_moments(values))
    return {metric: Moments(*map(sum, zip(*each, strict=True))) for metric, each in chunks.items()}


def _figures(chunk: Values) -> Iterator[tuple[str, Array]]:
    for name, values in chunk.items():
        if isinstance(values, Text):
            yield from ((f"{name} = {word}", values.which == at) for at, word in enumerate(values.words))
        else:
            yield name, values


def _moments(values: Array) -> Moments:
    """Whole numbers go through a histogram, as in simkit. Floats stand for those with too many outcomes."""
    if values.dtype.kind == "b":
        return Moments(values.size, successes := int(np.count_nonzero(values)), successes)
    if values.dtype.kind == "f":
        return Moments(values.size, values.sum(), np.square(values).sum())
    lowest = values.min()
    counts = np.bincount(values - lowest)
    outcomes = np.arange(counts.size) + lowest
    return Moments(values.size, int(counts @ outcomes), int(counts @ outcomes**2))
