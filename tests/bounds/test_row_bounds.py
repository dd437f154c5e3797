import mpmath as mp
import numpy as np
import pytest
from scipy import stats
from support.votes import OUT_OF_BAG, VOTES, WEIGHTS, Y, slopes_by_differences

from selfbound.core.bounds import cantelli, counting, dirichlet, margin, plurality
from selfbound.core.bounds.kl import categorical_kl, upper_limit
from selfbound.core.votes.sample import Sample

WRONG_MASS = (VOTES != 0) @ WEIGHTS
ONES = np.ones(5)


def near(value):
    return pytest.approx(value, abs=1e-8)


def mean_tail(k, gamma):
    return dirichlet.tail(k * (1 - WRONG_MASS).clip(0), k * WRONG_MASS, gamma).mean()


def test_beta_tail_reference_values():
    a, b = np.array([3.0]), np.array([2.0])
    assert dirichlet.tail(a, b, 0) == near(0.3125)
    assert dirichlet.tail(a, b, 0.1) == near(4 * 0.6**3 - 3 * 0.6**4)
    assert np.concatenate(dirichlet.tail_slopes(a, b, 0)) == near([-0.15410849, 0.19528869])
    assert dirichlet.tail(np.array([0.0, 2.0]), np.array([2.0, 0.0]), 0.1).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("a", "b", "gamma"), [(1e-3, 0.02, 0), (0.7, 9, 0.1), (300, 260, 0.02), (90, 4, 0.2)]
)
def test_beta_tail_slopes_agree_with_mpmath(a, b, gamma):
    with mp.workdps(40):
        expected = [
            float(
                mp.diff(lambda a, b: mp.betainc(a, b, 0, 0.5 + gamma, regularized=True), (a, b), n)
            )
            for n in ((1, 0), (0, 1))
        ]
    slopes = dirichlet.tail_slopes(np.array([a]), np.array([b]), gamma)
    assert np.concatenate(slopes) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("k", [1e-3, 1, 40, 260, 1e4, 1e8])
def test_divergence_keeps_its_precision_at_every_concentration(k):
    alpha, beta = k * WEIGHTS, np.array([1, 0.5, 2, 1, 3])
    with mp.workdps(50):
        a = [mp.mpf(x) for x in alpha]
        expected = mp.loggamma(sum(a)) - mp.loggamma(beta.sum())
        for x, b in zip(a, beta, strict=True):
            expected += (
                mp.loggamma(b) - mp.loggamma(x) + (x - b) * (mp.psi(0, x) - mp.psi(0, sum(a)))
            )
    value, (gradient,) = dirichlet.divergence(alpha, beta)
    assert value == pytest.approx(float(expected), rel=1e-12)
    by_logs = slopes_by_differences(
        lambda z: dirichlet.divergence(np.exp(z), beta)[0], np.log(alpha)
    )
    assert alpha * gradient == pytest.approx(by_logs, rel=1e-5, abs=1e-6)


def test_margin_reference_values():
    assert dirichlet.divergence(40 * WEIGHTS, ONES).value == near(2.91718391)
    assert dirichlet.divergence(40 * WEIGHTS, ONES / 2).value == near(4.31770670)
    cost, loss = dirichlet.divergence(400 * WEIGHTS, ONES).value, mean_tail(400, 0.05)
    assert (cost, loss) == near((7.34725957, 0.12150258))
    assert dirichlet.margin_floor(400, 0.05).value == near(0.97745295)
    assert margin.ratio_form(loss, cost, 400, 0.05, 2000, 0.005) == near(0.17238592)
    assert margin.additive_form(loss, cost, 400, 0.05, 2000, 0.005) == near(0.30315942)
    errors = [margin.margin_errors(WRONG_MASS, gamma).mean() for gamma in (0, 0.1, 0.12)]
    assert errors[:2] == near([0.09, 0.25])
    assert margin.count_form(errors[2], cost, 400, 0.12, 2000, 0.005) == near(0.42375050)
    assert margin.gao_zhou(0.05, 0.25, 50, 50000, 0.05) == near(0.16420582)
    assert margin.biggs_guedj_plus(0.05, 0.25, 50, 50000, 0.005) == near(0.11767167)


def test_gao_zhou_needs_a_margin_above_its_threshold():
    assert margin.gao_zhou(0.0, 0.44, 10, 10**7, 0.05) == 1
    assert margin.gao_zhou(0.0, 0.45, 10, 10**7, 0.05) < 0.01


@pytest.mark.parametrize(
    ("k", "gamma", "grid", "expected"), [(40, 0, 1, 0.14207774), (400, 0.05, 10, 0.08961539)]
)
def test_plurality_reference_values(k, gamma, grid, expected):
    masses = k * np.stack([(c == VOTES) @ WEIGHTS for c in range(3)], axis=1)
    loss = plurality.plurality_loss(masses[:, 0], masses[:, 1:], gamma).mean()
    cost = dirichlet.divergence(k * WEIGHTS, ONES).value
    assert margin.ratio_form(loss, cost, k, gamma, 2000, 0.05 / grid, 3) == near(expected)


@pytest.mark.parametrize("masses", [(8, 6, 5, 1), (0.3, 0.2, 0.4, 0.1), (900, 560, 580, 2)])
def test_plurality_loss_is_just_above_mpmath(masses):
    own, *rivals = masses

    def wins(x):
        below = mp.fprod(mp.gammainc(a, 0, x / 1.5, regularized=True) for a in rivals)
        return below * mp.exp((own - 1) * mp.log(x) - x - mp.loggamma(own))

    expected = 1 - float(mp.quad(wins, [0, 0.8 * own, own, 1.2 * own, 2 * own + 60]))
    (loss,) = plurality.plurality_loss(np.array([own * 1.0]), np.array([rivals], float), 0.1)
    assert 0 <= loss - expected < 1e-9
    if own == 8:
        assert loss == near(0.69856246)


def test_counting_reference_values():
    assert counting.holdout(100, 2000, 0.05) == near(0.05877031)
    assert counting.sparse(100, 3, 80, 2000, 0.05) == near(0.08343668)
    # Without errors, kl(0‖p) = −ln(1 − p).
    assert counting.single_draw(0, 3.0, 100, 0.05) == near(1 - (np.exp(3) * 20 / 0.05) ** -0.01)
    assert counting.holdout(7, 7, 0.05) == 1
    assert (
        counting.single_draw(0, np.nan, 100, 0.05) == counting.single_draw(0, -np.inf, 9, 0.05) == 1
    )


@pytest.mark.parametrize("delta", [0.999, 0.5, 0.05, 1e-12, 1e-90, 1e-300])
@pytest.mark.parametrize(("errors", "m"), [(0, 1), (0, 10**9), (3, 40), (39, 40), (60, 10**6)])
def test_holdout_leaves_at_most_delta_in_the_binomial_tail(errors, m, delta):
    with mp.workdps(60):
        p = mp.mpf(counting.holdout(errors, m, delta))
        tail = sum(mp.binomial(m, k) * p**k * (1 - p) ** (m - k) for k in range(errors + 1))
    assert tail <= delta
    if delta >= 1e-12 and p < 0.999:
        assert tail > 0.999 * delta


def test_draws_follow_the_dirichlet_law_and_survive_tiny_parameters():
    rng, alpha = np.random.default_rng(0), np.array([0.3, 2.0, 5.0])
    logs = np.array([dirichlet.draw_log_weights(alpha, rng) for _ in range(1500)])
    assert stats.kstest(np.exp(logs[:, 0]), stats.beta(0.3, 7).cdf).pvalue > 0.01
    weights, prior = np.exp(logs[0]), np.array([1.0, 0.5, 2.0])
    expected = stats.dirichlet.logpdf(weights, alpha) - stats.dirichlet.logpdf(weights, prior)
    assert dirichlet.log_density_ratio(logs[0], alpha, prior) == near(expected)
    assert np.isfinite(dirichlet.draw_log_weights(np.full(9, 1e-6), rng)).all()


def pair_statistics(mask):
    pairs = Sample(VOTES, Y, oob_mask=mask).pairs
    forms = [WEIGHTS @ form @ WEIGHTS for form in pairs.cantelli_forms(variances=True)]
    statistics = np.array([pairs.errors @ WEIGHTS, *forms])
    return statistics, categorical_kl(WEIGHTS, ONES / 5), pairs.fewest_single, pairs.fewest_paired


@pytest.mark.parametrize(
    ("mask", "expected"), [(None, (0.50299814, 0.44889043)), (OUT_OF_BAG, (0.58885405, 0.50095653))]
)
def test_split_kl_reference_values_and_best_offset(mask, expected):
    def at(offset):
        return cantelli.split_kl(*pair_statistics(mask), 0.05, offset).bound.value

    assert (at(0.1), at(-0.1)) == near(expected)
    assert at(None) <= min(map(at, np.linspace(-0.5, 0.4, 46))) + 1e-15


@pytest.mark.parametrize("bound", [cantelli.cctnd, cantelli.split_kl, cantelli.ccpbb])
@pytest.mark.parametrize(
    "point", [(0.18, 0.13, 0.1, 0.1, 0.08, 0.01), (0.3, 0.1, 0.4, 0.08, 0.2, 0.03)]
)
def test_cantelli_slopes(bound, point):
    def value(x):
        return bound(x[:-1], x[-1], 9000, 5000, 0.05).bound.value

    by_statistics, by_kl = bound(np.array(point), 0.4, 9000, 5000, 0.05).bound.slopes
    assert [*by_statistics, by_kl] == pytest.approx(
        slopes_by_differences(value, [*point, 0.4]), rel=1e-5, abs=1e-7
    )


def test_huge_concentrations_cannot_certify_coin_flips():
    k, weights = dirichlet.MAX_CONCENTRATION, np.full(10, 0.1)
    assert (
        upper_limit(0, dirichlet.divergence(k * weights, np.ones(10)).value, 100, 0.05).value > 0.5
    )
