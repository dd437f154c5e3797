"""The paper's Figures 1 to 3."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.contour import QuadContourSet

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.look import current_look
from selfbound.rendering.names import FIGURE_FORMATS
from selfbound.reports.averages import over_repeats
from selfbound.reports.fits import Fits
from selfbound.reports.jobs import report, rows_for, stems
from selfbound.reports.pairwise import NOT_RIVALS, Pairs

_MOMENTS = ["joint_error", "disagreement"]


@report("choice", "figures", "pairs", "axes", "spread", "level")
def against_algorithm_3(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Draw the paper's Figure 1: one method against another, with a point for each task.

    Parameters
    ----------
    results : Results
        Any results. If they have a grid called ``table1``, that is the one shown.
    files : list of path
        Each ends in ``.pdf``, ``.png``, ``.svg`` or ``.pgf``. A PNG is always written too.
    **options
        ``pairs`` (by default, Alg.3 against each rival), ``axes``, ``grid``, ``where``, ``spread``,
        ``level``, ``size``, ``style``, ``format`` and ``banner``.

    Raises
    ------
    ValueError
        If an option or a suffix is not one of these, or ``pairs`` names an absent method.

    Examples
    --------
    Under ``reports`` in a target's file::

        pairs:
          function: selfbound.reports.paper.figures.against_algorithm_3
          files: [pairs.pdf]
          options: {pairs: ["lacasse:tandem"], axes: linear}
    """
    pairs = Pairs(results, rows_for(results, options, "table1"), options)
    for path in stems(files, *FIGURE_FORMATS):
        pairs.save(path.parent, path.name)


@report("choice", "figures")
def c_bound_maps(
    results: Results, files: list[Path], options: ReportOptions, large: bool, columns: int
) -> None:
    """Draw the paper's Figure 2 or 3: where each algorithm ends on the map of the C-bound.

    Parameters
    ----------
    results : Results
        Any results. If they have a grid called ``table1``, that is the one shown.
    files : list of path
        Each ends in ``.pdf``, ``.png``, ``.svg`` or ``.pgf``. A PNG is always written too.
    large : bool
        Whether the large tasks get a panel each, or the small ones.
    columns : int
        The number of panels across.
    **options
        ``grid``, ``where``, ``size``, ``style``, ``format`` and ``banner``.

    Raises
    ------
    ValueError
        If an option or a suffix is not one of these.

    Examples
    --------
    Under ``reports`` in a target's file::

        maps:
          function: selfbound.reports.paper.figures.c_bound_maps
          files: [maps.pdf]
          options: {large: false, columns: 3}
    """
    fits = Fits.of(results, rows_for(results, options, "table1"))
    table = fits.named(task=fits.keys("dataset", "shared"), label=fits.keys("algorithm"))
    table["label"] = table["label"].str.replace("†", "", n=1)  # no bound is shown here
    shown = (table["large"] == large) & (table["certificate"] == "own")
    if not any("algorithm" in each for each in options.where):
        shown &= ~table["algorithm"].isin(NOT_RIVALS)
    means = over_repeats(table[shown], ["task", "label", "algorithm"], _MOMENTS).reset_index()
    tasks = list(means.dropna(subset=_MOMENTS).groupby("task", sort=False))
    columns = min(columns, len(tasks)) or 1
    rows = -(-len(tasks) // columns) or 1
    width, _ = current_look().sized(2 * columns + 1, 0)
    if width < 1.5 * columns + 1:  # fewer panels across, rather than unreadable ones
        columns = max(1, int((width - 1) / 1.5))
        rows = -(-len(tasks) // columns) or 1
    side = (width - 1) / columns if width > 2 else 1
    figure, axes = plots.new_figure(rows, columns, (width, (side + 0.15) * rows + 0.6))
    for axis in axes.flat[len(tasks) :]:
        axis.set_axis_off()
    for index, (axis, (title, points)) in enumerate(zip(axes.flat, tasks, strict=False)):
        colours = _c_bound_panel(axis, index % columns == 0, index + columns >= len(tasks))
        axis.set_title(plots.plain(plots.wrapped(str(title), side, 8.5)))
        _mark_algorithms(axis, points)
    if tasks:
        figure.colorbar(colours, ax=axes, label="C-bound", shrink=0.7, aspect=15 * rows)
        key = {
            line.get_label(): line
            for axis in axes.flat
            for line in axis.get_legend_handles_labels()[0]
        }
        units = " or ".join(means.loc[means["count"] > 1, "unit"].unique())
        figure.legend(
            handles=list(key.values()),
            title=f"Means over the {units}" if units else None,
            loc="outside lower center",
            ncols=min(5, plots.key_columns(list(key), figure.get_figwidth(), 8)),
        )
    else:
        size = "large" if large else "small"
        figure.text(0.5, 0.5, f"This run has no fits for a {size} task.", ha="center")
    for path in stems(files, *FIGURE_FORMATS):
        plots.save(figure, path.parent, path.name)


def _c_bound_panel(axis: Axes, leftmost: bool, lowest: bool) -> QuadContourSet:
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
    axis.set(xlabel="Joint error" * lowest, ylabel="Disagreement" * leftmost)
    axis.tick_params(labelbottom=lowest, labelleft=leftmost)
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
        name, style = plots.plain(fit.label), plots.style(fit.algorithm)
        style["marker"] = {"P": "+", "X": "x"}.get(style["marker"], style["marker"])
        point = fit.joint_error, fit.disagreement
        height = max(height + 0.042, fit.disagreement - 0.04)
        axis.plot(*point, ls="", ms=5.5, mfc="none", mew=1, clip_on=False, label=name, **style)
        axis.plot([point[0], column], [point[1], height], color="0.35", linewidth=0.3, zorder=1)
        axis.text(column + 0.005, height, name, va="center", fontsize=plots.type_size(6.5))
    for artist in *axis.lines, *axis.texts, *axis.collections:
        artist.set_in_layout(False)  # they lie within the panel, and measuring them is slow
