"""Which rows each tree of a bagged forest never saw, and whether that can be trusted."""

from functools import cache
from typing import Any

import numpy as np
from scipy.stats import chisquare
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight

from selfbound.errors import InputError
from selfbound.tool.ensembles.panel import FORESTS, TREES, Group


def bagged_forest(voters: Any) -> Any:
    """The forest in ``voters``, unless something about its trees could depend on every row."""
    forest = voters.estimator if isinstance(voters, FrozenEstimator) else voters
    if fault := _fault(forest):
        raise InputError(f"out_of_bag=True {fault}; or certify on held-out rows, the default.")
    return forest


def _fault(forest: Any) -> str | None:
    if isinstance(forest, Pipeline):
        return "cannot cover a pipeline, whose preprocessing sees every row. Pass the forest alone"
    parts = (forest, getattr(forest, "estimator", None))
    if any(getattr(part, "categorical_features", None) is not None for part in parts):
        return "cannot cover categorical_features, whose codes depend on every row. Leave it out"
    if type(forest) in FORESTS:
        if not forest.bootstrap:
            return "needs rows that are out of bag. Set bootstrap=True"
        if forest.class_weight not in (None, "balanced_subsample"):
            return (
                "cannot cover class weights, through which every label shapes every tree or its "
                "bag. Use class_weight='balanced_subsample'"
            )
        return None
    # Bagging shows all rows to a member that takes weights, and only trees ignore those of 0.
    bags_trees = type(forest) is BaggingClassifier and (
        forest.estimator is None or type(forest.estimator) in TREES
    )
    if not bags_trees:
        return "needs RandomForest, ExtraTrees or Bagging of decision trees. Pass one of those"
    if getattr(forest.estimator, "class_weight", None) is not None:
        return "cannot cover class weights in bagged trees. Set class_weight=None"
    return None


def require_blind_to_gaps(voters: Any, X: Any) -> None:
    """Refuse gaps where one in any row would change the draws of every tree."""
    forest = bagged_forest(voters)
    tree = forest.estimator
    if (
        getattr(tree, "splitter", None) == "random"
        and random_splits_see_all_gaps()
        and np.isnan(check_array(X, accept_sparse="csr", ensure_all_finite=False).sum())
    ):
        raise InputError(
            "In this release of scikit-learn, an extremely randomised tree depends on gaps outside "
            "its bag, so out_of_bag=True cannot cover it. Upgrade scikit-learn, use "
            "RandomForestClassifier, or certify on held-out rows, the default."
        )


@cache
def random_splits_see_all_gaps() -> bool:
    """Try whether a gap in a row without weight changes an extremely randomised tree."""
    X, y = np.random.default_rng(0).random((40, 3)), np.arange(40) % 2
    in_bag = np.arange(40) > 0
    whole, with_gap = (
        ExtraTreeClassifier(random_state=0).fit(rows, y, sample_weight=in_bag).tree_.threshold
        for rows in (X, np.where(in_bag[:, None], X, np.nan))
    )
    return not np.array_equal(whole, with_gap)


def out_of_bag_mask(forest: Any, n_rows: int) -> np.ndarray:
    """True where a row is outside a tree's bag."""
    bags = _bags(forest, n_rows)
    mask = np.ones((n_rows, len(bags)), bool)
    for j, bag in enumerate(bags):
        mask[bag, j] = False
    return mask


def _bags(forest: Any, n_rows: int) -> list[np.ndarray]:
    bags: list[np.ndarray] = forest.estimators_samples_
    if len(bags) == len(forest.estimators_):
        return bags
    # After a warm start, Bagging recalls the newest bags only. Its seed gives them all again, and
    # ``require_training_rows`` checks them against the leaves.
    if not isinstance(forest.random_state, int | np.integer):
        raise InputError(
            "After a warm start without a seed, this Bagging no longer knows its older bags. Fit "
            "it with a whole number as random_state, or certify on held-out rows."
        )
    twin = clone(forest).set_params(estimator=DummyClassifier(), warm_start=False, n_jobs=None)
    nothing = np.broadcast_to(np.float32(0), (n_rows, forest.n_features_in_))
    return list(twin.fit(nothing, np.arange(n_rows) % 2).estimators_samples_)


def require_training_rows(forest: Any, X: Any, y: np.ndarray) -> None:
    """Refuse all but the forest's own rows in their order: else bagged rows would certify."""
    X = Group.of(forest).prepare(X)
    X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan")
    columns = getattr(forest, "estimators_features_", None)
    drawn = np.zeros(len(y))
    for j, (tree, bag) in enumerate(zip(forest.estimators_, _bags(forest, len(y)), strict=True)):
        weights = np.bincount(bag, minlength=len(y))
        if len(weights) > len(y):
            raise _other_rows()
        drawn += weights
        if getattr(forest, "class_weight", None) == "balanced_subsample":
            weights = weights * compute_sample_weight("balanced", y, indices=bag)
        leaves = tree.apply(X if columns is None else X[:, columns[j]])
        recorded = tree.tree_.weighted_n_node_samples * (tree.tree_.children_left < 0)
        if not np.allclose(np.bincount(leaves, weights, len(recorded)), recorded, rtol=1e-9):
            raise _other_rows()
    # Recent scikit-learn turns sample weights into chances of being drawn, and leaves no record.
    for groups in (np.arange(len(y)), np.unique(y, return_inverse=True)[1]):
        expected = np.bincount(groups) * drawn.mean()
        if chisquare(np.bincount(groups, drawn), expected).pvalue < 1e-9:
            raise _other_rows()


def _other_rows() -> InputError:
    return InputError(
        "The forest's bags do not fit these rows. Certifying out of bag needs exactly its training "
        "rows, in the same order, and a forest fitted without sample_weight. For rows that it has "
        "never seen, leave out_of_bag=False or use certify_model."
    )
