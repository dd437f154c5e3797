"""A least sensitivity without a grid: the cutoff is an order statistic of the positives' scores.

It needs two classes, independent rows, no subgroups and no referral (Tong, Feng and Li, 2018).
"""

from bisect import bisect_left
from typing import Any

import numpy as np

from selfbound.core.certificate import round_up
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import Tally, claim
from selfbound.core.claims.thresholds import Evidence, too_few_positives

# The last two pay for the upper and the lower limit on the share of positives.
_SHARES = {"error": 1 / 8, "sensitivity": 1 / 2, "specificity": 1 / 4, "precision": 1 / 8}
_HAIR = 1e-6


def shares(delta: float) -> dict[str, float]:
    return {quantity: delta * share for quantity, share in _SHARES.items()}


def order_statistic(
    outputs: Outputs, evidence: Evidence, wanted: float, delta: float
) -> dict[str, Any]:
    """The cutoff, just below the score that has ``rank`` of the positives' scores before it."""
    assert evidence.positive is not None
    scores = np.sort(outputs.score_of(evidence.positive)[evidence.truth == evidence.positive])
    level = shares(delta)["sensitivity"]

    def falls_short(missed: int) -> bool:
        return 1 - Tally.of_rows(missed, len(scores)).limit(level) < wanted

    rank = bisect_left(range(len(scores)), True, key=falls_short) - 1
    if rank < 0:
        raise too_few_positives(evidence, wanted, len(scores), level)
    # A model's last digits can depend on the batch, which must not lose all the scores tied here.
    return {"value": float(f"{scores[rank] - _HAIR * abs(scores[rank]):.9g}"), "rank": rank}


def claims_at(
    outputs: Outputs, evidence: Evidence, rank: int, delta: float
) -> list[dict[str, Any]]:
    """The cutoff was fitted to these rows, so error and precision are derived, not counted."""
    levels, truth = shares(delta), evidence.truth
    tallies = {quantity: evidence.tally(quantity, outputs) for quantity in levels}
    # A row of a class that the predictor lacks is wrong on either side of the cutoff.
    tallies["specificity"] = Tally.of(truth != evidence.positive, outputs.predicted != truth, None)
    n_positive = tallies["sensitivity"].n_units
    # Tied scores make the misses fewer than the rank, and a bound on those would be invalid.
    missed = Tally.of_rows(rank, n_positive).limit(levels["sensitivity"])
    alarmed = tallies["specificity"].limit(levels["specificity"])
    most = Tally.of_rows(n_positive, len(truth)).limit(levels["error"])
    fewest = 1 - Tally.of_rows(len(truth) - n_positive, len(truth)).limit(levels["precision"])
    false = (1 - fewest) * alarmed
    limits = {
        "error": round_up(max(share * missed + (1 - share) * alarmed for share in (fewest, most))),
        "sensitivity": missed,
        "specificity": alarmed,
        "precision": round_up(false / (false + fewest * (1 - missed))),
    }
    return [claim(name, {}, tallies[name], levels[name], min(1.0, limits[name])) for name in levels]
