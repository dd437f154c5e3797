"""The five certificates that need only the Gibbs risk, the joint error and KL."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from selfbound.core.bounds import barrier, cbound, markov
from selfbound.core.bounds.values import Array, Bound, MomentBound
from selfbound.core.certificate import Draft
from selfbound.core.learners import alternating, exact, quasi_newton
from selfbound.core.learners.fit import Fit
from selfbound.core.methods import drawn
from selfbound.core.methods.arguments import checked_choice, checked_count
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote
from selfbound.errors import InputError, require_extra

_STEPS = 2000


def _certify(bound: MomentBound, problem: Problem, weights: Array | None) -> Draft:
    pairs, own = problem.sample.pairs, given_or_uniform(problem, weights)
    r, e, _, kl = moments = pairs.moments(own, problem.prior)
    # Out of bag, the first-order bound counts the rows of single voters and the others of pairs.
    m = pairs.fewest_single if bound is markov.first_order else pairs.fewest_paired
    enough = m >= (2 if pairs.out_of_bag else 1)
    return problem.draft(bound(r, e, kl, m, problem.delta).value if enough else 1.0, own, moments)


def _learn(bound: MomentBound, objective: MomentBound, problem: Problem, steps: int) -> DraftVote:
    pairs, steps = problem.sample.pairs, checked_count(steps, "steps")
    if pairs.fewest_single == 0:
        fit = Fit(problem.prior, None, {})
    elif problem.solver == "exact":
        fit = exact.minimise(bound, pairs, problem.prior, problem.delta)
    else:
        require_extra("solver='paper'", "torch")
        from selfbound.core.learners.descent import descend

        fit = descend(objective, bound, pairs, problem.prior, problem.delta, steps)
    return problem.vote(fit, _certify(bound, problem, fit.weights))


def _learn_mcallester(problem: Problem, *, steps: int = _STEPS) -> DraftVote:
    def objective(*arguments: Any) -> Bound:
        return barrier.c_bound_objective(cbound.mcallester_limits(*arguments))

    return _learn(cbound.mcallester, objective, problem, steps)


def _learn_seeger(problem: Problem, *, steps: int = _STEPS) -> DraftVote:
    def objective(*arguments: Any) -> Bound:
        return barrier.c_bound_objective(cbound.seeger_limits(*arguments))

    return _learn(cbound.seeger, objective, problem, steps)


def _learn_lacasse(
    problem: Problem, *, steps: int = _STEPS, worst_case: str = "closed_form"
) -> DraftVote:
    find: barrier.WorstCase = cbound.worst_outcomes
    if checked_choice(worst_case, "worst_case", ("closed_form", "bisection")) == "bisection":
        require_extra("worst_case='bisection'", "cvxpy")
        from selfbound.core.learners.bisection import bisect_worst_outcomes

        find = bisect_worst_outcomes
    objective = partial(barrier.lacasse_objective, worst_case=find)
    return _learn(cbound.lacasse, objective, problem, steps)


def _learn_with_adam(
    bound: MomentBound, surrogate: drawn.DrawnVoters, problem: Problem, adam: dict[str, Any]
) -> DraftVote:
    if problem.sample.oob_mask is not None:
        raise InputError("solver='adam' cannot train out of bag; use solver='auto'.")
    fit, (weights,) = drawn.train(surrogate, [problem], adam)
    return problem.vote(fit, _certify(bound, problem, weights))


def _learn_first_order(problem: Problem, *, steps: int = _STEPS, **adam: Any) -> DraftVote:
    if problem.solver == "adam":
        return _learn_with_adam(markov.first_order, drawn.ONE_VOTER, problem, adam)
    return _learn(markov.first_order, markov.first_order, problem, steps)


def _learn_tandem(problem: Problem, *, steps: int = _STEPS, **adam: Any) -> DraftVote:
    if problem.solver == "adam":
        return _learn_with_adam(markov.tandem, drawn.TWO_VOTERS, problem, adam)
    pairs, delta = problem.sample.pairs, problem.delta
    if pairs.out_of_bag:
        # Each pair has its own rows, so the joint error is no longer convex in the weights.
        def bound(statistics: Array, kl: float) -> Bound:
            r, e = statistics.tolist()
            value, slopes = markov.tandem(r, e, kl, max(1, pairs.fewest_paired), delta)
            return Bound(value, (np.array(slopes[:2]), slopes[2]))

        problem = replace(problem, solver="lbfgs")
        fit = quasi_newton.train_on_pairs(bound, pairs, [pairs.joint], problem.prior)
    elif problem.solver == "paper":
        fit = alternating.minimise_tandem(
            pairs, problem.prior, delta, checked_count(steps, "steps")
        )
    else:
        fit = exact.minimise(markov.tandem, pairs, problem.prior, delta)
    return problem.vote(fit, _certify(markov.tandem, problem, fit.weights))


_c_bound = partial(Method, solvers=("exact", "paper"), streams=True)
MCALLESTER = _c_bound(learn=_learn_mcallester, certify=partial(_certify, cbound.mcallester))
SEEGER = _c_bound(learn=_learn_seeger, certify=partial(_certify, cbound.seeger))
LACASSE = _c_bound(learn=_learn_lacasse, certify=partial(_certify, cbound.lacasse))

_markov = partial(Method, solvers=("exact", "paper", "adam"), streams=True, out_of_bag=True)
FIRST_ORDER = _markov(
    learn=_learn_first_order,
    certify=partial(_certify, markov.first_order),
    halves=partial(drawn.learn_convex_halves, drawn.ONE_VOTER),
)
TANDEM = _markov(
    learn=_learn_tandem,
    certify=partial(_certify, markov.tandem),
    halves=partial(drawn.learn_convex_halves, drawn.TWO_VOTERS),
)
