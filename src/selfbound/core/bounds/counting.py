"""Bounds on the plain error of one vote, from its count of errors."""

from bisect import bisect_left
from collections.abc import Callable
from math import isfinite, lgamma, log

from scipy.special import betainc, betainccinv

from selfbound.core.bounds.kl import confidence_cost, kl_upper
from selfbound.errors import InputError

_MAX_ROWS = 10**12
# Below this, the Beta quantile is unreliable and Chernoff's bound is hardly looser.
_SMALLEST_QUANTILE = 1e-100


def holdout(errors: int, m: int, delta: float) -> float:
    """The exact binomial limit for a predictor that was fixed before the m rows were seen."""
    if errors >= m:
        return 1.0
    chernoff = kl_upper(errors / m, -log(delta) / m).value
    if delta < _SMALLEST_QUANTILE:
        return chernoff
    quantile = float(betainccinv(errors + 1, m - errors, delta)) * (1 + 1e-11)
    # Trust the inverse only where the distribution function confirms it.
    if betainc(m - errors, errors + 1, 1 - quantile) <= delta * (1 + 1e-6):
        return min(quantile, chernoff)
    return chernoff


def sparse(errors: int, size: int, n_voters: int, m: int, delta: float) -> float:
    """A union bound over all unweighted votes of ``size`` voters, and over all sizes."""
    log_votes = lgamma(n_voters + size) - lgamma(size + 1) - lgamma(n_voters)
    return kl_upper(errors / m, (log_votes + log(size * (size + 1)) - log(delta)) / m).value


def single_draw(errors: int, log_density_ratio: float, m: int, delta: float) -> float:
    """The disintegrated PAC-Bayes bound on one draw from the posterior."""
    if not isfinite(log_density_ratio):
        return 1.0
    budget = max(0.0, log_density_ratio + confidence_cost(m, delta)) / m
    return kl_upper(errors / m, budget).value


def least(holds: Callable[[int], bool]) -> int:
    """The least whole number from which on ``holds`` is true."""
    end = 1
    while not holds(end):
        end *= 2
        if end > _MAX_ROWS:
            raise InputError("That takes over 10¹² rows. Leave more room below the target.")
    return bisect_left(range(end), True, key=holds)
