"""Signs that a model was trained on the rows that are meant to certify it.

Each test must all but never fire on fresh rows. Many models keep no trace of their rows, so
finding no sign proves nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import pdtr
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.tree import BaseDecisionTree
from sklearn.utils import check_array

from selfbound.errors import InputError
from selfbound.estimator.voters.panel import TREES, unwrap

_MAX_TREES = 50


def require_unseen(models: list[Any], X: Any, y: np.ndarray, assume_unseen: bool) -> dict[str, Any]:
    """Refuse rows that evidently trained a model, or return the override for the certificate."""
    sign = next((sign for model in models for sign in _signs(model, X, y)), None)
    return overruled(sign, assume_unseen)


def overruled(sign: str | None, assume_unseen: bool) -> dict[str, Any]:
    if sign and not assume_unseen:
        raise InputError(
            f"These rows seem to have trained the model: {sign}. A certificate on them would be "
            "too low. Use rows that the model has never seen; or certify a bagged forest on its "
            "own rows with SelfBoundingClassifier(FrozenEstimator(forest), out_of_bag=True); or, "
            "if the rows really are unseen, pass assume_unseen=True, which is recorded."
        )
    if not assume_unseen:
        return {}
    return {"assume_unseen": True} | ({"overridden_sign_of_training": sign} if sign else {})


def _signs(model: Any, X: Any, y: np.ndarray) -> Iterator[str]:
    steps, final = unwrap(model)
    for step in steps:
        if isinstance(step, StandardScaler) and _scaled_by_these_rows(step, X):
            yield "its scaler holds their number and their means"
        X = step.transform(X)
    if hasattr(final, "best_estimator_"):
        yield from _signs(final.best_estimator_, X, y)
    if isinstance(final, VotingClassifier | StackingClassifier):
        for member in final.estimators_:
            yield from _signs(member, X, np.searchsorted(final.classes_, y))
    if isinstance(final, KNeighborsClassifier | SVC | NuSVC) and _stores_rows(final, X):
        yield "it stores copies of them"
    members = getattr(final, "estimators_", [final])
    members = list(members.ravel() if isinstance(members, np.ndarray) else members)
    if members and all(isinstance(member, BaseDecisionTree) for member in members):
        X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan")
        yield from _Trees(final, members[:_MAX_TREES], X, y).signs()


def _scaled_by_these_rows(scaler: StandardScaler, X: Any) -> bool:
    if np.max(scaler.n_samples_seen_) != np.shape(X)[0] or scaler.mean_ is None:
        return False
    means = StandardScaler(with_mean=False).fit(X).mean_
    # A few means can agree by chance, and so can those of rows that were centred beforehand.
    telling = np.unique(means[np.abs(means) > 1e-6])
    return len(telling) >= 4 and np.allclose(means, scaler.mean_, rtol=1e-9, atol=1e-12)


def _row_hashes(X: Any) -> pd.Series:
    if sparse.issparse(X):
        X = X @ np.random.default_rng(0).random((X.shape[1], 1))
    return pd.util.hash_pandas_object(pd.DataFrame(np.asarray(X, dtype=float)), index=False)


def _repeat_chance(X: Any) -> float:
    """A high estimate of the chance that two fresh rows are equal."""
    counts, n = _row_hashes(X).value_counts().to_numpy(float), np.shape(X)[0]
    return float((counts @ (counts - 1) + 2) / max(1, n * (n - 1)))


def _stores_rows(model: Any, X: Any) -> bool:
    if "precomputed" in (getattr(model, "kernel", None), getattr(model, "metric", None)):
        return False
    if isinstance(model, KNeighborsClassifier):
        asked = X[:2000] if not sparse.issparse(X) else X.tocsr()[:2000]
        nearest, second = model.kneighbors(asked, min(2, model.n_samples_fit_))[0].T[[0, -1]]
        found, n_stored = nearest <= 1e-3 * second, model.n_samples_fit_
    else:
        stored = _row_hashes(model.support_vectors_)
        found, n_stored = _row_hashes(X).isin(stored), len(stored)
    return bool(found.sum() > 10 + 5 * len(found) * n_stored * _repeat_chance(X))


@dataclass(frozen=True)
class _Trees:
    """Trees record how many rows reached each leaf, and split halfway between two of them."""

    owner: Any
    trees: list[Any]
    X: Any
    y: np.ndarray

    def signs(self) -> Iterator[str]:
        if self._counts_match():
            yield "its trees' leaves count exactly these rows"
        if self._fills_every_leaf():
            yield "they fill every leaf of its trees, which fresh rows would not"
        if self._recalls_labels():
            yield "its trees recall their labels"
        if not sparse.issparse(self.X) and self._splits_between_rows():
            yield "its trees split exactly halfway between them"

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
        n_trained = self.trees[0].tree_.weighted_n_node_samples[0]
        both_repeats = min(1.0, max(n_trained, self._grown[0].sum()) * _repeat_chance(self.X)) ** 2
        halfway, expected = set(), 0.0
        for j, tree in enumerate(self.trees[:10]):
            X = self._view(j)[:10_000]
            features, thresholds, below, above = _neighbours(tree.tree_, X)
            # On a coarse grid of values, fresh rows often lie symmetrically about a threshold.
            used, which = np.unique(features, return_inverse=True)
            chance = np.array([_spacing(X[:, f]) for f in used])[which] / (above - below)
            telling = chance < 0.02
            expected += np.sum(chance[telling] + both_repeats)
            halfway |= set(thresholds[telling & (below / 2 + above / 2 == thresholds)])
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
