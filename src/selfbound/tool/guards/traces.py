"""What the parts of a fitted model betray of the rows that they were fitted on.

Each test must all but never fire on new rows. Only documented attributes of estimators are read.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import pdtr
from sklearn.base import is_classifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from selfbound.core.certificate import Certificate
from selfbound.core.votes.metadata import Metadata
from selfbound.tool.ensembles.panel import TREES, Panel
from selfbound.tool.guards.members import trees_of
from selfbound.tool.guards.row_hashes import repeat_chance, row_hashes
from selfbound.tool.model_file.fingerprints import data_fingerprint

_MOST_TREES = 50
_RARELY = 0.2  # If new rows equal known ones more often, a part of those can go unnoticed.


class Traces(NamedTuple):
    sign: str | None = None
    are_telling: bool = False  # whether a mere part of its training rows would have shown too


def read_traces(model: Any, X: Any, y: np.ndarray, metadata: Metadata) -> Traces:
    """Those of one estimator, apart from its members."""
    if isinstance(model, Panel):
        return _of_own_voters(model, X, metadata)
    certificate = getattr(model, "certificate_", None)
    if isinstance(certificate, Certificate):
        is_same = certificate.fingerprints.get("data") == data_fingerprint(X, y)
        return Traces("it was fitted on exactly these" if is_same else None)
    trees, stored = trees_of(model), _stored_tables(model)
    if not (trees or stored or isinstance(model, StandardScaler)):
        return Traces()
    try:
        numbers = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan")
    except (ValueError, TypeError):
        return Traces()  # Its owner prepares the rows in a way that we did not get to see.
    if numbers.shape[1] != getattr(model, "n_features_in_", None):
        return Traces()
    if isinstance(model, StandardScaler) and _scaled_by_these_rows(model, numbers):
        return Traces("its scaler holds their number and their means")
    if any(_holds_copies(table, numbers) for table in stored) or _are_neighbours(model, X):
        return Traces("it stores copies of them")
    if trees and getattr(model, "is_categorical_", None) is None:
        single = check_array(numbers, "csr", dtype=np.float32, ensure_all_finite=False)
        traces = _Trees(model, trees[:_MOST_TREES], single, _as_fitted(model, y))
        return Traces(next(traces.signs(), None), traces.halfway[1])
    keeps_rows = hasattr(model, "support_vectors_") or hasattr(type(model), "kneighbors")
    n_stored = max((table.shape[0] for table in stored), default=np.inf)
    return Traces(None, keeps_rows and n_stored * repeat_chance(numbers, 0) < _RARELY)


def _of_own_voters(panel: Panel, X: Any, metadata: Metadata) -> Traces:
    rows, subjects = panel.known_rows, panel.known_subjects
    if panel.knows(X, shaped_only=True).any():
        return Traces("it was fitted on some of them")
    if subjects and subjects.among_subjects(metadata, shaped_only=True).any():
        return Traces("it was fitted on other rows of some of their subjects")
    # A frozen voter has also seen rows that we have not.
    trained_here = all(group.encoded for group in panel.groups)
    return Traces(None, bool(rows and rows.chance < _RARELY and trained_here))


def _as_fitted(model: Any, y: np.ndarray) -> np.ndarray:
    """Wrappers often fit their members on the positions of the labels."""
    if not is_classifier(model):
        return y
    labels, positions = np.unique(y, return_inverse=True)
    own = np.asarray(model.classes_).tolist()
    return positions if own == list(range(len(labels))) else y


def _scaled_by_these_rows(scaler: StandardScaler, X: Any) -> bool:
    if np.max(scaler.n_samples_seen_) != X.shape[0] or scaler.mean_ is None:
        return False
    means = StandardScaler(with_mean=False).fit(X).mean_
    # A few means can agree by chance, and so can those of rows that were centred beforehand.
    telling = np.unique(means[np.abs(means) > 1e-6])
    return len(telling) >= 4 and np.allclose(means, scaler.mean_, rtol=1e-9, atol=1e-12)


def _stored_tables(model: Any) -> list[Any]:
    """Its arrays that could be rows, such as support vectors."""
    width = vars(model).get("n_features_in_")
    return [
        value
        for value in vars(model).values()
        if (isinstance(value, np.ndarray) or sparse.issparse(value))
        and value.dtype.kind in "biuf"
        and value.shape[1:] == (width,)
        and value.shape[0] > 10
    ]


def _holds_copies(table: Any, X: Any) -> bool:
    return _beyond_repeats(
        len(np.intersect1d(row_hashes(table), row_hashes(X))), X.shape[0], table.shape[0], X
    )


def _are_neighbours(model: Any, X: Any) -> bool:
    """Nearest neighbours also know rows that were rounded since."""
    if not hasattr(type(model), "kneighbors") or model.metric == "precomputed":
        return False
    asked = X[:2000] if not sparse.issparse(X) else X.tocsr()[:2000]
    nearest, second = model.kneighbors(asked, min(2, model.n_samples_fit_))[0].T[[0, -1]]
    found = int(np.sum(nearest <= 1e-3 * second))
    return _beyond_repeats(found, len(nearest), model.n_samples_fit_, X)


def _beyond_repeats(found: int, n_asked: int, n_stored: int, X: Any) -> bool:
    return found > 10 and found > 10 + 5 * n_asked * n_stored * repeat_chance(X)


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
            yield "they fill every leaf of its trees, which new rows would not"
        if self._recalls_labels():
            yield "its trees recall their labels"
        if self.halfway[0]:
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
        # Trees overlap, hence the root.
        return bool(expected_short >= 4 * np.sqrt(len(self.trees)))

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

    @cached_property
    def halfway(self) -> tuple[bool, bool]:
        """Whether they split halfway between these rows, and whether that could have shown."""
        if sparse.issparse(self.X) or getattr(self.trees[0], "splitter", None) == "random":
            return False, False
        n_trained = max(self.trees[0].tree_.weighted_n_node_samples[0], self._grown[0].sum())
        views = [(tree.tree_, self._view(j)) for j, tree in enumerate(self.trees[:10])]
        return _split_halfway(views, n_trained * repeat_chance(self.X))


def _split_halfway(views: list[tuple[Any, Any]], repeats: float) -> tuple[bool, bool]:
    """``repeats`` is the chance that a fresh row equals some training row."""
    halfway, expected, n_telling = set(), 0.0, 0
    for tree, X in views:
        X = X[:10_000]
        features, thresholds, below, above = _neighbours(tree, X)
        # On a coarse grid of values, fresh rows often lie symmetrically about a threshold.
        used, which = np.unique(features, return_inverse=True)
        chance = np.array([_spacing(X[:, f]) for f in used])[which] / (above - below)
        telling, middles = chance < 0.02, below / 2 + above / 2
        expected += np.sum(chance[telling] + min(1.0, repeats) ** 2)
        n_telling += int(telling.sum())
        halfway |= set(thresholds[telling & (thresholds == middles)])
    return len(halfway) > 10 + 5 * expected, n_telling > 5 * (10 + 5 * expected)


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
