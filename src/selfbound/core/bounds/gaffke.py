"""Gaffke's bound on the common mean of independent values in [0, 1].

It is the 1 − δ quantile of D₀ + Σ Dᵢxᵢ under flat Dirichlet weights D. Written with exponential
variables, the chance that this sum exceeds u is the chance that Σ (vᵢ − u)Eᵢ is positive, over the
values v = (1, x₁ … xₙ).
"""

from math import ceil, exp, log, pi

import numpy as np
from scipy.optimize import brentq

from selfbound.core.bounds.counting import holdout
from selfbound.core.bounds.kl import kl_upper
from selfbound.core.bounds.values import Array

_MOST_RACED = 100
# Past this many distinct values, each is raised to a multiple of its inverse. G is monotone.
_MOST_VALUES = 4096
_SMALLEST_DELTA = 1e-100
_MOST_TERMS = 2**20
_NATS = 36  # each error of the quadrature is at most about exp(−_NATS) of the result


def gaffke(values: Array, counts: Array, delta: float) -> float:
    """The bound for a sample in which ``values[k]`` occurs ``counts[k]`` times. Errs upwards."""
    n = int(np.sum(counts))
    if np.all((values == 0) | (values == 1)):
        return holdout(int(counts[values == 1].sum()), n, delta)
    chernoff = float(kl_upper(float(values @ counts) / n, -log(delta) / n).value)
    if delta < _SMALLEST_DELTA:
        return chernoff
    if len(np.unique(values)) > _MOST_VALUES:
        values = np.ceil(values * _MOST_VALUES) / _MOST_VALUES
    values, where = np.unique(np.append(values, 1.0), return_inverse=True)
    counts = np.bincount(where, np.append(counts, 1)).astype(int)
    log_chance = _raced if n <= _MOST_RACED else _inverted

    def excess(u: float) -> float:
        # The margin covers the rounding of either way to get the chance.
        return log_chance(values - u, counts) - log(delta) + 2e-9

    high = min(chernoff, 1 - 1e-15)
    if high <= values[0] or excess(high) >= 0:
        return chernoff
    low = max(values[0], 2 * float(values @ counts) / (n + 1) - high)
    if excess(low) <= 0:
        low = values[0]
    if excess(low) <= 0:
        return chernoff
    return min(chernoff, float(brentq(excess, low, high, xtol=1e-15, rtol=1e-13)) + 2e-13)


def _raced(slopes: Array, counts: Array) -> float:
    """ln P(Σ slope·E > 0): the positive terms race the negative ones, by memorylessness."""
    slopes = np.repeat(slopes, counts)
    behind = (-slopes[slopes < 0]).tolist()
    chances = [0.0] * len(behind)
    chance = 1.0
    for ahead in slopes[slopes > 0].tolist():
        chance = 1.0
        for j, size in enumerate(behind):
            chance = chances[j] = (size * chances[j] + ahead * chance) / (ahead + size)
    return log(max(chance, 1e-300))


def _inverted(slopes: Array, counts: Array) -> float:
    """The same from the moment generating function M, as ∫ M(s)/s ds / 2πi through its saddle.

    The trapezoidal rule adds only positive aliases, and the part cut off is added from above.
    """
    if slopes.min() >= 0:
        return 0.0
    slopes = slopes / slopes.max()  # M now has its first pole at 1

    def log_mgf(s: float) -> float:
        return -float(counts @ np.log1p(-s * slopes))

    saddle = brentq(lambda s: counts @ (slopes / (1 - s * slopes)) - 1 / s, 1e-18, 1 - 1e-15)
    peak, beyond = log_mgf(saddle), min(saddle, (1 - saddle) / 2)
    period = max((_NATS - peak) / saddle, (_NATS + log_mgf(saddle + beyond) - peak) / beyond)
    tilted, step = slopes / (1 - saddle * slopes), 2 * pi / period

    def remainder(t: float) -> float:
        """At least ∫ |M(s)/s| beyond t, since ln|M| is concave in ln t."""
        squares = (t * tilted) ** 2
        return exp(-counts @ np.log1p(squares) / 2) / float(counts @ (squares / (1 + squares)))

    n_steps = 16
    while remainder(n_steps * step) > exp(-_NATS) and n_steps * len(slopes) < _MOST_TERMS:
        n_steps = ceil(1.5 * n_steps)
    t = step * np.arange(1, n_steps + 1)
    angles = np.outer(t, tilted)
    terms = np.exp(-np.log1p(angles**2) @ counts / 2 + 1j * (np.arctan(angles) @ counts))
    integral = step * (0.5 / saddle + float((terms / (saddle + 1j * t)).real.sum()))
    return peak + log((integral + remainder(t[-1])) / pi)
