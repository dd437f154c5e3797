"""The rows of voters that abstain: who is right and who is wrong, as two sparse matrices."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from selfbound.core.bounds.values import Array
from selfbound.core.limits import require_memory
from selfbound.core.votes.blocks import row_slices
from selfbound.core.votes.labels import Codes
from selfbound.core.votes.rows import ErrorRows, Indices, distinct_rows

# Past this many answers, training thins its rows.
_MAX_TRAINING_ANSWERS = 20_000_000


@dataclass(frozen=True)
class AnswerRows(ErrorRows):
    """``patterns`` marks the wrong voters and ``right`` the right ones; the others abstain.

    ``wins_ties`` marks the rows of the first class. The work follows the number of answers.
    """

    patterns: Any
    right: Any
    wins_ties: NDArray[np.bool_]

    @classmethod
    def from_codes(cls, blocks: Iterable[tuple[Codes, Codes]], n_classes: int) -> "AnswerRows":
        packed = []
        for codes, y in blocks:
            right, n_voters = codes == y[:, None], codes.shape[1]
            parts = [(codes != n_classes) & ~right, right, y[:, None] == 0]
            packed.append(np.hstack([np.packbits(part, axis=1) for part in parts]))
        bits = np.concatenate(packed)
        first, _, counts = distinct_rows(bits)
        bits = bits[first]
        n_answers = int(np.bitwise_count(bits).sum())
        require_memory(24 * n_answers, f"Keeping {n_answers:,} answers", "Certify on fewer rows.")
        wrong, right = (_unpacked(half, n_voters) for half in np.hsplit(bits[:, :-1], 2))
        n_rows = int(counts.sum())
        return cls(wrong, counts / n_rows, np.arange(n_voters), n_rows, right, bits[:, -1] > 0)

    def masses(self, weights: Array) -> tuple[Array, Array]:
        return self.right @ weights, self.patterns @ weights

    def wrong_mass(self, weights: Array) -> Array:
        return np.clip(self.patterns @ weights, 0, 1)

    def pull_back_both(self, by_right: Array, by_wrong: Array) -> Array:
        return (self.shares * by_right) @ self.right + (self.shares * by_wrong) @ self.patterns

    @cached_property
    def for_training(self) -> ErrorRows:
        return self.with_at_most(_MAX_TRAINING_ANSWERS)

    def with_at_most(self, n_answers: int) -> ErrorRows:
        """Thinned to about that many answers."""
        held = max(1, self.patterns.nnz + self.right.nnz)
        return self.thinned(max(1, len(self.shares) * n_answers // held))

    def _subset(self, rows: Indices, counts: NDArray[Any]) -> ErrorRows:
        return replace(
            self,
            patterns=self.patterns[rows],
            right=self.right[rows],
            wins_ties=self.wins_ties[rows],
            shares=counts / counts.sum(),
        )


def _unpacked(bits: NDArray[np.uint8], n_voters: int) -> Any:
    blocks = (bits[rows] for rows in row_slices(len(bits), n_voters))
    flags = (np.unpackbits(block, axis=1, count=n_voters).view(bool) for block in blocks)
    return sparse.vstack([sparse.csr_array(block) for block in flags], "csr", float)
