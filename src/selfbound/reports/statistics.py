"""Intervals, paired tests and ranks for comparing methods over tasks (Demšar 2006)."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

# Differences beyond this many decimals are rounding, and must count as ties.
_DECIMALS = 10


def p_below_zero(differences: ArrayLike) -> float:
    """The one-sided p-value of Wilcoxon's signed-rank test; zeros are dropped.

    It is exact with ties too. Test risks often tie, and SciPy then approximates or resamples.
    """
    rounded = np.asarray(differences).round(_DECIMALS)
    signed = rounded[rounded != 0]
    doubled_ranks = np.rint(2 * stats.rankdata(np.abs(signed))).astype(int)
    chance_of_sum = np.ones(1)
    for rank in doubled_ranks:
        chance_of_sum = (np.pad(chance_of_sum, (0, rank)) + np.pad(chance_of_sum, (rank, 0))) / 2
    return float(chance_of_sum[: doubled_ranks[signed > 0].sum() + 1].sum())


def locate(differences: ArrayLike, low: float, high: float) -> tuple[bool, float]:
    """Whether the differences lean inside (low, high) or outside, and the two-sided p-value.

    With (−∞, 0) this is the usual signed-rank test; with two finite ends, a test of equivalence.
    """
    values = np.asarray(differences, dtype=float)
    excesses = [e for e in (values - high, low - values) if np.isfinite(e).all()]
    p_inside = max(p_below_zero(excess) for excess in excesses)
    p_outside = min(p_below_zero(-excess) for excess in excesses)
    return p_inside < p_outside, min(1.0, 2 * min(p_inside, p_outside))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values, in the order given."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(raw.size, 0, -1))
    return np.minimum(adjusted, 1)


def pairwise_tests(task_means: pd.DataFrame) -> pd.DataFrame:
    """Test every pair of columns over the rows; the one that leans lower is named first."""
    rows = []
    for first, second in combinations(task_means.columns, 2):
        first_is_lower, p = locate(task_means[first] - task_means[second], -np.inf, 0)
        lower, higher = (first, second) if first_is_lower else (second, first)
        rows.append((lower, higher, (task_means[lower] - task_means[higher]).mean(), p))
    tests = pd.DataFrame(rows, columns=["lower", "higher", "difference", "p"])
    return tests.assign(p_holm=holm(tests["p"]))


def average_ranks(task_means: pd.DataFrame) -> pd.Series:
    """Each column's mean rank over the rows, best (lowest) first."""
    return task_means.round(_DECIMALS).rank(axis="columns").mean().sort_values(kind="stable")


def critical_difference(n_methods: int, n_tasks: int, level: float) -> float:
    """The gap in average rank beyond which Nemenyi's test separates two methods."""
    spread = stats.studentized_range.ppf(1 - level, n_methods, np.inf) / np.sqrt(2)
    return float(spread * np.sqrt(n_methods * (n_methods + 1) / (6 * n_tasks)))


def cliques(sorted_ranks: ArrayLike, difference: float) -> list[tuple[int, int]]:
    """The first and last index of each largest group whose ranks lie within ``difference``."""
    ranks = np.asarray(sorted_ranks)
    ends = np.searchsorted(ranks, ranks + difference, side="right") - 1
    starts = np.flatnonzero(np.diff(ends, prepend=-1))
    return [(int(start), int(ends[start])) for start in starts if ends[start] > start]


def on_pareto_front(points: ArrayLike) -> np.ndarray:
    """Whether no other row is as low in every column and lower in one."""
    values = np.asarray(points).round(_DECIMALS)
    beaten = [np.any(np.all(values <= row, 1) & np.any(values < row, 1)) for row in values]
    return np.logical_not(beaten)
