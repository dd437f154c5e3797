"""Two moons: decision regions, and errors and certificates against the number of stumps."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from selfbound.core.bounds.dirichlet import tail
from selfbound.core.vote import Vote
from selfbound.experiments.datasets.loading import load_task
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.notebook import votes_on
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.reports.averages import clipping_notes
from selfbound.reports.followups.figures import NOT_RUN, WIDTH, legend_name, panels, style
from selfbound.reports.followups.table import named_fits, over_seeds
from selfbound.reports.jobs import report

_POINTS = ((plots.COLOURS[1], "o"), (plots.COLOURS[2], "^"))
_SHADES = LinearSegmentedColormap.from_list("classes", ["#A9D3EE", "white", "#F6C9A3"])
_PIXELS = 400
_CURVES = {"train_risk": "Training error", "test_risk": "Test error", "bound": "Certificate"}


@report("figures")
def write_regions(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Draw the decision regions of each vote of the first seed.

    Parameters
    ----------
    results : Results
        With a grid ``moons``, on data with two features.
    files : list of path
        One figure, in each of its formats.
    **options
        ``size``, ``style``, ``format`` and ``banner``.
    """
    fits = named_fits(results, "moons")
    plots.save(regions(results, fits), files[0].parent, files[0].stem, clipping_notes(fits))


def regions(results: Results, fits: pd.DataFrame) -> Figure:
    """A panel for each fit of the first seed."""
    fits = fits[fits["seed"] == fits["seed"].min()]
    if fits.empty:
        return plots.placeholder(NOT_RUN)
    columns = 3 if len(fits) > 4 else 2
    figure, axes = panels(len(fits), columns, height=0.45 + 4.4 / columns, extra=0)
    for axis, (index, fit) in zip(axes, fits.iterrows(), strict=True):
        image = _draw_regions(axis, results, results.records[int(index)])
        method = legend_name(fit["label" if fit["own_bound"] else "algorithm"], fit["stochastic"])
        stumps = f", {fit['n_voters']} stumps" if fits["n_voters"].nunique() > 1 else ""
        kind = "certificate" if fit["certified"] else "uncertified bound"
        numbers = f"{kind} {fit['bound']:.3f}, test error {fit['test_risk']:.3f}"
        axis.set_title(method + stumps, pad=14)
        axis.text(0.5, 1.02, numbers, size=7, ha="center", va="bottom", transform=axis.transAxes)
    if fits["stochastic"].any():
        label = "Chance of predicting the lower moon"
        figure.colorbar(image, ax=axes, label=label, ticks=[0, 0.5, 1], shrink=0.6, pad=0.015)
    return figure


def _draw_regions(axis: Axes, results: Results, record: dict) -> AxesImage:
    settings, vote = record["settings"], Vote.from_dict(record["vote"])
    task = load_task(settings["dataset"], settings["seed"], results.data)
    low, high = task.X_train.min(axis=0) - 0.15, task.X_train.max(axis=0) + 0.15
    mesh = np.stack(np.meshgrid(*np.linspace(low, high, _PIXELS).T), axis=-1).reshape(-1, 2)
    chance = chance_of_second_class(vote, votes_on(settings, results.data, mesh))
    image = axis.imshow(
        chance.reshape(_PIXELS, _PIXELS),
        _SHADES,
        vmin=0,
        vmax=1,
        origin="lower",
        extent=(low[0], high[0], low[1], high[1]),
        aspect="auto",
        interpolation="none",
    )
    for label, (colour, marker) in zip(task.classes, _POINTS, strict=True):
        x, y = task.X_train[task.y_train == label].T
        axis.scatter(x, y, s=2.5, c=colour, marker=marker, linewidths=0)
    axis.set(xticks=[], yticks=[])
    axis.spines[:].set_visible(True)
    return image


def chance_of_second_class(vote: Vote, votes: np.ndarray) -> np.ndarray:
    # Stumps cut the plane into few cells, so few rows are distinct.
    as_bytes = np.ascontiguousarray(votes).view(f"V{votes[0].nbytes}").ravel()
    _, first, cell = np.unique(as_bytes, return_index=True, return_inverse=True)
    if vote.alpha is None:
        return (vote.predict(votes[first]) == vote.classes[1]).astype(float)[cell]
    against, in_favour = vote.alpha.sum() * vote.shares(votes[first]).T
    return tail(against, in_favour, 0)[cell]


def against_stumps(fits: pd.DataFrame) -> Figure:
    if fits.empty:
        return plots.placeholder(NOT_RUN)
    figure, [axes] = plots.new_figure(1, len(_CURVES), (WIDTH, 2.8))
    means = over_seeds(fits, ["algorithm", "n_voters"])
    counts = sorted(fits["n_voters"].unique())
    for axis, (column, title) in zip(axes, _CURVES.items(), strict=True):
        for algorithm, curve in means.groupby("algorithm", sort=False):
            look, stochastic = style(str(algorithm)), curve["stochastic"].any()
            n, mean, spread = curve["n_voters"], curve[column], curve[f"{column}_sd"]
            label = legend_name(str(algorithm), stochastic)
            axis.plot(n, mean, "--" if stochastic else "-", label=label, ms=3, lw=1, **look)
            axis.fill_between(
                n, mean - spread, mean + spread, color=look["color"], alpha=0.2, linewidth=0
            )
        axis.set(xscale="log", title=title, xlabel="Stumps")
        axis.set_xticks(counts, minor=True, labels=[])
        powers = [count for count in counts if count & (count - 1) == 0]
        axis.set_xticks(powers, list(map(str, powers)))
    axes[1].sharey(axes[0])
    axes[2].set_ylim(0, 1.03)
    plots.legend_below(figure, axes[0], columns=5)
    return figure
