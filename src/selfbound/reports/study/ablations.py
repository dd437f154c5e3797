"""How certificates and test risks move with one setting at a time."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from selfbound.experiments.results.folder import Results
from selfbound.rendering import plots
from selfbound.rendering.page import Figure
from selfbound.rendering.tables import Cell, Table
from selfbound.reports import charts
from selfbound.reports.fits import METRICS, Fits, setting_text
from selfbound.reports.provenance import grid_rows
from selfbound.reports.scores import Scores, metric_groups


def ablations(
    results: Results, names: Mapping[str, str], like: Scores, folder: Path
) -> tuple[Figure, Table]:
    """``names`` gives the printed name of the setting that each grid sweeps."""
    figure, axes = plots.new_figure(2, len(names), (2.25 * len(names), 4.8))
    rows = []
    for column, (grid, name) in zip(axes.T, names.items(), strict=True):
        scores = replace(like, fits=Fits.of(results, grid_rows(results, grid)))
        fits = scores.table
        column[0].set_title(f"Tasks: {fits['task'].nunique()}, seeds: {fits['seed'].nunique()}")
        if len(fits):
            (key,) = results.experiment["grids"][grid]["sweep"]
            points = charts.trend_points(scores, key)
            charts.trend(column, points, name)
            for point in points.sort_values(["label", "value"]).to_dict("records"):
                numbers = (point[metric + part] for metric in METRICS for part in ("", "_width"))
                value = Cell(point["value"], setting_text(point["value"]))
                rows.append([name, point["label"], value, *scores.cells(*numbers)])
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
        groups=metric_groups(3, 2, 0),
        notes=[like.note("seeds")],
        stub=3,
    )
    return Figure(plots.save(figure, folder, "ablations"), caption), table
