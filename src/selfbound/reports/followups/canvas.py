"""What these figures share: a colour for each method, panels, and the mark of a stochastic vote."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from selfbound.rendering import plots
from selfbound.reports.followups.fits import name

WIDTH = 7.0  # inches, a page's text

# The shared palette has fewer colours than there are methods; these never clash in one figure.
_SERIES = {
    "first_order": 0,
    "tandem": 1,
    "binomial": 3,
    "dirichlet": 2,
    "factor_two": 2,
    "dirichlet_mc": 5,
    "dirichlet_margin": 4,
    "gao_zhou": 0,
    "biggs_guedj_plus": 1,
}


def style(algorithm: str) -> dict[str, Any]:
    return plots.style(_SERIES.get(algorithm, algorithm))


def legend_name(algorithm: str, stochastic: bool) -> str:
    return plots.plain(name(algorithm)) + (" (stochastic)" if stochastic else "")


def panels(count: int, columns: int, height: float, extra: float) -> tuple[Figure, np.ndarray]:
    """A flat array of ``count`` axes, each row ``height`` inches, with ``extra`` for a legend."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure, axes = plots.new_figure(rows, columns, (WIDTH, rows * height + extra))
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, axes.ravel()[:count]


def not_run() -> Figure:
    """A partial run must still write every file."""
    figure, axes = plots.new_figure(size=(WIDTH, 0.6))
    axes[0, 0].set_axis_off()
    figure.text(0.5, 0.5, "This run left out the fits for this figure.", ha="center", va="center")
    return figure
