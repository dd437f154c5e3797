"""The tables and figures of `selfbound report`, for any fits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from selfbound.errors import InputError
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.look import using
from selfbound.rendering.names import FIGURE_FORMATS
from selfbound.rendering.page import Block, Figure, Section
from selfbound.rendering.tables import Table
from selfbound.reports import charts, curves, pairwise
from selfbound.reports.fits import Fits
from selfbound.reports.jobs import TABLE_FORMATS, look_of, report, rows_for, stems
from selfbound.reports.layout import PAIRS_CAPTION, risks_and_bounds
from selfbound.reports.provenance import caveats, write_report, write_table, write_tables
from selfbound.reports.scores import NO_TESTS, Scores

# Past this, pairwise tests have no power and their figures cannot be read.
_MOST_COMPARED = 40
_NOT_COMPARED = (
    f"Methods are not compared: that needs at most {_MOST_COMPARED} combinations of method and "
    "settings, and a task and seed on which all of them have a bound."
)


class _Parts:
    """Each table and figure, made when it is asked for. Text is the reason why there is none."""

    def __init__(self, results: Results, options: ReportOptions, folder: Path) -> None:
        self._results, self._options, self._folder = results, options, folder
        rows = rows_for(results, options)
        self.rows = rows = rows.loc[[index for index in rows.index if results.fit_keys[index]]]
        self.failed = rows[rows["status"] != "ok"] if len(rows) else rows
        if len(self.failed) == len(rows):
            first = rows["error"].iloc[0] if len(rows) else "no fit was chosen"
            raise InputError(f"Every run failed, the first with: {first}")
        self.scores = scores = Scores.of(Fits.of(results, rows), options)
        self.comparable = 0 < scores.compared["label"].nunique() <= _MOST_COMPARED
        self.tables: dict[str, Callable[[], Table]] = {
            "table1": partial(
                risks_and_bounds, results, rows, "table1", "Test risks and bounds", [], options
            ),
            "by_task": scores.by_task_table,
            "means": scores.means_table,
            "wins": scores.wins_table,
            "tests": scores.tests_table,
            "failures": self._failures,
        }
        self.figures: dict[str, Callable[[], Figure | str]] = {
            "figure1": self._pairwise,
            "pareto": partial(charts.pareto, scores, folder),
            "ranks": partial(charts.ranks, scores, folder),
            "tests": partial(charts.significance, scores, folder),
            **{f"by_{against}": partial(self._curves, against) for against in curves.AGAINST},
            "trends": self._trends,
        }

    def _failures(self) -> Table:
        columns = dict.fromkeys(["dataset", "algorithm", "seed", *self._results.swept, "error"])
        shown = self.failed[[column for column in columns if column in self.failed]]
        return Table.from_frame("failures", "Runs that failed", shown)

    def _pairwise(self) -> Figure | str:
        pairs = pairwise.Pairs(self._results, self.rows, self._options)
        if not pairs.pairs:
            return "The pairwise figure is left out: it needs two methods."
        if len(pairs.tasks) > pairwise.MOST_POINTS or (
            len(pairs.pairs) > pairwise.MOST_PAIRS and not self._options.pairs
        ):
            return (
                f"The pairwise figure is left out: it holds at most {pairwise.MOST_POINTS} points "
                f"and {pairwise.MOST_PAIRS} pairs. Choose fewer with --where or --pairs."
            )
        return Figure(pairs.save(self._folder, "figure1"), PAIRS_CAPTION)

    def _curves(self, against: str) -> Figure | str:
        spread = self.scores.spread
        points = curves.curve_points(self._results, self.scores.fits, against, spread)
        if points.empty:
            sweep = {"rows": "sweep use.rows", "voters": "sweep use.voters or voters.n_trees"}
            remedy = sweep.get(against, "no learner here iterates")
            return f"There is no curve against {against}: {remedy}."
        n_tasks, n_curves = points["task"].nunique(), points["label"].nunique()
        if n_tasks > curves.MOST_PANELS or n_curves > curves.MOST_CURVES:
            return (
                f"The curves against {against} are left out: they hold at most "
                f"{curves.MOST_PANELS} tasks and {curves.MOST_CURVES} methods. Use --where."
            )
        return curves.task_curves(points, against, spread, self._folder, f"by_{against}")

    def _trends(self) -> Figure | str:
        fits = self.scores.fits
        numeric = [k for k in fits.settings() if fits.is_number(k) and fits.table[k].nunique() > 1]
        if not numeric:
            return "There are no trends: no numeric setting was swept."
        return curves.trends(self.scores, numeric, self._folder, "trends")


def write_sweep_report(results: Results, folder: Path, options: ReportOptions) -> None:
    """Write the tables, figures and ``report.html`` of any fits."""
    parts, notices = _Parts(results, options, folder), caveats(results)
    scores, tables, figures = parts.scores, parts.tables, parts.figures
    with using(look_of(results, [], options)):
        sections = [
            Section("Risks and bounds", [tables["table1"](), figures["figure1"]()]),
            Section("Each task", [tables["by_task"]()]),
        ]
        if not parts.comparable:
            notices.append(_NOT_COMPARED)
        elif scores.testable:
            sections += charts.comparison_sections(scores, folder)
        else:
            sections.append(Section("Means", [tables["means"](), figures["pareto"]()]))
            notices.append(NO_TESTS)
        drawn: list[Block] = [figures[f"by_{against}"]() for against in curves.AGAINST]
        sections.append(Section("Curves", [*drawn, figures["trends"]()]))
    if n_failed := len(parts.failed):
        notices.append(
            f"{n_failed} of {len(parts.rows)} runs failed. Comparisons use only the tasks and "
            "seeds that every remaining method completed."
        )
        sections.append(Section("Failures", [tables["failures"]()]))
    varied = ", ".join(dict.fromkeys([*results.swept, *scores.fits.settings()]))
    summary = f"{len(scores.table) + n_failed} results, sweeping {varied or 'nothing'}."
    write_tables(results, sections, folder)
    write_report(results, folder / "report.html", summary, sections, notices)


@report("layout", "figures", "pairs", "axes")
def write_parts(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write any of the tables and figures of ``selfbound report``, as a report of a target.

    Parameters
    ----------
    results : Results
        The target's results.
    files : list of path
        Their names choose what is written, such as ``wins.tex``, ``ranks.pdf`` or ``by_rows.svg``.
        A figure that cannot be drawn holds the reason.
    **options
        Any option of ``selfbound report``.

    Raises
    ------
    ValueError
        If a file has a name that ``selfbound report`` does not write, or if every fit failed.

    Examples
    --------
    Under ``reports`` in a target's file::

        wins:
          function: selfbound.reports.sweep.write_parts
          files: [wins.tex, tests.md, ranks.pdf]
          options: {level: 0.01}
    """
    for path, suffixes in stems(files, *TABLE_FORMATS, *FIGURE_FORMATS).items():
        parts = _Parts(results, options, path.parent)
        as_table = [suffix for suffix in suffixes if suffix in TABLE_FORMATS]
        kinds = [parts.tables] * bool(as_table) + [parts.figures] * (as_table != suffixes)
        for known in (kind for kind in kinds if path.name not in kind):
            raise InputError(f"This report has no {path.name}. It has: {', '.join(known)}.")
        if as_table:
            write_table(results, parts.tables[path.name](), path.parent, *as_table)
        if as_table != suffixes and isinstance(reason := parts.figures[path.name](), str):
            plots.save(plots.placeholder(reason), path.parent, path.name)
