import math

import mpmath as mp
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.votes import slopes_by_differences

from selfbound.core.bounds.kl import kl_lower, kl_upper, pooled_limit


def exact_inverse(q, budget, end):
    with mp.workdps(60):
        q, inner, outer = mp.mpf(q), mp.mpf(q), mp.mpf(end)
        for _ in range(170):
            p = (inner + outer) / 2
            if p in (0, 1):
                break
            kl = sum(a * mp.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)
            inner, outer = (p, outer) if kl <= budget else (inner, p)
        return inner


rates = st.one_of(
    st.floats(0, 1),
    st.floats(-30, 0).map(lambda x: 10**x),
    st.floats(-16, 0).map(lambda x: 1 - 10**x),
)
budgets = st.floats(-12, 3).map(lambda x: 10**x)


@given(rates, budgets)
@example(0.0, 1e-12)
@example(1.0, 0.1)
@example(5e-324, 700.0)
@example(1 - 2**-53, 1e-9)
@example(0.30000000000001087, 21.87873323264608)  # the start lies one step below 1
def test_inverses_are_close_and_on_the_safe_side(q, budget):
    assert 0 <= kl_upper(q, budget).value - exact_inverse(q, budget, 1) < 1e-13
    assert 0 <= exact_inverse(q, budget, 0) - kl_lower(q, budget).value < 1e-13


def test_reference_values():
    assert kl_upper(0.1, 0.05).value == pytest.approx(0.22007860, abs=1e-8)
    assert kl_lower(0.1, 0.05).value == pytest.approx(0.03127840, abs=1e-8)
    assert kl_upper(0, 0.05).value == pytest.approx(0.04877058, abs=1e-8)
    halves = pooled_limit([0.10, 0.12], [3, 5], [1000, 1001], 0.05)
    assert halves.value == pytest.approx(0.16236832, abs=1e-8)


@pytest.mark.parametrize("inverse", [kl_upper, kl_lower])
@pytest.mark.parametrize("point", [(0.1, 0.05), (0.7, 0.3), (0.01, 0.002)])
def test_slopes(inverse, point):
    expected = slopes_by_differences(lambda x: inverse(*x).value, point, 1e-7)
    assert inverse(*point).slopes == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("inverse", [kl_upper, kl_lower])
def test_the_ends_have_finite_slopes_and_nan_stays_nan(inverse):
    assert all(math.isfinite(s) for q in (0.0, 1.0) for s in inverse(q, 0.05).slopes)
    assert math.isnan(inverse(math.nan, 0.05).value)
    assert math.isnan(inverse(0.1, math.nan).value)
