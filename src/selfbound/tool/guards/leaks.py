"""Signs that a model was trained on the rows that are meant to certify it.

Each test must all but never fire on fresh rows. Many models keep no trace of their rows, so
finding no sign proves nothing.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import bdtrc
from sklearn.base import is_classifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from selfbound.core.certificate import Certificate
from selfbound.errors import InputError
from selfbound.tool.ensembles.panel import Panel
from selfbound.tool.guards.members import trees_of, with_inputs
from selfbound.tool.guards.row_hashes import repeat_chance, row_hashes
from selfbound.tool.guards.tree_traces import TreeTraces
from selfbound.tool.model_file.fingerprints import data_fingerprint

_MAX_TREES = 50


def require_unseen(
    models: list[Any], X: Any, y: np.ndarray, assume_unseen: bool, *, only_frozen: bool = False
) -> dict[str, Any]:
    """Refuse rows that evidently trained a model, or return the override for the certificate.

    ``only_frozen`` passes over the parts of the models that the caller has just fitted.
    """
    signs = (
        sign
        for model in models
        for member, rows in with_inputs(model, X)
        if member.fitted_elsewhere or not only_frozen
        for sign in _signs(member.model, rows, y)
    )
    sign = next(signs, None)
    if sign and not assume_unseen:
        raise InputError(
            f"These rows seem to have trained the model: {sign}. A certificate on them would be "
            "too low. Use rows that the model has never seen; or certify a bagged forest on its "
            "own rows with SelfBoundingClassifier(FrozenEstimator(forest), out_of_bag=True); or, "
            "if the rows really are unseen, pass assume_unseen=True, which is recorded."
        )
    if not assume_unseen:
        return {}
    return {"assume_unseen": True} | ({"overridden_sign_of_training": sign} if sign else {})


def _signs(model: Any, X: Any, y: np.ndarray) -> Iterator[str]:
    """Those of one estimator, apart from its members."""
    if isinstance(model, Panel):
        if model.seen is not None and _among(model.seen, model.hashes(X)):
            yield "it was fitted on some of them"
        return
    certificate = getattr(model, "certificate_", None)
    if isinstance(certificate, Certificate):
        if certificate.fingerprints.get("data") == data_fingerprint(X, y):
            yield "it was fitted on exactly these"
        return
    trees, stored = trees_of(model), _stored_tables(model)
    if not (trees or stored or isinstance(model, StandardScaler)):
        return
    try:
        numbers = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan")
    except (ValueError, TypeError):
        return  # Its owner prepares the rows in a way that we did not get to see.
    if numbers.shape[1] != getattr(model, "n_features_in_", None):
        return
    if isinstance(model, StandardScaler) and _scaled_by_these_rows(model, numbers):
        yield "its scaler holds their number and their means"
    if any(_holds_copies(table, numbers) for table in stored) or _are_neighbours(model, X):
        yield "it stores copies of them"
    if trees:
        single = check_array(numbers, "csr", dtype=np.float32, ensure_all_finite=False)
        yield from TreeTraces(model, trees[:_MAX_TREES], single, _as_taught(model, y)).signs()


def _among(seen: np.ndarray, hashes: np.ndarray) -> bool:
    """A fresh row equals a training row about as often as a training row equals another."""
    counts = np.unique(seen, return_counts=True)[1]
    repeated = counts[counts > 1].sum()
    chance = min(1.0, (repeated + 6 * np.sqrt(repeated) + 10) / len(seen))
    return bool(bdtrc(np.isin(hashes, seen).sum() - 1, len(hashes), chance) < 1e-9)


def _as_taught(model: Any, y: np.ndarray) -> np.ndarray:
    """Wrappers often teach their members the positions of the labels."""
    if not is_classifier(model):
        return y
    labels, positions = np.unique(y, return_inverse=True)
    own = np.asarray(model.classes_).tolist()
    return positions if own == list(range(len(labels))) else y


def _scaled_by_these_rows(scaler: StandardScaler, X: Any) -> bool:
    if np.max(scaler.n_samples_seen_) != X.shape[0] or scaler.mean_ is None:
        return False
    means = StandardScaler(with_mean=False).fit(X).mean_
    # A few means can agree by chance, and so can those of rows that were centred beforehand.
    telling = np.unique(means[np.abs(means) > 1e-6])
    return len(telling) >= 4 and np.allclose(means, scaler.mean_, rtol=1e-9, atol=1e-12)


def _stored_tables(model: Any) -> list[Any]:
    """Its arrays that could be rows, such as support vectors."""
    width = vars(model).get("n_features_in_")
    return [
        value
        for value in vars(model).values()
        if (isinstance(value, np.ndarray) or sparse.issparse(value))
        and value.dtype.kind in "biuf"
        and value.shape[1:] == (width,)
        and value.shape[0] > 10
    ]


def _holds_copies(table: Any, X: Any) -> bool:
    return _beyond_repeats(
        len(np.intersect1d(row_hashes(table), row_hashes(X))), X.shape[0], table.shape[0], X
    )


def _are_neighbours(model: Any, X: Any) -> bool:
    """Nearest neighbours also know rows that were rounded since."""
    if not hasattr(type(model), "kneighbors") or model.metric == "precomputed":
        return False
    asked = X[:2000] if not sparse.issparse(X) else X.tocsr()[:2000]
    nearest, second = model.kneighbors(asked, min(2, model.n_samples_fit_))[0].T[[0, -1]]
    found = int(np.sum(nearest <= 1e-3 * second))
    return _beyond_repeats(found, len(nearest), model.n_samples_fit_, X)


def _beyond_repeats(found: int, n_asked: int, n_stored: int, X: Any) -> bool:
    return found > 10 and found > 10 + 5 * n_asked * n_stored * repeat_chance(X)
