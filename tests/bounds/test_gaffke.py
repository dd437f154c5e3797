"""Gaffke's bound against reference values, simulation and the verifier's own copy."""

import numpy as np
import pytest
from scipy.stats import beta

from selfbound.core.bounds.gaffke import gaffke
from selfbound.core.bounds.kl import kl_upper
from selfbound.core.verification.dirichlet_mean import chance_above

DOZEN = [0, 0, 1 / 6, 0, 1 / 2, 0, 1 / 3, 1, 0, 0, 1 / 6, 0]


def tallied(values):
    return np.unique(np.array(values, dtype=float), return_counts=True)


@pytest.mark.parametrize(
    ("values", "delta", "expected"),
    [
        ([0.25], 0.05, 0.9625000000),
        ([0] * 20, 0.05, 0.1391083407),
        ([1] * 3 + [0] * 37, 0.05, 0.1825868500),
        (DOZEN, 0.05, 0.4184487599),
        (DOZEN, 1e-6, 0.7965723986),
        ([0.1] * 50, 0.05, 0.1523395712),
        (np.arange(100) / 400, 0.05, 0.1525065307),
        ([0] * 900 + [0.5] * 80 + [1] * 20, 0.01, 0.0760624368),
    ],
)
def test_reference_values(values, delta, expected):
    assert gaffke(*tallied(values), delta) == pytest.approx(expected, abs=1e-9)
    assert chance_above(*tallied(values), expected)[0] == pytest.approx(delta, rel=1e-7)


def test_it_is_the_quantile_of_a_dirichlet_mean():
    draws = np.random.default_rng(0).dirichlet(np.ones(13), 200_000) @ [1, *DOZEN]
    assert np.mean(draws > gaffke(*tallied(DOZEN), 0.1)) == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize("n", [100, 101, 2000, 100_000])
@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-12])
def test_one_value_beside_ones_gives_a_stretched_beta_quantile(n, delta):
    values, counts = np.array([0.3, 1.0]), np.array([n - 7, 7])
    exact = 0.3 + 0.7 * beta.isf(delta, 8, n - 7)
    assert exact <= gaffke(values, counts, delta) <= exact + 1e-9
    least, most = chance_above(values, counts, exact)
    assert least == pytest.approx(delta, rel=1e-6) == most


@pytest.mark.parametrize("seed", range(30))
def test_the_verifier_confirms_it_and_it_beats_the_kl_bound(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 20, int(10 ** rng.uniform(0.5, 4)))
    rates = np.append(rng.binomial(sizes, rng.beta(0.5, 1, len(sizes))) / sizes, 0.5)
    delta = 10 ** rng.uniform(-8, -0.3)
    bound = gaffke(*tallied(rates), delta)
    assert bound <= kl_upper(rates.mean(), -np.log(delta) / len(rates)).value + 1e-12
    assert chance_above(*tallied(rates), bound)[1] <= delta
    assert chance_above(*tallied(rates), bound - 1e-8)[0] > delta


def test_very_many_values_are_rounded_up():
    values, counts = tallied(np.random.default_rng(0).random(5000))
    bound = gaffke(values, counts, 0.05)
    assert chance_above(values, counts, bound)[1] < 0.05
    assert chance_above(values, counts, bound - 1 / 4096)[0] > 0.05
