"""Fitted scikit-learn objects as bytes, through skops, which builds listed types and no others."""

import io
import warnings
import zipfile
from typing import IO, Any

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from selfbound.errors import InputError
from selfbound.estimator.fingerprints import walk

# Beyond what skops 0.13 trusts. It leaves out trees and search indexes, whose links
# compiled code follows blindly; ``_require_sound`` checks those links.
_TRUSTED = [
    "builtins.object",
    "numpy.dtype",
    "numpy.number",
    "sklearn._loss._loss.CyHalfBinomialLoss",
    "sklearn._loss._loss.CyHalfMultinomialLoss",
    "sklearn._loss.link.Interval",
    "sklearn._loss.link.LogitLink",
    "sklearn._loss.link.MultinomialLogit",
    "sklearn._loss.loss.HalfBinomialLoss",
    "sklearn._loss.loss.HalfMultinomialLoss",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
]


def dumps(estimators: list[Any]) -> bytes:
    import skops.io  # Takes a second, which forests need not pay.

    try:
        return skops.io.dumps(estimators)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"These voters cannot be saved without pickle: {error}") from None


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
    sound = True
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
