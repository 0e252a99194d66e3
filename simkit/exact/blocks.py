"""A stage as products of small dense matrices, which is far quicker than following each move.

In a fight, the states in which the same members stand make one block: a row for each way that one side
may be, a column for each way that the other may be, and one matrix of what the blows do to that other.
"""

from typing import NamedTuple

import numpy as np

from simkit.exact.rows import equal_rows, pairs
from simkit.exact.steps import Grid, Stage
from simkit.exact.weights import Column, Weights, as_chances, tiles
from simkit.exact.work import CALL, Work

BLOCK_COST = 2 * CALL  # of each product, however small
MOVES_IN_A_BLOCK = 1_000  # on average, below which blocks are not worth looking for


class Block(NamedTuple):
    sources: Column
    source_cells: Column  # where each stands in the matrix of rows by cases
    places: Column
    place_cells: Column  # and each of these in that of rows by outcomes
    rows: int
    cases: Column
    outcomes: Column

    def cost(self) -> int:
        cases, outcomes = len(self.cases), len(self.outcomes)
        return BLOCK_COST + cases * outcomes * (6 + self.rows) // 12 + self.rows * (cases + outcomes)


class Blocks:
    def __init__(self, stage: Stage, blocks: list[Block], work: Work) -> None:
        grid = stage.grid
        self.cost = sum(block.cost() for block in blocks) + 5 * (len(grid.case) + len(grid.landing))
        self._stage = stage
        cells = [(block.rows * len(block.cases), block.rows * len(block.outcomes)) for block in blocks]
        starts = np.cumsum([(0, 0), *cells], axis=0)
        work.spend(4 * self.cost, 8 * sum(len(block.cases) * len(block.outcomes) for block in blocks))
        self._before, self._after = (np.zeros(size) for size in starts[-1])
        self._source_cells, self._place_cells = np.empty_like(grid.case), np.empty_like(grid.landing)
        self._products: list[tuple[Weights, Weights, Weights]] = []
        chances = as_chances(grid.weights, grid.total)
        for block, start, end in zip(blocks, starts, starts[1:], strict=False):
            self._source_cells[block.sources] = start[0] + block.source_cells
            self._place_cells[block.places] = start[1] + block.place_cells
            case, entry = pairs(grid.sizes, block.cases, work)
            matrix = np.zeros((len(block.cases), len(block.outcomes)))
            matrix[case, block.outcomes.searchsorted(grid.outcome[entry])] = chances[entry]
            before, after = self._before[start[0] : end[0]], self._after[start[1] : end[1]]
            self._products += tiles(before.reshape(block.rows, -1), matrix, after.reshape(block.rows, -1))

    def advance(self, chances: Weights) -> Weights:
        self._before[:] = np.bincount(self._source_cells, chances, len(self._before))
        for before, matrix, after in self._products:
            np.matmul(before, matrix, after)
        return np.bincount(self._stage.grid.landing, self._after[self._place_cells], self._stage.targets)


def in_blocks(stage: Stage, work: Work) -> Blocks | None:
    """None where following each move is quicker."""
    grid, moves = stage.grid, len(stage.target)
    if moves < 10 * MOVES_IN_A_BLOCK:
        return None
    # Rows that meet the same cases belong together, and their first case is a good sign of that.
    first_case = np.full(int(grid.row.max()) + 1, len(grid.sizes))
    np.minimum.at(first_case, grid.row, grid.case)
    groups = equal_rows([first_case], len(first_case), work)
    count = len(groups.example)
    if moves < count * MOVES_IN_A_BLOCK:
        return None
    work.spend(60 * CALL * count + 150 * (len(grid.row) + len(grid.place_row)))
    members = (_members(groups.of[rows]) for rows in (grid.row, grid.place_row))
    blocks = [_block(grid, sources, places) for sources, places in zip(*members, strict=True)]
    return Blocks(stage, blocks, work) if sum(block.cost() for block in blocks) < 2 * moves else None


def _members(groups: Column) -> list[Column]:
    return np.split(groups.argsort(), np.bincount(groups).cumsum()[:-1])


def _block(grid: Grid, sources: Column, places: Column) -> Block:
    rows, row = np.unique(grid.row[sources], return_inverse=True)
    cases, case = np.unique(grid.case[sources], return_inverse=True)
    outcomes, outcome = np.unique(grid.place_outcome[places], return_inverse=True)
    place_cells = rows.searchsorted(grid.place_row[places]) * len(outcomes) + outcome
    return Block(sources, row * len(cases) + case, places, place_cells, len(rows), cases, outcomes)
