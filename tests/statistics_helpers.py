"""Checks on sampled counts whose false-alarm rate is a proven bound, whatever the seed or sample size.

All rest on Chernoff's bound: a count of `trials` independent events of chance p strays as far as a share
q, on a given side, with probability at most exp(-trials * KL(q, p)).
"""

from math import inf, log

import numpy as np

FALSE_ALARM = 1e-9  # for each call of an `assert_` function below


def surprise(hits, trials, chance):
    """Minus the log of Chernoff's bound on straying this far from `chance`."""
    total = 0.0
    for seen, expected in ((hits, trials * float(chance)), (trials - hits, trials * float(1 - chance))):
        if seen:
            total += seen * log(seen / expected) if expected > 0 else inf
    return total


def is_plausible(hits, trials, chance, false_alarm):
    return surprise(hits, trials, chance) <= log(2 / false_alarm)


def misfit(counts, odds, false_alarm):
    """How `counts` disagrees with `odds`, or None. Each outcome is tested, and each running total."""
    if impossible := [outcome for outcome, count in counts.items() if count and outcome not in odds]:
        return f"{impossible[0]!r} is impossible"
    trials, each = sum(counts.values()), false_alarm / (2 * len(odds))
    seen_so_far = chance_so_far = 0
    for outcome in sorted(odds):
        seen, chance = counts.get(outcome, 0), odds[outcome]
        seen_so_far, chance_so_far = seen_so_far + seen, chance_so_far + chance
        if not is_plausible(seen, trials, chance, each):
            return f"{outcome!r} came up {seen} times in {trials}, and its chance is {float(chance):.6g}"
        if not is_plausible(seen_so_far, trials, chance_so_far, each):
            return f"{seen_so_far} in {trials} were {outcome!r} or less, for a chance of {chance_so_far}"
    return None


def assert_fits(values, odds):
    """Independent `values` follow `odds`, a dict of each outcome's chance."""
    outcomes, counts = np.unique(np.asarray(values), return_counts=True)
    assert_counts_fit(dict(zip(outcomes.tolist(), counts.tolist(), strict=True)), odds)


def assert_counts_fit(counts, odds):
    complaint = misfit(counts, odds, FALSE_ALARM)
    assert complaint is None, complaint


def assert_even(values, outcomes, tests=1):
    """Independent `values` fall evenly on 0 to `outcomes` - 1. `tests` calls share one false alarm."""
    assert values.min() >= 0, f"{values.min()} is impossible"
    assert values.max() < outcomes, f"{values.max()} is impossible"
    counts = np.bincount(values, minlength=outcomes)
    for outcome in (counts.argmin(), counts.argmax()):
        plausible = is_plausible(
            int(counts[outcome]), len(values), 1 / outcomes, FALSE_ALARM / outcomes / tests
        )
        assert plausible, f"{outcome} came up {counts[outcome]} times in {len(values)}, for 1 in {outcomes}"


def assert_independent(columns, outcomes):
    """Each pair of columns, all of them on 0 to `outcomes` - 1, falls evenly on its square."""
    names, pairs = list(columns), len(columns) * (len(columns) - 1) // 2
    for index, first in enumerate(names):
        row = columns[first].astype(np.intp) * outcomes
        for second in names[index + 1 :]:
            try:
                assert_even(row + columns[second], outcomes**2, pairs)
            except AssertionError as failure:
                raise AssertionError(f"{first} and {second} are related: {failure}") from None


def assert_unrelated_at_every_lag(first, second, lags):
    """Fair coins in `first` agree half the time with those up to `lags` before or after them in `second`.

    The products of signs at one lag are independent even where the two are one stream, since no chain
    of them closes into a loop. So Hoeffding's bound holds for their sum.
    """
    size = 1 << (len(first) + lags).bit_length()
    spectra = [np.fft.rfft(np.where(coins, 1.0, -1.0), size) for coins in (first, second)]
    sums = np.fft.irfft(spectra[0].conj() * spectra[1], size)
    tested = np.array([lag for lag in range(-lags, lags + 1) if lag or first is not second])
    band = np.sqrt(2 * len(first) * log(2 * len(tested) / FALSE_ALARM))
    worst = tested[np.abs(sums[tested]).argmax()]
    assert abs(sums[worst]) <= band, f"related at lag {worst}: {sums[worst]:.0f} is past {band:.0f}"
