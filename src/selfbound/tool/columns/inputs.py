"""Rows and labels that are in memory already: arrays, lists, pandas, polars and Arrow."""

import datetime
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from selfbound.core.votes.labels import as_labels, distinct, encode, fractions, merge, scores_error
from selfbound.errors import InputError
from selfbound.tool.files.cells import MISSING_WORDS, duration, moment, tidy
from selfbound.tool.files.grid import Grid

_TIME_KINDS = {
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "moment"),
    **dict.fromkeys(("time", "timedelta", "timedelta64"), "duration"),
}


def count_rows(X: Any) -> int:
    shape = getattr(X, "shape", None) or ([len(X)] if isinstance(X, list | tuple) else None)
    if not shape:
        raise InputError(f"X must be a table, an array or a list of rows; got {type(X).__name__}.")
    return int(shape[0])


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Those rows, in the same kind of container."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    rows = np.arange(count_rows(X))[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if isinstance(X, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return X.take(rows)
    return X[rows]


def checked_rows(X: Any, is_table: bool) -> Any:
    """Only a pipeline or a frozen model can read what is not a table, such as sentences."""
    if column_names(X) is None and is_table:
        from sklearn.utils import check_array

        # Among strings, NumPy would turn numbers and gaps into text.
        mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
        X = np.array(X, dtype=object) if mixed else X
        X = check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)
    if count_rows(X) == 0 or 0 in getattr(X, "shape", ()):
        raise InputError("X is empty: it needs at least one row and one column.")
    return X


def checked_labels(y: Any, n_rows: int) -> np.ndarray:
    """``y`` as a typed array, so that labels compare and save alike whatever held them."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    y = as_labels(y, "y", 1)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(y)}; give one label for each row.")
    if n_rows == 0:
        raise InputError("There are no rows, and a certificate needs some.")
    classes = np.array(distinct(y, "y"))
    if classes.dtype.kind not in "biufU":
        raise InputError(f"Labels must be text, numbers or booleans; got {classes[0]!r}.")
    return classes[encode(y, classes)] if y.dtype == object else y


def predicted_labels(model: Any, X: Any, known: list[Any]) -> np.ndarray:
    """What ``model`` predicts. A fraction is a score unless it is among the ``known`` labels."""
    name = f"the prediction of {getattr(model, '__name__', type(model).__name__)}"
    predictions = as_labels(getattr(model, "predict", model)(X), name, 1)
    if len(predictions) != count_rows(X):
        raise InputError(f"X has {count_rows(X)} rows, but {name} has {len(predictions)}.")
    found = distinct(predictions, name)
    if stray := fractions(found) - set(known):
        raise scores_error(name, stray)
    merge(found, known)
    return predictions


def column_names(X: Any) -> list[Any] | None:
    """None for what is no frame."""
    if isinstance(X, pd.DataFrame):
        return list(X.columns)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InputError("X is a lazy frame, which has no rows yet. Collect it first.")
    return frame.columns if isinstance(frame, nw.DataFrame) else None


def select(X: Any, positions: list[int]) -> Any:
    """Those columns of an array, or of a frame in a frame of the same library."""
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[:, positions]
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, positions]
    return nw.from_native(X, eager_only=True)[:, positions].to_native()


def as_pandas(X: Any) -> pd.DataFrame:
    """A frame or an array, with NumPy's types in place of Arrow's."""
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X, copy=False)
    if isinstance(X, pa.Table):
        return with_signed_codes(X).to_pandas()
    if not isinstance(X, pd.DataFrame):
        return as_pandas(nw.from_native(X, eager_only=True).to_arrow())
    X = X.copy(deep=False)
    for j, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            X.isetitem(j, _signed(pa.array(X.iloc[:, j])).to_pandas().set_axis(X.index))
    return X


def with_signed_codes(table: pa.Table) -> pa.Table:
    columns = list(map(_signed, table.columns))
    fields = [own.with_type(column.type) for own, column in zip(table.schema, columns, strict=True)]
    return pa.table(columns, schema=pa.schema(fields, table.schema.metadata))


def _signed(column: Any) -> Any:
    """polars numbers categories with unsigned integers, which Arrow 16 cannot give to pandas."""
    if not pa.types.is_dictionary(kind := column.type):
        return column
    return column.cast(pa.dictionary(pa.int64(), kind.value_type, kind.ordered))


def time_kind(column: pd.Series) -> str | None:
    """Whether a column holds a "moment" or a "duration" in each cell, in whatever type."""
    return _TIME_KINDS.get(pd.api.types.infer_dtype(column, skipna=True))


def as_times(column: pd.Series, kind: str) -> pd.Series:
    """As datetime64 or timedelta64. Each cell is read by itself."""
    if column.dtype.kind == ("M" if kind == "moment" else "m"):
        return column
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    codes, cells = pd.factorize(column)
    values = [_time(cell, kind, column.name) for cell in cells]
    return pd.Series(time_array([*values, None], kind)[codes], column.index, name=column.name)


def time_array(values: list[Any], kind: str) -> np.ndarray:
    """Moments without a zone are taken as UTC."""
    if kind == "duration":
        return pd.to_timedelta(values).to_numpy()
    return pd.to_datetime(values, utc=True).tz_localize(None).to_numpy()


def _time(cell: Any, kind: str, name: Any) -> Any:
    value = cell.to_timestamp() if isinstance(cell, pd.Period) else cell
    if isinstance(value, datetime.time):
        value = value.replace(tzinfo=None).isoformat()
    if isinstance(value, str):
        if (text := tidy(value)).casefold() in MISSING_WORDS:
            return None
        value = moment(text, None) if kind == "moment" else duration(text)
    moments, durations = datetime.date | np.datetime64, datetime.timedelta | np.timedelta64
    if not isinstance(value, moments if kind == "moment" else durations):
        held, remedy = ("dates", "datetime") if kind == "moment" else ("durations", "timedelta")
        raise InputError(
            f"Column {name!r} held {held} at fit, and {cell!r:.60} is none, or can be read in two "
            f"ways. Convert the column with pandas.to_{remedy}."
        )
    return value


def frame_grid(frame: pd.DataFrame, names: list[str]) -> Grid:
    """A frame as if it had been read from a Parquet file."""
    arrays = [_as_arrow(column) for _, column in frame.items()]
    return Grid.of_arrow(dict(zip(names, arrays, strict=True)))


def _as_arrow(column: pd.Series) -> pa.Array:
    if kind := time_kind(column):
        column = as_times(column, kind)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # cells of several types
        return pa.array([str(cell) for cell in column], mask=column.isna().to_numpy())
