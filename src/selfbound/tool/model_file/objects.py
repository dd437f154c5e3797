"""Fitted scikit-learn objects as bytes, through skops, which builds listed types and no others."""

import io
import warnings
import zipfile
from collections import UserList
from copy import deepcopy
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils import check_array

from selfbound.errors import InputError
from selfbound.tool.model_file.fingerprints import walk

# Beyond what skops 0.13 trusts. It leaves out trees and search indexes, whose links
# compiled code follows blindly; ``_require_sound`` checks those links. The functions only compute.
# scipy's distributions must stay out: they run a text of their state as code when they are built.
_TRUSTED = [
    "builtins.object",
    "functools.partial",
    "numpy.dtype",
    "numpy.mean",
    "numpy.median",
    "numpy.number",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "sklearn._loss._loss.CyHalfBinomialLoss",
    "sklearn._loss._loss.CyHalfMultinomialLoss",
    "sklearn._loss.link.Interval",
    "sklearn._loss.link.LogitLink",
    "sklearn._loss.link.MultinomialLogit",
    "sklearn._loss.loss.HalfBinomialLoss",
    "sklearn._loss.loss.HalfMultinomialLoss",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    *(
        f"sklearn.feature_selection._univariate_selection.{name}"
        for name in ("chi2", "f_classif", "f_regression", "r_regression")
    ),
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    *(
        f"sklearn.gaussian_process.kernels.{name}"
        for name in (
            *("ConstantKernel", "DotProduct", "Matern", "Product"),
            *("RBF", "RationalQuadratic", "Sum", "WhiteKernel"),
        )
    ),
    "sklearn.impute._iterative._ImputerTriplet",
    *(
        f"sklearn.metrics._dist_metrics.{name}Distance64"
        for name in ("Chebyshev", "Euclidean", "Manhattan", "Minkowski")
    ),
    *(
        f"sklearn.metrics._classification.{name}"
        for name in (
            *("accuracy_score", "balanced_accuracy_score", "f1_score", "fbeta_score"),
            *("jaccard_score", "matthews_corrcoef", "precision_score", "recall_score"),
        )
    ),
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.multiclass._ConstantPredictor",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
]
# What steered a search or a tuning. It plays no part in a prediction, and can be any object.
_STEERING = ("cv", "_checked_cv_orig", "scoring", "scorer_", "param_grid", "param_distributions")


def lean_copy(estimators: list[Any]) -> list[Any]:
    """A copy that predicts alike, without what only fitting needed and skops cannot store."""
    estimators = deepcopy(estimators)
    for part in walk(estimators):
        if not (isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn.")):
            continue
        state = vars(part)
        for name, value in state.items():
            state[name] = _without_indexes(value)
            if name in _STEERING and not isinstance(value, int | str):
                state[name] = None
        if callable(state.get("refit")):
            state["refit"] = True
    return estimators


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
            "Replace that part, or keep the classifier by other means."
        ) from None


def loads(content: bytes) -> list[Any]:
    import skops.io

    require_uncompressed(io.BytesIO(content))
    if unknown := set(skops.io.get_untrusted_types(data=content)) - set(_TRUSTED):
        raise InputError(
            f"the model holds {', '.join(sorted(unknown))}, which selfbound never loads"
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # The caller warns, once.
        estimators = skops.io.loads(content, trusted=_TRUSTED)
    for part in walk(estimators):
        _require_sound(part)
    return list(estimators)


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
    if type(part).__name__ == "BSpline":
        sound = 0 <= part.k < len(part.t) - part.k - 1 <= len(part.c)
    if hasattr(part, "tree_"):
        tree = part.tree_
        sound = tree.node_count <= tree.capacity and _links_lead_on(
            tree.children_left != -1,
            (tree.children_left, tree.children_right),
            tree.feature,
            part.n_features_in_,
        )
    for predictor in (p for step in getattr(part, "_predictors", []) for p in step):
        nodes = predictor.nodes
        sound &= _links_lead_on(
            nodes["is_leaf"] == 0,
            (nodes["left"], nodes["right"]),
            nodes["feature_idx"],
            part.n_features_in_,
        )
        by_category = nodes["bitset_idx"][(nodes["is_leaf"] == 0) & (nodes["is_categorical"] != 0)]
        sound &= bool((by_category < len(predictor.raw_left_cat_bitsets)).all())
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
