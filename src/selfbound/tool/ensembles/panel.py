"""The voters of fitted scikit-learn ensembles, read through public attributes only."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import check_array, gen_batches

from selfbound.core.votes.labels import merge
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.columns.inputs import count_rows, take_rows
from selfbound.tool.ensembles.blend import Blend
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.guards.row_hashes import Known, fewest_cell_bits, row_hashes
from selfbound.tool.model_file.objects import lean_copy
from selfbound.tool.model_file.other_releases import ready_for_use

FORESTS = (RandomForestClassifier, ExtraTreesClassifier)
TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
# Their members were fitted on a bare array; those of the others on X as it was given.
_ARRAY_ENSEMBLES = (*FORESTS, BaggingClassifier, AdaBoostClassifier)
ENSEMBLES = (*_ARRAY_ENSEMBLES, VotingClassifier, StackingClassifier)


@dataclass(frozen=True)
class KeptForest:
    """A forest whose trees cannot be asked alone, as it prepares their rows itself."""

    forest: Any

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The class index that each tree gives each row."""
        pairs = zip(self.forest.estimators_, self.forest.apply(X).T, strict=True)
        return np.column_stack([tree.tree_.value[leaf, 0].argmax(axis=1) for tree, leaf in pairs])


@dataclass(frozen=True)
class Group:
    """The voters of one fitted model, with the preprocessing that they share."""

    steps: list[Any]
    members: list[Any] | FlatTrees | Blend | KeptForest
    classes: np.ndarray
    members_give_indices: bool | list[bool]  # positions in ``classes``; a list if they differ
    columns: list[np.ndarray] | None  # the columns that each member sees; None for all
    n_features: int | None  # of the bare array that the members read; None passes X on as it is
    feature_names: list[str] | None
    encoded: bool = False  # whether it reads the panel's encoding of X

    @classmethod
    def of(cls, model: Any, as_one_voter: bool = False) -> "Group":
        """Read the members of a fitted ensemble. Any other classifier is one voter."""
        steps, final = unwrap(model)
        members = members_of(final)
        opened = isinstance(final, ENSEMBLES) and not as_one_voter
        reads_array = (opened and isinstance(final, _ARRAY_ENSEMBLES)) or type(final) in TREES
        kept = opened and isinstance(final, FORESTS) and _has_categories(final)
        reads_array &= not _has_categories(final)
        names = getattr(final, "feature_names_in_", None) if reads_array else None
        classes = np.asarray(final.classes_).tolist()
        give_indices: bool | list[bool] = opened and not isinstance(final, AdaBoostClassifier)
        if opened and not isinstance(final, _ARRAY_ENSEMBLES):
            classes, give_indices = _member_classes(classes, members)
        return cls(
            steps=steps,
            members=KeptForest(final) if kept else members if opened else [final],
            classes=np.array(classes),
            members_give_indices=give_indices,
            columns=getattr(final, "estimators_features_", None) if opened else None,
            n_features=int(final.n_features_in_) if reads_array else None,
            feature_names=None if names is None else list(names),
        )

    def detached(self, model: Any, X: Any = None, *, with_scores: bool = False) -> "Group":
        """A copy that refitting ``model``, from which these voters were read, cannot change.

        Trees become plain arrays if those vote as the trees do, on the rows ``X`` and on made-up
        rows at their thresholds. Otherwise, or ``with_scores``, the model is kept as it is.
        """
        members, steps, final = self.members, lean_copy(self.steps), unwrap(model)[1]
        trees = members if isinstance(members, list) and not with_scores else []
        if trees and self.n_features and all(map(_is_numeric_tree, trees)):
            indices = [self._indices(j, tree.classes_) for j, tree in enumerate(trees)]
            flat = FlatTrees.of(trees, self.columns, indices)
            tried = [flat.rows_at_thresholds(self.n_features)]
            tried += [] if X is None else [self.prepare(X)]
            members = KeptForest(final) if isinstance(final, FORESTS) else members
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X does not have valid feature names")
                if all(np.array_equal(flat.predict(r), self._votes(members, r)) for r in tried):
                    return replace(self, steps=steps, members=flat, columns=None)
        return replace(self, steps=steps, members=lean_copy(members))

    def prepare(self, X: Any) -> Any:
        """X as the members read it."""
        for step in self._steps_in_use:
            X = step.transform(X)
        if self.n_features is None:
            return X
        names = list(getattr(X, "columns", []))
        if self.feature_names and names and names != self.feature_names:
            raise InputError(
                f"X has the columns {names}, but the model was fitted on {self.feature_names}. "
                "Give the same columns in the same order."
            )
        if not (type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f" and len(X)):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False)
        if X.shape[1] != self.n_features:
            raise InputError(f"X has {X.shape[1]} columns; the model needs {self.n_features}.")
        return X

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """For each row and voter, a position in ``classes``."""
        return self._votes(self._members_in_use, self.prepare(X), n_jobs)

    def own_scores(self, X: Any) -> Iterator[np.ndarray]:
        """For each voter, its score for each row and class."""
        members, X = self._members_in_use, self.prepare(X)
        for j, votes in enumerate(self._votes(members, X).T):
            scores = np.eye(len(self.classes))[votes]
            if isinstance(members, list) and _has_scores(member := members[j]):
                view = X if self.columns is None else X[:, self.columns[j]]
                if hasattr(member, "predict_proba"):
                    given = member.predict_proba(view)
                else:
                    given = expit(np.outer(member.decision_function(view), [-1, 1]))
                scores[:, self._indices(j, member.classes_)] = given
            yield scores

    # Those that are stored must keep their fingerprint, so copies may have to predict for them.
    @cached_property
    def _steps_in_use(self) -> list[Any]:
        return list(ready_for_use(self.steps))

    @cached_property
    def _members_in_use(self) -> Any:
        is_plain = isinstance(self.members, FlatTrees | Blend)
        return self.members if is_plain else ready_for_use(self.members)

    def _votes(self, members: Any, X: Any, n_jobs: int | None = None) -> np.ndarray:
        if not isinstance(members, list):
            return np.asarray(members.predict(X, n_jobs))
        views = (X for _ in members) if self.columns is None else (X[:, c] for c in self.columns)
        pairs = enumerate(zip(members, views, strict=True))
        return np.column_stack([self._indices(j, m.predict(view)) for j, (m, view) in pairs])

    def _indices(self, voter: int, predictions: Any) -> np.ndarray:
        given = self.members_give_indices
        gives_indices = given[voter] if isinstance(given, list) else given
        known = np.arange(len(self.classes)) if gives_indices else self.classes
        return positions(np.ravel(predictions), known)


@dataclass(frozen=True)
class Panel:
    """Everything between the user's rows and the vote matrix."""

    encoder: TableEncoder | None
    groups: list[Group]
    known_rows: Known | None = None  # those that were given to the fit
    known_subjects: Known | None = None

    @property
    def classes(self) -> list[Any]:
        """Those that some voter can predict."""
        return merge(*(group.classes.tolist() for group in self.groups))

    @property
    def is_plain(self) -> bool:
        """Whether selfbound itself computes every vote, from plain arrays."""
        return all(isinstance(g.members, FlatTrees | Blend) and not g.steps for g in self.groups)

    def votes(self, X: Any, classes: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """For each row and voter, a position in ``classes``."""
        encoded = self._encoded(X)
        blocks = []
        for group in self.groups:
            found = group.predict(encoded if group.encoded else X, n_jobs)
            blocks.append(positions(group.classes, classes)[found])
        return np.hstack(blocks)

    @property
    def blend(self) -> Blend | None:
        """The one voter of ``"strong"`` or ``"boosting"``."""
        members = self.groups[0].members
        return members if isinstance(members, Blend) else None

    def scores(self, X: Any, classes: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The blend's score for each row and class."""
        assert self.blend is not None
        group = self.groups[0]
        own = self.blend.scores(group.prepare(self._encoded(X)), n_jobs)
        scores = np.zeros((len(own), len(classes)))
        scores[:, positions(group.classes, classes)] = own
        return scores

    @property
    def has_own_scores(self) -> bool:
        """Whether some voter is an estimator with ``predict_proba`` or a like score."""
        return any(
            isinstance(g.members, list) and any(map(_has_scores, g.members)) for g in self.groups
        )

    def own_scores(self, X: Any, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted mean of the voters' scores. A voter without any gives 1 to its label."""
        encoded, shares = self._encoded(X), iter(weights)
        scores = np.zeros((count_rows(X), len(classes)))
        for group in self.groups:
            for own in group.own_scores(encoded if group.encoded else X):
                scores[:, positions(group.classes, classes)] += next(shares) * own
        return scores.clip(0, 1)

    def _encoded(self, X: Any) -> Any:
        return self.encoder.transform(X) if self.encoder else X

    def hashes(self, X: Any, cell_bits: int) -> np.ndarray:
        """Of the rows as the voters read them, which neither a file nor a library changes."""
        if self.encoder is None:
            return row_hashes(X, cell_bits)
        rows = np.arange(count_rows(X))
        batches = (take_rows(X, rows[part]) for part in gen_batches(len(rows), 2**15))
        with warnings.catch_warnings(action="ignore"):  # Predicting has warned already.
            return np.concatenate([row_hashes(self._encoded(own), cell_bits) for own in batches])

    def knows(self, X: Any, *, shaped_only: bool = False) -> np.ndarray:
        """Which rows were given to the fit. Those that recur by chance are not marked."""
        if not (known := self.known_rows) or not count_rows(X):
            return np.zeros(count_rows(X), dtype=bool)
        return known.among(self.hashes(X, known.cell_bits), shaped_only=shaped_only)

    def knowing(self, X: Any, metadata: Metadata, shaped: np.ndarray) -> "Panel":
        """The same voters, remembering these rows and which of them ``shaped`` the predictor."""
        sample = take_rows(X, np.random.default_rng(0).permutation(len(shaped))[:1000])
        with warnings.catch_warnings(action="ignore"):
            bits = fewest_cell_bits(self._encoded(sample), len(shaped))
        rows = replace(Known.of_rows(self.hashes(X, bits), shaped, metadata.units), cell_bits=bits)
        subjects = None
        if metadata.subject_ids is not None:
            subjects = Known.of_subjects(
                metadata.subject_ids, np.bincount(metadata.units, shaped) > 0
            )
        return replace(self, known_rows=rows, known_subjects=subjects)


def _has_scores(model: Any) -> bool:
    n_classes = len(getattr(model, "classes_", ()))
    has_margin = n_classes == 2 and hasattr(model, "decision_function")
    return bool(n_classes) and (has_margin or hasattr(model, "predict_proba"))


def _has_categories(model: Any) -> bool:
    return getattr(model, "is_categorical_", None) is not None


def _is_numeric_tree(model: Any) -> bool:
    return type(model) in TREES and not _has_categories(model)


def _member_classes(classes: list[Any], members: list[Any]) -> tuple[list[Any], bool | list[bool]]:
    """All classes of a Voting or Stacking model, and which members give positions in them.

    It fits its members on positions, but those that came fitted keep their labels.
    """
    known = [np.asarray(getattr(m, "classes_", range(len(classes)))).tolist() for m in members]
    indexed = [own == list(range(len(classes))) for own in known]
    labelled = (own for own, is_indexed in zip(known, indexed, strict=True) if not is_indexed)
    further = [label for label in merge(classes, *labelled) if label not in classes]
    return classes + further, indexed if len(set(indexed)) > 1 else indexed[0]


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The transformers in front of a model's last estimator, and that estimator."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if not isinstance(model, Pipeline):
        return [], model
    # A sampler of imbalanced-learn has no transform, and acts only while fitting.
    steps = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
    inner_steps, final = unwrap(model.steps[-1][1])
    return steps + inner_steps, final


def members_of(final: Any) -> list[Any]:
    if not hasattr(final, "classes_") or not hasattr(final, "predict"):
        raise InputError(f"{type(final).__name__} is not a fitted classifier. Fit one first.")
    if np.ndim(final.classes_[0]) != 0:
        raise InputError("The model has several outputs; certify one column of labels.")
    return list(final.estimators_) if isinstance(final, ENSEMBLES) else [final]


def own_weights(final: Any) -> np.ndarray:
    """The weights that a fitted ensemble gives its members, summing to 1."""
    weights = np.ones(len(members_of(final)))
    if isinstance(final, AdaBoostClassifier):
        weights = final.estimator_weights_[: len(weights)]
    if isinstance(final, VotingClassifier) and final.weights is not None:
        kept = [member != "drop" for _, member in final.estimators]
        weights = np.asarray(final.weights, float)[kept]
    return weights / weights.sum()


def positions(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Where each label stands in ``classes``, in the smallest integer type that holds it."""
    order = np.argsort(classes)
    found = order[np.searchsorted(classes, labels, sorter=order).clip(max=len(classes) - 1)]
    if (strangers := classes[found] != labels).any():
        raise InputError(
            f"A voter predicted {labels[strangers].tolist()[0]!r}, which is not among its classes "
            f"{classes.tolist()}. Voters must predict labels, not scores."
        )
    return found.astype(np.min_scalar_type(len(classes) - 1))
