"""Times calls, by default in CPU seconds, which other programs disturb least."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

RUNS = 3
FEW_TRIALS = 2_000
SET_UP_SHARE = 0.03  # of a run, if that fits in the longest
SHORTEST, LONGEST = 0.15, 4.0  # seconds


@dataclass(frozen=True)
class Timed(Generic[T]):
    seconds: float
    result: T


def timed(call: Callable[[], T], clock: Callable[[], float] = time.process_time) -> Timed[T]:
    start = clock()
    result = call()
    return Timed(clock() - start, result)


def best(run: Callable[[], Timed[T]], runs: int = RUNS) -> Timed[T]:
    return min((run() for _ in range(runs)), key=lambda each: each.seconds)


def each_encounter(run: Callable[[int], Timed[T]]) -> Timed[T]:
    """The time of one encounter, in a run that is long enough to make its set-up small."""
    trials = FEW_TRIALS
    seconds = best(lambda: run(trials), 2).seconds
    wanted = min(max(seconds / SET_UP_SHARE, SHORTEST), LONGEST)
    while seconds < 0.7 * wanted:
        trials = int(trials * min(wanted / max(seconds, 1e-6), 100))
        seconds = run(trials).seconds
    again = best(lambda: run(trials), RUNS - 1)
    return Timed(min(seconds, again.seconds) / trials, again.result)
