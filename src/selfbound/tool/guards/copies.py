"""Exact copies of rows, told from the rows that chance repeats in a table of few values."""

from typing import Any

import numpy as np
import pandas as pd

from selfbound.tool.guards.numeric import Column, numeric_columns

_LEAST_SHARE = 0.05  # of a class; fewer copies change none of its rates by more than that
_FEWEST_COPIED, _FEWEST_DISTINCT = 5, 15


def has_copies(X: Any, y: Any) -> bool:
    """Whether some class holds more exact copies than chance explains."""
    return are_copied(numeric_columns(X), pd.factorize(np.asarray(y))[0])


def copied_units(X: Any, y: np.ndarray, deciding: Any = slice(None)) -> np.ndarray | None:
    """The ``distinct_rows`` of ``X``, if its rows at the positions ``deciding`` hold copies."""
    columns = numeric_columns(X)
    if are_copied([column.take(deciding) for column in columns], pd.factorize(y[deciding])[0]):
        return distinct_rows(columns, deciding)
    return None


def distinct_rows(columns: list[Column], deciding: Any = slice(None)) -> np.ndarray:
    """A number for each row, the same for rows that differ in nothing but a record number."""
    measured = [column for column in columns if not column.take(deciding).names_rows] or columns
    return pd.factorize(sum(_hashed(column.values, j) for j, column in enumerate(measured)))[0]


def first_rows(units: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(units, return_index=True)[1])


def are_copied(columns: list[Column], classes: np.ndarray) -> bool:
    """Where chance repeats a row, it also gives rows that differ from it in a single column.

    So only the repeats of rows without such a neighbour count, and they are counted in each class.
    """
    fields, hashes = [], np.zeros(len(classes), np.uint64)
    for j, values in enumerate(_fields(columns)):
        fields.append(values)
        hashes += _hashed(values, j)
        if j in (0, 3, 15, 63) and len(hashes) - len(pd.unique(hashes)) < _FEWEST_COPIED:
            return False
    if len(fields) < 2:
        return False
    rows = pd.factorize(hashes)[0]
    if rows.max() < _FEWEST_DISTINCT:
        return False
    counts, first = np.bincount(rows), np.unique(rows, return_index=True)[1]
    copied = (counts > 1) & (np.bincount(rows, classes != classes[first][rows]) == 0)
    for j, values in enumerate(fields):
        if not _are_many(counts, copied, classes[first]):
            return False
        copied &= ~pd.Series(hashes[first] - _hashed(values[first], j)).duplicated(False).to_numpy()
    return _are_many(counts, copied, classes[first])


def _are_many(counts: np.ndarray, copied: np.ndarray, classes: np.ndarray) -> bool:
    """All three have an entry for each distinct row."""
    for code in np.unique(classes[copied]):
        own = classes == code
        extra = np.sort(counts[own & copied] - 1)
        # One or two rows can be common by nature, such as the row of zeros.
        if len(extra) >= _FEWEST_COPIED and extra[:-2].sum() >= _LEAST_SHARE * counts[own].sum():
            return True
        if 2 * len(extra) > max(2, own.sum()) and extra.sum() >= 10 and len(counts) >= 50:
            return True
    return False


def _fields(columns: list[Column]) -> Any:
    """The columns' values. A run of 0/1 columns that exclude each other is one category."""
    category, size = None, 0
    for values in (column.values for column in columns if not column.names_rows):
        if len(pd.unique(values[:200])) > 2 or len(levels := pd.unique(values)) > 2:
            yield values
        elif len(levels) == 2:
            is_on = values == np.nanmax(levels)
            if category is not None and category[is_on].any():
                yield category
                category = None
            if category is None:
                category, size = np.zeros(len(values)), 0
            category[is_on] = size = size + 1
    if category is not None:
        yield category


def _hashed(values: np.ndarray, position: int) -> np.ndarray:
    plain = np.where(np.isnan(values), np.inf, values + 0.0)  # one NaN, and one zero
    return np.asarray(pd.util.hash_array(pd.util.hash_array(plain) + np.uint64(position + 1)))
