"""The hold-out bound, for a predictor that was fixed without the certifying rows.

Its weights are equal, or the caller's, or fitted on another part of the rows (``stacked``), or it
is a Dawid–Skene model of rows without labels.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.core.bounds.counting import holdout
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.claims.joint import with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.learners import dawid_skene
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.logistic import stack
from selfbound.core.methods.arguments import checked_flag, count_certifying
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote, Vote
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError

FIXED = "The weights were fixed before these rows were seen."
SPLIT = "The rows were split without looking at them, and the vote fitted on the other part."
UNLABELLED = "The vote was fitted on the unlabelled rows alone, which are other rows than these."

# Weights need fewer rows than trees do, so more can certify than in the classifier.
_MOST_CERTIFYING = 0.6
_ROWS_FOR_ONE_ASIDE, _MOST_ASIDE = 50, 20


def holdout_draft(errors: int, n_samples: int, delta: float) -> Draft:
    """For a model that is not a vote."""
    return Draft.start(
        holdout(errors, n_samples, delta),
        method="holdout",
        delta=delta,
        n_samples=n_samples,
        kind="model",
        covers="model",
        statistics={"errors": int(errors)},
    )


def certify(problem: Problem, weights: Array | None, *, weights_fixed: bool = False) -> Draft:
    stated = checked_flag(weights_fixed, "weights_fixed")
    if weights is not None and not stated:
        raise InputError(
            "holdout is void for weights that were learned or chosen on these rows. If they were "
            "fixed before, say so with weights_fixed=True; if not, use method='auto'."
        )
    if not stated:
        return counted(problem, None)
    return counted(problem, weights).adding({"weights_fixed": True}, assumptions=[FIXED])


def counted(problem: Problem, weights: Array | None) -> Draft:
    """The caller answers for it that these rows played no part in the weights."""
    own, labels = given_or_uniform(problem, weights), problem.sample.labels
    predicted, truth = problem.sample.predictions(own, problem.fallback_code)
    if problem.fallback is not None and problem.fallback not in labels:
        labels = [*labels, problem.fallback]
    elif problem.request.positive is not None and predicted.max() == len(labels):
        raise InputError(
            "On some rows all voters abstain, and the claims about the positive class depend on "
            "what is predicted there. List every class with classes= (in the shell, --classes): "
            "the first takes those rows."
        )
    return _of_predictions(problem, own, Outputs(np.array(labels, object), predicted), truth)


def _of_predictions(problem: Problem, weights: Array, outputs: Outputs, truth: Array) -> Draft:
    errors = int(np.count_nonzero(outputs.predicted != truth))
    bound = holdout(errors, problem.sample.n_rows, problem.delta)
    draft = problem.draft(bound, weights, statistics={"errors": errors})
    if problem.metadata is None:
        return draft
    return with_claims(draft, outputs, truth, problem.metadata, problem.request)


def _learn_holdout(problem: Problem) -> DraftVote:
    """Nothing is learned: the vote has the weights of the prior."""
    draft = counted(problem, None if problem.given_prior is None else problem.prior)
    return problem.vote(Fit(problem.prior, True, {}), draft)


def _learn_stacked(problem: Problem, *, certify_size: Any = "auto") -> DraftVote:
    sample = problem.sample
    if sample.n_rows < 2:
        raise InputError("stacked needs a row to fit on and a row to certify; use 'holdout'.")
    metadata = problem.metadata or Metadata(sample.n_rows)
    size = count_certifying(max(2, metadata.n_units), certify_size, _MOST_CERTIFYING)
    return _after_split(problem, size, lambda part: stack(part.coded_blocks(), len(part.classes)))


def lacks_default(problem: Problem) -> bool:
    """Whether to set a few rows aside, to name the class of rows on which all voters abstain."""
    unnamed = problem.sample.allows_abstention and problem.fallback is None
    return unnamed and problem.metadata is None and problem.sample.n_rows >= _ROWS_FOR_ONE_ASIDE


def _learn_default(problem: Problem) -> DraftVote:
    n_rows = problem.sample.n_rows
    size = n_rows - min(n_rows // _ROWS_FOR_ONE_ASIDE, _MOST_ASIDE)
    return _after_split(problem, size, lambda _: Fit(problem.prior, True, {}))


def _after_split(problem: Problem, size: int, fit_on: Callable[[Sample], Fit]) -> DraftVote:
    """Certify on ``size`` units. The others give the weights and, if need be, the default class."""
    sample, metadata = problem.sample, problem.metadata or Metadata(problem.sample.n_rows)
    fitting, certifying = metadata.parted(size, problem.rng(3))
    fitted_on = sample.take(fitting)
    fit = fit_on(fitted_on)

    held_out = replace(
        problem,
        sample=sample.take(certifying),
        metadata=problem.metadata and metadata.take(certifying, fitting),
    )
    if sample.allows_abstention and sample.whole.declared_classes is None:
        first = min(min(codes.min(), y.min()) for codes, y in fitted_on.coded_blocks())
        held_out = replace(held_out, fallback=sample.labels[first])
    draft = counted(held_out, fit.weights).adding(
        parameters={"seed": problem.seed, "fitted_rows": len(fitting)},
        fingerprints={
            f"fitted_{name}": digest for name, digest in fitted_on.summary.fingerprints.items()
        },
        assumptions=[SPLIT],
    )
    return problem.vote(fit, draft)


def suits_dawid_skene(problem: Problem) -> bool:
    """This depends on the unlabelled rows alone."""
    n_classes = len(problem.unlabelled.labels) if problem.unlabelled else 0
    return n_classes > 1 and problem.sample.n_voters * n_classes**2 <= dawid_skene.MAX_ENTRIES


def _learn_dawid_skene(problem: Problem) -> DraftVote:
    assert problem.unlabelled is not None
    model, converged = dawid_skene.fit(problem.unlabelled)
    vote = Vote(weights=model.weights, classes=model.labels, dawid_skene=model.stored())
    labels, predicted, truth = vote.on(problem.sample)
    problem = replace(problem, fallback=model.labels[model.offsets.argmax()])
    draft = _of_predictions(
        problem, model.weights, Outputs(np.array(labels, object), predicted), truth
    )
    draft = draft.adding(parameters={"dawid_skene": model.stored()}, assumptions=[UNLABELLED])
    return problem.vote(Fit(model.weights, converged, {}), draft, dawid_skene=model.stored())


HOLDOUT = Method(
    learn=_learn_holdout, certify=certify, solvers=("exact", "paper"), abstention=True, claims=True
)
STACKED = Method(
    learn=_learn_stacked,
    certify=(
        "stacked covers only weights that it has fitted itself. Call learn with it, or certify "
        "given weights with 'auto'."
    ),
    solvers=("lbfgs",),
    takes_prior=False,
    abstention=True,
    claims=True,
)
# These two are candidates of ``auto`` only.
HOLDOUT_WITH_DEFAULT = replace(HOLDOUT, learn=_learn_default)
DAWID_SKENE = replace(STACKED, learn=_learn_dawid_skene, certify="", solvers=("em",))
