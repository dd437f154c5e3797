"""The layout of Figure 1 for any fits: one method against another, with a point for each task."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from selfbound.errors import InputError
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.formulas import as_typed
from selfbound.rendering.look import current_look
from selfbound.reports.averages import Spread, clipping_notes, over_repeats
from selfbound.reports.fits import Fits, unmarked

REFERENCE = "lacasse"
RIVALS = ["first_order", "tandem", "cb_boost", "mincq"]
NOT_RIVALS = ["mcallester", "seeger"]  # the paper leaves its two looser bounds out of its figures
MOST_POINTS, MOST_PAIRS = 64, 24

_QUANTITIES = {"test_risk": "risk", "bound": "bound"}
_ROOT_SCALE = (lambda x: np.sqrt(np.abs(x)), np.square)
_PANEL_INCHES, _NARROWEST_PANEL, _MOST_ACROSS = 2.2, 1.5, 4


class Pairs:
    """A panel for each pair of methods, and a point for each task and setting that they share."""

    def __init__(self, results: Results, rows: pd.DataFrame, options: ReportOptions) -> None:
        self._options = options
        fits = Fits.of(results, rows).clipped()
        self._variants, tasks = fits.settings("algorithm"), fits.keys("dataset", "shared")
        methods = ["algorithm", *self._variants]
        table = fits.named(task=tasks, label=methods)
        # The paper's figure has no mark on its MinCq, and Table 1 explains that protocol.
        for index in table.index:
            if results.records[index]["settings"]["algorithm"].get("published_bound"):
                table.at[index, "label"] = table.at[index, "label"].replace("†", "", 1)
        by_method, by_task = (table.loc[fits.in_order(k).table.index] for k in (methods, tasks))
        self._texts, self._methods = fits.texts, by_method.drop_duplicates("label")
        self.tasks = by_task.drop_duplicates("task").set_index("task")
        self._table, self._means = table, over_repeats(table, ["task", "label"])
        named = [self._named(*pair, strict=not results.partial) for pair in options.pairs]
        self.pairs = [p for each in named for p in each] if options.pairs else self._default_pairs()

    def save(self, folder: Path, name: str) -> Path:
        shown = self._table["label"].isin([label for pair in self.pairs for label in pair])
        return plots.save(self.figure(), folder, name, clipping_notes(self._table[shown]))

    def figure(self) -> Figure:
        look, spread = current_look(), Spread.of(self._options)
        plots.use_style()
        across = min(len(self.pairs), _MOST_ACROSS) or 1
        width = look.size[0] if look.size else _PANEL_INCHES * max(across, 2)
        across = max(1, min(across, int(width / _NARROWEST_PANEL)))
        side_by_side = len(self.pairs) == 1 and width >= 2 * _NARROWEST_PANEL
        bands = -(-len(self.pairs) // across) or 1
        shape = (1, 2) if side_by_side else (2 * bands, across)
        names = [plots.plain(f"{n} {task}") for n, task in enumerate(self.tasks.index, start=1)]
        key_columns = min(6, plots.key_columns(names, width, 7.5))
        title = plots.wrapped(" ".join(self._sentences(spread)), width, 7.5)
        lines = -(-len(names) // key_columns) + title.count("\n") + 1
        height = shape[0] * width / shape[1] + lines * plots.type_size(13.5) / 72
        figure, axes = plots.new_figure(*shape, (width, height))
        if side_by_side:
            axes = axes.T
        panels = []
        for axis in axes.flat:
            axis.set_axis_off()
        for index, pair in enumerate(self.pairs):
            band, column = divmod(index, across)
            for axis, metric in zip(axes[2 * band :, column], _QUANTITIES, strict=False):
                panels.append((axis, self._panel(axis, pair, metric, width / shape[1])))
        if not self.pairs:
            figure.text(0.5, 0.6, "This run has no two methods to compare.", ha="center")
        key = [
            axes[0, 0].scatter([], [], s=14, linewidths=0, **plots.style(1 + int(large)))
            for large in self.tasks["large"]
        ]
        size = plots.type_size(7.5)
        layout: dict[str, Any] = {"loc": "outside lower center", "handletextpad": 0}
        figure.legend(
            key, names, title=title, title_fontsize=size, fontsize=size, ncols=key_columns, **layout
        )
        for axis, points in panels:
            numbers = self.tasks.index.get_indexer(points.index) + 1
            xs, ys = points.to_numpy().T
            plots.label_points(axis, xs, ys, map(str, numbers))
        return figure

    def points(self, pair: Sequence[str], column: str) -> pd.DataFrame:
        """For each task, a column of `over_repeats` for both methods."""
        return self._means[column].unstack("label").reindex(self.tasks.index, columns=list(pair))

    def _panel(self, axis: Axes, pair: Sequence[str], metric: str, inches: float) -> pd.DataFrame:
        spread = Spread.of(self._options)
        points = self.points(pair, metric).dropna()
        sds, counts = (self.points(pair, c).loc[points.index] for c in (f"{metric}_sd", "count"))
        widths = np.nan_to_num(spread.width(sds, counts))
        reach = self._means[metric] + np.nan_to_num(
            spread.width(self._means[f"{metric}_sd"], self._means["count"])
        )
        _diagonal_axes(axis, 1.1 * min(np.nan_to_num(reach.max()), 1), self._options.axes)
        names = (plots.wrapped(f"{name} {_QUANTITIES[metric]}", 0.8 * inches, 8) for name in pair)
        across, up = map(plots.plain, names)
        axis.set(xlabel=across, ylabel=up)
        if widths.any():
            below = np.minimum(widths, points.to_numpy())
            x_bars, y_bars = ([below[:, i], widths[:, i]] for i in (0, 1))
            xs, ys = points.to_numpy().T
            axis.errorbar(xs, ys, y_bars, x_bars, "none", ecolor="0.6", elinewidth=0.5, zorder=0.4)
        for large in False, True:
            chosen = points[self.tasks["large"][points.index] == large]
            look = {"s": 11, "linewidths": 0, "clip_on": False, **plots.style(1 + large)}
            axis.scatter(*chosen.to_numpy().T, **look)
        return points

    def _sentences(self, spread: Spread) -> list[str]:
        sentences = ["All axes have a square-root scale."] * (self._options.axes == "sqrt")
        if self.tasks["large"].nunique() > 1:
            sentences.append("Triangles are the small tasks, circles the large.")
        if units := " or ".join(self._means.loc[self._means["count"] > 1, "unit"].unique()):
            sentences.append(
                f"Points are means over the {units}; bars are ± {spread}".rstrip(".") + "."
            )
        return sentences

    def _default_pairs(self) -> list[tuple[str, str]]:
        """Alg.3, or else the first method, against the paper's rivals and then all others."""
        methods = self._methods
        if methods.empty:
            return []
        own = methods["algorithm"].where(methods["certificate"] == "own", methods["label"])
        names = list(own.unique())
        first = REFERENCE if REFERENCE in names else names[0]
        rest = [
            name for name in dict.fromkeys([*RIVALS, *names]) if name in names and name != first
        ]
        if not rest:
            return [(methods["label"].iloc[0], label) for label in methods["label"].iloc[1:]]
        rivals = [name for name in rest if name not in NOT_RIVALS] or rest
        return [pair for rival in rivals for pair in self._named(first, rival, strict=True)]

    def _named(self, across: str, up: str, strict: bool) -> list[tuple[str, str]]:
        """A name that covers several settings gives a panel for each, like with like if it can."""
        methods, found = self._methods, []
        for name in across, up:
            printed = self._texts.loc[methods.index, "algorithm"].map(
                lambda t: as_typed(unmarked(t))
            )
            matches = (methods["algorithm"] == name) & (methods["certificate"] == "own")
            matches |= (printed.map(str.lower) == name.lower()) | (methods["label"] == name)
            if strict and not matches.any():
                known = ", ".join(methods["algorithm"].unique())
                raise InputError(
                    f"`pairs` names {name!r}, which these results lack. They have: {known}."
                )
            found.append(methods.index[matches])
        pairs = [(a, b) for a, b in product(*found) if a < b or (a > b and across != up)]
        settings = self._texts[self._variants]
        alike = [(a, b) for a, b in pairs if settings.loc[a].equals(settings.loc[b])]
        if {a for a, _ in alike} == set(found[0]) and {b for _, b in alike} == set(found[1]):
            pairs = alike
        labels = [(methods["label"][a], methods["label"][b]) for a, b in pairs]
        return [pair for pair in labels if len(self.points(pair, "count").dropna())] or labels[:1]


def _diagonal_axes(axis: Axes, top: float, scale: str) -> None:
    """Square-root axes suit tasks that crowd near zero."""
    top = max(top, 0.01)
    ticks = list(MaxNLocator(3 if scale == "sqrt" else 4, steps=[1, 2, 5]).tick_values(0, top))
    if scale == "sqrt":
        ticks.append(ticks[1] / 5)
        axis.set_xscale("function", functions=_ROOT_SCALE)
        axis.set_yscale("function", functions=_ROOT_SCALE)
    ticks = sorted(tick for tick in ticks if tick <= top)
    axis.set_axis_on()
    axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.plot([0, top], [0, top], color="0.7", linewidth=0.6, zorder=0)
    axis.set(xlim=(0, top), ylim=(0, top), box_aspect=1)
