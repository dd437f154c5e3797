"""The verifier's own arithmetic, against definitions and reference values."""

import mpmath
import pytest

from selfbound.core.verification import precise
from selfbound.core.verification.precise import mp


def test_reference_values():
    assert precise.upper(0.1, 0.05) == pytest.approx(0.22007860, abs=1e-8)
    assert precise.lower(0.1, 0.05) == pytest.approx(0.03127840, abs=1e-8)
    assert precise.binomial_limit(100, 2000, mp.mpf(0.05)) == pytest.approx(0.05877031, abs=1e-8)
    assert precise.beta_cdf(200, 200, 0.55) == pytest.approx(0.97745295, abs=1e-8)
    theta = [0.3, 0.25, 0.2, 0.15, 0.1]
    assert precise.categorical_kl(theta, [1] * 5) == pytest.approx(0.06495839, abs=1e-8)
    alpha = [40 * weight for weight in theta]
    assert precise.dirichlet_kl(alpha, [0.5] * 5) == pytest.approx(4.31770670, abs=1e-8)


@pytest.mark.parametrize(
    ("a", "b", "x"), [(3, 2, 0.5), (1e-3, 5, 0.2), (40, 0.5, 0.99), (9, 9, 0.7)]
)
def test_beta_cdf_is_mpmaths_where_that_converges(a, b, x):
    assert abs(precise.beta_cdf(a, b, x) - mp.betainc(a, b, 0, x, regularized=True)) < 1e-27


def test_a_rate_that_is_rounding_noise_has_the_lower_limit_0():
    assert precise.lower(1e-17, 0.1) == precise.lower(0, 0.1) == 0


def test_beta_cdf_is_symmetric_at_the_largest_concentration():
    assert abs(precise.beta_cdf(5e7, 5e7, 0.5) - 0.5) < 1e-25


@pytest.mark.parametrize(("errors", "m", "delta"), [(0, 1, 0.5), (7, 40, 0.999), (3, 90, 1e-30)])
def test_binomial_limit_has_the_stated_tail(errors, m, delta):
    p = precise.binomial_limit(errors, m, mp.mpf(delta))
    tail = mp.fsum(mp.binomial(m, k) * p**k * (1 - p) ** (m - k) for k in range(errors + 1))
    assert 1 - 1e-15 < tail / delta < 1 + mp.mpf(1e-25)


def test_the_callers_precision_is_left_alone():
    assert precise.mp is not mpmath.mp
