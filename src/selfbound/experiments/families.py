"""The families of voters that experiments grow. Each sees only the rows that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True)
class Voters:
    vote: Callable[[Array], Array]  # features in, (rows, voters) labels out
    out_of_bag: Array | None = None  # (rows given, voters): True where a bootstrap missed a row


def trees(X: Array, y: Array, classes: Array, seed: int, *, n_trees: int) -> Voters:
    """Unpruned trees on all the rows; tree i has ``random_state`` seed + i."""
    from sklearn.tree import DecisionTreeClassifier

    _require_count("n_trees", n_trees)
    grown = [
        DecisionTreeClassifier(max_features="sqrt", random_state=seed + i).fit(X, y)
        for i in range(n_trees)
    ]
    return Voters(lambda rows: _predictions(grown, rows, y.dtype))


def forest(
    X: Array, y: Array, classes: Array, seed: int, *, n_trees: int, bootstrap: float, balanced: bool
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
    ).fit(X, y)
    out_of_bag = np.ones((len(y), n_trees), dtype=bool)
    for tree, bag in enumerate(model.estimators_samples_):
        out_of_bag[bag, tree] = False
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


FAMILIES: dict[str, Callable[..., Voters]] = {
    "trees": trees,
    "forest": forest,
    "stumps": stumps,
    "inner_stumps": inner_stumps,
}


def _predictions(grown: list[Any], rows: Array, dtype: Any) -> Array:
    rows = np.ascontiguousarray(rows, dtype=np.float32)
    votes = np.empty((len(rows), len(grown)), dtype=dtype)
    for column, tree in enumerate(grown):
        votes[:, column] = tree.predict(rows, check_input=False)
    return votes


def _require_count(name: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"voters.{name} must be a whole number of at least 1, not {value!r}.")
