"""One voter that is made of several models, and gives a fine score to each class.

Each member gives every row of a float32 block a share for each class. Saved models depend on every
rule here: change one only with a new format version.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from selfbound.core.votes.tally import class_weights
from selfbound.tool.ensembles.flat_trees import FlatTrees, in_threads, single_precision

NEVER = -40.0  # the logit of a class that a model has not met
_ROWS_AT_ONCE, _PHASES_AT_ONCE, _PAIRS_AT_ONCE = 2**12, 2**15, 2**22
# BLAS rounds a row by its company. On this grid it gets one score, also beside a threshold.
_GRID = 2.0**-24
_BEND = 0.004
# Looking a cosine and a sine up is several times quicker than computing them.
_PHASES = 4096
_CIRCLE = np.exp(2j * np.pi * np.arange(_PHASES) / _PHASES)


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

    def logits(self, X: Any) -> np.ndarray:
        logits = np.tile(self.baseline[:, None], X.shape[0])
        leaves = np.ascontiguousarray(self.trees.predict(X).T)
        for values, reached, target in zip(self.values, leaves, self.adds_to, strict=True):
            logits[target] += values.take(reached)
        return np.ascontiguousarray(logits.T)

    def shares(self, X: Any) -> np.ndarray:
        return np.asarray(softmax(self.logits(X), axis=1))


@dataclass(frozen=True)
class KeptModel:
    """A classifier that could not be copied into arrays. Its labels are positions."""

    model: Any
    columns: np.ndarray
    n_classes: int

    def shares(self, X: Any) -> np.ndarray:
        shares = np.zeros((X.shape[0], self.n_classes))
        shares[:, self.model.classes_] = self.model.predict_proba(dense(X, self.columns))
        return shares


@dataclass(frozen=True)
class Scaling:
    """Some columns, clipped to the range in which nearly all rows lay, centred and scaled."""

    columns: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    factor: np.ndarray

    def apply(self, X: Any) -> np.ndarray:
        scaled = dense(X, self.columns).clip(self.low, self.high)
        scaled -= self.centre
        scaled *= self.factor
        scaled[np.isnan(scaled)] = 0
        return np.asarray(scaled)


@dataclass(frozen=True)
class Linear:
    scaling: Scaling
    coefficients: np.ndarray  # (columns, classes)
    baseline: np.ndarray

    def shares(self, X: Any) -> np.ndarray:
        logits = self.scaling.apply(X) @ self.coefficients + self.baseline
        return np.asarray(softmax(logits, axis=1))


@dataclass(frozen=True)
class Fourier:
    """A regression of the classes' indicators on Fourier features. Shares can leave [0, 1]."""

    scaling: Scaling
    axes: np.ndarray | None  # (columns, axes), onto which wide rows are projected
    frequencies: np.ndarray  # (columns or axes, frequencies), in turns
    coefficients: np.ndarray  # (2 × frequencies, classes): each one's cosine, then its sine
    baseline: np.ndarray

    def shares(self, X: Any) -> np.ndarray:
        rows = self.scaling.apply(X)
        rows = rows if self.axes is None else rows @ self.axes
        frequencies, coefficients = self.frequencies.astype(float), self.coefficients.astype(float)
        blocks = _blocks(rows, _PHASES_AT_ONCE // frequencies.shape[1])
        shares = [fourier_features(block, frequencies) @ coefficients for block in blocks]
        return np.vstack(shares) + self.baseline


@dataclass(frozen=True)
class Kernel:
    """A kernel regression that holds its training rows. Only models of format 2 have one."""

    scaling: Scaling
    centres: np.ndarray
    gamma: float
    is_laplace: bool
    coefficients: np.ndarray  # (centres, classes)
    baseline: np.ndarray

    def shares(self, X: Any) -> np.ndarray:
        centres = self.centres.astype(float)
        blocks = (
            kernel(squared_distances(block, centres), self.gamma, self.is_laplace)
            for block in _blocks(self.scaling.apply(X), _PAIRS_AT_ONCE // len(centres))
        )
        return np.vstack([block @ self.coefficients for block in blocks]) + self.baseline


Member = Forest | Boosted | KeptModel | Linear | Fourier | Kernel


@dataclass(frozen=True)
class TargetEncoding:
    """For a column of text with many values: how common each value is, and its classes' shares."""

    column: int
    keys: np.ndarray  # sorted
    table: np.ndarray  # a row for each key, and a last one for any other

    def of(self, X: np.ndarray) -> np.ndarray:
        values = X[:, self.column]
        found = np.searchsorted(self.keys, values).clip(max=len(self.keys) - 1)
        return np.asarray(self.table[np.where(self.keys[found] == values, found, -1)])


@dataclass(frozen=True)
class Blend:
    """The weighted mean of its members' shares; without weights, its one member's shares."""

    rates: list[TargetEncoding]  # They give the further columns that the members read.
    names: list[str]
    members: list[Member]
    weights: np.ndarray | None

    def __len__(self) -> int:
        return 1

    def scores(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """For each row of an array or a CSR matrix, and each class."""
        starts = range(0, X.shape[0], _ROWS_AT_ONCE)
        return np.vstack(
            in_threads(lambda start: self._scores(X[start : start + _ROWS_AT_ONCE]), starts, n_jobs)
        )

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """As a vote matrix of one column."""
        return self.scores(X, n_jobs).argmax(axis=1)[:, None]

    def _scores(self, X: Any) -> np.ndarray:
        X = single_precision(X)
        if self.rates:
            X = X.toarray() if sparse.issparse(X) else X
            X = np.hstack([X, *(rates.of(X) for rates in self.rates)])
        if self.weights is None:
            return self.members[0].shares(X)
        sums = sum(w * m.shares(X) for w, m in zip(self.weights, self.members, strict=True))
        means = np.round(sums / _GRID) * _GRID / (self.weights.sum() or 1)
        # A kernel's share can be negative. Clipping would tie the rows that a low cutoff must part.
        positive = means + np.hypot(means, _BEND / means.shape[1])
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def dense(X: Any, columns: np.ndarray) -> np.ndarray:
    return np.asarray(X[:, columns].toarray() if sparse.issparse(X) else X.take(columns, axis=1))


def fourier_features(rows: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """A cosine and a sine for each row and frequency, with phases cut to 1/4096 of a turn."""
    phases = ((rows * _PHASES) @ frequencies).astype(np.int64)
    phases &= _PHASES - 1
    return _CIRCLE.take(phases).view(float)


def squared_distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = rows @ centres.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    return np.asarray(np.maximum(distances, 0, out=distances))


def kernel(squared: np.ndarray, gamma: float, is_laplace: bool) -> np.ndarray:
    """exp(−γ d²), or exp(−γ d), in the place of the squared distances d²."""
    if is_laplace:
        squared += 1e-4  # Near 0, the root would magnify the rounding of d².
        np.sqrt(squared, out=squared)
    squared *= -gamma
    # Beyond this, single precision turns subnormal, which is slow.
    return np.asarray(np.exp(np.maximum(squared, -25, out=squared), out=squared))


def _blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(max(1, size), len(rows), max(1, size)))
