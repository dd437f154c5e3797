import numpy as np
import pytest
from scipy.stats import beta, binom

import selfbound as sb
from selfbound.errors import InputError


def chance_of_success(m, target, error, delta):
    counts = np.arange(m)
    return binom.pmf(counts, m, error) @ (beta.ppf(1 - delta, counts + 1, m - counts) <= target)


@pytest.mark.parametrize(
    ("target", "error", "delta", "chance"),
    [(0.05, 0.03, 0.05, 0.8), (0.3, 0.2, 0.01, 0.5), (0.1, 0.02, 0.05, 0.95), (0.05, 0, 0.05, 0.8)],
)
def test_it_is_the_first_size_that_succeeds_often_enough(target, error, delta, chance):
    m = sb.rows_needed(target, error, delta=delta, chance=chance)
    assert chance_of_success(m, target, error, delta) >= chance
    smaller = range(max(1, m - 60), m)
    assert max(chance_of_success(size, target, error, delta) for size in smaller) < chance


def test_extremes_are_answered():
    assert sb.rows_needed(0.05, 0, delta=1e-300) == np.ceil(np.log(1e-300) / np.log(0.95))
    assert sb.rows_needed(0.0501, 0.05) == pytest.approx(2.486**2 * 0.0475 / 1e-8, rel=0.01)


@pytest.mark.parametrize(
    "arguments",
    [
        *[{"target": value} for value in (0.03, 0, 5, np.nan, "5%")],
        *[{"delta": value} for value in (0, 1, 5)],
        *[{"chance": value} for value in (0, 1)],
        {"expected_error": -0.1},
        {"target": 1e-14, "expected_error": 0},
    ],
)
def test_impossible_plans_are_refused(arguments):
    with pytest.raises(InputError):
        sb.rows_needed(**{"target": 0.05, "expected_error": 0.03} | arguments)
