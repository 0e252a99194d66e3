"""Runs a Job in one thread's own memory, and reads the results out of it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from simkit import limits
from simkit.graph.nodes import Node
from simkit.sample.assemble import Program
from simkit.sample.instructions import ENTERED, HASH_SLOTS, TILE
from simkit.sample.job import ROWS_BETWEEN_PAUSES, Bins, Job
from simkit.sample.kernel.run import Kernel
from simkit.sample.tallies import Tallies


class Machine:
    def __init__(self, job: Job, kernel: Kernel) -> None:
        self.job, self.kernel = job, kernel
        self.memory = job.layout.memory()
        self._address = self.memory.ctypes.data
        self.trials = 0

    def _run(self, program: Program, rounds: int, trials: range) -> int:
        return self.kernel(self._address, program.offset, program.length, rounds, trials.start, len(trials))

    def run(self, trials: range, alone: bool = False) -> Iterator[None]:
        """Runs up to `job.tiles` tiles, from the start of one. It pauses often, so that it can be stopped.

        With `alone`, only the last encounter takes steps, in the first lane, with a pause after each.
        """
        job, tiles = self.job, -(-len(trials) // TILE)
        if job.opening.length:
            self._run(job.opening, tiles, trials)
        for program, progress in job.repeats:
            self._numbers(progress, 3)[:] = 0
            self._numbers(progress, 3)[ENTERED] = len(trials) - 1 if alone else 0
            while self._run(program, 1 if alone else ROWS_BETWEEN_PAUSES // program.length + 1, trials):
                yield
        self._run(job.closing, tiles, trials)
        self.trials += len(trials)

    def _numbers(self, offset: int, count: int, width: int = 8) -> NDArray[np.int64]:
        return self.memory[offset : offset + count * width].view(f"i{width}")

    def column(self, node: Node, count: int) -> NDArray[np.int64]:
        offset, width = self.job.columns[node]
        return self._numbers(offset, count, width).copy()

    def tallies(self) -> Tallies:
        wanted = self.job.wanted
        return Tallies(self.trials, list(map(self._sum, wanted.sums)), list(map(self._counts, wanted.counts)))

    def _sum(self, nodes: tuple[Node, ...]) -> int:
        if (offset := self.job.totals.get(nodes)) is None:
            return self.trials * nodes[0].low * (nodes[1].low if nodes[1:] else 1)
        return int.from_bytes(self.memory.data[offset : offset + 32], "little", signed=True)

    def _counts(self, node: Node) -> Counter[int] | None:
        if values := self.job.outcomes.get(node):
            counts = Counter({each: self._sum((node.equals(each),)) for each in values[1:]})
            counts[values[0]] = self.trials - counts.total()
            return +counts
        return self._binned(self.job.bins[node])

    def _binned(self, bins: Bins) -> Counter[int] | None:
        if bins.size:
            counts = self._numbers(bins.offset, 2 * bins.size).reshape(2, -1).sum(axis=0)
            values = np.arange(bins.size) + bins.low
        else:
            table = self._numbers(bins.offset, 2 * HASH_SLOTS + 1)
            if table[-1] > limits.OUTCOMES:
                return None
            values, counts = table[:-1:2], table[1::2]
        seen = np.flatnonzero(counts)
        return Counter(dict(zip(values[seen].tolist(), counts[seen].tolist(), strict=True)))
