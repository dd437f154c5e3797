"""Fitted decision trees as plain arrays, which mean the same under every scikit-learn release."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse

from selfbound.errors import InputError

# So that the rows, and the walks that are under way, stay in the processor's cache.
_CELLS_AT_ONCE, _ROWS_AT_ONCE, _WALKS_AT_ONCE = 2**21, 2**12, 2**15
_STEPS_AT_ONCE = 4  # before the walks that have ended are set aside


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
        trees: Iterable[Any],
        columns: Sequence[np.ndarray] | None,
        class_indices: Sequence[np.ndarray],
    ) -> "FlatTrees":
        """Copy ``trees``. Tree j reads ``columns[j]``; its class k is ``class_indices[j][k]``."""
        return cls.of_nodes(
            Nodes(
                left=tree.children_left,
                right=tree.children_right,
                feature=tree.feature if columns is None else columns[j][tree.feature.clip(0)],
                threshold=tree.threshold,
                missing_left=tree.missing_go_to_left,
                is_leaf=tree.children_left < 0,
                outcome=class_indices[j].astype(np.int32)[tree.value[:, 0].argmax(axis=1)],
            )
            for j, tree in enumerate(tree.tree_ for tree in trees)
        )

    @classmethod
    def of_nodes(cls, trees: Iterable["Nodes"]) -> "FlatTrees":
        parts, start = [], 0
        for tree in trees:
            splits = ~tree.is_leaf
            links = np.where(splits, start + np.cumsum(splits) - 1, ~tree.outcome).astype(np.int32)
            parts.append(
                (
                    links[:1].copy(),
                    links[np.column_stack([tree.left[splits], tree.right[splits]])],
                    tree.feature[splits].astype(np.int32),
                    round_down(tree.threshold[splits]),
                    tree.missing_left[splits].astype(bool),
                )
            )
            start += int(splits.sum())
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    @classmethod
    def joined(cls, batches: Sequence["FlatTrees"]) -> "FlatTrees":
        parts, start = [], 0
        for batch in batches:
            roots, children, *splits = batch.__getstate__().values()
            links = (np.where(link < 0, link, link + start) for link in (roots, children))
            parts.append((*links, *splits))
            start += len(children)
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.roots)

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The class index that each tree gives each row of an array or a CSR matrix."""
        walk = self._walk
        size = min(_ROWS_AT_ONCE, max(1, _CELLS_AT_ONCE // len(walk.columns)))
        X = X[:, walk.columns] if sparse.issparse(X) else X

        def votes(start: int) -> np.ndarray:
            rows = X[start : start + size]
            block = rows.toarray() if sparse.issparse(X) else rows.take(walk.columns, axis=1)
            return walk.leaves(single_precision(block))

        return np.vstack(in_threads(votes, range(0, X.shape[0], size), n_jobs))

    def rows_at_thresholds(self, n_features: int) -> np.ndarray:
        """Made-up rows whose values are thresholds, or the next float32 above."""
        rng = np.random.default_rng(0)
        rows = np.zeros((max(1, min(256, _CELLS_AT_ONCE // n_features)), n_features), np.float32)
        if len(finite := np.flatnonzero(np.abs(self.threshold) < 1e38)):
            picked = rng.choice(finite, (len(rows), min(4 * n_features, 1000)))
            values = self.threshold[picked]
            values = np.where(rng.random(values.shape) < 0.5, values, np.nextafter(values, np.inf))
            np.put_along_axis(rows, self.feature[picked], values, axis=1)
        return rows

    @cached_property
    def _walk(self) -> "_Walk":
        return _Walk(self)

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


class Nodes(NamedTuple):
    """One tree of another library: a value for each node, the root first."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    is_leaf: np.ndarray
    outcome: np.ndarray


class _Walk:
    """Tables for leading many rows through many trees at once, a level at a time.

    The first nodes are the leaves, one for each outcome, and lead to themselves. Every node takes
    two places, so that adding 1 for "right" gives the place of the next link.
    """

    def __init__(self, trees: FlatTrees) -> None:
        n_leaves = int(~min(trees.roots.min(), trees.children.min(initial=0))) + 1

        def places(links: np.ndarray) -> np.ndarray:
            return 2 * np.where(links < 0, ~links, links + n_leaves).astype(np.intp)

        def by_place(values: np.ndarray) -> np.ndarray:
            return np.append(np.zeros(n_leaves, values.dtype), values).repeat(2)

        is_read = np.bincount(np.concatenate([trees.feature, [0]])) > 0
        self.columns = np.flatnonzero(is_read)
        self.first_split = 2 * n_leaves
        self.roots = places(trees.roots)
        self.links = np.append(2 * np.arange(n_leaves).repeat(2), places(trees.children))
        self.feature = by_place((np.cumsum(is_read) - 1)[trees.feature])
        self.threshold = by_place(trees.threshold)
        self.missing_right = by_place(~trees.missing_left)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """The outcome for each row and tree. ``X`` holds ``columns`` only."""
        cells, starts, has_gaps = X.ravel(), np.arange(len(X)) * X.shape[1], np.isnan(X).any()
        found = np.empty((len(self.roots), len(X)), np.min_scalar_type(self.first_split // 2 - 1))
        n_trees = max(1, _WALKS_AT_ONCE // len(X))
        for first in range(0, len(self.roots), n_trees):
            roots, ends = self.roots[first : first + n_trees], found[first:].ravel()
            nodes, rows = roots.repeat(len(X)), np.tile(starts, len(roots))
            walks = np.arange(len(nodes))
            while len(walks):
                for _ in range(_STEPS_AT_ONCE):
                    where = self.feature.take(nodes)
                    where += rows
                    values = cells.take(where)
                    right = values > self.threshold.take(nodes)
                    if has_gaps:
                        right |= np.isnan(values) & self.missing_right.take(nodes)
                    nodes += right
                    nodes = self.links.take(nodes)
                going = nodes >= self.first_split
                if np.count_nonzero(going) < 0.8 * len(going):
                    ends[walks] = nodes >> 1
                    kept = np.flatnonzero(going)
                    walks, nodes, rows = walks.take(kept), nodes.take(kept), rows.take(kept)
        return found.T


def node_tables(model: Any) -> list[np.ndarray]:
    """The trees of histogram boosting, a table of nodes each. They have no public name."""
    lists = [held for held in vars(model).values() if isinstance(held, list)]
    rounds = [step for held in lists for step in held if isinstance(step, list)]
    return [tree.nodes for step in rounds for tree in step if hasattr(tree, "nodes")]


def in_threads(work: Any, items: Sequence[Any], n_jobs: int | None) -> list[Any]:
    """``work`` on each item. Starting threads would take longer than one row does."""
    if len(items) == 1:
        return [work(items[0])]
    return list(Parallel(n_jobs, require="sharedmem")(map(delayed(work), items)))


def single_precision(X: Any) -> Any:
    """An array or a CSR matrix as trees read it. NaN is a gap."""
    with np.errstate(over="ignore"):
        X = X.astype(np.float32, copy=False)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        raise InputError(
            "X holds infinity or a number beyond ±3.4e+38. Replace it, with NaN if it is unknown."
        )
    return X


def round_down(threshold: np.ndarray) -> np.ndarray:
    """The float32 that splits float32 values exactly as the float64 ``threshold`` does."""
    nearest = threshold.astype(np.float32)
    return np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
