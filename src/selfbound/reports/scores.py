"""Methods that met the same tasks and seeds, and the tables that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports import statistics

METRICS = {"bound": "Certificate", "test_risk": "Test risk"}
_MARKS = {
    "†": "† No certificate: the method has none, or the protocol breaks its conditions.",
    "*": "* Covers a stochastic vote, not one deterministic vote.",
}


def labelled(fits: pd.DataFrame) -> pd.DataFrame:
    """Clip the bounds at 1, as users get them, and add the printed ``task`` and ``method_name``."""
    certifier = fits["certificate"].where(fits["certificate"] != "own", fits["algorithm"])
    names = pd.Series(
        [
            method_name(name) + ("" if name == learner else f" on {method_name(learner)}")
            for name, learner in zip(certifier, fits["algorithm"], strict=True)
        ],
        fits.index,
        dtype=str,
    )
    names = names.where(fits["certified"].astype(bool), names + "†")
    names = names.where(fits["covers"] != "stochastic vote", names + "*")
    return fits.assign(
        bound=fits["bound"].clip(upper=1),
        task=fits["dataset_title"],
        method_name=names,
        label=names,
    )


def _footnotes(names: Sequence[str]) -> list[str]:
    return [note for mark, note in _MARKS.items() if any(mark in name for name in names)]


def interval(values: pd.Series, level: float) -> list[Cell]:
    mean, margin = statistics.mean_and_margin(values, level)
    return [Cell(x, f"{x:.4f}" if pd.notna(x) else None) for x in (mean, margin)]


@dataclass(frozen=True)
class Scores:
    """`labelled` fits, compared by their ``label``. ``settings`` are columns that tables show."""

    fits: pd.DataFrame
    level: float
    settings: Sequence[str] = ()

    def paired(self, metric: str) -> pd.DataFrame:
        """A column for each label, and a row for each task and seed that all of them completed."""
        certified = self.fits.dropna(subset="bound")
        return certified.pivot_table(metric, ["task", "seed"], "label", sort=False).dropna()

    def task_means(self, metric: str) -> pd.DataFrame:
        return self.paired(metric).groupby("task").mean()

    def seed_means(self, metric: str) -> pd.DataFrame:
        return self.paired(metric).groupby("seed").mean()

    def means(self) -> pd.DataFrame:
        """For each label, lowest certificate first: means, margins, ranks and the Pareto front."""
        columns = {}
        for metric in METRICS:
            seeds = self.seed_means(metric)
            columns[metric] = seeds.mean()
            columns[f"{metric}_margin"] = seeds.apply(
                lambda values: statistics.mean_and_margin(values, self.level)[1]
            )
            columns[f"{metric}_rank"] = statistics.average_ranks(self.task_means(metric))
        means = pd.DataFrame(columns).sort_values("bound", kind="stable")
        return means.assign(front=statistics.on_pareto_front(means[list(METRICS)].to_numpy()))

    def means_table(self) -> Table:
        described = self.fits.drop_duplicates("label").set_index("label")
        seconds = self.fits.groupby("label")["seconds"].mean()
        rows = []
        for label, mean in self.means().iterrows():
            row = [described.loc[label, "method_name"], *self._settings(described.loc[label])]
            for metric in METRICS:
                rank = mean[f"{metric}_rank"]
                row += [
                    *interval(self.seed_means(metric)[label], self.level),
                    Cell(rank, f"{rank:.1f}"),
                ]
            rows.append([*row, bool(mean["front"]), seconds[label]])
        n_tasks, n_seeds = len(self.task_means("bound")), len(self.seed_means("bound"))
        return Table(
            "means",
            f"Means of the methods that give a bound (tasks: {n_tasks}, seeds: {n_seeds})",
            ["Method", *self.settings, *["mean", "±", "rank"] * 2, "Pareto front", "Seconds"],
            rows,
            groups=self._groups(1, 3, 2),
            notes=[self._interval_note(), *_footnotes([str(row[0]) for row in rows])],
        )

    def by_task_table(self) -> Table:
        rows = []
        for _, fits in self.fits.groupby(["task", "label"], sort=False):
            seeds = fits.groupby("seed")[list(METRICS)].mean()
            numbers = [cell for metric in METRICS for cell in interval(seeds[metric], self.level)]
            first = fits.iloc[0]
            names = first[["dataset_title", "method_name"]]
            rows.append([*names, *self._settings(first), *numbers, len(seeds)])
        tasks = list(self.fits["dataset_title"].unique())
        return Table(
            "by_task",
            "Means over the seeds, for each task",
            ["Task", "Method", *self.settings, *["mean", "±"] * 2, "Seeds"],
            sorted(rows, key=lambda row: tasks.index(row[0])),
            groups=self._groups(2, 2, 1),
            notes=[self._interval_note(), *_footnotes(list(self.fits["method_name"].unique()))],
        )

    def tests_table(self) -> Table:
        rows = [
            [quantity, *test, bool(test.p_holm < self.level)]
            for metric, quantity in METRICS.items()
            for test in statistics.pairwise_tests(self.task_means(metric)).itertuples(index=False)
        ]
        return Table(
            "tests",
            "Paired signed-rank tests over the task means",
            ["Quantity", "Lower", "Higher", "Mean difference", "p", "Holm's p", "Significant"],
            rows,
            notes=[f"Two-sided and exact, at level {self.level:g} over all pairs of a quantity."],
        )

    def _settings(self, fit: pd.Series) -> list[Cell]:
        return [Cell(fit[key], setting_text(fit[key])) for key in self.settings]

    def _groups(self, before: int, width: int, after: int) -> list[str]:
        quantities = [quantity for quantity in METRICS.values() for _ in range(width)]
        return [""] * (before + len(self.settings)) + quantities + [""] * after

    def _interval_note(self) -> str:
        return (
            f"Certificates are clipped at 1. ± is half the {100 * (1 - self.level):g}% Student "
            "interval over the seeds: the effect of the split and the voters, not of new data."
        )


def setting_text(value: object) -> str:
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:.10g}"
    return str(value)
