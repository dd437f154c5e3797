"""Margin bounds that depend on the weights through their margins alone, and are not trained."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from selfbound.core.bounds.margin import biggs_guedj_plus, gao_zhou, margin_errors
from selfbound.core.bounds.values import TIE, Array
from selfbound.core.certificate import Draft
from selfbound.core.methods import margin as dirichlet_margin
from selfbound.core.methods.arguments import checked_margins
from selfbound.core.methods.problem import Method, Problem, given_or_uniform
from selfbound.core.vote import DraftVote

# Their complexity grows as 1/margin², so only wide margins are worth a share of δ.
_WIDE_MARGINS = (0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45)


def _certify(
    formula: Callable[[float, float, int, int, float], float],
    problem: Problem,
    weights: Array,
    margins: Sequence[float],
    delta: float,
) -> Draft:
    rows, n_voters = problem.sample.rows, problem.sample.n_voters
    mass = rows.wrong_mass(weights)
    losses = (float(rows.shares @ margin_errors(mass, margin)) for margin in margins)
    bound, margin, loss = min(
        (formula(loss, margin, n_voters, rows.n_rows, delta), margin, loss)
        for margin, loss in zip(margins, losses, strict=True)
    )
    statistics, parameters = {"empirical_loss": loss}, {"margin": margin}
    return problem.draft(bound, weights, statistics=statistics, parameters=parameters)


def _certify_gao_zhou(problem: Problem, weights: Array | None) -> Draft:
    """All margins are free, and the best lies just short of some row's own."""
    own = given_or_uniform(problem, weights)
    steps = np.unique(np.clip(0.5 - problem.sample.rows.wrong_mass(own) - 100 * TIE, 0, None))
    margins = [*steps[:: -(-len(steps) // 1000)].tolist(), float(steps[-1])]
    return _certify(gao_zhou, problem, own, margins, problem.delta)


def _certify_biggs_guedj(
    problem: Problem, weights: Array | None, *, margins: Sequence[float] = _WIDE_MARGINS
) -> Draft:
    own, grid = given_or_uniform(problem, weights), checked_margins(margins)
    draft = _certify(biggs_guedj_plus, problem, own, grid, problem.delta / len(grid))
    return draft.adding(parameters={"margins": grid})


def _method(certify: Callable[..., Draft]) -> Method:
    def learn(problem: Problem, **adam: Any) -> DraftVote:
        """Take the weights that the Dirichlet margin bound trains."""
        fit, _ = dirichlet_margin.train([problem], list(dirichlet_margin.MARGINS), adam)
        return problem.vote(fit, certify(problem, np.exp(fit.weights)))

    solvers = dirichlet_margin.DIRICHLET_MARGIN.solvers
    return Method(learn=learn, certify=certify, solvers=solvers, takes_prior=False)


GAO_ZHOU = _method(_certify_gao_zhou)
BIGGS_GUEDJ_PLUS = _method(_certify_biggs_guedj)
