"""The one compiled function: it steps through a program, a tile of encounters at a time.

Random bits are SplitMix64 (Steele, Lea and Flood, 2014) used as a counter-based generator: word n of a
stream is `mix(key + n * GAMMA)`, so any encounter can be rolled without those before it.
"""

from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import int8, int16, int32, int64, njit, uint8, uint16, uint32, uint64
from numba.core.event import Listener, install_listener

from simkit import limits
from simkit.sample.instructions import (
    ENTERED,
    HASH_SLOTS,
    IN_PLAY,
    LANES,
    OPCODE,
    OPERANDS,
    RESULT,
    ROW,
    TICKS,
    TILE,
    Scalar,
)
from simkit.sample.lanes import lowest_bit, pointer, suspects_16, suspects_32, true_lanes, work_lanes

F = TypeVar("F", bound=Callable[..., Any])
Row = Any  # a pointer to an instruction
Kernel = Callable[[int, int, int, int, int, int], int]

GAMMA = 0x9E3779B97F4A7C15 - 2**64
OUTCOMES = limits.OUTCOMES
WORDS, STEP_WORDS, SIEVE, SKIP, STORE, LOAD, BIN, HASH, REFILL = map(int, Scalar)
A, B, C, D, E, G, H = range(OPERANDS, ROW)
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def part(function: F) -> F:
    return cast(F, njit(**_OPTIONS, no_cpython_wrapper=True)(function))


@part
def mix(counter: int) -> int:
    bits = uint64(counter)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    word: int = int64(bits ^ (bits >> uint64(31)))
    return word


@part
def words(memory: int, row: Row, tile: int) -> None:
    result, key, count = pointer(memory + row[RESULT], int64), row[A], row[B]
    counter = key + tile * count * GAMMA
    for index in range(count):
        counter += GAMMA
        result[index] = mix(counter)


@part
def step_words(memory: int, row: Row, lanes: int, ticks: int) -> None:
    result, clocks = pointer(memory + row[RESULT], int64), pointer(memory + row[B], int64)
    key = row[A] + ticks * GAMMA
    for lane in range(lanes):
        result[lane] = mix(clocks[lane] + key)


@part
def operand(memory: int, field: int, offset: int) -> int:
    return memory + field - 1 if field & 1 else memory + field + offset


@part
def sieve(memory: int, row: Row, lanes: int, tile: int, ticks: int) -> None:
    """Bits that would favour a face are drawn again, from a stream of their own that shifts no other."""
    bits, spans, limit, key, width, clocks = memory + row[RESULT], row[A], row[B], row[C], row[D], row[E]
    for first in range(0, lanes, 64):
        at = first * width
        places = bits + at, operand(memory, spans, at), operand(memory, limit, at)
        suspects = suspects_16(*places) if width == 2 else suspects_32(*places)
        while suspects:
            lane = first + lowest_bit(suspects)
            suspects &= suspects - 1
            if lane >= lanes:
                break
            where = (
                pointer(memory + clocks, int64)[lane] + ticks * GAMMA
                if clocks
                else (tile * lanes + lane) * GAMMA
            )
            redraw(bits + lane * width, operand(memory, spans, lane * width), width, mix(key + where))


@part
def redraw(bits: int, span_at: int, width: int, counter: int) -> None:
    drawn = int64(pointer(bits, uint16)[0] if width == 2 else pointer(bits, uint32)[0])
    span = int64(pointer(span_at, uint16)[0] if width == 2 else pointer(span_at, uint32)[0])
    size = 1 << 8 * width
    unfair = size % max(span, 1)
    while drawn * span & size - 1 < unfair:
        counter += GAMMA
        drawn = mix(counter) & size - 1
    if width == 2:
        pointer(bits, uint16)[0] = drawn
    else:
        pointer(bits, uint32)[0] = drawn


@part
def find_true(truths: int, lanes: int, found: int, most: int) -> int:
    """Lists the first true lanes, and returns how many."""
    places, count = pointer(found, int32), 0
    for first in range(0, lanes, 64):
        bits = true_lanes(truths + first)
        if lanes - first < 64:
            bits &= (1 << lanes - first) - 1
        while bits:
            if count == most:
                return count
            places[count] = first + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count


@part
def copy(target: int, source: int, size: int) -> None:
    into, out_of = pointer(target, int64), pointer(source, int64)
    for index in range(size // 8):
        into[index] = out_of[index]


@part
def count_in_bins(bins: Any, values: Any, lanes: int, spare: int) -> None:
    # Two sets of bins, so that a run of one value does not wait on its own count.
    for pair in range(lanes // 2):
        bins[values[2 * pair]] += 1
        bins[values[2 * pair + 1] + spare] += 1
    if lanes & 1:
        bins[values[lanes - 1]] += 1


@part
def count_by_hash(table: Any, values: Any, lanes: int) -> None:
    for lane in range(lanes):
        if table[2 * HASH_SLOTS] > OUTCOMES:
            return
        value = values[lane]
        slot = (value * GAMMA >> 40) & HASH_SLOTS - 1
        while table[2 * slot + 1] and table[2 * slot] != value:
            slot = slot + 1 & HASH_SLOTS - 1
        if not table[2 * slot + 1]:
            table[2 * slot] = value
            table[2 * HASH_SLOTS] += 1
        table[2 * slot + 1] += 1


@part
def move_each(target: Any, to: Any, source: Any, out_of: Any, count: int) -> None:
    for index in range(count):
        target[to[index]] = source[out_of[index]]


@part
def move(target: int, to: int, source: int, out_of: int, count: int, width: int) -> None:
    """`target[to] = source[out_of]`, for lists of places."""
    there, here = pointer(to, uint32), pointer(out_of, uint32)
    if width == 1:
        move_each(pointer(target, int8), there, pointer(source, int8), here, count)
    elif width == 2:
        move_each(pointer(target, int16), there, pointer(source, int16), here, count)
    elif width == 4:
        move_each(pointer(target, int32), there, pointer(source, int32), here, count)
    else:
        move_each(pointer(target, int64), there, pointer(source, int64), here, count)


@part
def refill(memory: int, row: Row, first: int, count: int) -> int:
    """Shelves finished encounters and starts new ones in their lanes. Returns the lanes in play."""
    progress, moves = pointer(memory + row[RESULT], int64), pointer(memory + row[A], int64)
    done, clocks_at, lists, room, seed = memory + row[B], memory + row[C], memory + row[D], row[E], row[G]
    whose_at, holes_at, others_at, zeros = lists, lists + 4 * TILE, lists + 8 * TILE, lists + 12 * TILE
    whose, holes, others = pointer(whose_at, int32), pointer(holes_at, int32), pointer(others_at, int32)
    playing: int = progress[IN_PLAY]
    entered: int = progress[ENTERED]
    free = find_true(done, playing, holes_at, playing)
    for index in range(free):
        others[index] = whose[holes[index]]
    for each in range(row[H]):  # each carried register: its offset, width, shelf in and shelf out
        if moves[4 * each + 3]:
            move(
                memory + moves[4 * each + 3],
                others_at,
                memory + moves[4 * each],
                holes_at,
                free,
                moves[4 * each + 1],
            )
    if not progress[TICKS]:
        playing = free = min(room, count - entered)
        for lane in range(free):
            holes[lane] = lane

    new = min(free, count - entered)
    clocks, since = pointer(clocks_at, int64), progress[TICKS] * GAMMA
    for index in range(new):
        whose[holes[index]] = others[index] = entered + index
        clocks[holes[index]] = mix(seed + (first + entered + index) * GAMMA) - since
    for each in range(row[H]):
        shelf = moves[4 * each + 2]
        out_of = zeros if shelf & 1 else others_at
        move(memory + moves[4 * each], holes_at, memory + (shelf & -2), out_of, new, moves[4 * each + 1])

    # With nobody left to enter, the last lanes close the gaps.
    gaps = free - new
    for index in range(gaps // 2):
        holes[new + index], holes[free - 1 - index] = holes[free - 1 - index], holes[new + index]
    for index in range(gaps):
        others[index] = playing - 1 - index
    if gaps:
        gaps_at = holes_at + 4 * new
        move(whose_at, gaps_at, whose_at, others_at, gaps, 4)
        move(clocks_at, gaps_at, clocks_at, others_at, gaps, 8)
        for each in range(row[H]):
            move(
                memory + moves[4 * each],
                gaps_at,
                memory + moves[4 * each],
                others_at,
                gaps,
                moves[4 * each + 1],
            )
    progress[IN_PLAY], progress[ENTERED] = playing - gaps, entered + new
    progress[TICKS] += 1
    return playing - gaps


def _kernel(sources: str) -> Kernel:
    def run(memory: int, program: int, length: int, rounds: int, first: int, count: int) -> int:
        """Runs `count` encounters from `first`. A round is a tile or a step. Returns 1 if steps remain."""
        if len(sources) == 0:  # Numba keys its cache on this, and so sees edits to the other files
            return 0
        for lap in range(rounds):
            tile, lanes, ticks, at = first // TILE + lap, min(TILE, count - lap * TILE), 0, 0
            while at < length:
                address = memory + program + at * 8 * ROW
                row = pointer(address, int64)
                opcode = row[OPCODE]
                at += 1
                if opcode > REFILL:
                    work_lanes(memory, address, row[LANES] or lanes)
                elif opcode == WORDS:
                    words(memory, row, tile)
                elif opcode == STEP_WORDS:
                    step_words(memory, row, lanes, ticks)
                elif opcode == SIEVE:
                    sieve(memory, row, row[LANES] or lanes, tile, ticks)
                elif opcode == SKIP:
                    if not find_true(memory + row[A], lanes, memory + row[C], 1):
                        at += row[B]
                elif opcode == STORE:
                    copy(memory + row[RESULT] + (0 if ticks else lap * row[B]), memory + row[A], row[B])
                elif opcode == LOAD:
                    copy(memory + row[RESULT], memory + row[A] + lap * row[B], row[B])
                elif opcode == BIN:
                    bins, values = pointer(memory + row[RESULT], int64), memory + row[A]
                    if row[B] == 1:
                        count_in_bins(bins, pointer(values, uint8), lanes, row[C])
                    else:
                        count_in_bins(bins, pointer(values, uint16), lanes, row[C])
                elif opcode == HASH:
                    count_by_hash(
                        pointer(memory + row[RESULT], int64), pointer(memory + row[A], int64), lanes
                    )
                else:
                    lanes, ticks = (
                        refill(memory, row, first, count),
                        pointer(memory + row[RESULT], int64)[TICKS],
                    )
                    if not lanes:
                        return 0
        return 1

    return cast(Kernel, njit(int64(*[int64] * 6), cache=True, **_OPTIONS)(run))


class _Compiling(Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self.tell = cache(tell)

    def on_start(self, event: object) -> None:
        self.tell()

    def on_end(self, event: object) -> None:
        pass


_loaded: list[Kernel] = []


def load(before_compiling: Callable[[], None]) -> Kernel:
    """The kernel, from Numba's cache if it is there."""
    if not _loaded:
        package = Path(__file__).parent.parent
        files = ("limits.py", "graph/nodes.py", "sample/instructions.py", "sample/lanes.py")
        sources = blake2b(b"".join((package / name).read_bytes() for name in files)).hexdigest()
        with install_listener("numba:compile", _Compiling(before_compiling)):
            _loaded.append(_kernel(sources))
    return _loaded[0]
