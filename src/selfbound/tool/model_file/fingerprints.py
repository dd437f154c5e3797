"""SHA-256 digests of rows and of models, which depend on content and not on how it is held.

Certificates and saved models hold these digests: change a rule only with a new format version.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

# Attributes that change without changing a prediction.
_INCIDENTAL = {"n_jobs", "verbose", "_sklearn_version"}
# Whether two of these are one object can change with saving, so each is read every time.
_SHARED_BY_CHANCE = (list, tuple, dict, set, frozenset, np.ndarray, np.dtype, type)
# Whenever it is used, a text vectoriser notes an address in memory under this name.
STOP_WORDS_NOTE = "_stop_words_id"
_STEADY = ("abc", "builtins", "functools", "numpy", "pandas", "scipy", "selfbound", "sklearn")
_TREE_ARRAYS = ("children_left", "children_right", "feature", "threshold", "value")


def data_fingerprint(X: Any, y: np.ndarray) -> str:
    """Of the values in order. Column names and the width of number types do not count."""
    digest = hashlib.sha256()
    for column in (*_columns(X), y):
        for piece in _column_bytes(column):
            digest.update(b"%d:" % len(piece) + piece)
    return digest.hexdigest()


def _columns(X: Any) -> list[Any]:
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return [np.array(X.shape), X.indptr, X.indices, X.data]
    if isinstance(X, pd.DataFrame):
        return [column.to_numpy() for _, column in X.items()]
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
    digest = hashlib.sha256()
    for piece in map(_bytes, walk(model)):
        digest.update(b"%d:" % len(piece))
        digest.update(piece)
    return digest.hexdigest()


def survives_saving(model: Any) -> bool:
    """Whether a saved and reloaded ``model`` is known to have the same fingerprint.

    Other libraries keep handles and training logs that saving changes. joblib saves an array of
    objects apart from the rest, so that what they shared with the rest is no longer shared.
    """
    for part in walk(model):
        if type(part).__module__.partition(".")[0] not in _STEADY or notes_stop_words(part):
            return False
        if isinstance(part, np.ndarray) and part.dtype == object and _holds_estimators(part):
            return False
    return True


def notes_stop_words(part: Any) -> bool:
    return hasattr(part, "get_params") and STOP_WORDS_NOTE in getattr(part, "__dict__", ())


def _holds_estimators(array: np.ndarray) -> bool:
    return any(hasattr(cell, "get_params") for cell in array.ravel())


def walk(value: Any, met: dict[int, Any] | None = None, depth: int = 0) -> Iterator[Any]:
    """``value``, then the number of its parts, then all that those hold."""
    met = {} if met is None else met
    if isinstance(value, np.generic):
        value = value.item()
    yield value
    if _is_plain(value) or id(value) in met or depth > 100:
        return
    if not isinstance(value, _SHARED_BY_CHANCE):
        met[id(value)] = value
    parts = _parts(value)
    yield len(parts)
    for part in parts:
        yield from walk(part, met, depth + 1)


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


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [(key, value[key]) for key in sorted(value, key=str) if key not in _INCIDENTAL]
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
    with suppress(Exception):  # What cannot show its state is known by its type alone.
        return [type(value).__name__, _state(value)]
    return [type(value).__name__]


def _state(value: Any) -> Any:
    if hasattr(value, "get_arrays"):  # A search index also counts the queries put to it.
        return value.get_arrays()[0]
    if hasattr(value, "missing_go_to_left"):
        return [getattr(value, name) for name in (*_TREE_ARRAYS, "missing_go_to_left")]
    if hasattr(value, "state_dict"):  # a torch module
        return {name: tensor.cpu().float().numpy() for name, tensor in value.state_dict().items()}
    return value.cell_contents if isinstance(value, CellType) else value.__getstate__()
