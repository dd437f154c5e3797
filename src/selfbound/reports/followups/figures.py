"""The follow-ups' bars of certificate and test error, and two figures that need no data."""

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

from selfbound.core.bounds.dirichlet import tail
from selfbound.core.bounds.markov import binomial_loss
from selfbound.rendering import plots
from selfbound.reports.averages import over_repeats
from selfbound.reports.followups.table import name, over_seeds

WIDTH = 7.0  # inches, a page's text
NOT_RUN = "This run left out the fits for this figure."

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
_GAP = 0.6  # between groups, in bars
_PALE = 0.35
_OUTLIER = 4  # a bar this many times the next one would flatten the others
_HATCH = "/////"
_WHISKER = {"elinewidth": 0.6, "ecolor": "0.15"}
_HOLDOUT: dict[str, Any] = {"color": "black", "linewidth": 0.8, "linestyle": (0, (4, 2))}
_ALPHAS = ((1, 1, 1), (3, 3, 2), (15, 15, 10))
_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])
_WRONG = plots.COLOURS[2]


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


def bar_panels(fits: pd.DataFrame, holdout: pd.DataFrame | None = None) -> Figure:
    """A colour for each ``certifier``, grouped by ``weights`` if several certify the same ones."""
    if fits.empty:
        return plots.placeholder(NOT_RUN)
    means = over_seeds(fits, ["dataset_title", "weights", "certifier"])
    tasks = means.groupby("dataset_title", sort=False)
    grouped = bool(means.duplicated(["dataset_title", "weights"]).any())
    groups = means["weights"].nunique() if grouped else 0
    columns = ceil(tasks.ngroups / ceil(tasks.ngroups / 5))  # even rows of at most five
    figure, axes = panels(tasks.ngroups, columns, height=2.1 if groups > 2 else 1.7, extra=0.5)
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
        colour = style(bar["certifier"])["color"]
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
        Patch(color=style(key)["color"], label=legend_name(key, stochastic))
        for key, stochastic in means.groupby("certifier", sort=False)["stochastic"].any().items()
    ]
    bound = "Certificate" if means["certified"].all() else "Bound, not certified"
    handles += [Patch(label=bound, **_pale("0.4", False)), Patch(color="0.4", label="Test error")]
    if with_holdout:
        handles.append(Line2D([], [], label="Hold-out, uniform weights", **_HOLDOUT))
    return handles


def surrogate_losses() -> Figure:
    figure, [[axis]] = plots.new_figure(size=(4.8, 2.9))
    mass = np.linspace(0, 1, 501)
    curves = {
        "first_order": ("First order, $2W$", 2 * mass, "--"),
        "tandem": ("Second order, $4W^2$", 4 * mass**2, "-."),
        "binomial": (r"Binomial, $2\,\ell_{100}(W)$", 2 * binomial_loss(mass, 100)[0], "-"),
    }
    for algorithm, (label, loss, line) in curves.items():
        axis.plot(mass, loss, line, color=style(algorithm)["color"], label=label)
    axis.plot(
        [0, 0.5, 0.5, 1], [0, 0, 1, 1], "k", label=r"The vote's error, $\mathbb{1}[W \geq ½]$"
    )
    axis.set(xlim=(0, 1), ylim=(-0.05, 4), xticks=np.linspace(0, 1, 5), yticks=range(5))
    axis.set(xlabel="$W$, the weight of the voters who err", ylabel="Loss")
    axis.legend(loc="upper left")
    return figure


def dirichlet_densities() -> Figure:
    """Three voters, of whom the first errs."""
    figure, axes = plots.new_figure(2, len(_ALPHAS), (WIDTH, 3.9), height_ratios=[1.25, 1])
    for (above, below), alpha in zip(axes.T, _ALPHAS, strict=True):
        _simplex(above, np.array(alpha))
        above.set_title(f"α = {alpha}", pad=14)
        _wrong_mass(below, alpha[0], sum(alpha[1:]))
    axes[1, 0].set_ylabel("Density")
    highest = max(axis.get_ylim()[1] for axis in axes[1])
    for axis in axes[1]:
        axis.set_ylim(0, highest)
    return figure


def _simplex(axis: Axes, alpha: np.ndarray, steps: int = 120) -> None:
    counts = [(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)]
    weights = np.array(counts) / steps
    density = np.prod(weights ** (alpha - 1), axis=1)
    # Each panel has its own scale, on which the flat density is a middle tone.
    top = density.max() * (1.1 if np.ptp(density) else 2.9)
    x, y = (weights @ _CORNERS).T
    shades = axis.tricontourf(x, y, density, np.linspace(0, top, 11), cmap="Blues")
    shades.set_edgecolor("face")  # or PDF viewers show seams
    axis.fill(*_CORNERS.T, fill=False, linewidth=0.6)
    ties = (_CORNERS[0] + _CORNERS[1:]) / 2
    axis.fill(*np.vstack([ties, _CORNERS[0]]).T, fill=False, color=_WRONG, hatch="////", lw=0.8)
    axis.text(0.5, _CORNERS[0, 1] + 0.02, "voter 1 (errs)", ha="center", va="bottom", size=7)
    for corner, voter in (0.08, 2), (0.92, 3):
        axis.text(corner, -0.03, f"voter {voter}", ha="center", va="top", size=7)
    axis.set(aspect="equal", xlim=(-0.02, 1.02), ylim=(-0.02, 0.88))
    axis.set_axis_off()


def _wrong_mass(axis: Axes, wrong: int, right: int) -> None:
    from scipy.stats import beta

    mass = np.linspace(0, 1, 401)
    density = beta.pdf(mass, wrong, right)
    axis.plot(mass, density, color=plots.COLOURS[1])
    axis.fill_between(mass, density, where=mass >= 0.5, color=_WRONG, alpha=0.55, linewidth=0)
    [chance] = tail(np.array([float(right)]), np.array([float(wrong)]), 0)
    text = f"$P(W \\geq ½)$\n= {chance:.3f}"
    axis.text(0.98, 0.55, text, color=_WRONG, ha="right", transform=axis.transAxes)
    axis.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel=f"$W$ ~ Beta({wrong}, {right})")
