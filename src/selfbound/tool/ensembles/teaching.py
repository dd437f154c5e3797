"""Fitting another library's classifier on our share of the rows, in a form that it accepts."""

import re
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from selfbound.errors import InputError
from selfbound.tool.ensembles.panel import Group

# Settings that point at columns, which the encoding would rename and move.
_ABOUT_COLUMNS = re.compile(r"(cat|categorical|text)_features?$|_cst$|_constraints$")


def teach(model: Any, X: Any, encoded: Any, y: np.ndarray, as_one_voter: bool) -> tuple[Any, Group]:
    """A fitted copy of ``model``, and its voters. ``encoded`` is None if it must read ``X``."""
    tables = [X] if encoded is None else [encoded] if encoded is X else [encoded, X]
    if len(tables) == 2 and _points_at_columns(model) and np.shape(X) != encoded.shape:
        tables = [X]
    failures = []
    for table in tables:
        try:
            fitted, labels = _fit(model, table, y)
        except NotFittedError as error:
            raise InputError(
                f"{type(model).__name__} expects members that are fitted already, but voters are "
                "fitted anew. Wrap those members, or the whole model, in FrozenEstimator."
            ) from error
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            failures.append(error)
            continue
        group = Group.of(fitted, as_one_voter).detached()
        if labels is not None:
            group = replace(group, classes=labels, members_give_indices=True)
        return fitted, replace(group, encoded=table is encoded)
    if encoded is None or encoded is X or not _points_at_columns(model):
        raise failures[0]
    raise InputError(
        f"{type(model).__name__} has settings about columns, so it got X as it is, and failed: "
        f"{failures[-1]}. Put it in a pipeline that prepares the columns, as in "
        "make_pipeline(ColumnTransformer(...), voter)."
    ) from failures[-1]


def unfitted(model: Any) -> Any:
    try:
        return clone(model)
    except RuntimeError:  # CatBoost copies a list of columns, which clone takes for a change.
        return type(model)(**deepcopy(model.get_params(deep=False)))


def _fit(model: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray | None]:
    """The fitted copy, and the labels if it had to be taught their positions instead.

    XGBoost takes the labels 0, 1, 2, … only, and a random split may leave one of them out.
    """
    try:
        return unfitted(model).fit(X, y), None
    except ValueError:
        labels, positions = np.unique(y, return_inverse=True)
        settings = {name: value for name, value in model.get_params().items() if value is not None}
        # Weights that name labels would go to other classes.
        if any(isinstance(value, dict) for name, value in settings.items() if "weight" in name):
            raise
        copy = unfitted(model)
        for name, value in settings.items():
            if name.endswith("objective") and len(labels) == 2 and str(value).startswith("multi:"):
                classes = name.removesuffix("objective") + "num_class"
                copy.set_params(**{name: "binary:logistic", classes: None})
        return copy.fit(X, positions), labels


def _points_at_columns(model: Any) -> bool:
    return any(
        _ABOUT_COLUMNS.search(name) and value is not None and not isinstance(value, str)
        for name, value in model.get_params().items()
    )
