"""Dawid and Skene (1979): each voter's confusion matrix, estimated without any true label."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from selfbound.core.bounds.values import Array
from selfbound.core.votes.sparse import SparseVotes, ballots
from selfbound.core.votes.tally import class_weights

# The certificate holds the whole model, so it must stay small.
MAX_ENTRIES = 1_000_000
_MAX_CELLS = 10_000_000  # of rows by classes; later rows are left out
_MAX_STEPS, _TOLERANCE = 100, 1e-4
_PSEUDO_COUNT = 0.1
# Logarithms are kept as whole thousandths, so that a tie is the same on every machine.
_PER_NAT = 1000


class DawidSkene(NamedTuple):
    """Class c scores ``offsets[c]``, plus ``scores[j, a, c]`` for each voter j who answered a."""

    labels: list[Any]
    scores: Array
    offsets: Array

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "DawidSkene":
        return cls(list(stored["labels"]), np.array(stored["scores"]), np.array(stored["offsets"]))

    def stored(self) -> dict[str, Any]:
        tables = {"scores": self.scores.tolist(), "offsets": self.offsets.tolist()}
        return {"labels": self.labels, **tables}

    def posterior(self, votes: SparseVotes) -> Array:
        """The chance of each of ``votes.labels``. An answer that it has never met is ignored."""
        n_classes = len(self.labels)
        answers = ballots(votes.over(self.labels).codes, n_classes)
        totals = answers @ self.scores.reshape(-1, n_classes) + self.offsets
        chances = np.zeros((votes.n_rows, len(votes.labels)))
        columns = [votes.labels.index(label) for label in self.labels]
        chances[:, columns] = softmax(totals / _PER_NAT, axis=1)
        return chances

    @property
    def weights(self) -> Array:
        """A summary: how far each voter's answer moves the log-odds towards that answer."""
        own = np.einsum("jaa->ja", self.scores)
        lead = np.maximum((own - self.scores.mean(axis=2)).mean(axis=1), 0)
        return np.asarray((lead + (not lead.any())) / (lead + (not lead.any())).sum())


def fit(votes: SparseVotes) -> tuple[DawidSkene, bool]:
    """By expectation-maximisation from the plain vote. Also whether that converged."""
    n_classes, n_voters = len(votes.labels), votes.n_voters
    codes = votes.codes[np.flatnonzero(np.diff(votes.codes.indptr))[: _MAX_CELLS // n_classes]]
    answers, beliefs = ballots(codes, n_classes), class_weights(codes, np.ones(n_voters), n_classes)
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    for _ in range(_MAX_STEPS):
        counts = (answers.T @ beliefs).reshape(n_voters, n_classes, n_classes) + _PSEUDO_COUNT
        scores = np.log(counts / counts.sum(axis=1, keepdims=True))
        offsets = np.log((beliefs.sum(axis=0) + _PSEUDO_COUNT) / len(beliefs))
        previous = beliefs
        beliefs = softmax(answers @ scores.reshape(-1, n_classes) + offsets, axis=1)
        if converged := bool(np.abs(beliefs - previous).mean() < _TOLERANCE):
            break
    whole = (np.rint(_PER_NAT * table).astype(np.int64) for table in (scores, offsets))
    return DawidSkene(votes.labels, *whole), converged
