"""Two figures that need no data: the surrogate losses, and the Dirichlet vote."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from selfbound.core.bounds.dirichlet import tail
from selfbound.core.bounds.markov import binomial_loss
from selfbound.rendering import plots
from selfbound.reports.followups.canvas import WIDTH, style

_ALPHAS = ((1, 1, 1), (3, 3, 2), (15, 15, 10))
_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])
_WRONG = style("dirichlet")["color"]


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
    mass = np.linspace(0, 1, 401)
    density = stats.beta.pdf(mass, wrong, right)
    axis.plot(mass, density, color=plots.COLOURS[1])
    axis.fill_between(mass, density, where=mass >= 0.5, color=_WRONG, alpha=0.55, linewidth=0)
    [chance] = tail(np.array([float(right)]), np.array([float(wrong)]), 0)
    text = f"$P(W \\geq ½)$\n= {chance:.3f}"
    axis.text(0.98, 0.55, text, color=_WRONG, ha="right", transform=axis.transAxes)
    axis.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel=f"$W$ ~ Beta({wrong}, {right})")
