"""Minimise a·ℓᵀθ + b·θᵀGθ + KL(θ‖prior) over the simplex, for b ≥ 0, by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import wrightomega

from selfbound.core.bounds.values import Array

_MAX_STEPS = 200
# A voter whose weight times its curvature is below this is left out of the Newton system.
_NEGLIGIBLE = 1e-4


class Point(NamedTuple):
    log_weights: Array
    weights: Array
    pull: Array  # Gθ
    r: float
    e: float
    kl: float

    def cost(self, a: float, b: float) -> float:
        return a * self.r + b * self.e + self.kl


class Solution(NamedTuple):
    """``least`` is a proven lower limit on the minimum, however early the search stopped."""

    point: Point
    least: float


def _log_sum_exp(values: Array) -> float:
    top = values.max()
    return float(top + np.log(np.exp(values - top).sum()))


class ConvexProblem:
    def __init__(self, errors: Array, joint: Array, prior: Array) -> None:
        self.errors, self.joint, self.log_prior = errors, joint, np.log(prior)

    def point(self, logits: Array) -> Point:
        log_weights = logits - _log_sum_exp(logits)
        # Denormal weights would slow every product that they enter.
        weights = np.exp(np.maximum(log_weights, -200.0))
        pull = self.joint @ weights
        kl = max(0.0, float(weights @ (log_weights - self.log_prior)))
        r, e = float(self.errors @ weights), float(weights @ pull)
        return Point(log_weights, weights, pull, r, e, kl)

    def solve(self, a: float, b: float, start: Point, tolerance: float) -> Solution:
        """Stop once the cost is provably within ``tolerance`` of the minimum."""
        base = self.log_prior - a * self.errors
        point = start if b > 0 else self.point(base)
        least = -np.inf
        for _ in range(_MAX_STEPS):
            # θᵀGθ lies above its tangent, and with the tangent the minimum is explicit.
            target = base - 2 * b * point.pull
            least = max(least, -b * point.e - _log_sum_exp(target))
            if point.cost(a, b) - least <= tolerance:
                break
            better = self._step(a, b, point, target)
            if better is None:
                break
            point = better
        return Solution(point, least)

    def _step(self, a: float, b: float, point: Point, target: Array) -> Point | None:
        # A voter's curvature on the simplex is its squared distance from the current vote.
        curvature = 2 * b * np.maximum(self.errors - 2 * point.pull + point.e, 0) + 1e-12
        direction = self._newton_direction(b, point, target - point.log_weights, curvature)
        # Move along ln θ + curvature·θ: small weights change by factors and large ones by sums,
        # so a weight can vanish or come back in one step without overshooting.
        log_curvature, stiffness = np.log(curvature), curvature * point.weights
        position = point.log_weights + log_curvature + stiffness
        cost = point.cost(a, b)
        rounding = 1e-15 * (abs(a) * point.r + b * point.e + 1)
        for halvings in range(40):
            moved = position + 0.5**halvings * (1 + stiffness) * direction
            trial = self.point(moved - wrightomega(moved) - log_curvature)
            if trial.cost(a, b) < cost + (rounding if halvings == 0 else 0):
                return trial
        return None

    def _newton_direction(self, b: float, point: Point, residual: Array, curvature: Array) -> Array:
        """The Newton step in ln θ."""
        residual = residual - point.weights @ residual
        active = np.flatnonzero(curvature * point.weights > _NEGLIGIBLE / len(residual))
        if active.size == 0:
            return residual
        root, centre = np.sqrt(point.weights[active]), point.pull[active] - point.e / 2
        whole = active.size == len(residual)
        # Centring G on the current vote builds in the constraint that the weights sum to 1.
        system = (self.joint if whole else self.joint[active][:, active]) - centre
        system -= centre[:, None]
        system *= root
        system *= 2 * b * root[:, None]
        system.flat[:: active.size + 1] += 1
        _, scaled, failed = dposv(system.T, root * residual[active], overwrite_a=True)
        if failed:
            return residual
        change = np.zeros_like(residual)
        change[active] = root * scaled
        response = self.joint @ change - point.pull * change.sum()
        return residual - 2 * b * (response - point.weights @ response)
