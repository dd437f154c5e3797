"""The tables, figures and page of the target ``suite``: the paper's claims on other tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.files import write_text
from selfbound.rendering import plots
from selfbound.rendering.page import Block, Figure, Section
from selfbound.rendering.tables import Table
from selfbound.reports import charts
from selfbound.reports.averages import clipping_notes, over_repeats
from selfbound.reports.fits import Fits
from selfbound.reports.jobs import report
from selfbound.reports.provenance import caveats, grid_rows, write_report, write_tables
from selfbound.reports.scores import Scores
from selfbound.reports.study.claims import Claim, claim_tables

_MARK = " §"
_DEPENDENT = "§ Its rows are dependent, so its bounds hold for a random row of this file only."
_ABOUT_CLAIMS = (
    "Each bound is at its optimum, and MinCq pays its true KL on all rows. The paper is about two "
    "classes, and CB-Boost and MinCq take no more, so comparisons with them use those tables alone."
)
_ABOUT_DEPENDENCE = (
    "Rows are dealt at random here, as in the paper, and a certificate assumes that they are "
    "independent. The guard of selfbound fit looked at each table in the order of its "
    "file. Where it finds dependence, a bound says nothing of new subjects or of later rows. It "
    "can miss dependence, and it can question a list that was merely sorted."
)


@report("numbers", "figures")
def write_suite(
    results: Results, files: list[Path], options: ReportOptions, claims: Sequence[Claim]
) -> None:
    """Write the verdicts on the paper's claims, the tables with dependent rows, and the page.

    Parameters
    ----------
    results : Results
        With the grid ``dependence``, and fits in any other grids.
    files : list of path
        The names are fixed: see ``conf/experiment/suite.yaml``.
    claims : list of dict
        As in ``conf/experiment/paper/claims.yaml``.
    **options
        ``spread``, ``level``, ``digits``, ``size``, ``style``, ``format`` and ``banner``.
    """
    folder, fits = files[0].parent, Fits.of(results)
    checks = grid_rows(results, "dependence").reindex(columns=["dataset", "sign"])
    dependent = fits.table["dataset"].isin(checks.loc[checks["sign"].notna(), "dataset"])
    subsets = {
        "All tables": fits,
        "Two classes": fits.only(fits.table["n_classes"] == 2),
        "No dependence found": fits.only(
            fits.table["dataset"].isin(checks["dataset"]) & ~dependent
        ),
    }
    named = {f"{name} ({own.table['dataset'].nunique()})": own for name, own in subsets.items()}
    verdicts, evidence = claim_tables(named, claims, options.level, "Tables")
    marked = fits.texts["dataset"].mask(dependent, fits.texts["dataset"] + _MARK)
    fits = replace(fits, texts=fits.texts.assign(dataset=marked))
    every = Scores.of(fits, options)
    # Means and ranks are over all tables, so they leave out the methods that take only some.
    reach = fits.table.groupby("algorithm")["dataset"].transform("nunique")
    general = replace(every, fits=fits.only(reach == reach.max()))
    binary = replace(every, fits=fits.only(fits.table["n_classes"] == 2)).means_table()
    binary = replace(binary, name="means_two_classes", title=f"Two classes. {binary.title}")
    by_task, notes = every.by_task_table(), [_DEPENDENT] * bool(dependent.any())
    by_task = replace(by_task, notes=[*by_task.notes, *notes])
    sections = [
        Section("The paper's claims", [_ABOUT_CLAIMS, verdicts, evidence]),
        Section("Dependent rows", _dependence(results, fits)),
        *charts.comparison_sections(general, folder),
        Section("Two classes", [binary]),
        Section("Each table", [_each_table(general, notes, folder), by_task]),
    ]
    outcomes = pd.Series([row[1] for row in verdicts.rows]).value_counts(sort=False)
    found = ", ".join(f"{outcome}: {count}" for outcome, count in outcomes.items())
    names = ", ".join(marked[dependent].str.removesuffix(_MARK).unique()) or "none"
    summary = (
        f"The paper's {len(verdicts.rows)} claims, on {fits.table['dataset'].nunique()} tables "
        f"that its authors did not choose. {found.capitalize()}. "
    ) + (f"Tables with dependent rows: {names}." if len(checks) else "Dependence was not checked.")
    claimed = [f"{outcome:>20}  {claim}" for claim, outcome, *_ in verdicts.rows]
    write_text(folder / "summary.txt", "\n".join([*caveats(results), summary, *claimed, ""]))
    write_tables(results, sections, folder)
    write_report(results, folder / "report.html", summary, sections)


def _dependence(results: Results, fits: Fits) -> list[Block]:
    checks = grid_rows(results, "dependence").reindex(columns=["dataset", "finding", "copies"])
    titles = dict(zip(fits.table["dataset"], fits.table["dataset_title"], strict=True))
    checks["dataset"] = [titles.get(name, name) for name in checks["dataset"]]
    copied = ", ".join(checks.loc[checks["copies"].eq(True), "dataset"]) or "none"
    notes = [
        f"Tables checked: {len(checks)}. Columns are called x1, x2 and so on, numeric ones first.",
        "Exact copies alone withhold no certificate: selfbound fit then certifies both for a "
        f"random row and for a new one. Tables with more of them than chance gives: {copied}.",
    ]
    rows = checks.dropna(subset="finding")[["dataset", "finding"]].to_numpy().tolist()
    title = "The tables in which the guard finds dependent rows"
    return [_ABOUT_DEPENDENCE, Table("dependence", title, ["Table", "Finding"], rows, notes=notes)]


def _each_table(scores: Scores, notes: list[str], folder: Path) -> Figure:
    caption = "Each table's mean certificates. The grey bar ends at the lowest mean test risk."
    if scores.table.empty:
        return Figure(plots.save(plots.placeholder("No fit was run."), folder, "tables"), caption)
    means = over_repeats(scores.table, ["task", "label"])
    risks = means["test_risk"].groupby("task").min().sort_values()
    bounds = means["bound"].unstack("label").reindex(risks.index)
    algorithms = dict(zip(scores.table["label"], scores.table["algorithm"], strict=True))
    figure, [[axis]] = plots.new_figure(size=(7, 1.3 + 0.19 * len(risks)))
    axis.barh(range(len(risks)), risks, 0.7, color="0.85", label="Lowest test risk")
    for label in bounds.mean().sort_values().index:
        look = plots.style(algorithms[label]) | {"linestyle": "", "fillstyle": "none"}
        axis.plot(bounds[label], range(len(risks)), label=plots.plain(label), clip_on=False, **look)
    axis.set_yticks(range(len(risks)), map(plots.plain, risks.index))
    axis.grid(axis="y", color="0.94")
    axis.set(xlim=(0, 1), ylim=(len(risks) - 0.4, -0.6), axisbelow=True)
    axis.set_xlabel("Certificate, mean over the seeds")
    plots.legend_below(figure, axis, columns=5)
    said = [*notes, *clipping_notes(scores.table)]
    return Figure(plots.save(figure, folder, "tables", said), caption)
