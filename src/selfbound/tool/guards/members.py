"""The estimators inside a model, at any depth, and the rows that each of them gets to see.

No kind of wrapper is known here. Members are found by walking attributes, containers and the
variables of functions; their inputs are noted while the model predicts.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial, wraps
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.tree import BaseDecisionTree

from selfbound.errors import InputError
from selfbound.tool.columns.inputs import count_rows
from selfbound.tool.ensembles.blend import Blend
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.ensembles.panel import Panel

_READ_ROWS = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
    *("transform", "apply", "votes", "scores"),
)
_DATA = (str, bytes, int, float, np.generic, type, ModuleType)
_DATA_LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "scipy", "torch")


@dataclass(frozen=True, eq=False)
class Member:
    model: Any
    owner: "Member | None"  # the nearest estimator that holds it
    shaped_owner: bool  # as a fitted attribute does, while a template among the parameters does not
    fitted_elsewhere: bool  # frozen or inside a function, where a new fit does not reach


def members(model: Any) -> list[Member]:
    """Every estimator in ``model``, after its owner. The trees of an ensemble count as one."""
    found: list[Member] = []
    met: dict[int, Any] = {}
    waiting = [Member(model, None, True, False)]
    while waiting:
        place = waiting.pop()
        value = place.model
        if value is None or isinstance(value, _DATA) or id(value) in met:
            continue
        met[id(value)] = value
        is_member = isinstance(value, BaseEstimator | Panel)
        if isinstance(value, FrozenEstimator):
            place = replace(place, fitted_elsewhere=True)
        if is_member:
            found.append(place)
        if trees_of(value) or isinstance(value, FlatTrees | Blend):
            continue
        owner = place if is_member else place.owner
        elsewhere = place.fitted_elsewhere or isinstance(value, FunctionType)
        for name, part in _held(value):
            if isinstance(value, MethodType | FrozenEstimator) or isinstance(part, FrozenEstimator):
                shaped = True
            elif is_member:
                shaped = name.endswith("_")
            else:  # A function or a plain object may hold models that it never uses.
                shaped = bool(owner) and place.shaped_owner and not isinstance(value, FunctionType)
            waiting.append(Member(part, owner, shaped, elsewhere))
    return found


def trees_of(model: Any) -> list[Any]:
    """The fitted trees of a tree or of an ensemble of trees that all read one array."""
    state = vars(model) if isinstance(model, BaseEstimator) else {}
    # These are grown alike; a vote of trees that a user put together is not.
    alike = "n_estimators" in state
    trees = state.get("estimators_", []) if alike else [model] if "tree_" in state else []
    trees = list(trees.ravel() if isinstance(trees, np.ndarray) else trees)
    return trees if all(isinstance(tree, BaseDecisionTree) for tree in trees) else []


def _held(value: Any) -> list[tuple[str, Any]]:
    parts: Any = []
    if isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif isinstance(value, np.ndarray) and value.dtype == object:
        parts = value.ravel()
    elif isinstance(value, MethodType):
        parts = [value.__self__]
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, FunctionType):
        parts = _variables(value)
    elif type(value).__module__.partition(".")[0] not in _DATA_LIBRARIES:
        return list(getattr(value, "__dict__", {}).items())
    return [("", part) for part in parts if not isinstance(part, _DATA)]


def _variables(function: FunctionType) -> list[Any]:
    if str(function.__module__).partition(".")[0] in (*_DATA_LIBRARIES, "sklearn"):
        return [getattr(function, "__wrapped__", None)]
    found, codes = [function.__defaults__, function.__kwdefaults__], [function.__code__]
    for code in codes:  # A comprehension has code of its own.
        codes += [part for part in code.co_consts if isinstance(part, type(code))]
        found += [function.__globals__.get(name) for name in code.co_names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            found.append(cell.cell_contents)
    return found


def with_inputs(model: Any, X: Any) -> Iterator[tuple[Member, Any]]:
    """The members that shape ``model``'s predictions, each with ``X`` as it reaches them.

    A member that is not asked about all rows at once is given what its owner got.
    """
    found = members(model)
    asked: dict[Member, Any] = {}
    if any(member.model is not model for member in found):
        # Other processes would ask copies of the members.
        with ExitStack() as undo, parallel_config(backend="threading"):
            for member in found:
                _listen(member, asked, count_rows(X), undo)
            with suppress(ValueError, TypeError):  # Its members may vote even if it cannot.
                getattr(model, "predict", model)(X)
    inputs: dict[Member | None, Any] = {None: X}
    for member in found:
        if asked.get(member) is not None:
            inputs[member] = asked[member]
        elif member in asked or (member.shaped_owner and member.owner in inputs):
            inputs[member] = inputs.get(member.owner, X)
        else:
            continue
        yield member, inputs[member]


def _listen(member: Member, asked: dict[Member, Any], n_rows: int, undo: ExitStack) -> None:
    def listening(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def noting(*arguments: Any, **options: Any) -> Any:
            rows = arguments[0] if arguments else options.get("X")
            with suppress(InputError):  # What it was given need not be rows.
                if asked.setdefault(member, None) is None and count_rows(rows) == n_rows:
                    asked[member] = rows
            return method(*arguments, **options)

        return noting

    state = vars(member.model)
    for name in _READ_ROWS:
        if name not in state and hasattr(type(member.model), name) and hasattr(member.model, name):
            state[name] = listening(getattr(member.model, name))
            undo.callback(state.pop, name)
