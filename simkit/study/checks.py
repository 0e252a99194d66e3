"""Tests an experiment's claims and pins, and takes new pins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import hypot, sqrt
from typing import Literal, NamedTuple

from simkit.errors import Place
from simkit.files.experiment import Experiment
from simkit.files.plan import Claim
from simkit.study.batch import Task, sparing
from simkit.study.cases import Case, every_case
from simkit.study.claims import SURE, bounds, cases_for, covers, exact_range, row_for, wording
from simkit.study.estimates import Estimate, estimate, interval
from simkit.study.evidence import Evidence
from simkit.study.pins import Pins, case_name
from simkit.study.workers import Workers

CHANCE_MARGIN = 0.01
MEAN_MARGIN = 0.02  # of a standard deviation
PIN_TRIALS = 250_000  # counted in a sampled pin, which leaves a later check room to reach those margins
MOST_TRIALS = 10**9  # when rolling more
SEARCH_TRIALS = 10**7  # before a condition that has not come up is taken never to

Outcome = Literal["pass", "fail", "unsure"]


class Verdict(NamedTuple):
    outcome: Outcome
    kind: Literal["claim", "pin"]
    case: str
    metric: str
    is_chance: bool
    now: Estimate | None  # None where a pinned row has gone
    claim: Claim | None = None
    pin: Estimate | None = None  # None too where the row is new
    margin: float | None = None  # where a figure is sampled

    @property
    def expected(self) -> str:
        return wording(self.claim) if self.claim else ""


def _widest_margin(row: Evidence, found: Estimate) -> float:
    """A mean that has hardly been seen to vary is held to a thousandth, not to nothing."""
    deviation = found.error * sqrt(found.trials or 1)
    least = 0.001 * (1 if deviation else max(abs(found.value or 0), 1))
    return CHANCE_MARGIN if row.is_chance else max(MEAN_MARGIN * deviation, least)


def judge_claim(claim: Claim, case: str, row: Evidence) -> Verdict:
    found = estimate(row)
    verdict = Verdict("fail", "claim", case, claim.metric, row.is_chance, found, claim)
    if found.value is None:
        return verdict
    least, most = bounds(claim)
    if found.exact is not None:
        low, high = exact_range(found.exact)
        return verdict._replace(outcome="pass") if low <= most and least <= high else verdict
    assert row.sample is not None
    low, high = interval(row, row.sample, SURE)
    margin = max(high - found.value, found.value - low)
    return _sampled(verdict, low <= most and least <= high, margin, _widest_margin(row, found))


def _sampled(verdict: Verdict, agrees: bool, margin: float, widest: float) -> Verdict:
    return verdict._replace(
        outcome="fail" if not agrees else "unsure" if margin > widest else "pass", margin=margin
    )


def judge_pin(pin: Estimate | None, case: str, row: Evidence) -> Verdict:
    found = estimate(row)
    verdict = Verdict("fail", "pin", case, row.metric, row.is_chance, found, pin=pin)
    if pin is None or pin.value is None or found.value is None:
        return verdict._replace(outcome="pass") if pin and pin.value is found.value else verdict
    if pin.exact is not None and found.exact is not None:
        (a, b), (c, d) = exact_range(pin.exact), exact_range(found.exact)
        return verdict._replace(outcome="pass") if a <= d and c <= b else verdict
    margins = []
    for each, other in ((pin, found), (found, pin)):
        if not each.is_solved and each.trials:
            # A rare outcome may not have come up, so the other figure's spread counts too.
            spread = (other.value or 0) * (1 - (other.value or 0)) if row.is_chance else 0
            margins.append(
                SURE * hypot(max(each.error, sqrt(max(spread, 0) / each.trials)), SURE / 2 / each.trials)
            )
    margin = hypot(*margins)
    widest = _widest_margin(row, pin if found.is_solved else found)
    return _sampled(verdict, abs(found.value - pin.value) <= margin, margin, widest)


def _with_more_trials(
    task: Task, workers: Workers, wants_more: Callable[[Case, list[Evidence]], bool]
) -> Iterator[tuple[Case, list[Evidence]]]:
    """Rolls more for the cases that need it, unless the trials were given as an option."""
    while task.cases:
        again, trials = [], len(task.trials)
        may_roll_more = not task.experiment.trials_forced and trials < MOST_TRIALS
        for case, evidence in zip(task.cases, workers.do(task), strict=True):
            if may_roll_more and (
                wants_more(case, evidence) or (trials < SEARCH_TRIALS and _unseen(evidence))
            ):
                again.append(case)
            else:
                yield case, evidence
        task = replace(task, cases=again, trials=range(min(max(4 * trials, PIN_TRIALS), MOST_TRIALS)))


def _task(experiment: Experiment, cases: Sequence[Case], replay: tuple[str, ...]) -> Task:
    engine = sparing(experiment.engine)
    return Task(experiment, cases, range(experiment.trials), experiment.seed, engine, replay=replay)


def _unseen(rows: list[Evidence]) -> bool:
    """Whether some figure's condition has yet to come up."""
    return any(not row.solved and row.sample and not row.sample.trials for row in rows)


def check(
    experiment: Experiment, pins: Pins | None, workers: Workers, replay: tuple[str, ...] = ()
) -> list[Verdict]:
    reported = {figure.name for figure in experiment.figures}

    def verdicts(case: Case, evidence: list[Evidence]) -> Iterator[Verdict]:
        name = case_name(experiment, case.variant, case.point)
        for claim in experiment.claims:
            if covers(claim, experiment, case.variant, case.point):
                yield judge_claim(claim, name, row_for(claim, evidence))
        for row in evidence:
            if pins is not None and row.figure in reported:
                yield judge_pin(pins.get((name, row.metric)), name, row)

    def wants_more(case: Case, evidence: list[Evidence]) -> bool:
        return any(
            each.outcome == "unsure" and not (each.now and each.now.is_solved)
            for each in verdicts(case, evidence)
        )

    also = () if pins is None else experiment.figures
    cases = list(cases_for(experiment, experiment.claims, range(experiment.points), also))
    measured = sorted(
        _with_more_trials(_task(experiment, cases, replay), workers, wants_more), key=lambda each: each[0][:2]
    )
    found = [verdict for each in measured for verdict in verdicts(*each)]
    still_there = {(each.case, each.metric) for each in found if each.kind == "pin"}
    gone = {key: pin for key, pin in (pins or {}).items() if key not in still_there}
    return found + [Verdict("fail", "pin", *key, False, None, pin=pin) for key, pin in gone.items()]


def take_pins(experiment: Experiment, workers: Workers, replay: tuple[str, ...] = ()) -> Pins:
    def too_few(evidence: list[Evidence]) -> list[Evidence]:
        return [
            row for row in evidence if not row.solved and row.sample and 0 < row.sample.trials < PIN_TRIALS
        ]

    task = _task(experiment, every_case(experiment, experiment.figures), replay)
    pins: Pins = {}
    for case, evidence in _with_more_trials(task, workers, lambda _, rows: bool(too_few(rows))):
        if rough := too_few(evidence):
            place = Place("--trials" if experiment.trials_forced else str(experiment.path))
            message = (
                f"`{rough[0].metric}` is counted in too few encounters to be pinned: it needs {PIN_TRIALS:,}"
            )
            raise place.error(message, "leave out `--trials`" if experiment.trials_forced else "")
        name = case_name(experiment, case.variant, case.point)
        pins |= {(name, row.metric): estimate(row) for row in evidence}
    return pins
