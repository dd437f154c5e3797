"""The look of every figure: print quality, and colours and markers that colour-blind readers
can tell apart. Figures are made without pyplot, so no display is needed."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import ArrayLike

from selfbound.errors import InputError
from selfbound.rendering.formulas import printed_length, rendered
from selfbound.rendering.look import current_look
from selfbound.rendering.names import METHOD_NAMES, footnotes
from selfbound.rendering.saving import write_figure

# Okabe and Ito's palette, without the yellow that vanishes on white.
COLOURS = ("#56B4E9", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000")
_CYCLE = COLOURS[1:] + COLOURS[:1]
_MARKERS = "v^osDPX<>ph"
_LABEL_POINTS = 6.5
_STYLE: dict[Any, Any] = {
    "axes.linewidth": 0.6,
    "axes.titley": 1.0,  # spares each drawing a search for the title's place
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={_CYCLE})",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "figure.dpi": 200,
    "text.hinting": "no_hinting",  # text is as wide in the PDF as in the layout
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "selfbound",  # the same ids each time
    "pgf.texsystem": "pdflatex",
    "pgf.rcfonts": False,  # the document's own fonts
}
# In points, where a style leaves font.size at 8.
_TYPE = {"font.size": 8, "axes.titlesize": 8.5, "xtick.labelsize": 7, "ytick.labelsize": 7}
_NOT_STYLE = ("backend", "interactive")


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 3), **shared: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of ``size`` inches and its two-dimensional array of axes."""
    look = current_look()
    use_style()
    width, height = look.sized(*size)
    lines = wrapped(look.warning * look.banner, width, 9.5).splitlines()
    if len(look.size) < 2:
        height += len(lines) * type_size(10) / 72
    figure = Figure(figsize=(width, height), layout="constrained")
    if lines:
        figure.suptitle(plain("\n".join(lines)), color=COLOURS[2], weight="bold", size=type_size(8))
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def save(figure: Figure, folder: Path, name: str, notes: Sequence[str] = ()) -> Path:
    """Write the figure in the report's formats and as a PNG for pages; return the PNG's path.

    Below it stand the ``notes``, and the meaning of each mark that follows a name in it.
    """
    look = current_look()
    _fix_layout(figure)
    texts = [text.get_text() for text in figure.findobj(Text) if text.get_visible()]
    frame = _add_below(figure, [*notes, *footnotes(texts)])
    for suffix in dict.fromkeys(["png", *look.formats.get(name, look.default_formats)]):
        write_figure(figure, Path(folder) / f"{name}.{suffix}", look.warning, frame)
    return Path(folder) / f"{name}.png"


def placeholder(text: str) -> Figure:
    """For a figure that cannot be drawn, since a target must still write each of its files."""
    figure, [[axis]] = new_figure(size=(5, 0.8))
    axis.set_axis_off()
    axis.text(0.5, 0.5, plain(wrapped(text, figure.get_figwidth(), 8)), ha="center", va="center")
    return figure


def style(series: str | int) -> dict[str, Any]:
    """The colour and marker of a method, or of the series with this index."""
    if isinstance(series, str):
        known = list(METHOD_NAMES)
        series = known.index(series) if series in known else len(known) + sum(series.encode())
    colours = _CYCLE
    if path := current_look().style:
        cycle = _read_style(path).get("axes.prop_cycle")
        colours = cycle.by_key().get("color", _CYCLE) if cycle else _CYCLE
    # The cycle leads with the dark blue, which is series 1.
    return {
        "color": colours[(series - 1) % len(colours)],
        "marker": _MARKERS[series % len(_MARKERS)],
    }


def type_size(points: float) -> float:
    """A size of type, which grows and shrinks with the style's ``font.size``."""
    return float(points * matplotlib.rcParams["font.size"] / _TYPE["font.size"])


def wrapped(text: str, inches: float, points: float) -> str:
    """``text`` in lines of about this width, at this `type_size`."""
    width = max(8, int(inches * 72 / (0.58 * type_size(points))))
    if unseen := len(text) - printed_length(text):  # no line may break inside a formula
        return textwrap.fill(text, width + unseen, break_long_words=False, break_on_hyphens=False)
    return textwrap.fill(text, width)


def key_columns(names: Iterable[object], inches: float, points: float) -> int:
    """How many columns of a legend with these names fit in this width."""
    longest = max((printed_length(str(name)) for name in names), default=0)
    return max(1, int(inches * 72 / (type_size(points) * (4 + 0.58 * longest))))


def plain(text: object) -> str:
    """Keep a user's text from being set as a formula, but for those that a title has marked."""
    return rendered(str(text), lambda part: part.replace("$", r"\$"), "${}$".format)


def legend_below(figure: Figure, axis: Axes, columns: int = 4) -> None:
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def label_points(axis: Axes, xs: ArrayLike, ys: ArrayLike, labels: Iterable[str]) -> None:
    """Put each label at the nearest free place, with a line to its point if that is far.

    This fixes the figure's layout, so call it after everything else is drawn.
    """
    assert isinstance(axis.figure, Figure)
    _fix_layout(axis.figure)
    axis.apply_aspect()
    axis.autoscale_view()
    to_points = axis.transData + Affine2D().scale(72 / axis.figure.dpi)
    to_data = to_points.inverted().transform
    points = to_points.transform(np.column_stack([xs, ys]))
    low, high = axis.bbox.get_points() * 72 / axis.figure.dpi
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    directions = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (12, 1))
    gaps = np.repeat(2.5 + 4 * np.arange(12), len(angles))
    centres, halves, leaders = points, np.full(points.shape, 2.2), []
    along = np.linspace(0.1, 1, 10)[:, None]
    for point, label in zip(points, labels, strict=True):
        half = np.array([0.29 * printed_length(label) + 0.25, 0.55]) * type_size(_LABEL_POINTS)
        # Where a line of each length and direction ends, and the centre of the label beyond it.
        ends = point + directions * gaps[:, None]
        places = ends + half * directions / np.abs(directions).max(axis=1, keepdims=True)
        overlaps = (np.abs(places[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        outside = ((places - half < low) | (places + half > high + 6)).any(axis=1)
        # Without a line, no other point may be about as near to the label as its own.
        distances = np.linalg.norm((np.abs(places[:, None] - points) - half).clip(min=0), axis=2)
        rivals = (distances < gaps[:, None] + 2).sum(axis=1) - 1
        ambiguous = (rivals > 0) & (gaps == gaps[0])
        paths = point + along * (ends - point)[:, None]
        near = (np.abs(centres - point) <= gaps[-1] + halves).all(axis=1)
        near[: len(points)] = False
        inside = np.abs(paths[:, :, None] - centres[near]) < halves[near]
        strikes = inside.all(axis=3).any(axis=(1, 2))
        best = np.argmin(100 * (overlaps + 3 * outside + ambiguous) + 50 * strikes + gaps + rivals)
        x, y = to_data(places[best])
        axis.text(x, y, plain(label), ha="center", va="center", fontsize=type_size(_LABEL_POINTS))
        centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
        if gaps[best] > gaps[0]:
            leaders.append(to_data([point, ends[best]]))
            # Later labels keep off this line.
            centres = np.vstack([centres, paths[best]])
            halves = np.vstack([halves, np.zeros_like(paths[best])])
    lines = LineCollection(leaders, colors="0.4", linewidths=0.35, zorder=0.5, clip_on=False)
    axis.add_collection(lines, autolim=False)


def use_style() -> None:
    """Ours, then the report's own. Both lie on Matplotlib's defaults, not on a matplotlibrc."""
    own = _read_style(path) if (path := current_look().style) else {}
    defaults = {k: v for k, v in dict.items(matplotlib.rcParamsDefault) if k not in _NOT_STYLE}
    scale = own.get("font.size", _TYPE["font.size"]) / _TYPE["font.size"]
    sizes = {key: scale * points for key, points in _TYPE.items()}
    settings: Any = defaults | _STYLE | sizes | own
    matplotlib.rcParams.update(settings)


def _read_style(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        # Matplotlib would only log a key that it does not know.
        keys = re.findall(r"^[ \t]*([^#\s][^:\n]*)", text, re.MULTILINE)
        if unknown := [key for key in keys if key.strip() not in matplotlib.rcParamsDefault]:
            raise ValueError(f"{unknown[0]!r} is not one of its settings")
        with TemporaryDirectory() as folder:  # its reader takes no byte order mark
            (copy := Path(folder, path.name)).write_text(text, "utf-8")
            own = matplotlib.rc_params_from_file(
                copy, fail_on_error=True, use_default_template=False
            )
    except ValueError as error:
        raise InputError(
            f"Matplotlib cannot use the style {path}: {error}. Write UTF-8 lines of KEY: VALUE."
        ) from None
    if own.get("text.usetex"):
        raise InputError(
            f"Remove text.usetex from {path}. For text set by LaTeX, use the format pgf."
        )
    return {key: value for key, value in dict.items(own) if key not in _NOT_STYLE}


def _add_below(figure: Figure, notes: Sequence[str]) -> Bbox | None:
    """Put notes under a figure that is laid out, and return the frame that holds both."""
    if not notes:
        return None
    width, height = figure.get_size_inches()
    text = plain("\n".join(wrapped(note, width - 0.1, 6.2) for note in notes))
    figure.text(0.06 / width, 0, text, va="top", color="0.25", size=type_size(6.5), linespacing=1.3)
    for legend in figure.legends:  # it would follow the frame's edge
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    depth = (text.count("\n") + 1) * type_size(8.8) / 72 + 0.06
    return Bbox([[0, -depth], [width, height]])


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out once; Matplotlib would otherwise draw it twice for each file."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
