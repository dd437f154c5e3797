"""The voters of fitted scikit-learn ensembles, read through public attributes only."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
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
from sklearn.utils import check_array

from selfbound.core.votes.labels import merge
from selfbound.errors import InputError
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.ensembles.blend import Blend
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.guards.row_hashes import row_hashes
from selfbound.tool.model_file.fingerprints import STOP_WORDS_NOTE, notes_stop_words, walk
from selfbound.tool.model_file.objects import lean_copy

FORESTS = (RandomForestClassifier, ExtraTreesClassifier)
TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
# Their members were fitted on a bare array; those of the others on X as it was given.
_ARRAY_ENSEMBLES = (*FORESTS, BaggingClassifier, AdaBoostClassifier)
ENSEMBLES = (*_ARRAY_ENSEMBLES, VotingClassifier, StackingClassifier)


@dataclass(frozen=True)
class Group:
    """The voters of one fitted model, with the preprocessing that they share."""

    steps: list[Any]
    members: list[Any] | FlatTrees | Blend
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
        names = getattr(final, "feature_names_in_", None) if reads_array else None
        classes = np.asarray(final.classes_).tolist()
        give_indices: bool | list[bool] = opened and not isinstance(final, AdaBoostClassifier)
        if opened and not reads_array:
            classes, give_indices = _languages(classes, members)
        return cls(
            steps=steps,
            members=members if opened else [final],
            classes=np.array(classes),
            members_give_indices=give_indices,
            columns=getattr(final, "estimators_features_", None) if opened else None,
            n_features=int(final.n_features_in_) if reads_array else None,
            feature_names=None if names is None else list(names),
        )

    def detached(self) -> "Group":
        """A copy that refitting the model cannot change, with trees as plain arrays."""
        trees = self.members
        assert isinstance(trees, list)
        if self.n_features is None or any(type(tree) not in TREES for tree in trees):
            return replace(self, steps=lean_copy(self.steps), members=lean_copy(trees))
        indices = [self._indices(j, tree.classes_) for j, tree in enumerate(trees)]
        flat = FlatTrees.of(trees, self.columns, indices)
        return replace(self, steps=lean_copy(self.steps), members=flat, columns=None)

    def prepare(self, X: Any) -> Any:
        """X as the members read it."""
        for step in self.steps:
            X = step.transform(X)
        if self.n_features is None:
            return X
        names = list(getattr(X, "columns", []))
        if self.feature_names and names and names != self.feature_names:
            raise InputError(
                f"X has the columns {names}, but the model was fitted on {self.feature_names}. "
                "Give the same columns in the same order."
            )
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False)
        if X.shape[1] != self.n_features:
            raise InputError(f"X has {X.shape[1]} columns; the model needs {self.n_features}.")
        return X

    def predict(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """For each row and voter, a position in ``classes``."""
        notes = [(vars(part), vars(part)[STOP_WORDS_NOTE]) for part in self._vectorisers]
        try:
            return self._predict(X, n_jobs)
        finally:
            for state, note in notes:
                state[STOP_WORDS_NOTE] = note

    @cached_property
    def _vectorisers(self) -> list[Any]:
        """The parts that would change with use, and the fingerprint with them."""
        parts = walk([self.steps, self.members if isinstance(self.members, list) else []])
        return [part for part in parts if notes_stop_words(part)]

    def _predict(self, X: Any, n_jobs: int | None) -> np.ndarray:
        X = self.prepare(X)
        if isinstance(self.members, FlatTrees | Blend):
            return self.members.predict(X, n_jobs)
        views = (
            (X for _ in self.members) if self.columns is None else (X[:, c] for c in self.columns)
        )
        pairs = enumerate(zip(self.members, views, strict=True))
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
    seen: np.ndarray | None = None  # the hashes of the rows that shaped the predictor, sorted

    @property
    def is_plain(self) -> bool:
        """Whether selfbound itself computes every vote, from plain arrays."""
        return all(not isinstance(g.members, list) and not g.steps for g in self.groups)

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

    def _encoded(self, X: Any) -> Any:
        return self.encoder.transform(X) if self.encoder else X

    def hashes(self, X: Any) -> np.ndarray:
        return row_hashes(self._encoded(X))

    def having_seen(self, X: Any) -> "Panel":
        """The same voters, which also remember that ``X`` has shaped their vote."""
        known = [] if self.seen is None else [self.seen]
        return replace(self, seen=np.sort(np.concatenate([*known, self.hashes(X)])))


def _languages(classes: list[Any], members: list[Any]) -> tuple[list[Any], bool | list[bool]]:
    """All classes of a Voting or Stacking model, and which members give positions in them.

    It teaches its members positions, but those that came fitted keep their labels.
    """
    known = [np.asarray(getattr(m, "classes_", range(len(classes)))).tolist() for m in members]
    taught = [own == list(range(len(classes))) for own in known]
    labelled = (own for own, is_taught in zip(known, taught, strict=True) if not is_taught)
    further = [label for label in merge(classes, *labelled) if label not in classes]
    return classes + further, taught if len(set(taught)) > 1 else taught[0]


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
