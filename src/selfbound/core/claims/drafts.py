"""From the hold-out bound of a fixed predictor to all that was asked about it, at the same δ."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.certificate.wording import OWN_THRESHOLDS, OWN_VALUES
from selfbound.core.claims import screening, thresholds
from selfbound.core.claims.independence import warn_of_runs
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import claim
from selfbound.core.claims.request import Request, family
from selfbound.core.claims.scope import with_scope
from selfbound.core.claims.thresholds import Evidence
from selfbound.core.votes.metadata import Metadata, Subgroups

_RESCALE = "Map them there by a rule that you fix in advance"


def with_claims(
    draft: Draft, outputs: Outputs, truth: Array, metadata: Metadata, request: Request
) -> Draft:
    """``truth`` holds positions in ``outputs.classes``. If nothing is asked, nothing changes.

    Claims need a predictor that was fixed before these rows. A period alone suits any ``draft``.
    """
    if request.needs_claims(metadata):
        if draft.method not in ("holdout", "stacked") or len(draft.delta_split) > 1:
            raise RuntimeError("Claims replace a hold-out bound that has all of δ.")
        evidence = Evidence(truth, metadata.subjects, request.positive_among(outputs.classes))
        draft = _claimed(draft, outputs, evidence, metadata, request)
    warn_of_runs(outputs.operating(draft.question).predicted != truth, truth, metadata)
    return with_scope(draft, metadata)


def _claimed(
    draft: Draft, outputs: Outputs, evidence: Evidence, metadata: Metadata, request: Request
) -> Draft:
    subgroups = metadata.claimed_subgroups()
    question = _question(request, outputs, subgroups)
    plain = metadata.subjects is None and not subgroups and request.max_error is None
    if request.min_sensitivity and plain and outputs.n_known == 2 and not request.thresholds:
        shares = screening.shares(draft.delta)
        cutoff = screening.order_statistic(outputs, evidence, request.min_sensitivity, draft.delta)
        question["cutoff"] = cutoff
        outputs = outputs.operating(question)
        claims = screening.claims_at(outputs, evidence, cutoff["rank"], draft.delta)
    else:
        shares = request.shares(metadata, draft.delta)
        question |= _picked_from_grids(outputs, evidence, request, shares)
        outputs = outputs.operating(question)
        claims = _counted(outputs, evidence, request, subgroups, shares, question)
    _warn_of_gaps(claims, question, metadata, subgroups)
    listed = any(column.source == "caller" for column in subgroups.values())
    return replace(
        draft,
        raw_bound=claims[0]["bound"],
        delta_split=shares,
        spent="error",
        statistics=draft.statistics | {"errors": int(np.sum(outputs.predicted != evidence.truth))},
    ).adding(
        claims=claims,
        question=question,
        assumptions=[OWN_VALUES] * listed + [OWN_THRESHOLDS] * bool(request.thresholds),
    )


def _question(
    request: Request, outputs: Outputs, subgroups: dict[str, Subgroups]
) -> dict[str, Any]:
    positive = request.positive_among(outputs.classes)
    columns = [
        {"column": name, "values": column.values, "source": column.source}
        for name, column in subgroups.items()
    ]
    asked = {
        "positive": None if positive is None else outputs.classes.tolist()[positive],
        "min_sensitivity": request.min_sensitivity,
        "max_error": request.max_error,
        "score": outputs.score_name if request.needs_scores or outputs.only_score else None,
        "by": columns or None,
    }
    return {name: value for name, value in asked.items() if value is not None}


def _picked_from_grids(
    outputs: Outputs, evidence: Evidence, request: Request, shares: dict[str, float]
) -> dict[str, Any]:
    picked: dict[str, Any] = {}
    if request.min_sensitivity is not None:
        assert evidence.positive is not None
        if request.thresholds is None:
            outputs.require_probabilities(f"{_RESCALE}, or list thresholds= (--thresholds).")
        grid = request.thresholds or thresholds.CUTOFFS
        picked["cutoff"] = {"grid": list(grid)}
        level = shares["sensitivity"] / n_choices("sensitivity", picked)
        value = thresholds.highest_cutoff(outputs, evidence, request.min_sensitivity, grid, level)
        picked["cutoff"]["value"] = value
        outputs = outputs.cut(evidence.positive, value)
    elif outputs.only_score:
        outputs.require_probabilities(f"{_RESCALE}, or let min_sensitivity pick a threshold.")
        picked["cutoff"] = {"grid": [0.5], "value": 0.5}
    if request.max_error is not None:
        outputs.require_probabilities(f"{_RESCALE}.")
        picked["referral"] = {"grid": list(thresholds.CONFIDENCES)}
        level = shares["answered_error"] / n_choices("answered_error", picked)
        value = thresholds.lowest_confidence(outputs, evidence, request.max_error, level)
        picked["referral"]["value"] = value
    return picked


def n_choices(quantity: str, question: dict[str, Any]) -> int:
    """How many predictors the claim could have been about. Referral changes no prediction."""
    refers = quantity in ("coverage", "answered_error")
    grids = [question.get(name) for name in ("cutoff", "referral")[: 1 + refers]]
    return int(np.prod([len(picked["grid"]) for picked in grids if picked]))


def _counted(
    outputs: Outputs,
    evidence: Evidence,
    request: Request,
    subgroups: dict[str, Subgroups],
    shares: dict[str, float],
    question: dict[str, Any],
) -> list[dict[str, Any]]:
    parts: list[tuple[str | None, dict[str, Any], Any, int]] = [(None, {}, True, 1)]
    parts += [
        (name, {name: value}, column.codes == code, len(column.values))
        for name, column in subgroups.items()
        for code, value in enumerate(column.values)
    ]
    return [
        claim(
            quantity,
            where,
            evidence.tally(quantity, outputs, rows),
            shares[family(quantity, name)] / n_values / n_choices(quantity, question),
        )
        for name, where, rows, n_values in parts
        for quantity in request.quantities
    ]


def _warn_of_gaps(
    claims: list[dict[str, Any]],
    question: dict[str, Any],
    metadata: Metadata,
    subgroups: dict[str, Subgroups],
) -> None:
    for name, claimed in subgroups.items():
        given = metadata.subgroups[name]
        met = given.among(given.codes, "rows").values
        if (given.codes < 0).any() or any(value not in claimed.values for value in met):
            warnings.warn(
                f"Some values of {name!r} get no claim: with subjects, the list of values must be "
                "fixed without the certifying ones. To list them yourself, make the column an "
                "ordered pandas.Categorical (in the shell, pass --by-values).",
                stacklevel=2,
            )
    if "min_sensitivity" in question and claims[2]["observed"] == 0:
        warnings.warn(
            "To reach that sensitivity, every case is called positive. The scores are too coarse, "
            "or the positives too few: ask for less, certify on more rows, or replace a vote of "
            "trees by voters='strong'.",
            stacklevel=2,
        )


# A class is rare with less than this part of an even share: a tenth of the rows, among two.
_RARE = 0.2


def warn_of_rare_class(labels: Array, tested: Array, wrong: Array | None) -> None:
    """For a bound on the overall error alone. ``wrong`` marks errors on the rows ``tested``."""
    classes, counts = np.unique(labels, return_counts=True)
    if (share := counts.min() / len(labels)) >= _RARE / len(classes):
        return
    label = classes.tolist()[counts.argmin()]
    own = labels[tested] == label
    seen = (
        f": here {wrong[own].sum():,} of {own.sum():,}" if wrong is not None and own.any() else ""
    )
    warnings.warn(
        f"Only {share:.1%} of the rows are of the class {label!r}, so the overall error hides how "
        f"many of them are missed{seen}. Pass positive={label!r} (in the shell, --positive) to "
        "certify that too.",
        stacklevel=2,
    )
