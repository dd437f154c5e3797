"""Counting a weighted vote: each class's weight, and the winner."""

import numpy as np

from selfbound.bounds.values import TIE, Array
from selfbound.votes.blocks import row_slices
from selfbound.votes.labels import Codes
from selfbound.votes.rows import Indices


def class_weights(codes: Codes, weights: Array, n_classes: int) -> Array:
    """The weight that each row gives to each class. A row's sums depend on that row alone."""
    totals = np.empty((len(codes), n_classes))
    for rows in row_slices(*codes.shape):
        size = len(codes[rows])
        cells = codes[rows] + n_classes * np.arange(size)[:, None]
        sums = np.bincount(cells.ravel(), np.tile(weights, size), size * n_classes)
        totals[rows] = sums.reshape(size, n_classes)
    return totals


def winners(shares: Array) -> Indices:
    """The class with the largest share; a tie goes to the first."""
    return np.argmax(shares >= shares.max(axis=1, keepdims=True) - TIE, axis=1)
