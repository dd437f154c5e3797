"""Every certificate for one deterministic vote, on the C-bound paper's tasks and trees."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from selfbound.experiments.results.folder import Results
from selfbound.rendering import plots
from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.averages import METRICS, over_repeats, over_tasks
from selfbound.reports.followups.figures import NOT_RUN, WIDTH
from selfbound.reports.followups.table import name, named_fits


def ladder_fits(results: Results) -> pd.DataFrame:
    fits = named_fits(results, "ladder")
    return fits[fits["certified"] & ~fits["stochastic"]].rename(columns={"dataset_title": "task"})


def rungs(fits: pd.DataFrame) -> pd.DataFrame:
    """Each method's means, from the highest certificate down.

    Draws are averaged. Taking the best of them would void its certificate.
    """
    means = over_tasks(fits, ["certifier"])[list(METRICS)]
    return means.sort_values("bound", ascending=False, kind="stable")


def ladder_table(fits: pd.DataFrame) -> Table:
    rows = [
        [_name(str(key)), key, "deterministic", *(Cell(x, f"{x:.4f}") for x in rung)]
        for key, rung in rungs(fits).iterrows()
    ]
    return Table(
        "ladder",
        f"Means over {fits['task'].nunique()} task(s), on the paper's splits and trees",
        ["Name", "Method", "Covers", "Certificate", "Test risk"],
        rows,
        notes=_notes(fits),
    )


def by_task_table(fits: pd.DataFrame) -> Table:
    means = over_repeats(fits, ["certifier", "task"])["bound"]
    bounds = means.unstack().reindex(rungs(fits).index, columns=fits["task"].unique())
    rows = [[_name(str(key)), *row] for key, row in bounds.iterrows()]
    title = "The certificate on each task"
    return Table("ladder_by_task", title, ["Name", *bounds.columns], rows, notes=_notes(fits))


def ladder_figure(fits: pd.DataFrame) -> Figure:
    means = rungs(fits)
    if means.empty:
        return plots.placeholder(NOT_RUN)
    figure, [[axis]] = plots.new_figure(size=(WIDTH, 1 + 0.2 * len(means)))
    places = np.arange(len(means))
    bars = axis.barh(places, means["bound"], 0.74, color="#BBDDF2", label="Certificate")
    axis.barh(places, means["test_risk"], 0.74, color=plots.COLOURS[1], label="(Test risk)")
    texts = [f"{bound:.3f}  ({risk:.3f})" for bound, risk in means.to_numpy()]
    axis.bar_label(bars, texts, size=7, padding=3)
    axis.set_yticks(places, [plots.plain(_name(key)) for key in means.index], size=8)
    axis.tick_params("y", length=0)
    n_tasks = fits["task"].nunique()
    axis.set(ylim=(len(means) - 0.4, -0.6), xlabel=f"Error rate, mean over {n_tasks} tasks")
    axis.margins(x=0.18)
    axis.legend(loc="lower right")
    return figure


def _name(key: str) -> str:
    """Readers come from the first paper, so its name for a method is kept beside the later one."""
    return (
        name(key) if method_name(key) in (key, name(key)) else f"{name(key)} ({method_name(key)})"
    )


def _notes(fits: pd.DataFrame) -> list[str]:
    draws = fits.groupby("certifier")["draw"].nunique()
    return [
        "Every row certifies one deterministic vote, with a δ of its own, clipped at 1. Hold-out "
        "keeps uniform weights; Gao–Zhou and Biggs–Guedj+ certify those of Dirichlet margin.",
        *(
            f"{_name(str(key))} is the mean of {count} draws, none of them selected."
            for key, count in draws[draws > 1].items()
        ),
    ]
