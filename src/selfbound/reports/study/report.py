"""The tables, figures and page of the target ``study``."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.lines import Line2D

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.names import method_name
from selfbound.rendering.page import Figure, Section
from selfbound.rendering.tables import Cell, Table
from selfbound.reports import charts, curves
from selfbound.reports.fits import Fits, setting_text
from selfbound.reports.jobs import report
from selfbound.reports.provenance import grid_rows, write_report, write_tables
from selfbound.reports.scores import Scores
from selfbound.reports.study.claims import Claim, claim_tables

_PROTOCOLS = {"As published": "published", "Exact solver, valid MinCq": "methods"}
_BOUNDS = ["mcallester", "seeger", "lacasse", "tandem", "first_order"]
_SOLVERS: dict[str, tuple[str, dict[str, Any]]] = {
    "published": ("Published solver", {"color": plots.COLOURS[2], "linestyle": "-"}),
    "methods": ("Exact solver", {"color": plots.COLOURS[1], "linestyle": (0, (3, 1))}),
}
_TOLERANCE = 1e-7
_CLIPPED = "Bounds above 1 are vacuous, and count as 1."


@report("numbers", "figures")
def write_study(
    results: Results,
    files: list[Path],
    options: ReportOptions,
    claims: Sequence[Claim],
    ablations: Mapping[str, str],
) -> None:
    """Write the verdicts on the paper's claims, the comparisons, the ablations and the page.

    Parameters
    ----------
    results : Results
        With the grids ``methods`` and ``published``, and one for each ablation.
    files : list of path
        The names are fixed: see ``conf/experiment/study.yaml``.
    claims : list of dict
        As in ``conf/experiment/paper/claims.yaml``.
    ablations : dict of str to str
        For each grid that sweeps one setting, the printed name of that setting.
    **options
        ``spread``, ``level``, ``digits``, ``size``, ``style``, ``format`` and ``banner``.
    """
    folder = files[0].parent
    fits = {name: Fits.of(results, grid_rows(results, grid)) for name, grid in _PROTOCOLS.items()}
    scores = Scores.of(Fits.of(results, grid_rows(results, "methods")), options)
    about_claims = (
        "The claims are about the algorithms as published: gradient descent, and MinCq with KL = 0 "
        "and 400 rows on the large tasks, which gives no certificate. They are tested again with "
        "each bound at its optimum and a valid MinCq on all rows."
    )
    verdicts = claim_tables(fits, claims, options.level, "Protocol")
    sections = [
        Section("The paper's claims", [about_claims, *verdicts]),
        *charts.comparison_sections(scores, folder),
        Section("Each task", [scores.by_task_table()]),
        Section("Ablations", _ablations(results, ablations, scores, folder)),
        Section("Convergence", [_convergence(results, folder)]),
    ]
    summary = (
        "Every method that certifies one deterministic vote, on the same splits and trees. Seed 0 "
        "is the paper's split; other seeds reshuffle the rows and reseed the trees."
    )
    write_tables(results, sections, folder)
    write_report(results, folder / "report.html", summary, sections)


def _ablations(
    results: Results, names: Mapping[str, str], like: Scores, folder: Path
) -> tuple[Figure, Table]:
    figure, axes = plots.new_figure(2, len(names), (2.25 * len(names), 4.8))
    rows = []
    for column, (grid, name) in zip(axes.T, names.items(), strict=True):
        scores = replace(like, fits=Fits.of(results, grid_rows(results, grid)))
        fits = scores.table
        column[0].set_title(f"Tasks: {fits['task'].nunique()}, seeds: {fits['seed'].nunique()}")
        if len(fits):
            (key,) = results.experiment["grids"][grid]["sweep"]
            points = curves.trend_points(scores, key)
            curves.trend(column, scores, points, name)
            for point in points.sort_values(["label", "value"]).to_dict("records"):
                value = Cell(point["value"], setting_text(point["value"]))
                rows.append([name, point["label"], value, *scores.numbers(point)])
    plots.legend_below(figure, max(axes[0], key=lambda axis: len(axis.lines)), columns=6)
    caption = (
        "One setting varied at a time: means over the tasks, "
        f"with {like.spread.plural} over the seeds."
    )
    table = Table(
        "ablations",
        "The numbers behind the ablations: means over the tasks",
        ["Setting", "Method", "Value", *like.headings * 2],
        rows,
        groups=like.groups(3, 2, 0),
        notes=[like.note("seeds"), _CLIPPED],
    )
    return Figure(plots.save(figure, folder, "ablations", [_CLIPPED]), caption), table


def _convergence(results: Results, folder: Path) -> Figure:
    table = results.table
    first = table[table["grid"].isin(_SOLVERS) & (table["seed"] == table["seed"].min())]
    described = Fits.of(results, first[first["certificate"] == "own"])
    # Runs share an optimum only if they met the same votes at the same δ.
    fits = described.named(task=described.keys("dataset", "shared"))
    figure, axes = plots.new_figure(1, len(_BOUNDS), (9, 2.8), sharex=True, sharey=True)
    for axis, algorithm in zip(axes.flat, _BOUNDS, strict=True):
        axis.set(title=method_name(algorithm), xscale="log", yscale="log", xlabel="Iteration")
        axis.set(xlim=(1, 2500), ylim=(_TOLERANCE / 2, 1))
        axis.minorticks_off()
        for _, runs in fits[fits["algorithm"] == algorithm].groupby("task"):
            for index, grid in runs["grid"].items():
                steps, bounds = results.trace(index)[["step", "bound"]].to_numpy().T
                excess = (bounds - runs["bound"].min()).clip(min=_TOLERANCE)
                axis.plot(steps + 1, excess, linewidth=0.6, alpha=0.7, **_SOLVERS[grid][1])
    axes[0, 0].set_ylabel("Bound minus its optimum")
    key = [Line2D([], [], label=name, **style) for name, style in _SOLVERS.values()]
    figure.legend(handles=key, loc="outside lower center", ncols=2)
    caption = (
        "Distance to the optimum on the first seed, a line for each task. An iteration is a "
        "gradient step of the published solver (an alternation for Masegosa) or a cut of the "
        f"exact one, which solves a convex problem. Distances are cut off at {_TOLERANCE:g}."
    )
    return Figure(plots.save(figure, folder, "convergence"), caption)
