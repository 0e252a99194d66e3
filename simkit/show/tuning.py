"""Tells what tuning found."""

from collections.abc import Iterator
from math import inf

from simkit.show import numbers
from simkit.show.text import BLANK, Block, Cell, Sheet, Words
from simkit.study.cases import label_text, settings_text
from simkit.study.claims import wording
from simkit.study.tuning import Candidate, Ranking, Reading

MOST_CANDIDATES = 12
_MEETS = {True: "yes", None: "unsure", False: "no"}


def named(ranking: Ranking, candidate: Candidate) -> str:
    return ", ".join(settings_text(ranking.tuning.keys, candidate.labels)) or "the rule as it is set"


def answer(ranking: Ranking) -> str:
    best, tuning = ranking.candidates[0], ranking.tuning
    choice = named(ranking, best)
    if best.meets() is False:
        return f"No candidate meets the goals. The nearest is {choice}."
    if best.meets() is None:
        return f"No candidate surely meets the goals. {choice} is too close to call: allow more trials."
    if any(goal.equals for goal in tuning.goals):
        bounded = any(goal.at_least or goal.at_most or goal.within for goal in tuning.goals)
        return f"Use {choice}: it comes closest to the goals{', of those within the bounds' * bounded}."
    if tuning.preferred_key:
        return f"Use {choice}: it has the {tuning.prefer} {tuning.preferred_key} that meets the goals."
    others = sum(each.meets() is True for each in ranking.candidates) - 1
    also = f", as {'does' if others == 1 else 'do'} {others:,} more" if others else ""
    return f"Use {choice}: it meets the goals{also}."


def match_up(ranking: Ranking, reading: Reading) -> str:
    experiment = ranking.experiment
    swept = settings_text(experiment.keys[len(ranking.tuning.keys) :], reading.point)
    variant = [f'"{reading.variant}"'] if len(experiment.variants) > 1 else []
    return ", ".join([*variant, *swept])


def _binding(ranking: Ranking) -> Iterator[Block]:
    best = ranking.candidates[0]
    for goal in ranking.tuning.goals:
        if worst := best.worst(goal):
            state = {True: "", None: "too close to call at ", False: "fails at "}[worst.meets()]
            where = match_up(ranking, worst)
            figure = numbers.with_fraction(worst.estimate, worst.row.is_chance)
            yield Words(f"{goal.metric}, {wording(goal)}", indent=2)
            yield Words(f"{state}{figure}{f' in {where}' if where else ''}", indent=4)


def _line(ranking: Ranking, candidate: Candidate, with_miss: bool) -> list[Cell]:
    worst = (candidate.worst(goal) for goal in ranking.tuning.goals)
    miss = numbers.NOTHING if candidate.miss == inf else f"{candidate.miss:.4f}"
    return [
        *map(label_text, candidate.labels),
        _MEETS[candidate.meets()],
        *[miss] * with_miss,
        *(numbers.best(each.estimate, each.row.is_chance) if each else "" for each in worst),
    ]


def layout(ranking: Ranking, whole: bool = False) -> Iterator[Block]:
    if ranking.experiment.title:
        yield from (Words(ranking.experiment.title, "dim"), BLANK)
    yield from (Words(answer(ranking), "bold"), BLANK)
    yield from details(ranking, whole)


def details(ranking: Ranking, whole: bool) -> Iterator[Block]:
    tuning, candidates = ranking.tuning, ranking.candidates
    shown = candidates if whole else candidates[:MOST_CANDIDATES]
    with_miss = any(goal.equals for goal in tuning.goals)
    header = [*tuning.keys, "meets", *["miss"] * with_miss, *ranking.goal_names]
    yield Sheet(header, [_line(ranking, each, with_miss) for each in shown], len(tuning.keys) + 1)
    if len(shown) < len(candidates):
        yield Words(f"There are {len(candidates) - len(shown):,} more. `--format csv` has them all.", "dim")
    yield from (BLANK, Words("Each goal at its worst, for the first of these:"), *_binding(ranking))
    if candidates[0].confirmed:
        yield from (
            BLANK,
            Words("The first was rolled again on fresh dice. Clear cases had fewer trials.", "dim"),
        )
