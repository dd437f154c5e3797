"""The tables, figure and page of the target ``by_hand``."""

from pathlib import Path

import pandas as pd

from selfbound.experiments.cache.cache import digest
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.repeats import identity
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.experiments.studies.by_hand import BY_HAND
from selfbound.rendering import plots
from selfbound.rendering.page import Figure, Section
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.averages import over_repeats, over_tasks
from selfbound.reports.jobs import report
from selfbound.reports.provenance import write_report, write_tables

_METHOD = (
    "For each table and seed, every contender learns from the same rows and is certified on the "
    "same others, by the hold-out bound. By hand means scikit-learn's RandomForestClassifier or "
    "HistGradientBoostingClassifier with its default settings. The other three are the choices of "
    "voters in SelfBoundingClassifier. Test risks come from rows that played neither part."
)
_PARTS = {True: "Tables of the design", False: "Other tables"}
_TOLERATED = 1.1


@report("figures")
def write(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write the classifier's certificates beside those that scikit-learn's models get by hand.

    Parameters
    ----------
    results : Results
        Those of ``by_hand``.
    files : list of path
        The names are fixed: see ``conf/experiment/by_hand.yaml``.
    **options
        ``size``, ``style``, ``format`` and ``banner``.
    """
    folder = files[0].parent
    table = results.table.assign(repeat=[digest(identity(r)) for r in results.records], draw=0)
    in_design = table["dataset"].isin(results.experiment["design"])
    table = table.assign(task=table["dataset"], part=in_design.map(_PARTS))
    table = table.sort_values("part", kind="stable")
    bounds = _means(table, "bound")
    blocks = [
        _by_table(table, "bound", "certificates", "Mean certificate"),
        _by_table(table, "test_risk", "test_risks", "Mean test risk"),
    ]
    summary = f"Mean certificates and test risks on {len(bounds)} tables."
    overview: list[str | Table | Figure] = [_METHOD, _summary(table, results.experiment["paper"])]
    ratios = _ratios(bounds)
    caption = (
        "Each mean certificate over that of the better contender by hand. Left of the solid line "
        "is better; the dashed line is a tenth worse."
    )
    overview.append(Figure(_figure(ratios, folder), caption))
    if "strong" in ratios and len(strong := ratios["strong"].dropna()):
        summary = (
            f"strong certifies lower than both contenders by hand on {(strong < 1).sum()} of "
            f"{len(strong)} tables, and more than a tenth higher on {(strong > _TOLERATED).sum()}. "
            f"Its worst ratio is {strong.max():.2f}, on {strong.idxmax()[1]}."
        )
    sections = [Section("Overview", overview), Section("Table by table", blocks)]
    write_tables(results, sections, folder)
    write_report(results, files[0], summary, sections)


def _means(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each table and a column for each contender."""
    means = over_repeats(table, ["part", "dataset", "contender"], [metric]).reset_index()
    return means.pivot_table(metric, ["part", "dataset"], "contender", sort=False)


def _ratios(bounds: pd.DataFrame) -> pd.DataFrame:
    better = bounds.reindex(columns=list(BY_HAND)).min(axis=1)
    return bounds.drop(columns=list(BY_HAND), errors="ignore").div(better, axis=0)


def _cells(values: pd.Series, digits: int = 4) -> list[Cell]:
    return [
        Cell(value, f"{value:.{digits}f}", bold=value <= values.min() + 1e-9) for value in values
    ]


def _by_table(table: pd.DataFrame, metric: str, name: str, title: str) -> Table:
    means, groups = _means(table, metric), table.groupby("dataset")
    seeds, sizes = groups["seed"].nunique(), groups["n_train"].max()
    rows = [
        [dataset, part == _PARTS[True], int(sizes[dataset]), int(seeds[dataset]), *_cells(values)]
        for (part, dataset), values in means.iterrows()
    ]
    columns = ["Table", "In the design", "Rows", "Seeds", *means.columns]
    return Table(name, title, columns, rows, notes=["The lowest of each row is in bold."])


def _summary(table: pd.DataFrame, paper: list[str]) -> Table:
    subsets = {"The paper's tasks": table[table["dataset"].isin(paper)]}
    subsets |= {part: table[table["part"] == part] for part in _PARTS.values()}
    metrics = {"bound": "certificate", "test_risk": "test risk", "cpu_seconds": "CPU-seconds"}
    contenders, rows = list(table["contender"].unique()), []
    for name, subset in subsets.items():
        if len(subset):
            means = over_tasks(subset, ["contender"], list(metrics)).reindex(contenders)
            for metric, words in metrics.items():
                cells = _cells(means[metric], 1 if metric == "cpu_seconds" else 4)
                rows.append([name, words, subset["task"].nunique(), *cells])
    columns = ["Tables", "Mean", "Count", *contenders]
    note = "The design of strong was settled on rows of the tables of the design, and on no others."
    return Table("summary", "Means over tables", columns, rows, notes=[note])


def _figure(ratios: pd.DataFrame, folder: Path) -> Path:
    sizes = ratios.groupby("part", sort=False).size()
    size = (6, 1.1 + 0.3 * len(sizes) + 0.15 * len(ratios))
    figure, axes = plots.new_figure(len(sizes), size=size, sharex=True, height_ratios=sizes + 1)
    for part, (axis,) in zip(sizes.index, axes, strict=True):
        own = ratios.loc[part]
        for index, contender in enumerate(own, start=4 - own.shape[1]):
            look = plots.style(index - 1) | {"linestyle": ""}
            look["fillstyle"] = "full" if contender == "strong" else "none"
            axis.plot(own[contender], range(len(own)), label=contender, **look)
        axis.axvline(1, color="0.2", linewidth=0.7)
        axis.axvline(_TOLERATED, color="0.4", linestyle="--", linewidth=0.7)
        axis.set_yticks(range(len(own)), map(plots.plain, own.index))
        axis.grid(axis="y", color="0.92")
        axis.set(ylim=(len(own) - 0.4, -0.6), axisbelow=True)
        axis.set_title(part, loc="left")
    axes[-1, 0].set_xlabel("Certificate, relative to the better one by hand")
    plots.legend_below(figure, axes[0, 0], columns=3)
    return plots.save(figure, folder, "ratios")
