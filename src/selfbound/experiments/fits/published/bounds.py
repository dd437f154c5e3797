"""Bounds as Viallard et al. (2021) print them: with another KL, or a coarse worst case."""

from typing import Any

from selfbound.core.bounds import cbound, markov
from selfbound.errors import require_extra
from selfbound.experiments.fits.published.slips import Slips
from selfbound.experiments.results.records import Record

Columns = dict[str, Any]

_BOUNDS = {
    "mcallester": cbound.mcallester,
    "seeger": cbound.seeger,
    "lacasse": cbound.lacasse,
    "first_order": markov.first_order,
    "tandem": markov.tandem,
}
_MARGINS_TRIED = 20


def with_kl(algorithm: str, row: Columns, kl: float) -> Columns:
    """The columns that change when a row's bound takes another KL."""
    moments = row["gibbs_risk"], row["joint_error"], kl
    return {"bound": _BOUNDS[algorithm](*moments, row["m"], row["delta"]).value, "kl": kl}


def mincq_columns(row: Columns) -> Columns:
    """The columns that change when MinCq's bound takes KL = 0 and δ/20."""
    paid = row | {"delta": row["delta"] / _MARGINS_TRIED}
    reason = "KL is taken as 0, for which no proof is known"
    return with_kl("lacasse", paid, 0.0) | {"method": "lacasse", "protocol": reason}


def restated(valid: Record, settings: dict[str, Any]) -> Record:
    """The record of a fit, with its bound computed again under the slips of ``settings``."""
    algorithm, row, vote = settings["algorithm"], dict(valid["row"]), valid["vote"]
    slips = Slips(**algorithm["slips"])
    if slips.previous_kl:
        row |= with_kl(algorithm["learn"], row, vote["details"]["previous_kl"])
    if slips.bisection:
        row["bound"] = _bisected(row, _MARGINS_TRIED if algorithm["published_bound"] else 1)
    reasons = filter(None, [slips.protocol, row["protocol"]])
    # The time is in the valid row, which did the learning.
    row |= {"certified": False, "protocol": "; ".join(reasons), "seconds": 0.0}
    uncertified = {"vote": vote | {"certificate": None}, "certificate": None}
    return valid | {"settings": settings, "row": row, **uncertified}


def _bisected(row: Columns, shares_of_delta: int) -> float:
    """The C-bound at the point where the authors' search for the worst case ends."""
    require_extra("algorithm.slips.bisection", "cvxpy")
    from selfbound.core.learners.bisection import bisect_worst_outcomes

    if row["gibbs_risk"] >= 0.5:
        return 1.0
    seen = cbound.pair_outcomes(row["gibbs_risk"], row["joint_error"])
    radius = cbound.lacasse_radius(row["kl"], row["m"], row["delta"] / shares_of_delta)
    e, d, _ = bisect_worst_outcomes(seen, radius)
    return 1 - (1 - 2 * e - d) ** 2 / (1 - 2 * d) if d < 0.5 else 1.0
