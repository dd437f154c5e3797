"""Refusing trees that would not fit in memory, before they are grown."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from selfbound.core.limits import MAX_ROWS_BY_CLASSES, free_memory
from selfbound.errors import InputError
from selfbound.tool.columns.encoding import MAX_LEVELS, TableEncoder
from selfbound.tool.columns.inputs import take_rows
from selfbound.tool.ensembles.panel import FORESTS
from selfbound.tool.ensembles.training import VoterSpec

_PILOT_ROWS = 20_000
_USABLE_SHARE = 0.7
_NODE_BYTES = 64 + 45  # in scikit-learn, and in our copies; each class adds a float64
_CELL_BYTES = 20  # the encoding in float64, its pieces, and scikit-learn's float32 copy


def require_room_for_trees(spec: VoterSpec, X: Any, y: np.ndarray, n_rows: int) -> None:
    """``X`` and ``y`` are the voters' rows, shuffled, of ``n_rows`` in all."""
    forests = [model for model in spec.models if isinstance(model, FORESTS)]
    if not forests:
        return
    n_classes, limit = len(np.unique(y)), _USABLE_SHARE * free_memory()
    node_bytes = _NODE_BYTES + 8 * n_classes
    n_trees = sum(forest.n_estimators for forest in forests)
    if spec.name == "forest" and n_classes > 10 and n_classes * n_rows >= MAX_ROWS_BY_CLASSES:
        need, most = "tens of gigabytes", (MAX_ROWS_BY_CLASSES - 1) // n_classes
    else:
        need, most = "", n_rows
    width = 0 if sparse.issparse(X) else MAX_LEVELS * X.shape[1]
    if len(y) * (2 * n_trees * node_bytes + width * _CELL_BYTES) > limit:
        estimate = _estimate(forests, X, y, node_bytes)
        if estimate > limit:
            need = f"about {estimate / 1e9:,.0f} gigabytes, of {free_memory() / 1e9:,.0f} free"
            most = min(most, int(0.8 * n_rows * limit / estimate))
    if need:
        most = int(str(most)[:2].ljust(len(str(most)), "0"))
        raise InputError(
            f"Full trees on {n_rows:,} rows and {n_classes:,} classes could take {need}. Check "
            f"that the labels are classes; then use a random sample of at most {most:,} rows, or "
            "in Python smaller voters, such as RandomForestClassifier(max_leaf_nodes=1000)."
        )


def _estimate(forests: list[Any], X: Any, y: np.ndarray, node_bytes: int) -> float:
    """From one tree of each forest on some of the rows: trees grow no faster than their rows."""
    rows = np.arange(min(len(y), _PILOT_ROWS))
    pilot, need = take_rows(X, rows), 0.0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the real fit will warn
        if not sparse.issparse(X):
            pilot = TableEncoder.fit(pilot).transform(pilot)
            need += len(y) * pilot.shape[1] * _CELL_BYTES
        for forest in forests:
            small = clone(forest).set_params(n_estimators=1, oob_score=False, n_jobs=None)
            bag = forest.max_samples if isinstance(forest.max_samples, int) else None
            if bag:
                small.set_params(max_samples=min(bag, len(rows)))
            nodes = small.fit(pilot, y[rows]).estimators_[0].tree_.node_count
            nodes *= (bag or len(y)) / min(bag or len(y), len(rows))
            leaves = min(forest.max_leaf_nodes or len(y), 2 ** min(forest.max_depth or 60, 60))
            need += forest.n_estimators * min(nodes, 2 * leaves) * node_bytes
    return need
