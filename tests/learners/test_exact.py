import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from support.votes import noisy_votes, skip_without_extra

import selfbound as sb
from selfbound.core.bounds import cbound, markov
from selfbound.core.learners import exact
from selfbound.core.learners.convex import ConvexProblem
from selfbound.core.votes.sample import Sample

BOUNDS = {
    "mcallester": cbound.mcallester,
    "seeger": cbound.seeger,
    "lacasse": cbound.lacasse,
    "first_order": markov.first_order,
    "tandem": markov.tandem,
}


def best_of_restarts(bound, votes, y, prior, restarts=50):
    errors, rng = (votes != y[:, None]).astype(float), np.random.default_rng(0)

    def certificate(z):
        weights = softmax(z).clip(1e-300)
        mass, log_ratio = errors @ weights, np.log(weights / prior)
        value, (by_r, by_e, by_kl) = bound(
            mass.mean(), mass @ mass / len(y), max(0, weights @ log_ratio), len(y), 0.05
        )
        gradient = (by_r + 2 * by_e * mass) @ errors / len(y) + by_kl * log_ratio
        return value, weights * (gradient - weights @ gradient)

    starts = rng.normal(size=(restarts, len(prior))) * rng.choice([0.3, 2, 6], (restarts, 1))
    return min(minimize(certificate, z, jac=True, method="L-BFGS-B").fun for z in starts)


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.parametrize(("seed", "rows", "voters"), [(0, 40, 60), (1, 250, 12), (2, 900, 25)])
@pytest.mark.slow
def test_is_never_above_random_restarts_or_the_published_solver(name, seed, rows, voters):
    skip_without_extra(name, "paper")
    votes, y = noisy_votes(seed, rows, voters, rates=(0.02, 0.5), shared=0.3 * seed)
    votes[:, -1] = votes[:, 0]
    prior = np.random.default_rng(seed).dirichlet(np.full(voters, 3.0))
    vote = sb.learn(votes, y, name, prior=prior)
    published = sb.learn(votes, y, name, prior=prior, solver="paper", steps=300)
    assert vote.converged
    assert vote.certificate.raw_bound <= published.certificate.raw_bound + 1e-7
    assert vote.certificate.raw_bound <= best_of_restarts(BOUNDS[name], votes, y, prior) + 1e-7


@pytest.mark.parametrize("name", BOUNDS)
def test_matches_a_grid_over_three_voters(name):
    votes, y = noisy_votes(3, 400, 3)
    pairs, prior = Sample(votes, y).pairs, np.full(3, 1 / 3)
    grid = [np.array([i, j, 60 - i - j]) / 60 for i in range(61) for j in range(61 - i)]
    moments = (pairs.moments(weights, prior) for weights in grid)
    lowest = min(BOUNDS[name](r, e, kl, 400, 0.05).value for r, e, _, kl in moments)
    assert lowest - 2e-3 < sb.learn(votes, y, name).certificate.raw_bound <= lowest + 1e-7


@pytest.mark.parametrize("name", BOUNDS)
def test_leaves_a_vacuous_start(name):
    votes, y = noisy_votes(rows=200, voters=40, rates=(0.6, 0.9))
    votes[:, 17] = y
    assert sb.certify(votes, y, method=name).vacuous
    vote = sb.learn(votes, y, name)
    assert vote.weights[17] > 0.9
    assert not vote.certificate.vacuous


@pytest.mark.parametrize("name", BOUNDS)
def test_converges_at_a_billion_rows(name):
    pairs = Sample(*noisy_votes(rows=500, voters=60, rates=(0.1, 0.5))).pairs
    pairs.fewest_single = 10**9
    assert exact.minimise(BOUNDS[name], pairs, np.full(60, 1 / 60), 0.05).converged


def test_says_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(exact, "_MAX_CUTS", 2)
    vote = sb.learn(*noisy_votes(), "lacasse")
    assert vote.converged is False
    assert vote.details["gap"] > 1e-6


@pytest.mark.parametrize(("a", "b"), [(30, 0), (-200, 900), (50, 2e4)])
def test_the_inner_problem_agrees_with_cvxpy(a, b):
    cp = pytest.importorskip("cvxpy")

    pairs, prior = Sample(*noisy_votes(voters=15)).pairs, np.full(15, 1 / 15)
    theta = cp.Variable(15)
    cost = a * pairs.errors @ theta + b * cp.quad_form(theta, cp.psd_wrap(pairs.joint))
    expected = cp.Problem(
        cp.Minimize(cost + cp.sum(cp.rel_entr(theta, prior))), [cp.sum(theta) == 1]
    ).solve(solver=cp.CLARABEL)
    problem = ConvexProblem(pairs.errors, pairs.joint, prior)
    point, least = problem.solve(a, b, problem.point(np.zeros(15)), 1e-9)
    assert (least, point.cost(a, b)) == pytest.approx((expected, expected), rel=1e-6)
