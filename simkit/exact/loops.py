"""The odds of a loop's last values, by carrying the weight of each state forward step by step."""

from collections.abc import Hashable
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from simkit.exact.chains import Chain, find_chain
from simkit.exact.plan import Course
from simkit.exact.rows import equal_rows, pairs
from simkit.exact.steps import Stage
from simkit.exact.tables import SHORT_BITS, Table
from simkit.exact.weights import (
    FAINTEST,
    Column,
    Weights,
    as_chances,
    holder,
    is_floating,
    product_cost,
    sum_cost,
    summed,
)
from simkit.exact.work import CALL, Work
from simkit.graph.nodes import Node

FEW_ENDINGS = 100_000  # states times steps, up to which it costs little to note the step of each
FEW_EXACT_MOVES = 500_000
SPENT = FAINTEST * 1e20  # weight so faint that it matters only where it can go


class Start(NamedTuple):
    """Distinct states and their weights, in a form that can be remembered."""

    states: bytes
    weights: tuple[int | float, ...]
    total: int
    floating: bool


class Endings(NamedTuple):
    states: Column  # rows of all the chain's states
    state: Column  # for each ending, which of them it is
    steps: Column  # or 0, where they were not noted
    weights: Weights
    total: int

    def bytes_held(self) -> int:
        return self.states.nbytes + 128 * len(self.weights)


def solve_loop(
    course: Course, finals: list[Node], table: Table, inputs: list[Column | int], work: Work
) -> Table:
    """The table's own columns go through the loop as a label on each state."""
    loop = course.loop
    labels = equal_rows(list(table.columns.values()), len(table), work)
    start = _start_of(course, table, [*inputs, 1, labels.of], work)
    endings = work.recall(_carry_through, course, start, False)
    if not endings.steps.any() and any(final.data is loop.step for final in finals):
        endings = work.recall(_carry_through, course, start, True)

    rows = len(endings.weights)
    width = len(table.columns) + len(finals) + 1
    work.spend(width * (CALL + 6 * rows), 8 * width * rows)
    origin = labels.example[endings.states[endings.state, -1]]
    columns: dict[Hashable, Column] = {key: column[origin] for key, column in table.columns.items()}
    for final in finals:
        if final.data is loop.step:
            columns[final] = endings.steps + 1
        else:
            columns[final] = endings.states[endings.state, course.states.index(final.data)]
    result = Table(columns, endings.weights, endings.total)
    result.merge(work)
    return result


def _start_of(course: Course, table: Table, columns: list[Column | int], work: Work) -> Start:
    work.spend(len(table) * (600 + 20 * len(columns)), len(table) * (100 + 24 * len(columns)))
    states = np.empty((len(table), len(columns)), np.int64)
    for place, column in enumerate(columns):
        states[:, place] = column
    states[:, course.states.index(course.loop.going)] = 1  # the first step is always taken
    groups = equal_rows(list(states.T), len(states), work)
    weights = summed(groups.of, len(groups.example), table.weights)
    return Start(states[groups.example].tobytes(), tuple(weights.tolist()), table.total, is_floating(weights))


def _carry_through(course: Course, start: Start, by_step: bool, work: Work) -> Endings:
    """In floating point, and then again in fractions if that has shown them to be short."""
    chain = work.recall(find_chain, course, start.states)
    by_step = by_step or len(chain.ended) * course.loop.limit <= FEW_ENDINGS
    exact = not start.floating
    weights = np.array(start.weights, object if exact else np.float64)
    stages = [
        stage._replace(weights=as_chances(stage.weights, stage.total), total=1) for stage in chain.stages
    ]
    rough = _Carrier(chain._replace(stages=stages), by_step, work)
    endings = rough.run(as_chances(weights, start.total), 1, course.loop.limit)
    if (
        not exact
        or work.cut
        or rough.moves > FEW_EXACT_MOVES
        or any(is_floating(s.weights) for s in chain.stages)
    ):
        return endings
    stages = [_in_lowest_terms(stage) for stage in chain.stages]
    each_step = prod(stage.total for stage in stages)
    if (each_step.bit_length() - 1) * rough.steps > SHORT_BITS:
        return endings
    total = start.total * each_step**rough.steps
    if (
        rough.moves * 2 * (product_cost(total, each_step) + sum_cost(total)) + 2 * rough.spent
        > work.left // 2
    ):
        return endings
    stages = [stage._replace(weights=stage.weights.astype(holder(total))) for stage in stages]
    carrier = _Carrier(chain._replace(stages=stages), by_step, work)
    return carrier.run(weights.astype(holder(total)), start.total, rough.steps)


def _in_lowest_terms(stage: Stage) -> Stage:
    factor = gcd(stage.total, int(np.gcd.reduce(stage.weights)))
    return stage._replace(weights=stage.weights // factor, total=stage.total // factor)


class _Carrier:
    def __init__(self, chain: Chain, by_step: bool, work: Work) -> None:
        self._chain = chain
        self._by_step = by_step
        self._work = work
        self._endings: list[tuple[Column, Column, Weights]] = []
        self._noted = 0
        self.steps = 0
        self.moves = 0  # that had any weight to carry
        self.spent = 0

    def run(self, start: Weights, total: int, limit: int) -> Endings:
        chain, left = self._chain, self._work.left
        each_step = prod(stage.total for stage in chain.stages)
        weights = np.zeros(len(chain.states), start.dtype)
        weights[: len(start)] = start
        live, ended = weights[chain.live], np.zeros(len(chain.ended), start.dtype)
        while self.steps < limit and live.any():
            before = weights = live
            for stage in chain.stages:
                weights = self._advance(weights, stage, total)
            live, total = weights[chain.live], total * each_step
            repeats = limit - self.steps if self.steps % 16 == 15 and _at_rest(before, live, each_step) else 1
            if self._by_step:
                scale = each_step ** (limit - self.steps - 1)
                self._note(chain.ended, weights[chain.ended] * scale, self.steps + 1, repeats)
            else:
                ended = ended * each_step + weights[chain.ended] * repeats
            self.steps += repeats
        weights[chain.ended] = ended
        self._note(np.arange(len(weights)), weights, self.steps if self._by_step else 0, 1)
        self.spent = left - self._work.left
        state, steps, weights = (np.concatenate(part) for part in zip(*self._endings, strict=True))
        return Endings(chain.states, state, steps, weights, total)

    def _advance(self, weights: Weights, stage: Stage, total: int) -> Weights:
        floating = is_floating(weights)
        each = 3 if floating else product_cost(total, stage.total) + sum_cost(total)
        if (floating and 4 * np.count_nonzero(weights) > len(weights)) or len(stage.target) < 200:
            self._work.spend(6 * CALL + each * (len(stage.target) + stage.targets))
            moved, target = weights.repeat(stage.sizes), stage.target
            moved *= stage.weights
        else:
            places = weights.nonzero()[0]
            source, move = pairs(stage.sizes, places, self._work)
            self._work.spend(8 * CALL + (each + 6) * len(move) + (3 if floating else 20) * stage.targets)
            moved, target = weights[places][source] * stage.weights[move], stage.target[move]
        self.moves += len(moved)
        arrived = summed(target, stage.targets, moved)
        if floating:
            np.maximum(arrived, FAINTEST, out=arrived, where=arrived > 0)
        return arrived

    def _note(self, states: Column, weights: Weights, step: int, repeats: int) -> None:
        """The same endings, in this step and each of the next until there are `repeats` in all."""
        possible = weights.nonzero()[0]
        rows = len(possible) * repeats
        self._noted += rows
        self._work.spend(8 * CALL + 20 * rows, 128 * self._noted)
        repeat, row = np.divmod(np.arange(rows), max(len(possible), 1))
        self._endings.append((states[possible][row], step + repeat, weights[possible][row]))


def _at_rest(before: Weights, after: Weights, each_step: int) -> bool:
    """Whether every later step will do just what the last one did, as far as can be told."""
    if is_floating(after) and after.max() < SPENT:
        return np.array_equal(before > 0, after > 0)
    return each_step == 1 and np.array_equal(before, after)
