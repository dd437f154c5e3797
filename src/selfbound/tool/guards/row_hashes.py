"""A 32-bit hash of each row, by which rows are known again. Saved models depend on this rule."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

_CELLS_AT_ONCE = 2**20


def row_hashes(X: Any) -> np.ndarray:
    """Numbers count as float32, so the hash is the same however they are held, sparse or dense."""
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        cells = sparse.csr_array((_bits(X.data), X.indices, X.indptr), X.shape)
        return _mixed(cells)
    if not isinstance(X, pd.DataFrame):
        X = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
        X = X.reshape(len(X), -1)
    blocks = gen_batches(len(X), max(1, _CELLS_AT_ONCE // X.shape[1]))
    return np.concatenate([_mixed(_cells(getattr(X, "iloc", X)[rows])) for rows in blocks])


def repeat_chance(X: Any) -> float:
    """A high estimate of the chance that two fresh rows are equal."""
    counts = np.unique(row_hashes(X), return_counts=True)[1].astype(float)
    n_rows = counts.sum()
    return float((counts @ (counts - 1) + 2) / max(1, n_rows * (n_rows - 1)))


def _cells(block: Any) -> np.ndarray:
    if isinstance(block, np.ndarray) and block.dtype.kind in "biuf":
        return _bits(block)
    columns = []
    for _, column in pd.DataFrame(block).infer_objects().items():
        if column.dtype.kind in "biuf":
            columns.append(_bits(column.to_numpy(float, na_value=np.nan)))
        else:
            text = [ascii(str(cell)) for cell in column.astype(object).where(column.notna(), "")]
            columns.append(pd.util.hash_array(np.array(text, dtype=object)) >> np.uint64(32))
    return np.column_stack(columns)


def _bits(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32) + np.float32(0)
    single[np.isnan(single)] = np.nan  # There are many NaNs.
    return single.view(np.uint32).astype(np.uint64)


def _mixed(cells: Any) -> np.ndarray:
    """Multiply-shift hashing: the high half of a sum with a fixed random factor for each column."""
    factors = np.frombuffer(hashlib.shake_128(b"selfbound").digest(8 * cells.shape[1]), "<u8")
    return ((cells @ factors) >> np.uint64(32)).astype(np.uint32)
