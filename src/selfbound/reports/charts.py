"""The figures that compare methods over the tasks, for the study, the suite and any sweep."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from selfbound.rendering import plots
from selfbound.rendering.formulas import printed_length
from selfbound.rendering.page import Block, Figure, Section
from selfbound.reports.scores import NO_TESTS, Scores
from selfbound.reports.statistics import Comparison

_BLUE, _VERMILION = plots.COLOURS[1:3]


def comparison_sections(scores: Scores, folder: Path) -> list[Section]:
    """For a target, which writes each of its files even where there is nothing to compare."""
    verdicts: list[Block] = [scores.verdicts] if scores.testable else []
    figures = ranks(scores, folder), significance(scores, folder)
    tables = scores.wins_table(), scores.tests_table()
    return [
        Section("Means", [scores.means_table(), pareto(scores, folder)]),
        Section("Ranks and tests", [*verdicts, *figures, *tables]),
    ]


def pareto(scores: Scores, folder: Path, name: str = "pareto") -> Figure:
    means, bound = scores.means, scores.quantities["bound"]
    figure, [[axis]] = plots.new_figure(size=(7, 4.6))
    axis.set(xlabel="Test risk, mean over the tasks", ylabel=f"{bound}, mean over the tasks")
    axis.margins(0.2, 0.08)
    if len(means):
        front = means[means["front"]]
        axis.step(front["test_risk"], front["bound"], where="pre", c=_VERMILION, lw=0.6, alpha=0.5)
        for points, style in (means[~means["front"]], plots.style(1)), (front, plots.style(2)):
            axis.plot(points["test_risk"], points["bound"], linestyle="", **style)
        # The means set the limits; intervals from two or three seeds would dwarf them.
        axis.set(xlim=axis.get_xlim(), ylim=axis.get_ylim())
        centres = means["test_risk"], means["bound"]
        margins = means["bound_width"].fillna(0), means["test_risk_width"].fillna(0)
        axis.errorbar(*centres, *margins, fmt="none", color="0.85", linewidth=0.6, zorder=0)
        plots.label_points(axis, *centres, means.index)
    caption = (
        f"{bound} against test risk, with {scores.spread.plural} over the seeds. Circles are "
        "the Pareto front: no other method has a lower mean of one without a higher mean of "
        "the other."
    )
    return Figure(plots.save(figure, folder, name, scores.caveats), caption)


def ranks(scores: Scores, folder: Path, name: str = "ranks") -> Figure:
    caption = "Average ranks over the tasks; 1 is the lowest."
    if not scores.testable:
        return Figure(plots.save(plots.placeholder(NO_TESTS), folder, name), caption)
    labels = scores.means.index
    lines = [len(labels) / 2 + 0.55 * len(c.groups) + 2.5 for c in scores.comparisons.values()]
    size = (5 + 2 * _inches(labels), 0.9 + 0.17 * sum(lines))
    figure, axes = plots.new_figure(2, 1, size, height_ratios=lines)
    for axis, (metric, comparison) in zip(axes.flat, scores.comparisons.items(), strict=True):
        axis.set_axis_off()
        axis.set_title(
            f"{scores.quantities[metric]}: average rank over {len(comparison.means)} tasks"
        )
        _rank_diagram(axis, comparison)
    key = (
        f"The dots on one bar are methods that are not separated at level {scores.spread.level:g}."
    )
    notes = [*scores.verdicts, key, *scores.caveats]
    return Figure(plots.save(figure, folder, name, notes), caption)


def significance(scores: Scores, folder: Path, name: str = "tests") -> Figure:
    caption = "The verdict on each pair of methods."
    if not scores.testable:
        return Figure(plots.save(plots.placeholder(NO_TESTS), folder, name), caption)
    labels = list(scores.means.index)
    side, margin = 1.2 + 0.1 * len(labels), 0.3 + _inches(labels)
    figure, axes = plots.new_figure(1, 2, (2 * side + margin, side + margin), sharey=True)
    for axis, (metric, comparison) in zip(axes.flat, scores.comparisons.items(), strict=True):
        signs = pd.DataFrame(0, labels, labels)
        for test in comparison.pairs[comparison.pairs["significant"]].itertuples():
            signs.loc[test.lower, test.higher], signs.loc[test.higher, test.lower] = -1, 1
        colours = ListedColormap([_BLUE, "0.93", plots.COLOURS[5]])
        axis.pcolormesh(signs, cmap=colours, vmin=-1, vmax=1, edgecolors="white", linewidth=0.4)
        names, centres = list(map(plots.plain, labels)), np.arange(len(labels)) + 0.5
        axis.set_xticks(centres, names, rotation=90)
        axis.set_yticks(centres, names)
        axis.set(title=scores.quantities[metric], ylim=(len(labels), 0), frame_on=False)
        axis.tick_params(length=0)
    key = "Blue: the row's method is significantly lower. Orange: higher. Grey: not separated."
    notes = [key, *scores.verdicts, *scores.caveats]
    return Figure(plots.save(figure, folder, name, notes), caption)


def _inches(labels: Iterable[str]) -> float:
    """About the width of the longest label."""
    return 0.06 * max(map(printed_length, labels), default=0)


def _rank_diagram(axis: Axes, comparison: Comparison) -> None:
    """Demšar's diagram: the better half is named on the left, the rest on the right."""
    ranks, groups = comparison.ranks, comparison.groups
    n_methods = len(ranks)
    axis.plot([1, n_methods], [0, 0], color="black", linewidth=0.8)
    for tick in range(1, n_methods + 1, 1 + n_methods // 25):
        axis.plot([tick, tick], [0, -0.25], color="black", linewidth=0.8)
        axis.text(tick, -0.4, str(tick), ha="center", va="bottom", fontsize=plots.type_size(7))
    for row, group in enumerate(groups, start=1):
        bar = ranks[group].to_numpy(), [0.55 * row] * len(group)
        axis.plot(*bar, "o-", color=_VERMILION, lw=1.4, ms=3.5, zorder=3, clip_on=False)
    top, size = 0.55 * len(groups) + 0.9, plots.type_size(7.5)
    for place, (label, rank) in enumerate(ranks.items()):
        on_left = place < n_methods / 2
        end, depth = (1, top + place) if on_left else (n_methods, top + n_methods - 1 - place)
        axis.plot([rank, rank, end], [0, depth, depth], color=_BLUE, linewidth=0.6)
        text = plots.plain(f"{label} ({rank:.1f})  " if on_left else f"  ({rank:.1f}) {label}")
        axis.text(end, depth, text, ha="right" if on_left else "left", va="center", fontsize=size)
    # With the names at the very edges, the layout leaves exactly enough room for them.
    axis.set(xlim=(0.99, n_methods + 0.01), ylim=(top + n_methods / 2, -1.4))
