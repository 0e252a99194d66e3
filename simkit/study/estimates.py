"""From evidence to figures, with their intervals."""

from decimal import Decimal
from fractions import Fraction
from math import expm1, hypot, sqrt
from typing import NamedTuple

from simkit.study.evidence import Evidence, Number, Pairing, Sample

Z95 = 1.959963984540054
FLOAT_MARGIN = 1e-9  # of a calculated figure that is not a fraction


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

    @property
    def fraction_text(self) -> str | None:
        if self.fraction is None:
            return None
        # Through Decimal, because `str` refuses an int of more than 4,300 digits.
        top, bottom = Decimal(self.fraction.numerator), Decimal(self.fraction.denominator)
        return f"{top}" if bottom == 1 else f"{top}/{bottom}"

    @property
    def method(self) -> str:
        return "exact" if self.is_solved else "sampled"


def wilson(successes: float, trials: int, z: float = Z95) -> tuple[float, float]:
    middle = successes + z * z / 2
    half = z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    low, high = (middle - half) / (trials + z * z), (middle + half) / (trials + z * z)
    return (low if successes else 0.0), (high if successes < trials else 1.0)


def _widened(error: float, stray: float, trials: int, z: float) -> float:
    """Half the interval of a mean.

    It allows for a small sample as Student's t does, and for rare outcomes that lie `stray` from the rest as
    Wilson's interval does, so it keeps a width when every encounter came out alike.
    """
    student = sqrt(trials * expm1(z * z / max(trials - 1.5, 0.5)))
    return hypot(student * error, stray * z * z / (trials + z * z))


def _spread(sample: Sample) -> float:
    """The variance of the sample's mean."""
    trials, total, squares, _ = sample
    return (trials * squares - total * total) / trials**3


def _paired_spread(mine: Sample, theirs: Sample, both: Pairing) -> float:
    """The variance of the difference of two means. It is in whole numbers to the end, as so much cancels."""
    (n, a, a_squares, _), (m, b, b_squares, _) = mine, theirs
    apart = (n * a_squares - a * a) * m**3 + (m * b_squares - b * b) * n**3
    together = n * m * both.products - n * b * both.own - m * a * both.baseline + a * b * both.trials
    return (apart - 2 * n * m * together) / (n * m) ** 3


def stray(evidence: Evidence, sample: Sample) -> float:
    """How far from the mean a rare outcome might lie, going by those that came up."""
    if evidence.is_chance or evidence.is_constant:
        return 1.0
    mean, spread = sample.total / sample.trials, _spread(sample)
    if not spread:
        return max(abs(mean), 1.0)
    if not sample.counts:
        return max(sqrt(spread * sample.trials), 1.0)
    return max(max(sample.counts) - mean, mean - min(sample.counts), 1.0)


def interval(evidence: Evidence, sample: Sample, z: float = Z95) -> tuple[float, float]:
    if evidence.is_chance:
        return wilson(sample.total, sample.trials, z)
    mean = sample.total / sample.trials
    half = _widened(sqrt(_spread(sample)), stray(evidence, sample), sample.trials, z)
    return (mean, mean) if evidence.is_constant else (mean - half, mean + half)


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


def _exact_change(own: Number, baseline: Number) -> Number:
    """Rounding, and the tails that explosions drop, make no difference."""
    change = own - baseline
    is_dust = abs(float(change)) <= FLOAT_MARGIN * min(abs(float(own)), 1)
    return 0.0 if isinstance(change, float) and is_dust else change


def difference(own: Evidence, baseline: Evidence) -> Estimate:
    """Paired, by the delta method: each figure is a ratio of two sums over the same encounters."""
    exact: tuple[Number | None, bool] = (None, False)
    if own.solved and baseline.solved:
        a, b = own.solved.mean(), baseline.solved.mean()
        exact = (None if a is None or b is None else _exact_change(a, b), True)
    mine, theirs = own.sample, baseline.sample
    if not (mine and theirs and mine.trials and theirs.trials):
        return Estimate(*exact, trials=mine and 0)
    fewer = min(mine.trials, theirs.trials)
    error = sqrt(
        _paired_spread(mine, theirs, own.pairing) if own.pairing else _spread(mine) + _spread(theirs)
    )
    furthest = max(stray(own, mine), stray(baseline, theirs))
    change = (mine.total * theirs.trials - theirs.total * mine.trials) / (mine.trials * theirs.trials)
    half = _widened(error, furthest, fewer, Z95)
    limit = 1.0 if own.is_chance and baseline.is_chance else float("inf")
    trials = mine.trials + theirs.trials - (own.pairing.trials if own.pairing else fewer)
    return Estimate(*exact, change, max(change - half, -limit), min(change + half, limit), trials, error)
