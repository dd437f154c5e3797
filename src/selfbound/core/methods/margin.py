"""The Dirichlet margin bound on a deterministic vote, in its four forms."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from selfbound.core.bounds import margin as forms
from selfbound.core.bounds.dirichlet import divergence, margin_floor
from selfbound.core.bounds.plurality import pairwise_limits, plurality_loss
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.margin_search import best_setting, train_with_margin
from selfbound.core.learners.surrogates import DirichletVote
from selfbound.core.learners.tail_table import TailTable
from selfbound.core.limits import require_memory
from selfbound.core.methods import dirichlet, pooled
from selfbound.core.methods.arguments import checked_choice, checked_margins
from selfbound.core.methods.problem import Method, Problem, given_or_uniform, normalised
from selfbound.core.vote import DraftVote
from selfbound.core.votes.rows import thin
from selfbound.core.votes.tally import class_weights
from selfbound.errors import InputError

MARGINS = (0.0, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2)
ALL_CLASSES = "No voter can output a label outside the declared classes."

# The search for the plurality form looks at this many distinct rows at most.
_SEARCHED_ROWS = 2000

# The mean loss at a concentration and a margin.
Loss = Callable[[float, float], float]


def _tail_losses(problem: Problem, weights: Array) -> tuple[Loss, Loss]:
    """A quick estimate to search with, and the loss to certify with."""
    rows = problem.sample.rows
    mass = rows.wrong_mass(weights)
    return (
        lambda k, margin: float(rows.shares @ TailTable(mass, k, margin).values()),
        lambda k, margin: dirichlet.terms(problem, k * weights, margin)[0],
    )


def _count_losses(problem: Problem, weights: Array) -> tuple[Loss, Loss]:
    rows = problem.sample.rows
    mass = rows.wrong_mass(weights)

    def loss(concentration: float, margin: float) -> float:
        return float(rows.shares @ forms.margin_errors(mass, margin))

    return loss, loss


def _plurality_losses(problem: Problem, weights: Array) -> tuple[Loss, Loss]:
    sample, tables = problem.sample, []
    cells = sample.n_rows * (1 + min(sample.n_voters, len(sample.classes)))
    require_memory(6 * 8 * cells, "The plurality form", "Use form='ratio', or fewer rows.")
    for codes, y in sample.coded_blocks():
        masses = class_weights(codes, weights, len(sample.classes))
        own = masses[np.arange(len(y)), y]
        masses[np.arange(len(y)), y] = 0
        tables.append(np.column_stack([own, np.sort(masses)[:, -sample.n_voters :]]))
    table, counts = np.unique(np.concatenate(tables), axis=0, return_counts=True)
    searched, few_counts = thin(counts, _SEARCHED_ROWS)
    few = table[searched]

    def estimate(k: float, margin: float) -> float:
        _, most = pairwise_limits(k * few[:, 0], k * few[:, 1:], margin)
        return float(np.average(most, weights=few_counts))

    def exact(k: float, margin: float) -> float:
        losses = plurality_loss(k * table[:, 0], k * table[:, 1:], margin)
        return float(np.average(losses, weights=counts))

    return estimate, exact


_FORMS: dict[str, tuple[Callable[..., float], Callable[..., tuple[Loss, Loss]]]] = {
    "ratio": (forms.ratio_form, _tail_losses),
    "additive": (forms.additive_form, _tail_losses),
    "count": (forms.count_form, _count_losses),
    "plurality": (forms.ratio_form, _plurality_losses),
}


def _checked_form(problem: Problem, form: str) -> str:
    checked_choice(form, "form", _FORMS)
    if form == "plurality" and problem.sample.declared_classes is None:
        raise InputError(
            "form='plurality' depends on the number of labels that any voter can output, seen or "
            "not. List them with classes=, or use form='ratio'."
        )
    return form


def certify(
    problem: Problem,
    weights: Array | None,
    *,
    margins: Sequence[float] = MARGINS,
    form: str = "ratio",
) -> Draft:
    own, grid = given_or_uniform(problem, weights), checked_margins(margins)
    formula, losses = _FORMS[_checked_form(problem, form)]
    parameters: dict[str, Any] = {"form": form, "margins": grid}
    if form == "plurality":
        parameters["n_classes"] = max(2, len(problem.sample.classes))
        formula = partial(formula, n_classes=parameters["n_classes"])
    estimate, exact = losses(problem, own)
    event = problem.sample.n_rows, problem.delta / len(grid)

    def estimated_bound(k: float, margin: float) -> float:
        cost = divergence(k * own, problem.beta).value
        return formula(estimate(k, margin), cost, k, margin, *event)

    # A weight of 0 has an infinite divergence at every concentration.
    k, margin = best_setting(estimated_bound, grid) if own.min() > 0 else (1.0, grid[0])
    loss, cost = exact(k, margin), divergence(k * own, problem.beta).value
    draft = problem.draft(
        1.0 if cost == np.inf else formula(loss, cost, k, margin, *event),
        own,
        statistics={"empirical_loss": loss, "divergence": None if cost == np.inf else cost},
        parameters=parameters | {"margin": margin, "concentration": k},
    )
    if form != "plurality":
        return draft
    return draft.adding(assumptions=[ALL_CLASSES])


def train(
    problems: Sequence[Problem], grid: list[float], adam: dict[str, Any]
) -> tuple[Fit, float]:
    """Every form trains on the ratio form. The paper trains at the margin 0.01 alone."""
    delta = problems[0].delta / len(grid)
    if problems[0].solver == "paper":
        margin = min(grid, key=lambda margin: abs(margin - 0.01))
        return dirichlet.train(DirichletVote(margin), problems, delta, adam), margin
    return train_with_margin(
        lambda surrogate, start: dirichlet.train(surrogate, problems, delta, adam, start), grid
    )


def _learn(
    problem: Problem, *, margins: Sequence[float] = MARGINS, form: str = "ratio", **adam: Any
) -> DraftVote:
    _checked_form(problem, form)
    fit, _ = train([problem], checked_margins(margins), adam)
    return problem.vote(fit, certify(problem, np.exp(fit.weights), margins=margins, form=form))


def _learn_halves(*problems: Problem, margins: Sequence[float] = MARGINS, **adam: Any) -> DraftVote:
    grid = checked_margins(margins)
    fit, margin = train(problems, grid, adam)
    halves = dirichlet.alphas(fit, problems)
    draft = pooled.draft(
        problems,
        [normalised(half) for half in halves],
        [dirichlet.terms(p, half, margin) for p, half in zip(problems, halves, strict=True)],
        floor=min(margin_floor(half.sum(), margin).value for half in halves),
        grid_size=len(grid),
        covers=pooled.covers(problems),
        parameters={
            "form": "ratio",
            "margins": grid,
            "margin": margin,
            "alpha": np.concatenate(halves).tolist(),
        },
    )
    return pooled.vote(problems, fit, draft)


DIRICHLET_MARGIN = Method(
    learn=_learn, certify=certify, halves=_learn_halves, solvers=pooled.ROW_SOLVERS
)
