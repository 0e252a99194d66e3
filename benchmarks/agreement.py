"""Checks that a peer worked out the same figures as simkit."""

from math import sqrt
from typing import NamedTuple

import polars as pl

STANDARD_ERRORS = 5  # a right figure fails about once in 1.7 million


class Moments(NamedTuple):
    trials: int
    total: float
    squares: float


Figures = dict[str, Moments]


def check(who: str, summary: pl.DataFrame, figures: Figures) -> None:
    if set(summary["metric"]) != set(figures):
        raise SystemExit(f"{who} reports {sorted(figures)}, and simkit {sorted(summary['metric'])}")
    for metric, sampled, trials in summary.select("metric", "sampled", "trials").iter_rows():
        theirs = figures[metric]
        mean = theirs.total / theirs.trials
        variance = theirs.squares / theirs.trials - mean**2
        if abs(sampled - mean) > STANDARD_ERRORS * sqrt(variance * (1 / trials + 1 / theirs.trials)):
            raise SystemExit(f"{who} gives {mean} for `{metric}`, and simkit {sampled}")
