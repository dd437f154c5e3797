"""SHA-256 digests of rows and of models, which depend on content and not on how it is held.

Certificates and saved models hold these digests: change a rule only with a new format version.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from selfbound.tool.columns.inputs import with_signed_codes

# Whether two of these are one object can change with saving, so each is read every time.
_SHARED_BY_CHANCE = (list, tuple, dict, set, frozenset, np.ndarray, np.dtype, type)
_STEADY = ("abc", "builtins", "functools", "numpy", "pandas", "scipy", "sklearn")
_TREE_ARRAYS = (
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "value",
    "missing_go_to_left",
)


def data_fingerprint(X: Any, y: np.ndarray) -> str:
    """Of the values in order. Column names and the width of number types do not count."""
    return _columns_digest([*_columns(X), y])


def has_data_fingerprint(X: Any, y: np.ndarray, digest: Any) -> bool:
    """Also where dates are held in another unit, as by another release of pandas."""
    if data_fingerprint(X, y) == digest:
        return True
    columns = _columns(X)
    for unit in ("s", "ms", "us", "ns") if any(c.dtype.kind in "mM" for c in columns) else ():
        cast = [
            c.astype(f"{c.dtype.kind}8[{unit}]") if c.dtype.kind in "mM" else c for c in columns
        ]
        pairs = ((a, b) for a, b in zip(cast, columns, strict=True) if a is not b)
        exact = all(np.array_equal(a.astype(b.dtype), b, equal_nan=True) for a, b in pairs)
        if exact and _columns_digest([*cast, y]) == digest:
            return True
    return False


def _columns_digest(columns: list[np.ndarray]) -> str:
    return _digest(piece for column in columns for piece in _column_bytes(column))


def _columns(X: Any) -> list[Any]:
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return [np.array(X.shape), X.indptr, X.indices, X.data]
    if isinstance(X, pd.DataFrame):
        return [column.to_numpy() for _, column in X.items()]
    X = with_signed_codes(X) if isinstance(X, pa.Table) else X
    table = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    return list(table.reshape(len(table), -1).T)


def _column_bytes(column: np.ndarray) -> list[bytes]:
    gaps = pd.isna(column)
    known = column[~gaps]
    if known.dtype == object:
        known = pd.Series(known).infer_objects().to_numpy()
    if known.dtype.kind in "biuf":
        content = (known.astype("<f8") + 0.0).tobytes()
    else:
        content = "\0".join(map(str, known)).encode(errors="surrogatepass")
    return [np.packbits(gaps).tobytes(), content]


def model_fingerprint(model: Any) -> str:
    """Of a model's parameters and fitted state; of a function's name, code and closure."""
    return _digest(walk(model))


def has_fingerprint(model: Any, digest: Any) -> bool:
    """Also by the rule of the certificates of versions 1 and 2, which no migration can redo."""
    return bool(digest == model_fingerprint(model) or digest == _digest(walk(model, _as_released)))


def holds_library_function(model: Any) -> bool:
    """Such as ``f_classif`` in ``SelectKBest``."""
    return any(map(_is_library_function, walk(model)))


def _is_library_function(value: Any) -> bool:
    if not inspect.isroutine(value):
        return False
    home = str(getattr(value, "__module__", ""))
    exported = getattr(sys.modules.get(home), getattr(value, "__name__", ""), None)
    return home.partition(".")[0] in _STEADY and exported is value


def _digest(parts: Iterator[Any]) -> str:
    digest = hashlib.sha256()
    for piece in map(_bytes, parts):
        digest.update(b"%d:" % len(piece))
        digest.update(piece)
    return digest.hexdigest()


def survives_saving(model: Any) -> bool:
    """Whether a saved and reloaded ``model`` is known to have the same fingerprint.

    Other libraries keep handles and training logs that saving changes. joblib saves an array of
    objects apart from the rest, so that what they shared with the rest is no longer shared.
    """
    for part in walk(model):
        if type(part).__module__.partition(".")[0] not in _STEADY or changes_with_use(part):
            return False
        if isinstance(part, np.ndarray) and part.dtype == object and _holds_estimators(part):
            return False
    return True


def changes_with_use(part: Any) -> bool:
    """Whenever it is used, a text vectoriser notes the address of its stop words."""
    return hasattr(type(part), "get_stop_words")


def _holds_estimators(array: np.ndarray) -> bool:
    return any(hasattr(cell, "get_params") for cell in array.ravel())


def walk(model: Any, state: Callable[[Any], list[Any]] | None = None) -> Iterator[Any]:
    """``model``, then the number of its parts, then all that those hold."""
    met: dict[int, Any] = {}
    waiting = [(model, 0)]
    # joblib parts the generator that the trees of gradient boosting share with their owner.
    read_again = (*_SHARED_BY_CHANCE, *([] if state else [np.random.RandomState]))
    while waiting:
        value, depth = waiting.pop()
        if isinstance(value, np.generic):
            value = value.item()
        yield value
        if _is_plain(value) or id(value) in met or depth > 100:
            continue
        if not isinstance(value, read_again):
            met[id(value)] = value
        parts = _parts(value, state or _state)
        yield len(parts)
        waiting += [(part, depth + 1) for part in reversed(parts)]


def _is_plain(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject and not value.dtype.names
    return value is None or isinstance(value, int | float | str | bytes | bytearray)


def _bytes(value: Any) -> bytes:
    if not _is_plain(value):
        return b"["
    if isinstance(value, np.ndarray):
        little_endian = value.astype(value.dtype.newbyteorder("<"), copy=False)
        return f"{little_endian.dtype.str}{value.shape}".encode() + little_endian.tobytes()
    return bytes(value) if isinstance(value, bytes | bytearray) else ascii(value).encode()


def _parts(value: Any, state: Callable[[Any], list[Any]]) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [(key, value[key]) for key in sorted(value, key=str) if key not in _incidental()]
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, np.ndarray):
        # Field by field: the padding between fields is whatever the memory held.
        names = value.dtype.names
        return [value[name] for name in names] if names else value.ravel().tolist()
    if sparse.issparse(value):
        return _columns(value)
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        return [value.to_numpy()]
    if state is _state and _is_library_function(value):
        return [value.__name__]  # Its code changes with every release, and with Python.
    if isinstance(value, FunctionType):
        return [value.__name__, value.__code__, value.__defaults__, value.__closure__]
    if isinstance(value, CodeType):
        return [value.co_consts, value.co_names, value.co_code]
    if isinstance(value, MethodType):
        return [value.__name__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, np.dtype):
        return [value.name]
    if isinstance(value, type | np.ufunc | ModuleType):
        return [value.__name__]
    return state(value)


@cache
def _incidental() -> set[str]:
    """Attributes that change without changing a prediction, such as the library's version."""
    from sklearn.base import BaseEstimator

    return {"n_jobs", "verbose", *BaseEstimator().__getstate__()}


def _state(value: Any) -> list[Any]:
    """What an object holds, whatever its class is called."""
    with suppress(Exception):  # Not every object can show it.
        if hasattr(value, "get_arrays"):  # A search index also counts the queries put to it.
            return [value.get_arrays()[0]]
        if hasattr(type(value), "missing_go_to_left"):  # The layout of a tree's nodes varies.
            nodes = value.__getstate__()["nodes"]
            # Sets of categories are the only arrays within a node.
            sets = [nodes[name] for name in nodes.dtype.names if nodes[name].ndim > 1]
            return [[getattr(value, name) for name in _TREE_ARRAYS], *filter(np.any, sets)]
        if hasattr(value, "state_dict"):  # a torch module
            return [{k: tensor.cpu().float().numpy() for k, tensor in value.state_dict().items()}]
        if hasattr(getattr(value, "predictor_", None), "fingerprint"):  # our own classifier
            return [value.predictor_.fingerprint()]
        return [value.cell_contents if isinstance(value, CellType) else value.__getstate__()]
    return []


def _as_released(value: Any) -> list[Any]:
    return [type(value).__name__, *_state(value)]
