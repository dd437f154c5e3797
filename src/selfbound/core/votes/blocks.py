"""Cutting arrays, and iterators of chunks, into blocks of rows that fit in the cache."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfbound.core.votes.labels import Labels, as_labels
from selfbound.core.votes.names import Names, by_voter, column_names, require_same_order, row_index
from selfbound.errors import InputError


class Block(NamedTuple):
    votes: Labels
    y: Labels

    def errors(self) -> NDArray[np.bool_]:
        y = self.y
        if self.votes.dtype.kind in "iu" and y.dtype.kind in "iuf":
            # Comparing in the votes' own type saves widening every vote.
            with np.errstate(invalid="ignore"):
                narrow = y.astype(self.votes.dtype)
            y = narrow if np.array_equal(narrow, y) else y
        return self.votes != y[:, None]


def block_rows(width: int) -> int:
    """Enough rows for matrix products to run at full speed, and few enough to need no memory.

    Fingerprints are taken block by block, so stored certificates depend on this rule.
    """
    width = max(width, 1)
    return max(1, min(max(2048, 2**19 // width), 2**23 // width, 2**16))


def row_slices(n_rows: int, width: int) -> Iterator[slice]:
    step = block_rows(width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def checked_block(votes: Any, y: Any, names: Names | None = None, what: str = "votes") -> Block:
    block = Block(by_voter(votes, names, what), as_labels(y, "y", 1))
    if len(block.votes) != len(block.y):
        raise InputError(
            f"votes has {len(block.votes):,} rows but y has {len(block.y):,}. "
            "votes needs a row for each example and a column for each voter."
        )
    require_same_order(row_index(votes), row_index(y), "votes", "y")
    return block


class Chunks:
    """Chunks of votes beside one whole ``y``, or (votes, y) pairs if ``y`` is None.

    The first chunk with column names gives ``names``, and later chunks are matched to them.
    """

    def __init__(self, chunks: Iterator[Any], y: Any, names: Names | None = None) -> None:
        self._chunks, self._y, self.names = chunks, y, names

    def __iter__(self) -> Iterator[Block]:
        blocks = self._pairs() if self._y is None else self._beside_y()
        return (block for block in blocks if len(block.y))

    def _pairs(self) -> Iterator[Block]:
        for chunk in self._chunks:
            if not isinstance(chunk, tuple) or len(chunk) != 2:
                raise InputError("Without y, the iterator must yield (votes, y) pairs.")
            self.names = self.names or column_names(chunk[0])
            yield checked_block(chunk[0], chunk[1], self.names, "a chunk of votes")

    def _beside_y(self) -> Iterator[Block]:
        labels, start = as_labels(self._y, "y", 1), 0
        of_y, indexes = row_index(self._y), []
        for chunk in self._chunks:
            self.names = self.names or column_names(chunk)
            votes = by_voter(chunk, self.names, "a chunk of votes")
            start += len(votes)
            if start > len(labels):
                break
            if of_y is not None and (index := row_index(chunk)) is not None:
                indexes.append(index)
            yield Block(votes, labels[start - len(votes) : start])
        if start != len(labels):
            raise InputError(f"The chunks of votes do not add up to the {len(labels):,} rows of y.")
        if indexes:
            require_same_order(indexes[0].append(indexes[1:]), of_y, "votes", "y")


def joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return Block(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))


def even_blocks(chunks: Iterable[Block], n_voters: int) -> Iterator[Block]:
    """Recut chunks to one size, so that a fingerprint does not depend on how the rows arrived."""
    size = block_rows(n_voters)
    pending: list[Block] = []
    room = size
    for votes, y in chunks:
        if votes.shape[1] != n_voters:
            raise InputError(f"One chunk has {votes.shape[1]} voters and another {n_voters}.")
        while len(y) >= room:
            yield joined([*pending, Block(votes[:room], y[:room])])
            votes, y, pending, room = votes[room:], y[room:], [], size
        if len(y):
            # An iterator may reuse its buffer for the next chunk.
            pending.append(Block(votes.copy(), y.copy()))
            room -= len(y)
    if pending:
        yield joined(pending)
