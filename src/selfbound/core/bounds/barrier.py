"""The training objectives of Viallard et al. (2021), which keep the risk under ½ by a barrier."""

from collections.abc import Callable
from math import log

from selfbound.core.bounds.cbound import Limits, Outcomes, c_bound, lacasse_radius, pair_outcomes
from selfbound.core.bounds.values import Bound

_STEEPNESS = 100.0

WorstCase = Callable[[Outcomes, float], Outcomes]


def log_barrier(x: float) -> tuple[float, float]:
    """The barrier for x ≤ 0, continued by its tangent, and its slope."""
    if x <= -1 / _STEEPNESS**2:
        return -log(-x) / _STEEPNESS, -1 / (_STEEPNESS * x)
    return _STEEPNESS * x + (2 * log(_STEEPNESS) + 1) / _STEEPNESS, _STEEPNESS


def c_bound_objective(limits: Limits) -> Bound:
    """Algorithms 1 and 2."""
    value, slopes = c_bound(limits)
    barrier, steepness = log_barrier(limits.risk.value - 0.5)
    pushes = zip(slopes, limits.risk.slopes, strict=True)
    return Bound(value + barrier, tuple(own + steepness * of_risk for own, of_risk in pushes))


def lacasse_objective(
    r: float, e: float, kl: float, m: int, delta: float, worst_case: WorstCase
) -> Bound:
    """Algorithm 3: move the ball away from its worst case, which the slopes hold constant."""
    seen, radius = pair_outcomes(r, e), lacasse_radius(kl, m, delta)
    worst = worst_case(seen, radius)
    both, split, neither = (log(q / p) for q, p in zip(seen, worst, strict=True))
    distance = seen[0] * both + seen[1] * split + seen[2] * neither
    edge, push = log_barrier(distance - radius)
    barrier, steepness = log_barrier(2 * r - 1)
    by_r, by_e = 2 * (split - neither), both - 2 * split + neither
    return Bound(barrier - edge, (2 * steepness - push * by_r, -push * by_e, 2 * push / m))
