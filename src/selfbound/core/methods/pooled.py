"""Training on every row, and certifying one sample or two halves by one inequality."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from selfbound.core.bounds.kl import pooled_limit
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import UNSEEN, Draft
from selfbound.core.learners import quasi_newton
from selfbound.core.learners.fit import Fit, entries
from selfbound.core.learners.surrogates import Part, Surrogate
from selfbound.core.methods.arguments import checked_adam
from selfbound.core.methods.problem import Problem, normalised
from selfbound.core.vote import DraftVote
from selfbound.core.votes.labels import distinct, merge
from selfbound.core.votes.names import Names, are_positions
from selfbound.core.votes.pairs import Moments
from selfbound.errors import require_extra

HALVES = (
    "The rows were split in two without looking at them, and the voters tested on each half "
    "were trained on the other half alone."
)
ROW_SOLVERS = ("lbfgs", "paper")


def training_parts(problems: Sequence[Problem], priors: Sequence[Array]) -> list[Part]:
    return [Part(p.sample.rows.for_training, q) for p, q in zip(problems, priors, strict=True)]


def train(
    surrogate: Surrogate,
    problems: Sequence[Problem],
    priors: Sequence[Array],
    delta: float,
    adam: dict[str, Any],
    start: Array | None = None,
) -> Fit:
    """Train by L-BFGS or by Adam. The published protocol ignores ``start`` for a random one."""
    parts = training_parts(problems, priors)
    settings = checked_adam(adam)
    if problems[0].solver == "lbfgs":
        fit = quasi_newton.train(surrogate, parts, delta, start)
    else:
        require_extra("Training with Adam", "torch")
        from selfbound.core.learners.adam import train as train_with_adam

        start = None if problems[0].solver == "paper" else start
        fit = train_with_adam(surrogate, parts, delta, problems[0].rng(), start, **settings)

    def moments(parameters: Array) -> Moments:
        # The softmax of log α is the mean of a Dirichlet vote, too.
        weights = map(softmax, by_half(parameters, problems))
        halves = zip(parts, weights, problems, strict=True)
        return _joined([part.rows.moments(w, p.prior) for part, w, p in halves], problems)

    return fit._replace(trace=partial(entries, fit.iterates, moments))


def _joined(halves: Sequence[Moments], problems: Sequence[Problem]) -> Moments:
    sizes = np.array([problem.sample.n_rows for problem in problems])
    means = sizes / sum(sizes) @ np.array(halves)
    return Moments(*means.tolist())._replace(kl=sum(half.kl for half in halves))


def by_half(values: Array, problems: Sequence[Problem]) -> list[Array]:
    return np.split(values, np.cumsum([problem.sample.n_voters for problem in problems])[:-1])


def draft(
    problems: Sequence[Problem],
    weights: Sequence[Array],
    terms: Sequence[tuple[float, float]],
    floor: float,
    grid_size: int = 1,
    **fields: Any,
) -> Draft:
    """Certify U(loss, divergence)/floor from each part's weights and (loss, divergence)."""
    first, sizes = problems[0], [problem.sample.n_rows for problem in problems]
    losses, divergences = zip(*terms, strict=True)
    finite = np.isfinite(divergences).all() or np.isnan(divergences).any()
    limit = pooled_limit(losses, divergences, sizes, first.delta / grid_size).value
    bound = limit / floor if finite else 1.0
    # JSON has no infinity.
    stored = [divergence if finite else None for divergence in divergences]
    if len(problems) == 1:
        statistics = {"empirical_loss": losses[0], "divergence": stored[0]}
        return first.draft(bound, weights[0], statistics=statistics, **fields)

    shares = np.array(sizes) / sum(sizes)
    halves = [p.sample.rows.moments(w, p.prior) for p, w in zip(problems, weights, strict=True)]
    moments = _joined(halves, problems)
    fingerprints = [problem.sample.summary.fingerprints for problem in problems]
    both = first.draft(
        bound,
        _merged(weights, shares),
        moments,
        n_samples=sum(sizes),
        statistics={"half_losses": list(losses), "half_divergences": stored},
        fingerprints={
            key: hashlib.sha256("".join(half[key] for half in fingerprints).encode()).hexdigest()
            for key in fingerprints[0]
        },
        classes=merge(*(problem.sample.labels for problem in problems)),
        **fields,
    )
    return both.assuming(HALVES, instead_of=UNSEEN).adding(
        parameters={"half_sizes": sizes, "half_voters": [len(half) for half in weights]}
    )


def _merged(weights: Sequence[Array], shares: Array) -> Array:
    return normalised(np.concatenate([s * w for s, w in zip(shares, weights, strict=True)]))


def covers(problems: Sequence[Problem], stochastic: bool = False) -> str:
    """Two halves are covered as a coin flip between their votes, unless the loss is convex."""
    return "stochastic vote" if stochastic or len(problems) > 1 else "vote"


def vote(
    problems: Sequence[Problem], fit: Fit, draft: Draft, alpha: Array | None = None
) -> DraftVote:
    if len(problems) == 1:
        return problems[0].vote(fit, draft, alpha=alpha)
    return problems[0].vote(
        fit,
        draft,
        alpha=alpha,
        classes=np.array(merge(*(distinct(p.sample.classes, "y") for p in problems))),
        first_half=None if draft.covers == "vote" else problems[0].sample.n_voters,
        voter_names=_joined_names([problem.sample.voter_names for problem in problems]),
    )


def _joined_names(halves: Sequence[Names | None]) -> Names | None:
    if any(names is None or are_positions(names) for names in halves):
        return None
    return tuple(name for names in halves for name in names or ())
