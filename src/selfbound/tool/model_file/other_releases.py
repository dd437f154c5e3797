"""Using estimators that another release of scikit-learn stored.

They may lack parameters, and their compiled trees may have another layout. What this release needs
is copied from a tree that is grown for the purpose.
"""

import inspect
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier

from selfbound.tool.model_file.fingerprints import changes_with_use, walk


def ready_for_use(estimators: Any) -> Any:
    """The estimators, or else a copy, if they would change with use or must be completed."""
    if any(changes_with_use(part) or _missing(part) for part in walk(estimators)):
        return completed(deepcopy(estimators))
    return estimators


def completed(estimators: Any) -> Any:
    """Give the estimators, in place, the defaults of what is newer than they are."""
    for part in walk(estimators):
        for name, default in _missing(part).items():
            setattr(part, name, default)
    return estimators


def is_scikit_learns(part: Any) -> bool:
    return isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn.")


def compiled_tree_class() -> type:
    return type(_stump(1).tree_)


def rebuild_trees(model: Any) -> None:
    """Wherever ``tree_`` is a list of the stored arguments and state, put a compiled tree."""
    for part in walk(model, lambda value: [getattr(value, "__dict__", None)]):
        if isinstance(part, BaseDecisionTree) and isinstance(vars(part).get("tree_"), list):
            arguments, state = part.tree_
            build, example, own = _stump(part.n_features_in_).tree_.__reduce__()
            stored = state["nodes"]
            # The stump's first node is a split, and its second a leaf.
            nodes = own["nodes"][(stored["left_child"] < 0).astype(int)]
            for name in set(nodes.dtype.names) & set(stored.dtype.names):
                nodes[name] = stored[name]
            part.tree_ = build(*arguments[: len(example)], *example[len(arguments) :])
            part.tree_.__setstate__(state | {"nodes": nodes})


def _missing(part: Any) -> dict[str, Any]:
    if not is_scikit_learns(part):
        return {}
    kind: type = type(part)
    defaults = _defaults(kind)
    if isinstance(part, BaseDecisionTree) and "tree_" in vars(part):
        defaults = {
            name: None for name, value in vars(_stump(1)).items() if value is None
        } | defaults
    return {name: value for name, value in defaults.items() if not hasattr(part, name)}


@cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


@cache
def _stump(n_features: int) -> Any:
    return DecisionTreeClassifier(random_state=0).fit(np.eye(2, n_features), [0, 1])
