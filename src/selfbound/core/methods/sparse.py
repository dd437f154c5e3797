"""An unweighted vote of a few voters, certified by a union bound over all such votes."""

from dataclasses import replace
from fractions import Fraction
from math import lcm

import numpy as np

from selfbound.core.bounds.counting import sparse
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.learners.sparse import choose
from selfbound.core.limits import MAX_VOTERS
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote
from selfbound.core.votes.answers import AnswerRows
from selfbound.errors import InputError


def _size(weights: Array) -> int:
    """The least T for which every weight is a multiple of 1/T."""
    size = lcm(*(Fraction(w).limit_denominator(MAX_VOTERS).denominator for w in np.unique(weights)))
    # Any coarser, and the rounding of many weights could add up to more than a tie.
    if size > MAX_VOTERS or not np.allclose(weights, np.rint(weights * size) / size, 1e-14, 0):
        raise InputError(
            "sparse certifies an unweighted vote of T voters, so each weight must be a multiple "
            "of 1/T. For other weights, use 'dirichlet_margin' or 'auto'."
        )
    return size


def _certify(problem: Problem, weights: Array | None) -> Draft:
    sample, own = problem.sample, given_or_uniform(problem, weights)
    size, errors = _size(own), problem.count_errors(own)
    bound = sparse(errors, size, sample.n_voters, sample.n_rows, problem.delta)
    return problem.draft(bound, own, statistics={"errors": errors}, parameters={"size": size})


def _learn(problem: Problem) -> DraftVote:
    rows = problem.sample.rows
    if isinstance(rows, AnswerRows) and problem.fallback_code:
        rows = replace(rows, wins_ties=np.zeros_like(rows.wins_ties))
    fit = choose(rows, problem.delta)
    return problem.vote(fit, _certify(problem, fit.weights))


SPARSE = Method(
    learn=_learn, certify=_certify, solvers=("greedy",), takes_prior=False, abstention=True
)
