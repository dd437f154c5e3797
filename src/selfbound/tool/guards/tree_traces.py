"""What fitted decision trees betray of the rows that they were grown on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import pdtr
from sklearn.utils import check_array

from selfbound.tool.ensembles.panel import TREES
from selfbound.tool.guards.row_hashes import repeat_chance

_COUNTED = "its trees' leaves count exactly these rows"
_FILLED = "they fill every leaf of its trees, which fresh rows would not"
_HALFWAY = "its trees split exactly halfway between them"


@dataclass(frozen=True)
class TreeTraces:
    """Trees record how many rows reached each leaf, and split halfway between two of them."""

    owner: Any
    trees: list[Any]
    X: Any
    y: np.ndarray

    def signs(self) -> Iterator[str]:
        if self._counts_match():
            yield _COUNTED
        if self._fills_every_leaf():
            yield _FILLED
        if self._recalls_labels():
            yield "its trees recall their labels"
        if not sparse.issparse(self.X) and self._splits_between_rows():
            yield _HALFWAY

    def _view(self, j: int) -> Any:
        columns = getattr(self.owner, "estimators_features_", None)
        return self.X if columns is None else self.X[:, columns[j]]

    @cached_property
    def _leaves(self) -> list[np.ndarray]:
        return [
            tree.tree_.apply(
                check_array(self._view(j), accept_sparse="csr", ensure_all_finite=False)
            )
            for j, tree in enumerate(self.trees)
        ]

    @cached_property
    def _bags(self) -> list[np.ndarray] | None:
        """The distinct positions that each tree was grown on, if some were left out."""
        bags = [np.unique(bag) for bag in getattr(self.owner, "estimators_samples_", [])]
        if len(bags) != len(getattr(self.owner, "estimators_", [])):
            return None  # After a warm start, Bagging recalls the newest bags only.
        return bags[: len(self.trees)] if any(len(b) <= b[-1] for b in bags) else None

    @cached_property
    def _grown(self) -> list[np.ndarray]:
        """How many distinct training rows each leaf holds; 0 for the other nodes."""
        return [t.tree_.n_node_samples * (t.tree_.children_left < 0) for t in self.trees]

    def _counts_match(self) -> bool:
        for j, (leaves, grown) in enumerate(zip(self._leaves, self._grown, strict=True)):
            bag = np.arange(grown.sum()) if self._bags is None else self._bags[j]
            if bag[-1] >= len(leaves):
                return False
            if not np.array_equal(np.bincount(leaves[bag], minlength=len(grown)), grown):
                return False
        # A few counts can agree by chance, above all after a stratified split.
        many_leaves = max(map(np.count_nonzero, self._grown)) >= 12
        return bool(many_leaves) or len(np.unique(np.concatenate(self._grown))) > 6

    def _fills_every_leaf(self) -> bool:
        expected_short = 0.0
        for leaves, grown in zip(self._leaves, self._grown, strict=True):
            if (np.bincount(leaves, minlength=len(grown)) < grown).any():
                return False
            small = grown[(grown > 0) & (grown <= 10)]
            expected_short += pdtr(small - 1, (small + 0.5) * len(leaves) / grown.sum()).sum()
        return bool(
            expected_short >= 4 * np.sqrt(len(self.trees))
        )  # Trees overlap, hence the root.

    def _recalls_labels(self) -> bool:
        if not isinstance(self.trees[0], TREES):
            return False
        wrong = np.column_stack([self._labels(j) != self.y for j in range(len(self.trees))])
        if self._bags is None:
            # A leaf of one row is a row that the tree would have got wrong unseen.
            lonely = np.mean([np.sum(grown == 1) / grown.sum() for grown in self._grown])
            return not wrong.any() and lonely * len(wrong) * np.sqrt(len(self.trees)) >= 25
        # Fresh rows have nothing to do with the bags; training rows are wrong only outside them.
        wrong = wrong[: max(bag[-1] for bag in self._bags) + 1]
        outside = np.column_stack([~np.isin(np.arange(len(wrong)), bag) for bag in self._bags])
        surplus = np.sum(wrong * (outside - outside.mean()))
        return bool(surplus > 6 * np.sqrt(wrong.sum() / 4))

    def _labels(self, j: int) -> np.ndarray:
        tree = self.trees[j]
        own = tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)][self._leaves[j]]
        gives_labels = np.isin(tree.classes_, self.owner.classes_).all() and not hasattr(
            self.owner, "bootstrap"
        )
        return own if gives_labels else self.owner.classes_[own.astype(int)]

    def _splits_between_rows(self) -> bool:
        n_trained = max(self.trees[0].tree_.weighted_n_node_samples[0], self._grown[0].sum())
        views = [(tree.tree_, self._view(j)) for j, tree in enumerate(self.trees[:10])]
        return _split_halfway(views, n_trained * repeat_chance(self.X))


def _split_halfway(views: list[tuple[Any, Any]], repeats: float) -> bool:
    """``repeats`` is the chance that a fresh row equals some training row."""
    halfway, expected = set(), 0.0
    for tree, X in views:
        X = X[:10_000]
        features, thresholds, below, above = _neighbours(tree, X)
        # On a coarse grid of values, fresh rows often lie symmetrically about a threshold.
        used, which = np.unique(features, return_inverse=True)
        chance = np.array([_spacing(X[:, f]) for f in used])[which] / (above - below)
        telling, middles = chance < 0.02, below / 2 + above / 2
        expected += np.sum(chance[telling] + min(1.0, repeats) ** 2)
        halfway |= set(thresholds[telling & (thresholds == middles)])
    return len(halfway) > 10 + 5 * expected


def _neighbours(tree: Any, X: np.ndarray) -> tuple[np.ndarray, ...]:
    """For the splits with rows on both sides: feature, threshold, and the nearest two values."""
    rows, nodes = tree.decision_path(np.ascontiguousarray(X)).nonzero()
    values = X[rows, tree.feature[nodes].clip(0)].astype(float)
    below, above = np.full((2, tree.node_count), [[-np.inf], [np.inf]])
    np.maximum.at(below, nodes, np.where(values <= tree.threshold[nodes], values, -np.inf))
    np.minimum.at(above, nodes, np.where(values > tree.threshold[nodes], values, np.inf))
    kept = (tree.children_left >= 0) & np.isfinite(above - below)
    return tree.feature[kept], tree.threshold[kept], below[kept], above[kept]


def _spacing(column: np.ndarray) -> float:
    """The step of the grid that a column's values lie on; infinite if most of them repeat."""
    values = np.unique(column[~np.isnan(column)])
    if 2 * len(values) < len(column):
        return np.inf
    return float(max(np.diff(values).min(), np.spacing(np.median(np.abs(values)))))
