"""The families of voters that experiments grow. Each sees only the rows that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.errors import InputError
from selfbound.experiments.datasets.task import ABSTAIN

Array = NDArray[Any]

TREE_FAMILIES = ("trees", "forest")  # they also take the parameters of scikit-learn's tree
BLIND_TO_SCALE = (*TREE_FAMILIES, "stumps", "inner_stumps")
# The module that has each family under its name. It enters the key of that family's votes only.
FAMILIES = {
    **dict.fromkeys([*BLIND_TO_SCALE, "given"], __name__),
    **{name: f"{__package__}.{name}" for name in ("estimator", "network")},
}


@dataclass(frozen=True)
class Voters:
    """Grown voters. ``vote`` maps rows of features to labels, with a column for each voter.

    ``prior`` has a positive number for each voter. ``abstain`` is the vote that means no answer.
    """

    vote: Callable[[Array], Array]
    out_of_bag: Array | None = None  # (rows given, voters): True where a bootstrap missed a row
    prior: Array | None = None
    abstain: int | float | str | None = None


def load_family(name: str) -> Callable[..., Voters]:
    family: Callable[..., Voters] = getattr(import_module(FAMILIES[name]), name)
    return family


def trees(X: Array, y: Array, classes: Array, seed: int, *, n_trees: int, **tree: Any) -> Voters:
    """Unpruned trees on all the rows; tree i has ``random_state`` seed + i."""
    from sklearn.tree import DecisionTreeClassifier

    _require_count("n_trees", n_trees)
    tree = {"max_features": "sqrt"} | tree
    grown = [
        DecisionTreeClassifier(random_state=seed + i, **tree).fit(X, y) for i in range(n_trees)
    ]
    return Voters(lambda rows: _predictions(grown, rows, y.dtype))


def forest(
    X: Array,
    y: Array,
    classes: Array,
    seed: int,
    *,
    n_trees: int,
    bootstrap: float,
    balanced: bool,
    **tree: Any,
) -> Voters:
    """Bagged trees, each on a sample of ``bootstrap`` times the rows."""
    from sklearn.ensemble import RandomForestClassifier

    _require_count("n_trees", n_trees)
    model = RandomForestClassifier(
        n_trees,
        max_samples=float(bootstrap),
        # Balancing over all the rows would let a tree depend on those out of its bag.
        class_weight="balanced_subsample" if balanced else None,
        random_state=seed,
        **tree,
    ).fit(X, y)
    out_of_bag = np.ones((len(y), n_trees), dtype=bool)
    for column, bag in enumerate(model.estimators_samples_):
        out_of_bag[bag, column] = False
    # A forest's trees predict indices into its classes.
    return Voters(
        lambda rows: model.classes_[_predictions(model.estimators_, rows, np.intp)], out_of_bag
    )


def stumps(X: Array, y: Array, classes: Array, seed: int, *, thresholds: int) -> Voters:
    """Cuts at min + i (max − min) / thresholds on each feature, then their negations."""
    _require_count("thresholds", thresholds)
    return _stumps(X, classes, np.arange(X.shape[1]), np.arange(thresholds), thresholds)


def inner_stumps(X: Array, y: Array, classes: Array, seed: int, *, thresholds: int) -> Voters:
    """Cuts that part the range of each varying feature evenly, then their negations."""
    _require_count("thresholds", thresholds)
    varying = np.flatnonzero(np.fmax.reduce(X) > np.fmin.reduce(X))
    return _stumps(X, classes, varying, np.arange(1, thresholds + 1), thresholds + 1)


def _stumps(X: Array, classes: Array, features: Array, steps: Array, parts: int) -> Voters:
    if len(classes) != 2:
        raise InputError(f"Stumps vote on two classes, not {len(classes)}. Use voters=forest.")
    low, high = (limit.reduce(X[:, features]).astype(float) for limit in (np.fmin, np.fmax))
    cuts = low[:, None] + (high - low)[:, None] * steps / parts

    def vote(rows: Array) -> Array:
        above = (rows[:, features, None] > cuts).reshape(len(rows), cuts.size)
        return np.where(np.hstack([above, ~above]), classes[1], classes[0])

    return Voters(vote)


def given(X: Array, y: Array, classes: Array, seed: int, *, abstain: bool) -> Voters:
    """The features of a file of votes are its votes."""
    return Voters(lambda rows: rows.astype(classes.dtype), abstain=ABSTAIN if abstain else None)


def _predictions(grown: list[Any], rows: Array, dtype: Any) -> Array:
    rows = np.ascontiguousarray(rows, dtype=np.float32)
    votes = np.empty((len(rows), len(grown)), dtype=dtype)
    for column, tree in enumerate(grown):
        votes[:, column] = tree.predict(rows, check_input=False)
    return votes


def _require_count(name: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"voters.{name} must be a whole number of at least 1, not {value!r}.")
