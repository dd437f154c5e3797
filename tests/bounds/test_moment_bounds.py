import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr
from support.votes import slopes_by_differences

from selfbound.core.bounds import barrier, cbound, markov

BOUNDS = [markov.first_order, markov.tandem, cbound.mcallester, cbound.seeger, cbound.lacasse]
REFERENCE = {
    (0.08065, 0.1987, 0.06495839, 2000): (
        0.42991167,
        0.42617738,
        0.56526988,
        0.52185535,
        0.4460516,
    ),
    (0.03, 0.1, 0.5, 150): (0.37058427, 0.45671925, 0.72315964, 0.59566889, 0.48399250),
    (0, 0, 0, 100): (0.11631016, 0.23262032, 0.59758674, 0.24191939, 0.27709326),
    (0.1, 0, math.log(100), 1000): (0.30427857, 0.65111082, 0.58750307, 0.52067761, 0.56099756),
    (0.2, 0.45, 0, 100): (1.19390843, 1.43397022, 1, 1, 1),
}


@st.composite
def moments(draw):
    """(r, e, KL) with r² ≤ e ≤ r, as every vote has."""
    r = draw(st.floats(0, 1)) ** 2
    return r, r * r + draw(st.floats(0, 1)) * (r - r * r), draw(st.floats(0, 8))


sizes = st.integers(0, 8).map(lambda power: 10**power)


@pytest.mark.parametrize("case", REFERENCE)
def test_reference_values(case):
    e, d, kl, m = case
    values = [bound(e + d / 2, e, kl, m, 0.05).value for bound in BOUNDS]
    assert values == pytest.approx(REFERENCE[case], abs=1e-7)


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("point", [(0.18, 0.08, 0.3), (0.05, 0.045, 2.0), (0.3, 0.1, 1.0)])
def test_slopes(bound, point):
    expected = slopes_by_differences(lambda x: bound(*x, 2000, 0.05).value, point)
    assert bound(*point, 2000, 0.05).slopes == pytest.approx(expected, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("bound", BOUNDS)
@given(moments(), sizes, st.floats(1e-3, 5), st.floats(-300, -1.4))
def test_never_falls_as_kl_rises_or_delta_falls(bound, point, m, more_kl, log_delta):
    r, e, kl = point
    value = bound(r, e, kl, m, 0.05).value
    assert bound(r, e, kl + more_kl, m, 0.05).value >= value - 1e-12
    assert bound(r, e, kl, m, 10**log_delta).value >= value - 1e-12


@pytest.mark.parametrize("bound", BOUNDS)
@given(moments(), moments(), sizes)
def test_is_concave_as_the_exact_solver_needs(bound, one, other, m):
    middle = (np.array(one) + other) / 2
    ends = [bound(*point, m, 0.05).value for point in (one, other)]
    assert bound(*middle, m, 0.05).value >= np.mean(ends) - 1e-9


@pytest.mark.parametrize("bound", BOUNDS)
def test_nan_never_becomes_a_number(bound):
    assert math.isnan(bound(math.nan, math.nan, 0.1, 100, 0.05).value)
    assert math.isnan(bound(0.1, 0.05, math.nan, 100, 0.05).value)


def brute_force_lacasse(seen, radius):
    """The definition, searched on a grid that closes in on its best point."""
    (e, d, _), width, best = seen, 0.5, 0.0
    for _ in range(25):
        grid = np.linspace(-width, width, 161)
        es, ds = np.meshgrid(np.clip(e + grid, 0, 1), np.clip(d + grid, 0, 0.4999))
        kl = rel_entr(seen[0], es) + rel_entr(seen[1], ds) + rel_entr(seen[2], 1 - es - ds)
        allowed = (kl <= radius) & (ds <= 2 * np.sqrt(np.minimum(es, 0.25)) - 2 * es)
        values = np.where(allowed, 1 - (1 - 2 * es - ds) ** 2 / (1 - 2 * ds), 0)
        e, d, best = es.flat[values.argmax()], ds.flat[values.argmax()], max(best, values.max())
        width *= 0.6
    return best


@pytest.mark.parametrize(("e", "d", "kl", "m"), [*list(REFERENCE)[:4], (0.1, 0.4, 0.2, 3000)])
def test_lacasse_is_the_supremum_of_its_definition(e, d, kl, m):
    expected = brute_force_lacasse((e, d, 1 - e - d), cbound.lacasse_radius(kl, m, 0.05))
    assert 0 <= cbound.lacasse(e + d / 2, e, kl, m, 0.05).value - expected < 1e-6


@pytest.mark.parametrize(
    ("r", "e", "m"), [(0.18, 0.08, 2000), (0.08, 0.03, 150), (0.02, 0.004, 664)]
)
def test_the_papers_bisection_finds_the_closed_forms_worst_case(r, e, m):
    pytest.importorskip("cvxpy")
    from selfbound.core.learners.bisection import bisect_worst_outcomes

    seen, radius = cbound.pair_outcomes(r, e), cbound.lacasse_radius(0.3, m, 0.05)
    worst = cbound.worst_outcomes(seen, radius)
    assert bisect_worst_outcomes(seen, radius) == pytest.approx(worst, abs=2e-3)
    assert bisect_worst_outcomes(seen, radius, width=1e-5) == pytest.approx(worst, abs=5e-5)


def test_algorithm_3_descends_the_certificate():
    arguments = (0.18, 0.08, 0.3, 2000, 0.05)
    slopes = np.array(barrier.lacasse_objective(*arguments, cbound.worst_outcomes).slopes)
    slopes[0] -= 2 * barrier.log_barrier(2 * 0.18 - 1)[1]
    ratios = slopes / cbound.lacasse(*arguments).slopes
    assert ratios.min() > 0
    assert ratios == pytest.approx(ratios[0], rel=1e-6)


@pytest.mark.parametrize("x", [-0.3, -1e-4, 0.2])
def test_the_barrier_is_smooth(x):
    (expected,) = slopes_by_differences(lambda v: barrier.log_barrier(v[0])[0], [x], 1e-9)
    assert barrier.log_barrier(x)[1] == pytest.approx(expected, rel=1e-4)
