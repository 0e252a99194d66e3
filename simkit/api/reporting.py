"""Drawing an experiment as a page, and a rule as a grid."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from simkit.api.options import Options, experiment_from, replay_command, workers_from
from simkit.api.running import result_of
from simkit.api.tuning import tune
from simkit.errors import Place, SimkitError
from simkit.excerpt import shown_path
from simkit.files.experiment import Experiment, Source
from simkit.files.figures import default_figures
from simkit.files.kinds import kind_of_file
from simkit.files.reading import is_file
from simkit.files.rulesets import load_ruleset
from simkit.graph.values import Kind
from simkit.show.grids import Layout, layout
from simkit.show.text import to_text
from simkit.study import checks
from simkit.study.cases import chosen_case, label_text
from simkit.study.evidence import Solved
from simkit.study.grid_formulas import UNSTATED
from simkit.study.grids import Squares, merged, work_out
from simkit.study.results import fraction_text
from simkit.study.storing import results_folder, write_together
from simkit.study.workers import Workers

if TYPE_CHECKING:
    import polars as pl

MOST_GRIDS = 4  # in a report


class Grid(Squares):
    """A figure for each pair of two rolls. Print it, or read `table` or `matrix`."""

    @cached_property
    def table(self) -> "pl.DataFrame":
        """One row for each cell that can come up, or for each of its words if the figure is text."""
        import polars as pl

        total = sum(merged(self.pairs.values()).values())
        name, rows = self.formulas.figure.name, []
        for row, column in ((row, column) for row in self.rows for column in self.columns):
            weights = self.cell(row, column)
            if self.kind is Kind.TEXT:
                figures = {f"{name} = {self.words[word]}": self.chance([word], weights) for word in weights}
            else:
                figures = {name: self.mean(weights)} if weights else {}
            rows += [
                (
                    *(
                        row.label,
                        column.label,
                        metric,
                        found.value,
                        "exact" if found.is_solved else "sampled",
                    ),
                    None if found.fraction is None else fraction_text(found.fraction),
                    *(found.low, found.high, found.trials, sum(weights.values()) / total),
                )
                for metric, found in figures.items()
            ]
        kinds: dict[str, Any] = {
            "row": None,
            "column": None,
            "metric": pl.String,
            "value": pl.Float64,
            "method": pl.String,
        }
        kinds |= {"fraction": pl.String, "low": pl.Float64, "high": pl.Float64, "trials": pl.Int64}
        return pl.DataFrame(rows, kinds | {"chance": pl.Float64}, orient="row")

    @cached_property
    def matrix(self) -> "pl.DataFrame":
        """The grid as it is drawn, with figures in full."""
        import polars as pl

        drawn = Layout(self)
        corner = f"{self.formulas.rows.name} \\ {self.formulas.columns.name}"
        is_whole = all(len(cell) <= 1 for line in drawn.cells for cell in line)
        columns = [pl.Series(corner, [row.label for row in self.rows])]
        for column, cells in zip(self.columns, zip(*drawn.cells, strict=True), strict=True):
            name = label_text(column.label)
            if self.kind is Kind.TEXT:
                columns.append(pl.Series(name, [drawn.text(cell) or None for cell in cells], pl.String))
            elif is_whole:
                columns.append(pl.Series(name, [min(cell, default=None) for cell in cells], pl.Int64))
            else:
                columns.append(pl.Series(name, [self.mean(cell).value for cell in cells], pl.Float64))
        return pl.DataFrame(columns)

    def __repr__(self) -> str:
        return to_text(layout(self))

    def _repr_html_(self) -> str:
        from simkit.show.page import for_notebook

        return for_notebook(layout(self, whole=True))


def grid(
    source: Source,
    *,
    rows: str | None = None,
    columns: str | None = None,
    figure: str | None = None,
    variant: str | None = None,
    point: int = 1,
    **options: Unpack[Options],
) -> Grid:
    """Works out a figure for each pair of two rolls, in an experiment or in a ruleset given by path or name.

    `rows`, `columns` and `figure` are encounter formulas. The defaults are those of the ruleset's `[grid]`.
    """
    loaded = experiment_from(_as_experiment(source), options)
    asked = {"rows": rows, "columns": columns, "figure": figure}
    with workers_from(options) as workers:
        case = chosen_case(loaded, variant, point)
        return Grid(**vars(work_out(loaded, *case, asked, workers, replay_command(loaded, options))))


def _as_experiment(source: Source) -> Source:
    if isinstance(source, Mapping):
        return source
    path = Path(source)
    is_a_name = not is_file(path) and len(path.parts) == 1 and path.suffix.lower() != ".toml"
    if not (is_a_name or (is_file(path) and kind_of_file(path) == "ruleset")):
        return source
    reference = str(path if is_a_name else path.absolute())
    reports = default_figures([load_ruleset(reference, Path.cwd())])
    return {"ruleset": reference} | ({} if reports else {"report": UNSTATED})


def report(
    experiment: Source,
    out: str | Path | None = None,
    *,
    charts: str | Path | None = None,
    image: str = "png",
    **options: Unpack[Options],
) -> Path:
    """Writes one HTML page that needs no network, and returns its path. The default is under `results/NAME`.

    With `charts`, each chart is also saved in that folder, as an `image` of kind `png` or `svg`.
    """
    if image not in ("png", "svg"):
        raise Place("--image").error(f"`{image}` is not `png` or `svg`")
    loaded = experiment_from(experiment, options)
    path = results_folder(loaded) / "report.html" if out is None else Path(out)
    _refuse_to_replace(loaded.files, path)
    from simkit.show.page import every_picture, images
    from simkit.show.reports import Report

    result = result_of(loaded, options)
    ranking = tune(experiment, **options) if "tune" in loaded.record() else None
    with workers_from(options) as workers:
        verdicts = checks.check(loaded, None, workers, replay_command(loaded, options))
        made = Report(result, ranking, verdicts, *_grids(loaded, workers))
    files = {path: made.html().encode()}
    if charts is not None:
        pictures = images(every_picture(made.galleries), "svg" if image == "svg" else "png")
        files = {Path(charts, name): contents for name, contents in pictures} | files
    for each in files:
        _refuse_to_replace([*loaded.files, *(ranking.experiment.files if ranking else ())], each)
    write_together(files)
    return path


def _refuse_to_replace(inputs: Sequence[Path], path: Path) -> None:
    advice = "name a file that ends in `.html`"
    if is_file(path) and any(is_file(each) and path.samefile(each) for each in inputs):
        raise Place("--out").error(
            f"the experiment reads `{shown_path(path)}`, so it cannot be replaced", advice
        )
    if path.suffix.lower() == ".toml":
        raise Place("--out").error(
            f"`{shown_path(path)}` is named like a file of rules, not a report", advice
        )


def _grids(experiment: Experiment, workers: Workers) -> tuple[list[Squares], str]:
    """Those of the first few variants whose rules have one, less any repeats, and why some are missing."""
    variants = [at for at in range(len(experiment.variants)) if experiment.setup(at, 0).rules.grid]
    found: list[Squares] = []
    note = "`simkit grid --variant` draws this for any other variant." * (len(variants) > MOST_GRIDS)
    for variant in variants[:MOST_GRIDS]:
        try:
            drawn = work_out(experiment, variant, 0, {}, workers)
        except SimkitError as raised:  # an inherited grid may not suit these rules, and is not the point
            note = f"A grid could not be drawn: {raised.problems[0].message}."
        else:
            tells = (
                len({frozenset(Solved(each, True).chances().items()) for each in drawn.pairs.values()}) > 1
            )
            if tells and all(drawn.pairs != each.pairs for each in found):
                found.append(drawn)
    return found, note
