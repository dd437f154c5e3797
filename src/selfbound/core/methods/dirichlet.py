"""The Dirichlet vote: redrawn for each prediction, reduced to its mean, or drawn once."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.core.bounds import dirichlet
from selfbound.core.bounds.counting import single_draw
from selfbound.core.bounds.kl import upper_limit
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.quasi_newton import better_start
from selfbound.core.learners.surrogates import DirichletVote
from selfbound.core.limits import MAX_DRAWS, require_memory
from selfbound.core.methods import pooled
from selfbound.core.methods.arguments import checked_count, checked_flag
from selfbound.core.methods.problem import Method, Problem, normalised
from selfbound.core.vote import DraftVote
from selfbound.errors import InputError, require_extra

ONE_DRAW = "The weights were drawn at random, and the chance of failure is also over that draw."

# Fresh draws at each step are too noisy for L-BFGS, so Monte Carlo trains with Adam regardless.
_FULL_BATCH = {"epochs": 300, "batch_size": None, "patience": None}


def train(
    surrogate: DirichletVote,
    problems: Sequence[Problem],
    delta: float,
    adam: dict[str, Any],
    start: Array | None = None,
) -> Fit:
    priors = [problem.beta for problem in problems]
    return pooled.train(surrogate, problems, priors, delta, adam, start)


def alphas(fit: Fit, problems: Sequence[Problem]) -> list[Array]:
    return pooled.by_half(np.exp(fit.weights), problems)


def terms(problem: Problem, alpha: Array, margin: float) -> tuple[float, float]:
    """The mean Beta tail over all rows, and the divergence."""
    rows = problem.sample.rows
    loss = float(rows.shares @ dirichlet.tail(*rows.masses(alpha), margin))
    return loss, dirichlet.divergence(alpha, problem.beta).value


def _stochastic_vote(problems: Sequence[Problem], fit: Fit, halves: Sequence[Array]) -> DraftVote:
    alpha = np.concatenate(halves)
    draft = pooled.draft(
        problems,
        [normalised(half) for half in halves],
        [terms(problem, half, 0.0) for problem, half in zip(problems, halves, strict=True)],
        floor=1.0,
        covers="stochastic vote",
        parameters={"alpha": alpha.tolist()},
    )
    return pooled.vote(problems, fit, draft, alpha)


def _as_asked(vote: DraftVote, stochastic: bool) -> DraftVote:
    return vote if checked_flag(stochastic, "stochastic") else vote.mean_vote()


def _learn(*problems: Problem, stochastic: bool = True, **adam: Any) -> DraftVote:
    fit = train(DirichletVote(), problems, problems[0].delta, adam)
    return _as_asked(_stochastic_vote(problems, fit, alphas(fit, problems)), stochastic)


def _learn_monte_carlo(
    *problems: Problem, samples: int = 10, stochastic: bool = True, **adam: Any
) -> DraftVote:
    """Monte Carlo only trains; the certificate is the exact one."""
    require_extra("dirichlet_mc", "torch")
    from selfbound.core.learners.adam import MonteCarloVote

    first = problems[0]
    samples = checked_count(samples, "samples", most=MAX_DRAWS)
    width = max(max(part.sample.rows.for_training.patterns.shape) for part in problems)
    require_memory(6 * 8 * samples * width, f"Training on {samples:,} draws", "Lower samples.")
    surrogate = MonteCarloVote(samples=samples, rng=first.rng(1))
    if first.solver == "paper":
        fit = train(surrogate, problems, first.delta, adam)
    else:
        # With more voters than rows, a random start diverges so far that the bound is flat at 1.
        parts = pooled.training_parts(problems, [problem.beta for problem in problems])
        start = better_start(DirichletVote(), parts, first.delta)
        fit = train(surrogate, problems, first.delta, _FULL_BATCH | adam, start)
    return _as_asked(_stochastic_vote(problems, fit, alphas(fit, problems)), stochastic)


def _certify(problem: Problem, alpha: Array | None, *, stochastic: bool = True) -> Draft:
    own = problem.beta if alpha is None else alpha
    if own.sum() > dirichlet.MAX_CONCENTRATION:
        raise InputError(
            f"The Dirichlet parameters sum to more than {dirichlet.MAX_CONCENTRATION:g}, where "
            "rounding would void the bound. Scale them down."
        )
    vote = _as_asked(_stochastic_vote([problem], Fit(own, None, {}), [own]), stochastic)
    assert vote.draft is not None
    return vote.draft


def certify_mean_vote(problem: Problem, weights: Array) -> Draft:
    """At the concentration that gives the lowest bound, which is part of the posterior."""
    own, rows = normalised(weights), problem.sample.rows.for_training
    if not own.all():
        warnings.warn(
            "With abstention, a weight of 0 makes the bound on given weights vacuous. If the "
            "weights were fixed before these rows were seen, say so; if not, let selfbound learn "
            "them.",
            stacklevel=2,
        )
    right, wrong = rows.masses(own)

    def bound(log_concentration: float) -> float:
        k = np.exp(log_concentration)
        loss = float(rows.shares @ dirichlet.tail(k * right, k * wrong, 0.0))
        cost = dirichlet.divergence(k * own, problem.beta).value
        return float(upper_limit(loss, cost, rows.n_rows, problem.delta).value)

    best = min(np.linspace(0, np.log(dirichlet.MAX_CONCENTRATION / 2), 72), key=bound)
    return _certify(replace(problem, name="dirichlet"), np.exp(best) * own, stochastic=False)


def _learn_draw(problem: Problem, **adam: Any) -> DraftVote:
    sample = problem.sample
    fit = train(DirichletVote(), [problem], problem.delta, adam)
    alpha = np.exp(fit.weights)
    log_weights = dirichlet.draw_log_weights(alpha, problem.rng(2))
    weights = normalised(np.exp(log_weights))
    errors = problem.count_errors(weights)
    log_ratio = dirichlet.log_density_ratio(log_weights, alpha, problem.beta)
    draft = problem.draft(
        single_draw(errors, log_ratio, sample.n_rows, problem.delta),
        weights,
        statistics={"errors": errors, "log_density_ratio": log_ratio},
        parameters={
            "alpha": alpha.tolist(),
            "log_weights": log_weights.tolist(),
            "seed": problem.seed,
        },
    )
    return problem.vote(fit, draft.adding(assumptions=[ONE_DRAW]))


DIRICHLET = Method(
    learn=_learn, certify=_certify, halves=_learn, solvers=pooled.ROW_SOLVERS, abstention=True
)
DIRICHLET_MC = replace(
    DIRICHLET,
    learn=_learn_monte_carlo,
    halves=_learn_monte_carlo,
    solvers=("adam", "paper"),
    abstention=False,
)
DIRICHLET_DRAW = Method(
    learn=_learn_draw,
    certify=(
        "dirichlet_draw covers only weights that it has drawn itself. Call learn with it, or "
        "certify given weights with 'dirichlet_margin'."
    ),
    solvers=pooled.ROW_SOLVERS,
    abstention=True,
)
