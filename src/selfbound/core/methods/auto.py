"""The lowest of a few certificates. No certifying vote or label decides their shares of δ."""

from dataclasses import replace
from math import fsum

from selfbound import progress
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft, lowest
from selfbound.core.limits import MAX_PAIRED_VOTERS
from selfbound.core.methods import cantelli, dirichlet, drawn, holdout, margin, moments, sparse
from selfbound.core.methods.arguments import checked_flag
from selfbound.core.methods.problem import Method, Problem
from selfbound.core.vote import DraftVote, lowest_vote
from selfbound.errors import InputError

Plan = dict[str, tuple[Method, float]]

# The hold-out bound has no other cost than ln(1/δ), so it gains most from a large share.
_LEARNED: Plan = {
    "holdout": (holdout.HOLDOUT, 0.7),
    "stacked": (holdout.STACKED, 0.2),
    "sparse": (sparse.SPARSE, 0.05),
    "dirichlet_draw": (dirichlet.DIRICHLET_DRAW, 0.05),
}
_WITH_UNLABELLED: Plan = {
    "holdout": (holdout.HOLDOUT, 0.45),
    "stacked": (holdout.STACKED, 0.35),
    "dawid_skene": (holdout.DAWID_SKENE, 0.2),
}
# The margin bound wins on spread weights, the first-order bound on a few strong voters.
_GIVEN: Plan = {
    "dirichlet_margin": (margin.DIRICHLET_MARGIN, 0.4),
    "first_order": (moments.FIRST_ORDER, 0.2),
    "tandem": (moments.TANDEM, 0.2),
    "binomial": (drawn.BINOMIAL, 0.2),
}
_OUT_OF_BAG: Plan = {
    "first_order": (moments.FIRST_ORDER, 0.4),
    "tandem": (moments.TANDEM, 0.3),
    "cctnd": (cantelli.CCTND, 0.3),
}


def _shares(problem: Problem, plan: Plan) -> list[tuple[Method, Problem]]:
    if problem.sample.oob_mask is not None:
        plan = _OUT_OF_BAG
    elif problem.sample.n_voters > MAX_PAIRED_VOTERS:
        plan = {name: entry for name, entry in plan.items() if not entry[0].streams}
    total = fsum(share for _, share in plan.values())
    return [
        (
            method,
            replace(
                problem,
                name=name,
                delta=problem.delta * share / total,
                solver=method.solvers[0],
                given_prior=problem.given_prior if method.takes_prior else None,
            ),
        )
        for name, (method, share) in plan.items()
    ]


def _needs_claims(problem: Problem) -> bool:
    return bool(problem.metadata and problem.request.needs_claims(problem.metadata))


def _learn(problem: Problem) -> DraftVote:
    plan = _WITH_UNLABELLED if holdout.suits_dawid_skene(problem) else _LEARNED
    times = problem.metadata.times if problem.metadata else None
    if plan is _LEARNED and _needs_claims(problem):
        # Claims need a vote that is fixed before their rows. A prior already is one.
        name = "stacked" if problem.given_prior is None else "holdout"
        method = plan[name][0]
        return method.learn(replace(problem, name=name, solver=method.solvers[0]))
    if problem.sample.n_rows < 2 or (times is not None and times.min() == times.max()):
        plan = {name: entry for name, entry in plan.items() if name != "stacked"}
    if holdout.lacks_default(problem):
        plan = plan | {"holdout": (holdout.HOLDOUT_WITH_DEFAULT, plan["holdout"][1])}
    candidates = progress.track(_shares(problem, plan), "weighing the voters", "method")
    return lowest_vote(problem.delta, {own.name: method.learn(own) for method, own in candidates})


def certify(problem: Problem, weights: Array | None, *, weights_fixed: bool = False) -> Draft:
    fixed = checked_flag(weights_fixed, "weights_fixed") or weights is None
    if fixed and problem.sample.oob_mask is None:
        # The exact binomial limit on the errors themselves: a share of δ would be wasted elsewhere.
        return holdout.certify(
            replace(problem, name="holdout"), weights, weights_fixed=weights_fixed
        )
    if weights_fixed:
        raise InputError("weights_fixed allows the hold-out bound, which cannot be out of bag.")
    if _needs_claims(problem):
        raise InputError(
            "groups, by, positive and against need weights that were fixed before these rows were "
            "seen. If they were, say so with weights_fixed=True; if not, learn them with 'stacked'."
        )
    if weights is not None and problem.sample.allows_abstention:
        return dirichlet.certify_mean_vote(problem, weights)
    candidates = {
        own.name: method.certify(own, weights)
        for method, own in _shares(problem, _GIVEN)
        if callable(method.certify)
    }
    return lowest(problem.delta, candidates)[1]


AUTO = Method(
    learn=_learn, certify=certify, solvers=("auto",), out_of_bag=True, abstention=True, claims=True
)
