"""Finite populations of votes. A sample is drawn with replacement, so every risk is exact."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from selfbound.core.bounds.values import TIE
from selfbound.core.vote import Vote

Array = NDArray[Any]
Rng = np.random.Generator

T = TypeVar("T")

POPULATIONS: dict[str, Callable[[Rng], Any]] = {}
_VOTERS = 20


def population(make: Callable[[Rng], T]) -> Callable[[Rng], T]:
    """Let the audit's cases name this function. What it makes must have ``n_drawn``."""
    POPULATIONS[make.__name__] = make
    return make


@dataclass(frozen=True, eq=False)
class Population:
    votes: Array
    y: Array
    n_drawn: int
    abstain: int | None = None

    @cached_property
    def classes(self) -> Array:
        return np.union1d(self.votes[self.votes != self.abstain], self.y)

    def draw(self, rng: Rng) -> tuple[Array, Array]:
        rows = rng.integers(len(self.y), size=self.n_drawn)
        return self.votes[rows], self.y[rows]

    def risk(self, vote: Vote, columns: Any = slice(None)) -> float:
        """The true risk of a vote over these columns: that of its own predictions."""
        if vote.stochastic:
            return vote.risk(self.votes[:, columns], self.y)
        return float(np.mean(vote.predict(self.votes[:, columns]) != self.y))

    def two_class_risk(self, weights: Array) -> float:
        """The same for plain weights and the labels 0 and 1, and far quicker. 0 wins a tie."""
        lead = self._signs @ weights
        return float(np.mean((lead > TIE) != self.y))

    @cached_property
    def _signs(self) -> Array:
        return 2.0 * self.votes - 1


@population
def coin_flips(rng: Rng) -> Population:
    """So many useless voters for so few rows that some vote fits the sample perfectly."""
    return Population(_labels(rng, 2, (400, 100)), _labels(rng, 2, 400), n_drawn=30)


@population
def lottery(rng: Rng) -> Population:
    """So many more that a single voter is usually perfect by luck, which even a factor 2 feels."""
    return Population(_labels(rng, 2, (800, 2000)), _labels(rng, 2, 800), n_drawn=10)


@population
def near_ties(rng: Rng) -> Population:
    """Rows are unanimous, tied, or lost by one vote: Markov's inequality is nearly tight.

    The sample is large, so that little slack is left to hide a wrong factor.
    """
    n_wrong = np.repeat([0, _VOTERS // 2, _VOTERS // 2 + 1], [800, 100, 100])
    wrong = rng.permuted(np.arange(_VOTERS) < n_wrong[:, None], axis=1)
    # A tie goes to the first class, so it is lost where the truth is the second.
    y = np.where(n_wrong > 0, 1, _labels(rng, 2, len(wrong))).astype(np.int8)
    return Population(y[:, None] ^ wrong, y, n_drawn=2000)


@population
def exact_ties(rng: Rng) -> Population:
    """Rows are unanimous, or tied and lost. With even weights, the first-order bound, the tandem
    bound and the C-bound all equal the true risk, and the large sample adds little to them.
    """
    half = rng.permuted(np.tile(np.arange(_VOTERS) < _VOTERS // 2, (20, 1)), axis=1)
    wrong = np.vstack([half, ~half, np.zeros((60, _VOTERS), dtype=bool)])
    y = np.where(wrong.any(axis=1), 1, np.arange(len(wrong)) % 2).astype(np.int8)
    return Population(y[:, None] ^ wrong, y, n_drawn=10_000)


@population
def all_labellings(rng: Rng) -> Population:
    """There is a voter for each way to label these rows: far too many to list, so none is."""
    return Population(np.empty((2000, 0), np.int8), np.ones(2000, np.int8), n_drawn=100)


@population
def one_dominant(rng: Rng) -> Population:
    """One good voter among poor ones: the best weights are far from the prior."""
    y = _labels(rng, 2, 500)
    wrong = rng.random((len(y), _VOTERS)) < np.r_[0.05, np.full(_VOTERS - 1, 0.45)]
    return Population(y[:, None] ^ wrong, y, n_drawn=100)


@population
def ten_classes(rng: Rng) -> Population:
    """Rows vary in difficulty, and mistakes scatter over a few rival classes."""
    y = _labels(rng, 10, 500)
    wrong = rng.random((len(y), _VOTERS)) < rng.beta(0.4, 1.6, (len(y), 1))
    shift = wrong * (1 + _labels(rng, 3, wrong.shape))
    return Population((y[:, None] + shift) % 10, y, n_drawn=150)


@population
def skipped_flips(rng: Rng) -> Population:
    """Useless voters that mostly abstain, so that one of them can fit a row and spoil no other."""
    votes = np.where(rng.random((400, 100)) < 0.9, -1, _labels(rng, 2, (400, 100)))
    return Population(votes, _labels(rng, 2, 400), n_drawn=30, abstain=-1)


@population
def shy_judges(rng: Rng) -> Population:
    """Five judges skip the hard rows, so their answers flatter them. Some rows have no answer."""
    y, hardness = _labels(rng, 3, 500), rng.random((500, 1))
    wrong = rng.random((500, 5)) < hardness * np.linspace(0.1, 0.5, 5)
    votes = (y[:, None] + wrong * (1 + _labels(rng, 2, wrong.shape))) % 3
    votes[rng.random(votes.shape) < hardness**2] = -1
    return Population(votes, y, n_drawn=150, abstain=-1)


def _labels(rng: Rng, n_classes: int, shape: Any) -> Array:
    return rng.integers(n_classes, size=shape, dtype=np.int8)


def of_task(grown: Any) -> Population:
    """A real task's rows, apart from those that grew the voters, with classes from 0."""
    votes, y = np.vstack([grown.votes, grown.test_votes]), np.r_[grown.y, grown.test_y]
    codes = (np.searchsorted(grown.classes, labels).astype(np.int8) for labels in (votes, y))
    return Population(next(codes), next(codes), n_drawn=100)
