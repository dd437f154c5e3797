"""The chance behind Gaffke's bound: that a flat Dirichlet mean of 1 and the values exceeds u."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

Values = NDArray[np.float64]

_MOST_BY_RECURSION = 1500
_MOST_TERMS = 2**23
_BLOCK = 128


def chance_above(values: Values, counts: NDArray[np.int64], u: float) -> tuple[float, float]:
    """A lower and an upper limit on the chance, which differ by the error of computing it."""
    gaps, where = np.unique(np.append(values, 1.0) - u, return_inverse=True)
    sizes = np.bincount(where, np.append(counts, 1)).astype(float)
    if gaps[-1] <= 0 or gaps[0] >= 0:
        return (0.0, 0.0) if gaps[-1] <= 0 else (1.0, 1.0)
    if sizes.sum() > _MOST_BY_RECURSION:
        return _by_fourier(gaps, sizes)
    chance = _by_recursion(np.repeat(gaps, sizes.astype(int)))
    return chance * (1 - 1e-12), chance * (1 + 1e-12)


def _by_recursion(gaps: Values) -> float:
    """P(i, j) = (bⱼP(i − 1, j) + aᵢP(i, j − 1)) / (aᵢ + bⱼ), one anti-diagonal at a time."""
    a, b = gaps[gaps > 0], -gaps[gaps < 0]
    diagonal = np.append(0.0, np.ones(len(a)))  # at each i, the last j that was reached
    for total in range(2, len(a) + len(b) + 1):
        i = np.arange(max(1, total - len(b)), min(len(a), total - 1) + 1)
        own, other = a[i - 1], b[total - i - 1]
        diagonal[i] = (other * diagonal[i - 1] + own * diagonal[i]) / (own + other)
    return float(diagonal[-1])


def _by_fourier(gaps: Values, sizes: Values) -> tuple[float, float]:
    """The midpoint rule along a vertical line, summed until the rest cannot matter."""
    gaps = gaps / gaps[-1]

    def cumulant(s: float) -> float:
        return -float(sizes @ np.log1p(-s * gaps))

    best = minimize_scalar(
        lambda power: cumulant(np.exp(power)) - power,
        bounds=(-40, -1e-12),
        method="bounded",
        options={"xatol": 1e-9},
    )
    line = float(np.exp(best.x))
    height, room = cumulant(line), min(line, 1 - line) / 2
    reach = max((40 - height) / line, (40 + cumulant(line + room) - height) / room)
    step, scaled = 2 * np.pi / reach, gaps / (1 - line * gaps)
    total, rest = 0.0, np.inf
    for start in range(0, max(_BLOCK, _MOST_TERMS // len(gaps)), _BLOCK):
        t = step * (start + 0.5 + np.arange(_BLOCK))
        x = t[:, None] * scaled
        size = np.exp(-0.5 * np.log1p(x * x) @ sizes) / np.hypot(line, t)
        total += step * float(size @ np.cos(np.arctan(x) @ sizes - np.arctan2(t, line)))
        rest = size[-1] * np.hypot(line, t[-1]) / float(sizes @ (x[-1] ** 2 / (1 + x[-1] ** 2)))
        if rest < 1e-14 * total:
            break
    error, scale = rest + 5e-10 * abs(total), np.exp(height) / np.pi
    return float(scale * (total - error)), float(scale * (total + error))
