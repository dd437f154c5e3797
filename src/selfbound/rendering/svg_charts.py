"""Charts as inline SVG, for pages that must work without matplotlib."""

from collections.abc import Sequence
from textwrap import shorten
from typing import NamedTuple

from markupsafe import Markup

WIDTH = 440  # narrow enough that the type stays legible on a phone

Point = tuple[float, float]

_TEXT = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>')
_DARK = Markup('fill="#1f2328"')
_ROW = 38


class Range(NamedTuple):
    label: str
    note: str
    low: float
    high: float
    mark: float | None


def bar_chart(
    caption: str,
    heights: Sequence[float],
    *,
    x_label: str,
    y_label: str,
    ticks: dict[float, str],
    y_format: str,
    n_warning: int = 0,
) -> Markup:
    """``ticks`` maps shares of the axis to text. The first ``n_warning`` bars stand out."""
    left, right, top, bottom, full = 58, 428, 26, 176, 220
    highest, step = max(heights) or 1, (right - left) / len(heights)
    gap = 1 if step > 5 else 0
    shapes = []
    for i, height in enumerate(heights):
        pixels = max((bottom - top) * height / highest, 1 if height else 0)
        shapes.append(
            f'<rect x="{left + i * step:.2f}" y="{bottom - pixels:.2f}" width="{step - gap:.2f}" '
            f'height="{pixels:.2f}" fill="var(--{"warn" if i < n_warning else "accent"})"/>'
        )
    texts = [
        (0, 13, "start", y_label),
        (left - 6, top + 8, "end", format(highest, y_format)),
        (left - 6, bottom, "end", "0"),
        ((left + right) / 2, full - 6, "middle", x_label),
        *((left + at * (right - left), bottom + 17, "middle", text) for at, text in ticks.items()),
    ]
    axes = f'<path d="M{left} {top}V{bottom}H{right}" fill="none" stroke="var(--muted)"/>'
    bars = Markup(f'<g shape-rendering="crispEdges">{"".join(shapes)}{axes}</g>')
    labels = [_TEXT.format(x, y, anchor, "", text) for x, y, anchor, text in texts]
    return _figure(caption, full, [bars, *labels])


def range_chart(caption: str, ranges: Sequence[Range]) -> Markup:
    left, span, bottom = 6, WIDTH - 12, _ROW * len(ranges) + 4
    parts = []
    for i, (label, note, low, high, mark) in enumerate(ranges):
        y = _ROW * i + 20
        label = shorten(label, 50, placeholder="…") if " " in label[:48] else label[:49]
        parts += [
            _TEXT.format(left, y - 5, "start", _DARK, label),
            _TEXT.format(left + span, y - 5, "end", "", note),
            Markup(f'<rect x="{left}" y="{y}" width="{span}" height="9" fill="#eaeef2"/>'),
            Markup(
                f'<rect x="{left + low * span:.1f}" y="{y}" width="{(high - low) * span:.1f}" '
                f'height="9" fill="var(--{"rule" if high - low == 1 else "accent"})"/>'
            ),
            Markup() if mark is None else _dot(left + mark * span, y + 4.5, "#1f2328", 4.5),
        ]
    for share, anchor in ((0, "start"), (0.25, ""), (0.5, ""), (0.75, ""), (1, "end")):
        at = left + share * span
        parts.append(_TEXT.format(at, bottom + 6, anchor or "middle", "", f"{share:.0%}"))
    return _figure(caption, bottom + 12, parts)


def curve_chart(
    caption: str,
    labels: tuple[str, str],
    seen: Sequence[Point],
    certified: Sequence[Point],
    picked: Point,
    *,
    wanted: tuple[int, float],
    top: float = 1.0,
) -> Markup:
    """``wanted`` is an axis, 0 or 1, and the value that was asked for on it."""
    left, right, high, low = 46, WIDTH - 20, 30, 250

    def place(x: float, y: float) -> Point:
        return left + x * (right - left), low - y / top * (low - high)

    def line(points: Sequence[Point], style: str) -> Markup:
        path = " ".join("{:.1f},{:.1f}".format(*place(*point)) for point in points)
        return Markup(f'<polyline points="{path}" fill="none" {style}/>')

    parts = [_TEXT.format(0, 14, "start", "", labels[1])]
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = place(share, share * top)
        parts += [
            line([(0, share * top), (1, share * top)], 'stroke="var(--rule)"'),
            _TEXT.format(x, low + 17, "middle", "", f"{share:.0%}"),
            _TEXT.format(left - 6, y + 4, "end", "", f"{100 * share * top:g}%"),
        ]
    axis, value = wanted
    styles = {
        "seen": 'stroke="var(--muted)" stroke-width="1.5"',
        "certified": 'stroke="var(--accent)" stroke-width="2.5"',
        "asked for": 'stroke="var(--warn)" stroke-width="1.5" stroke-dasharray="5 4"',
    }
    asked = [(0, value), (1, value)] if axis else [(value, 0), (value, top)]
    inside = [point for point in certified if point[1] <= top]
    x = 14
    for (name, style), points in zip(styles.items(), (seen, inside, asked), strict=True):
        if points:
            key = Markup(f'<path d="M{x} {low + 55}h20" {style}/>')
            parts += [line(points, style), key, _TEXT.format(x + 25, low + 59, "start", "", name)]
            x += 46 + 7 * len(name)
    parts += [
        _TEXT.format((left + right) / 2, low + 36, "middle", "", labels[0]),
        _dot(*place(*picked), "var(--accent)", 6),
        _dot(x + 6, low + 55, "var(--accent)", 6),
        _TEXT.format(x + 17, low + 59, "start", "", "the claim"),
    ]
    return _figure(caption, low + 68, parts)


def _dot(x: float, y: float, colour: str, radius: float) -> Markup:
    return Markup(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}" stroke="#fff"/>')


def _figure(caption: str, height: int, parts: list[Markup]) -> Markup:
    return Markup(
        '<figure><figcaption>{0}</figcaption><svg role="img" aria-label="{0}" '
        'viewBox="0 0 {1} {2}" width="560" font-size="13" fill="var(--muted)">{3}</svg></figure>'
    ).format(caption, WIDTH, height, Markup().join(parts))
