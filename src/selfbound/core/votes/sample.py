"""Votes and true labels, checked, with each reduction of them computed at most once."""

import hashlib
import warnings
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from selfbound.core.bounds.values import Array
from selfbound.core.limits import MAX_VOTERS, require_memory
from selfbound.core.votes.abstention import (
    answered,
    checked_marker,
    encode_answers,
    require_no_label,
    unmasked,
)
from selfbound.core.votes.answers import AnswerRows
from selfbound.core.votes.blocks import (
    Block,
    Chunks,
    checked_block,
    even_blocks,
    joined,
    row_slices,
)
from selfbound.core.votes.labels import (
    Codes,
    Labels,
    as_labels,
    ask_about_markers,
    distinct,
    encode,
    merge,
    settle_classes,
)
from selfbound.core.votes.names import Names, by_voter, column_names, require_same_order, row_index
from selfbound.core.votes.pairs import PairCounter, PairRates
from selfbound.core.votes.rows import STREAM_INSTEAD, ErrorRows, Indices
from selfbound.core.votes.sparse import SparseVotes, as_sparse
from selfbound.core.votes.tally import class_weights, winners
from selfbound.errors import InputError

_FEWER = "Certify on a random part of them."


class Summary(NamedTuple):
    n_rows: int
    classes: Labels
    fingerprints: dict[str, str]


class Sample:
    """The rows that carry a certificate.

    ``votes`` is a matrix, or an iterator of chunks. An iterator is read once: for ``pairs``
    alone, unless ``keep_rows`` is called first. ``names`` puts named columns in that order. With
    ``ask``, a label that looks like a marker of no answer is refused unless it is declared.

    A sample that was made from another knows it as ``whole``. The whole holds what the caller
    said: the ``marker`` for abstaining, the ``declared_classes`` and the ``tie_order``.
    """

    def __init__(
        self,
        votes: Any,
        y: Any,
        classes: Any = None,
        oob_mask: Any = None,
        *,
        names: Names | None = None,
        abstain: Any = None,
        ask: bool = False,
    ) -> None:
        self._ask = ask
        self.declared_classes = (
            None if classes is None else distinct(as_labels(classes, "classes", 1), "classes")
        )
        self.marker = self._abstain = checked_marker(abstain)
        self.tie_order: list[Any] = []
        self._whole: Sample | None = None
        if self._abstain is not None:
            votes = unmasked(votes)
            require_no_label(self._abstain, self.declared_classes or [], "classes")
        self._some_abstain = False
        self._stream: Iterator[Block] | None = None
        self._summary: Summary | None = None
        if isinstance(votes, Iterator):
            chunks = Chunks(votes, y, names)
            self._stream = iter(chunks)
            self._held = next(self._stream, Block(np.empty((0, 0)), np.empty(0)))
            self.voter_names = chunks.names
        elif y is None:
            raise InputError("y is missing: give the true label of each row of votes.")
        else:
            self.voter_names = names or column_names(votes)
            self._held = checked_block(votes, y, names)
        if self._held.votes.size == 0:
            raise InputError("votes is empty; a certificate needs at least one row and one voter.")
        self.n_voters = self._held.votes.shape[1]
        if self.n_voters > MAX_VOTERS:
            raise InputError(
                f"There are {self.n_voters:,} voters and the limit is {MAX_VOTERS:,}. "
                "Use fewer, or check that votes is not transposed."
            )
        self.oob_mask = None if oob_mask is None else self._checked_mask(oob_mask)
        for name, given in (("votes", votes), ("y", y)):
            require_same_order(row_index(given), row_index(oob_mask), name, "oob_mask")

    @classmethod
    def of_sparse(
        cls, votes: SparseVotes, y: Any, marker: Any = "", *, complete: bool = False
    ) -> "Sample":
        """``in_order(votes.labels)`` of these votes. ``y`` holds positions in those labels."""
        require_memory(2 * votes.n_rows * votes.n_voters, "Unpacking the labelled votes", _FEWER)
        codes = votes.codes.astype(np.int8 if len(votes.labels) < 128 else np.int16).toarray()
        codes -= 1
        marker, names = checked_marker(marker), votes.voter_names and tuple(votes.voter_names)
        if marker is None and votes.codes.nnz < codes.size:
            raise InputError("Some voters give no answer, so abstain= is needed.")
        abstain = None if marker is None else -1
        sample = cls(codes, y, range(len(votes.labels)), names=names or None, abstain=abstain)
        return sample._standing_for(votes.labels, marker, complete)

    def _standing_for(self, order: list[Any], marker: Any, complete: bool) -> "Sample":
        _ = self.summary
        self.marker, self.tie_order = marker, list(order)
        self.declared_classes = self.declared_classes if complete else None
        return self

    @property
    def labels(self) -> list[Any]:
        """The classes as the caller knows them, in the order in which they win ties."""
        return self.whole.tie_order or list(self.classes.tolist())

    @property
    def whole(self) -> "Sample":
        return self._whole or self

    @property
    def allows_abstention(self) -> bool:
        return self._abstain is not None

    def keep_rows(self) -> None:
        """Hold an iterator's rows in memory, for methods that read them more than once."""
        if self._stream is None:
            return
        kept, size = [], 0
        for votes, y in self._blocks():
            kept.append(Block(votes.copy(), y.copy()))
            size += votes.nbytes + y.nbytes
            require_memory(size, "Joining the chunks of votes", STREAM_INSTEAD)
        self._held, self._stream = joined(kept), None

    def prepare_rows(self) -> None:
        """Refuse now, and not after a pass over the votes, if ``rows`` cannot fit in memory."""
        self.keep_rows()
        n_rows = len(self._held.y)
        work = f"Keeping {n_rows:,} rows of {self.n_voters:,} votes"
        require_memory(n_rows * (self.n_voters / 2 + 32), work, STREAM_INSTEAD)

    @property
    def summary(self) -> Summary:
        return self._summary or self._scan(None)

    @property
    def n_rows(self) -> int:
        return self.summary.n_rows

    @property
    def classes(self) -> Labels:
        return self.summary.classes

    @cached_property
    def pairs(self) -> PairRates:
        if self.allows_abstention:
            raise RuntimeError("Pairs of voters are not counted where voters abstain.")
        counter = PairCounter(self.n_voters, self.oob_mask is not None)
        self._scan(counter)
        return counter.rates()

    @cached_property
    def rows(self) -> ErrorRows:
        self.prepare_rows()
        _ = self.summary
        if self._some_abstain:
            return AnswerRows.from_codes(self.coded_blocks(), len(self.classes))
        packed = [np.packbits(block.errors(), axis=1) for block in self._checked_blocks()]
        return ErrorRows.from_packed(np.concatenate(packed), self.n_voters)

    def coded_blocks(self) -> Iterator[tuple[Codes, Codes]]:
        """Votes and labels as positions in ``classes``; an abstention follows the last."""
        for votes, y in self._checked_blocks():
            # Callers make a table of rows by classes, which must stay as small as the block.
            for rows in row_slices(len(y), max(self.n_voters, len(self.classes))):
                codes = encode_answers(votes[rows], self.classes, self._answered(votes[rows]))
                yield codes, encode(y[rows], self.classes)

    def take(self, rows: Indices) -> "Sample":
        """These rows, with the classes of all."""
        self.keep_rows()
        votes, y = self._held
        require_memory(len(rows) * votes[0].nbytes, "Splitting the votes", STREAM_INSTEAD)
        part = Sample(
            votes[rows], y[rows], self.classes, names=self.voter_names, abstain=self._abstain
        )
        part._whole = self.whole
        return part

    def in_order(self, order: list[Any], *, complete: bool = False) -> "Sample":
        """With each label replaced by its position in ``order``, so that the earlier wins a tie.

        Labels match by their text, which a file and a table in Python have in common. If
        ``complete``, the caller declares that there are no other classes.
        """
        rank = {str(label): position for position, label in enumerate(order)}
        texts = [_as_text(label, rank) for label in self.labels]
        if strangers := set(texts) - rank.keys():
            raise InputError(f"The label {min(strangers)!r:.40} is not among {order[:10]}.")
        table = np.array([*(rank[text] for text in texts), -1], np.int16)
        blocks = ((table[votes], table[y]) for votes, y in self.coded_blocks())
        abstain = -1 if self.allows_abstention else None
        ordered = Sample(
            blocks, None, range(len(order)), self.oob_mask, names=self.voter_names, abstain=abstain
        )
        return ordered._standing_for(order, self.marker, complete)

    def as_sparse(self) -> SparseVotes:
        blocks = [as_sparse(codes, len(self.classes)) for codes, _ in self.coded_blocks()]
        return SparseVotes(sparse.vstack(blocks, "csr"), self.labels, self.voter_names)

    def predictions(self, weights: Array, fallback: int = 0) -> tuple[Indices, Codes]:
        """The plurality vote, ties broken as in prediction, and the truth, as positions.

        Rows on which no voter with a weight answers get the position ``fallback``.
        """
        blocks = []
        for codes, y in self.coded_blocks():
            shares = class_weights(codes, weights, len(self.classes))
            chosen = winners(shares, self.allows_abstention)
            blocks.append((np.where(shares.any(axis=1), chosen, fallback), y))
        predicted, truth = map(np.concatenate, zip(*blocks, strict=True))
        return predicted, truth

    def count_errors(self, weights: Array, fallback: int = 0) -> int:
        return int(np.count_nonzero(np.not_equal(*self.predictions(weights, fallback))))

    def _answered(self, votes: Labels) -> NDArray[np.bool_] | None:
        """None where every voter answers on every row."""
        cast = None if self._abstain is None else answered(votes, self._abstain)
        return None if cast is None or cast.all() else cast

    def _blocks(self) -> Iterator[Block]:
        if self._stream is not None and self._summary is not None:
            raise RuntimeError("The iterator of chunks has been read; call keep_rows first.")
        return even_blocks(chain([self._held], self._stream or []), self.n_voters)

    def _checked_blocks(self) -> Iterator[Block]:
        self.keep_rows()
        _ = self.summary
        return self._blocks()

    def _scan(self, counter: PairCounter | None) -> Summary:
        """One pass that checks the labels, takes the fingerprints and, if asked, counts pairs."""
        if counter is None:
            self.keep_rows()
        n_rows = 0
        voted: list[Any] = []
        true: list[Any] = []
        of_votes, of_labels = hashlib.sha256(b"%d" % self.n_voters), hashlib.sha256()
        for block in self._blocks():
            cast = self._answered(block.votes)
            voted_here = distinct(block.votes if cast is None else block.votes[cast], "votes")
            true_here = distinct(block.y, "y")
            if self._abstain is not None:
                require_no_label(self._abstain, true_here, "y")
                require_no_label(self._abstain, voted_here, "votes")
            voted, true = merge(voted, voted_here), merge(true, true_here)
            labels = np.array(merge(voted_here, true_here))
            mask = self.oob_mask
            tested = None if mask is None else mask[n_rows : n_rows + len(block.y)]
            if cast is None:
                errors = block.errors()
                if counter is not None:
                    counter.add(errors, tested)
                # With two labels, the errors and y determine the votes.
                content = np.packbits(errors) if len(labels) <= 2 else encode(block.votes, labels)
            else:
                self._some_abstain = True
                content = encode_answers(block.votes, labels, cast)
                # Without this, an abstention would read like a vote for one more label.
                of_votes.update(b"abstaining among %d" % len(labels))
            of_votes.update(content.tobytes())
            if tested is not None:
                of_votes.update(np.packbits(tested).tobytes())
            of_labels.update(encode(block.y, labels).tobytes())
            n_rows += len(block.y)
        if self._ask and self.declared_classes is None:
            ask_about_markers(voted, true)
        if self._abstain is not None:
            voted = self._checked_answers(voted, true)
        self._summary = Summary(
            n_rows,
            settle_classes(voted, true, self.declared_classes),
            {"votes": of_votes.hexdigest(), "labels": of_labels.hexdigest()},
        )
        return self._summary

    def _checked_answers(self, voted: list[Any], true: list[Any]) -> list[Any]:
        strangers = [label for label in voted if label not in true]
        if strangers and not self._some_abstain and self.declared_classes is None:
            warnings.warn(
                f"No vote is {self.marker!r}, and {strangers[0]!r}, which y never holds, counts as "
                "a class. If it means no answer, pass that as abstain=.",
                stacklevel=2,
            )
        # A gap turns a column of whole numbers into floats, so y's spelling counts.
        spelled = {label: label for label in true}
        return [spelled.get(label, label) for label in voted]

    def _checked_mask(self, oob_mask: Any) -> NDArray[np.bool_]:
        self.keep_rows()
        named = column_names(oob_mask) is not None
        mask = by_voter(oob_mask, self.voter_names, "oob_mask") if named else np.asarray(oob_mask)
        shape = self._held.votes.shape
        if mask.shape != shape or (mask.dtype != bool and not np.isin(mask, (0, 1)).all()):
            raise InputError(
                f"oob_mask must be a boolean array of the shape of votes, {shape}: True where "
                "the row was not used to train the voter."
            )
        if not mask.any():
            raise InputError(
                "No row is out of bag, so the voters were grown without a bootstrap. Grow them "
                "with one, or certify on unseen rows, for instance with 'holdout'."
            )
        return mask.astype(bool, copy=False)


def _as_text(label: Any, known: Collection[str]) -> str:
    """pandas reads whole numbers as floats where their column has a gap."""
    whole = isinstance(label, float) and label.is_integer() and str(label) not in known
    return str(int(label) if whole else label)
