"""Training objectives of the form U(mean loss, divergence)/floor, in unconstrained parameters.

The floor is the least loss of a row on which the vote errs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import log_softmax

from selfbound.core.bounds import dirichlet
from selfbound.core.bounds.kl import pooled_limit
from selfbound.core.bounds.values import Array, Bound
from selfbound.core.learners.tail_table import TailTable
from selfbound.core.votes.answers import AnswerRows
from selfbound.core.votes.rows import ErrorRows

_SMALLEST_ALPHA = 1e-6


class Part(NamedTuple):
    """Rows and the prior over the voters that they test: a whole sample, or one of its halves."""

    rows: ErrorRows
    prior: Array


class Terms(NamedTuple):
    """Each has one slope, its gradient in the parameters."""

    loss: Bound
    divergence: Bound
    floor: Bound


class Surrogate(Protocol):
    def terms(self, parameters: Array, part: Part) -> Terms: ...

    def limits(self, n_voters: int) -> tuple[float, float]:
        """The range of each parameter."""


def through_softmax(weights: Array, gradient: Array) -> Array:
    return weights * (gradient - weights @ gradient)


@dataclass(frozen=True)
class DrawnVoters:
    """A loss of ``draws`` voters drawn from θ = softmax(parameters), given by the wrong mass."""

    row_loss: Callable[[Array], tuple[Array, Array]]
    draws: int
    floor: float

    def terms(self, parameters: Array, part: Part) -> Terms:
        log_weights = log_softmax(parameters)
        weights, log_ratio = np.exp(log_weights), log_weights - np.log(part.prior)
        losses, slopes = self.row_loss(part.rows.wrong_mass(weights))
        loss_gradient = through_softmax(weights, part.rows.pull_back(slopes))
        kl, kl_gradient = float(weights @ log_ratio), through_softmax(weights, log_ratio)
        return Terms(
            Bound(float(part.rows.shares @ losses), (loss_gradient,)),
            Bound(self.draws * kl, (self.draws * kl_gradient,)),
            Bound(self.floor, (0.0,)),
        )

    def limits(self, n_voters: int) -> tuple[float, float]:
        return -np.inf, np.inf


@dataclass(frozen=True)
class DirichletVote:
    """The Beta tail under α = exp(parameters). Without a margin, of the stochastic vote itself."""

    margin: float | None = None

    def terms(self, parameters: Array, part: Part) -> Terms:
        alpha = np.exp(parameters)
        divergence, (divergence_gradient,) = dirichlet.divergence(alpha, part.prior)
        floor, (by_concentration,) = (
            dirichlet.margin_floor(alpha.sum(), self.margin)
            if self.margin is not None
            else Bound(1.0, (0.0,))
        )
        loss, (loss_gradient,) = self.loss(alpha, part.rows)
        return Terms(
            Bound(loss, (alpha * loss_gradient,)),
            Bound(divergence, (alpha * divergence_gradient,)),
            Bound(floor, (alpha * by_concentration,)),
        )

    def loss(self, alpha: Array, rows: ErrorRows) -> Bound:
        if isinstance(rows, AnswerRows):
            return _loss_of_answers(alpha, rows)
        concentration = alpha.sum()
        table = TailTable(rows.wrong_mass(alpha / concentration), concentration, self.margin or 0)
        by_right, by_wrong = table.slopes()
        gradient = rows.shares @ by_right + rows.pull_back(by_wrong - by_right)
        return Bound(float(rows.shares @ table.values()), (gradient,))

    def limits(self, n_voters: int) -> tuple[float, float]:
        return np.log(_SMALLEST_ALPHA), np.log(dirichlet.MAX_CONCENTRATION / n_voters) - 1e-9


def _loss_of_answers(alpha: Array, rows: AnswerRows) -> Bound:
    """Each row has a concentration of its own, so no table helps. Two differences give slopes."""
    right, wrong = rows.masses(alpha)
    losses = dirichlet.tail(right, wrong, 0.0)
    steep = np.flatnonzero(losses * (1 - losses) > 1e-10)
    a, b, slopes = right[steep], wrong[steep], np.zeros((2, len(losses)))
    step = 1e-6 / np.sqrt(1 + a + b)
    slopes[0, steep] = (dirichlet.tail(a * (1 + step), b, 0.0) - losses[steep]) / (a * step)
    slopes[1, steep] = (dirichlet.tail(a, b * (1 + step), 0.0) - losses[steep]) / (b * step)
    return Bound(float(rows.shares @ losses), (rows.pull_back_both(*slopes),))


def split(parameters: Array, parts: Sequence[Part]) -> list[Array]:
    return np.split(parameters, np.cumsum([part.prior.size for part in parts])[:-1])


def objective(
    surrogate: Surrogate, parameters: Array, parts: Sequence[Part], delta: float
) -> Bound:
    """The certificate over all parts, and its gradient in their joined parameters."""
    terms = list(map(surrogate.terms, split(parameters, parts), parts))
    sizes = [part.rows.n_rows for part in parts]
    losses, divergences, floors = ([t.value for t in column] for column in zip(*terms, strict=True))
    limit, (by_loss, by_divergence) = pooled_limit(losses, divergences, sizes, delta)
    floor = min(floors)
    gradients = [
        by_loss * size / sum(sizes) * own.loss.slopes[0]
        + by_divergence * own.divergence.slopes[0]
        - (index == floors.index(floor)) * limit / floor * own.floor.slopes[0]
        for index, (size, own) in enumerate(zip(sizes, terms, strict=True))
    ]
    return Bound(limit / floor, (np.concatenate(gradients) / floor,))
