"""From evidence to figures, with their intervals."""

from fractions import Fraction
from math import sqrt
from typing import NamedTuple

from simkit.study.evidence import Evidence, Number, Pairing, Sample

Z95 = 1.959963984540054


class Estimate(NamedTuple):
    exact: Number | None = None  # a Fraction where it is known to be just that
    is_solved: bool = False  # true too where the solver found that no encounter counts
    sampled: float | None = None
    low: float | None = None
    high: float | None = None
    trials: int | None = None
    error: float = 0.0  # the standard error of `sampled`

    @property
    def value(self) -> float | None:
        return self.sampled if not self.is_solved else None if self.exact is None else float(self.exact)

    @property
    def fraction(self) -> Fraction | None:
        return self.exact if isinstance(self.exact, Fraction) else None


def wilson(successes: float, trials: int, z: float = Z95) -> tuple[float, float]:
    middle = successes + z * z / 2
    half = z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    low, high = (middle - half) / (trials + z * z), (middle + half) / (trials + z * z)
    return (low if successes else 0.0), (high if successes < trials else 1.0)


def _widened(error: float, trials: int, z: float) -> float:
    """Half the interval of a mean.

    It allows for a small sample as Student's t does, and for outcomes too rare to have been seen yet as
    Wilson's interval does, so it keeps a width when every encounter came out alike.
    """
    student = 1 + (z * z + 1) / (4 * max(trials - 1, 1))
    return z * sqrt((student * error) ** 2 + (z / (trials + z * z)) ** 2)


def _spread(sample: Sample) -> Fraction:
    """The variance of the sample's mean."""
    trials, total, squares, _ = sample
    return Fraction(trials * squares - total * total, trials**3)


def interval(evidence: Evidence, sample: Sample, z: float = Z95) -> tuple[float, float]:
    if evidence.is_chance:
        return wilson(sample.total, sample.trials, z)
    mean = sample.total / sample.trials
    half = 0.0 if evidence.is_constant else _widened(sqrt(_spread(sample)), sample.trials, z)
    return mean - half, mean + half


def estimate(evidence: Evidence) -> Estimate:
    solved, sample = evidence.solved, evidence.sample
    exact = (solved and solved.mean(), solved is not None)
    if not sample or not sample.trials:
        return Estimate(*exact, trials=sample and 0)
    return Estimate(
        *exact,
        sample.total / sample.trials,
        *interval(evidence, sample),
        sample.trials,
        sqrt(_spread(sample)),
    )


def outcomes(evidence: Evidence) -> dict[int, Estimate]:
    """The chance of each outcome of a number. Empty if they are too many to list."""
    solved, sample = evidence.solved, evidence.sample
    chances = solved.chances() if solved else {}
    counts = sample.counts if sample and sample.trials else None
    found = {}
    for outcome in sorted({*chances, *(counts or ())}):
        exact = (chances.get(outcome, 0.0) if solved else None, solved is not None)
        if sample and counts:
            count, trials = counts[outcome], sample.trials
            error = sqrt(count * (trials - count) / trials**3)
            found[outcome] = Estimate(*exact, count / trials, *wilson(count, trials), trials, error)
        else:
            found[outcome] = Estimate(*exact, trials=sample.trials if sample and not sample.trials else None)
    return found


def difference(own: Evidence, baseline: Evidence) -> Estimate:
    """Paired, by the delta method: each figure is a ratio of two sums over the same encounters."""
    exact: tuple[Number | None, bool] = (None, False)
    if own.solved and baseline.solved:
        a, b = own.solved.mean(), baseline.solved.mean()
        exact = (None if a is None or b is None else a - b, True)
    mine, theirs = own.sample, baseline.sample
    if not (mine and theirs and mine.trials and theirs.trials):
        return Estimate(*exact, trials=mine and 0)
    both = own.pairing or Pairing(min(mine.trials, theirs.trials), 0, 0, 0)
    a, b = Fraction(mine.total, mine.trials), Fraction(theirs.total, theirs.trials)
    together = (both.products - b * both.own - a * both.baseline + a * b * both.trials) / (
        mine.trials * theirs.trials
    )
    error = sqrt(
        _spread(mine) + _spread(theirs) - 2 * together if own.pairing else _spread(mine) + _spread(theirs)
    )
    change, half = float(a - b), _widened(error, min(mine.trials, theirs.trials), Z95)
    limit = 1.0 if own.is_chance and baseline.is_chance else float("inf")
    trials = mine.trials + theirs.trials - both.trials
    return Estimate(*exact, change, max(change - half, -limit), min(change + half, limit), trials, error)
