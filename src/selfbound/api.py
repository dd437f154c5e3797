"""From a matrix of votes to weights and certificates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from selfbound.certificate import Certificate
from selfbound.errors import InputError
from selfbound.methods import arguments
from selfbound.methods.problem import Problem
from selfbound.methods.registry import METHODS
from selfbound.vote import Vote
from selfbound.votes.sample import Sample


def learn(
    votes: Any,
    y: Any = None,
    algorithm: str = "auto",
    *,
    delta: float = 0.05,
    solver: str = "auto",
    random_state: Any = None,
    prior: Any = None,
    classes: Any = None,
    oob_mask: Any = None,
    **options: Any,
) -> Vote:
    """Learn the weights of a majority vote, and certify it on the same rows.

    ``votes`` has a row for each example, a column for each voter, and a label in each cell. It may
    be an array, a DataFrame, a memory map, or an iterator of chunks (of ``(votes, y)`` pairs if
    ``y`` is None). The voters must not have been trained on these rows, except where ``oob_mask``
    is False. ``options`` are the algorithm's own.

    >>> import numpy as np, selfbound as sb
    >>> votes = np.random.default_rng(0).random((2000, 9)) < 0.8
    >>> vote = sb.learn(votes, np.ones(2000, dtype=bool), "tandem")
    >>> round(vote.certificate.bound, 2)
    0.32
    """
    method = METHODS[arguments.checked_choice(algorithm, "algorithm", METHODS)]
    arguments.checked_options(options, method.learn, algorithm)
    problem = _problem(algorithm, votes, y, delta, prior, classes, oob_mask)
    solver = _solver(algorithm, method.solvers, solver)
    if solver == "adam":
        problem.sample.keep_rows()
    problem = replace(problem, solver=solver, seed=arguments.checked_seed(random_state))
    return method.learn(problem, **options)


def certify(
    votes: Any,
    y: Any = None,
    weights: Any = None,
    *,
    method: str = "auto",
    delta: float = 0.05,
    prior: Any = None,
    classes: Any = None,
    oob_mask: Any = None,
    **options: Any,
) -> Certificate:
    """Certify the majority vote with the given weights, which may depend on these rows.

    ``weights`` are uniform if None, and are scaled to sum to 1; for ``dirichlet`` they are the
    parameters of the Dirichlet law. The other arguments are as for ``learn``.

    >>> import numpy as np, selfbound as sb
    >>> round(sb.certify(np.zeros((100, 3)), np.zeros(100)).bound, 4)
    0.0295
    """
    issue = METHODS[arguments.checked_choice(method, "method", METHODS)].certify
    if isinstance(issue, str):
        raise InputError(issue)
    arguments.checked_options(options, issue, method)
    problem = _problem(method, votes, y, delta, prior, classes, oob_mask)
    if weights is not None:
        sample = problem.sample
        weights = arguments.checked_weights(weights, "weights", sample.voter_names, sample.n_voters)
    return issue(problem, weights, **options)


def learn_halves(
    first: tuple[Any, Any],
    second: tuple[Any, Any],
    algorithm: str = "tandem",
    *,
    delta: float = 0.05,
    solver: str = "auto",
    random_state: Any = None,
    classes: Any = None,
    **options: Any,
) -> Vote:
    """Learn on two halves of a sample, so that every row both trains voters and certifies.

    Each half is a pair ``(votes, y)`` in which the voters were trained on the *other* half. The
    vote predicts from the voters of ``first`` followed by those of ``second``.
    """
    halves = METHODS[arguments.checked_choice(algorithm, "algorithm", METHODS)].halves
    if halves is None:
        raise InputError(f"{algorithm} cannot cover two halves; use {_those_with('halves')}.")
    if not all(isinstance(half, tuple | list) and len(half) == 2 for half in (first, second)):
        raise InputError("Give each half as a pair (votes, y).")
    arguments.checked_options(options, halves, algorithm)
    # No global solver joins two halves, so the first choice of the others is L-BFGS.
    solvers = [name.replace("exact", "lbfgs") for name in METHODS[algorithm].solvers]
    solver, seed = _solver(algorithm, solvers, solver), arguments.checked_seed(random_state)
    problems = [
        _problem(algorithm, votes, y, delta, None, classes, None) for votes, y in (first, second)
    ]
    return halves(*(replace(p, solver=solver, seed=seed) for p in problems), **options)


def _those_with(ability: str) -> str:
    return ", ".join(repr(name) for name, method in METHODS.items() if getattr(method, ability))


def _solver(name: str, solvers: Sequence[str], asked: str) -> str:
    if asked == "auto":
        return solvers[0]
    return arguments.checked_choice(asked, f"{name} solver", dict.fromkeys(["auto", *solvers]))


def _problem(
    name: str, votes: Any, y: Any, delta: Any, prior: Any, classes: Any, oob_mask: Any
) -> Problem:
    method, delta = METHODS[name], arguments.checked_delta(delta)
    # The pipeline passes a Sample, so that methods share its statistics.
    sample = votes if isinstance(votes, Sample) else Sample(votes, y, classes, oob_mask)
    if sample.oob_mask is not None and not method.out_of_bag:
        raise InputError(f"{name} cannot certify out of bag; use {_those_with('out_of_bag')}.")
    if prior is not None:
        if not method.takes_prior:
            raise InputError(f"{name} takes no prior; 'lacasse' and 'dirichlet_margin' do.")
        prior = arguments.checked_prior(prior, sample.voter_names, sample.n_voters)
    if not method.streams:
        sample.keep_rows()
    return Problem(name, sample, delta, prior)
