"""Weights fitted on a random part of the rows, and the hold-out bound on the other part."""

from dataclasses import replace
from typing import Any

from selfbound.core.learners.logistic import stack
from selfbound.core.methods import holdout
from selfbound.core.methods.arguments import count_certifying
from selfbound.core.methods.problem import Method, Problem
from selfbound.core.vote import DraftVote
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError

ONE_SPLIT = (
    "The weights were fitted on other rows than these. The rows were split once, and the seed "
    "was not chosen for its result."
)
# Weights need fewer rows than trees do, so more can certify than in the classifier.
_MOST_CERTIFYING = 0.6


def _learn(problem: Problem, *, certify_size: Any = "auto") -> DraftVote:
    sample = problem.sample
    if sample.n_rows < 2:
        raise InputError("stacked needs a row to fit on and a row to certify; use 'holdout'.")
    metadata = problem.metadata or Metadata(sample.n_rows)
    size = count_certifying(max(2, metadata.n_units), certify_size, _MOST_CERTIFYING)
    fitting, certifying = metadata.parted(size, problem.rng(3))
    fitted_on = sample.take(fitting)
    fit = stack(fitted_on.coded_blocks(), len(sample.classes))

    own_metadata = problem.metadata and metadata.take(certifying, fitting)
    held_out = replace(problem, sample=sample.take(certifying), metadata=own_metadata)
    draft = holdout.counted(held_out, fit.weights).adding(
        parameters={"seed": problem.seed, "fitted_rows": len(fitting)},
        fingerprints={
            f"fitted_{name}": digest for name, digest in fitted_on.summary.fingerprints.items()
        },
        assumptions=[ONE_SPLIT],
    )
    return problem.vote(fit, draft)


STACKED = Method(
    learn=_learn,
    certify=(
        "stacked covers only weights that it has fitted itself. Call learn with it, or certify "
        "given weights with 'auto'."
    ),
    solvers=("lbfgs",),
    takes_prior=False,
    abstention=True,
    claims=True,
)
