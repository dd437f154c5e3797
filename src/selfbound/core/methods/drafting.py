"""``learn`` and ``certify`` up to the draft, for callers that have more to record in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.claims import independence
from selfbound.core.claims.joint import best_of, with_scope
from selfbound.core.claims.request import Request
from selfbound.core.methods import arguments, holdout
from selfbound.core.methods.problem import Problem
from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import DraftVote, Vote
from selfbound.core.votes.labels import merge, settle_classes
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.core.votes.sparse import SparseVotes
from selfbound.errors import InputError

AT_RANDOM = "The labelled rows were drawn at random from the same source as the unlabelled ones."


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
    assume_independent: bool = False,
    unlabelled: Any = None,
    **options: Any,
) -> DraftVote:
    method = METHODS[arguments.checked_choice(algorithm, "algorithm", METHODS)]
    arguments.checked_options(options, method.learn, algorithm)
    problem = _problem(algorithm, sample, delta, prior)
    problem = _asking(problem, metadata, positive)
    problem, statements = _with_unlabelled(problem, unlabelled, assume_independent)
    solver = _solver(algorithm, method.solvers, solver, options)
    if algorithm == "tandem" and sample.oob_mask is not None and "steps" in options:
        raise InputError("Out of bag, tandem is trained by L-BFGS, which takes no steps.")
    if solver == "adam":
        sample.prepare_rows()
    problem = replace(problem, solver=solver, seed=arguments.checked_seed(random_state))
    vote, draft = method.learn(problem, **options)
    draft = draft and _finished(draft, problem, statements)
    if draft and problem.unlabelled:
        vote = replace(vote, classes=draft.classes)
    return DraftVote(vote, draft)


def certify(
    sample: Sample,
    weights: Any = None,
    *,
    method: str = "auto",
    delta: float = 0.05,
    prior: Any = None,
    metadata: Metadata | None = None,
    positive: Any = None,
    assume_independent: bool = False,
    unlabelled: Any = None,
    **options: Any,
) -> Draft:
    draft = METHODS[arguments.checked_choice(method, "method", METHODS)].certify
    if isinstance(draft, str):
        raise InputError(draft)
    arguments.checked_options(options, draft, method)
    problem = _problem(method, sample, delta, prior)
    problem = _asking(problem, metadata, positive)
    problem, statements = _with_unlabelled(problem, unlabelled, assume_independent)
    if weights is not None:
        weights = arguments.checked_weights(weights, "weights", sample.voter_names, sample.n_voters)
    return _finished(draft(problem, weights, **options), problem, statements)


def best_voter(
    sample: Sample,
    *,
    delta: float = 0.05,
    metadata: Metadata | None = None,
    positive: Any = None,
    assume_independent: bool = False,
    unlabelled: Any = None,
) -> Draft:
    """The voter with the lowest hold-out bound, as a vote that gives it all the weight."""
    problem = _problem("holdout", sample, delta, None)
    problem = _asking(problem, metadata, positive)
    problem, statements = _with_unlabelled(problem, unlabelled, assume_independent)
    names = sample.voter_names or [str(j) for j in range(sample.n_voters)]

    def alone(name: str, share: float) -> Draft:
        return holdout.counted(replace(problem, delta=share), (np.array(names) == name) * 1.0)

    draft = best_of(names, alone, problem.delta).adding(parameters={"voters": list(names)})
    return _finished(draft, problem, statements)


def hold_out(sample: Sample, weights: Array, delta: float) -> DraftVote:
    """For weights that the caller itself has fitted on other rows, so no user must state it."""
    draft = holdout.counted(_problem("holdout", sample, delta, None), np.asarray(weights, float))
    return DraftVote(Vote(weights=np.array(draft.weights), classes=sample.classes), draft)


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
    solver = _solver(algorithm, solvers, solver, options)
    seed = arguments.checked_seed(random_state)
    problems = [_problem(algorithm, sample, delta, None) for sample in samples]
    return halves(*(replace(p, solver=solver, seed=seed) for p in problems), **options)


def _solver(name: str, solvers: Sequence[str], asked: str, options: dict[str, Any]) -> str:
    """The solver to run. An option that only another one reads is refused."""
    known = dict.fromkeys(["auto", *solvers])
    arguments.checked_choice(asked, f"{name} solver", known)
    solver = solvers[0] if asked == "auto" else asked
    # Where there is an exact solver, the published protocol is a descent of its own, not Adam.
    with_adam = [s for s in solvers if s == "adam" or (s == "paper" and "exact" not in solvers)]
    readers = dict.fromkeys(arguments.ADAM_OPTIONS, with_adam)
    readers |= {"steps": ["paper"], "worst_case": ["paper"]}
    for option in options:
        if solver not in readers.get(option, [solver]):
            raise InputError(
                f"The solver {solver!r} of {name} has no use for {option}. Leave it out, or pass "
                f"solver={readers[option][0]!r}."
            )
    return solver


def _those_with(ability: str) -> str:
    return ", ".join(repr(name) for name, method in METHODS.items() if getattr(method, ability))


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
    declared = sample.allows_abstention and sample.whole.declared_classes is not None
    return Problem(name, sample, delta, prior, fallback=sample.labels[0] if declared else None)


def _asking(problem: Problem, metadata: Metadata | None, positive: Any) -> Problem:
    request = Request.read(positive)
    if positive is None and metadata is None:
        return problem
    metadata = metadata or Metadata(problem.sample.n_rows)
    if not (request.needs_claims(metadata) or metadata.declared):
        return problem
    if problem.sample.oob_mask is not None:
        raise InputError(
            "groups, time, by, positive and against need unseen rows, not an oob_mask."
        )
    if request.needs_claims(metadata) and not METHODS[problem.name].claims:
        raise InputError(
            f"{problem.name} bounds only the error among independent rows, so it takes neither "
            f"groups, by, positive nor against; use {_those_with('claims')}."
        )
    return replace(problem, metadata=metadata, request=request)


def _with_unlabelled(
    problem: Problem, unlabelled: Any, assume_independent: Any
) -> tuple[Problem, dict[str, Any]]:
    """Also the statements so far. The problem's unlabelled rows know only their own labels."""
    assumed = arguments.checked_flag(assume_independent, "assume_independent")
    sample = problem.sample
    if unlabelled is None:
        return problem, independence.settled(None, assumed)
    if sample.oob_mask is not None or (problem.metadata and problem.metadata.subjects is not None):
        raise InputError(
            "unlabelled needs independent rows that no voter has seen, so it takes neither groups "
            "nor an oob_mask. Leave those rows out, and label them with the vote afterwards."
        )
    others = SparseVotes.read(unlabelled, sample.whole.marker, sample.voter_names, "unlabelled")
    if others.n_voters != sample.n_voters:
        raise InputError(
            f"unlabelled has {others.n_voters:,} voters, and votes {sample.n_voters:,}."
        )
    if not others.n_rows:
        return problem, independence.settled(None, assumed)
    labels = sample.labels
    if not sample.whole.tie_order:
        labels = merge(labels, others.voted)
        settle_classes(others.voted, sample.labels, sample.whole.declared_classes)
    elif strangers := [label for label in others.voted if label not in labels]:
        raise InputError(f"The unlabelled rows hold {strangers[0]!r:.40}, which is no class.")
    labelled, others = sample.as_sparse().over(labels), others.over(labels)
    independence.require_apart(labelled, others)
    statements = independence.settled(independence.unlike_rows(labelled, others), assumed)
    own = others.over(others.voted)
    fallback = own.labels[0] if problem.fallback is None and own.labels else problem.fallback
    return replace(problem, unlabelled=own, fallback=fallback), statements


def _finished(draft: Draft, problem: Problem, statements: dict[str, Any]) -> Draft:
    """With what any method must record, unless its errors show that it would be false."""
    metadata, draft = problem.metadata, draft.adding(statements)
    if problem.unlabelled:
        order = problem.sample.whole.tie_order
        draft = replace(draft, classes=order or merge(draft.classes, problem.unlabelled.labels))
        draft = draft.adding(
            parameters={"unlabelled_rows": problem.unlabelled.n_rows}, assumptions=[AT_RANDOM]
        )
    if metadata is None or not metadata.declared:
        return draft
    _, predicted, truth = Vote.of(draft).on(problem.sample)
    sign = independence.correlated_errors(predicted != truth, truth, metadata)
    draft = draft.adding(independence.settled(sign, "assume_independent" in statements))
    return draft if metadata.times is None or draft.period else with_scope(draft, metadata)
