"""Tables 1 and 2, and Table 1 again as published and with the exact solver."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering.tables import Table
from selfbound.reports.averages import over_repeats, paired
from selfbound.reports.fits import Fits
from selfbound.reports.jobs import TABLE_FORMATS, report, rows_for, stems
from selfbound.reports.layout import risks_and_bounds
from selfbound.reports.provenance import caveats, grid_rows


@report("layout")
def write_table1(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write the layout of the paper's Table 1: a test risk and a bound for each task and method.

    Parameters
    ----------
    results : Results
        Any results. If they have a grid called ``table1``, that is the one shown.
    files : list of path
        Each ends in ``.md``, ``.tex`` or ``.csv``. The names ``table1_exact`` and
        ``table1_as_published`` show the grids of those names.
    **options
        ``grid``, ``where``, ``rows``, ``columns``, ``title``, ``spread``, ``level`` and ``digits``.

    Raises
    ------
    ValueError
        If an option or a suffix is not one of these, or ``where`` leaves no fit.

    Examples
    --------
    Under ``reports`` in a target's file::

        bounds:
          function: selfbound.reports.paper.tables.write_table1
          files: [bounds.tex, bounds.md]
          options: {rows: [algorithm], digits: 2}
    """
    for path, suffixes in stems(files, *TABLE_FORMATS).items():
        own = {"table1_exact": table1_exact, "table1_as_published": table1_as_published}
        table = own.get(path.name, table1)(results, options)
        replace(table, name=path.name).write(path.parent, *suffixes)


@report()
def write_table2(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write the paper's Table 2: the size and the source of each task.

    Parameters
    ----------
    results : Results
        Any results.
    files : list of path
        Each ends in ``.md``, ``.tex`` or ``.csv``.

    Raises
    ------
    ValueError
        If a file has another suffix.

    Examples
    --------
    Under ``reports`` in a target's file::

        tasks:
          function: selfbound.reports.paper.tables.write_table2
          files: [tasks.tex]
    """
    for path, suffixes in stems(files, *TABLE_FORMATS).items():
        replace(table2(results), name=path.name).write(path.parent, *suffixes)


def table1(results: Results, options: ReportOptions | None = None) -> Table:
    rows = rows_for(results, options or ReportOptions(), "table1")
    return risks_and_bounds(results, rows, "table1", "Table 1: test risks and bounds", [], options)


def table1_as_published(results: Results, options: ReportOptions | None = None) -> Table:
    name, title = "table1_as_published", "Table 1 by the authors' procedure, with its slips"
    options = replace(options or ReportOptions(), grid=None, title=None)
    return risks_and_bounds(results, _chosen(results, options, name), name, title, [], options)


def table1_exact(results: Results, options: ReportOptions | None = None) -> Table:
    name, title = "table1_exact", "Table 1 at the global optimum of each bound"
    options = replace(options or ReportOptions(), grid=None, title=None)
    published, exact = (_chosen(results, options, grid) for grid in ("table1", name))
    return risks_and_bounds(results, exact, name, title, _gains(results, published, exact), options)


def _chosen(results: Results, options: ReportOptions, grid: str) -> pd.DataFrame:
    rows = rows_for(results, options)
    return rows[rows.index.isin(grid_rows(results, grid).index)]


def _gains(results: Results, published: pd.DataFrame, exact: pd.DataFrame) -> list[str]:
    """Compare the fits that differ in their solver alone, seed by seed."""
    fits = Fits.of(results, pd.concat([published, exact]))
    methods = [key for key in fits.keys("algorithm") if key != "algorithm.solver"]
    table = fits.named(task=fits.keys("dataset", "shared"), label=methods)
    both = paired(table.assign(exact=table.index.isin(exact.index)), "exact", ["label"])
    before, after = (
        over_repeats(both[both["exact"] == side], ["task", "label"])["bound"]
        for side in (False, True)
    )
    gains = before.sub(after).dropna()
    if gains.empty:
        return []
    task, method = gains.idxmax()
    return [
        f"Against the published solver, {(gains > 1e-4).sum()} of {len(gains)} bounds are "
        f"lower by more than 0.0001 and {(gains < -1e-6).sum()} are higher. The largest gain "
        f"is {gains.max():.4f} ({method} on {task})."
    ]


def table2(results: Results) -> Table:
    fits, rows = Fits.of(results), []
    tasks = fits.named(task=fits.keys("dataset")).drop_duplicates("task")
    for index, fit in tasks.iterrows():
        source = results.records[index]["settings"]["dataset"]["source"]
        sizes = [int(fit[column]) for column in ("n_train", "n_test", "n_features")]
        rows.append([fit["task"], *sizes, (source.get("urls") or [source["name"]])[0]])
    columns = ["Task", "Training rows", "Test rows", "Features", "Source"]
    title = "Table 2: the tasks" + " (partial)" * results.partial
    return Table("table2", title, columns, rows, caveats=caveats(results))
