"""Votes of which most are abstentions, kept as a sparse matrix. The work follows the answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from selfbound.core.votes.abstention import Marker, answered, require_no_label, unmasked
from selfbound.core.votes.blocks import row_slices
from selfbound.core.votes.labels import Codes, distinct, encode, merge
from selfbound.core.votes.names import Names, by_voter, column_names, positions
from selfbound.errors import InputError


@dataclass(frozen=True)
class SparseVotes:
    """``codes`` is a CSR array of rows by voters: 1 + a position in ``labels``, or no entry."""

    codes: Any
    labels: list[Any]
    voter_names: Names | None = None

    def __post_init__(self) -> None:
        # Each row's weights are then added in the order of the voters, as for a dense row.
        self.codes.sort_indices()

    @classmethod
    def read(
        cls, votes: Any, marker: Marker | None, names: Names | None, what: str
    ) -> "SparseVotes":
        """From a table, an iterator of chunks, or a SciPy sparse array whose marker is 0."""
        if isinstance(votes, SparseVotes):
            given = votes.voter_names and tuple(votes.voter_names)
            order = positions(given, names, what)
            return votes if order is None else cls(votes.codes[:, order], votes.labels, names)
        if sparse.issparse(votes) and marker == 0:
            matrix = sparse.csr_array(votes, copy=True)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            labels = distinct(matrix.data, what)
            matrix.data = encode(matrix.data, np.array(labels or [0])).astype(np.int16) + 1
            return cls(matrix, labels, names)
        parts = []
        for chunk in votes if isinstance(votes, Iterator) else [votes]:
            names = names or column_names(chunk)
            array = by_voter(chunk if marker is None else unmasked(chunk), names, what)
            slices = list(row_slices(*array.shape)) or [slice(0)]
            parts += [cls._of_block(array[rows], marker, what) for rows in slices]
        if len({part.n_voters for part in parts}) != 1:
            raise InputError(f"{what} must have one or more chunks, all with the same voters.")
        labels = merge(*(part.labels for part in parts))
        if marker is not None:
            require_no_label(marker, labels, what)
        return cls(sparse.vstack([part.over(labels).codes for part in parts], "csr"), labels, names)

    @classmethod
    def _of_block(cls, block: Any, marker: Marker | None, what: str) -> Self:
        cast = np.ones(block.shape, bool) if marker is None else answered(block, marker)
        labels, matrix = distinct(block[cast], what), sparse.csr_array(cast, dtype=np.int16)
        matrix.data += encode(block[cast], np.array(labels or [0])).astype(np.int16)
        return cls(matrix, labels)

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[0])

    @property
    def n_voters(self) -> int:
        return int(self.codes.shape[1])

    @property
    def voted(self) -> list[Any]:
        """The labels that some voter gave."""
        return [self.labels[code - 1] for code in np.flatnonzero(np.bincount(self.codes.data))]

    def take(self, rows: Any) -> Self:
        return replace(self, codes=self.codes[rows])

    def over(self, labels: list[Any]) -> Self:
        """With codes for these labels. A vote for any other becomes an abstention."""
        position = {label: code for code, label in enumerate(labels, 1)}
        table = np.array([0, *(position.get(label, 0) for label in self.labels)], np.int16)
        codes = self.codes.copy()
        codes.data = table[codes.data]
        codes.eliminate_zeros()
        return replace(self, codes=codes, labels=labels)


def as_sparse(codes: Codes, n_classes: int) -> Any:
    """The ``codes`` of ``SparseVotes``, from dense ones in which ``n_classes`` is an abstention."""
    return sparse.csr_array(np.where(codes == n_classes, 0, codes.astype(np.int16) + 1))


def ballots(codes: Any, n_classes: int) -> Any:
    """Column ``j * n_classes + c`` is 1 where voter j gave class c."""
    columns = codes.indices.astype(np.int64) * n_classes + codes.data - 1
    shape = codes.shape[0], codes.shape[1] * n_classes
    return sparse.csr_array((np.ones(codes.nnz), columns, codes.indptr), shape)
