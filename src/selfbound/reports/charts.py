"""The figures that compare methods, for the study and for any sweep."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from selfbound.rendering import plots
from selfbound.rendering.page import Figure, Section
from selfbound.reports import statistics
from selfbound.reports.fits import METRICS, over_repeats, setting_text
from selfbound.reports.scores import Scores, over_tasks

_BLUE, _VERMILION = plots.COLOURS[1:3]


def comparison_sections(scores: Scores, folder: Path, with_tests: bool = True) -> list[Section]:
    sections = [Section("Means", [scores.means_table(), _pareto(scores, folder)])]
    if with_tests:
        figures = _ranks(scores, folder), _pairs(scores, folder)
        sections.append(Section("Ranks and tests", [*figures, scores.tests_table()]))
    return sections


def _pareto(scores: Scores, folder: Path) -> Figure:
    means = scores.means()
    figure, axes = plots.new_figure(size=(7, 4.6))
    axis = axes[0, 0]
    axis.set(xlabel="Test risk, mean over the tasks", ylabel="Certificate, mean over the tasks")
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
        f"Certificate against test risk, with {scores.spread.plural} over the seeds. Circles are "
        "the Pareto front: no other method has a lower mean of one without a higher mean of "
        "the other."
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
        if not scores.testable:
            axis.set_axis_off()
            axis.set_title(f"{quantity}: tests need\ntwo methods and two tasks")
            continue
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


def trend_points(scores: Scores, key: str) -> pd.DataFrame:
    """For each method and rising value of the setting ``key``: means over tasks, and spreads."""
    fits = scores.fits.clipped()
    fits = fits.only(fits.table[key].notna()) if key in fits.texts else fits
    tasks, methods = (
        [k for k in fits.keys(*o) if k != key] for o in (["dataset"], ["algorithm", "shared"])
    )
    table = fits.in_order(methods).named(task=tasks, label=methods)
    seeds, points = over_repeats(table, ["label", "task", "seed", key]), []
    for label, own in seeds.groupby("label", sort=False):
        columns = {}
        for metric in METRICS:
            # A mean at one value must be over the same tasks and seeds as at another.
            complete = own[metric].unstack(key).sort_index(axis="columns").dropna()
            columns[metric], columns[f"{metric}_width"] = over_tasks(complete, scores.spread)
        points.append(pd.DataFrame(columns).rename_axis("value").reset_index().assign(label=label))
    return pd.concat(points, ignore_index=True)


def trend(axes: Iterable[Axes], points: pd.DataFrame, name: str) -> None:
    """Draw the certificates and the test risks of `trend_points`."""
    values = np.sort(points["value"].unique())
    for axis, (metric, quantity) in zip(axes, METRICS.items(), strict=True):
        for index, (label, own) in enumerate(points.groupby("label", sort=False)):
            means, widths, style = own[metric], own[f"{metric}_width"], plots.style(index)
            axis.plot(own["value"], means, label=plots.plain(label), ms=3.5, **style)
            band = (means - widths).clip(lower=0), means + widths
            axis.fill_between(own["value"], *band, color=style["color"], alpha=0.12, linewidth=0)
        if values[0] > 0 and values[-1] >= 10 * values[0]:
            axis.set_xscale("log")
        if values.size <= 8:
            axis.set_xticks(values, [setting_text(float(value)) for value in values])
            axis.minorticks_off()
        axis.set(xlabel=plots.plain(name), ylabel=quantity)
        highest = (points[metric] + points[f"{metric}_width"].fillna(0)).max()
        axis.set_ylim(0, 1.08 * highest if highest > 0 else 1)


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
        axis.text(tick, -0.4, str(tick), ha="center", va="bottom", fontsize=plots.type_size(7))
    for row, (first, last) in enumerate(groups, start=1):
        axis.plot(ranks.iloc[[first, last]], [0.4 * row] * 2, color=_VERMILION, lw=2, zorder=3)
    top = 0.4 * len(groups) + 0.9
    for place, (label, rank) in enumerate(ranks.items()):
        on_left = place < n_methods / 2
        end, depth = (1, top + place) if on_left else (n_methods, top + n_methods - 1 - place)
        axis.plot([rank, rank, end], [0, depth, depth], color=_BLUE, linewidth=0.6)
        text = plots.plain(f"{label} ({rank:.1f})  " if on_left else f"  ({rank:.1f}) {label}")
        axis.text(
            end,
            depth,
            text,
            ha="right" if on_left else "left",
            va="center",
            fontsize=plots.type_size(7.5),
        )
    # With the names at the very edges, the layout leaves exactly enough room for them.
    axis.set(xlim=(0.99, n_methods + 0.01), ylim=(top + n_methods / 2, -1.4))
