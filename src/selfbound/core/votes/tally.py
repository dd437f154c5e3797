"""Counting a weighted vote: each class's weight, and the winner."""

from typing import Any

import numpy as np

from selfbound.core.bounds.values import TIE, Array
from selfbound.core.votes.blocks import row_slices
from selfbound.core.votes.rows import Indices


def class_weights(codes: Any, weights: Array, n_classes: int) -> Array:
    """The weight that each row gives to each class. A row's sums depend on that row alone.

    In dense ``codes``, ``n_classes`` is an abstention, whose weight goes to no class. Sparse ones
    are as in ``SparseVotes``.
    """
    if not isinstance(codes, np.ndarray):
        n_rows = codes.shape[0]
        cells = n_classes * np.repeat(np.arange(n_rows), np.diff(codes.indptr)) + codes.data - 1
        sums = np.bincount(cells, weights[codes.indices], n_rows * n_classes)
        return sums.reshape(n_rows, n_classes).astype(float, copy=False)
    totals, width = np.empty((len(codes), n_classes)), n_classes + 1
    for rows in row_slices(*codes.shape):
        size = len(codes[rows])
        cells = codes[rows] + width * np.arange(size)[:, None]
        sums = np.bincount(cells.ravel(), np.tile(weights, size), size * width)
        totals[rows] = sums.reshape(size, width)[:, :n_classes]
    return totals


def winners(shares: Array, abstention: bool = False) -> Indices:
    """The class with the largest share; a tie goes to the first.

    Where voters abstain, the tolerance on ties shrinks with the weight of those that answer.
    """
    tolerance = TIE * shares.sum(axis=1, keepdims=True) if abstention else TIE
    return np.argmax(shares >= shares.max(axis=1, keepdims=True) - tolerance, axis=1)
