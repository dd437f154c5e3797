"""Thresholds that are picked on the certifying rows, from a grid that δ has paid for."""

from dataclasses import dataclass
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from selfbound.core.bounds.counting import holdout, least
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import Tally, outcomes, stated
from selfbound.errors import InputError

# Screening for a rare class needs very low cutoffs, so these are even in the log-odds.
_LOG_ODDS = np.append(np.linspace(-10.5, -4.2, 10), np.linspace(-3.85, 3.3, 27))
CUTOFFS = (0.0, *(float(f"{p:.2g}") for p in expit(_LOG_ODDS)), 0.98, 0.99)
# Below ½ a confidence occurs only among many classes, or beside a low cutoff.
CONFIDENCES = (
    *(0.0, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.625, 0.65, 0.675),
    *(round(0.7 + 0.0125 * step, 4) for step in range(23)),
    *(0.985, 0.99, 0.995, 0.998, 0.999, 0.9999, 0.99999),
)


@dataclass(frozen=True)
class Evidence:
    """The certifying rows' true classes and subjects, and the position of the positive class."""

    truth: Array
    subjects: Array | None
    positive: int | None

    def tally(self, quantity: str, outputs: Outputs, among: Array | bool = True) -> Tally:
        included, failed = outcomes(quantity, outputs, self.truth, self.positive)
        return Tally.of(included & among, failed, self.subjects)

    def shortfall(self, goal: str, factor: float) -> InputError:
        """The refusal of a request that ``factor`` times as many units would meet."""
        n_units = len(self.truth) if self.subjects is None else int(self.subjects.max()) + 1
        needed = max(n_units + 1, ceil(factor * n_units))
        step = 10 ** max(0, len(str(needed)) - 2)
        unit = "rows" if self.subjects is None else "subjects"
        return InputError(
            f"The {n_units:,} certifying {unit} are too few to certify {goal}. It would take about "
            f"{ceil(needed / step) * step:,} such {unit}, {needed / n_units:.1f} times as many. "
            "Collect more, or ask for less."
        )


def too_few_positives(evidence: Evidence, wanted: float, n_found: int, delta: float) -> InputError:
    goal, needed = f"a sensitivity of {wanted:g}", ceil(log(delta) / log(wanted))
    unit = "positive rows" if evidence.subjects is None else "subjects with a positive row"
    facts = f"That needs at least {needed:,} {unit}, and there are {n_found:,}."
    if not n_found:
        return InputError(f"Cannot certify {goal}. {facts} Collect more rows.")
    return InputError(f"{evidence.shortfall(goal, needed / n_found)} {facts}")


def highest_cutoff(
    outputs: Outputs, evidence: Evidence, wanted: float, grid: tuple[float, ...], delta: float
) -> float:
    """The highest cutoff whose sensitivity, certified at ``delta``, is at least ``wanted``."""
    assert evidence.positive is not None
    for cutoff in sorted(grid, reverse=True):
        tally = evidence.tally("sensitivity", outputs.cut(evidence.positive, cutoff))
        if tally.n_units and 1 - tally.mean >= wanted and 1 - tally.limit(delta) >= wanted:
            return cutoff
    if not tally.n_units or not tally.mean:
        raise too_few_positives(evidence, wanted, tally.n_units, delta)
    if 1 - tally.mean <= wanted:
        raise InputError(
            f"No number of rows would certify a sensitivity of {wanted:g}: the lowest threshold, "
            f"{min(grid):g}, finds {1 - tally.mean:.1%} of the positives. Give lower thresholds."
        )
    goal = f"a sensitivity of {wanted:g}"
    raise evidence.shortfall(goal, _growth(tally, 1 - wanted, delta))


def lowest_confidence(outputs: Outputs, evidence: Evidence, allowed: float, delta: float) -> float:
    """The confidence that answers most rows with an error, certified at ``delta``, in limits."""
    tallies = []
    for confidence in CONFIDENCES:
        tally = evidence.tally("answered_error", outputs.referring(confidence))
        if tally.n_units and tally.mean <= allowed and tally.limit(delta) <= allowed:
            return confidence
        tallies += [tally] if tally.n_units else []
    goal = f"an error of at most {allowed:g} among the answered cases"
    if hopeful := [tally for tally in tallies if tally.mean < allowed * (1 - 1e-3)]:
        raise evidence.shortfall(goal, min(_growth(tally, allowed, delta) for tally in hopeful))
    raise InputError(
        f"No number of rows like these would certify {goal}: even the surest answers are wrong on "
        f"{min(tally.mean for tally in tallies):.1%}. Use a better model, or ask for less."
    )


def _growth(tally: Tally, allowed: float, delta: float) -> float:
    """By what factor the units must grow, at the same rate of failures, to certify ``allowed``."""
    if np.isin(tally.failed / tally.rows, (0, 1)).all():
        size = least(lambda n: n > 0 and holdout(round(tally.mean * n), n, delta) <= allowed)
        return size / tally.n_units
    return least(lambda factor: tally.scaled(factor).limit(delta) <= allowed)


_AXES = {"cutoff": ("sensitivity", "specificity"), "referral": ("coverage", "answered_error")}
_POINTS = 80

Point = tuple[float, float]


class TradeOff(NamedTuple):
    """``certified`` is empty for an order statistic, whose claims hold at its own cutoff only."""

    axes: tuple[str, str]
    seen: list[Point]
    certified: list[Point]
    picked: Point


def trade_offs(
    certificate: Certificate, outputs: Outputs, truth: Array, subjects: Array | None
) -> list[TradeOff]:
    """Of the certifying rows, with ``outputs`` before any threshold."""
    question, labels = certificate.question, outputs.classes.tolist()
    positive = labels.index(question["positive"]) if "positive" in question else None
    evidence = Evidence(truth, subjects, positive)
    asked = (("cutoff", "min_sensitivity"), ("referral", "max_error"))
    return [_curve(certificate, name, outputs, evidence) for name, key in asked if key in question]


def _curve(certificate: Certificate, name: str, outputs: Outputs, evidence: Evidence) -> TradeOff:
    question, axes = certificate.question, _AXES[name]
    overall = {claim["quantity"]: claim for claim in certificate.claims if not claim["where"]}
    grid: Any = question[name].get("grid")
    if ranked := grid is None:
        assert evidence.positive is not None
        scores = outputs.score_of(evidence.positive)[evidence.truth == evidence.positive]
        grid = np.unique(np.quantile(scores, np.linspace(0, 1, _POINTS), method="lower"))
    seen: list[Any] = []
    certified: list[Any] = []
    for value in grid:
        moved = outputs.operating(question | {name: {"value": value}})
        tallies = {quantity: evidence.tally(quantity, moved) for quantity in axes}
        if all(tally.n_units for tally in tallies.values()):
            seen.append(tuple(stated(q, tally.mean) for q, tally in tallies.items()))
            if not ranked:
                limits = {q: tally.limit(overall[q]["delta"]) for q, tally in tallies.items()}
                certified.append(tuple(stated(q, limit) for q, limit in limits.items()))
    return TradeOff(axes, seen, certified, (overall[axes[0]]["bound"], overall[axes[1]]["bound"]))
