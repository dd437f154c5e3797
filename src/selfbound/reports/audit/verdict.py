"""Is any rate of violations significantly above δ, and was every planted fault caught?"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from scipy.stats import binom

from selfbound.experiments.results.folder import Results
from selfbound.files import write_text
from selfbound.reports.provenance import caveats


@dataclass(frozen=True)
class Verdict:
    """``cells`` has a row for each case, population and δ. Each is tested at ``level``."""

    cells: pd.DataFrame
    level: float

    @classmethod
    def of(cls, table: pd.DataFrame, false_alarm: float) -> "Verdict":
        """Exact one-sided binomial tests, with Bonferroni's correction over the methods' cells."""
        level = false_alarm / max(1, (table["grid"] == "methods").sum())
        law = binom(table["redraws"], table["delta"])
        p_values = law.sf(table["violations"] - 1)
        cells = table.assign(
            rate=table["violations"] / table["redraws"],
            p_value=p_values,
            # Written so that a missing count is flagged too.
            flagged=~(p_values > level),
            flagged_from=(law.isf(level) + 1) / table["redraws"],
        )
        return cls(cells, level)

    def of_grid(self, grid: str) -> pd.DataFrame:
        return self.cells[self.cells["grid"] == grid]

    def cases(self, grid: str, flagged: bool) -> list[str]:
        any_flagged = self.of_grid(grid).groupby("case", sort=False)["flagged"].any()
        return list(any_flagged.index[any_flagged == flagged])

    @property
    def failures(self) -> list[str]:
        found = {
            "Violated significantly more often than δ": self.cases("methods", flagged=True),
            "Planted faults that were not caught": self.cases("faults", flagged=False),
        }
        return [f"{what}: {'; '.join(cases)}." for what, cases in found.items() if cases]

    def __str__(self) -> str:
        if self.failures:
            return " ".join(["The audit failed.", *self.failures])
        return (
            f"The audit passed. In {self.of_grid('methods')['redraws'].sum():,} redraws, none of "
            f"{len(self.cases('methods', flagged=False))} ways to certify was violated "
            "significantly more often than δ, and all "
            f"{len(self.cases('faults', flagged=True))} planted faults were caught."
        )


def verdict_on(results: Results) -> Verdict:
    return Verdict.of(results.table, results.experiment["false_alarm"])


def write(results: Results, files: list[Path]) -> None:
    """A failed audit fails this job, and with it the target."""
    verdict = verdict_on(results)
    if verdict.failures:
        raise SystemExit(f"selfbound: error: {verdict} See {results.folder / 'report.html'}.")
    write_text(files[0], "\n".join([str(verdict), *caveats(results), ""]))
