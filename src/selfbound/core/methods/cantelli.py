"""The Chebyshev-Cantelli certificates, on held-out rows or out of bag."""

from functools import partial

import numpy as np

from selfbound.core.bounds import cantelli
from selfbound.core.bounds.values import Array, Bound
from selfbound.core.certificate import Draft
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.quasi_newton import train_on_pairs
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote


def _certify(
    bound: cantelli.CantelliBound, variances: bool, problem: Problem, weights: Array | None
) -> Draft:
    pairs, own = problem.sample.pairs, given_or_uniform(problem, weights)
    moments = pairs.moments(own, problem.prior)
    values = [*moments[:3], *(float(own @ f @ own) for f in pairs.cantelli_forms(variances)[2:])]
    value, offset = 1.0, 0.0
    if pairs.fewest_paired >= 2:
        sizes = pairs.fewest_single, pairs.fewest_paired
        (value, _), offset = bound(np.array(values), moments.kl, *sizes, problem.delta)
    statistics = dict(zip(cantelli.STATISTICS, values, strict=False))
    return problem.draft(value, own, moments, statistics=statistics, parameters={"offset": offset})


def _learn(bound: cantelli.CantelliBound, variances: bool, problem: Problem) -> DraftVote:
    pairs = problem.sample.pairs

    def objective(statistics: Array, kl: float) -> Bound:
        return bound(statistics, kl, pairs.fewest_single, pairs.fewest_paired, problem.delta).bound

    fit = Fit(problem.prior, None, {})
    if pairs.fewest_paired >= 2:
        fit = train_on_pairs(objective, pairs, pairs.cantelli_forms(variances), problem.prior)
    return problem.vote(fit, _certify(bound, variances, problem, fit.weights))


def _method(bound: cantelli.CantelliBound, variances: bool = False) -> Method:
    return Method(
        learn=partial(_learn, bound, variances),
        certify=partial(_certify, bound, variances),
        solvers=("lbfgs",),
        streams=True,
        out_of_bag=True,
    )


CCTND = _method(cantelli.cctnd)
SPLIT_KL = _method(cantelli.split_kl)
CCPBB = _method(cantelli.ccpbb, variances=True)
