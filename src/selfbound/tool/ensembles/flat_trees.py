"""Fitted decision trees as plain arrays, which mean the same under every scikit-learn release."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.tree._tree import NODE_DTYPE, Tree
from sklearn.utils import check_array, gen_batches
from sklearn.utils.parallel import Parallel, delayed

from selfbound.errors import InputError

_CELLS_AT_ONCE = 2**22
_ROWS_AT_ONCE = 2**14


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
                    round_down(tree.threshold[splits]),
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
        used, n_classes, trees = self.compiled
        n_rows = min(X.shape[0], _ROWS_AT_ONCE, max(1, _CELLS_AT_ONCE // len(used)))
        votes = np.empty((X.shape[0], len(self)), np.min_scalar_type(n_classes - 1))
        X = X[:, used] if sparse.issparse(X) else X

        def fill(rows: slice) -> None:
            block = X[rows].toarray() if sparse.issparse(X) else X[rows].take(used, axis=1)
            leaves = [tree.apply(block) - (tree.node_count - n_classes) for tree in trees]
            votes[rows] = np.array(leaves, votes.dtype).T

        blocks = gen_batches(X.shape[0], n_rows)
        Parallel(n_jobs, require="sharedmem")(delayed(fill)(rows) for rows in blocks)
        return votes

    @cached_property
    def compiled(self) -> tuple[np.ndarray, int, list[Tree]]:
        """The columns that are read, the number of classes, and trees for scikit-learn's walk.

        That is several times faster than NumPy's. Each tree ends in one leaf for each class.
        """
        used = np.flatnonzero(np.bincount(np.append(self.feature, 0)))
        n_classes = int(~min(self.roots.min(), self.children.min(initial=0))) + 1
        trees = []
        for root, end in zip(self.roots.tolist(), self._ends().tolist(), strict=True):
            # A tree that is one leaf gets a split that leads there either way.
            size = end - root if root >= 0 else 1
            links = self.children[root:end] if root >= 0 else np.full((1, 2), root)
            nodes = np.zeros(size + n_classes, NODE_DTYPE)
            for side, link in zip(("left_child", "right_child"), links.T, strict=True):
                nodes[side] = np.append(
                    np.where(link < 0, size + ~link, link - root), [-1] * n_classes
                )
            if root >= 0:
                nodes["feature"][:size] = np.searchsorted(used, self.feature[root:end])
                nodes["threshold"][:size] = self.threshold[root:end]
                nodes["missing_go_to_left"][:size] = self.missing_left[root:end]
            values = np.zeros((len(nodes), 1, 1))
            trees.append(Tree(len(used), np.ones(1, np.intp), 1))
            trees[-1].__setstate__(
                {"max_depth": size, "node_count": len(nodes), "nodes": nodes, "values": values}
            )
        return used, n_classes, trees

    def _ends(self) -> np.ndarray:
        """For each tree, the position after its last split."""
        starts = np.append(np.sort(self.roots[self.roots >= 0]), len(self.feature))
        return starts[np.searchsorted(starts, self.roots, "right").clip(max=len(starts) - 1)]

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def check(self, n_features: int, n_classes: int) -> None:
        """Refuse arrays on which a walk could go round for ever or end outside the classes."""
        n_splits = len(self.feature)
        layout = [(array.dtype, array.shape) for array in self.__getstate__().values()]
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
        for root, end in zip(self.roots, self._ends(), strict=True):
            if root >= 0 and self.children[root:end].max() >= end:
                raise InputError("a tree points outside itself")


def round_down(threshold: np.ndarray) -> np.ndarray:
    """The float32 that splits float32 values exactly as the float64 ``threshold`` does."""
    nearest = threshold.astype(np.float32)
    return np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
