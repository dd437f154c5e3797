import itertools
from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold
from support.votes import noisy_votes, skip_without_extra, slopes_by_differences

import selfbound as sb
from selfbound.core.bounds import counting, dirichlet
from selfbound.core.bounds.markov import binomial_loss
from selfbound.core.learners.surrogates import DirichletVote, DrawnVoters, Part, objective
from selfbound.core.learners.tail_table import TailTable
from selfbound.core.methods.drawn import TWO_VOTERS
from selfbound.core.votes.sample import Sample


@pytest.mark.parametrize(
    "surrogate",
    [
        TWO_VOTERS,
        DrawnVoters(partial(binomial_loss, draws=20), 20, 0.5),
        DirichletVote(),
        DirichletVote(0.05),
    ],
)
@pytest.mark.parametrize("n_parts", [1, 2])
def test_gradients_agree_with_finite_differences(surrogate, n_parts):
    samples = [Sample(*noisy_votes(seed, 200 + 90 * seed, 6)) for seed in range(n_parts)]
    parts = [Part(sample.rows.for_training, np.full(6, 1 / 6)) for sample in samples]
    z = np.random.default_rng(0).normal(1, 0.4, 6 * n_parts)
    expected = slopes_by_differences(lambda z: objective(surrogate, z, parts, 0.05).value, z)
    assert objective(surrogate, z, parts, 0.05).slopes[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("k", [0.5, 30, 1e3, 1e7])
def test_the_interpolated_tail_is_close(k):
    mass = np.concatenate([np.linspace(0.01, 0.99, 500), 0.45 + np.linspace(-1e-3, 1e-3, 500)])
    table, exact = TailTable(mass, k, 0.05), (k * (1 - mass), k * mass, 0.05)
    assert table.values() == pytest.approx(dirichlet.tail(*exact), abs=2e-5)
    for found, expected in zip(table.slopes(), dirichlet.tail_slopes(*exact), strict=True):
        assert found == pytest.approx(expected, abs=2e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("algorithm", "solver", "options", "slack"),
    [
        ("mcallester", "paper", {"steps": 500}, 2e-3),
        ("seeger", "paper", {"steps": 500}, 2e-3),
        ("lacasse", "paper", {"steps": 500}, 1e-4),
        ("tandem", "paper", {}, 1e-3),
        ("tandem", "adam", {"batch_size": 200, "patience": None}, 3e-3),
        ("binomial", "paper", {"batch_size": None, "patience": None}, 1e-3),
        ("dirichlet", "paper", {}, 2e-3),
        ("dirichlet_mc", "auto", {}, 3e-3),
    ],
)
def test_published_protocols_come_near_the_default_solver(algorithm, solver, options, slack):
    skip_without_extra(algorithm, solver)
    votes, y = noisy_votes(rows=600, rates=(0.1, 0.3), shared=0)
    best = sb.learn(votes, y, algorithm.removesuffix("_mc")).certificate.bound
    found = sb.learn(votes, y, algorithm, solver=solver, random_state=0, **options).certificate
    assert best - 1e-6 <= found.bound <= best + slack


def test_monte_carlo_training_copes_with_more_voters_than_rows():
    pytest.importorskip("torch")
    votes, y = noisy_votes(rows=60, voters=800, rates=(0.2, 0.6), shared=0)
    best = sb.learn(votes, y, "dirichlet").certificate.bound
    found = sb.learn(votes, y, "dirichlet_mc", random_state=0).certificate.bound
    assert best - 1e-6 <= found <= best + 0.03 < 0.5


def test_bisection_trains_like_the_closed_form():
    pytest.importorskip("torch")
    pytest.importorskip("cvxpy")
    weights = [
        sb.learn(*noisy_votes(), "lacasse", solver="paper", steps=12, worst_case=way).weights
        for way in ("closed_form", "bisection")
    ]
    assert np.ptp(weights[0]) > 0.02
    assert weights[1] == pytest.approx(weights[0], abs=1e-3)


def test_cb_boost_follows_its_definition_on_the_rows():
    votes, y = noisy_votes(voters=6, rates=(0.1, 0.7))
    margins = np.where(votes == y[:, None], 1.0, -1.0)
    margins = np.hstack([margins, -margins])
    gamma = margins.mean(axis=0)
    weights = np.eye(12)[gamma.argmax()]
    for _ in range(9):
        vote = margins @ weights
        g, mu, tau = vote.mean(), np.mean(vote**2), vote @ margins / len(y)
        options = []
        for j in np.flatnonzero((gamma > 0) & (tau * gamma < g - 1e-12)):
            if (alpha := (gamma[j] * mu - g * tau[j]) / (g - gamma[j] * tau[j])) >= 0:
                trial = vote + alpha * margins[:, j]
                options.append((1 - trial.mean() ** 2 / np.mean(trial**2), j, alpha))
        _, j, alpha = min(options)
        weights[j] += alpha
    assert sb.learn(votes, y, "cb_boost", steps=10).weights == pytest.approx(
        weights / weights.sum()
    )


def test_mincq_meets_its_margin_and_pays_the_true_kl():
    pytest.importorskip("cvxpy")
    votes, y = noisy_votes(rows=500, rates=(0.1, 0.3), shared=0)
    margins = np.where(votes == y[:, None], 1.0, -1.0)
    vote = sb.learn(votes, y, "mincq", margin=0.1)
    # So small a margin leaves the box inactive, and the solution is a linear solve.
    direction = np.linalg.solve(margins.T @ margins, margins.mean(axis=0))
    expected = 0.1 * direction / (margins.mean(axis=0) @ direction)
    assert vote.weights[:8] - vote.weights[8:] == pytest.approx(expected, abs=1e-6)
    assert vote.weights[:8] + vote.weights[8:] == pytest.approx(1 / 8)
    doubled = sb.certify(np.hstack([votes, 1 - votes]), y, vote.weights, method="lacasse")
    assert vote.certificate.statistics == pytest.approx(doubled.statistics)
    assert vote.certificate.statistics["kl"] > 0


@pytest.mark.parametrize("seed", range(4))
def test_mincq_folds_are_scikit_learns(seed):
    pytest.importorskip("cvxpy")
    from selfbound.core.learners import mincq

    y = np.random.default_rng(seed).integers(2, size=20 + seed)
    for fold, (_, held) in enumerate(StratifiedKFold(3).split(y, y)):
        assert np.array_equal(np.flatnonzero(mincq.stratified_folds(y) == fold), held)


def test_sparse_search_matches_enumeration():
    votes, y = noisy_votes(5, 800, 7, rates=(0.1, 0.25), shared=0)
    errors = votes != y[:, None]
    lowest = min(
        counting.sparse(int((errors[:, members].sum(axis=1) > size / 2).sum()), size, 7, 800, 0.05)
        for size in (1, 3, 5, 7, 9)
        for members in itertools.combinations_with_replacement(range(7), size)
    )
    assert sb.learn(votes, y, "sparse").certificate.bound == pytest.approx(lowest)


@pytest.mark.parametrize("algorithm", ["dirichlet_margin", "binomial", "sparse", "auto"])
def test_learners_leave_the_plateau_of_negated_pairs(algorithm):
    votes, y = noisy_votes(rows=1500, voters=200, rates=(0.45, 0.55), shared=0)
    votes[:, :3] = noisy_votes(rows=1500, voters=3, rates=(0.05, 0.1), shared=0)[0]
    vote = sb.learn(np.hstack([votes, 1 - votes]), y, algorithm, random_state=0)
    assert vote.certificate.bound < 0.45
