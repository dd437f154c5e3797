"""Text with many values reaches the voters as a hash, which has no order. Its classes give one."""

import numpy as np

from selfbound.tool.ensembles.blend import Rates

_MAX_CLASSES = 10  # The commonest get a column each.
_PRIOR_ROWS = 10


def with_rates(
    X: np.ndarray, y: np.ndarray, columns: list[int], folds: list[np.ndarray]
) -> tuple[np.ndarray, list[Rates]]:
    """``X`` with the further columns. A row's own fold is left out of them, as a new row's is."""
    commonest = np.argsort(-np.bincount(y), kind="stable")
    targets = y[:, None] == commonest[: 1 if len(commonest) == 2 else _MAX_CLASSES]
    found, blocks = [], [X]
    for column in columns:
        found.append(_counted(column, X[:, column], targets))
        blocks.append(np.empty((len(y), found[-1].table.shape[1]), np.float32))
        for fold in folds:
            rest = np.delete(np.arange(len(y)), fold)
            blocks[-1][fold] = _counted(column, X[rest, column], targets[rest]).of(X[fold])
    return np.hstack(blocks), found


def _counted(column: int, values: np.ndarray, targets: np.ndarray) -> Rates:
    keys, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    counts = np.append(counts, 0)
    hits = np.column_stack([np.bincount(which, target, len(counts)) for target in targets.T])
    shares = (hits + _PRIOR_ROWS * targets.mean(axis=0)) / (counts[:, None] + _PRIOR_ROWS)
    return Rates(column, keys, np.column_stack([counts / len(values), shares]).astype(np.float32))
