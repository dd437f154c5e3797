import json

import numpy as np
import pytest
from support.votes import skip_without_extra

import selfbound as sb
from selfbound.core.methods.registry import METHODS

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=400)
VOTES = np.where(RNG.random((400, 8)) < np.linspace(0.1, 0.35, 8), 1 - Y[:, None], Y[:, None])
ONE_STEP = {"auto", "holdout", "mincq", "naive_bayes", "stacked"}
# These certify something other than what they train.
OTHER_OBJECTIVE = {"dirichlet_draw", "dirichlet_margin", "gao_zhou", "biggs_guedj_plus"}
ITERATIVE = [
    (name, solver)
    for name, method in METHODS.items()
    if name not in ONE_STEP
    for solver in method.solvers
]


def learned(name, solver):
    skip_without_extra(name, solver)
    if (
        solver == "adam"
        or (solver == "paper" and "lbfgs" in METHODS[name].solvers)
        or name == "dirichlet_mc"
    ):
        options = {"epochs": 6}
    else:
        options = {"steps": 40} if solver == "paper" else {}
    return sb.learn(VOTES, Y, name, solver=solver, random_state=0, **options), options


def plain_moments(weights):
    wrong = VOTES != Y[:, None]  # noqa: SIM300
    mass = (np.hstack([wrong, ~wrong]) if len(weights) == 16 else wrong) @ weights
    used = weights[weights > 0]
    return [mass.mean(), (mass**2).mean(), used @ np.log(used * len(weights))]


@pytest.mark.parametrize(("name", "solver"), ITERATIVE)
def test_every_iterative_method_traces_its_bound_and_moments(name, solver):
    vote, options = learned(name, solver)
    details = json.loads(json.dumps(vote.details, allow_nan=False))
    (steps, bounds), moments = np.array(details["trace"]).T, np.array(details["trace_moments"])
    assert steps[0] == 0
    assert (np.diff(steps) > 0).all()
    assert moments.shape == (len(steps), 3)
    assert len(steps) > 1
    if name != "dirichlet_draw":
        assert np.abs(moments - plain_moments(vote.weights)).max(axis=1).min() < 1e-8
    if name not in OTHER_OBJECTIVE and "epochs" not in options:
        assert bounds[-1] == pytest.approx(vote.certificate.raw_bound, rel=1e-4)


def test_two_halves_end_at_the_moments_of_their_certificate():
    halves = (VOTES[:150], Y[:150]), (VOTES[150:], Y[150:])
    vote = sb.learn_halves(*halves, "tandem")
    statistics = vote.certificate.statistics
    expected = [statistics[key] for key in ("gibbs_risk", "joint_error", "kl")]
    assert vote.details["trace_moments"][-1] == pytest.approx(expected)
