"""The three PAC-Bayesian C-bounds of Viallard et al. (2021)."""

from math import exp, expm1, isnan, log, log1p, nan, sqrt
from typing import NamedTuple

from scipy.optimize import brentq

from selfbound.core.bounds.kl import confidence_cost, lower_limit, upper_limit
from selfbound.core.bounds.values import Bound, unit

# At t = 0 the Lacasse bound is 1 and flat. Staying above it leaves a slope to train on.
_SMALLEST_T = 1e-6
# Stands in for an outcome that was never seen, so that its logarithm is finite.
_SMALLEST_RATE = 1e-30
_LOG_SLACK_RANGE = 300.0


class Limits(NamedTuple):
    """The Gibbs risk from above and the disagreement from below; slopes in (r, e, KL)."""

    risk: Bound
    disagreement: Bound


def disagreement(r: float, e: float) -> float:
    return unit(2 * (r - e))


def mcallester_limits(r: float, e: float, kl: float, m: int, delta: float) -> Limits:
    cost = confidence_cost(m, delta / 2)
    above, below = sqrt((kl + cost) / (2 * m)), sqrt((2 * kl + cost) / (2 * m))
    lowest = disagreement(r, e) - below
    slopes = (2.0, -2.0, -1 / (2 * m * below)) if lowest > 0 else (0.0, 0.0, 0.0)
    return Limits(Bound(r + above, (1.0, 0.0, 1 / (4 * m * above))), Bound(unit(lowest), slopes))


def seeger_limits(r: float, e: float, kl: float, m: int, delta: float) -> Limits:
    risk, (by_r, by_kl) = upper_limit(r, kl, m, delta / 2)
    lowest, (by_d, by_divergence) = lower_limit(disagreement(r, e), 2 * kl, m, delta / 2)
    return Limits(
        Bound(risk, (by_r, 0.0, by_kl)), Bound(lowest, (2 * by_d, -2 * by_d, 2 * by_divergence))
    )


def c_bound(limits: Limits) -> Bound:
    """1 − (1 − 2r)²/(1 − 2d) at the limits of r and d."""
    risk, lowest = limits
    if risk.value >= 0.5:
        return Bound(1.0, (0.0, 0.0, 0.0))
    ratio = (1 - 2 * risk.value) / (1 - 2 * lowest.value)
    slopes = tuple(
        4 * ratio * of_risk - 2 * ratio**2 * of_disagreement
        for of_risk, of_disagreement in zip(risk.slopes, lowest.slopes, strict=True)
    )
    return Bound(1 - ratio * (1 - 2 * risk.value), slopes)


def mcallester(r: float, e: float, kl: float, m: int, delta: float) -> Bound:
    return c_bound(mcallester_limits(r, e, kl, m, delta))


def seeger(r: float, e: float, kl: float, m: int, delta: float) -> Bound:
    return c_bound(seeger_limits(r, e, kl, m, delta))


Outcomes = tuple[float, float, float]


def pair_outcomes(r: float, e: float) -> Outcomes:
    """The rates at which two drawn voters are both wrong, split, and both right."""
    both, split, neither = (
        max(unit(rate), _SMALLEST_RATE) for rate in (e, 2 * (r - e), 1 - 2 * r + e)
    )
    return both, split, neither


def lacasse_radius(kl: float, m: int, delta: float) -> float:
    """The radius κ of the ball, in KL divergence, that holds the true pair outcomes."""
    return (2 * kl + log(2 * sqrt(m) + m) - log(delta)) / m


def lacasse(r: float, e: float, kl: float, m: int, delta: float) -> Bound:
    """The largest C-bound in the ball, through its dual, which is valid wherever it stops.

    A vacuous value is 1, but its slopes still point towards weights that may do better.
    """
    if isnan(r + e + kl):
        return Bound(nan, (nan, nan, nan))
    seen, radius = pair_outcomes(r, e), lacasse_radius(kl, m, delta)
    t, slack = _solve_dual(seen, radius)
    split, neither = log1p(2 * (1 + t) / slack), log1p(4 / slack)
    exponent = seen[1] * split + seen[2] * neither - radius
    value = (1 + t) ** 2 * (1 + 1e-13) - t * slack * expm1(exponent)
    scale = t * slack * exp(exponent)
    slopes = (2 * scale * (neither - split), scale * (2 * split - neither), 2 * scale / m)
    return Bound(1.0 if value > 1 else value, slopes)


def worst_outcomes(seen: Outcomes, radius: float) -> Outcomes:
    """The point of the ball with the largest C-bound."""
    t, slack = _solve_dual(seen, radius)
    both, split, neither = seen[0] / slack, seen[1] / (slack + 2 + 2 * t), seen[2] / (slack + 4)
    total = both + split + neither
    return both / total, split / total, neither / total


def _best_t(seen: Outcomes, slack: float) -> float:
    """With ν = (1 + t)² + t·slack, the dual is stationary in t at the root of a quadratic."""
    both, neither = seen[0] / slack, seen[2] / (slack + 4)
    if both >= neither:
        return _SMALLEST_T
    a = 2 * (both + neither)
    b = (both + neither) * (slack + 2) + 2 * (both - neither) - seen[1]
    c = (both - neither) * (slack + 2)
    root = sqrt(b * b - 4 * a * c)
    return max(_SMALLEST_T, -2 * c / (b + root) if b > 0 else (root - b) / (2 * a))


def _solve_dual(seen: Outcomes, radius: float) -> tuple[float, float]:
    """Find the slack that puts the worst case on the edge of the ball; return (t, slack)."""

    def beyond_edge(log_slack: float) -> float:
        slack = exp(log_slack)
        split, neither = 2 * (1 + _best_t(seen, slack)) / slack, 4 / slack
        normaliser = seen[0] + seen[1] / (1 + split) + seen[2] / (1 + neither)
        return seen[1] * log1p(split) + seen[2] * log1p(neither) + log(normaliser) - radius

    near = 0.5 * log((seen[0] + seen[1] / 4) / radius) + 1
    outside = beyond_edge(near) > 0
    step = 1.0 if outside else -1.0
    while abs(near + step) < _LOG_SLACK_RANGE:
        if (beyond_edge(near + step) > 0) != outside:
            near = brentq(beyond_edge, near, near + step, xtol=1e-12, disp=False)
            break
        near, step = near + step, 2 * step
    return _best_t(seen, exp(near)), exp(near)
