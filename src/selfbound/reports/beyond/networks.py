"""Networks beside published certificates, and whether the C-bound makes their heads diverse."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.ticker import LogLocator

from selfbound.rendering import plots
from selfbound.rendering.page import Block, Figure
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.averages import MEAN_AND_SD, by_seed, clipping_notes, mean_cells

Published = Mapping[str, Mapping[str, float]]  # each source's certificate for each data set

_BASELINE = "cross_entropy"
_RATES = {"disagreement": "Disagreement", "gibbs_risk": "Gibbs risk", "test_risk": "Test risk"}
_METHOD = (
    "One network is trained on the voters' rows, together with the weights of its heads. On the "
    "other rows each head is a voter, and the trained weights are the prior. Each certificate "
    "holds on its own: to take the lowest of a row, add up their δ. Auto is the best of three "
    "that already share theirs."
)
_OTHERS = (
    "The published certificates are of other networks and splits. Those of Pick-to-Learn are the "
    "best of a grid, recomputed by the formula of its authors' erratum of December 2025."
)
_USEFUL = (
    "The heads are called usefully diverse if, on every seed, they disagree more than after "
    "cross-entropy, and the vote with the trained weights also has a lower hold-out bound."
)


def blocks(fits: pd.DataFrame, published: Published, folder: Path, digits: int) -> list[Block]:
    learners, means = list(fits["learner"].unique()), mean_cells(fits, ["task", "learner"], digits)
    rows, points = [], {}
    for task, own in fits.groupby("task", sort=False):
        theirs = {name: each.get(own["dataset"].iloc[0]) for name, each in published.items()}
        ours = {name: means[task, name]["bound"] for name in learners}
        risk = means[task, own["learner"].iloc[0]]["test_risk"]
        sizes = [own["seed"].nunique(), int(own["m"].max()), f"{own['delta'].max():g}"]
        printed = [Cell(value, f"{value:.4f}" if value else None) for value in theirs.values()]
        rows.append([task, *sizes, risk, *ours.values(), *printed])
        points[task] = {"Test risk": risk.value} | {k: c.value for k, c in ours.items()} | theirs
    table = Table(
        "networks",
        "The heads of a network as voters, beside published certificates",
        ["Task", "Seeds", "Rows", "δ", "Test risk", *learners, *published],
        rows,
        groups=[*[""] * 5, *["Certificate"] * len(learners), *["Published"] * len(published)],
        notes=[
            MEAN_AND_SD,
            "The test risk is that of a row's first certified vote.",
            _OTHERS,
            *clipping_notes(fits),
        ],
    )
    path = _dots(points, set(published), folder, "networks", clipping_notes(fits))
    return [_METHOD, Figure(path, "Our certificates, and published ones in black."), table]


def loss_blocks(fits: pd.DataFrame, folder: Path, digits: int) -> list[Block]:
    learners = list(fits["learner"].unique())
    means = mean_cells(fits, ["task", "loss", "learner"], digits, ["bound", *_RATES])
    rows, points = [], {}
    for (task, loss), own in fits.groupby(["task", "loss"], sort=False):
        first = means[task, loss, own["learner"].iloc[0]]
        cells = {words: first[rate] for rate, words in _RATES.items()}
        cells |= {name: means[task, loss, name]["bound"] for name in learners}
        rows.append([task, loss, *cells.values()])
        points[f"{task}, {loss}"] = {name: each.value for name, each in cells.items()}
    note = (
        f"The rates are those of the weights of {learners[0]}; disagreement and Gibbs risk are "
        "taken on the certifying rows."
    )
    table = Table(
        "diversity",
        "The same network, trained on different losses",
        ["Task", "Loss", *_RATES.values(), *learners],
        rows,
        groups=[*[""] * (2 + len(_RATES)), *["Certificate"] * len(learners)],
        notes=[MEAN_AND_SD, note, *clipping_notes(fits)],
    )
    path = _dots(points, set(), folder, "diversity", clipping_notes(fits))
    findings = [text for _, text in _comparisons(fits, digits)]
    return [_USEFUL, findings, Figure(path, "Rates and certificates under each loss."), table]


def answer(fits: pd.DataFrame) -> str:
    if not (useful := [holds for holds, _ in _comparisons(fits, 0)]):
        return ""
    return (
        f"Training on a bound made the heads usefully diverse in {sum(useful) or 'none'} of "
        f"{len(useful)} comparisons."
    )


def _comparisons(fits: pd.DataFrame, digits: int) -> list[tuple[bool, str]]:
    found = []
    for task, own in fits[fits["algorithm"] == "holdout"].groupby("task", sort=False):
        apart, bounds = (by_seed(own, "loss", metric) for metric in ("disagreement", "bound"))
        for loss in apart.columns.drop(_BASELINE) if _BASELINE in apart and len(apart) else ():
            more, lower = apart[loss] > apart[_BASELINE], bounds[loss] < bounds[_BASELINE]
            before, after = (
                [f"{each[name].mean():.{digits}f}" for each in (apart, bounds)]
                for name in (_BASELINE, loss)
            )
            useful = bool(more.all() and lower.all())
            text = (
                f"{task}, {loss}: {'yes' if useful else 'no'}. The disagreement goes from "
                f"{before[0]} to {after[0]}, and rises {_on_seeds(more)}. The hold-out bound goes "
                f"from {before[1]} to {after[1]}, and falls {_on_seeds(lower)}."
            )
            found.append((useful, text))
    return found


def _on_seeds(holds: pd.Series) -> str:
    return f"on {holds.sum()} of {len(holds)} seeds"


def _dots(
    points: Mapping[Any, Mapping[str, float | None]],
    theirs: set[str],
    folder: Path,
    name: str,
    notes: list[str],
) -> Path:
    """A line for each key, and on it a mark for each series."""
    values = pd.DataFrame(points, dtype=float).T.dropna(axis=1, how="all")
    figure, ((axis,),) = plots.new_figure(size=(6.5, 1.3 + 0.36 * len(values)))
    for index, series in enumerate(values):
        look = plots.style(index) | {"linestyle": "", "markersize": 5}
        if series in theirs:
            look["color"] = "black"
        if series in _RATES.values():
            look["fillstyle"] = "none"
        # A little apart, so that equal values do not hide one another.
        heights = [row + 0.08 * (index - values.shape[1] / 2 + 0.5) for row in range(len(values))]
        axis.plot(values[series], heights, label=plots.plain(series), **look)
    axis.set_xscale("log")
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.xaxis.set_major_formatter("{x:g}")
    axis.minorticks_off()
    axis.set_yticks(range(len(values)), map(plots.plain, values.index))
    axis.grid(color="0.92")
    axis.set(ylim=(len(values) - 0.5, -0.5), xlabel="Mean over the seeds", axisbelow=True)
    plots.legend_below(figure, axis, columns=plots.key_columns(values.columns, 6.5, 8))
    return plots.save(figure, folder, name, notes)
