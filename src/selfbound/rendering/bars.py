"""A bar chart as inline SVG, for reports that must work without matplotlib."""

from collections.abc import Sequence

from markupsafe import Markup

WIDTH, HEIGHT = 440, 220  # narrow enough that the type stays legible on a phone
LEFT, RIGHT, TOP, BOTTOM = 58, 428, 26, 176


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
    highest, step = max(heights) or 1, (RIGHT - LEFT) / len(heights)
    gap = 1 if step > 5 else 0
    shapes = []
    for i, height in enumerate(heights):
        pixels = max((BOTTOM - TOP) * height / highest, 1 if height else 0)
        shapes.append(
            f'<rect x="{LEFT + i * step:.2f}" y="{BOTTOM - pixels:.2f}" width="{step - gap:.2f}" '
            f'height="{pixels:.2f}" fill="var(--{"warn" if i < n_warning else "accent"})"/>'
        )
    texts = [
        (0, 13, "start", y_label),
        (LEFT - 6, TOP + 8, "end", format(highest, y_format)),
        (LEFT - 6, BOTTOM, "end", "0"),
        ((LEFT + RIGHT) / 2, HEIGHT - 6, "middle", x_label),
        *((LEFT + at * (RIGHT - LEFT), BOTTOM + 17, "middle", text) for at, text in ticks.items()),
    ]
    label = Markup('<text x="{:.1f}" y="{}" text-anchor="{}">{}</text>')
    return Markup(
        '<figure><figcaption>{caption}</figcaption><svg role="img" aria-label="{caption}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" width="560" font-size="13" fill="var(--muted)">'
        f'<g shape-rendering="crispEdges">{"".join(shapes)}'
        f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="var(--muted)"/></g>'
        "{texts}</svg></figure>"
    ).format(caption=caption, texts=Markup().join(label.format(*text) for text in texts))
