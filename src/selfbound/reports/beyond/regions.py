"""When do regions pay?"""

from pathlib import Path

import pandas as pd

from selfbound.rendering import plots
from selfbound.rendering.page import Block, Figure
from selfbound.rendering.tables import Table
from selfbound.reports.averages import (
    MEAN_AND_SD,
    METRICS,
    by_seed,
    clipping_notes,
    mean_cells,
    over_repeats,
)

_GAIN = 0.05
_METHOD = (
    "A small tree, grown on the voters' rows, cuts the input space into K regions. Each region has "
    "its own copy of every stump, and so its own weights. Regions are said to pay where the best "
    f"K above 1 lowers the certificate of K = 1 by more than {_GAIN:.0%} on every seed."
)


def blocks(fits: pd.DataFrame, folder: Path, digits: int) -> list[Block]:
    table, caption = _table(fits, digits), "Certificates (solid) and test risks (dotted) against K."
    return [_METHOD, _findings(fits, digits), Figure(_figure(fits, folder), caption), table]


def answer(fits: pd.DataFrame) -> str:
    places: dict[str, list[str]] = {}
    for (task, learner), own in fits.groupby(["task", "learner"], sort=False):
        if (paid := _pays(by_seed(own, "K", "bound"))) is not None:
            places.setdefault(str(learner).rstrip("†*"), []).extend([str(task)] * paid)
    parts = [f"for {name} on {', '.join(tasks) or 'no task'}" for name, tasks in places.items()]
    return f"Regions pay {'; '.join(parts)}." if parts else ""


def _pays(bounds: pd.DataFrame) -> bool | None:
    if 1 not in bounds or bounds.shape[1] < 2 or bounds.empty:
        return None
    return bool((bounds.drop(columns=1).min(axis=1) < (1 - _GAIN) * bounds[1]).all())


def _findings(fits: pd.DataFrame, digits: int) -> list[str]:
    findings = []
    for (task, learner), own in fits.groupby(["task", "learner"], sort=False):
        bounds = by_seed(own, "K", "bound")
        if (paid := _pays(bounds)) is not None:
            findings.append(
                f"{task} ({own['m'].max():,} certifying rows), {learner}: "
                f"{bounds[1].mean():.{digits}f} with one region, and "
                f"{bounds.drop(columns=1).min(axis=1).mean():.{digits}f} with the best K above 1. "
                f"Regions {'pay' if paid else 'do not pay'}."
            )
    return findings


def _table(fits: pd.DataFrame, digits: int) -> Table:
    learners, means = (
        list(fits["learner"].unique()),
        mean_cells(fits, ["task", "K", "learner"], digits),
    )
    # Choosing K by its certificate is a union over all K, so their deltas add up.
    lowest = fits.loc[fits.groupby(["task", "learner", "seed", "draw"])["bound"].idxmin()]
    means |= mean_cells(lowest.assign(K="best", repeat="best"), ["task", "K", "learner"], digits)
    rows = []
    for task, own in fits.groupby("task", sort=False):
        choices = [(K, own["delta"].max()) for K in sorted(own["K"].unique())]
        for K, delta in [*choices, ("best", min(1, sum(delta for _, delta in choices)))]:
            numbers = [cell for learner in learners for cell in means[task, K, learner].values()]
            rows.append([task, str(K), f"{delta:g}", *numbers])
    note = "The best K is that of the lowest certificate of each seed. Its δ is the sum over all K."
    return Table(
        "regions",
        "Stumps with a weight vector for each of K regions",
        ["Task", "K", "δ", *list(METRICS.values()) * len(learners)],
        rows,
        groups=["", "", "", *(name for name in learners for _ in METRICS)],
        notes=[MEAN_AND_SD, note, *clipping_notes(fits)],
    )


def _figure(fits: pd.DataFrame, folder: Path) -> Path:
    tasks, learners = fits["task"].unique(), list(fits["learner"].unique())
    figure, axes = plots.new_figure(1, len(tasks), (max(4.5, 2.3 * len(tasks)), 2.7))
    for axis, task in zip(axes[0], tasks, strict=True):
        of_task = fits[fits["task"] == task]
        for learner, own in of_task.groupby("learner", sort=False):
            means = over_repeats(own, ["K"]).sort_index()
            look, name = plots.style(1 + learners.index(learner)), plots.plain(learner)
            axis.plot(means["bound"], label=f"{name}, certificate", **look)
            look |= {"linestyle": ":", "fillstyle": "none"}
            axis.plot(means["test_risk"], label=f"{name}, test risk", **look)
        axis.set_xscale("log", base=2)
        axis.set_xticks(ticks := sorted(of_task["K"].unique()), map(str, ticks))
        axis.set(xlabel="Regions, K", ylim=(0, None))
        axis.set_title(plots.plain(f"{task}, {of_task['m'].max():,} rows"))
    axes[0, 0].set_ylabel("Risk")
    plots.legend_below(figure, axes[0, 0], columns=4 if len(tasks) > 2 else 2)
    return plots.save(figure, folder, "regions", clipping_notes(fits))
