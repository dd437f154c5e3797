"""Fitted decision trees as plain arrays, which mean the same under every scikit-learn release."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, gen_batches
from sklearn.utils.parallel import Parallel, delayed

from selfbound.errors import InputError

_WALKS_AT_ONCE = 2**16  # (row, tree) pairs; more would spill out of the cache
_CELLS_AT_ONCE = 2**22
_ROWS_AT_ONCE = 2**13


@dataclass(frozen=True)
class FlatTrees:
    """The splits of all trees, end to end.

    A link (in ``roots`` or ``children``) is the position of a split, or ``~k`` for a leaf that
    predicts class ``k``. A row goes left when its float32 value is at most the threshold.
    """

    roots: np.ndarray  # (trees,) int32
    children: np.ndarray  # (splits, 2) int32
    feature: np.ndarray  # (splits,) int32
    threshold: np.ndarray  # (splits,) float32
    missing_left: np.ndarray  # (splits,) bool

    @classmethod
    def of(
        cls,
        trees: Sequence[Any],
        columns: Sequence[np.ndarray] | None,
        class_indices: Sequence[np.ndarray],
    ) -> "FlatTrees":
        """Copy ``trees``. Tree j reads ``columns[j]``; its class k is ``class_indices[j][k]``."""
        parts, start = [], 0
        for j, tree in enumerate(tree.tree_ for tree in trees):
            splits = tree.children_left >= 0
            predicted = class_indices[j].astype(np.int32)[tree.value[:, 0].argmax(axis=1)]
            links = np.where(splits, start + np.cumsum(splits) - 1, ~predicted).astype(np.int32)
            children = np.column_stack([tree.children_left[splits], tree.children_right[splits]])
            feature = tree.feature[splits] if columns is None else columns[j][tree.feature[splits]]
            parts.append(
                (
                    links[:1].copy(),
                    links[children],
                    feature.astype(np.int32),
                    _round_down(tree.threshold[splits]),
                    tree.missing_go_to_left[splits].astype(bool),
                )
            )
            start += len(feature)
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.roots)

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The class index that each tree gives each row."""
        X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan")
        feature = self.feature
        if sparse.issparse(X):
            # Blocks are made dense, so keep only the columns that some split reads.
            used = np.bincount(feature, minlength=1) > 0
            X, feature = X[:, np.flatnonzero(used)], (np.cumsum(used) - 1)[feature]
        n_rows = min(X.shape[0], _ROWS_AT_ONCE, max(1, _CELLS_AT_ONCE // max(1, X.shape[1])))
        largest_class = ~min(self.roots.min(), self.children.min(initial=0))
        votes = np.empty((X.shape[0], len(self)), np.min_scalar_type(largest_class))

        def fill(rows: slice) -> None:
            block = X[rows].toarray() if sparse.issparse(X) else X[rows]
            block = np.ascontiguousarray(block)
            for trees in gen_batches(len(self), _WALKS_AT_ONCE // n_rows):
                votes[rows, trees] = self._walk(block, self.roots[trees], feature).T

        blocks = gen_batches(X.shape[0], n_rows)
        Parallel(n_jobs, require="sharedmem")(delayed(fill)(rows) for rows in blocks)
        return votes

    def _walk(self, X: np.ndarray, roots: np.ndarray, feature: np.ndarray) -> np.ndarray:
        links = np.repeat(roots, len(X))
        walking = np.flatnonzero(links >= 0)
        split, row_start = links[walking].astype(np.intp), walking % len(X) * X.shape[1]
        has_missing = np.isnan(X).any()
        while len(walking):
            value = X.take(row_start + feature.take(split))
            right = value > self.threshold.take(split)
            if has_missing:
                right |= np.isnan(value) & ~self.missing_left.take(split)
            links[walking] = reached = self.children.take(2 * split + right)
            on = np.flatnonzero(reached >= 0)
            walking, row_start = walking.take(on), row_start.take(on)
            split = reached.take(on).astype(np.intp)
        return ~links.reshape(len(roots), len(X))

    def check(self, n_features: int, n_classes: int) -> None:
        """Refuse arrays on which a walk could go round for ever or end outside the classes."""
        n_splits = len(self.feature)
        layout = [(array.dtype, array.shape) for array in vars(self).values()]
        if layout != [
            (np.int32, (max(1, len(self)),)),
            (np.int32, (n_splits, 2)),
            (np.int32, (n_splits,)),
            (np.float32, (n_splits,)),
            (np.bool_, (n_splits,)),
        ]:
            raise InputError("the arrays of the trees have the wrong types or shapes")
        links = np.append(self.roots, self.children)
        onwards = (self.children < 0) | (self.children > np.arange(n_splits)[:, None])
        inside = (links >= -n_classes) & (links < n_splits)
        readable = (self.feature >= 0) & (self.feature < n_features)
        if not (onwards.all() and inside.all() and readable.all()):
            raise InputError("a tree points outside itself")


def _round_down(threshold: np.ndarray) -> np.ndarray:
    """The float32 that splits float32 values exactly as the float64 ``threshold`` does."""
    nearest = threshold.astype(np.float32)
    return np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
