"""Says in one sentence what a run found."""

from collections.abc import Sequence

from simkit.files.experiment import Experiment
from simkit.show import numbers
from simkit.show.pictures import case_name, figure_of, grouped, shared_outcomes, short
from simkit.study.cases import settings_text
from simkit.study.results import Figures, Row


def _value(row: Row) -> float:
    return row.estimate.value or 0


def _figure(row: Row) -> str:
    return numbers.best(row.estimate, row.is_chance, margin=False)


def answer(figures: Figures) -> str:
    """It tells of the first figure, or of the first that differs from case to case."""
    experiment = figures.experiment
    metrics = grouped(
        (row for row in figures.rows() if row.estimate.value is not None), lambda row: row.metric
    )
    if not metrics:
        return "No encounter met the condition of any figure."
    cases = len(experiment.variants) * experiment.points
    if cases == 1:
        return _of_one_case(experiment, [rows[0] for rows in metrics.values()])
    rows = next(
        (rows for rows in metrics.values() if len(set(map(_value, rows))) > 1), next(iter(metrics.values()))
    )
    least, most = min(rows, key=_value), max(rows, key=_value)
    subject = _subject(experiment, least)
    if _value(least) == _value(most):
        return f"{subject} is {_figure(least)} in every case{' that has one' * (len(rows) < cases)}."
    changes = [row for row in figures.rows("differences") if row.metric == least.metric]
    real = [row for row in changes if _value(row) and not numbers.is_noise(row.estimate)]
    if len(experiment.variants) > 1 and experiment.points > 1:
        if real and (told := _greatest_change(experiment, rows, max(real, key=lambda row: abs(_value(row))))):
            return told
    elif not real and any(numbers.is_noise(row.estimate) for row in changes):
        return f"{subject} is about {_figure(rows[0])}, and no change from that is beyond sampling noise."
    first, last = (f"{_figure(row)} ({case_name(experiment, row)})" for row in rows if row in (least, most))
    return f"{subject} runs from {first} to {last}."


def _greatest_change(experiment: Experiment, rows: Sequence[Row], change: Row) -> str:
    baseline = experiment.variants[0]
    there = {row.variant: _figure(row) for row in rows if row.point == change.point}
    if not {baseline, change.variant} <= there.keys():
        return ""
    where = ", ".join(settings_text(map(short, experiment.keys), change.point))
    ends = f"from {there[baseline]} ({baseline}) to {there[change.variant]} ({change.variant})"
    return f"{_subject(experiment, change)} changes most at {where}: {ends}."


def _subject(experiment: Experiment, row: Row) -> str:
    party, even, monsters = shared_outcomes(experiment)
    if not row.is_chance:
        return f"The average of “{row.metric}”"
    events = {
        party: "the party acts first",
        even: "neither side acts first",
        monsters: "the monsters act first",
    }
    # A figure that the designer has named keeps that name.
    is_unnamed = row.metric.casefold() in ("party.acts_first", "even", "monsters.acts_first")
    return (
        f"The chance that {events[row.metric]}"
        if is_unnamed and row.metric in events
        else f"The chance of “{row.metric}”"
    )


def _of_one_case(experiment: Experiment, rows: Sequence[Row]) -> str:
    name = figure_of(experiment, rows[0])
    if name != rows[0].metric:
        likeliest = max((row for row in rows if figure_of(experiment, row) == name), key=_value)
        word = likeliest.metric.removeprefix(f"{name} = ")
        return f"The likeliest result for “{name}” is “{word}”, at {_figure(likeliest)}."
    first, *others = (f"{_subject(experiment, row)} is {_figure(row)}" for row in rows[:2])
    return f"{first}{''.join(f', and t{each[1:]}' for each in others)}."
