"""The hashes by which a model knows its rows and subjects again. Saved models depend on them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc
from sklearn.utils import gen_batches

from selfbound.core.votes.metadata import Metadata

_CELLS_AT_ONCE = 2**20
_SPARE_BITS = 11  # beyond those that count the rows: one wrong guess in 2,000 to 4,000 matches
_BY_CHANCE = 1e-6
_FEWEST_CELL_BITS, _CELLS_AGREE = 4, 2**-10


def row_hashes(X: Any, cell_bits: int = 32) -> np.ndarray:
    """Numbers count as float32, so the hash is the same however they are held, sparse or dense.

    Each cell is first cut to ``cell_bits`` scrambled bits, which is all that the hash can betray.
    """
    if sparse.issparse(X):
        cells = _cells(X)
        cells.data = _cut(cells.data, _factors(b"cells", X.shape[1])[cells.indices], cell_bits)
        return _mixed(cells)
    X = _as_table(X)
    factors, rows = _factors(b"cells", X.shape[1]), getattr(X, "iloc", X)
    blocks = gen_batches(len(X), max(1, _CELLS_AT_ONCE // X.shape[1]))
    return np.concatenate([_mixed(_cut(_cells(rows[at]), factors, cell_bits)) for at in blocks])


def fewest_cell_bits(sample: Any, n_rows: int) -> int:
    """With which a new row rarely matches one of ``n_rows`` like the shuffled ``sample``."""
    cells = _cells(sample if sparse.issparse(sample) else _as_table(sample))
    differing = np.ravel((cells[1:] != cells[:-1]).sum(axis=1))
    differing = differing[differing > 0]
    for bits in range(_FEWEST_CELL_BITS, 32) if len(differing) else ():
        if n_rows * np.mean(0.5 ** (bits * differing)) < _CELLS_AGREE:
            return bits
    return 32


def repeat_chance(X: Any, unseen_pairs: int = 2) -> float:
    """An estimate of the chance that two new rows are equal, which ``unseen_pairs`` make high."""
    counts = np.unique(row_hashes(X), return_counts=True)[1].astype(float)
    n_rows = counts.sum()
    return float((counts @ (counts - 1) + unseen_pairs) / max(1, n_rows * (n_rows - 1)))


def _as_table(X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return X
    X = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    return X.reshape(len(X), -1)


def _cells(block: Any) -> Any:
    """32 bits for each cell, and 0 for the number 0."""
    if sparse.issparse(block):
        block = sparse.csr_array(block)
        return sparse.csr_array((_bits(block.data), block.indices, block.indptr), block.shape)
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


def _factors(purpose: bytes, width: int) -> np.ndarray:
    return np.frombuffer(hashlib.shake_128(b"selfbound" + purpose).digest(8 * width), "<u8")


def _cut(cells: np.ndarray, factors: np.ndarray, bits: int) -> np.ndarray:
    return cells if bits == 32 else cells * (factors | np.uint64(1)) >> np.uint64(64 - bits)


def _mixed(cells: Any) -> np.ndarray:
    """Multiply-shift hashing: the high half of a sum with a fixed random factor for each column."""
    return ((cells @ _factors(b"", cells.shape[1])) >> np.uint64(32)).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class Known:
    """The rows, or the subjects, of one fit, as hashes that are no longer than they must be.

    Whoever guesses a row can test the guess. So each cell, and then the whole hash, is cut until
    about one new row in a thousand matches too. That tells seen rows, but no fine value.
    """

    hashes: np.ndarray  # sorted, with repeats
    shaped: np.ndarray  # False for those that only certified, and left the predictor as it was
    dropped_bits: int
    chance: float  # a high estimate of how often a new one matches
    cell_bits: int = 32

    @classmethod
    def of_rows(cls, hashes: np.ndarray, shaped: np.ndarray, units: np.ndarray) -> "Known":
        """A new row equals a known one about as often as a known row equals another subject's."""
        each_once = np.unique(hashes.astype(np.uint64) << np.uint64(32) | units.astype(np.uint64))
        return cls._shortened(hashes, shaped, recurrence(each_once >> np.uint64(32)))

    @classmethod
    def of_subjects(cls, ids: Sequence[str], shaped: np.ndarray) -> "Known":
        return cls._shortened(row_hashes(list(ids)), shaped, 0.0)

    @classmethod
    def _shortened(cls, hashes: np.ndarray, shaped: np.ndarray, recurring: float) -> "Known":
        dropped = max(0, 32 - _SPARE_BITS - len(hashes).bit_length())
        order = np.lexsort((shaped, hashes >> dropped))  # which keeps no trace of the rows' order
        chance = min(1.0, recurring + len(hashes) / 2 ** (32 - dropped))
        return cls(hashes[order] >> dropped, shaped[order], dropped, chance)

    @property
    def is_sound(self) -> bool:
        """Whether the parts fit each other, as they may not in a damaged file."""
        types = self.hashes.dtype, self.shaped.dtype, self.hashes.shape
        fits = types == (np.uint32, bool, self.shaped.shape) and 0 <= self.dropped_bits < 32
        return fits and 0 < self.cell_bits <= 32 and 0 <= self.chance <= 1

    def among(self, hashes: np.ndarray, *, shaped_only: bool = False) -> np.ndarray:
        """Which are known: none, unless far more match than chance explains.

        A row that was known once marks its first occurrence only, as later ones recur by chance.
        """
        known = self.hashes[self.shaped] if shaped_only else self.hashes
        hashes = hashes >> self.dropped_bits
        counts = np.searchsorted(known, hashes, "right") - np.searchsorted(known, hashes)
        found = pd.Series(hashes).groupby(hashes).cumcount().to_numpy() < counts
        return np.asarray(found & (bdtrc(found.sum() - 1, len(found), self.chance) < _BY_CHANCE))

    def among_subjects(self, metadata: Metadata, *, shaped_only: bool = False) -> np.ndarray:
        """For each row, whether its subject is known."""
        if metadata.subject_ids is None:
            return np.zeros(metadata.n_rows, dtype=bool)
        known = self.among(row_hashes(list(metadata.subject_ids)), shaped_only=shaped_only)
        return np.asarray(known[metadata.subjects])


def recurrence(hashes: np.ndarray) -> float:
    """A high estimate of the chance that a new row equals one of these."""
    counts = np.unique(hashes, return_counts=True)[1]
    repeated = counts[counts > 1].sum()
    return float(min(1.0, (repeated + 4 * np.sqrt(repeated) + 7) / len(hashes)))
