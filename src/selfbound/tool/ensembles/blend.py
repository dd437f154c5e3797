"""One voter that is made of several models, and gives a fine score to each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array, gen_batches
from sklearn.utils.parallel import Parallel, delayed

from selfbound.tool.ensembles.scorers import Scorer

_ROWS_AT_ONCE = 2**13
# BLAS rounds a row by its company. On this grid it gets one score, also beside a threshold.
_GRID = 2.0**-24
_BEND = 0.004


@dataclass(frozen=True)
class Rates:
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

    rates: list[Rates]  # They give the further columns that the members read.
    names: list[str]
    members: list[Scorer]
    weights: np.ndarray | None

    def __len__(self) -> int:
        return 1

    def scores(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        X = check_array(X, accept_sparse="csr")
        blocks = gen_batches(X.shape[0], _ROWS_AT_ONCE)
        score = delayed(self._scores)
        return np.vstack(Parallel(n_jobs, require="sharedmem")(score(X[rows]) for rows in blocks))

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """As a vote matrix of one column."""
        return self.scores(X, n_jobs).argmax(axis=1)[:, None]

    def _scores(self, X: Any) -> np.ndarray:
        X = X.astype(np.float32)
        if self.rates:
            X = np.hstack([X, *(rates.of(X) for rates in self.rates)])
        if self.weights is None:
            return self.members[0].shares(X)
        sums = sum(w * m.shares(X) for w, m in zip(self.weights, self.members, strict=True))
        means = np.round(sums / _GRID) * _GRID / (self.weights.sum() or 1)
        # A kernel's share can be negative. Clipping would tie the rows that a low cutoff must part.
        positive = means + np.hypot(means, _BEND / means.shape[1])
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))
