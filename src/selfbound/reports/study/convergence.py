"""The published solvers against the exact one, iteration by iteration."""

from pathlib import Path
from typing import Any

from matplotlib.lines import Line2D

from selfbound.experiments.results.folder import Results
from selfbound.rendering import plots
from selfbound.rendering.names import method_name
from selfbound.rendering.page import Figure
from selfbound.reports.fits import Fits

_BOUNDS = ["mcallester", "seeger", "lacasse", "tandem", "first_order"]
_SOLVERS: dict[str, tuple[str, dict[str, Any]]] = {
    "published": ("Published solver", {"color": plots.COLOURS[2], "linestyle": "-"}),
    "methods": ("Exact solver", {"color": plots.COLOURS[1], "linestyle": (0, (3, 1))}),
}
_TOLERANCE = 1e-7


def convergence(results: Results, folder: Path) -> Figure:
    table = results.table
    first = table[table["grid"].isin(_SOLVERS) & (table["seed"] == table["seed"].min())]
    described = Fits.of(results, first[first["certificate"] == "own"])
    # Runs share an optimum only if they met the same votes at the same δ.
    fits = described.named(task=described.keys("dataset", "shared"))
    figure, axes = plots.new_figure(1, len(_BOUNDS), (9, 2.8), sharex=True, sharey=True)
    for axis, algorithm in zip(axes.flat, _BOUNDS, strict=True):
        axis.set(title=method_name(algorithm), xscale="log", yscale="log", xlabel="Iteration")
        axis.set(xlim=(1, 2500), ylim=(_TOLERANCE / 2, 1))
        axis.minorticks_off()
        for _, runs in fits[fits["algorithm"] == algorithm].groupby("task"):
            for index, grid in runs["grid"].items():
                steps, bounds = results.trace(index)[["step", "bound"]].to_numpy().T
                excess = (bounds - runs["bound"].min()).clip(min=_TOLERANCE)
                axis.plot(steps + 1, excess, linewidth=0.6, alpha=0.7, **_SOLVERS[grid][1])
    axes[0, 0].set_ylabel("Bound minus its optimum")
    key = [Line2D([], [], label=name, **style) for name, style in _SOLVERS.values()]
    figure.legend(handles=key, loc="outside lower center", ncols=2)
    caption = (
        "Distance to the optimum on the first seed, a line for each task. An iteration is a "
        "gradient step of the published solver (an alternation for Masegosa) or a cut of the "
        f"exact one, which solves a convex problem. Distances are cut off at {_TOLERANCE:g}."
    )
    return Figure(plots.save(figure, folder, "convergence"), caption)
