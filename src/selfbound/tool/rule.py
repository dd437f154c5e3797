"""The predictor that a certificate is about, with its thresholds applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.claims.outputs import Outputs
from selfbound.core.vote import Vote
from selfbound.core.votes.labels import distinct, merge
from selfbound.errors import InputError
from selfbound.files import reduced
from selfbound.tool.classifier import SelfBoundingClassifier
from selfbound.tool.columns.inputs import predicted_labels
from selfbound.tool.model_file.fingerprints import has_fingerprint, survives_saving
from selfbound.tool.scores import gives_labels, of_function, with_scores


@dataclass(frozen=True, eq=False)
class CertifiedRule:
    """A model with the thresholds of its certificate, as ``certified_rule`` returns it.

    Attributes
    ----------
    certificate : Certificate
        Its claims are about ``predict`` and ``answers``.
    model : object or None
        The model, function or vote. None where the rows are the scores themselves.
    classes : list
        The labels.
    """

    certificate: Certificate
    model: Any
    classes: list[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("certified_rule", self.certificate, self.model, self.classes)

    def predict(self, X: Any) -> np.ndarray:
        """Give the certified prediction for each row, also for those to be referred.

        Parameters
        ----------
        X : array-like or table
            What the model takes.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if self.certificate.kind in ("fit", "panel"):
            return np.asarray(self.model.predict(X))
        if "score" not in self.certificate.question:
            return predicted_labels(self.model, X, self.classes)
        return self._outputs(X).labels

    def answers(self, X: Any) -> np.ndarray:
        """Say which rows the rule answers, and which it refers to a person.

        Parameters
        ----------
        X : array-like or table
            What the model takes.

        Returns
        -------
        ndarray of bool, shape (n_rows,)
            All True unless the certificate has ``max_error``.
        """
        if self.certificate.kind == "fit":
            return np.asarray(self.model.answers(X))
        if "referral" not in self.certificate.question:
            return np.ones(len(self.predict(X)), dtype=bool)
        return np.asarray(self._outputs(X).answered)

    def _outputs(self, X: Any) -> Outputs:
        question = self.certificate.question
        if self.model is None:
            outputs = Outputs.of_score(X, self.classes, question["positive"], "")
        else:
            outputs = scored_outputs(self.model, X, self.classes, question.get("positive"))
        return outputs.operating(question)


def scored_outputs(model: Any, X: Any, classes: list[Any], positive: Any) -> Outputs:
    """What ``model`` says of rows that have no true label, before any threshold."""
    if not gives_labels(model):
        return of_function(model, X, classes, positive)
    predictions = predicted_labels(model, X, classes)
    return with_scores(Outputs.of_labels(predictions, predictions, classes), model, X)


def certified_rule(
    certificate: Certificate, model: Any = None, classes: Any = None
) -> CertifiedRule:
    """Give the very predictor that a certificate is about.

    After ``min_sensitivity`` or ``max_error``, that is not the model's own ``predict``, but the
    model with the thresholds that the certificate picked. Deploy what this returns.

    Parameters
    ----------
    certificate : Certificate
        Of any kind.
    model : object, function or dict, optional
        What was certified; from a dict of candidates, the chosen one is taken. For the certificate
        of a column of scores, give a function that returns them, or nothing if the rows will be
        the scores. The certificate of a table of votes needs none.
    classes : list, optional
        The two labels of a score, if the certificate is of a format that does not list them.

    Returns
    -------
    CertifiedRule
        With ``predict(X)`` and ``answers(X)``.

    Raises
    ------
    ValueError
        If the model is evidently not the one that was certified.

    Examples
    --------
    >>> import numpy as np, selfbound as sb
    >>> def risk(X):
    ...     return X[:, 0]
    >>> X = np.random.default_rng(0).random((500, 1))
    >>> certificate = sb.certify_model(risk, X, X[:, 0] > 0.3, positive=True, min_sensitivity=0.9)
    >>> sb.certified_rule(certificate, risk).predict(np.array([[0.2], [0.45]])).tolist()
    [False, True]
    """
    if not isinstance(certificate, Certificate):
        raise InputError(
            f"certified_rule takes a Certificate first; got {type(certificate).__name__}. "
            "Certificate.from_json reads one from a file's text."
        )
    model, kind = chosen_model(certificate, model), certificate.kind
    if kind == "panel":
        if model is not None and getattr(model, "certificate", None) != certificate:
            raise InputError("This certificate is of a vote. Give that Vote, or no model.")
        model = model or Vote.of(certificate)
    elif kind != "score" or model is not None:
        _require_certified(certificate, model)
    own = np.asarray(getattr(model, "classes_", [])).tolist()
    known = certificate.classes or merge(
        own, distinct(np.array([] if classes is None else classes), "classes")
    )
    if not known and "score" in certificate.question:
        raise InputError("This certificate does not list its labels. Give both as classes=.")
    return CertifiedRule(certificate, model, list(known))


def chosen_model(certificate: Certificate, model: Any) -> Any:
    """From the candidates, the one that the certificate is about."""
    if not isinstance(model, Mapping):
        return model
    named = {str(name): own for name, own in model.items()}
    chosen = certificate.parameters.get("chosen")
    if chosen not in named:
        wanted = "one model, not a choice" if chosen is None else f"the model {chosen!r}"
        raise InputError(f"The certificate is of {wanted}. Give that model.")
    return named[chosen]


def _require_certified(certificate: Certificate, model: Any) -> None:
    if isinstance(model, type) or not callable(getattr(model, "predict", model)):
        raise InputError(f"Give the model that was certified, or its function; got {model!r}.")
    if certificate.kind == "score":
        return
    digest = certificate.fingerprints.get("model")
    if isinstance(model, SelfBoundingClassifier):
        same = hasattr(model, "predictor_") and model.predictor_.has_fingerprint(digest)
    else:
        # Saving changes the fingerprint of some libraries' models, so theirs tells nothing.
        same = certificate.kind == "model" and (
            has_fingerprint(model, digest) or not survives_saving(model)
        )
    if not same:
        raise InputError(
            "This is not the model that was certified, so the claims and thresholds do not apply "
            "to it. Give that model, or certify this one."
        )
