"""The guard for seen rows: those that trained, tuned or chose a model cannot certify it.

Our own models know their rows. Some others keep traces of them. Of the rest we ask whether they
are too good to be true. None of this is complete, so finding no sign proves nothing.
"""

import dis
import inspect
import re
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from selfbound.core.votes.metadata import Metadata
from selfbound.errors import NoCertificate
from selfbound.tool.columns.inputs import column_names
from selfbound.tool.ensembles.panel import Panel
from selfbound.tool.guards import numeric
from selfbound.tool.guards.members import Member, members, with_inputs
from selfbound.tool.guards.traces import Traces, read_traces

_FEWEST_ROWS, _MOST_COLUMNS = 30, 1000
# Too good: under a third of a quick model's errors, by more than 3 standard errors.
_FACTOR, _STANDARD_ERRORS = 3, 3
_OVERRIDE = "If the rows really are unseen, pass assume_unseen=True, which is recorded."


def require_unseen(
    models: list[Any],
    X: Any,
    y: np.ndarray,
    metadata: Metadata,
    wrong: np.ndarray,
    assume_unseen: bool,
    *,
    only_frozen: bool = False,
) -> dict[str, Any]:
    """Raise ``NoCertificate``, or return the caller's statement with the sign that it overrode.

    ``wrong`` is 1 for an error of the predictor, and NaN for a row that does not certify it.
    ``only_frozen`` passes over the parts of the models that the caller has just fitted.
    """
    sign, is_open = None, False
    for model in models:
        parts = {
            member: read_traces(member.model, rows, y, metadata)
            for member, rows in with_inputs(model, X)
            if member.fitted_elsewhere or not only_frozen
        }
        sign = sign or next((traces.sign for traces in parts.values() if traces.sign), None)
        is_open |= _leaves_doubt(parts, only_frozen)
    sign = sign or (too_good(X, y, wrong, metadata.units) if is_open else None)
    if sign and not assume_unseen:
        raise NoCertificate(
            f"no certificate. These rows seem to have trained the model: {sign}. Use rows that it "
            "has never seen, or certify a bagged forest on its own rows with "
            f"SelfBoundingClassifier(FrozenEstimator(forest), out_of_bag=True). {_OVERRIDE}"
        )
    return unseen_statement(assume_unseen, sign)


def _leaves_doubt(parts: dict[Member, Traces], only_frozen: bool) -> bool:
    """Whether some part that predicts could have seen the rows without a trace."""

    def is_cleared(member: Member | None) -> bool:
        return member in parts and (parts[member].are_telling or is_cleared(member.owner))

    owners = {member.owner for member in parts}
    predicting = [
        member
        for member in parts.keys() - owners
        if hasattr(member.model, "predict") or isinstance(member.model, Panel)
    ]
    return not all(map(is_cleared, predicting)) if predicting else not only_frozen


def unseen_statement(assume_unseen: bool, sign: str | None) -> dict[str, Any]:
    overridden = {"overridden_sign_of_training": sign} if sign else {}
    return {"assume_unseen": True} | overridden if assume_unseen else {}


def too_good(X: Any, y: np.ndarray, wrong: np.ndarray, units: np.ndarray) -> str | None:
    """The sign, if the model beats by far each quick model that is cross-validated on these rows.

    A tree and a linear model try first, since they match a simple rule that extra trees blur.
    """
    rows = np.random.default_rng(0).permutation(len(y))[: numeric.MOST_ROWS]
    classes, units, wrong = pd.factorize(y[rows])[0], units[rows], wrong[rows].astype(float)
    if np.sum(~np.isnan(wrong)) < _FEWEST_ROWS:
        return None
    if _FACTOR * np.nanmean(wrong) >= 1 - np.bincount(classes).max() / len(rows):
        return None
    if (located := _located(X, rows)) is None:
        return None
    folds, lowest = numeric.deal(units, classes), 1.0
    tree = DecisionTreeClassifier(max_depth=6, random_state=0)
    for model in (tree, LogisticRegression(C=10, max_iter=50), None):
        errors = numeric.quick_errors(located, classes, folds, model)
        known = ~np.isnan(errors + wrong)
        if _FACTOR * wrong[known].sum() >= errors[known].sum():
            return None
        if numeric.standard_errors((errors - wrong)[known], units[known]) <= _STANDARD_ERRORS:
            return None
        lowest = min(lowest, float(errors[known].mean()))
    return (
        f"it errs on {np.nanmean(wrong):.1%} of them, and quick models that are cross-validated on "
        f"them on {lowest:.1%} or more"
    )


def _located(X: Any, rows: np.ndarray) -> Any:
    matrix = None if column_names(X) is not None else numeric.as_matrix(X)
    if matrix is not None and not isinstance(matrix, np.ndarray):  # sparse
        matrix = matrix[rows].astype(np.float32)
        commonest = np.argsort(-np.bincount(matrix.indices, minlength=matrix.shape[1]))
        return np.arcsinh(np.nan_to_num(matrix[:, commonest[:_MOST_COLUMNS]].toarray()))
    points = numeric.Points(numeric.numeric_columns(X), _MOST_COLUMNS)
    return points.of(rows).astype(np.float32) if points.columns else None


def require_first_to_see(classifier: Any, assume_unseen: bool) -> dict[str, Any]:
    """As ``require_unseen``, for a classifier that some other estimator may be fitting."""
    sign, remedy = (classifier is not None and _earlier_look(classifier)) or (None, "")
    if sign and not assume_unseen:
        raise NoCertificate(f"no certificate. {sign[0].upper()}{sign[1:]}. {remedy} {_OVERRIDE}")
    return unseen_statement(assume_unseen, sign)


def _earlier_look(classifier: Any) -> tuple[str, str] | None:
    """The sign and its remedy, if ``classifier`` is being fitted on rows that shaped it already.

    A search has picked its settings with them, or an earlier step of a pipeline was fitted to their
    labels. scikit-learn tells an estimator neither, so this looks up the call stack.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        caller = frame.f_locals.get("self") if frame.f_code.co_name.startswith("fit") else None
        refitted = getattr(caller, "__dict__", {}).get("best_estimator_")
        if refitted is not None and any(part.model is classifier for part in members(refitted)):
            return (
                "a search chose its settings on the rows that would certify it",
                "Put the search inside the classifier, as voters=search, or certify its best "
                "estimator on new rows with certify_model.",
            )
        if isinstance(caller, Pipeline) and any(
            part.model is classifier for part in members(caller.steps[-1][1])
        ):
            for part in members(caller.steps[:-1]):
                if not part.fitted_elsewhere and _learns_from_labels(part.model):
                    return (
                        f"an earlier step of its pipeline, {type(part.model).__name__}, saw the "
                        "labels of the rows that would certify it",
                        "Put the steps inside the classifier, as voters=pipeline, or certify the "
                        "whole pipeline on new rows with certify_model.",
                    )
    return None


def _learns_from_labels(step: Any) -> bool:
    if not hasattr(step, "fit"):
        return False
    if type(step).__module__.startswith("sklearn."):
        # SelectKBest and its kin do not declare it, since a score_func may ignore the labels.
        predicts = is_classifier(step) or is_regressor(step) or hasattr(step, "score_func")
        return bool(predicts or get_tags(step).target_tags.required)
    # Other steps rarely declare it. One that does not need the labels never reads that argument.
    code = getattr(inspect.unwrap(step.fit), "__code__", None)
    if hasattr(step, "fit_resample") or code is None:
        return True
    loaded = [
        i.argval for i in dis.get_instructions(code) if re.search("LOAD_(FAST|DEREF)", i.opname)
    ]
    return any(name in code.co_varnames[2:3] for names in loaded for name in np.ravel(names))
