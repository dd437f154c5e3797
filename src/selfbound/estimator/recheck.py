"""Is a certificate really about this model and these rows?"""

from typing import Any

import numpy as np

from selfbound.certificate import Certificate
from selfbound.errors import InputError
from selfbound.estimator.classifier import SelfBoundingClassifier
from selfbound.estimator.fingerprints import data_fingerprint
from selfbound.estimator.inputs import checked_labels, count_rows, take_rows
from selfbound.estimator.models import fingerprints_of, model_predictions
from selfbound.verification import VerificationError
from selfbound.verification.recount import recheck_votes

_MISMATCHES = {
    "data": "the rows are not those that the certificate was made from, in that order",
    "model": "the model is not the one that was certified",
    "votes": "the model's predictions are not those that were certified",
}


def recheck(certificate: Certificate, model: Any, X: Any, y: Any) -> list[str]:
    """The mismatches in words; none if all fingerprints and statistics agree.

    For a ``SelfBoundingClassifier``, give all the rows that ``fit`` got.
    """
    y = checked_labels(y, count_rows(X))
    if certificate.covers == "model":
        return _recheck_model(certificate, model, X, y)
    if not isinstance(model, SelfBoundingClassifier) or "model" not in certificate.fingerprints:
        raise InputError(
            "This certificate is of a vote. Give the SelfBoundingClassifier that it came from, or "
            "else the votes and no model."
        )
    found = {"data": data_fingerprint(X, y), "model": model._fingerprint()}
    if mismatches := _compare(certificate, found):
        return mismatches
    if certificate.weights != model.weights_.tolist():
        return ["the weights in the certificate are not the model's"]
    rows, classes = model.certifying_rows_, model.classes_
    votes, truth = model._votes(take_rows(X, rows)), np.searchsorted(classes, y[rows])
    try:
        recheck_votes(certificate, votes, truth, model._oob_mask, range(len(classes)))
    except VerificationError as error:
        return [str(error)]
    return []


def _recheck_model(certificate: Certificate, model: Any, X: Any, y: np.ndarray) -> list[str]:
    predictions = model_predictions(model, X, y)
    mismatches = _compare(certificate, fingerprints_of(model, X, y, predictions))
    wrong = predictions != y
    claims = [("in all", certificate.statistics.get("errors"), certificate.n_samples, wrong)]
    for entry in certificate.class_bounds:
        own = wrong[y == entry["label"]]
        claims.append((f"of class {entry['label']}", entry["errors"], entry["n_samples"], own))
    return mismatches + [
        f"it states {errors} errors in {size} rows {which}; there are {own.sum()} in {len(own)}"
        for which, errors, size, own in claims
        if (errors, size) != (own.sum(), len(own))
    ]


def _compare(certificate: Certificate, found: dict[str, str]) -> list[str]:
    stated = certificate.fingerprints
    return [_MISMATCHES[name] for name, value in found.items() if stated.get(name) != value]
