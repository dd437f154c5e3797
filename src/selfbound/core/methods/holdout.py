"""The hold-out bound, for weights or a model fixed before the rows were seen."""

import numpy as np

from selfbound.core.bounds.counting import holdout
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.claims.drafts import with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.learners.fit import Fit
from selfbound.core.methods.arguments import checked_flag
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote
from selfbound.errors import InputError

FIXED = "The weights were fixed before these rows were seen."


def holdout_draft(errors: int, n_samples: int, delta: float, covers: str = "model") -> Draft:
    return Draft.start(
        holdout(errors, n_samples, delta),
        method="holdout",
        delta=delta,
        n_samples=n_samples,
        covers=covers,
        statistics={"errors": int(errors)},
    )


def certify(problem: Problem, weights: Array | None, *, weights_fixed: bool = False) -> Draft:
    stated = checked_flag(weights_fixed, "weights_fixed")
    if weights is not None and not stated:
        raise InputError(
            "holdout is void for weights that were learned or chosen on these rows. If they were "
            "fixed before, say so with weights_fixed=True; if not, use method='auto'."
        )
    statements = {"weights_fixed": True} if stated else {}
    return counted(problem, weights).adding(statements=statements, assumptions=[FIXED])


def counted(problem: Problem, weights: Array | None) -> Draft:
    """The caller answers for it that these rows played no part in the weights."""
    own = given_or_uniform(problem, weights)
    errors = problem.sample.count_errors(own)
    bound = holdout(errors, problem.sample.n_rows, problem.delta)
    draft = problem.draft(bound, own, statistics={"errors": errors})
    if problem.metadata is None:
        return draft
    predicted, truth = problem.sample.predictions(own)
    order = problem.sample.whole.tie_order
    outputs = Outputs(np.array(order, object) if order else problem.sample.classes, predicted)
    return with_claims(draft, outputs, truth, problem.metadata, problem.request)


def _learn(problem: Problem) -> DraftVote:
    """Nothing is learned: the vote has the weights of the prior."""
    uniform = problem.given_prior is None
    draft = certify(problem, None if uniform else problem.prior, weights_fixed=not uniform)
    return problem.vote(Fit(problem.prior, True, {}), draft)


HOLDOUT = Method(
    learn=_learn, certify=certify, solvers=("exact", "paper"), abstention=True, claims=True
)
