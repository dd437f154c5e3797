"""The tables and figures of `selfbound report`, for any fits."""

from pathlib import Path

import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.look import current_look, using
from selfbound.rendering.page import Block, Figure, Section
from selfbound.rendering.tables import Table
from selfbound.reports import charts, pairwise
from selfbound.reports.fits import Fits
from selfbound.reports.jobs import look_of, rows_for
from selfbound.reports.layout import PAIRS_CAPTION, risks_and_bounds
from selfbound.reports.provenance import caveats, write_report, write_tables
from selfbound.reports.scores import NO_TESTS, Scores
from selfbound.reports.spread import Spread

# Past this, pairwise tests have no power and their figures cannot be read.
_MOST_COMPARED = 40


def write_sweep_report(
    results: Results, folder: Path, level: float = 0.05, options: ReportOptions | None = None
) -> Path:
    """Write the tables, figures and ``report.html`` of any fits, and return the page's path."""
    options = options or ReportOptions(level=level)
    rows = rows_for(results, options)
    failed = rows["status"] != "ok"
    if failed.all():
        first = rows["error"].iloc[0] if len(rows) else "no result was chosen"
        raise InputError(f"Every run failed, the first with: {first}")
    scores = Scores(Fits.of(results, rows), Spread.of(options), options.digits or 4)
    notices = caveats(results)
    with using(look_of(results, [], options)):
        layout = risks_and_bounds(results, rows, "table1", "Test risks and bounds", [], options)
        figure = _pairwise(pairwise.Pairs(results, rows, options), options, folder)
        sections = [
            Section("Risks and bounds", [layout, *figure]),
            Section("Each task", [scores.by_task_table()]),
        ]
        n_rows, n_methods = scores.paired("bound").shape
        if n_rows and n_methods <= _MOST_COMPARED:
            sections += charts.comparison_sections(scores, folder, with_tests=scores.testable)
            notices += [NO_TESTS] * (not scores.testable)
        else:
            notices.append(
                f"Methods are not compared: that needs at most {_MOST_COMPARED} combinations of "
                "method and settings, and a task and seed on which all of them have a certificate."
            )
        fits = scores.fits
        if numeric := [
            k for k in fits.settings() if fits.is_number(k) and fits.table[k].nunique() > 1
        ]:
            sections.append(Section("Trends", [_trends(scores, numeric, folder)]))
    if failed.any():
        notices.append(
            f"{failed.sum()} of {len(failed)} runs failed. Comparisons use only the tasks and "
            "seeds that every remaining method completed."
        )
        sections.append(Section("Failures", [_failures(rows[failed], results)]))
    varied = ", ".join(dict.fromkeys([*results.swept, *fits.settings()]))
    summary = f"{len(fits.table) + failed.sum()} results, sweeping {varied or 'nothing'}."
    write_tables(results, sections, folder)
    write_report(results, folder / "report.html", summary, sections, notices)
    return folder / "report.html"


def _failures(rows: pd.DataFrame, results: Results) -> Table:
    columns = list(dict.fromkeys(["dataset", "algorithm", "seed", *results.swept, "error"]))
    return Table.from_frame("failures", "Runs that failed", rows[columns])


def _pairwise(pairs: pairwise.Pairs, options: ReportOptions, folder: Path) -> list[Block]:
    if not pairs.pairs:
        return ["The pairwise figure is left out: it needs two methods."]
    if len(pairs.tasks) > pairwise.MOST_POINTS or (
        len(pairs.pairs) > pairwise.MOST_PAIRS and not options.pairs
    ):
        return [
            f"The pairwise figure is left out: it holds at most {pairwise.MOST_POINTS} points and "
            f"{pairwise.MOST_PAIRS} pairs. Choose fewer with --where or --pairs."
        ]
    return [Figure(plots.save(pairs.figure(), folder, "figure1"), PAIRS_CAPTION)]


def _trends(scores: Scores, numeric: list[str], folder: Path) -> Figure:
    fits = scores.fits
    # Room for the legend, which has an entry for each combination of the other settings.
    entries = max(
        fits.labels([k for k in fits.keys("algorithm", "shared") if k != key]).nunique()
        for key in numeric
    )
    width, _ = current_look().sized(9, 0)
    narrow, height = width < 6, max(2.8, 0.16 * entries + 0.6) * len(numeric)
    shape = (2 * len(numeric), 1) if narrow else (len(numeric), 2)
    figure, axes = plots.new_figure(*shape, (width, height * (1 + narrow)))
    for row, key in zip(axes.reshape(-1, 2), numeric, strict=True):
        charts.trend(row, charts.trend_points(scores, key), key)
        place = ("upper center", (0.5, -0.3)) if narrow else ("upper left", (1, 1))
        row[1].legend(loc=place[0], bbox_to_anchor=place[1], fontsize=plots.type_size(7))
    caption = (
        "Means over the tasks against each numeric setting, "
        f"with {scores.spread.plural} over the seeds."
    )
    return Figure(plots.save(figure, folder, "trends"), caption)
