"""The audit's figure, tables and report.html."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.experiments.studies.audit.verdict import HOLDS, REFUTED, Verdict
from selfbound.rendering import plots
from selfbound.rendering.page import Figure, Section
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.audit.verdict import verdict_on
from selfbound.reports.jobs import report
from selfbound.reports.provenance import caveats, write_report

# For each grid: its title, and the words for a case that is flagged and for one that is not.
_GRIDS = {
    "methods": ("Methods", "FAILS", "holds"),
    "faults": ("Planted faults", "caught", "MISSED"),
    "blind_spots": ("Faults that may pass", "caught", "passes"),
}
_LIMITS = (
    "A pass does not prove a bound. Most bounds lie far above the true risk, so they pass with "
    "wrong constants too, as the faults below show. A vacuous certificate cannot be violated. "
    "Every sample here is independent and identically distributed, so the audit says nothing "
    "about data that are not."
)


@report("figures")
def write(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write the audit's rates of violation as tables, a figure and a page.

    Parameters
    ----------
    results : Results
        Those of ``audit``.
    files : list of path
        The names are fixed: see ``conf/experiment/audit.yaml``.
    **options
        ``size``, ``style``, ``format`` and ``banner``.
    """
    verdict, folder = verdict_on(results), files[0].parent
    tables = {grid: _table(verdict, grid) for grid in _GRIDS}
    for table in tables.values():
        replace(table, notes=[*caveats(results), *table.notes]).write(folder, "md")
    method = (
        "Each sample is drawn with replacement from a finite population, so the true risk is "
        "exact. A violation is a true risk above the certificate. Each method, population and δ "
        "has an exact one-sided binomial test of whether violations are more frequent than δ. "
        f"The {len(verdict.of_grid('methods'))} tests share a false-alarm chance of "
        f"{results.experiment['false_alarm']:g}, so each is flagged at p ≤ {verdict.level:.1e}. "
        "Planted faults meet the same test."
    )
    caption = "Rates of violation. The dashed line is δ; the shaded part is significantly above it."
    sections = [
        Section("Violations", [method, Figure(_figure(verdict, folder), caption)]),
        Section("Case by case", [tables["methods"], tables["faults"]]),
        Section("What the audit cannot catch", [_LIMITS, tables["blind_spots"]]),
    ]
    problems = [*verdict.failures, *verdict.untested]
    summary = verdict.headline if problems else str(verdict)
    write_report(results, files[0], summary, sections, [*problems, *caveats(results)])


def _table(verdict: Verdict, grid: str) -> Table:
    title, if_flagged, if_not = _GRIDS[grid]
    words, findings = {REFUTED: if_flagged, HOLDS: if_not}, verdict.findings(grid)
    deltas, rows = sorted(set(verdict.cells["delta"])), []
    for case, cells in verdict.of_grid(grid).groupby("case", sort=False):
        tightest = cells.loc[(cells["bound"] - cells["true_risk"]).idxmin()]
        word = words.get(findings[str(case)], "INCONCLUSIVE")
        rows.append(
            [
                str(case),
                Cell(word, bold=word.isupper()),
                *(cells.loc[cells["delta"] == delta, "rate"].max() for delta in deltas),
                int(cells["redraws"].max()),
                cells["population"].nunique(),
                tightest["population"].replace("_", " "),
                tightest["true_risk"],
                tightest["bound"],
            ]
        )
    columns = ["Case", "Verdict", *(f"δ = {delta:g}" for delta in deltas), "Redraws", "Populations"]
    groups = ["", "", *["Highest rate"] * len(deltas), "", "", *["Where it is tightest"] * 3]
    note = "Redraws are for each population and δ. Risk and bound are means over the redraws."
    return Table(grid, title, [*columns, "Population", "Risk", "Bound"], rows, groups, [note])


def _figure(verdict: Verdict, folder: Path) -> Path:
    cells, deltas = verdict.cells, sorted(set(verdict.cells["delta"]))
    sizes = cells.groupby("grid", sort=False)["case"].nunique()
    figure, axes = plots.new_figure(
        len(sizes),
        len(deltas),
        size=(7, 1.0 + 0.3 * len(sizes) + 0.125 * sizes.sum()),
        sharex=True,
        height_ratios=sizes + 0.5,
    )
    populations = list(cells["population"].unique())
    for grid, panels in zip(sizes.index, axes, strict=True):
        own = verdict.of_grid(grid)
        own = own.assign(row=pd.factorize(own["case"])[0])
        for delta, axis in zip(deltas, panels, strict=True):
            shown = own[own["delta"] == delta]
            flagged_from = shown["fewest_flagged"] / shown["redraws"]
            edges = flagged_from.groupby(shown["row"]).max().clip(upper=1)
            axis.barh(edges.index, 1 - edges, left=edges, height=0.86, color="0.92", zorder=0)
            axis.axvline(delta, color="0.3", linestyle="--", linewidth=0.7)
            for index, name in enumerate(populations):
                marks = shown[shown["population"] == name]
                look = plots.style(index) | {"linestyle": "", "fillstyle": "none"}
                axis.plot(marks["rate"], marks["row"], label=name.replace("_", " "), **look)
            axis.set(xlim=(-0.03, 1.03), ylim=(sizes[grid] - 0.3, -0.7), yticks=[])
            axis.set_title(f"{_GRIDS[grid][0]}, δ = {delta:g}", loc="left")
        panels[0].set_yticks(range(sizes[grid]), map(plots.plain, own["case"].unique()))
    for axis in axes[-1]:
        axis.set_xlabel("Rate of violations")
    plots.legend_below(figure, axes[0, 0], columns=min(5, len(populations)))
    return plots.save(figure, folder, "violations")
