"""One claim: a rate among the rows that meet a condition, with its bound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from selfbound.core.bounds.gaffke import gaffke
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import round_up
from selfbound.core.claims.outputs import Outputs
from selfbound.core.votes.metadata import Metadata

DIFFERENCE = "error_difference"
# A rate that should be high is bounded through the failures that lower it.
AT_MOST = ("error", "answered_error", DIFFERENCE)


@dataclass(frozen=True)
class Tally:
    """``units[k]`` subjects (or single rows) failed on ``failed[k]`` of their ``rows[k]`` rows.

    In a ``signed`` tally, ``failed`` is the lead in errors over another model, and can be negative.
    """

    failed: Array
    rows: Array
    units: Array
    signed: bool = False

    @classmethod
    def of(cls, included: Array, failed: Array, subjects: Array | None) -> "Tally":
        """A subject with no included row is left out. Whole numbers in ``failed`` are signed."""
        signed, failed = failed.dtype != bool, failed[included].astype(np.int64)
        if subjects is None:
            units = np.bincount(failed + 1, minlength=3)
            kinds = np.flatnonzero(units)
            return cls(kinds - 1, np.ones_like(kinds), units[kinds], signed)
        rows = np.bincount(subjects[included])
        failures = np.bincount(subjects[included], failed).astype(np.int64)
        base = 2 * len(included) + 1
        pairs, units = np.unique((rows * base + rows + failures)[rows > 0], return_counts=True)
        return cls(pairs % base - pairs // base, pairs // base, units, signed)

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

    @property
    def lines(self) -> list[list[int]]:
        """As the certificate records it."""
        return list(np.column_stack([self.failed, self.rows, self.units]).tolist())

    def limit(self, delta: float) -> float:
        """The mean rate of failures is at most this, with probability 1 − δ."""
        if not self.n_units:
            return 1.0
        if self.signed:
            halved = Tally(self.rows + self.failed, 2 * self.rows, self.units)
            return 2 * halved.limit(delta) - 1
        return min(1.0, round_up(gaffke(self.failed / self.rows, self.units, delta)))

    def scaled(self, factor: int) -> "Tally":
        return replace(self, units=self.units * factor)


class HeldOut(NamedTuple):
    """Rows that a predictor never saw. ``truth`` holds positions in ``outputs.classes``."""

    outputs: Outputs
    truth: Array
    metadata: Metadata

    def operating(self, question: dict[str, Any]) -> "HeldOut":
        return self._replace(outputs=self.outputs.operating(question))

    def outcomes(self, quantity: str, positive: Any = None) -> tuple[Array, Array]:
        """Which rows the quantity is about, and which rows count against it."""
        outputs, truth = self.outputs, self.truth
        wrong, every = outputs.predicted != truth, np.ones(len(truth), dtype=bool)
        if quantity == "error":
            return every, wrong
        if quantity == DIFFERENCE:
            return every, wrong.astype(np.int8) - self.errors_against()
        if quantity in ("coverage", "answered_error"):
            assert outputs.answered is not None
            refers = quantity == "coverage"
            return (every, ~outputs.answered) if refers else (outputs.answered, wrong)
        code = outputs.classes.tolist().index(positive)
        return {
            "sensitivity": (truth == code, wrong),
            "specificity": (truth != code, outputs.predicted == code),
            "precision": (outputs.predicted == code, wrong),
        }[quantity]

    def errors_against(self) -> Array:
        """Where the model to compare with is wrong."""
        return self.metadata.against_codes(self.outputs.classes.tolist()) != self.truth

    def tally(self, quantity: str, positive: Any = None, among: Array | bool = True) -> Tally:
        included, failed = self.outcomes(quantity, positive)
        return Tally.of(included & among, failed, self.metadata.subjects)


def stated(quantity: str, failure_rate: float) -> float:
    return failure_rate if quantity in AT_MOST else 1 - failure_rate


def worst_limit(tallies: Sequence[Tally], delta: float) -> float:
    """Valid at δ if any one of the tallies is of independent units."""
    return max(tally.limit(delta) for tally in tallies)


def claim(
    quantity: str, where: dict[str, Any], tally: Tally, delta: float, limit: float
) -> dict[str, Any]:
    """As the certificate records it. ``limit`` is on the failures."""
    n_rows = int(tally.units @ tally.rows)
    among_rows = int(tally.units @ tally.failed) / max(n_rows, 1)
    return {
        "quantity": quantity,
        "where": where,
        "side": "at most" if quantity in AT_MOST else "at least",
        "bound": stated(quantity, limit),
        "observed": stated(quantity, tally.mean) if n_rows else None,
        "n_units": tally.n_units,
        "delta": delta,
        "observed_among_rows": stated(quantity, among_rows) if n_rows else None,
        "n_rows": n_rows,
        "tally": tally.lines,
    }
