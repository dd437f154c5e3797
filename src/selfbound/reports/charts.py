"""The figures that compare methods, for the study and for any sweep."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from selfbound.rendering import plots
from selfbound.rendering.page import Figure, Section
from selfbound.reports import statistics
from selfbound.reports.scores import METRICS, Scores, setting_text

_BLUE, _VERMILION = plots.COLOURS[1:3]


def comparison_sections(scores: Scores, folder: Path) -> list[Section]:
    figures = _ranks(scores, folder), _pairs(scores, folder)
    return [
        Section("Means", [scores.means_table(), _pareto(scores, folder)]),
        Section("Ranks and tests", [*figures, scores.tests_table()]),
    ]


def _pareto(scores: Scores, folder: Path) -> Figure:
    means = scores.means()
    figure, axes = plots.new_figure(size=(7, 4.6))
    axis = axes[0, 0]
    axis.set(xlabel="Mean test risk", ylabel="Mean certificate")
    axis.margins(0.2, 0.08)
    if len(means):
        front = means[means["front"]]
        axis.step(front["test_risk"], front["bound"], where="pre", c=_VERMILION, lw=0.6, alpha=0.5)
        for points, style in (means[~means["front"]], plots.style(1)), (front, plots.style(2)):
            axis.plot(points["test_risk"], points["bound"], linestyle="", **style)
        # The means set the limits; intervals from two or three seeds would dwarf them.
        axis.set(xlim=axis.get_xlim(), ylim=axis.get_ylim())
        centres = means["test_risk"], means["bound"]
        margins = means["bound_margin"].fillna(0), means["test_risk_margin"].fillna(0)
        axis.errorbar(*centres, *margins, fmt="none", color="0.85", linewidth=0.6, zorder=0)
        plots.label_points(axis, *centres, means.index)
    caption = (
        "Certificate against test risk, with intervals over the seeds. Circles are the Pareto "
        "front: no other method has a lower mean of one without a higher mean of the other."
    )
    return Figure(plots.save(figure, folder, "pareto"), caption)


def _ranks(scores: Scores, folder: Path) -> Figure:
    labels = scores.task_means("bound").columns
    n_methods = len(labels)
    figure, axes = plots.new_figure(2, 1, (5 + 2 * _inches(labels), 2.4 + 0.2 * n_methods))
    for axis, (metric, quantity) in zip(axes.flat, METRICS.items(), strict=True):
        means = scores.task_means(metric)
        axis.set_axis_off()
        if len(means) > 1 and n_methods > 1:
            difference = statistics.critical_difference(n_methods, len(means), scores.level)
            axis.set_title(f"{quantity} (critical difference {difference:.2f})")
            _rank_diagram(axis, statistics.average_ranks(means), difference)
        else:
            axis.set_title(f"{quantity}: ranks need two methods and two tasks")
    caption = (
        "Average ranks over the tasks; 1 is the lowest. A bar joins methods that Nemenyi's test "
        f"cannot separate at level {scores.level:g}."
    )
    return Figure(plots.save(figure, folder, "ranks"), caption)


def _pairs(scores: Scores, folder: Path) -> Figure:
    labels = list(scores.means().index)
    side, margin = 1.2 + 0.1 * len(labels), 0.3 + _inches(labels)
    figure, axes = plots.new_figure(1, 2, (2 * side + margin, side + margin), sharey=True)
    for axis, (metric, quantity) in zip(axes.flat, METRICS.items(), strict=True):
        tests = statistics.pairwise_tests(scores.task_means(metric))
        signs = pd.DataFrame(0, labels, labels)
        for test in tests[tests["p_holm"] < scores.level].itertuples():
            signs.loc[test.lower, test.higher], signs.loc[test.higher, test.lower] = -1, 1
        colours = ListedColormap([_BLUE, "0.93", plots.COLOURS[5]])
        axis.pcolormesh(signs, cmap=colours, vmin=-1, vmax=1, edgecolors="white", linewidth=0.4)
        names, centres = list(map(plots.plain, labels)), np.arange(len(labels)) + 0.5
        axis.set_xticks(centres, names, rotation=90)
        axis.set_yticks(centres, names)
        axis.set(title=quantity, ylim=(max(len(labels), 1), 0), frame_on=False)
        axis.tick_params(length=0)
    caption = (
        "Signed-rank tests with Holm's correction. Blue: the row's method is significantly lower "
        "than the column's. Orange: higher. Grey: no significant difference."
    )
    return Figure(plots.save(figure, folder, "tests"), caption)


def trend(axes: Sequence[Axes], fits: pd.DataFrame, key: str, name: str, level: float) -> None:
    """Draw each label's mean certificate and mean test risk against the setting ``key``."""
    values = np.sort(fits[key].unique())
    for axis, (metric, quantity) in zip(axes, METRICS.items(), strict=True):
        for index, (label, series) in enumerate(fits.groupby("label", sort=False)):
            seeds = series.groupby([key, "seed"])[metric].mean()
            points = {x: statistics.mean_and_margin(y, level) for x, y in seeds.groupby(key)}
            (means, margins), style = np.array(list(points.values())).T, plots.style(index)
            axis.plot(list(points), means, label=plots.plain(label), ms=3.5, **style)
            band = (means - margins).clip(min=0), means + margins
            axis.fill_between(list(points), *band, color=style["color"], alpha=0.12, linewidth=0)
        if values.size and values[0] > 0 and values[-1] >= 10 * values[0]:
            axis.set_xscale("log")
        if values.size <= 8:
            axis.set_xticks(values, [setting_text(float(value)) for value in values])
            axis.minorticks_off()
        axis.set(xlabel=plots.plain(name), ylabel=quantity)
        highest = fits.groupby(["label", key])[metric].mean().max()
        axis.set_ylim(0, 1.15 * highest if highest > 0 else 1)


def _inches(labels: Iterable[str]) -> float:
    """About the width of the longest label."""
    return 0.06 * max(map(len, labels), default=0)


def _rank_diagram(axis: Axes, ranks: pd.Series, difference: float) -> None:
    """Demšar's diagram: the better half is named on the left, the rest on the right."""
    n_methods = len(ranks)
    groups = statistics.cliques(ranks, difference)
    axis.plot([1, n_methods], [0, 0], color="black", linewidth=0.8)
    for tick in range(1, n_methods + 1, 1 + n_methods // 25):
        axis.plot([tick, tick], [0, -0.25], color="black", linewidth=0.8)
        axis.text(tick, -0.4, str(tick), ha="center", va="bottom", fontsize=7)
    for row, (first, last) in enumerate(groups, start=1):
        axis.plot(ranks.iloc[[first, last]], [0.4 * row] * 2, color=_VERMILION, lw=2, zorder=3)
    top = 0.4 * len(groups) + 0.9
    for place, (label, rank) in enumerate(ranks.items()):
        on_left = place < n_methods / 2
        end, depth = (1, top + place) if on_left else (n_methods, top + n_methods - 1 - place)
        axis.plot([rank, rank, end], [0, depth, depth], color=_BLUE, linewidth=0.6)
        text = plots.plain(f"{label} ({rank:.1f})  " if on_left else f"  ({rank:.1f}) {label}")
        axis.text(end, depth, text, ha="right" if on_left else "left", va="center", fontsize=7.5)
    # With the names at the very edges, the layout leaves exactly enough room for them.
    axis.set(xlim=(0.99, n_methods + 0.01), ylim=(top + n_methods / 2, -1.4))
