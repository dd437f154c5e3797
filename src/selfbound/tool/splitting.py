"""Which rows grow the voters and which certify. Nothing here sees a value or a label."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selfbound.core.methods.arguments import count_certifying
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError

_MAX_ROWS = 10**9  # past any fit, so that a damaged count cannot fill the memory
_MOST_DISTINCT = 1 / 3  # the share of the distinct rows that is held out, on top of random rows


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
    # Of a table with copies: one row of each distinct row that is held out whole, and the rows that
    # for this reason neither train nor are among ``certifying_rows``.
    distinct_rows: np.ndarray | None = None
    spare_rows: np.ndarray = field(default_factory=lambda: np.arange(0))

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

    def holding_out_copies(self, units: np.ndarray) -> "Split":
        """Also hold out random distinct rows, with all their copies. ``units`` numbers them.

        Each takes the draw of its first training row, so no certifying row decides what trains.
        """
        if self.kind == "all":
            return replace(self, distinct_rows=np.sort(np.unique(units, return_index=True)[1]))
        assert self.seed is not None
        rows = np.append(np.sort(self.voter_rows), self.certifying_rows)
        first = rows[np.unique(units[rows], return_index=True)[1]]
        share = min(_MOST_DISTINCT, len(self.certifying_rows) / self.n_rows)
        draws = stream(self.seed, "copies").random(len(units))[first]
        held_out = draws <= max(share, draws[units[self.voter_rows]].min())  # never none
        spare = held_out[units[self.voter_rows]]
        return replace(
            self,
            voter_rows=self.voter_rows[~spare],
            distinct_rows=np.sort(first[held_out]),
            spare_rows=np.sort(self.voter_rows[spare]),
        )

    @classmethod
    def restored(
        cls, n_voter_rows: int, rows: np.ndarray, *, kind: str, spare_rows: np.ndarray, **rest: Any
    ) -> "Split":
        """From what a saved model keeps: the voters' rows are the others."""
        n_rows = len(rows) if kind == "bagged" else len(rows) + len(spare_rows) + n_voter_rows
        if not (rows.dtype.kind == "i" and rows.ndim == 1 and len(rows) <= n_rows <= _MAX_ROWS):
            raise InputError("its certifying rows are no positions")
        if rows[0] < 0 or rows[-1] >= n_rows or (np.diff(rows) <= 0).any():
            raise InputError("its certifying rows are not distinct rows of its table")
        voters = (
            rows if kind == "bagged" else np.delete(np.arange(n_rows), np.append(rows, spare_rows))
        )
        return cls(
            kind=kind, voter_rows=voters, certifying_rows=rows, spare_rows=spare_rows, **rest
        )

    @property
    def n_rows(self) -> int:
        others = len(self.voter_rows) + len(self.spare_rows)
        return len(self.certifying_rows) + (self.kind != "bagged") * others

    @property
    def deciding_rows(self) -> np.ndarray:
        """Those that may decide what trains: the rows that do not certify, unless none trains."""
        rows = np.sort(np.append(self.voter_rows, self.spare_rows))
        return rows if len(rows) else self.certifying_rows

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
