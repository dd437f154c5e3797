"""Two-class learners that may also weigh a voter's negation: CB-Boost, MinCq, naive Bayes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from selfbound.core.bounds.cbound import lacasse
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.learners.cb_boost import boost
from selfbound.core.learners.fit import Fit, entries
from selfbound.core.methods import auto
from selfbound.core.methods.arguments import checked_choice, checked_count, checked_positive
from selfbound.core.methods.problem import Method, Problem, normalised
from selfbound.core.vote import DraftVote
from selfbound.core.votes.pairs import PairRates
from selfbound.core.votes.rows import ErrorRows
from selfbound.errors import InputError, require_extra

TWO_CLASSES = "There are only two classes, so a voter's negation is the other class."


def _require_two_classes(problem: Problem) -> None:
    if (count := len(problem.sample.classes)) > 2:
        raise InputError(
            f"{problem.name} negates voters, so it needs two classes, and there are {count}. "
            "'lacasse', 'dirichlet_margin' and 'auto' take any number."
        )


def _two_class_pairs(problem: Problem) -> PairRates:
    pairs = problem.sample.pairs
    _require_two_classes(problem)
    return pairs


def _certify(problem: Problem, weights: Array) -> Draft:
    """The Lacasse bound over the 2n voters, paying the true KL."""
    r, e, _, kl = moments = problem.sample.pairs.moments_with_negations(weights)
    bound = lacasse(r, e, kl, problem.sample.n_rows, problem.delta).value
    named = replace(problem, name="lacasse")
    draft = named.draft(bound, weights, moments, parameters={"negations": True})
    return draft.adding(assumptions=[TWO_CLASSES])


def _learn_cb_boost(problem: Problem, *, steps: int = 200) -> DraftVote:
    pairs = _two_class_pairs(problem)
    fit = boost(pairs, checked_count(steps, "steps"))
    trace = [
        (step, lacasse(r, e, kl, problem.sample.n_rows, problem.delta).value, r, e, kl)
        for step, _, r, e, kl in entries(fit.iterates, pairs.moments_with_negations)
    ]
    fit = fit._replace(trace=trace.copy)
    return problem.vote(fit, _certify(problem, fit.weights), negations=True)


def _learn_mincq(problem: Problem, *, margin: float | None = None) -> DraftVote:
    """The paper cross-validates the margin; otherwise the lowest certificate picks it."""
    require_extra("mincq", "cvxpy")
    from selfbound.core.learners import mincq

    if margin is None and problem.solver == "paper":
        problem.sample.keep_rows()
    pairs, margins = _two_class_pairs(problem), mincq.MARGINS
    reach = float(np.abs(pairs.signed()[0]).mean())
    if margin is not None:
        margins = [checked_positive(margin, "margin")]
    elif problem.solver == "paper":
        errors = mincq.cross_validated_errors(problem.sample)
        if feasible := [value for value in errors if value <= reach]:
            margins = [min(feasible, key=lambda value: round(errors[value], 12))]
    solutions = mincq.solve(pairs, margins)
    if not solutions and margin is not None:
        raise InputError(f"These voters reach a margin of {reach:.4g} at most; ask for less.")
    # Voters no better than chance reach no margin, and cancel out against their negations.
    solutions = solutions or {0.0: normalised(np.ones(2 * problem.sample.n_voters))}
    drafts = {value: _certify(problem, weights) for value, weights in solutions.items()}
    best = min(drafts, key=lambda value: drafts[value].raw_bound)
    fit = Fit(solutions[best], best > 0, {"margin": best})
    return problem.vote(fit, drafts[best], negations=True)


def _in_negated_pairs(rows: ErrorRows) -> bool:
    copies = zip(rows.patterns.T, np.bincount(rows.column), strict=True)
    counts = {errors.tobytes(): (count, errors) for errors, count in copies}
    return all(counts.get((1 - e).tobytes(), (0,))[0] == count for count, e in counts.values())


def _learn_naive_bayes(problem: Problem, *, estimate: str = "bayesian") -> DraftVote:
    """Weights ln(right/wrong) (Berend and Kontorovich 2015)."""
    _require_two_classes(problem)
    rows = problem.sample.rows
    wrong = np.rint(rows.n_rows * np.einsum("i,ij->j", rows.shares, rows.patterns))[rows.column]
    pseudo = checked_choice(estimate, "estimate", ("bayesian", "frequentist")) == "bayesian"
    with np.errstate(divide="ignore"):
        odds = np.log(rows.n_rows - wrong + pseudo) - np.log(wrong + pseudo)
    if np.isinf(odds).any():
        odds = np.sign(odds) * np.isinf(odds)
    paired = _in_negated_pairs(rows)
    weights = np.maximum(odds if paired else np.concatenate([odds, -odds]), 0)
    fit = Fit(normalised(weights + (not weights.any())), True, {"log_odds": odds.tolist()})
    if paired:
        return problem.vote(fit, auto.certify(problem, fit.weights))
    return problem.vote(fit, None, negations=True)


def _method(learn: Callable[..., DraftVote], name: str, solvers: tuple[str, ...]) -> Method:
    refusal = (
        f"{name} learns weights and has no bound of its own; certify with 'lacasse' or 'auto'."
    )
    return Method(learn=learn, certify=refusal, solvers=solvers, takes_prior=False, streams=True)


CB_BOOST = _method(_learn_cb_boost, "cb_boost", ("paper",))
MINCQ = _method(_learn_mincq, "mincq", ("exact", "paper"))
NAIVE_BAYES = replace(_method(_learn_naive_bayes, "naive_bayes", ("paper",)), streams=False)
