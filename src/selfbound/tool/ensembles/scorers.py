"""Fitted models as plain arrays. Each gives every row of a float32 block a share for each class.

Saved models depend on every rule here: change one only with a new format version.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import gen_batches

from selfbound.core.votes.tally import class_weights
from selfbound.tool.ensembles.flat_trees import FlatTrees

NEVER = -40.0  # the logit of a class that a model has not met
_PAIRS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Forest:
    """The share of the trees that vote for each class."""

    trees: list[FlatTrees]
    n_classes: int

    def shares(self, X: Any) -> np.ndarray:
        votes = np.hstack([batch.predict(X) for batch in self.trees])
        return class_weights(votes, np.ones(votes.shape[1]), self.n_classes) / votes.shape[1]


@dataclass(frozen=True)
class Boosted:
    """Tree j, ending in its leaf l, adds ``values[j, l]`` to the logit of class ``adds_to[j]``."""

    trees: FlatTrees
    values: np.ndarray
    adds_to: np.ndarray
    baseline: np.ndarray

    def shares(self, X: Any) -> np.ndarray:
        logits = np.tile(self.baseline[:, None], X.shape[0])
        leaves = np.ascontiguousarray(self.trees.predict(X).T)
        for values, reached, target in zip(self.values, leaves, self.adds_to, strict=True):
            logits[target] += values.take(reached)
        return np.asarray(softmax(np.ascontiguousarray(logits.T), axis=1))


@dataclass(frozen=True)
class Scaling:
    """Some columns, clipped to the range in which nearly all rows lay, centred and scaled."""

    columns: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    factor: np.ndarray

    def apply(self, X: Any) -> np.ndarray:
        return (dense(X, self.columns).clip(self.low, self.high) - self.centre) * self.factor


@dataclass(frozen=True)
class Linear:
    scaling: Scaling
    coefficients: np.ndarray  # (columns, classes)
    baseline: np.ndarray

    def shares(self, X: Any) -> np.ndarray:
        logits = self.scaling.apply(X) @ self.coefficients + self.baseline
        return np.asarray(softmax(logits, axis=1))


@dataclass(frozen=True)
class Kernel:
    """A kernel regression on the classes' indicators, so a share may fall outside [0, 1]."""

    scaling: Scaling
    centres: np.ndarray  # scaled training rows
    gamma: float
    is_laplace: bool
    coefficients: np.ndarray  # (centres, classes)
    baseline: np.ndarray

    def shares(self, X: Any) -> np.ndarray:
        rows, centres = self.scaling.apply(X), self.centres.astype(float)
        blocks = (
            likeness(squared_distances(rows[block], centres), self.gamma, self.is_laplace)
            for block in gen_batches(len(rows), max(1, _PAIRS_AT_ONCE // len(centres)))
        )
        return np.vstack([block @ self.coefficients for block in blocks]) + self.baseline


Scorer = Forest | Boosted | Linear | Kernel


def dense(X: Any, columns: np.ndarray) -> np.ndarray:
    return np.asarray(X[:, columns].toarray() if sparse.issparse(X) else X.take(columns, axis=1))


def squared_distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = rows @ centres.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    return np.asarray(np.maximum(distances, 0, out=distances))


def likeness(squared: np.ndarray, gamma: float, is_laplace: bool) -> np.ndarray:
    """exp(−γ d²), or exp(−γ d), in the place of the squared distances d²."""
    if is_laplace:
        squared += 1e-4  # Near 0, the root would magnify the rounding of d².
        np.sqrt(squared, out=squared)
    squared *= -gamma
    # Beyond this, single precision turns subnormal, which is slow.
    return np.asarray(np.exp(np.maximum(squared, -25, out=squared), out=squared))
