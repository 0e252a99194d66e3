"""Finding the values that meet a designer's goals."""

from typing import Unpack

from simkit.api.options import Options, experiment_from, replay_command, workers_from
from simkit.files.experiment import Source
from simkit.show.text import to_text
from simkit.show.tuning import answer, layout
from simkit.study.tuning import Ranking, Tuner


class Tuned(Ranking):
    """The candidates, best first. `table` is a polars frame, and `best` is the winner's values or None."""

    @property
    def answer(self) -> str:
        return answer(self)

    def __repr__(self) -> str:
        return to_text(layout(self))


def tune(experiment: Source, **options: Unpack[Options]) -> Tuned:
    """Ranks the candidates of an experiment's `[tune]` against its goals."""
    loaded = experiment_from(experiment, options, tuning=True)
    with workers_from(options) as workers:
        tuner = Tuner(loaded, workers, replay_command(loaded, options))
        return Tuned(loaded, tuner.tuning, tuner.ranked())
