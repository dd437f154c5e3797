"""Cutting arrays, and iterators of chunks, into blocks of rows that fit in the cache."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfbound.errors import InputError
from selfbound.votes.labels import Labels, as_labels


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


def checked_block(votes: Any, y: Any) -> Block:
    block = Block(as_labels(votes, "votes", 2), as_labels(y, "y", 1))
    if len(block.votes) != len(block.y):
        raise InputError(
            f"votes has {len(block.votes):,} rows but y has {len(block.y):,}. "
            "votes needs a row for each example and a column for each voter."
        )
    return block


def paired_chunks(chunks: Iterator[Any], y: Any) -> Iterator[Block]:
    """Chunks of votes beside one whole ``y``, or (votes, y) pairs if ``y`` is None."""
    if y is None:
        for chunk in chunks:
            if not isinstance(chunk, tuple) or len(chunk) != 2:
                raise InputError("Without y, the iterator must yield (votes, y) pairs.")
            yield checked_block(*chunk)
        return
    labels, start = as_labels(y, "y", 1), 0
    for chunk in chunks:
        votes = as_labels(chunk, "a chunk of votes", 2)
        start += len(votes)
        if start > len(labels):
            break
        yield Block(votes, labels[start - len(votes) : start])
    if start != len(labels):
        raise InputError(f"The chunks of votes do not add up to the {len(labels):,} rows of y.")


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
