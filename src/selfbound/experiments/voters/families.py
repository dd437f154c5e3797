"""The families of voters that experiments grow. Each sees only the rows that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.core.limits import require_memory
from selfbound.errors import InputError
from selfbound.experiments.datasets.task import ABSTAIN

Array = NDArray[Any]

TREE_FAMILIES = ("trees", "forest")  # they also take the parameters of scikit-learn's tree
BLIND_TO_SCALE = (*TREE_FAMILIES, "stumps", "inner_stumps")
FAMILIES = (*BLIND_TO_SCALE, "given", "estimator", "network")


@dataclass(frozen=True)
class Voters:
    """Trained voters, as the function that a voters' YAML names under ``family`` may return them.

    The pipeline checks them when it first asks for votes. It raises a ``ValueError`` for votes that
    are no classes or have the wrong shape, and for a voter whose vote depends on other rows.

    Parameters
    ----------
    vote : callable
        Maps rows of features to a matrix of labels, with a column for each voter.
    out_of_bag : numpy.ndarray, optional
        For the built-in families only: True where a voter's bootstrap missed a row.
    prior : array-like, optional
        A positive number for each voter. It goes to every method that takes a prior.
    abstain : int, float or str, optional
        The vote that means no answer.

    Examples
    --------
    >>> import numpy as np
    >>> from selfbound.experiments import Voters
    >>> signs = Voters(lambda rows: np.where(rows > 0, 1, -1), prior=[3, 1])
    >>> signs.vote(np.array([[0.5, -2.0]])).tolist()
    [[1, -1]]
    """

    vote: Callable[[Array], Array]
    out_of_bag: Array | None = None
    prior: Array | None = None
    abstain: int | float | str | None = None


def module_of_family(name: str) -> str:
    """It is imported by name, so that it enters the key of that family's votes only."""
    if name == "estimator" or "." in name:
        return f"{__package__}.own"
    return f"{__package__}.network" if name == "network" else __name__


def load_family(name: str) -> Callable[..., Voters]:
    module = import_module(module_of_family(name))
    return partial(module.from_function, name) if "." in name else getattr(module, name)


def trees(X: Array, y: Array, classes: Array, seed: int, *, n_trees: int, **tree: Any) -> Voters:
    """Unpruned trees on all the rows; tree i has ``random_state`` seed + i."""
    from sklearn.tree import DecisionTreeClassifier

    _require_count("n_trees", n_trees)
    tree, X = {"max_features": "sqrt"} | tree, np.asfortranarray(X)  # trees read X by column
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


def specialists(voters: Voters, X: Array, y: Array, seed: int, regions: int) -> Voters:
    """A copy of each voter for each region, which abstains outside it.

    The regions are the leaves of a tree. It has fewer than ``regions`` if all are pure.
    """
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_leaf_nodes=regions, random_state=seed).fit(X, y)
    leaves = np.unique(tree.apply(X))

    def vote(rows: Array) -> Array:
        shared = voters.vote(rows)
        work = f"The votes of {len(leaves) * shared.shape[1]:,} specialists"
        require_memory(3 * len(leaves) * shared.nbytes, work, "Lower voters.regions.")
        votes = np.full((len(rows), len(leaves), shared.shape[1]), ABSTAIN, dtype=shared.dtype)
        votes[np.arange(len(rows)), np.searchsorted(leaves, tree.apply(rows))] = shared
        return votes.reshape(len(rows), -1)

    prior = None if voters.prior is None else np.tile(voters.prior, len(leaves))
    return Voters(vote, prior=prior, abstain=ABSTAIN)


def _predictions(grown: list[Any], rows: Array, dtype: Any) -> Array:
    rows = np.ascontiguousarray(rows, dtype=np.float32)
    votes = np.empty((len(rows), len(grown)), dtype=dtype)
    for column, tree in enumerate(grown):
        votes[:, column] = tree.predict(rows, check_input=False)
    return votes


def _require_count(name: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"voters.{name} must be a whole number of at least 1, not {value!r}.")
