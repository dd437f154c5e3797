"""What the other thresholds would have given: the curve from which one was picked."""

from typing import Any, NamedTuple

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import stated
from selfbound.core.claims.thresholds import Evidence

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
