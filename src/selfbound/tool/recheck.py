"""Is a certificate really about this model and these rows?"""

from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import HeldOut
from selfbound.core.claims.request import Request
from selfbound.core.verification import OtherRowsError
from selfbound.core.verification.fields import require
from selfbound.core.verification.recount_claims import recheck_claims, require_metadata
from selfbound.core.verification.recount_votes import recheck_votes
from selfbound.core.votes.labels import distinct, encode
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.classifier import SelfBoundingClassifier
from selfbound.tool.columns.inputs import checked_labels, count_rows, take_rows
from selfbound.tool.guards.copies import distinct_rows, first_rows
from selfbound.tool.guards.numeric import numeric_columns
from selfbound.tool.model_file.fingerprints import (
    has_data_fingerprint,
    has_fingerprint,
    survives_saving,
)
from selfbound.tool.models import fingerprints_of, model_outputs, rows_of
from selfbound.tool.predictor import Predictor, thresholds_of
from selfbound.tool.scores import scores_fingerprint
from selfbound.tool.splitting import Split

_OTHER_ROWS = "the rows are not those of its fingerprint"
_MISMATCHES = {
    "model": "the model is not the one that was certified",
    "votes": "the model's predictions are not those that were certified",
}


def recheck(
    certificate: Certificate, model: Any, X: Any, y: Any, metadata: Metadata | None = None
) -> bool:
    """Raise a ``VerificationError`` unless all fingerprints and statistics agree.

    For a ``SelfBoundingClassifier``, give all the rows that ``fit`` got. False means that
    only the predictions could be compared, as saving changes the fingerprint of such a model.
    """
    metadata = metadata or Metadata(count_rows(X))
    if "scores" in certificate.fingerprints:
        _recheck_scores(certificate, model, X, y, metadata)
        return True
    if certificate.covers == "model":
        return _recheck_model(certificate, model, X, checked_labels(y, count_rows(X)), metadata)
    if not isinstance(model, SelfBoundingClassifier) or "model" not in certificate.fingerprints:
        raise InputError(
            "This certificate is of a vote. Give the SelfBoundingClassifier that it came from, or "
            "else the votes and no model."
        )
    predictor = model.predictor_
    features, labels = predictor.reader.labelled_rows(X, y)
    # Other libraries, and format 1, hold the same dates in other types.
    schema = predictor.reader.schema
    timed = bool(schema and any(c.kind in ("moment", "duration") for c in schema.columns))
    return recheck_predictor(certificate, predictor, features, labels, metadata, resaved=timed)


def recheck_predictor(
    certificate: Certificate,
    predictor: Predictor,
    features: Any,
    y: np.ndarray,
    metadata: Metadata,
    *,
    resaved: bool,
) -> bool:
    """As ``recheck``, for features that were read already."""
    stated, own, split = certificate.fingerprints, predictor.certificate, predictor.split
    is_same_model = predictor.has_fingerprint(stated.get("model"))
    require(
        is_same_model or (certificate == own and predictor.has_fragile_fingerprint),
        _MISMATCHES["model"],
    )
    require(stated.get("table") == own.fingerprints.get("table"), _MISMATCHES["model"])
    same = stated.get("data") == own.fingerprints.get("data")
    if not (same and predictor.was_fitted_on(features, y, resaved=resaved)):
        raise OtherRowsError(_OTHER_ROWS)
    require(
        certificate.weights == predictor.vote.weights.tolist(),
        "the weights in the certificate are not the model's",
    )
    require(
        thresholds_of(certificate) == predictor.thresholds, "its thresholds are not the model's"
    )
    require_metadata(certificate, metadata)
    trained_here = any(group.encoded for group in predictor.panel.groups)
    require(
        split.n_rows == len(y)
        and split.is_as_drawn(metadata)
        and not (trained_here and split.kind == "all"),
        "the certifying rows are not those that the model's split sets aside",
    )
    if certificate.distinct_rows or split.distinct_rows is not None:
        rows = _distinct_rows_as_drawn(split, features)
        outputs, truth = predictor.outputs(take_rows(features, rows)), predictor.positions(y[rows])
        _recheck_distinct(certificate, HeldOut(outputs, truth, metadata.take(rows)))
    rows = split.certifying_rows
    features, truth = take_rows(features, rows), predictor.positions(y[rows])
    votes = predictor.votes(features)
    recheck_votes(certificate, votes, truth, split.oob_mask, range(len(predictor.classes)))
    if certificate.claims or certificate.period:
        metadata = metadata.take(rows, split.voter_rows)
        outputs = predictor.outputs(features)
        recheck_claims(
            certificate, metadata, outputs.classes, truth, outputs.predicted, outputs.scores
        )
    return is_same_model


def _distinct_rows_as_drawn(split: Split, features: Any) -> np.ndarray:
    voter_rows = np.append(split.voter_rows, split.spare_rows)
    whole = replace(split, voter_rows=voter_rows, spare_rows=np.arange(0))
    again = whole.holding_out_copies(distinct_rows(numeric_columns(features), split.deciding_rows))
    require(
        np.array_equal(again.distinct_rows, split.distinct_rows)  # type: ignore[arg-type]
        and np.array_equal(again.spare_rows, split.spare_rows),
        "the distinct rows are not those that the model's split sets aside",
    )
    return np.asarray(again.distinct_rows)


def _recheck_distinct(certificate: Certificate, held_out: HeldOut) -> None:
    outputs, truth, metadata = held_out
    stated = certificate.distinct_rows.get("n_units")
    require(stated == len(truth), f"it counts {stated} distinct rows, and there are {len(truth)}")
    given = outputs.classes, truth, outputs.predicted, outputs.scores
    recheck_claims(certificate, metadata, *given, distinct=True)


def _recheck_scores(
    certificate: Certificate, model: Any, scores: Any, y: Any, metadata: Metadata
) -> None:
    if model is not None:
        raise InputError("This certificate is of a column of scores. Give those, and no model.")
    y = checked_labels(y, count_rows(scores))
    outputs = Outputs.of_score(scores, distinct(y, "y"), certificate.question["positive"], "")
    truth = encode(y, outputs.classes)
    if certificate.fingerprints["scores"] != scores_fingerprint(scores, truth):
        raise OtherRowsError(_OTHER_ROWS)
    recheck_claims(certificate, metadata, outputs.classes, truth, outputs.predicted, outputs.scores)


def _has_fingerprint(model: Any, digest: str | None) -> bool:
    if isinstance(model, SelfBoundingClassifier):
        return model.predictor_.has_fingerprint(digest)
    return has_fingerprint(model, digest)


def _recheck_model(
    certificate: Certificate, model: Any, X: Any, y: np.ndarray, metadata: Metadata
) -> bool:
    if not has_data_fingerprint(X, y, certificate.fingerprints.get("data")):
        raise OtherRowsError(_OTHER_ROWS)
    asked = map(certificate.question.get, ("positive", "min_sensitivity", "max_error"))
    outputs = model_outputs(model, X, y, Request.read(*asked))
    found = fingerprints_of(model, X, y, outputs)
    differing = [name for name in _MISMATCHES if certificate.fingerprints.get(name) != found[name]]
    if "model" in differing and _has_fingerprint(model, certificate.fingerprints.get("model")):
        differing.remove("model")
    excused = differing == ["model"] and not (
        isinstance(model, SelfBoundingClassifier) or survives_saving(model)
    )
    mismatches = [] if excused else [_MISMATCHES[name] for name in differing]
    truth = encode(y, outputs.classes)
    wrong = outputs.operating(certificate.question).predicted != truth
    claims = [("in all", certificate.statistics.get("errors"), certificate.n_samples, wrong)]
    for entry in certificate.class_bounds:
        own = wrong[y == entry["label"]]
        claims.append((f"of class {entry['label']}", entry["errors"], entry["n_samples"], own))
    mismatches += [
        f"it states {errors} errors in {size} rows {which}; there are {own.sum()} in {len(own)}"
        for which, errors, size, own in claims
        if (errors, size) != (own.sum(), len(own))
    ]
    require(not mismatches, "; ".join(mismatches))
    recheck_claims(certificate, metadata, outputs.classes, truth, outputs.predicted, outputs.scores)
    if certificate.distinct_rows:
        rows = first_rows(distinct_rows(numeric_columns(X)))
        _recheck_distinct(certificate, rows_of(HeldOut(outputs, truth, metadata), rows))
    return not excused
