"""The look of every figure: print quality, and colours and markers that colour-blind readers
can tell apart. Figures are made without pyplot, so no display is needed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from selfbound.files import replacing
from selfbound.reports.names import METHOD_NAMES

# Okabe and Ito's palette, without the yellow that vanishes on white.
COLOURS = ("#56B4E9", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000")
_MARKERS = "v^osDPX<>ph"
_LABEL_POINTS = 6.5
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS[1:] + COLOURS[:1]})",
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 3), **shared: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of ``size`` inches and its two-dimensional array of axes."""
    matplotlib.rcParams.update(_STYLE)
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def save(figure: Figure, folder: Path, name: str) -> Path:
    """Write ``name.png`` and ``name.pdf``, the same bytes each time, and return the PNG's path."""
    for suffix, metadata in ("png", {}), ("pdf", {"CreationDate": None}):
        with replacing(Path(folder) / f"{name}.{suffix}") as scratch:
            figure.savefig(scratch, metadata=metadata)
        figure.set_layout_engine("none")
    return Path(folder) / f"{name}.png"


def style(series: str | int) -> dict[str, Any]:
    """The colour and marker of a method, or of the series with this index."""
    if isinstance(series, str):
        known = list(METHOD_NAMES)
        series = known.index(series) if series in known else len(known) + sum(series.encode())
    return {"color": COLOURS[series % len(COLOURS)], "marker": _MARKERS[series % len(_MARKERS)]}


def plain(text: object) -> str:
    """Keep a user's text from being set as a formula."""
    return str(text).replace("$", r"\$")


def legend_below(figure: Figure, axis: Axes, columns: int = 4) -> None:
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def label_points(axis: Axes, xs: ArrayLike, ys: ArrayLike, labels: Iterable[str]) -> None:
    """Put each label at the nearest free place, with a line to its point if that is far.

    This fixes the figure's layout, so call it after everything else is drawn.
    """
    figure = axis.figure
    assert isinstance(figure, Figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine("none")
    axis.apply_aspect()
    axis.autoscale_view()
    to_points = 72 / figure.dpi
    points = axis.transData.transform(np.column_stack([xs, ys])) * to_points
    low, high = axis.bbox.get_points() * to_points
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    directions = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (12, 1))
    gaps = np.repeat(3 + 3.5 * np.arange(12), len(angles))
    centres, halves = points, np.full(points.shape, 2.2)
    for x, y, point, label in zip(np.asarray(xs), np.asarray(ys), points, labels, strict=True):
        half = np.array([0.31 * len(label), 0.52]) * _LABEL_POINTS
        # The offset at which the label's box is `gap` away from the point, in each direction.
        offsets = directions * (gaps + 1 / np.abs(directions / half).max(axis=1))[:, None]
        places = point + offsets
        overlaps = (np.abs(places[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        outside = ((places - half < low) | (places + half > high + 6)).any(axis=1)
        best = np.argmin(100 * (overlaps + 3 * outside) + gaps)
        leader = {"arrowstyle": "-", "lw": 0.35, "color": "0.45", "shrinkA": 0, "shrinkB": 1.5}
        axis.annotate(
            plain(label),
            (x, y),
            tuple(offsets[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=_LABEL_POINTS,
            bbox={"pad": 0.3, "fc": "none", "ec": "none"},
            arrowprops=leader if gaps[best] > 3 else None,
        )
        centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
