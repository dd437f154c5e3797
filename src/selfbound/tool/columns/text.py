"""Text as a feature. A model keeps no rare value, and of free text only hashes of its n-grams.

Saved models depend on how words are found and hashed: change that only with a new format version.
"""

import re
import zlib
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

MIN_SHARED = 5  # the rows, or subjects, that must share a value before a model may keep it
# The type that marks a column of a typed table as free text. Users' Arrow types never get that far.
WORDS = pd.ArrowDtype(pa.large_string())

_BUCKETS = 2**18
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_LETTERS = re.compile(rf"[{_UNSPACED}]|(?<!\S)[(\"']?[^\W\d_]")  # that start a word
_PERSONAL = re.compile(
    r"(.*[ _.-])?((full|first|last|sur|user)?names?|address|street|e-?mail|authors?)([ _.-]?\d)?",
    re.IGNORECASE,
)
_ROWS_AT_ONCE = 20_000
_MOST_SURVEYED = 100_000  # rows


def is_shared(codes: np.ndarray, n_values: int, subjects: np.ndarray | None) -> np.ndarray:
    """For each value, whether enough rows, or subjects, have it. The code −1 is a gap."""
    filled = codes >= 0
    codes = codes[filled].astype(np.int64)
    if subjects is not None:
        codes = np.unique(subjects[filled].astype(np.int64) * n_values + codes) % max(n_values, 1)
    return np.bincount(codes, minlength=n_values) >= MIN_SHARED


def is_prose(name: str, texts: Sequence[str]) -> bool:
    """Whether these are sentences. Names and addresses are short, and mostly capitalised."""
    if not texts or _PERSONAL.fullmatch(name):
        return False
    sample = texts[:: len(texts) // 1_000 + 1]
    initials = [start[-1] for text in sample for start in _LETTERS.findall(text[:500])]
    n_words = len(initials) / len(sample)
    return n_words >= 6 or (n_words >= 3.5 and 2 * sum(map(str.islower, initials)) >= len(initials))


def as_words(texts: Sequence[str | None], codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """A column of free text, from its different cells."""
    encoded = [text.encode(errors="replace") if text else None for text in texts]
    return pd.arrays.ArrowExtensionArray(pa.array(encoded, pa.large_string()).take(codes))


def telling_buckets(
    column: pd.Series, y: np.ndarray | None, subjects: np.ndarray | None, limit: int
) -> list[int]:
    """Of the buckets that enough rows or subjects share, those that differ most among classes."""
    present = _ngrams(column.iloc[:_MOST_SURVEYED])
    n_rows, counts = present.shape[0], present.sum(axis=0)
    sharing = counts if subjects is None else (_by(subjects[:n_rows]) @ present > 0).sum(axis=0)
    buckets = np.flatnonzero(sharing >= MIN_SHARED)
    score = counts[buckets].astype(float)
    if y is not None:  # chi-squared, as Σ observed²/expected − Σ observed
        classes = _by(pd.factorize(y[:n_rows])[0])
        observed = (classes @ present[:, buckets]).astype(float)
        score = (n_rows / classes.sum(axis=1)) @ observed.power(2) / score - score
    return sorted(buckets[np.argsort(-score.round(6), kind="stable")[:limit]].tolist())


def word_features(column: pd.Series, buckets: Sequence[int]) -> np.ndarray:
    """For each row, whether it has an n-gram in each of the ``buckets``, and its length."""
    features = np.zeros((len(column), len(buckets) + 1), np.float32)
    for start in range(0, len(column), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        present = _ngrams(column.iloc[rows])
        features[rows, :-1] = present[:, np.array(buckets, dtype=int)].toarray()
        features[rows, -1] = np.log2(1 + np.diff(present.indptr))
    return features


def _by(codes: np.ndarray) -> sparse.csr_array:
    """The matrix that sums the rows with each code."""
    return sparse.csr_array((np.ones(len(codes), np.int32), (codes, np.arange(len(codes)))))


def _ngrams(column: pd.Series) -> sparse.csr_array:
    """For each row, the buckets of its words and signs, and of each pair of them."""
    cells = column.to_numpy(object, na_value="")
    tokens = [_TOKEN.findall(str(cell).casefold()) for cell in cells]
    rows = np.repeat(np.arange(len(cells)), [len(own) for own in tokens])
    codes, found = pd.factorize(np.array([*chain.from_iterable(tokens)], dtype=object))
    # Only the length of a long number counts: it is a date, an amount, or somebody's number.
    words = ("0" * len(word) if len(word) > 2 and word.isdecimal() else word for word in found)
    hashes = np.array([zlib.crc32(word.encode(errors="replace")) for word in words], np.uint64)
    hashes, joined = hashes[codes], rows[1:] == rows[:-1]
    pairs = (hashes[:-1] << np.uint64(32) | hashes[1:])[joined] * np.uint64(0x9E3779B97F4A7C15)
    buckets = np.append(hashes, pairs >> np.uint64(46)).astype(np.int64) % _BUCKETS
    where = np.append(rows, rows[1:][joined]), buckets
    present = sparse.csr_array((np.ones(len(buckets), np.int32), where), (len(cells), _BUCKETS))
    present.data[:] = 1
    return present
