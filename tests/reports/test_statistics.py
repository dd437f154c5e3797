from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selfbound.reports import statistics
from selfbound.reports.averages import Spread


@pytest.mark.parametrize("seed", range(5))
def test_signed_rank_matches_scipy_without_ties(seed):
    differences = np.random.default_rng(seed).normal(-0.3, 1, 16)
    expected = stats.wilcoxon(differences, method="exact").pvalue
    assert statistics.locate(differences, -np.inf, 0)[1] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_signed_rank_with_ties_and_zeros_matches_all_sign_flips(seed):
    differences = np.random.default_rng(seed).integers(-3, 3, 10)
    signed = differences[differences != 0]
    ranks = stats.rankdata(np.abs(signed))
    sums = np.array(list(product([0, 1], repeat=len(signed)))) @ ranks
    expected = np.mean(sums <= ranks[signed > 0].sum())
    assert statistics.p_below_zero(differences) == pytest.approx(expected)


def test_rounding_noise_is_no_evidence():
    assert statistics.locate(np.full(16, -1e-15), -np.inf, 0)[1] == 1


def test_closeness_is_shown_only_by_small_differences():
    noise = np.random.default_rng(0).normal(size=16)
    assert statistics.locate(0.01 * noise, -0.1, 0.1) == (True, 2 / 2**16)
    assert statistics.locate(0.01 * noise - 0.2, -0.1, 0.1) == (False, 2 / 2**16)
    # No significant difference from zero, yet no evidence of closeness either.
    assert statistics.locate(noise - noise.mean(), -0.1, 0.1)[1] > 0.05


def test_holm_on_a_worked_example():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.6, 0.9]).tolist() == [1, 1]


def test_interval_matches_scipy_and_needs_two_values():
    values = [0.1, 0.4, 0.35, 0.2]
    low, high = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    widths = Spread("interval", 0.1).width([np.std(values, ddof=1), np.nan], [4, 1])
    assert widths == pytest.approx([(high - low) / 2, np.nan], nan_ok=True)


@pytest.mark.parametrize("seed", range(5))
def test_friedman_matches_scipy_with_ties(seed):
    means = pd.DataFrame(np.random.default_rng(seed).integers(0, 4, (12, 5)) / 7)
    expected = stats.friedmanchisquare(*means.to_numpy().T)
    assert statistics.friedman(means) == pytest.approx(tuple(expected))
    assert statistics.friedman(means * 0) == (0, 1)


def test_no_pair_is_separated_unless_friedmans_test_finds_a_difference():
    # One method is always a hair above another, while the rest jump about.
    means = pd.DataFrame(np.random.default_rng(3).random((12, 5)), columns=list("abcde"))
    comparison = statistics.Comparison(means.assign(f=means["a"] + 0.001), 0.05)
    assert comparison.pairs["p_holm"].min() < 0.05 < comparison.friedman[1]
    assert not comparison.pairs["significant"].any()
    assert len(comparison.groups) == 1
    assert "finds no difference" in comparison.verdict


@pytest.mark.parametrize("seed", range(10))
def test_two_methods_share_a_bar_exactly_if_no_test_separates_them(seed):
    rng = np.random.default_rng(seed)
    means = rng.normal(0, rng.uniform(0.1, 2, 7), (16, 7)) + np.arange(7) / 2
    comparison = statistics.Comparison(pd.DataFrame(means, columns=list("abcdefg")), 0.05)
    joined = {frozenset(pair) for group in comparison.groups for pair in combinations(group, 2)}
    alike = comparison.pairs.query("not significant")[["lower", "higher"]].to_numpy()
    assert joined == set(map(frozenset, alike))
    assert 0 < len(joined) < 21


def test_a_solvers_tolerance_is_a_tie():
    gaps = np.array([-0.1, -1e-5, -3e-8, 0, 2e-7, 0.2])
    assert statistics.wins_ties_losses(gaps) == (2, 3, 1)
    means = pd.DataFrame({"a": np.linspace(0.1, 0.5, 16)}).eval("b = a + 1e-8")
    assert statistics.average_ranks(means).tolist() == [1.5, 1.5]
    assert not statistics.Comparison(means, 0.05).pairs["significant"].any()


def test_ranks_share_ties_and_pairs_name_the_lower_method():
    means = pd.DataFrame({"worse": [3, 2, 5.0], "better": [1, 2, 4.0]})
    assert statistics.average_ranks(means).to_dict() == {"better": 3.5 / 3, "worse": 5.5 / 3}
    (test,) = statistics.pairwise_tests(means).itertuples()
    assert (test.lower, test.higher, test.difference, test.p) == ("better", "worse", -1, 0.5)


def test_pareto_front_keeps_equal_points_and_drops_dominated_ones():
    points = [(1, 3), (1, 3), (2, 2), (2, 3), (3, 2)]
    assert statistics.on_pareto_front(points).tolist() == [True, True, True, False, False]
