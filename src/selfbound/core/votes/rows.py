"""The 0/1 error matrix with repeats merged, for the bounds that need every row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.core.bounds.values import Array
from selfbound.core.limits import require_memory
from selfbound.core.votes.blocks import row_slices
from selfbound.core.votes.pairs import Moments

# Training keeps its rows in float64. Past this many cells it thins them; certificates never do.
_MAX_TRAINING_CELLS = 10_000_000

STREAM_INSTEAD = (
    "Certify on a random part of the rows, or use 'tandem' or 'lacasse', which read a memory map "
    "or an iterator of chunks once and keep no rows."
)

Indices = NDArray[np.intp]


def distinct_rows(matrix: NDArray[Any]) -> tuple[Indices, Indices, Indices]:
    """For each distinct row its first index; for each row its group; the size of each group."""
    rows = np.ascontiguousarray(matrix)
    keys = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize)))[:, 0]
    _, first, group, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    return first, group, counts


def thin(counts: Array, max_rows: int) -> tuple[Indices, Array]:
    """About ``max_rows`` of the distinct rows, and counts with which they stand for all."""
    stride = -(-len(counts) // max_rows)
    # Rows that repeat often are too important to leave to the stride.
    heavy = counts > (stride - 0.5) * counts.min()
    rows = np.flatnonzero(heavy | (np.arange(len(counts)) % stride == 0))
    return rows, np.where(heavy, counts, stride * counts)[rows]


@dataclass(frozen=True)
class ErrorRows:
    """Distinct rows of errors, and the share of the sample that each stands for.

    Voters with the same errors share a column of ``patterns``, to save arithmetic only: each
    keeps its own weight and its own place in the prior.
    """

    patterns: NDArray[Any]
    shares: Array
    column: Indices
    n_rows: int

    @classmethod
    def from_packed(cls, packed: NDArray[np.uint8], n_voters: int) -> "ErrorRows":
        first, _, counts = distinct_rows(packed)
        work = f"Keeping {len(first):,} distinct rows of {n_voters:,} votes"
        require_memory(2.3 * len(first) * n_voters, work, STREAM_INSTEAD)
        errors = np.unpackbits(packed[first], axis=1, count=n_voters)
        kept, column, _ = distinct_rows(np.packbits(errors, axis=0).T)
        return cls(np.take(errors, kept, axis=1), counts / len(packed), column, len(packed))

    def masses(self, weights: Array) -> tuple[Array, Array]:
        """Each row's total weight of right voters and of wrong voters, both summed directly."""
        merged = self._merged(weights)
        blocks = [self.patterns[rows] for rows in row_slices(*self.patterns.shape)]
        return (
            np.concatenate([(1 - block) @ merged for block in blocks]),
            np.concatenate([block @ merged for block in blocks]),
        )

    def wrong_mass(self, weights: Array) -> Array:
        """Each row's share of wrong voters, for weights that sum to 1."""
        if self.patterns.dtype == np.float64:
            return np.clip(self.patterns @ self._merged(weights), 0, 1)
        return np.clip(self.masses(weights)[1], 0, 1)

    def pull_back(self, by_wrong_mass: Array) -> Array:
        """The gradient in the weights of a mean over rows, from each row's slope."""
        return ((self.shares * by_wrong_mass) @ self.patterns)[self.column]

    def moments(self, weights: Array, prior: Array) -> Moments:
        mass = self.wrong_mass(weights)
        return Moments.of(self.shares @ mass, self.shares @ mass**2, weights, prior)

    def batches(self, count: int, rng: np.random.Generator) -> list["ErrorRows"]:
        """Shuffle the sample's rows into ``count`` mini-batches."""
        if count == 1:
            return [self]
        repeats = np.maximum(1, np.rint(self.shares * self.n_rows)).astype(int)
        order = rng.permutation(np.repeat(np.arange(len(repeats)), repeats))
        chosen = (np.unique(rows, return_counts=True) for rows in np.array_split(order, count))
        return [self._subset(rows, counts) for rows, counts in chosen]

    @cached_property
    def for_training(self) -> "ErrorRows":
        return self.thinned(_MAX_TRAINING_CELLS // self.patterns.shape[1])

    def thinned(self, max_rows: int) -> "ErrorRows":
        return self._subset(*thin(self.shares * self.n_rows, max_rows))

    def _subset(self, rows: Indices, counts: NDArray[Any]) -> "ErrorRows":
        patterns = self.patterns[rows].astype(float, copy=False)
        return replace(self, patterns=patterns, shares=counts / counts.sum())

    def _merged(self, weights: Array) -> Array:
        return np.bincount(self.column, weights)
