"""Curves: each task's bound against steps, rows and voters, and means against any setting."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from selfbound.experiments.results.folder import Results
from selfbound.rendering import plots
from selfbound.rendering.look import current_look
from selfbound.rendering.page import Figure
from selfbound.reports.averages import (
    Spread,
    clipping_notes,
    over_repeats,
    over_tasks,
    paired,
)
from selfbound.reports.fits import Fits, setting_text
from selfbound.reports.scores import Scores

# For each kind of curve: the column along the bottom, and its name.
AGAINST = {
    "steps": ("step", "Step"),
    "rows": ("m", "Certifying rows"),
    "voters": ("n_voters", "Voters"),
}
MOST_PANELS, MOST_CURVES = 64, 24
_MOST_TICKS = 8  # up to this many values each get their own


def curve_points(results: Results, fits: Fits, against: str, spread: Spread) -> pd.DataFrame:
    """``x``, ``bound`` and ``bound_width`` for each ``task`` and ``label``; empty if none vary."""
    fits, column = fits.only(fits.table["bound"].notna()), AGAINST[against][0]
    key = None if against == "steps" else _setting_behind(fits, column)
    tasks, methods = (
        [k for k in fits.keys(*owners) if k != key]
        for owners in (["dataset"], ["algorithm", "shared"])
    )
    fits = fits.in_order([*tasks, *methods])
    table, columns = fits.named(task=tasks, label=methods), ["task", "label", "x", "bound"]
    if against == "steps":
        # Runs take different steps, so they are not averaged.
        firsts = table.sort_values(["seed", "draw"]).drop_duplicates(["task", "label"]).index
        traces = [
            results.trace(index).assign(task=fit["task"], label=fit["label"])
            for index, fit in table[table.index.isin(firsts)].iterrows()
        ]
        traces = [trace.rename(columns={"step": "x"}) for trace in traces if len(trace) > 1]
        points = pd.concat(traces)[columns] if traces else pd.DataFrame(columns=columns)
        return points.assign(bound_width=np.nan)
    if key is None:
        return pd.DataFrame(columns=[*columns, "bound_width"])
    table = table.assign(value=fits.texts[key], x=table[column].astype(float))
    # A point is over the same seeds as the others of its curve.
    table = paired(table, "value", ["task", "label"])
    means = over_repeats(table, ["task", "label", "value"], ["x", "bound"])
    return spread.added_to(means).reset_index()[[*columns, "bound_width"]]


def task_curves(
    points: pd.DataFrame, against: str, spread: Spread, folder: Path, name: str
) -> Figure:
    """A panel for each task of `curve_points`."""
    tasks, labels = points.groupby("task", sort=False), list(points["label"].unique())
    across = min(tasks.ngroups, 3 if tasks.ngroups in (5, 6, 9) else 4)
    width, _ = current_look().sized(max(4.4, 2.1 * across), 0)
    across = max(1, min(across, int(width / 1.5)))
    down = -(-tasks.ngroups // across)
    key_columns = min(len(labels), plots.key_columns(labels, width, 7.5))
    height = down * min(2.6, 0.85 * width / across) + 0.3 + 0.17 * -(-len(labels) // key_columns)
    figure, axes = plots.new_figure(down, across, (width, height))
    for spare in axes.flat[tasks.ngroups :]:
        spare.remove()
    styles = {label: _line_style(index, against) for index, label in enumerate(labels)}
    for index, (axis, (task, own)) in enumerate(zip(axes.flat, tasks, strict=False)):
        for label, curve in own.sort_values("x", kind="stable").groupby("label", sort=False):
            _draw(axis, curve["x"], curve["bound"], curve["bound_width"], styles[label])
        axis.set_title(plots.plain(plots.wrapped(str(task), width / across, 8.5)))
        _scale_x(axis, own["x"])
        if axis.get_xscale() == "linear" and own["x"].nunique() > _MOST_TICKS:
            axis.locator_params("x", integer=True, nbins=5)
        # The means set the limits; intervals from two or three seeds would dwarf them.
        low, high = own["bound"].min(), own["bound"].max()
        room, (bottom, top) = max((high - low) / 2, 0.02), axis.get_ylim()
        axis.set_ylim(max(bottom, low - room), min(top, high + room))
        if high > 1:
            axis.axhline(1, color="0.5", linestyle=":", linewidth=0.7, zorder=0)
        if index % across == 0:
            axis.set_ylabel("Bound")
        if index + across >= tasks.ngroups:
            axis.set_xlabel(AGAINST[against][1])
    handles = [Line2D([], [], **style) for style in styles.values()]
    names, size = list(map(plots.plain, labels)), plots.type_size(7.5)
    figure.legend(handles, names, loc="outside lower center", ncols=key_columns, fontsize=size)
    notes = ["Above the dotted line a bound is vacuous."] * bool(points["bound"].max() > 1)
    if against == "steps":
        caption = "The bound along the training, on the first seed of each task."
        notes.append("Each learner has steps of its own kind, such as gradient steps or cuts.")
    else:
        caption = f"The bound against the number of {against}, for each task."
        notes += [f"Means over the repeats; bands are ± {spread}".rstrip(".") + "."] * bool(
            points["bound_width"].notna().any()
        )
    return Figure(plots.save(figure, folder, name, notes), caption)


def trend_points(scores: Scores, key: str) -> pd.DataFrame:
    """For each method and rising value of the setting ``key``: means over tasks, and widths."""
    fits = scores.fits.clipped()
    fits = fits.only(fits.table[key].notna()) if key in fits.texts else fits
    tasks, methods = (
        [k for k in fits.keys(*o) if k != key] for o in (["dataset"], ["algorithm", "shared"])
    )
    table = fits.in_order(methods).named(task=tasks, label=methods).assign(value=fits.table[key])
    # A mean at one value must be over the same tasks and seeds as at another.
    curves = [paired(own, "value") for _, own in table.groupby("label", sort=False)]
    means = over_tasks(pd.concat(own.sort_values("value") for own in curves), ["label", "value"])
    return scores.spread.added_to(means).reset_index()


def trend(axes: Iterable[Axes], scores: Scores, points: pd.DataFrame, name: str) -> None:
    """Draw the certificates and the test risks of `trend_points`."""
    for axis, (metric, quantity) in zip(axes, scores.quantities.items(), strict=True):
        for index, (label, own) in enumerate(points.groupby("label", sort=False)):
            style = plots.style(index) | {"label": plots.plain(label), "markersize": 3.5}
            _draw(axis, own["value"], own[metric], own[f"{metric}_width"], style)
        _scale_x(axis, points["value"])
        axis.set(xlabel=plots.plain(name), ylabel=quantity)
        highest = (points[metric] + points[f"{metric}_width"].fillna(0)).max()
        axis.set_ylim(0, 1.08 * highest if highest > 0 else 1)


def trends(scores: Scores, numeric: list[str], folder: Path, name: str) -> Figure:
    """A row of panels for each of these settings."""
    fits = scores.fits
    # Room for the legend, which has an entry for each combination of the other settings.
    entries = max(
        fits.labels([k for k in fits.keys("algorithm", "shared") if k != key]).nunique()
        for key in numeric
    )
    width, _ = current_look().sized(9, 0)
    narrow, height = width < 6, max(2.8, 0.16 * entries + 0.6) * len(numeric)
    shape = (2 * len(numeric), 1) if narrow else (len(numeric), 2)
    figure, axes = plots.new_figure(*shape, (width, height * (1 + narrow)))
    for row, key in zip(axes.reshape(-1, 2), numeric, strict=True):
        trend(row, scores, trend_points(scores, key), key)
        place = ("upper center", (0.5, -0.3)) if narrow else ("upper left", (1, 1))
        if row[1].lines:
            row[1].legend(loc=place[0], bbox_to_anchor=place[1], fontsize=plots.type_size(7))
    caption = (
        "Means over the tasks against each numeric setting, "
        f"with {scores.spread.plural} over the seeds."
    )
    return Figure(plots.save(figure, folder, name, clipping_notes(scores.table)), caption)


def _setting_behind(fits: Fits, column: str) -> str | None:
    """The numeric setting that moves ``column`` the most, with all else equal."""
    counts = {}
    for key in fits.settings():
        if pd.to_numeric(fits.table[key], errors="coerce").count() == fits.table[key].count():
            others = [fits.texts[other] for other in fits.texts if other != key]
            groups = fits.table[column].groupby([*others, fits.table["seed"], fits.table["draw"]])
            counts[key] = groups.nunique().max()
    return max(counts, key=lambda key: counts[key]) if max(counts.values(), default=0) > 1 else None


def _line_style(index: int, against: str) -> dict[str, Any]:
    style = plots.style(index + 1) | {"markersize": 3, "linewidth": 1}
    style["linestyle"] = ("-", "--", "-.", ":")[index // len(plots.COLOURS) % 4]
    # A trace has hundreds of points, and only its last is a result.
    return style | {"markevery": [-1]} if against == "steps" else style


def _draw(axis: Axes, xs: pd.Series, means: pd.Series, widths: pd.Series, style: Any) -> None:
    axis.plot(xs.to_numpy(), means.to_numpy(), **style)
    if widths.notna().any():
        band = (means - widths).clip(lower=0), means + widths
        axis.fill_between(xs, *band, color=style["color"], alpha=0.12, linewidth=0)


def _scale_x(axis: Axes, xs: pd.Series) -> None:
    values = np.unique(xs.to_numpy(dtype=float))
    if values.size and values[0] > 0 and values[-1] >= 10 * values[0]:
        axis.set_xscale("log")
    elif values.size > _MOST_TICKS and values[0] == 0 and values[1] == 1 and values[-1] >= 50:
        axis.set_xscale("symlog", linthresh=1, linscale=0.3)  # steps, from 0
    if values.size <= _MOST_TICKS:
        axis.set_xticks(values, [setting_text(float(f"{value:.6g}")) for value in values])
    axis.minorticks_off()
