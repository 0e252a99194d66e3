from simkit.files.experiment import load_experiment, formula_experiment
from simkit.study.results import Figures, whole_task
from simkit.study.workers import Workers


def _go(e, threads):
    t = whole_task(e)
    return Figures(e, t, Workers(threads).do(t))


def run(source, *, set=(), threads=None, **o):
    return _go(load_experiment(source, set, **o), threads)


def odds(source, *, set=(), threads=None, **o):
    return _go(formula_experiment(source, set, **o), threads)
