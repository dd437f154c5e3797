"""Bars of certificate and test error, with a panel for each data set."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from selfbound.rendering import plots
from selfbound.reports.fits import over_repeats
from selfbound.reports.followups import canvas
from selfbound.reports.followups.fits import over_seeds

_GAP = 0.6  # between groups, in bars
_PALE = 0.35
_OUTLIER = 4  # a bar this many times the next one would flatten the others
_HATCH = "/////"
_WHISKER = {"elinewidth": 0.6, "ecolor": "0.15"}
_HOLDOUT: dict[str, Any] = {"color": "black", "linewidth": 0.8, "linestyle": (0, (4, 2))}


def bar_panels(fits: pd.DataFrame, holdout: pd.DataFrame | None = None) -> Figure:
    """A colour for each ``certifier``, grouped by ``weights`` if several certify the same ones."""
    if fits.empty:
        return canvas.not_run()
    means = over_seeds(fits, ["dataset_title", "weights", "certifier"])
    tasks = means.groupby("dataset_title", sort=False)
    grouped = bool(means.duplicated(["dataset_title", "weights"]).any())
    groups = means["weights"].nunique() if grouped else 0
    columns = ceil(tasks.ngroups / ceil(tasks.ngroups / 5))  # even rows of at most five
    figure, axes = canvas.panels(
        tasks.ngroups, columns, height=2.1 if groups > 2 else 1.7, extra=0.5
    )
    lines = {} if holdout is None else dict(over_repeats(holdout, ["dataset_title"])["bound"])
    for axis, (title, bars) in zip(axes, tasks, strict=True):
        places = np.arange(len(bars)) + grouped * _GAP * pd.factorize(bars["weights"])[0]
        _draw(axis, bars, places)
        if title in lines:
            axis.axhline(lines[title], **_HOLDOUT)
        axis.set(title=plots.plain(title), xticks=[], ylim=(0, None))
        _cut_outlier(axis, bars["bound"].to_numpy(), places, lines.get(title, 0.0))
        axis.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
        if grouped:
            centres = pd.Series(places).groupby(bars["weights"].to_numpy(), sort=False).mean()
            slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if groups > 2 else {}
            axis.set_xticks(centres, map(plots.plain, centres.index), **slant)
            axis.tick_params("x", length=0)
    figure.supylabel("Error rate", size=8)
    handles = _legend(means, bool(lines))
    figure.legend(handles=handles, loc="outside lower center", ncols=-(-len(handles) // 2))
    return figure


def _draw(axis: Axes, bars: pd.DataFrame, places: np.ndarray) -> None:
    for place, bar in zip(places, bars.to_dict("records"), strict=True):
        colour = canvas.style(bar["certifier"])["color"]
        outline = _pale(colour, bar["stochastic"])
        axis.bar(place, bar["bound"], 0.86, yerr=bar["bound_sd"], error_kw=_WHISKER, **outline)
        solid = {"color": colour, "error_kw": _WHISKER}
        axis.bar(place, bar["test_risk"], 0.86, yerr=bar["test_risk_sd"], **solid)


def _cut_outlier(axis: Axes, bounds: np.ndarray, places: np.ndarray, line: float) -> None:
    """Let one towering bar run off the panel, with its value written beside it."""
    tallest = bounds.argmax()
    rest = max(np.delete(bounds, tallest).max(initial=0.0), line)
    if 0 < _OUTLIER * rest < bounds[tallest]:
        axis.set_ylim(0, 1.5 * rest)
        label = f"↑ {bounds[tallest]:.2f}"
        axis.text(places[tallest] + 0.6, 1.5 * rest, label, size=7, va="top")


def _pale(colour: ColorType, stochastic: bool) -> dict[str, Any]:
    return {
        "facecolor": to_rgba(colour, _PALE),
        "edgecolor": colour,
        "linewidth": 0.5,
        "hatch": _HATCH if stochastic else None,
    }


def _legend(means: pd.DataFrame, with_holdout: bool) -> list[Artist]:
    handles: list[Artist] = [
        Patch(color=canvas.style(key)["color"], label=canvas.legend_name(key, stochastic))
        for key, stochastic in means.groupby("certifier", sort=False)["stochastic"].any().items()
    ]
    bound = "Certificate" if means["certified"].all() else "Bound, not certified"
    handles += [Patch(label=bound, **_pale("0.4", False)), Patch(color="0.4", label="Test error")]
    if with_holdout:
        handles.append(Line2D([], [], label="Hold-out, uniform weights", **_HOLDOUT))
    return handles
