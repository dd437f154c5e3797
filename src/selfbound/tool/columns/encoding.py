"""Tables with text, dates and gaps, turned into the numbers that voters read."""

import math
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selfbound.errors import InputError
from selfbound.files import picked, require_keys

MAX_LEVELS = 64
_KEYS, _LATER_KEYS = ("levels", "holds_text", "medians", "flags_gaps"), ("rescaling",)
_LARGEST = float(np.finfo(np.float32).max)
_FAR = 1e30
# A flag for the gaps of fewer subjects than this would teach trees who those subjects are.
_FEWEST_SUBJECTS = 10


@dataclass(frozen=True)
class TableEncoder:
    """Text with few values becomes one 0/1 column for each; other text is hashed to a number.

    Gaps are filled with the median, and flagged in a further column if the voters' rows had any.
    Saved models depend on every rule here: change one only with a new format version.
    """

    levels: list[list[str] | None]  # for each column; None where it stays one column
    holds_text: list[bool]
    medians: list[float] | None  # None leaves the gaps as NaN
    flags_gaps: list[bool]
    # (column, centre, scale) of the numbers that lie too close together for trees to tell apart.
    rescaling: Sequence[Sequence[Any]] = ()

    @classmethod
    def fit(cls, X: Any, subjects: np.ndarray | None = None) -> "TableEncoder":
        levels, holds_text, medians, flags_gaps = [], [], [], []
        rescaling = []
        for j, (name, column) in enumerate(_columns(X)):
            numbers, keys, is_text = _read(name, column)
            distinct = sorted(set(keys) - {None}) if is_text.any() or _is_category(column) else None
            levels.append(distinct if distinct and len(distinct) <= MAX_LEVELS else None)
            holds_text.append(bool(is_text.any()))
            known = numbers[~np.isnan(numbers)]
            medians.append(float(np.median(known)) if len(known) else 0.0)
            flagged = levels[-1] is None and len(known) < len(numbers)
            if flagged and subjects is not None:
                flagged = len(np.unique(subjects[np.isnan(numbers)])) >= _FEWEST_SUBJECTS
            flags_gaps.append(flagged)
            if not is_text.any() and levels[-1] is None and (spread := crowded_spread(known)):
                rescaling.append([j, medians[-1], 2.0 ** -max(round(math.log2(spread)), -1000)])
        return cls(levels, holds_text, medians, flags_gaps, rescaling)

    @classmethod
    def blind(cls, n_columns: int) -> "TableEncoder":
        """The encoder that learns nothing from the rows, for when every row also certifies."""
        return cls([None] * n_columns, [True] * n_columns, None, [False] * n_columns)

    def to_dict(self) -> dict[str, Any]:
        """As plain values. Later keys are absent unless used, so old digests still hold."""
        later = {key: value for key, value in picked(self, _LATER_KEYS).items() if value}
        return picked(self, _KEYS) | later

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "TableEncoder":
        return cls(**require_keys(content, _KEYS, _LATER_KEYS))

    def hashed_columns(self) -> list[int]:
        """Where text with many values stands in the encoding."""
        pairs = zip(self.levels, self.flags_gaps, strict=True)
        starts = np.cumsum([0, *(len(levels) if levels else 1 + flag for levels, flag in pairs)])
        return [
            int(starts[j]) for j, text in enumerate(self.holds_text) if text and not self.levels[j]
        ]

    def transform(self, X: Any) -> Any:
        widens = any(self.levels) or any(self.flags_gaps) or self.rescaling
        if sparse.issparse(X):
            if not widens:
                return X
            X = X.toarray()
        if not widens and _is_clean_array(X):
            return X
        pieces, rescaling = [], {j: rest for j, *rest in self.rescaling}
        for j, (name, column) in enumerate(_columns(X)):
            numbers, keys, is_text = _read(name, column, with_keys=bool(self.levels[j]))
            if levels := self.levels[j]:
                found = pd.Index(levels, dtype=object).get_indexer(keys)
                pieces.append(found[:, None] == np.arange(len(levels)))
                continue
            if is_text.any() and not self.holds_text[j]:
                warnings.warn(
                    f"Column {name!r} held numbers when the voters were grown, so its text, "
                    f"such as {keys[is_text][0]!r}, counts as missing.",
                    stacklevel=2,
                )
                numbers = np.where(is_text, np.nan, numbers)
            gaps = np.isnan(numbers)
            fill = np.nan if self.medians is None else self.medians[j]
            numbers = np.where(gaps, fill, numbers)
            if j in rescaling:
                centre, scale = rescaling[j]
                numbers = (numbers - centre).clip(-_FAR / scale, _FAR / scale) * scale
            pieces.append(numbers)
            if self.flags_gaps[j]:
                pieces.append(gaps)
        return np.column_stack(pieces).astype(float, copy=False)


def crowded_spread(numbers: np.ndarray) -> float:
    """The spread of numbers that trees would take for equal; 0 for any others.

    scikit-learn's trees work in single precision, and ignore differences under 1e-7.
    """
    sample = numbers[:: len(numbers) // 10_000 + 1]
    if len(values := np.unique(sample)) < 2:
        return 0.0
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    return float(high - low) if high - low < 1e-5 * max(1.0, abs(middle)) else 0.0


def _is_clean_array(X: Any) -> bool:
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "iuf":
        return False
    return float(X.min()) >= -_LARGEST and float(X.max()) <= _LARGEST


def _is_category(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _columns(X: Any) -> Any:
    return X.items() if isinstance(X, pd.DataFrame) else enumerate(np.asarray(X).T)


def _read(
    name: Any, column: Any, with_keys: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's number, its name as a level and whether it is text, all from that cell alone."""
    kind = column.dtype.kind
    keys, is_text = np.empty(0, object), np.zeros(0, bool)
    if kind in "mM":
        origin = pd.Timestamp(0, tz=getattr(column.dtype, "tz", None)).as_unit("s")
        elapsed = pd.Series(column) - origin if kind == "M" else pd.Series(column)
        column, kind = elapsed.dt.total_seconds(), "f"
    if kind in "biuf" and not with_keys:
        is_series = isinstance(column, pd.Series)
        numbers = column.to_numpy(float, na_value=np.nan) if is_series else column.astype(float)
    else:
        try:
            codes, distinct = pd.factorize(np.asarray(column, dtype=object))
        except TypeError as error:
            raise InputError(
                f"Column {name!r} holds containers ({error}); each cell must be a number or text."
            ) from None
        cells = [*map(_read_cell, distinct), (np.nan, None, False)]  # code -1 is a gap
        numbers, keys, is_text = (np.array(part)[codes] for part in zip(*cells, strict=True))
    if (np.abs(numbers) > _LARGEST).any():
        raise InputError(
            f"Column {name!r} holds infinity or a number beyond ±{_LARGEST:.1e}. "
            "Replace it, with NaN if the value is unknown."
        )
    return numbers, keys, is_text


def _read_cell(cell: Any) -> tuple[float, str, bool]:
    try:
        number = float(cell) + 0.0
        if math.isfinite(number) or not isinstance(cell, str):
            return number, repr(number), False
    except (TypeError, ValueError, OverflowError):
        pass
    text = str(cell)
    # 24 bits, which float32 holds exactly.
    return (zlib.crc32(text.encode(errors="surrogatepass")) >> 8) / 2**24, text, True
