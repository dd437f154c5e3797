"""One claim: a rate among the rows that meet a condition, with its bound."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.core.bounds.gaffke import gaffke
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import round_up
from selfbound.core.claims.outputs import Outputs

# A rate that should be high is bounded through the failures that lower it.
AT_MOST = ("error", "answered_error")


def outcomes(
    quantity: str, outputs: Outputs, truth: Array, positive: int | None
) -> tuple[Array, Array]:
    """Which rows the quantity is about, and which rows count against it."""
    wrong, every = outputs.predicted != truth, np.ones(len(truth), dtype=bool)
    if quantity in ("coverage", "answered_error"):
        assert outputs.answered is not None
        return (every, ~outputs.answered) if quantity == "coverage" else (outputs.answered, wrong)
    flagged = outputs.predicted == positive
    return {
        "error": (every, wrong),
        "sensitivity": (truth == positive, wrong),
        "specificity": (truth != positive, flagged),
        "precision": (flagged, wrong),
    }[quantity]


@dataclass(frozen=True)
class Tally:
    """``units[k]`` subjects (or single rows) failed on ``failed[k]`` of their ``rows[k]`` rows."""

    failed: Array
    rows: Array
    units: Array

    @classmethod
    def of(cls, included: Array, failed: Array, subjects: Array | None) -> "Tally":
        """A subject with no included row is left out."""
        if subjects is None:
            return cls.of_rows(int((included & failed).sum()), int(included.sum()))
        rows = np.bincount(subjects[included])
        failures = np.bincount(subjects[included & failed], minlength=len(rows))
        base = len(included) + 1
        pairs, units = np.unique((rows * base + failures)[rows > 0], return_counts=True)
        return cls(pairs % base, pairs // base, units)

    @classmethod
    def of_rows(cls, failed: int, n_rows: int) -> "Tally":
        units = np.array([n_rows - failed, failed])
        return cls(np.arange(2)[units > 0], np.ones(2, int)[units > 0], units[units > 0])

    @property
    def n_units(self) -> int:
        return int(self.units.sum())

    @property
    def mean(self) -> float:
        return float(self.units @ (self.failed / self.rows)) / self.n_units

    def limit(self, delta: float) -> float:
        """The mean rate of failures is at most this, with probability 1 − δ."""
        if not self.n_units:
            return 1.0
        return min(1.0, round_up(gaffke(self.failed / self.rows, self.units, delta)))

    def scaled(self, factor: int) -> "Tally":
        return Tally(self.failed, self.rows, self.units * factor)


def stated(quantity: str, failure_rate: float) -> float:
    return failure_rate if quantity in AT_MOST else 1 - failure_rate


def claim(
    quantity: str, where: dict[str, Any], tally: Tally, delta: float, limit: float | None = None
) -> dict[str, Any]:
    """As the certificate records it. ``limit`` replaces the tally's own where that is not valid."""
    n_rows = int(tally.units @ tally.rows)
    among_rows = int(tally.units @ tally.failed) / max(n_rows, 1)
    return {
        "quantity": quantity,
        "where": where,
        "side": "at most" if quantity in AT_MOST else "at least",
        "bound": stated(quantity, tally.limit(delta) if limit is None else limit),
        "observed": stated(quantity, tally.mean) if n_rows else None,
        "n_units": tally.n_units,
        "delta": delta,
        "observed_among_rows": stated(quantity, among_rows) if n_rows else None,
        "n_rows": n_rows,
        "tally": np.column_stack([tally.failed, tally.rows, tally.units]).tolist(),
    }
