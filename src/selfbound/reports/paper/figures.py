"""Figures 1 to 3. Each function is a job of the workflow."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from selfbound.experiments.results import Results
from selfbound.rendering import plots
from selfbound.rendering.names import method_name
from selfbound.reports.paper.tables import table1_fits

_RIVALS = ["first_order", "tandem", "cb_boost", "mincq"]
_ROOT_SCALE = (lambda x: np.sqrt(np.abs(x)), np.square)


def against_algorithm_3(results: Results, files: list[Path]) -> None:
    """Figure 1: Alg.3 against each rival, in test risk and in bound, with a point for each task."""
    fits = table1_fits(results)
    fits = fits.assign(bound=fits["bound"].clip(upper=1))
    tasks = fits.drop_duplicates("dataset").set_index("dataset")
    numbers = pd.Series(np.arange(1, len(tasks) + 1), tasks.index)
    figure, axes = plots.new_figure(2, len(_RIVALS), (8.8, 5.15))
    panels = []
    for row, (metric, quantity) in zip(
        axes, [("test_risk", "risk"), ("bound", "bound")], strict=True
    ):
        values = fits.pivot_table(metric, "dataset", "algorithm")
        values = values.reindex(tasks.index, columns=["lacasse", *_RIVALS])
        for axis, rival in zip(row, _RIVALS, strict=True):
            _diagonal_panel(axis, top=1.1 * fits[metric].max() if len(fits) else 1)
            axis.set(xlabel=f"Alg.3 {quantity}", ylabel=f"{method_name(rival)} {quantity}")
            points = values[["lacasse", rival]].dropna()
            for large, style in (False, plots.style(1)), (True, plots.style(2)):
                chosen = points[tasks["large"][points.index] == large]
                axis.scatter(*chosen.to_numpy().T, s=11, linewidths=0, clip_on=False, **style)
            panels.append((axis, points))
    key = [
        axes[0, 0].scatter([], [], s=14, linewidths=0, **plots.style(1 + int(large)))
        for large in tasks["large"]
    ]
    names = [
        plots.plain(f"{n} {title}")
        for n, title in zip(numbers, tasks["dataset_title"], strict=True)
    ]
    title = "All axes have a square-root scale. Triangles are the small tasks, circles the large."
    layout: dict[str, Any] = {"loc": "outside lower center", "ncols": 6, "handletextpad": 0}
    figure.legend(key, names, title=title, title_fontsize=7.5, fontsize=7.5, **layout)
    _mark_partial(figure, results)
    for axis, points in panels:
        xs, ys = points.to_numpy().T
        plots.label_points(axis, xs, ys, map(str, numbers[points.index]))
    plots.save(figure, files[0].parent, files[0].stem)


def c_bound_maps(results: Results, files: list[Path], large: bool, columns: int) -> None:
    """Figures 2 and 3: where each algorithm ends on the map of the C-bound, for each task."""
    fits = table1_fits(results)
    fits = fits[(fits["large"] == large) & fits["algorithm"].isin(["lacasse", *_RIVALS])]
    tasks = list(fits.groupby("dataset_title", sort=False))
    columns = min(columns, len(tasks)) or 1
    rows = -(-len(tasks) // columns) or 1
    figure, axes = plots.new_figure(rows, columns, (2 * columns + 1, 2.1 * rows + 0.3))
    for axis in axes.flat[len(tasks) :]:
        axis.set_axis_off()
    for axis, (title, points) in zip(axes.flat, tasks, strict=False):
        colours = _c_bound_panel(axis)
        axis.set_title(plots.plain(title))
        _mark_algorithms(axis, points)
    if tasks:
        figure.colorbar(colours, ax=axes, label="C-bound", shrink=0.7, aspect=15 * rows)
        plots.legend_below(figure, axes[0, 0], columns=5)
    else:
        size = "large" if large else "small"
        figure.text(0.5, 0.5, f"This run has no fits for a {size} task.", ha="center")
    _mark_partial(figure, results)
    plots.save(figure, files[0].parent, files[0].stem)


def _diagonal_panel(axis: Axes, top: float) -> None:
    """Square-root axes, because most tasks crowd near zero."""
    top = max(top, 0.01)
    even = MaxNLocator(3, steps=[1, 2, 5]).tick_values(0, top)
    ticks = sorted(tick for tick in [even[1] / 5, *even] if tick <= top)
    axis.set_xscale("function", functions=_ROOT_SCALE)
    axis.set_yscale("function", functions=_ROOT_SCALE)
    axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.plot([0, top], [0, top], color="0.7", linewidth=0.6, zorder=0)
    axis.set(xlim=(0, top), ylim=(0, top), box_aspect=1)


def _c_bound_panel(axis: Axes) -> QuadContourSet:
    # A mesh that follows the edge of the feasible region, 2e + d < 1 and d < 2(√e − e).
    joint_error = np.linspace(0, np.sqrt(0.5), 101)[:, None] ** 2
    edge = np.minimum(2 * (np.sqrt(joint_error) - joint_error), 0.5 - 1e-6)
    edge = np.where(joint_error > 0.25, np.minimum(1 - 2 * joint_error, 0.5 - 1e-6), edge)
    disagreement = edge * np.linspace(0, 1, 40)
    c_bound = 1 - (1 - 2 * joint_error - disagreement) ** 2 / (1 - 2 * disagreement)
    ticks = [0, 0.25, 0.5]
    axis.set_xticks(ticks, map(str, ticks))
    axis.set_yticks(ticks, map(str, ticks))
    axis.set(xlim=(0, 0.5), ylim=(0, 0.5), box_aspect=1)
    axis.set(xlabel="Joint error", ylabel="Disagreement")
    return axis.contourf(
        np.broadcast_to(joint_error, c_bound.shape),
        disagreement,
        c_bound.clip(0, 1),
        levels=np.linspace(0, 1, 11),
        colors=colormaps["Blues"](np.linspace(0.06, 0.6, 10)),
    )


def _mark_algorithms(axis: Axes, fits: pd.DataFrame) -> None:
    """Three algorithms end almost together, so markers are hollow and names stand in a column."""
    column, height = fits["joint_error"].max() + 0.08, 0.0
    for fit in fits.sort_values("disagreement").itertuples():
        name, style = method_name(fit.algorithm), plots.style(fit.algorithm)
        style["marker"] = {"P": "+", "X": "x"}.get(style["marker"], style["marker"])
        point = fit.joint_error, fit.disagreement
        height = max(height + 0.042, fit.disagreement - 0.04)
        axis.plot(*point, ls="", ms=5.5, mfc="none", mew=1, clip_on=False, label=name, **style)
        axis.plot([point[0], column], [point[1], height], color="0.35", linewidth=0.3, zorder=1)
        axis.text(column + 0.005, height, name, va="center", fontsize=6.5)


def _mark_partial(figure: Figure, results: Results) -> None:
    if results.partial:
        figure.suptitle("Partial run", color=plots.COLOURS[2], weight="bold")
