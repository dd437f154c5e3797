"""Methods that met the same tasks and seeds, and the tables that compare them."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering.formulas import printed_length
from selfbound.rendering.tables import Cell, Table
from selfbound.reports import statistics
from selfbound.reports.averages import (
    METRICS,
    Spread,
    clipping_notes,
    over_repeats,
    over_tasks,
    paired,
)
from selfbound.reports.fits import Fits

_LONGEST_HEADING = 16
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

    @classmethod
    def of(cls, fits: Fits, options: ReportOptions) -> "Scores":
        return cls(fits, Spread.of(options), options.digits or cls.digits)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every fit, with its ``task`` and the ``label`` of its method, and its bound clipped."""
        fits = self.fits.clipped().in_order(self.fits.keys("dataset", "algorithm", "shared"))
        return fits.named(task=fits.keys("dataset"), label=fits.keys("algorithm", "shared"))

    @cached_property
    def compared(self) -> pd.DataFrame:
        """The fits with a bound, on the tasks and seeds that all of their methods completed."""
        table = self.table
        gaps = table["bound"].isna().groupby([table["task"], table["seed"], table["label"]])
        return paired(table[~gaps.transform("any").astype(bool)], "label")

    @cached_property
    def comparisons(self) -> dict[str, statistics.Comparison]:
        """For each metric."""
        means = over_repeats(self.compared, ["task", "label"]).reset_index()
        labels = list(self.compared["label"].unique())
        return {
            metric: statistics.Comparison(
                means.pivot(index="task", columns="label", values=metric)[labels], self.spread.level
            )
            for metric in METRICS
        }

    @property
    def quantities(self) -> dict[str, str]:
        """The printed name of each metric. A bound of the user's own is no certificate."""
        return METRICS | {"bound": "Bound"} if self.fits.table["own_bound"].any() else METRICS

    @property
    def testable(self) -> bool:
        return min(self.compared["task"].nunique(), self.compared["label"].nunique()) > 1

    @property
    def caveats(self) -> list[str]:
        """What is done to the fits before they are compared."""
        notes = clipping_notes(self.compared)
        if lost := self.table["task"].nunique() - self.compared["task"].nunique():
            notes.append(f"Tasks that some method lacks are left out: {lost}.")
        return notes

    @cached_property
    def means(self) -> pd.DataFrame:
        """For each label, lowest bound first: means, their widths, ranks and the Pareto front."""
        means = self.spread.added_to(over_tasks(self.compared, ["label"]))
        ranks = {f"{metric}_rank": each.ranks for metric, each in self.comparisons.items()}
        means = means.assign(**ranks).sort_values("bound", kind="stable")
        return means.assign(front=statistics.on_pareto_front(means[list(METRICS)]))

    def means_table(self) -> Table:
        settings = self.fits.settings("shared", "algorithm")
        index_of = dict(zip(self.table["label"], self.table.index, strict=True))
        seconds = over_tasks(self.compared, ["label"], ["seconds"])["seconds"]
        rows = []
        for label, mean in self.means.iterrows():
            row = self._names(index_of[label], ["algorithm", *settings])
            for metric in METRICS:
                rank = Cell(mean[f"{metric}_rank"], f"{mean[f'{metric}_rank']:.1f}")
                row += [*self.cells(mean[metric], mean[f"{metric}_width"]), rank]
            rows.append([*row, bool(mean["front"]), seconds[label]])
        n_tasks, n_seeds = (self.compared[key].nunique() for key in ("task", "seed"))
        return Table(
            "means",
            f"Means over the tasks, of methods with a bound (tasks: {n_tasks}, seeds: {n_seeds})",
            ["Method", *settings, *[*self.headings, "rank"] * 2, "Pareto front", "Seconds"],
            rows,
            groups=self.groups(1 + len(settings), 3, 2),
            notes=[self.note("seeds"), *self.caveats],
        )

    def by_task_table(self) -> Table:
        settings, table = self.fits.settings(), self.table
        means, rows = self.spread.added_to(over_repeats(table, ["task", "label"])), []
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
            groups=self.groups(2 + len(settings), 2, 1),
            notes=[self.note(units), *clipping_notes(table)],
        )

    def wins_table(self) -> Table:
        labels, rows = list(self.means.index), []
        headings = names = labels
        if max(map(printed_length, labels), default=0) > _LONGEST_HEADING:
            headings = [f"({number})" for number in range(1, len(labels) + 1)]
            names = list(map(" ".join, zip(headings, labels, strict=True)))
        for metric, comparison in self.comparisons.items():
            pairs = comparison.pairs[comparison.pairs["significant"]] if self.testable else None
            won = set() if pairs is None else set(zip(pairs["lower"], pairs["higher"], strict=True))
            for label, name in zip(labels, names, strict=True):
                cells = [
                    _tally(comparison.means[label] - comparison.means[rival], (label, rival) in won)
                    if rival != label
                    else Cell(None)
                    for rival in labels
                ]
                rows.append([self.quantities[metric], name, *cells])
        note = (
            "The row's method wins on a task where its mean is lower than the column's. Means that "
            f"agree to {statistics.TIE_DECIMALS} decimals tie. Bold: significantly lower, as in "
            "the table of tests."
        )
        title = f"Wins, ties and losses (tasks: {self.compared['task'].nunique()})"
        notes = [note, *self.caveats]
        return Table("wins", title, ["Quantity", "Method", *headings], rows, notes=notes)

    def tests_table(self) -> Table:
        tested = self.comparisons if self.testable else {}
        rows = [
            [self.quantities[metric], *test[:-1], bool(test.significant)]
            for metric, comparison in tested.items()
            for test in comparison.pairs.itertuples(index=False)
        ]
        method = (
            f"Two-sided and exact. A pair is significant if Holm's p, over all pairs of its "
            f"quantity, is below {self.spread.level:g}; among three or more methods, so must "
            "Friedman's be."
        )
        return Table(
            "tests",
            "Paired signed-rank tests over the task means",
            ["Quantity", "Lower", "Higher", "Mean difference", "p", "Holm's p", "Significant"],
            rows,
            notes=[*self.verdicts, method, *self.caveats] if tested else [NO_TESTS],
        )

    @property
    def verdicts(self) -> list[str]:
        return [
            f"{self.quantities[name]}: {each.verdict}" for name, each in self.comparisons.items()
        ]

    @property
    def headings(self) -> list[str]:
        return ["mean", self.spread.heading]

    def numbers(self, mean: dict) -> list[Cell]:
        """The mean and the width of each metric."""
        return self.cells(*(mean[metric + part] for metric in METRICS for part in ("", "_width")))

    def cells(self, *values: float) -> list[Cell]:
        return [Cell(x, f"{x:.{self.digits}f}" if pd.notna(x) else None) for x in values]

    def groups(self, before: int, width: int, after: int) -> list[str]:
        """Headings above a table in which each metric has ``width`` columns."""
        names = [name for name in self.quantities.values() for _ in range(width)]
        return [""] * before + names + [""] * after

    def note(self, units: str) -> str:
        meaning = "the standard deviation" if self.spread.kind == "sd" else self.spread
        return (
            f"{self.spread.heading} is {meaning} over the {units}: the effect of the split and the "
            "voters, not of new data."
        )

    def _names(self, index: int, keys: list[str]) -> list[Cell]:
        texts, values = self.fits.texts, self.fits.table
        return [
            Cell(
                (values if self.fits.is_number(key) else texts).at[index, key], texts.at[index, key]
            )
            for key in keys
        ]


def _tally(differences: pd.Series, significant: bool) -> Cell:
    wins, ties, losses = statistics.wins_ties_losses(differences)
    more = {"ties": ties, "losses": losses}
    return Cell(wins, f"{wins}/{ties}/{losses}", bold=significant, more=more)
