"""Models that were fitted elsewhere: their voters' predictions, and their certificates."""

from typing import Any

import numpy as np
import sklearn
from sklearn.utils.validation import check_is_fitted

from selfbound.core.certificate import CHOSEN_BEFORE, UNSEEN, Certificate, Draft
from selfbound.core.claims.drafts import warn_of_rare_class, with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.methods.arguments import checked_delta, checked_flag
from selfbound.core.methods.holdout import holdout_draft
from selfbound.core.votes.labels import distinct, encode, merge, settle_classes
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.errors import InputError
from selfbound.tool.classifier import SelfBoundingClassifier
from selfbound.tool.columns.inputs import checked_labels, count_rows, predicted_labels
from selfbound.tool.ensembles.panel import ENSEMBLES, Group, unwrap
from selfbound.tool.guards.dependence import warn_of_dependence
from selfbound.tool.guards.leaks import require_unseen
from selfbound.tool.guards.repeatable import require_repeatable
from selfbound.tool.model_file.fingerprints import data_fingerprint, model_fingerprint
from selfbound.tool.scores import gives_labels, of_function, with_scores

_UNSEEN = "The rows played no part in training or tuning the model."
_ROW_BY_ROW = "The model's prediction for a row does not depend on the other rows given with it."
_CHOSEN_BEFORE = "The model was not picked from several by its results on these rows."


def voter_predictions(ensemble: Any, X: Any) -> np.ndarray:
    """The label that each voter gives each row, as a (rows, voters) array for ``learn``.

    ``ensemble`` is a fitted RandomForest, ExtraTrees, Bagging, Voting, Stacking, AdaBoost or
    SelfBoundingClassifier, a pipeline that ends in one, or a list of fitted classifiers. A forest's
    own ``predict`` averages probabilities, so it can differ from the majority of these votes.

    >>> import selfbound as sb
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> forest = RandomForestClassifier(3, bootstrap=False).fit([[0], [1]], ["no", "yes"])
    >>> sb.voter_predictions(forest, [[1]]).tolist()
    [['yes', 'yes', 'yes']]
    """
    if isinstance(ensemble, list | tuple):
        if not ensemble or not all(hasattr(model, "predict") for model in ensemble):
            raise InputError("A list of voters must hold fitted classifiers, and at least one.")
        known = merge(*map(_own_classes, ensemble))
        columns = [predicted_labels(model, X, known) for model in ensemble]
        merge(*(distinct(column, "the votes") for column in columns))
        return np.column_stack(columns)
    steps, final = unwrap(ensemble)
    if not isinstance(final, (*ENSEMBLES, SelfBoundingClassifier)):
        raise InputError(
            f"{type(final).__name__} is not a vote of classifiers. Certify it as it is with "
            "certify_model, or put it in a list to use it as one voter."
        )
    if isinstance(final, SelfBoundingClassifier):
        for step in steps:
            X = step.transform(X)
        check_is_fitted(final)
        predictor = final.predictor_
        return predictor.classes[predictor.votes(predictor.reader.rows(X), final.n_jobs)]
    group = Group.of(ensemble)
    return group.classes[group.predict(X)]


def certify_model(
    model: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    per_class: bool = False,
    assume_unseen: bool = False,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    positive: Any = None,
    min_sensitivity: float | None = None,
    max_error: float | None = None,
    thresholds: Any = None,
) -> Certificate:
    """Certify ``model.predict``, or the function ``model``, by the hold-out bound.

    The rows must be independent, drawn like the cases it will meet, and unseen in training and
    tuning. Rows that evidently trained it are refused unless ``assume_unseen``, which the
    certificate records. ``per_class`` spends half of ``delta`` on a bound for each true class.

    ``groups``, ``time``, ``by``, ``positive``, ``min_sensitivity`` and ``max_error`` are as for
    ``SelfBoundingClassifier``, but every row certifies. The last two put thresholds on the model's
    scores, or on what a function returns, and the certificate's ``question`` records them.
    ``thresholds`` are your own candidates for the first.

    >>> import selfbound as sb
    >>> sb.certify_model(lambda X: [x > 49 for x in X], list(range(100)), [0] * 50 + [1] * 50)
    <Certificate: With 95% confidence, this model is wrong on at most 2.96% of new cases ...>
    """
    delta, per_class = checked_delta(delta), checked_flag(per_class, "per_class")
    assume_unseen = checked_flag(assume_unseen, "assume_unseen")
    require_same_order(row_index(X), row_index(y), "X", "y")
    y = checked_labels(y, count_rows(X))
    request = Request.read(positive, min_sensitivity, max_error, thresholds)
    metadata = Metadata.read(len(y), groups, time, by, index=row_index(X))
    if per_class and request.needs_claims(metadata):
        raise InputError("per_class does not combine with other claims; by={'class': y} does.")
    outputs = model_outputs(model, X, y, request)
    if not outputs.only_score:
        require_repeatable(getattr(model, "predict", model), X)
    fingerprints = fingerprints_of(model, X, y, outputs)
    statements = require_unseen([model], X, y, assume_unseen)
    warn_of_dependence(X, y, metadata)

    truth = encode(y, outputs.classes)
    wrong = outputs.predicted != truth
    draft = holdout_draft(int(wrong.sum()), len(y), delta / 2 if per_class else delta)
    if per_class:
        draft = _with_class_bounds(draft, wrong, y, delta)
    elif positive is None:
        warn_of_rare_class(y, np.arange(len(y)), wrong)
    draft = with_claims(draft, outputs, truth, metadata, request)
    if request.needs_scores:
        _require_repeatable_decisions(model, X, outputs, draft.question)
    return (
        draft.assuming(_UNSEEN, instead_of=UNSEEN)
        .assuming(_CHOSEN_BEFORE, instead_of=CHOSEN_BEFORE)
        .adding(
            assumptions=[_ROW_BY_ROW],
            statements=statements,
            fingerprints=fingerprints,
            versions={"scikit-learn": sklearn.__version__},
        )
        .issue()
    )


def model_outputs(model: Any, X: Any, y: np.ndarray, request: Request) -> Outputs:
    """What ``model`` says, once it is clear that it speaks of the same classes as ``y``."""
    if isinstance(model, type) or not callable(getattr(model, "predict", model)):
        raise InputError(
            f"model must be a fitted model with predict, or a function; got {model!r}."
        )
    true, own = distinct(y, "y"), _own_classes(model)
    if request.needs_scores and not gives_labels(model):
        return of_function(model, X, true, request.positive)
    predictions = predicted_labels(model, X, merge(true, own))
    settle_classes(merge(distinct(predictions, "the predictions"), own), true, None)
    outputs = Outputs.of_labels(predictions, y, own)
    return with_scores(outputs, model, X) if request.needs_scores else outputs


def _require_repeatable_decisions(
    model: Any, X: Any, outputs: Outputs, question: dict[str, Any]
) -> None:
    labels = outputs.classes.tolist()

    def decide(batch: Any) -> np.ndarray:
        if outputs.only_score:
            own = of_function(model, batch, labels, question["positive"])
        else:
            predicted = encode(predicted_labels(model, batch, labels), outputs.classes)
            own = with_scores(Outputs(outputs.classes, predicted), model, batch)
        own = own.operating(question)
        return own.predicted if own.answered is None else 2 * own.predicted + own.answered

    require_repeatable(decide, X)


def fingerprints_of(model: Any, X: Any, y: np.ndarray, outputs: Outputs) -> dict[str, str]:
    is_ours = isinstance(model, SelfBoundingClassifier)
    return {
        "data": data_fingerprint(X, y),
        "votes": data_fingerprint(outputs.labels, y),
        "model": model.predictor_.fingerprint() if is_ours else model_fingerprint(model),
    }


def _own_classes(model: Any) -> list[Any]:
    classes = getattr(model, "classes_", [])
    if len(classes) and np.ndim(classes[0]):
        raise InputError("The model has several outputs; certify one column of labels.")
    return np.asarray(classes).tolist()


def _with_class_bounds(draft: Draft, wrong: np.ndarray, y: np.ndarray, delta: float) -> Draft:
    """These bounds hold given the labels, so the classes and their number may come from ``y``."""
    classes = distinct(y, "y")
    split, bounds = {}, []
    for label in classes:
        share, own = delta / 2 / len(classes), wrong[y == label]
        split[f"class {label}"] = share
        bounds.append(
            {
                "label": label,
                "errors": int(own.sum()),
                "n_samples": len(own),
                "bound": holdout_draft(int(own.sum()), len(own), share).bound,
                "spent": f"class {label}",
            }
        )
    return draft.sharing(delta, split).adding(class_bounds=bounds)
