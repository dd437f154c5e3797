"""How certificates and test risks move with one setting at a time."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from selfbound.experiments.results import Results
from selfbound.rendering import plots
from selfbound.rendering.page import Figure
from selfbound.rendering.tables import Cell, Table
from selfbound.reports import charts
from selfbound.reports.provenance import grid_rows
from selfbound.reports.scores import METRICS, interval, labelled, setting_text


def ablations(
    results: Results, names: Mapping[str, str], level: float, folder: Path
) -> tuple[Figure, Table]:
    """``names`` gives the printed name of the setting that each grid sweeps."""
    figure, axes = plots.new_figure(2, len(names), (2.25 * len(names), 4.8))
    rows = []
    for column, (grid, name) in zip(axes.T, names.items(), strict=True):
        fits = labelled(grid_rows(results, grid))
        column[0].set_title(f"Tasks: {fits['task'].nunique()}, seeds: {fits['seed'].nunique()}")
        if len(fits):
            (key,) = results.experiment["grids"][grid]["sweep"]
            charts.trend(column, fits, key, name, level)
            rows += [[name, *row] for row in _rows(fits, key, level)]
    plots.legend_below(figure, max(axes[0], key=lambda axis: len(axis.lines)), columns=6)
    caption = "One setting varied at a time: means over the tasks, with intervals over the seeds."
    table = Table(
        "ablations",
        "The numbers behind the ablations",
        ["Setting", "Method", "Value", *["mean", "±"] * 2],
        rows,
        groups=["", "", "", *(quantity for quantity in METRICS.values() for _ in range(2))],
    )
    return Figure(plots.save(figure, folder, "ablations"), caption), table


def _rows(fits: pd.DataFrame, key: str, level: float) -> list[list[object]]:
    seeds = fits.groupby(["label", key, "seed"])[list(METRICS)].mean()
    return [
        [label, Cell(value, setting_text(value))]
        + [cell for metric in METRICS for cell in interval(means[metric], level)]
        for (label, value), means in seeds.groupby(["label", key])
    ]
