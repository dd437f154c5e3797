"""Ranks and tests for comparing methods over tasks, from a mean for each task and method.

Friedman's test comes first (Demšar 2006). Pairs are then told apart by signed-rank tests with
Holm's correction, and not by their average ranks, which depend on the other methods (Benavoli,
Corani and Mangili 2016).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Means that agree to this many decimals tie: solvers of one problem differ by less.
TIE_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Comparison:
    """The one verdict that every table and figure shows. ``means`` has a row for each task."""

    means: pd.DataFrame
    level: float

    @cached_property
    def friedman(self) -> tuple[float, float] | None:
        """χ² and its p-value; None for two methods, which their signed-rank test compares."""
        return friedman(self.means) if self.means.shape[1] > 2 else None

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`pairwise_tests`, and whether each is ``significant``."""
        tests = pairwise_tests(self.means)
        return tests.assign(significant=(tests["p_holm"] < self.level) & self._any_differ)

    @cached_property
    def ranks(self) -> pd.Series:
        return average_ranks(self.means)

    @property
    def groups(self) -> list[list[str]]:
        """Sets of methods, by rank. Two methods share one exactly if they do not differ."""
        apart = self.pairs.loc[self.pairs["significant"], ["lower", "higher"]].to_numpy()
        return alike_groups(list(self.ranks.index), set(map(frozenset, apart)))

    @property
    def verdict(self) -> str:
        n_tasks, n_methods = self.means.shape
        n_pairs, n_apart = comb(n_methods, 2), self.pairs["significant"].sum()
        if self.friedman is None:
            found = "separates" if n_apart else "does not separate"
            text = f"The signed-rank test {found} the two methods (p = {self.pairs['p'][0]:.2g})."
        elif not self._any_differ:
            text = f"Friedman's test finds no difference {self._figures}, so no pair is separated."
        else:
            link = "and" if n_apart else "but"
            text = (
                f"Friedman's test finds a difference {self._figures}, {link} "
                f"signed-rank tests with Holm's correction separate {n_apart or 'none'} of the "
                f"{n_pairs} pairs."
            )
        if n_pairs * 2.0 ** (1 - n_tasks) >= self.level:
            text += f" {n_tasks} tasks are too few to separate a pair, however far apart."
        return text

    @property
    def _any_differ(self) -> bool:
        return self.friedman is None or self.friedman[1] < self.level

    @property
    def _figures(self) -> str:
        return "(χ² = {:.1f}, p = {:.2g})".format(*self.friedman or ())


def friedman(task_means: pd.DataFrame) -> tuple[float, float]:
    """Friedman's χ², corrected for ties, and its asymptotic p-value."""
    from scipy.special import chdtrc

    freedom = task_means.shape[1] - 1
    centred = _ranks(task_means) - 1 - freedom / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = freedom * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum()
    return float(statistic), float(chdtrc(freedom, statistic))


def p_below_zero(differences: ArrayLike) -> float:
    """The one-sided p-value of Wilcoxon's signed-rank test; zeros are dropped.

    It is exact with ties too. Test risks often tie, and SciPy then approximates or resamples.
    """
    values = np.asarray(differences, dtype=float)
    signed = values[values.round(TIE_DECIMALS) != 0]
    sizes = np.abs(signed).round(10)  # equal fractions may differ in their last bits
    ordered = np.sort(sizes)
    doubled_ranks = ordered.searchsorted(sizes, "left") + ordered.searchsorted(sizes, "right") + 1
    chance_of_sum = np.zeros(doubled_ranks.sum() + 1)
    chance_of_sum[0] = 1
    for rank in doubled_ranks:
        chance_of_sum[rank:] += chance_of_sum[:-rank].copy()
        chance_of_sum /= 2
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


def wins_ties_losses(differences: ArrayLike) -> tuple[int, int, int]:
    """How many differences are below zero, zero, and above it: the lower number wins."""
    signs = np.sign(np.asarray(differences, dtype=float).round(TIE_DECIMALS))
    return int((signs < 0).sum()), int((signs == 0).sum()), int((signs > 0).sum())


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
    ranks = pd.DataFrame(_ranks(task_means), columns=task_means.columns)
    return ranks.mean().sort_values(kind="stable")


def alike_groups(names: list[str], apart: set[frozenset[str]]) -> list[list[str]]:
    """Groups with no pair in ``apart``, which between them hold every other pair."""
    groups: list[list[str]] = []
    for start, end in combinations(range(len(names)), 2):
        group = [names[start], names[end]]
        if frozenset(group) in apart or any(set(group) <= set(known) for known in groups):
            continue
        for name in sorted(names, key=lambda name: abs(names.index(name) - end)):
            if name not in group and apart.isdisjoint(frozenset([name, each]) for each in group):
                group.append(name)
        groups.append(sorted(group, key=names.index))
    return groups


def on_pareto_front(points: ArrayLike) -> np.ndarray:
    """Whether no other row is as low in every column and lower in one."""
    values = np.asarray(points, dtype=float)
    gaps = (values - values[:, None]).round(TIE_DECIMALS)
    return np.asarray(~((gaps <= 0).all(axis=2) & (gaps < 0).any(axis=2)).any(axis=1))


def _ranks(task_means: pd.DataFrame) -> np.ndarray:
    """Within each row; ties share their ranks."""
    values = task_means.to_numpy(dtype=float)
    signs = np.sign((values[:, :, None] - values[:, None, :]).round(TIE_DECIMALS))
    return np.asarray((signs.sum(axis=2) + values.shape[1] + 1) / 2)
