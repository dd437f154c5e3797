"""Bounds with another KL than that of their weights, as Viallard et al. (2021) print them."""

from typing import Any

from selfbound.bounds import cbound, markov
from selfbound.experiments.published.slips import Slips
from selfbound.experiments.records import Record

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
    return with_kl("lacasse", paid, 0.0) | {"protocol": reason}


def with_previous_kl(valid: Record, settings: dict[str, Any]) -> Record:
    """The record of a descent, restated with the KL from before its last step."""
    row, vote = valid["row"], valid["vote"]
    reasons = filter(None, [Slips(previous_kl=True).protocol, row["protocol"]])
    changes = with_kl(settings["algorithm"]["learn"], row, vote["details"]["previous_kl"])
    # The time is in the valid row, which ran the descent.
    changes |= {"certified": False, "protocol": "; ".join(reasons), "seconds": 0.0}
    uncertified = {"vote": vote | {"certificate": None}, "certificate": None}
    return valid | {"settings": settings, "row": row | changes, **uncertified}
