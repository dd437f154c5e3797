"""Bounds on a few voters drawn from the weights, trained row by row: one, two, or many."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from selfbound.core.bounds.kl import categorical_kl
from selfbound.core.bounds.markov import binomial_floor, binomial_loss
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.surrogates import DrawnVoters
from selfbound.core.limits import MAX_DRAWS
from selfbound.core.methods import pooled
from selfbound.core.methods.arguments import checked_count, checked_flag
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote

ONE_VOTER = DrawnVoters(lambda mass: (mass, np.ones_like(mass)), draws=1, floor=0.5)
TWO_VOTERS = DrawnVoters(lambda mass: (mass**2, 2 * mass), draws=2, floor=0.25)


def train(
    surrogate: DrawnVoters, problems: Sequence[Problem], adam: dict[str, Any]
) -> tuple[Fit, list[Array]]:
    priors = [problem.prior for problem in problems]
    fit = pooled.train(surrogate, problems, priors, problems[0].delta, adam)
    return fit, [softmax(half) for half in pooled.by_half(fit.weights, problems)]


def _certify(
    surrogate: DrawnVoters, problems: Sequence[Problem], weights: Sequence[Array], **fields: Any
) -> Draft:
    terms = []
    for problem, own in zip(problems, weights, strict=True):
        rows = problem.sample.rows
        loss = float(rows.shares @ surrogate.row_loss(rows.wrong_mass(own))[0])
        terms.append((loss, surrogate.draws * categorical_kl(own, problem.prior)))
    return pooled.draft(problems, weights, terms, surrogate.floor, **fields)


def learn_convex_halves(surrogate: DrawnVoters, *problems: Problem, **adam: Any) -> DraftVote:
    """For a loss that is convex in the wrong mass, the bound covers the merged vote."""
    fit, weights = train(surrogate, problems, adam)
    return pooled.vote(problems, fit, _certify(surrogate, problems, weights))


def _binomial(draws: int, sharp: bool) -> tuple[DrawnVoters, dict[str, Any]]:
    draws, sharp = checked_count(draws, "draws", most=MAX_DRAWS), checked_flag(sharp, "sharp")
    surrogate = DrawnVoters(
        partial(binomial_loss, draws=draws), draws, binomial_floor(draws, sharp)
    )
    return surrogate, {"draws": draws, "sharp": sharp}


def _learn_binomial(
    *problems: Problem, draws: int = 100, sharp: bool = False, **adam: Any
) -> DraftVote:
    surrogate, parameters = _binomial(draws, sharp)
    fit, weights = train(surrogate, problems, adam)
    covers = pooled.covers(problems)
    draft = _certify(surrogate, problems, weights, parameters=parameters, covers=covers)
    return pooled.vote(problems, fit, draft)


def _certify_binomial(
    problem: Problem, weights: Array | None, *, draws: int = 100, sharp: bool = False
) -> Draft:
    surrogate, parameters = _binomial(draws, sharp)
    own = given_or_uniform(problem, weights)
    return _certify(surrogate, [problem], [own], parameters=parameters)


BINOMIAL = Method(
    learn=_learn_binomial,
    certify=_certify_binomial,
    halves=_learn_binomial,
    solvers=pooled.ROW_SOLVERS,
)
