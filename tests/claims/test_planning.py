"""Plans against binomial sums, and against simulated studies."""

import numpy as np
import pytest
from scipy.stats import binom

import selfbound as sb
from selfbound.errors import InputError


def chances_of_success(sizes, target, error, delta):
    counts = np.arange(int(target * max(sizes)) + 1)[:, None]
    certifies = binom.cdf(counts, sizes, target) <= delta
    return np.sum(binom.pmf(counts, sizes, error) * certifies, axis=0)


@pytest.mark.parametrize(
    ("target", "error", "delta", "chance"),
    [
        *[(0.05, 0.03, 0.05, 0.8), (0.3, 0.2, 0.01, 0.5), (0.1, 0.02, 0.05, 0.95)],
        *[(0.05, 0, 0.05, 0.8), (0.5, 0.4, 0.6, 0.9), (0.2, 0.15, 0.05, 0.2), (0.9, 0.5, 0.1, 0.9)],
    ],
)
def test_it_is_the_first_size_from_which_on_it_succeeds_often_enough(target, error, delta, chance):
    m = sb.rows_needed(target, error, delta=delta, chance=chance)
    chances = chances_of_success(np.arange(m - 1, 3 * m + 100), target, error, delta)
    assert chances[0] < chance <= chances[1:].min()
    assert sb.plan(target, expected=error, delta=delta, chance=chance).rows == m


@pytest.mark.parametrize(("expected", "prevalence"), [(0.96, 0.1), (1, 0.3), (0.98, 1)])
def test_a_sensitivity_allows_for_the_luck_of_drawing_positives(expected, prevalence):
    study = sb.plan(sensitivity=0.9, expected=expected, prevalence=prevalence)
    positives = np.arange(4 * study.positives)
    given = chances_of_success(positives, 0.1, 1 - expected, 0.05 / 4)
    assert given[study.positives - 1] < 0.8 <= given[study.positives :].min()
    sizes = np.arange(study.rows, 2 * study.rows, 7)
    chances = binom.pmf(positives, sizes[:, None], prevalence) @ given
    assert chances.min() >= 0.8 and chances[0] < 0.9
    assert f"{study.positives} positive rows, or {study.rows:,} rows" in str(study)


def test_planned_studies_succeed_as_often_as_promised():
    study = sb.plan(sensitivity=0.8, expected=0.92, prevalence=0.2)
    rng, successes = np.random.default_rng(0), 0
    for _ in range(400):
        y = rng.random(study.rows) < 0.2
        said = y ^ (rng.random(study.rows) < 0.08)
        successes += sb.certify(said[:, None], y, positive=True).claims[1]["bound"] >= 0.8
    assert 0.8 <= successes / 400 < 0.92


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({}, "either error or sensitivity"),
        ({"error": 0.99, "sensitivity": 0.9}, "either error or sensitivity"),
        ({"error": 0.99, "prevalence": 0.1}, "prevalence is for a sensitivity"),
        ({"sensitivity": 0.96}, "more than the true sensitivity"),
        ({"sensitivity": 0.9, "prevalence": 10}, "0.1 for 10%"),
        ({"sensitivity": 0.9, "prevalence": 0}, "above 0"),
        ({"sensitivity": "90%"}, "must be numbers"),
    ],
)
def test_a_plan_names_what_is_wrong(asked, cause):
    with pytest.raises(InputError, match=cause):
        sb.plan(expected=0.95, **asked)


def test_extremes_are_answered():
    assert sb.rows_needed(0.05, 0, delta=1e-90) == np.ceil(np.log(1e-90) / np.log(0.95))
    assert sb.rows_needed(0.0501, 0.05) == pytest.approx(2.486**2 * 0.0475 / 1e-8, rel=0.01)


@pytest.mark.parametrize(
    "arguments",
    [
        *[{"target": value} for value in (0.03, 0, 5, np.nan, "5%")],
        *[{"delta": value} for value in (0, 1e-300, 1, 5)],
        *[{"chance": value} for value in (0, 1)],
        {"expected_error": -0.1},
        {"target": 1e-14, "expected_error": 0},
    ],
)
def test_impossible_plans_are_refused(arguments):
    with pytest.raises(InputError):
        sb.rows_needed(**{"target": 0.05, "expected_error": 0.03} | arguments)
