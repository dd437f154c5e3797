"""A bound needs independent errors, which one draw or one statistic for all rows would tie."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.tool.columns.inputs import count_rows, take_rows

_BATCH = 400
_LABELS_TRIED = 3


def require_repeatable(predict: Callable[[Any], Any], X: Any) -> None:
    """Refuse a model that gives rows other predictions in other company."""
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
