"""Checks of the rows and labels that users give to models."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array

from selfbound.core.votes.labels import as_labels, distinct, encode, fractions, merge, scores_error
from selfbound.errors import InputError
from selfbound.tool.columns.frames import column_names


def count_rows(X: Any) -> int:
    shape = getattr(X, "shape", None) or ([len(X)] if isinstance(X, list | tuple) else None)
    if not shape:
        raise InputError(f"X must be a table, an array or a list of rows; got {type(X).__name__}.")
    return int(shape[0])


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)


def checked_rows(X: Any, is_table: bool) -> Any:
    """Only a pipeline or a frozen model can read what is not a table, such as sentences."""
    if column_names(X) is None and is_table:
        # Among strings, NumPy would turn numbers and gaps into text.
        mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
        X = np.array(X, dtype=object) if mixed else X
        X = check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)
    if count_rows(X) == 0 or 0 in getattr(X, "shape", ()):
        raise InputError("X is empty: it needs at least one row and one column.")
    return X


def checked_labels(y: Any, n_rows: int) -> np.ndarray:
    """``y`` as a typed array, so that labels compare and save alike whatever held them."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    y = as_labels(y, "y", 1)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(y)}; give one label for each row.")
    if n_rows == 0:
        raise InputError("There are no rows, and a certificate needs some.")
    classes = np.array(distinct(y, "y"))
    if classes.dtype.kind not in "biufU":
        raise InputError(f"Labels must be text, numbers or booleans; got {classes[0]!r}.")
    return classes[encode(y, classes)] if y.dtype == object else y


def predicted_labels(model: Any, X: Any, known: list[Any]) -> np.ndarray:
    """What ``model`` predicts. A fraction is a score unless it is among the ``known`` labels."""
    name = f"the prediction of {getattr(model, '__name__', type(model).__name__)}"
    predictions = as_labels(getattr(model, "predict", model)(X), name, 1)
    if len(predictions) != count_rows(X):
        raise InputError(f"X has {count_rows(X)} rows, but {name} has {len(predictions)}.")
    found = distinct(predictions, name)
    if stray := fractions(found) - set(known):
        raise scores_error(name, stray)
    merge(found, known)
    return predictions
