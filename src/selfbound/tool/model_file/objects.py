"""Fitted scikit-learn objects as bytes, through skops, which builds trusted types only."""

import io
import json
import sys
import warnings
import zipfile
from collections import UserList
from copy import deepcopy
from functools import cache, partial
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils import Bunch, all_estimators, check_array

from selfbound.errors import InputError
from selfbound.tool.ensembles.flat_trees import node_tables
from selfbound.tool.model_file.fingerprints import walk
from selfbound.tool.model_file.other_releases import is_scikit_learns, rebuild_trees

# What steered a search or a tuning. It plays no part in a prediction, and can be any object.
_STEERING = ("cv", "scoring", "scorer_", "param_grid", "param_distributions")
# Estimators with one of these predict from training rows, or from their words.
_HOLDING_ROWS = (
    *("support_vectors_", "n_samples_fit_", "n_neighbors", "X_train_", "X_fit_"),
    *("component_indices_", "vocabulary_"),
)


def lean_copy(estimators: Any) -> Any:
    """A copy that predicts alike, without what only fitting needed and skops cannot store."""
    estimators = deepcopy(estimators)
    for part in filter(is_scikit_learns, walk(estimators)):
        state = vars(part)
        for name, value in state.items():
            state[name] = _without_indexes(value)
            steers = name in _STEERING or hasattr(value, "get_n_splits")
            if steers and not isinstance(value, int | str):
                state[name] = None
        if callable(state.get("refit")):
            state["refit"] = True
    return estimators


def holders_of_rows(estimators: Any) -> list[str]:
    """The names of those that keep training rows."""
    found = (part for part in walk(estimators) if is_scikit_learns(part))
    return sorted({type(part).__name__ for part in found if vars(part).keys() & _HOLDING_ROWS})


def _without_indexes(value: Any) -> Any:
    """Columns are often chosen by ``X.columns`` or by a mask that pandas made."""
    if isinstance(value, pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, UserList):  # the remaining columns, in scikit-learn 1.6
        return list(value.data)
    if type(value) in (list, tuple):
        return type(value)(map(_without_indexes, value))
    return value


def dumps(estimators: list[Any]) -> bytes:
    import skops.io  # Takes a second, which forests need not pay.

    try:
        return skops.io.dumps(estimators)
    except (TypeError, ValueError, RecursionError) as error:
        culprit = "these voters"
        for part in reversed([part for part in walk(estimators) if hasattr(part, "get_params")]):
            try:
                skops.io.dumps(part)
            except (TypeError, ValueError, RecursionError):
                culprit = type(part).__name__
                break
        raise InputError(
            f"These voters cannot be saved without pickle: skops cannot store {culprit} ({error}). "
            "Replace that part, or pickle the classifier."
        ) from None


def loads(content: bytes) -> list[Any]:
    import skops.io

    require_uncompressed(io.BytesIO(content))
    named = skops.io.get_untrusted_types(data=content)
    if unknown := [name for name in named if not _is_trusted(name)]:
        raise InputError(
            f"the model holds {', '.join(sorted(unknown))}, which selfbound never loads"
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # The caller warns, once.
        try:
            estimators = skops.io.loads(content, trusted=named)
        except (TypeError, ValueError):  # as when compiled trees have another layout
            rebuild_trees(
                estimators := skops.io.loads(_with_trees_as_lists(content), trusted=named)
            )
    for part in walk(estimators):
        _require_sound(part)
    return list(estimators)


def _with_trees_as_lists(content: bytes) -> bytes:
    """The same skops file, in which each compiled tree is a list of its arguments and its state."""

    def as_list(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("__loader__") != "TreeNode":
            return node
        kind = {"__class__": "list", "__module__": "builtins", "__loader__": "ListNode"}
        return node | kind | {"content": [node["__reduce__"]["args"], node["content"]]}

    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            entry = old.read(name)
            is_schema = name == "schema.json"
            new.writestr(
                name, json.dumps(json.loads(entry, object_hook=as_list)) if is_schema else entry
            )
    return changed.getvalue()


def _is_trusted(name: str) -> bool:
    """Beyond the estimators, which skops trusts itself: their parts, and functions that compute.

    Compiled code follows the links of trees and search indexes blindly, so ``_require_sound``
    checks those. SciPy's distributions must stay out: they run a text of their state as code.
    """
    names, homes = _trusted()
    module, _, attribute = name.rpartition(".")
    # Importing skops has imported all of scikit-learn. A file's word imports nothing.
    home = sys.modules.get(module)
    found = vars(home).get(attribute) if home else None
    if not (home and isinstance(found, type) and sys.modules.get(found.__module__) is home):
        return name in names
    library, package, *rest = [*home.__name__.split("."), ""]
    is_internal = library == "sklearn" and package.startswith("_")  # such as the losses
    at_home = is_internal or bool({home.__name__, f"{library}.{package}"} & homes)
    return name in names or (at_home and "tests" not in rest)


@cache
def _trusted() -> tuple[set[str], set[str]]:
    """Names, and the modules and packages whose classes are trusted.

    Where their parts live changes between releases, so the installed libraries are asked.
    """
    import skops.io
    from scipy.interpolate import BSpline
    from sklearn import feature_selection, metrics
    from sklearn.utils.metadata_routing import MetadataRequest

    scores = "accuracy balanced_accuracy f1 fbeta jaccard precision recall"
    tests = ("chi2", "f_classif", "f_regression", "r_regression", "mutual_info_classif")
    examples = [
        *(object, partial, np.dtype, np.number, np.mean, np.median, Bunch, check_array),
        *(getattr(metrics, f"{name}_score") for name in scores.split()),
        metrics.matthews_corrcoef,
        *(getattr(feature_selection, name) for name in tests),
        *(sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.csc_matrix),
        BSpline([0, 1], [0], 0),
    ]
    packages = {".".join(kind.__module__.split(".")[:2]) for _, kind in all_estimators()}
    homes = {*packages, metrics.__name__, MetadataRequest.__module__} - {"sklearn.utils"}
    return set(skops.io.get_untrusted_types(data=skops.io.dumps(examples))), homes


def require_uncompressed(file: IO[bytes]) -> None:
    """Refuse an archive that unpacks to more than its own size."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > file.seek(0, io.SEEK_END):
        raise InputError("it unpacks to more than its size, which a saved model never does")
    file.seek(0)


def _require_sound(part: Any) -> None:
    if isinstance(part, partial) and (part.func is not check_array or part.args):
        raise InputError("the model holds a functools.partial, which selfbound never loads")
    sound = True
    if hasattr(type(part), "design_matrix"):  # a spline
        sound = 0 <= part.k < len(part.t) - part.k - 1 <= len(part.c)
    if hasattr(part, "tree_"):
        tree = part.tree_
        sound = tree.node_count <= tree.capacity and _links_lead_on(
            tree.children_left != -1,
            (tree.children_left, tree.children_right),
            tree.feature,
            part.n_features_in_,
        )
    for nodes in node_tables(part) if is_scikit_learns(part) else []:
        sound &= _links_lead_on(
            nodes["is_leaf"] == 0,
            (nodes["left"], nodes["right"]),
            nodes["feature_idx"],
            part.n_features_in_,
        )
    if hasattr(part, "raw_left_cat_bitsets"):
        nodes = part.nodes
        by_category = nodes["bitset_idx"][(nodes["is_leaf"] == 0) & (nodes["is_categorical"] != 0)]
        sound = bool((by_category < len(part.raw_left_cat_bitsets)).all())
    if sparse.issparse(part):
        part.check_format(full_check=True)
    if hasattr(part, "get_arrays"):
        rows, order, nodes, _ = part.get_arrays()
        ends = np.append(nodes["idx_start"], nodes["idx_end"])
        sound = np.array_equal(np.sort(order), np.arange(len(rows))) and bool(
            ((ends >= 0) & (ends <= len(rows))).all()
            and (nodes["is_leaf"][len(nodes) // 2 :] != 0).all()
        )
    if not sound:
        raise InputError("a tree points outside itself")


def _links_lead_on(
    splits: np.ndarray, children: tuple[np.ndarray, ...], features: np.ndarray, n_features: int
) -> bool:
    links, read = np.array(children)[:, splits], features[splits]
    onwards = (links > np.flatnonzero(splits)) & (links < len(splits))
    return bool(len(splits) and onwards.all() and ((read >= 0) & (read < n_features)).all())
