"""Keeps a repeat's lanes full, so that no time goes on encounters that have finished."""

from typing import Any

from numba import int32, int64

from simkit.sample.instructions import ENTERED, IN_PLAY, OPERANDS, RESULT, TICKS, TILE, Refill
from simkit.sample.kernel.dice import GAMMA, mix
from simkit.sample.kernel.lanes import find_true, move
from simkit.sample.kernel.vectors import Row, part, pointer

CARRIED, HOW_MANY, DONE, CLOCKS, LISTS, ROOM, SEED = (OPERANDS + each for each in Refill)
REGISTER, WIDTH, SHELF_IN, SHELF_OUT = range(4)  # what is listed for each carried register
WHOSE, HOLES, OTHERS, ZEROS = (4 * TILE * each for each in range(4))  # lists of lanes


@part
def carried(memory: int, row: Row, index: int) -> Any:
    return pointer(memory + row[CARRIED] + 32 * index, int64)


@part
def lane_lists(lists: int) -> tuple[Any, Any, Any]:
    return pointer(lists + WHOSE, int32), pointer(lists + HOLES, int32), pointer(lists + OTHERS, int32)


@part
def leave(memory: int, row: Row, playing: int) -> int:
    """Puts finished encounters on the shelves, and lists their lanes as holes."""
    lists = memory + row[LISTS]
    whose, holes, others = lane_lists(lists)
    free = find_true(memory + row[DONE], playing, lists + HOLES, playing)
    for index in range(free):
        others[index] = whose[holes[index]]
    for index in range(row[HOW_MANY]):
        each = carried(memory, row, index)
        if each[SHELF_OUT]:
            move(
                memory + each[SHELF_OUT],
                lists + OTHERS,
                memory + each[REGISTER],
                lists + HOLES,
                free,
                each[WIDTH],
            )
    return free


@part
def enter(memory: int, row: Row, first: int, entered: int, new: int, ticks: int) -> None:
    """Starts new encounters in the first holes. A lane's clock, plus the ticks, tells encounter and step."""
    lists, clocks = memory + row[LISTS], pointer(memory + row[CLOCKS], int64)
    whose, holes, others = lane_lists(lists)
    seed = row[SEED] + (first + entered) * GAMMA
    for index in range(new):
        hole = holes[index]
        whose[hole] = others[index] = entered + index
        clocks[hole] = mix(seed + index * GAMMA) - ticks * GAMMA
    for index in range(row[HOW_MANY]):
        each = carried(memory, row, index)
        out_of = lists + (ZEROS if each[SHELF_IN] & 1 else OTHERS)
        move(memory + each[REGISTER], lists + HOLES, memory + (each[SHELF_IN] & -2), out_of, new, each[WIDTH])


@part
def close_gaps(memory: int, row: Row, filled: int, free: int, playing: int) -> None:
    """With nobody left to enter, the last lanes move into the holes, from the last hole back."""
    lists, gaps = memory + row[LISTS], free - filled
    holes, others = pointer(lists + HOLES + 4 * filled, int32), pointer(lists + OTHERS, int32)
    for index in range(gaps // 2):
        holes[index], holes[gaps - 1 - index] = holes[gaps - 1 - index], holes[index]
    for index in range(gaps):
        others[index] = playing - 1 - index
    to, out_of = lists + HOLES + 4 * filled, lists + OTHERS
    move(lists + WHOSE, to, lists + WHOSE, out_of, gaps, 4)
    move(memory + row[CLOCKS], to, memory + row[CLOCKS], out_of, gaps, 8)
    for index in range(row[HOW_MANY]):
        each = carried(memory, row, index)
        move(memory + each[REGISTER], to, memory + each[REGISTER], out_of, gaps, each[WIDTH])


@part
def refill(memory: int, row: Row, first: int, count: int) -> int:
    """Returns how many lanes are in play."""
    progress = pointer(memory + row[RESULT], int64)
    playing: int = progress[IN_PLAY]
    entered: int = progress[ENTERED]
    if progress[TICKS]:
        free = leave(memory, row, playing)
    else:
        playing = free = min(row[ROOM], count - entered)
        for lane in range(free):
            pointer(memory + row[LISTS] + HOLES, int32)[lane] = lane
    new = min(free, count - entered)
    if new:
        enter(memory, row, first, entered, new, progress[TICKS])
    if new < free:
        close_gaps(memory, row, new, free, playing)
    progress[IN_PLAY], progress[ENTERED] = playing - free + new, entered + new
    progress[TICKS] += 1
    return playing - free + new
