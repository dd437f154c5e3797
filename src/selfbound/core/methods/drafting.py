"""``learn`` and ``certify`` up to the draft, for callers that have more to record in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from selfbound.core.certificate import Draft
from selfbound.core.claims.request import Request
from selfbound.core.claims.scope import with_scope
from selfbound.core.methods import arguments
from selfbound.core.methods.problem import Problem
from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import DraftVote
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError


def learn(
    sample: Sample,
    algorithm: str = "auto",
    *,
    delta: float = 0.05,
    solver: str = "auto",
    random_state: Any = None,
    prior: Any = None,
    metadata: Metadata | None = None,
    positive: Any = None,
    **options: Any,
) -> DraftVote:
    method = METHODS[arguments.checked_choice(algorithm, "algorithm", METHODS)]
    arguments.checked_options(options, method.learn, algorithm)
    problem = _asking(_problem(algorithm, sample, delta, prior), metadata, positive)
    solver = _solver(algorithm, method.solvers, solver)
    if solver == "adam":
        sample.prepare_rows()
    problem = replace(problem, solver=solver, seed=arguments.checked_seed(random_state))
    learned = method.learn(problem, **options)
    return DraftVote(learned.vote, learned.draft and _dated(learned.draft, metadata))


def certify(
    sample: Sample,
    weights: Any = None,
    *,
    method: str = "auto",
    delta: float = 0.05,
    prior: Any = None,
    metadata: Metadata | None = None,
    positive: Any = None,
    **options: Any,
) -> Draft:
    draft = METHODS[arguments.checked_choice(method, "method", METHODS)].certify
    if isinstance(draft, str):
        raise InputError(draft)
    arguments.checked_options(options, draft, method)
    problem = _asking(_problem(method, sample, delta, prior), metadata, positive)
    if weights is not None:
        weights = arguments.checked_weights(weights, "weights", sample.voter_names, sample.n_voters)
    return _dated(draft(problem, weights, **options), metadata)


def learn_halves(
    samples: Sequence[Sample],
    /,  # dirichlet_mc has an option of that name
    algorithm: str,
    *,
    delta: float,
    solver: str,
    random_state: Any,
    **options: Any,
) -> DraftVote:
    halves = METHODS[arguments.checked_choice(algorithm, "algorithm", METHODS)].halves
    if halves is None:
        raise InputError(f"{algorithm} cannot cover two halves; use {_those_with('halves')}.")
    arguments.checked_options(options, halves, algorithm)
    # No global solver joins two halves, so the first choice of the others is L-BFGS.
    solvers = [name.replace("exact", "lbfgs") for name in METHODS[algorithm].solvers]
    solver, seed = _solver(algorithm, solvers, solver), arguments.checked_seed(random_state)
    problems = [_problem(algorithm, sample, delta, None) for sample in samples]
    return halves(*(replace(p, solver=solver, seed=seed) for p in problems), **options)


def _asking(problem: Problem, metadata: Metadata | None, positive: Any) -> Problem:
    request = Request.read(positive)
    if positive is None and not (metadata and (metadata.declared or metadata.subgroups)):
        return problem
    metadata = metadata or Metadata(problem.sample.n_rows)
    if problem.sample.oob_mask is not None:
        raise InputError("groups, time, by and positive need unseen rows, not an oob_mask.")
    if request.needs_claims(metadata) and not METHODS[problem.name].claims:
        raise InputError(
            f"{problem.name} bounds only the error among independent rows, so it takes neither "
            f"groups, by nor positive; use {_those_with('claims')}."
        )
    return replace(problem, metadata=metadata, request=request)


def _dated(draft: Draft, metadata: Metadata | None) -> Draft:
    """Any method can name the period of its rows."""
    return (
        draft
        if metadata is None or metadata.times is None or draft.period
        else with_scope(draft, metadata)
    )


def _those_with(ability: str) -> str:
    return ", ".join(repr(name) for name, method in METHODS.items() if getattr(method, ability))


def _solver(name: str, solvers: Sequence[str], asked: str) -> str:
    if asked == "auto":
        return solvers[0]
    return arguments.checked_choice(asked, f"{name} solver", dict.fromkeys(["auto", *solvers]))


def _problem(name: str, sample: Sample, delta: Any, prior: Any) -> Problem:
    method, delta = METHODS[name], arguments.checked_delta(delta)
    if sample.oob_mask is not None and not method.out_of_bag:
        raise InputError(f"{name} cannot certify out of bag; use {_those_with('out_of_bag')}.")
    if sample.allows_abstention:
        if sample.oob_mask is not None:
            raise InputError("Voters cannot abstain out of bag; certify them on unseen rows.")
        if not method.abstention:
            raise InputError(
                f"{name} cannot cover voters that abstain; use {_those_with('abstention')}."
            )
    if prior is not None:
        if not method.takes_prior:
            raise InputError(f"{name} takes no prior; 'lacasse' and 'dirichlet_margin' do.")
        prior = arguments.checked_prior(prior, sample.voter_names, sample.n_voters)
    if not method.streams and sample.oob_mask is None:
        sample.prepare_rows()
    return Problem(name, sample, delta, prior)
