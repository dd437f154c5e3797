"""Is a certificate really about this model and these rows?"""

from typing import Any

import numpy as np

from selfbound.certificate import Certificate
from selfbound.errors import InputError
from selfbound.estimator.classifier import SelfBoundingClassifier
from selfbound.estimator.fingerprints import data_fingerprint, survives_saving
from selfbound.estimator.inputs import checked_labels, count_rows, take_rows
from selfbound.estimator.models import fingerprints_of, model_predictions
from selfbound.estimator.predictor import Predictor
from selfbound.verification import OtherRowsError
from selfbound.verification.claim import require
from selfbound.verification.recount import recheck_votes

_OTHER_ROWS = "the rows are not those of its fingerprint"
_MISMATCHES = {
    "model": "the model is not the one that was certified",
    "votes": "the model's predictions are not those that were certified",
}


def recheck(certificate: Certificate, model: Any, X: Any, y: Any) -> bool:
    """Raise a ``VerificationError`` unless all fingerprints and statistics agree.

    For a ``SelfBoundingClassifier``, give all the rows that ``fit`` got. False means that
    only the predictions could be compared, as saving changes the fingerprint of such a model.
    """
    if certificate.covers == "model":
        return _recheck_model(certificate, model, X, checked_labels(y, count_rows(X)))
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
    recheck_predictor(certificate, predictor, features, labels, resaved=timed)
    return True


def recheck_predictor(
    certificate: Certificate, predictor: Predictor, features: Any, y: np.ndarray, *, resaved: bool
) -> None:
    stated, own, split = certificate.fingerprints, predictor.certificate, predictor.split
    require(stated.get("model") == predictor.fingerprint(), _MISMATCHES["model"])
    require(stated.get("table") == own.fingerprints.get("table"), _MISMATCHES["model"])
    same = stated.get("data") == own.fingerprints.get("data")
    if not (same and predictor.was_fitted_on(features, y, resaved=resaved)):
        raise OtherRowsError(_OTHER_ROWS)
    require(
        certificate.weights == predictor.vote.weights.tolist(),
        "the weights in the certificate are not the model's",
    )
    trained_here = any(group.encoded for group in predictor.panel.groups)
    require(
        split.n_rows == len(y)
        and split.is_as_drawn()
        and not (trained_here and split.kind == "all"),
        "the certifying rows are not those that the model's split sets aside",
    )
    rows = split.certifying_rows
    votes, truth = predictor.votes(take_rows(features, rows)), predictor.positions(y[rows])
    recheck_votes(certificate, votes, truth, split.oob_mask, range(len(predictor.classes)))


def _recheck_model(certificate: Certificate, model: Any, X: Any, y: np.ndarray) -> bool:
    if certificate.fingerprints.get("data") != data_fingerprint(X, y):
        raise OtherRowsError(_OTHER_ROWS)
    predictions = model_predictions(model, X, y)
    found = fingerprints_of(model, X, y, predictions)
    differing = [name for name in _MISMATCHES if certificate.fingerprints.get(name) != found[name]]
    excused = differing == ["model"] and not (
        isinstance(model, SelfBoundingClassifier) or survives_saving(model)
    )
    mismatches = [] if excused else [_MISMATCHES[name] for name in differing]
    wrong = predictions != y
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
    return not excused
