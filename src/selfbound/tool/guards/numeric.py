"""Rows in any form as plain numbers, and the quick model that the guards cross-validate on them."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, stdtrit

from selfbound.tool.columns.inputs import as_pandas, column_names

N_FOLDS = 4
MOST_ROWS = 3000  # of one cross-validation
_MOST_TREES, _ROWS_TIMES_TREES = 20, 24_000
_MOST_CELLS, _BUCKETS = 20_000_000, 64
# Harm: the error is above 1.25 times what it was, plus 0.01, and clearly so.
_FACTOR, _MARGIN, _STANDARD_ERRORS = 1.25, 0.01, 2.5
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
_DATES = ("date", "datetime", "datetime64", "period")
_DATE_TEXT = re.compile(r"\s*(\d{4}-\d\d\b|\d{1,4}([-/.])\w{1,3}\2\d{2,4}(\b|T))")
# Whole multiples of these, taken as angles, scatter the values of a category over three axes.
_ANGLES = np.array([2.399963, 7.319017, 4.177305])


@dataclass(frozen=True, eq=False)
class Column:
    """Text is numbered in the order in which it first occurs, and a gap is NaN."""

    name: str | int  # a position, where the columns have no names
    values: np.ndarray
    kind: str = "number"  # or "text" or "date"
    texts: np.ndarray | None = None

    @cached_property
    def is_whole(self) -> bool:
        return self.kind != "number" or not np.any(self.values[:200] % 1 > 0)

    @cached_property
    def names_rows(self) -> bool:
        """Whether it is a record number or the like, which even a copy of a row gets anew."""
        parts = self.values[:200], self.values
        return self.is_whole and all(len(pd.unique(part)) == len(part) for part in parts)

    @property
    def title(self) -> str:
        return repr(self.name) if isinstance(self.name, str) else f"column {self.name}"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])


def numeric_columns(X: Any) -> list[Column]:
    """Of a frame, an array, a sparse matrix or a list of sentences. Other cells are left out."""
    if X is None:
        return []
    if column_names(X) is not None:
        cells = list(as_pandas(X).items())
    elif (matrix := as_matrix(X)) is None:
        return []
    else:
        cells = list(enumerate((_dense(matrix) if sparse.issparse(matrix) else matrix).T))
    found = (_column(name, values) for name, values in cells)
    return [column for column in found if column is not None]


def as_matrix(X: Any) -> Any:
    """An array or a sparse matrix with two axes; sentences become counts of hashed words."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    try:
        array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    except (TypeError, ValueError, RuntimeError):  # ragged, or a tensor on another device
        return None
    if array.ndim == 1 and pd.api.types.infer_dtype(array, skipna=False) == "string":
        from sklearn.feature_extraction.text import HashingVectorizer

        words = HashingVectorizer(n_features=2**11, alternate_sign=False, norm=None)
        return sparse.csr_array(words.transform(array))
    return array.reshape(len(array), -1) if array.ndim else None


def _dense(X: Any) -> np.ndarray:
    """Too many columns are summed in runs, with random factors that keep distances roughly."""
    n_rows, width = X.shape
    if width > 4 * _BUCKETS or (width > _BUCKETS and n_rows * width > _MOST_CELLS):
        factors, columns = np.random.default_rng(0).normal(size=width), np.arange(width)
        X = X @ sparse.csr_array((factors, (columns, columns * _BUCKETS // width)))
    return np.asarray(X.astype(np.float32).toarray(order="F"))


def _column(name: str | int, cells: Any) -> Column | None:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
        values = np.asarray(cells)
        if values.dtype.kind == "f" and np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        return Column(name, values)
    try:
        codes, found = pd.factorize(pd.Series(cells))
    except TypeError:  # cells that hold lists or the like
        return None
    kind, values = _parsed(pd.Series(np.asarray(found)))
    texts = np.asarray(found, dtype=object) if kind == "text" else None
    return Column(name, np.append(values.astype(float), np.nan)[codes], kind, texts)


def _parsed(distinct: pd.Series) -> tuple[str, np.ndarray]:
    held, head = pd.api.types.infer_dtype(distinct), distinct.iloc[:20]
    if held.startswith("timedelta"):
        return "number", pd.to_timedelta(distinct).dt.total_seconds().to_numpy()
    if held in _DATES or (held == "string" and all(map(_DATE_TEXT.match, head))):
        with suppress(ValueError, TypeError, OverflowError):
            seconds = _seconds(distinct.astype(str) if held == "period" else distinct)
            if np.isnan(seconds).mean() < 0.1:
                return "date", seconds
    if held in _NUMBERS or pd.to_numeric(head.astype(str), errors="coerce").notna().mean() > 0.9:
        numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float, na_value=np.nan)
        return "number", np.where(np.isinf(numbers), np.nan, numbers)
    return "text", np.arange(len(distinct), dtype=float)


def _seconds(dates: pd.Series) -> np.ndarray:
    """With the order of day and month that leaves fewer of them unread."""
    readings = []
    for dayfirst in (False, True):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            moments = pd.to_datetime(dates, errors="coerce", utc=True, dayfirst=dayfirst)
        readings.append((moments - moments.min()).dt.total_seconds().to_numpy())
        if not moments.isna().any():
            break
    return min(readings, key=lambda seconds: np.isnan(seconds).sum())


class Points:
    """The rows as points in which each of at most ``width`` columns has about the same spread."""

    def __init__(self, columns: list[Column], width: int = 64) -> None:
        columns = [c for c in columns if not (c.kind == "text" and c.names_rows)]
        self.columns = columns[:: max(1, -(-len(columns) // width))]
        self.numbers = [column for column in self.columns if column.kind != "text"]
        self.texts = [column for column in self.columns if column.kind == "text"]
        n_rows = len(columns[0].values) if columns else 0
        sample = _stacked(self.numbers, np.arange(0, n_rows, n_rows // 2000 + 1))
        with warnings.catch_warnings(action="ignore"):  # of columns without values
            low, self.centres, high = np.nanquantile(sample, [0.01, 0.5, 0.99], axis=0).reshape(
                3, -1
            )
            spreads = np.nanstd(sample.clip(low, high), axis=0)
            spreads = np.where(spreads > 0, spreads, np.nanstd(sample, axis=0))
        self.spreads = np.where(spreads > 0, spreads, np.inf)

    def linear(self, rows: np.ndarray) -> np.ndarray:
        """The columns of numbers, centred and scaled, with 0 for a gap."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (_stacked(self.numbers, rows) - self.centres) / self.spreads
        return np.nan_to_num(scaled, copy=False).clip(-1e9, 1e9)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The numbers with their outliers drawn in, and then three axes for each category."""
        codes = np.nan_to_num(_stacked(self.texts, rows), nan=-1.0)
        scattered = 0.8 * np.cos((codes[:, :, None] + 2) ** 2 % 100_003 * _ANGLES)
        return np.hstack([2 * np.arcsinh(self.linear(rows) / 2), scattered.reshape(len(rows), -1)])

    def axes_without(self, *columns: Column) -> np.ndarray:
        owners = self.numbers + [column for column in self.texts for _ in _ANGLES]
        return np.array([owner not in columns for owner in owners], dtype=bool)


def _stacked(columns: list[Column], rows: np.ndarray) -> np.ndarray:
    stacked = np.empty((len(rows), len(columns)), order="F")
    for j, column in enumerate(columns):
        stacked[:, j] = column.values[rows]
    return stacked


def deal(units: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A fold for each row. Units stay whole, and each class is spread evenly."""
    _, first, units = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(0).random(len(first)), classes[first]))
    return np.asarray(order.argsort() % N_FOLDS)[units]


def quick_errors(X: Any, classes: np.ndarray, folds: np.ndarray, model: Any = None) -> np.ndarray:
    """1 for each row that is predicted wrongly from the other folds; NaN if they lack its class.

    The quick model is a few extremely randomised trees, fewer for more rows and classes.
    """
    from sklearn.ensemble import ExtraTreesClassifier

    if model is None:
        cost = len(classes) * (1 + len(np.unique(classes)) / 30)
        n_trees = min(_MOST_TREES, int(_ROWS_TIMES_TREES / cost))
        model = ExtraTreesClassifier(max(5, n_trees), random_state=0, n_jobs=1)
    errors = np.full(len(classes), np.nan)
    for fold in np.unique(folds):
        held_out, known = folds == fold, np.unique(classes[folds != fold])
        if len(known) > 1:
            with warnings.catch_warnings(action="ignore"):  # of many classes, or of convergence
                predicted = model.fit(X[~held_out], classes[~held_out]).predict(X[held_out])
            truth = classes[held_out]
            errors[held_out] = np.where(np.isin(truth, known), predicted != truth, np.nan)
    return errors


def standard_errors(gaps: np.ndarray, units: np.ndarray) -> float:
    """How many standard errors the mean of ``gaps`` lies above 0, if units are independent."""
    units = np.unique(units, return_inverse=True)[1]
    if (n_units := units.max(initial=0) + 1) < 2:
        return 0.0
    totals = np.bincount(units, gaps - gaps.mean())
    return float(gaps.sum() / np.sqrt(totals @ totals * n_units / (n_units - 1) + 1e-12))


def harm(before: np.ndarray, after: np.ndarray, units: np.ndarray) -> tuple[float, float] | None:
    """The two error rates, if the second is clearly the higher. NaN marks rows to pass over."""
    known = ~np.isnan(before + after)
    if not known.any():
        return None
    low, high = float(before[known].mean()), float(after[known].mean())
    # Few units give a rough standard error, for which Student's t allows.
    least = stdtrit(max(1, len(np.unique(units[known])) - 1), ndtr(_STANDARD_ERRORS))
    is_clear = standard_errors((after - before)[known], units[known]) > least
    return (low, high) if is_clear and high > _FACTOR * low + _MARGIN else None
