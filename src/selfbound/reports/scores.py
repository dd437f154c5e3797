"""Methods that met the same tasks and seeds, and the tables that compare them."""

from dataclasses import dataclass, field
from functools import cached_property
from math import comb

import pandas as pd

from selfbound.rendering.tables import Cell, Table
from selfbound.reports import statistics
from selfbound.reports.fits import METRICS, Fits, footnotes, over_repeats
from selfbound.reports.spread import Spread

NO_TESTS = (
    "Ranks and tests of significance are left out: they compare two or more methods over two or "
    "more tasks."
)


@dataclass(frozen=True)
class Scores:
    """A setting of the data makes another task, and any other setting another method."""

    fits: Fits
    spread: Spread = field(default_factory=Spread)
    digits: int = 4

    @property
    def level(self) -> float:
        return self.spread.level

    @cached_property
    def table(self) -> pd.DataFrame:
        fits = self.fits.clipped().in_order(self.fits.keys("dataset", "algorithm", "shared"))
        return fits.named(task=fits.keys("dataset"), label=fits.keys("algorithm", "shared"))

    @cached_property
    def _seeds(self) -> pd.DataFrame:
        return over_repeats(self.table, ["task", "seed", "label"]).dropna(subset="bound")

    def paired(self, metric: str) -> pd.DataFrame:
        """A column for each label, and a row for each task and seed that all of them completed."""
        seeds = self._seeds.reset_index()
        wide = seeds.pivot(index=["task", "seed"], columns="label", values=metric)
        return wide[list(seeds["label"].unique())].dropna()

    def task_means(self, metric: str) -> pd.DataFrame:
        return self.paired(metric).groupby("task").mean()

    def seed_means(self, metric: str) -> pd.DataFrame:
        return self.paired(metric).groupby("seed").mean()

    @property
    def testable(self) -> bool:
        return min(self.task_means("bound").shape) > 1

    def means(self) -> pd.DataFrame:
        """For each label, lowest certificate first: means, margins, ranks and the Pareto front."""
        columns = {}
        for metric in METRICS:
            columns[metric], columns[f"{metric}_margin"] = over_tasks(
                self.paired(metric), self.spread
            )
            columns[f"{metric}_rank"] = statistics.average_ranks(self.task_means(metric))
        means = pd.DataFrame(columns).sort_values("bound", kind="stable")
        return means.assign(front=statistics.on_pareto_front(means[list(METRICS)].to_numpy()))

    def means_table(self) -> Table:
        settings = self.fits.settings("shared", "algorithm")
        index_of = dict(zip(self.table["label"], self.table.index, strict=True))
        each_task = over_repeats(self.table, ["task", "label"], ["seconds"])
        seconds = each_task["seconds"].groupby("label").mean()
        rows = []
        for label, mean in self.means().iterrows():
            row = self._names(index_of[label], ["algorithm", *settings])
            for metric in METRICS:
                rank = mean[f"{metric}_rank"]
                row += [
                    *self.cells(mean[metric], mean[f"{metric}_margin"]),
                    Cell(rank, f"{rank:.1f}"),
                ]
            rows.append([*row, bool(mean["front"]), seconds[label]])
        n_tasks, n_seeds = len(self.task_means("bound")), len(self.seed_means("bound"))
        return Table(
            "means",
            f"Means over the tasks, of methods with a bound (tasks: {n_tasks}, seeds: {n_seeds})",
            ["Method", *settings, *[*self.headings, "rank"] * 2, "Pareto front", "Seconds"],
            rows,
            groups=metric_groups(1 + len(settings), 3, 2),
            notes=[self.note("seeds"), *footnotes([str(row[0]) for row in rows])],
            stub=1 + len(settings),
        )

    def by_task_table(self) -> Table:
        settings, table = self.fits.settings(), self.table
        means, rows = over_repeats(table, ["task", "label"]), []
        firsts = table.drop_duplicates(["task", "label"]).index
        for index, mean in zip(firsts, means.to_dict("records"), strict=True):
            n_seeds = mean["count"] if mean["unit"] == "seeds" else 1
            names = self._names(index, ["dataset", "algorithm", *settings])
            rows.append([*names, *self.numbers(mean), n_seeds])
        drawn = (means["unit"] == "draws") & (means["count"] > 1)
        units = "seeds (over the draws, where there is one seed)" if drawn.any() else "seeds"
        return Table(
            "by_task",
            "Means over the seeds, for each task",
            ["Task", "Method", *settings, *self.headings * 2, "Seeds"],
            rows,
            groups=metric_groups(2 + len(settings), 2, 1),
            notes=[self.note(units), *footnotes([str(row[1]) for row in rows])],
            stub=2 + len(settings),
        )

    def tests_table(self) -> Table:
        rows = [
            [quantity, *test, bool(test.p_holm < self.level)]
            for metric, quantity in (METRICS.items() if self.testable else ())
            for test in statistics.pairwise_tests(self.task_means(metric)).itertuples(index=False)
        ]
        notes = [f"Two-sided and exact, at level {self.level:g} over all pairs of a quantity."]
        n_tasks, n_methods = self.task_means("bound").shape
        if comb(n_methods, 2) * 2.0 ** (1 - n_tasks) >= self.level:
            notes.append(f"With {n_tasks} tasks no difference can be significant, however large.")
        return Table(
            "tests",
            "Paired signed-rank tests over the task means",
            ["Quantity", "Lower", "Higher", "Mean difference", "p", "Holm's p", "Significant"],
            rows,
            notes=notes if self.testable else [NO_TESTS],
        )

    @property
    def headings(self) -> list[str]:
        return ["mean", "s.d." if self.spread.kind == "sd" else "±"]

    def numbers(self, mean: dict) -> list[Cell]:
        """The mean and the spread of each metric, from a row of `over_repeats`."""
        widths = {m: float(self.spread.width(mean[f"{m}_sd"], mean["count"])) for m in METRICS}
        return [cell for metric in METRICS for cell in self.cells(mean[metric], widths[metric])]

    def cells(self, *values: float) -> list[Cell]:
        return [Cell(x, f"{x:.{self.digits}f}" if pd.notna(x) else None) for x in values]

    def note(self, units: str) -> str:
        spread = (
            "s.d. is the standard deviation" if self.spread.kind == "sd" else f"± is {self.spread}"
        )
        return (
            f"Certificates are clipped at 1. {spread} over the {units}: the effect of the split "
            "and the voters, not of new data."
        )

    def _names(self, index: int, keys: list[str]) -> list[Cell]:
        texts, values = self.fits.texts, self.fits.table
        return [
            Cell(
                (values if self.fits.is_number(key) else texts).at[index, key], texts.at[index, key]
            )
            for key in keys
        ]


def over_tasks(seeds: pd.DataFrame, spread: Spread) -> tuple[pd.Series, pd.Series]:
    """Each column's mean over the tasks, and its spread, from a row for each task and seed.

    Tasks count equally. Only a seed that every task has gives a mean to take the spread of.
    """
    tasks, by_seed = seeds.groupby("task").mean(), seeds.groupby("seed")
    whole = (by_seed.size() == len(tasks)).all()
    sds = by_seed.mean().std() if whole else pd.Series(float("nan"), seeds.columns)
    return tasks.mean(), pd.Series(spread.width(sds, by_seed.ngroups), seeds.columns)


def metric_groups(before: int, width: int, after: int) -> list[str]:
    quantities = [quantity for quantity in METRICS.values() for _ in range(width)]
    return [""] * before + quantities + [""] * after
