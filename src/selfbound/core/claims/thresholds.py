"""Thresholds that are picked on the certifying rows: from a grid, or as an order statistic.

The order statistic (Tong, Feng and Li, 2018) needs two classes, independent rows, no subgroups and
no referral. A grid suits everything, and δ pays for each of its candidates.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from selfbound.core.bounds.counting import holdout, least
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate, round_up
from selfbound.core.certificate.wording import counted
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import HeldOut, Tally, claim, stated, worst_limit
from selfbound.core.votes.metadata import Metadata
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
# The error's share pays for the upper limit on the share of positives, the precision's the lower.
_RANKED_SHARES = {"error": 1 / 8, "sensitivity": 1 / 2, "specificity": 1 / 4, "precision": 1 / 8}
_HAIR = 1e-6
_AXES = {"cutoff": ("sensitivity", "specificity"), "referral": ("coverage", "answered_error")}
_POINTS = 80

Point = tuple[float, float]


class Unattainable(InputError):
    """No threshold certifies what was asked, on these rows."""


def _shortfall(metadata: Metadata, goal: str, factor: float, facts: str = "") -> Unattainable:
    """The refusal of a request that ``factor`` times as many units would meet."""
    n_units, unit = metadata.n_units, "row" if metadata.subjects is None else "subject"
    needed = max(n_units + 1, ceil(factor * n_units))
    step = 10 ** max(0, len(str(needed)) - 2)
    ratio = f", {needed / n_units:.1f} times as many" if needed >= 1.1 * n_units else ""
    return Unattainable(
        f"{counted(n_units, f'certifying {unit}')} cannot certify {goal}. {facts}It would take "
        f"about {ceil(needed / step) * step:,} such {unit}s{ratio}. Collect more, or ask for less."
    )


def require_positives(metadata: Metadata, is_positive: Array, wanted: float, delta: float) -> None:
    """Refuse a sensitivity that even finding every positive would not certify at ``delta``."""
    n_found = len(np.unique(metadata.units[is_positive]))
    if 1 - Tally.of_rows(0, n_found).limit(delta) >= wanted:
        return
    goal, needed = f"a sensitivity of {wanted:g}", max(n_found + 1, ceil(log(delta) / log(wanted)))
    units = counted(needed, "positive row" if metadata.subjects is None else "subject")
    units += " with a positive row" * (metadata.subjects is not None)
    facts = (
        f"That needs at least {units}, and there {'is' if n_found == 1 else 'are'} {n_found:,}. "
    )
    if not n_found:
        raise Unattainable(f"Cannot certify {goal}. {facts}Collect more rows.")
    raise _shortfall(metadata, goal, needed / n_found, facts)


def highest_cutoff(
    samples: Sequence[HeldOut], positive: Any, wanted: float, grid: Sequence[float], delta: float
) -> float:
    """The highest cutoff whose sensitivity, certified at ``delta``, is at least ``wanted``."""
    for sample in samples:
        is_positive = sample.outcomes("sensitivity", positive)[0]
        require_positives(sample.metadata, is_positive, wanted, delta)
    for cutoff in sorted(grid, reverse=True):
        question = {"positive": positive, "cutoff": {"value": cutoff}}
        tallies = [sample.operating(question).tally("sensitivity", positive) for sample in samples]
        found = 1 - max(tally.mean for tally in tallies)
        if found >= wanted and 1 - worst_limit(tallies, delta) >= wanted:
            return cutoff
    goal = f"a sensitivity of {wanted:g}"
    if found <= wanted:
        raise Unattainable(
            f"No number of rows would certify {goal}: the lowest threshold, {min(grid):g}, finds "
            f"{found:.1%} of the positives. Give lower thresholds."
        )
    raise _shortfall(samples[0].metadata, goal, _growth(tallies, 1 - wanted, delta))


def lowest_confidence(samples: Sequence[HeldOut], allowed: float, delta: float) -> float:
    """The confidence that answers most rows with an error, certified at ``delta``, in limits."""
    tried = []
    for confidence in CONFIDENCES:
        question = {"referral": {"value": confidence}}
        tallies = [sample.operating(question).tally("answered_error") for sample in samples]
        if all(tally.n_units for tally in tallies):
            error = max(tally.mean for tally in tallies)
            if error <= allowed and worst_limit(tallies, delta) <= allowed:
                return confidence
            tried.append((error, tallies))
    goal = f"an error of at most {allowed:g} among the answered cases"
    if hopeful := [tallies for error, tallies in tried if error < allowed * (1 - 1e-3)]:
        factor = min(_growth(tallies, allowed, delta) for tallies in hopeful)
        raise _shortfall(samples[0].metadata, goal, factor)
    raise Unattainable(
        f"No number of rows like these would certify {goal}: even the surest answers are wrong on "
        f"{min(error for error, _ in tried):.1%}. Use a better model, or ask for less."
    )


def _growth(tallies: Sequence[Tally], allowed: float, delta: float) -> float:
    """By what factor the units must grow, at the same rate of failures, to certify ``allowed``."""

    def factor(tally: Tally) -> float:
        if np.isin(tally.failed / tally.rows, (0, 1)).all():
            size = least(lambda n: n > 0 and holdout(round(tally.mean * n), n, delta) <= allowed)
            return size / tally.n_units
        return least(lambda times: tally.scaled(times).limit(delta) <= allowed)

    return max(map(factor, tallies))


def ranked_shares(delta: float) -> dict[str, float]:
    return {quantity: delta * share for quantity, share in _RANKED_SHARES.items()}


def order_statistic(sample: HeldOut, positive: Any, wanted: float, delta: float) -> dict[str, Any]:
    """The cutoff, just below the score that has ``rank`` of the positives' scores before it."""
    code = sample.outputs.classes.tolist().index(positive)
    level = ranked_shares(delta)["sensitivity"]
    require_positives(sample.metadata, sample.truth == code, wanted, level)
    scores = np.sort(sample.outputs.score_of(code)[sample.truth == code])

    def falls_short(missed: int) -> bool:
        return 1 - Tally.of_rows(missed, len(scores)).limit(level) < wanted

    rank = bisect_left(range(len(scores)), True, key=falls_short) - 1
    # A model's last digits can depend on the batch, which must not lose all the scores tied here.
    return {"value": float(f"{scores[rank] - _HAIR * abs(scores[rank]):.9g}"), "rank": rank}


def ranked_claims(sample: HeldOut, positive: Any, rank: int, delta: float) -> list[dict[str, Any]]:
    """The cutoff was fitted to these rows, so error and precision are derived, not counted."""
    levels, size = ranked_shares(delta), len(sample.truth)
    tallies = {quantity: sample.tally(quantity, positive) for quantity in levels}
    # A row of a class that the predictor lacks is wrong on either side of the cutoff.
    is_positive, wrong = sample.outcomes("sensitivity", positive)
    tallies["specificity"] = Tally.of(~is_positive, wrong, None)
    n_positive = tallies["sensitivity"].n_units
    # Tied scores make the misses fewer than the rank, and a bound on those would be invalid.
    missed = Tally.of_rows(rank, n_positive).limit(levels["sensitivity"])
    alarmed = tallies["specificity"].limit(levels["specificity"])
    most = Tally.of_rows(n_positive, size).limit(levels["error"])
    fewest = 1 - Tally.of_rows(size - n_positive, size).limit(levels["precision"])
    false = (1 - fewest) * alarmed
    limits = {
        "error": round_up(max(share * missed + (1 - share) * alarmed for share in (fewest, most))),
        "sensitivity": missed,
        "specificity": alarmed,
        "precision": round_up(false / (false + fewest * (1 - missed))),
    }
    return [claim(name, {}, tallies[name], levels[name], min(1.0, limits[name])) for name in levels]


class TradeOff(NamedTuple):
    """What the other thresholds would have given.

    ``certified`` is empty where these rows alone do not certify the other thresholds.
    """

    axes: tuple[str, str]
    seen: list[Point]
    certified: list[Point]
    picked: Point


def trade_offs(
    certificate: Certificate, outputs: Outputs, truth: Array, subjects: Array | None
) -> list[TradeOff]:
    """Of the certifying rows, with ``outputs`` before any threshold."""
    sample = HeldOut(outputs, truth, Metadata(len(truth), subjects))
    asked = (("cutoff", "min_sensitivity"), ("referral", "max_error"))
    return [_curve(certificate, name, sample) for name, key in asked if key in certificate.question]


def _curve(certificate: Certificate, name: str, sample: HeldOut) -> TradeOff:
    question, axes = certificate.question, _AXES[name]
    overall = {claim["quantity"]: claim for claim in certificate.claims if not claim["where"]}
    grid: Any = question[name].get("grid")
    if ranked := grid is None:
        code = sample.outputs.classes.tolist().index(question["positive"])
        scores = sample.outputs.score_of(code)[sample.truth == code]
        grid = np.unique(np.quantile(scores, np.linspace(0, 1, _POINTS), method="lower"))
    seen: list[Any] = []
    certified: list[Any] = []
    for value in grid:
        moved = sample.operating(question | {name: {"value": value}})
        tallies = {quantity: moved.tally(quantity, question.get("positive")) for quantity in axes}
        if all(tally.n_units for tally in tallies.values()):
            seen.append(tuple(stated(q, tally.mean) for q, tally in tallies.items()))
            if not (ranked or certificate.distinct_rows):
                limits = {q: tally.limit(overall[q]["delta"]) for q, tally in tallies.items()}
                certified.append(tuple(stated(q, limit) for q, limit in limits.items()))
    return TradeOff(axes, seen, certified, (overall[axes[0]]["bound"], overall[axes[1]]["bound"]))
