"""Checks that ask a model again, about changed batches of its rows."""

from collections.abc import Callable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from selfbound.core.claims.independence import Sign, settled
from selfbound.errors import InputError
from selfbound.tool.columns import is_record_number
from selfbound.tool.columns.coverage import NotCovered
from selfbound.tool.columns.inputs import column_names, count_rows, take_rows
from selfbound.tool.guards.numeric import harm, numeric_columns

_BATCH = 400
_LABELS_TRIED = 3


def require_repeatable(predict: Callable[[Any], Any], X: Any) -> None:
    """Refuse a model that gives rows other predictions in other company.

    A bound needs independent errors, which one draw or one statistic for all rows would tie.
    """
    n_rows = count_rows(X)
    rows = np.linspace(0, n_rows - 1, min(n_rows, _BATCH)).astype(int)
    first = np.asarray(predict(take_rows(X, rows)))
    if len(first) != len(rows):
        return  # The caller names that fault.
    first = first.reshape(len(rows), -1)
    for chosen in _companies(first):
        # Batches of one size: nearest neighbours break ties by the size of the batch.
        batch = take_rows(X, rows[np.resize(chosen, len(rows))])
        try:
            again = np.asarray(predict(batch)).reshape(len(rows), -1)[: len(chosen)]
        except NotCovered:  # Our own models refuse a lopsided batch, and that changes no label.
            continue
        except ValueError as error:  # such as a division by a spread of 0
            raise _unrepeatable() from error
        # Threads and BLAS may still turn the odd near-tie.
        if np.sum(first[chosen] != again, axis=0).max() > len(rows) / 200:
            raise _unrepeatable()


def _companies(predictions: np.ndarray) -> Iterator[np.ndarray]:
    """Half of the rows, backwards; then the rows that got one label, whose mean is far off."""
    yield np.arange((len(predictions) + 1) // 2)[::-1]
    varies = (predictions != predictions[0]).sum(axis=0)
    guide = predictions[:, np.argmax(np.minimum(varies, len(predictions) - varies))]
    labels = list(dict.fromkeys(guide.tolist()))
    for label in labels[:_LABELS_TRIED] if len(labels) > 1 else []:
        if len(alike := np.flatnonzero(guide == label)):
            yield alike


def _unrepeatable() -> InputError:
    return InputError(
        "The model gives other predictions when asked again about some of the rows, so it is "
        "random or looks across rows. Make it deterministic (turn dropout off, fix what it "
        "learns from a batch), since a certificate covers one fixed predictor."
    )


def require_no_record_number(
    errs: Callable[[Any], np.ndarray], X: Any, assume_independent: bool
) -> dict[str, Any]:
    """Withhold if the model ``errs`` more once a record number is shuffled, as new ones will be."""
    is_table = column_names(X) is not None or (isinstance(X, np.ndarray) and X.ndim == 2)
    columns = numeric_columns(X) if is_table else []
    for column in columns if len(columns) > 1 else []:
        if column.kind != "number" or not column.is_whole or not is_record_number(column.values):
            continue
        rows = np.random.default_rng(0).permutation(len(column.values))
        if rates := harm(1.0 * errs(X), 1.0 * errs(_reordered(X, column.name, rows)), rows):
            finding = (
                f"the model relies on {column.title}, which looks like a record number: it errs on "
                f"{rates[0]:.1%} of the rows, and on {rates[1]:.1%} once that column is shuffled"
            )
            remedy = "New cases will have other numbers, so fit the model without that column."
            return settled(Sign(finding, remedy), assume_independent)
    return settled(None, assume_independent)


def _reordered(X: Any, name: str | int, rows: np.ndarray) -> Any:
    """A copy in which that one column has its cells in the order ``rows``."""
    if isinstance(X, np.ndarray):
        X = X.copy()
        X[:, name] = X[rows, name]
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy()
        X[name] = X[name].to_numpy()[rows]
        return X
    frame = nw.from_native(X, eager_only=True)
    return frame.with_columns(frame[str(name)][rows]).to_native()
