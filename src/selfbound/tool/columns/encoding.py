"""Tables with text, dates and gaps, turned into the numbers that voters read."""

import math
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selfbound.errors import InputError
from selfbound.files import picked, require_keys
from selfbound.tool.columns.text import WORDS, is_shared, telling_buckets, word_features

MAX_LEVELS = 64
_KEYS = ("levels", "holds_text", "medians", "flags_gaps")
_LATER_KEYS = ("rescaling", "common", "words")
_LARGEST = float(np.finfo(np.float32).max)
_FAR = 1e30
# Trees ignore differences under 1e-7. A power of two brings those out and changes no other split.
_BLIND_SCALE = 2.0**30
_RARE = -1.0
_DECIMAL, _ENDS_IN_ZERO = re.compile(r"\d+\.\d+"), re.compile(r"\d+\.\d*[1-9]0+")
# A flag for the gaps of fewer subjects than this would teach trees who those subjects are.
_FEWEST_SUBJECTS = 10
_MOST_BUCKETS, _FEWEST_BUCKETS, _BUCKET_CELLS = 1_500, 50, 40_000_000


@dataclass(frozen=True)
class TableEncoder:
    """Text with few values becomes one 0/1 column for each; other text is hashed to a number.

    Rare values all become one. Free text becomes a 0/1 column for each of some hashed n-grams.
    Gaps are filled with the median, and flagged in a further column if the voters' rows had any.
    Saved models depend on every rule here: change one only with a new format version.
    """

    levels: list[list[str] | None]  # for each column; None where it stays one column
    holds_text: list[bool]
    medians: list[float] | None  # None leaves the gaps as NaN
    flags_gaps: list[bool]
    # (column, centre, scale) of the numbers that lie too close together for trees to tell apart.
    rescaling: list[Any] = field(default_factory=list)
    # (column, the values that are not rare, whether numbers can be rare too) of hashed text.
    common: list[Any] = field(default_factory=list)
    words: list[Any] = field(default_factory=list)  # (column, buckets) of free text

    @classmethod
    def fit(
        cls, X: Any, subjects: np.ndarray | None = None, y: np.ndarray | None = None
    ) -> "TableEncoder":
        """From dense training rows. Their labels ``y`` help to choose the n-grams."""
        width = X.shape[1]
        encoder = cls([None] * width, [False] * width, [0.0] * width, [False] * width)
        n_free = sum(dtype == WORDS for dtype in getattr(X, "dtypes", ()))
        n_buckets = min(_MOST_BUCKETS, _BUCKET_CELLS // len(X)) // max(n_free, 1)
        for j, (name, column) in enumerate(_columns(X)):
            if n_free and column.dtype == WORDS:
                buckets = telling_buckets(column, y, subjects, max(n_buckets, _FEWEST_BUCKETS))
                encoder.words.append([j, buckets])
            else:
                encoder._learn(j, name, column, subjects)
        return encoder

    @classmethod
    def blind(cls, width: int) -> "TableEncoder":
        """The encoder that learns nothing from the rows, for when every row also certifies."""
        rescaling = [[j, 0.0, _BLIND_SCALE] for j in range(width)]
        return cls([None] * width, [True] * width, None, [False] * width, rescaling)

    @classmethod
    def fit_sparse(cls, X: Any) -> "TableEncoder | None":
        """Sparse rows need an encoder only if some column's numbers are all tiny."""
        X = sparse.csr_array(X)
        largest = np.zeros(X.shape[1])
        np.maximum.at(largest, X.indices, np.abs(np.nan_to_num(X.data.astype(float))))
        tiny = np.flatnonzero((largest > 0) & (largest < 1e-5)).tolist()
        rescaling = [[j, 0.0, _scale_for(largest[j])] for j in tiny]
        return cls([], [], None, [], rescaling) if tiny else None

    def _learn(self, j: int, name: Any, column: Any, subjects: np.ndarray | None) -> None:
        assert self.medians is not None
        numbers, keys, is_text = _read(name, column)
        gaps, is_category = np.isnan(numbers), isinstance(column.dtype, pd.CategoricalDtype)
        self.holds_text[j] = bool(is_text.any())
        apart = _told_apart(column, keys) if len(keys) else keys
        if is_text.any() or is_category or apart is not keys:
            codes, found = pd.factorize(keys := apart)
            shared = is_shared(codes, len(found), subjects)
            # Measurements among which stand a few words, such as "<5", remain numbers.
            pools_numbers = not 0 < is_text.sum() < (~gaps).sum() / 2
            if 0 < shared.sum() <= MAX_LEVELS and (pools_numbers or len(found) <= MAX_LEVELS):
                self.levels[j] = sorted(found[shared])
                return
            kept = np.append(shared, False)[codes] & (is_text | pools_numbers)
            self.common.append([j, sorted(set(keys[kept])), pools_numbers])
            self.holds_text[j] = True
            numbers = np.where(~gaps & ~kept & (is_text | pools_numbers), _RARE, numbers)
        known = numbers[~gaps]
        self.medians[j] = median = float(np.median(known)) if len(known) else 0.0
        enough = subjects is None or len(np.unique(subjects[gaps])) >= _FEWEST_SUBJECTS
        self.flags_gaps[j] = bool(gaps.any() and enough)
        if not self.holds_text[j] and (spread := _crowded_spread(known)):
            self.rescaling.append([j, median, _scale_for(spread)])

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
        widths = [len(levels) if levels else 1 + flag for levels, flag in pairs]
        for j, buckets in self.words:
            widths[j] += len(buckets)
        starts = np.cumsum([0, *widths])
        plain = {j for j, kept, pools_numbers in self.common if not (kept and pools_numbers)}
        hashed = (j for j, text in enumerate(self.holds_text) if text and not self.levels[j])
        return [int(starts[j]) for j in hashed if j not in plain]

    def transform(self, X: Any) -> Any:
        widens = any(self.levels) or any(self.flags_gaps) or self.common or self.words
        if sparse.issparse(X):
            if not (widens or self.rescaling):
                return X
            if not (widens or any(centre for _, centre, _ in self.rescaling)):
                X = sparse.csr_array(X, dtype=float, copy=True)
                X.data = self._rescaled(X.data, X.indices, X.shape[1])
                return X
            X = X.toarray()
        # An encoder that was fitted on sparse rows lists no columns.
        numbers = None if widens else _plain(X) if self.levels else np.asarray(X, dtype=float)
        if numbers is not None:
            return self._rescaled(numbers, slice(None), X.shape[1]) if self.rescaling else numbers
        pieces, words = [], dict(self.words)
        rescaling = {j: rest for j, *rest in self.rescaling}
        common = {j: rest for j, *rest in self.common}
        for j, (name, column) in enumerate(_columns(X)):
            if j in words:
                pieces.append(word_features(pd.Series(column), words[j]))
                continue
            levels = self.levels[j]
            numbers, keys, is_text = _read(name, column, with_keys=bool(levels) or j in common)
            if levels:
                found = _places(_told_apart(column, keys, levels), levels)
                pieces.append(found[:, None] == np.arange(len(levels)))
                continue
            if j in common:
                kept, pools_numbers = common[j]
                rare = _places(_told_apart(column, keys, kept), kept) < 0
                numbers = np.where(
                    rare & (is_text | pools_numbers) & ~np.isnan(numbers), _RARE, numbers
                )
            elif is_text.any() and not self.holds_text[j]:
                numbers = np.where(is_text, np.nan, numbers)
            gaps = np.isnan(numbers)
            numbers = np.where(gaps, np.nan if self.medians is None else self.medians[j], numbers)
            pieces.append(_scaled(numbers, *rescaling[j]) if j in rescaling else numbers)
            if self.flags_gaps[j]:
                pieces.append(gaps)
        dtype = np.float32 if words else float
        return np.column_stack([piece.astype(dtype, copy=False) for piece in pieces])

    def _rescaled(self, numbers: np.ndarray, columns: Any, width: int) -> np.ndarray:
        """``columns`` tells which column each of the ``numbers`` is in."""
        centres, scales, limits = np.zeros(width), np.ones(width), np.full(width, np.inf)
        for j, centre, scale in self.rescaling:
            centres[j], scales[j], limits[j] = centre, scale, _FAR / scale
        centred = np.clip(numbers - centres[columns], -limits[columns], limits[columns])
        return np.asarray(centred * scales[columns])


def _scaled(numbers: np.ndarray, centre: float, scale: float) -> np.ndarray:
    return np.asarray((numbers - centre).clip(-_FAR / scale, _FAR / scale) * scale)


def _scale_for(spread: float) -> float:
    return 2.0 ** -max(round(math.log2(spread)), -1000)


def _places(keys: np.ndarray, among: list[str]) -> np.ndarray:
    return np.asarray(pd.Index(among, dtype=object).get_indexer(keys))


def _told_apart(column: Any, keys: np.ndarray, levels: list[str] | None = None) -> np.ndarray:
    """Where the training rows had both 1.1 and 1.10 as text, the latter is a key of its own."""
    if levels is not None and not any(map(_ENDS_IN_ZERO.fullmatch, levels)):
        return keys
    codes, cells = pd.factorize(np.asarray(column, dtype=object))
    own = [isinstance(cell, str) and bool(_ENDS_IN_ZERO.fullmatch(cell)) for cell in cells]
    if levels is None:
        readings = Counter(
            float(cell) for cell in cells if isinstance(cell, str) and _DECIMAL.fullmatch(cell)
        )
        own = [ends and readings[float(cell)] > 1 for cell, ends in zip(cells, own, strict=True)]
    else:
        own = [ends and cell in levels for cell, ends in zip(cells, own, strict=True)]
    apart = np.array([*own, False])[codes]
    return np.where(apart, np.asarray(cells)[codes], keys) if apart.any() else keys


def too_close_for_bags(numbers: np.ndarray) -> bool:
    """Whether trees take these numbers for equal even behind the blind encoder."""
    return bool(_crowded_spread(numbers[np.abs(numbers) < _FAR] * _BLIND_SCALE))


def _crowded_spread(numbers: np.ndarray) -> float:
    """The spread of numbers that trees would take for equal; 0 for any others.

    scikit-learn's trees work in single precision, and ignore differences under 1e-7.
    """
    sample = numbers[:: len(numbers) // 10_000 + 1]
    if len(values := np.unique(sample)) < 2:
        return 0.0
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    return float(high - low) if high - low < 1e-5 * max(1.0, abs(middle)) else 0.0


def _plain(X: Any) -> np.ndarray | None:
    """The rows, if they are numbers without gaps that need no reading."""
    if isinstance(X, pd.DataFrame) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in X.dtypes
    ):
        X = np.ascontiguousarray(X.to_numpy(float))
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "iuf":
        return None
    return X if float(X.min()) >= -_LARGEST and float(X.max()) <= _LARGEST else None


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
