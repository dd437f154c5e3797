"""The scores of a model that was fitted elsewhere, and the certificate of a column of them."""

from typing import Any

import numpy as np
from scipy.special import expit

from selfbound.core.certificate import UNSEEN, Draft
from selfbound.core.claims.independence import correlated_errors, settled
from selfbound.core.claims.joint import with_claims
from selfbound.core.claims.outputs import Outputs, finite_scores
from selfbound.core.claims.request import Request
from selfbound.core.methods.holdout import holdout_draft
from selfbound.core.votes.labels import as_labels
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.columns.inputs import count_rows
from selfbound.tool.model_file.fingerprints import data_fingerprint

_UNSEEN = "The rows played no part in training or tuning the model that gave the scores."


def gives_labels(model: Any) -> bool:
    """Whether it has scores beside its labels. Otherwise what it returns is the score."""
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def of_function(model: Any, X: Any, labels: list[Any], positive: Any) -> Outputs:
    scores = as_labels(getattr(model, "predict", model)(X), "the function's scores", 1)
    scores = finite_scores(scores, (count_rows(X),))
    return Outputs.of_score(scores, labels, positive, "the function's value")


def with_scores(outputs: Outputs, model: Any, X: Any) -> Outputs:
    """Add a classifier's scores to the ``outputs`` of its ``predict``."""
    own, labels = np.asarray(getattr(model, "classes_", [])).tolist(), outputs.classes.tolist()
    if not own or not (hasattr(model, "predict_proba") or len(own) == 2):
        raise InputError(
            "A threshold needs predict_proba and classes_, or for two classes decision_function. "
            "Or give a function that returns the score of the positive class."
        )
    if hasattr(model, "predict_proba"):
        name, given = "predict_proba", model.predict_proba(X)
    else:
        name, margins = "the logistic function of ±decision_function", model.decision_function(X)
        given = expit(np.outer(margins, [-1, 1]))
    scores = np.zeros((len(outputs.predicted), len(labels)))
    columns = [labels.index(label) for label in own]
    scores[:, columns] = finite_scores(given, (count_rows(X), len(own)))
    return Outputs(outputs.classes, outputs.predicted, scores, name, n_known=len(own))


def draft_of_scores(
    scores: np.ndarray,
    outputs: Outputs,
    truth: np.ndarray,
    metadata: Metadata,
    request: Request,
    delta: float,
    assume_independent: bool,
) -> Draft:
    """For a column of scores from a model that is not at hand, and its ``Outputs.of_score``."""
    errors = int(np.sum(outputs.predicted != truth))
    draft = holdout_draft(errors, len(truth), delta).of_kind("score")
    draft = draft.assuming(_UNSEEN, instead_of=UNSEEN)
    draft = with_claims(draft, outputs, truth, metadata, request)
    wrong = outputs.operating(draft.question).predicted != truth
    return draft.adding(
        statements=settled(correlated_errors(wrong, truth, metadata), assume_independent),
        fingerprints={"scores": scores_fingerprint(scores, truth)},
    )


def scores_fingerprint(scores: Any, truth: np.ndarray) -> str:
    return data_fingerprint(np.asarray(scores, dtype=float), truth)
