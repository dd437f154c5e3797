"""Which rows grow the voters and which certify. Nothing here sees a feature or a label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.core.methods.arguments import count_certifying
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError

_MAX_ROWS = 10**9  # past any fit, so that a damaged count cannot fill the memory


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator unrelated to any other purpose's, and to data simulated from the same seed."""
    return np.random.default_rng([seed, *purpose.encode()])


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """Positions among the rows of one fit. A certificate is valid only if they are kept to."""

    # "random", by "subjects" or by "time"; "all" if no row trains; "bagged" if every row does both
    kind: str
    voter_rows: np.ndarray  # shuffled during the fit
    certifying_rows: np.ndarray  # sorted
    seed: int | None = None  # that drew it; format 1 did not always keep it
    oob_mask: np.ndarray | None = None  # of a bagged split: the rows that each voter never saw

    @classmethod
    def at_random(cls, n_rows: int, certify_size: Any, seed: int) -> "Split":
        n_certifying = count_certifying(n_rows, certify_size)
        order = stream(seed, "split").permutation(n_rows)
        voters, certifying = order[n_certifying:], np.sort(order[:n_certifying])
        return cls(kind="random", voter_rows=voters, certifying_rows=certifying, seed=seed)

    @classmethod
    def of_metadata(cls, metadata: Metadata, certify_size: Any, seed: int) -> "Split":
        """Subjects stay whole, and the latest certify. ``certify_size`` counts subjects."""
        if not metadata.declared:
            return cls.at_random(metadata.n_rows, certify_size, seed)
        size = count_certifying(max(2, metadata.n_units), certify_size)
        voters, certifying = metadata.parted(size, stream(seed, "split"))
        kind = "subjects" if metadata.times is None else "time"
        return cls(kind=kind, voter_rows=voters, certifying_rows=certifying, seed=seed)

    @classmethod
    def certifying_all(cls, n_rows: int) -> "Split":
        return cls(kind="all", voter_rows=np.arange(0), certifying_rows=np.arange(n_rows))

    @classmethod
    def bagged(cls, n_rows: int) -> "Split":
        return cls(kind="bagged", voter_rows=np.arange(n_rows), certifying_rows=np.arange(n_rows))

    @classmethod
    def restored(cls, n_voter_rows: int, rows: np.ndarray, *, kind: str, **rest: Any) -> "Split":
        """From what a saved model keeps: the voters' rows are the others."""
        n_rows = len(rows) if kind == "bagged" else len(rows) + n_voter_rows
        if not (rows.dtype.kind == "i" and rows.ndim == 1 and len(rows) <= n_rows <= _MAX_ROWS):
            raise InputError("its certifying rows are no positions")
        if rows[0] < 0 or rows[-1] >= n_rows or (np.diff(rows) <= 0).any():
            raise InputError("its certifying rows are not distinct rows of its table")
        voters = rows if kind == "bagged" else np.delete(np.arange(n_rows), rows)
        return cls(kind=kind, voter_rows=voters, certifying_rows=rows, **rest)

    @property
    def n_rows(self) -> int:
        return len(self.certifying_rows) + (self.kind != "bagged") * len(self.voter_rows)

    def is_as_drawn(self, metadata: Metadata | None = None) -> bool:
        """Whether the certifying rows are distinct, and those that the kind and the seed give."""
        rows, n_rows = self.certifying_rows, self.n_rows
        if (self.kind == "bagged") != (self.oob_mask is not None):
            return False
        if self.kind in ("all", "bagged"):
            return np.array_equal(rows, np.arange(n_rows))
        if metadata is not None and metadata.declared:
            size = len(np.unique(metadata.units[rows]))
            if self.seed is None or size == metadata.n_units:
                return False
            again = self.of_metadata(metadata, size, self.seed)
            return again.kind == self.kind and np.array_equal(rows, again.certifying_rows)
        if self.kind != "random":
            return False
        if self.seed is None:
            return np.array_equal(rows, np.setdiff1d(np.arange(n_rows), self.voter_rows))
        return np.array_equal(rows, self.at_random(n_rows, len(rows), self.seed).certifying_rows)


def folds(units: np.ndarray, n_folds: int) -> list[np.ndarray]:
    """Runs of whole units, for cross-validation on rows that are shuffled already."""
    shuffled = units[np.sort(np.unique(units, return_index=True)[1])]
    return [np.flatnonzero(np.isin(units, own)) for own in np.array_split(shuffled, n_folds)]
