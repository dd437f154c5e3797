"""Is a bound violated significantly more often than δ? The target and the command both ask here."""

from dataclasses import dataclass

import pandas as pd
from scipy.stats import binom

HOLDS, REFUTED, INCONCLUSIVE = "holds", "refuted", "inconclusive"


@dataclass(frozen=True)
class Verdict:
    """``cells`` has a row for each case, population and δ. Each is tested at ``level``.

    The cases of the grid ``methods`` should hold, and those of ``faults`` should be caught.
    """

    cells: pd.DataFrame
    level: float

    @classmethod
    def of(cls, table: pd.DataFrame, false_alarm: float) -> "Verdict":
        """Exact one-sided binomial tests, with Bonferroni's correction over the methods' cells."""
        level = false_alarm / max(1, (table["grid"] == "methods").sum())
        law = binom(table["redraws"], table["delta"])
        p_values, fewest = law.sf(table["violations"] - 1), law.isf(level) + 1
        cells = table.assign(
            rate=table["violations"] / table["redraws"].clip(lower=1),
            p_value=p_values,
            # Written so that a missing count is flagged too.
            flagged=~(p_values > level),
            fewest_flagged=fewest,
            # Otherwise a bound that fails on every redraw would pass.
            has_power=table["delta"] ** table["redraws"] <= level,
        )
        return cls(cells, level)

    def of_grid(self, grid: str) -> pd.DataFrame:
        return self.cells[self.cells["grid"] == grid]

    def findings(self, grid: str) -> dict[str, str]:
        """For each case: refuted, holds, or inconclusive for lack of redraws."""
        return {
            str(case): (
                REFUTED
                if cells["flagged"].any()
                else HOLDS
                if cells["has_power"].all()
                else INCONCLUSIVE
            )
            for case, cells in self.of_grid(grid).groupby("case", sort=False)
        }

    def cases(self, grid: str, finding: str) -> list[str]:
        return [case for case, found in self.findings(grid).items() if found == finding]

    @property
    def failures(self) -> list[str]:
        found = {
            "Violated significantly more often than δ": self.cases("methods", REFUTED),
            "Planted faults that were not caught": self.cases("faults", HOLDS),
        }
        return [f"{what}: {'; '.join(cases)}." for what, cases in found.items() if cases]

    @property
    def untested(self) -> list[str]:
        cases = [*self.cases("methods", INCONCLUSIVE), *self.cases("faults", INCONCLUSIVE)]
        if self.of_grid("methods").empty:
            return ["No case is in a grid labelled methods."]
        few = "So few redraws could not refute even a bound that always fails. Ask for more of"
        return [f"{few}: {'; '.join(cases)}."] if cases else []

    @property
    def headline(self) -> str:
        word = "failed" if self.failures else "is inconclusive" if self.untested else "passed"
        return f"The audit {word}."

    def __str__(self) -> str:
        if self.failures or self.untested:
            return " ".join([self.headline, *self.failures, *self.untested])
        return (
            f"{self.headline} In {self.of_grid('methods')['redraws'].sum():,} redraws, none of "
            f"{len(self.cases('methods', HOLDS))} ways to certify was violated significantly "
            f"more often than δ, and all {len(self.cases('faults', REFUTED))} planted faults were "
            "caught."
        )
