"""Chebyshev-Cantelli bounds, E(W − μ)²/(½ − μ)² (Wu et al. 2021; Wu and Seldin 2022).

Each takes a vector of ``STATISTICS`` and minimises over the offset μ. The slopes are in that
vector and in KL. ``single`` and ``paired`` count the fewest rows that any voter, and any pair of
voters, was tested on.
"""

from collections.abc import Callable
from math import log
from typing import Any, NamedTuple

import numpy as np

from selfbound.core.bounds.kl import lower_limit, upper_limit
from selfbound.core.bounds.values import Array, Bound

# The last three are the weighted means over pairs of the unbiased t(1 − t), d(1 − d) and t·d,
# for a pair's rates t of joint errors and d of disagreements.
STATISTICS = (
    "gibbs_risk",
    "joint_error",
    "disagreement",
    "joint_variance",
    "disagreement_variance",
    "cross_moment",
)
_GIBBS, _JOINT, _SPLIT = np.eye(len(STATISTICS))[:3]

_OFFSETS = np.arange(-20, 20) / 40
_VARIANCE_GRID = 2.0 ** (-np.arange(2, 18) / 2)
_BENNETT_GRID = 2.0 ** (-np.arange(-4, 20) / 2)


def pair_forms(t: Any, d: Any, unbiased: Any) -> list[Any]:
    """The matrices, arrays or tensors, whose quadratic forms are the statistics after the first."""
    return [t, d, unbiased * t * (1 - t), unbiased * d * (1 - d), unbiased * t * d]


class OffsetBound(NamedTuple):
    bound: Bound
    offset: float


CantelliBound = Callable[[Array, float, int, int, float], OffsetBound]


def _limit(limit: Bound, direction: Array, voters: int) -> Array:
    """A limit on one statistic as a vector [value, slopes in the statistics, slope in KL]."""
    return np.array([limit.value, *(limit.slopes[0] * direction), voters * limit.slopes[1]])


def _at_offset(joint: Array, gibbs: Array, offset: float) -> OffsetBound:
    vector = (joint - 2 * offset * gibbs) / (0.5 - offset) ** 2
    value = float(vector[0] + (offset / (0.5 - offset)) ** 2)
    return OffsetBound(Bound(value, (vector[1:-1], float(vector[-1]))), offset)


def _best_offset(joint: Array, gibbs_below: Array, gibbs_above: Array) -> OffsetBound:
    """Minimise (t − 2μg + μ²)/(½ − μ)², where g errs low for μ > 0 and high for μ < 0."""
    candidates = [_at_offset(joint, gibbs_below, 0.0)]
    for gibbs, sign in ((gibbs_below, 1), (gibbs_above, -1)):
        if gibbs[0] < 0.5:
            offset = float((gibbs[0] / 2 - joint[0]) / (0.5 - gibbs[0]))
            if offset * sign > 0 and offset < 0.5:
                candidates.append(_at_offset(joint, gibbs, offset))
    return min(candidates, key=lambda candidate: candidate.bound.value)


def cctnd(statistics: Array, kl: float, single: int, paired: int, delta: float) -> OffsetBound:
    """One event limits the joint error; another limits the Gibbs risk on both sides."""
    gibbs, joint = statistics[:2]
    return _best_offset(
        _limit(upper_limit(joint, 2 * kl, paired, delta / 2), _JOINT, 2),
        _limit(lower_limit(gibbs, kl, single, delta / 2), _GIBBS, 1),
        _limit(upper_limit(gibbs, kl, single, delta / 2), _GIBBS, 1),
    )


def split_kl(
    statistics: Array,
    kl: float,
    single: int,
    paired: int,
    delta: float,
    offset: float | None = None,
) -> OffsetBound:
    """Three events limit the three pair outcomes, which covers both signs of μ."""
    _, joint, split = statistics[:3]
    event = (2 * kl, paired, delta / 3)
    both = _limit(upper_limit(joint, *event), _JOINT, 2)
    one = _limit(lower_limit(split, *event), _SPLIT, 2)
    neither = _limit(lower_limit(1 - joint - split, *event), -_JOINT - _SPLIT, 2)
    # The Gibbs risk is both + one/2, and also (1 + both − neither)/2.
    below, above = both + one / 2, (both - neither) / 2
    above[0] += 0.5
    if offset is None:
        return _best_offset(both, below, above)
    return _at_offset(both, below if offset >= 0 else above, offset)


def ccpbb(statistics: Array, kl: float, single: int, paired: int, delta: float) -> OffsetBound:
    """PAC-Bayes-Bennett with an empirical variance; δ pays for the grids of μ, τ and u."""
    mu, tau, u = _OFFSETS, _VARIANCE_GRID, _BENNETT_GRID
    zero = np.zeros_like(mu)
    # The pair loss is μ² + (1 − 2μ)·[both wrong] − μ·[one wrong].
    to_mean = np.stack([zero, 1 - 2 * mu, -mu, zero, zero, zero], axis=1)
    to_variance = np.stack(
        [zero, zero, zero, (1 - 2 * mu) ** 2, mu**2, 2 * mu * (1 - 2 * mu)], axis=1
    )
    span = np.maximum(1 - mu, 1 - 2 * mu)[:, None]
    variance_cost = 2 * kl + log(2 * mu.size * tau.size) - log(delta)
    bennett_cost = 2 * kl + log(2 * mu.size * u.size) - log(delta)

    variance_by_cost = span**2 / (2 * (paired - 1) * tau * (1 - tau))
    variances = (to_variance @ statistics)[:, None] / (1 - tau) + variance_cost * variance_by_cost
    variance = np.minimum(variances.min(axis=1, keepdims=True), span**2 / 4)
    by_variance, by_cost = (np.expm1(u) - u) / (u * span), span / (u * paired)
    mean = mu**2 + to_mean @ statistics
    scale = (0.5 - mu) ** -2
    values = (mean[:, None] + by_variance * variance + by_cost * bennett_cost) * scale[:, None]

    i, k = np.unravel_index(values.argmin(), values.shape)
    j = variances[i].argmin()
    through_variance = by_variance[i, k] * (variances[i, j] == variance[i, 0])
    by_statistics = to_mean[i] + through_variance * to_variance[i] / (1 - tau[j])
    by_kl = 2 * (by_cost[i, k] + through_variance * variance_by_cost[i, j])
    slopes = (scale[i] * by_statistics, float(scale[i] * by_kl))
    return OffsetBound(Bound(float(values[i, k]), slopes), float(mu[i]))
