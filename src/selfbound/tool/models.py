"""Models that were fitted elsewhere: their voters' predictions, and their certificates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.validation import check_is_fitted

from selfbound.core.certificate import UNSEEN, Certificate, Draft
from selfbound.core.claims.independence import correlated_errors, settled
from selfbound.core.claims.joint import best_of, warn_of_rare_class, with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import HeldOut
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
from selfbound.tool.guards.behaviour import require_no_record_number, require_repeatable
from selfbound.tool.guards.copies import copied_units, first_rows
from selfbound.tool.guards.dependence import require_independent
from selfbound.tool.guards.seen import require_unseen
from selfbound.tool.model_file.fingerprints import data_fingerprint, model_fingerprint
from selfbound.tool.rule import scored_outputs
from selfbound.tool.scores import gives_labels, of_function, with_scores

_UNSEEN = "The rows played no part in training or tuning the model."
_ROW_BY_ROW = "The model's prediction for a row does not depend on the other rows given with it."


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
    assume_independent: bool = False,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    by_values: Any = None,
    positive: Any = None,
    min_sensitivity: float | None = None,
    max_error: float | None = None,
    thresholds: Any = None,
    against: Any = None,
) -> Certificate:
    """Certify a model that was fitted elsewhere, by the hold-out bound.

    The rows must be independent, drawn like the cases that the model will meet, and unseen in
    training and tuning. With ``min_sensitivity`` or ``max_error``, the certificate is about the
    model *with a threshold*, and not about its own ``predict``: deploy
    ``certified_rule(certificate, model)``.

    Parameters
    ----------
    model : object with ``predict``, function, or dict of those
        Of a dict, each gets an equal share of ``delta``, and the best is certified:
        ``certificate.parameters["chosen"]`` is its key. The best has the lowest bound on the
        error; with ``max_error`` the highest coverage, and else with ``min_sensitivity`` the
        highest specificity.
    X : array-like or table
        What the model takes.
    y : array-like of shape (n_rows,)
        The true labels.
    delta : float, default=0.05
        The chance that the certificate fails.
    per_class : bool, default=False
        Spend half of ``delta`` on a bound for each true class.
    assume_unseen : bool, default=False
        State that the rows did not train the model, whatever signs they show.
    assume_independent : bool, default=False
        State that the rows, or subjects, are independent draws, whatever signs they show. The
        certificate records both statements, with the sign that each overrode.
    groups, time, by, by_values, positive
        As for ``learn``. Every row certifies.
    min_sensitivity : float, optional
        Pick the threshold on the score of ``positive`` that certifies this sensitivity. The score
        is ``predict_proba``, or else the logistic function of ``decision_function``, or else what
        a function returns.
    max_error : float, optional
        Pick the threshold below which cases are referred, so that the certified error on the
        others is at most this.
    thresholds : list of float, optional
        Up to 40 candidates for ``min_sensitivity``, listed before these rows were seen.
    against : model, function or array-like, optional
        Another model, or its predictions. Adds the claim ``"error_difference"``: an upper bound
        on this model's error less that one's. Below 0, this model is certifiably better.

    Returns
    -------
    Certificate

    Raises
    ------
    NoCertificate
        If the rows seem to have trained a model, or to depend on each other.
    ValueError
        If an argument is bad, or no threshold certifies what was asked.

    Examples
    --------
    >>> import selfbound as sb
    >>> X, y = [[x * 37 % 100] for x in range(100)], [x * 37 % 100 > 49 for x in range(100)]
    >>> def new(X):
    ...     return [x > 49 for [x] in X]
    >>> def old(X):
    ...     return [x > 69 for [x] in X]
    >>> sb.certify_model(new, X, y)
    <Certificate: With 95% confidence, this model is wrong on at most 2.96% of new cases ...>
    >>> round(sb.certify_model(new, X, y, against=old).claims[1]["bound"], 2)
    -0.11
    >>> sb.certify_model({"old": old, "new": new}, X, y).parameters["chosen"]
    'new'
    """
    delta, per_class = checked_delta(delta), checked_flag(per_class, "per_class")
    assume_unseen = checked_flag(assume_unseen, "assume_unseen")
    assume_independent = checked_flag(assume_independent, "assume_independent")
    require_same_order(row_index(X), row_index(y), "X", "y")
    index = row_index(y) if row_index(X) is None else row_index(X)
    y = checked_labels(y, count_rows(X))
    request = Request.read(positive, min_sensitivity, max_error, thresholds)
    metadata = Metadata.read(len(y), groups, time, by, index=index, by_values=by_values)
    metadata = compared_with(against, X, y, metadata, index)
    if per_class and request.needs_claims(metadata):
        raise InputError("per_class does not combine with other claims; by={'class': y} does.")
    several = isinstance(model, Mapping)
    models = {str(name): own for name, own in model.items()} if several else {"": model}
    outputs = {name: model_outputs(own, X, y, request) for name, own in models.items()}
    labelling = [own for name, own in models.items() if not outputs[name].only_score]
    for own in labelling + [against] * _is_model(against):
        require_repeatable(getattr(own, "predict", own), X)
    fingerprints = {name: fingerprints_of(own, X, y, outputs[name]) for name, own in models.items()}
    statements = [
        require_unseen([own], X, y, metadata, outputs[name].labels != y, assume_unseen)
        for name, own in models.items()
    ]
    if _is_model(against):
        behind = np.asarray(metadata.against != y)
        statements.append(require_unseen([against], X, y, metadata, behind, assume_unseen))
    # These rows decide whether they hold copies, which may raise a bound but not pick its method.
    both_ways = not (assume_independent or metadata.declared or per_class or min_sensitivity)
    units = copied_units(X, y) if both_ways else None

    def drafted(name: str, share: float) -> Draft:
        held_out = HeldOut(outputs[name], encode(y, outputs[name].classes), metadata)
        wrong = held_out.outcomes("error")[1]
        draft = holdout_draft(int(wrong.sum()), len(y), share / 2 if per_class else share)
        draft = _with_class_bounds(draft, wrong, y, share) if per_class else draft
        of_copies = None if units is None else rows_of(held_out, first_rows(units))
        return with_claims(draft, *held_out, request, of_copies)

    draft = best_of(list(map(str, model)), drafted, delta) if several else drafted("", delta)
    name = draft.parameters.get("chosen", "")
    truth = encode(y, outputs[name].classes)
    wrong = outputs[name].operating(draft.question).predicted != truth

    def errs(batch: Any) -> np.ndarray:
        own = model_outputs(models[name], batch, y, request)
        return np.asarray(own.operating(draft.question).labels != y)

    statements += [
        require_no_record_number(errs, X, assume_independent),
        require_independent(X, y, metadata, assume_independent, wrong=wrong, both_ways=both_ways),
        settled(correlated_errors(wrong, truth, metadata), assume_independent),
    ]
    for stated in statements:
        draft = draft.adding(stated)
    if positive is None and not per_class:
        warn_of_rare_class(y, np.arange(len(y)), wrong)
    if request.needs_scores:
        _require_repeatable_decisions(models[name], X, draft)
    return (
        draft.assuming(_UNSEEN, instead_of=UNSEEN)
        .adding(
            assumptions=[_ROW_BY_ROW],
            fingerprints=fingerprints[name],
            versions={"scikit-learn": sklearn.__version__},
        )
        .issue()
    )


def rows_of(held_out: HeldOut, rows: np.ndarray) -> HeldOut:
    outputs, truth, metadata = held_out
    scores = None if outputs.scores is None else outputs.scores[rows]
    outputs = replace(outputs, predicted=outputs.predicted[rows], scores=scores)
    return HeldOut(outputs, truth[rows], metadata.take(rows))


def _is_model(given: Any) -> bool:
    return not isinstance(given, type) and callable(getattr(given, "predict", given))


def compared_with(against: Any, X: Any, y: Any, metadata: Metadata, index: Any = None) -> Metadata:
    """With the predictions of ``against``, which is a model, its predictions, or None."""
    if _is_model(against):
        labels = checked_labels(y, count_rows(X))
        return metadata.comparing(model_outputs(against, X, labels, Request()).labels)
    require_same_order(index, row_index(against), "X", "against")
    return metadata.comparing(against)


def model_outputs(model: Any, X: Any, y: np.ndarray, request: Request) -> Outputs:
    """What ``model`` says, once it is clear that it speaks of the same classes as ``y``."""
    if not _is_model(model):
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


def _require_repeatable_decisions(model: Any, X: Any, draft: Draft) -> None:
    def decide(batch: Any) -> np.ndarray:
        own = scored_outputs(model, batch, draft.classes, draft.question.get("positive"))
        own = own.operating(draft.question)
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
