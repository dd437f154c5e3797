"""The optimiser behind the Masegosa column of Viallard et al. (2021).

It was meant to be iRprop+. Its stored gradients and iterates share their memory with the current
ones, so its step never shrinks and it never returns to its best iterate.
"""

from collections.abc import Sequence
from math import inf, log, sqrt

import numpy as np
from scipy.special import log_softmax

from selfbound.core.bounds.kl import confidence_cost
from selfbound.core.bounds.values import Array

_FIRST_STEP, _GROWTH, _LARGEST_STEP = 0.1, 1.1, 1e5
_MOVES_WITHOUT_GAIN, _MOST_MOVES = 10, 999
_SETTLED = 1e-9


def minimise(joints: Sequence[Array], m: int, delta: float, budget: int) -> tuple[Array, float]:
    """The last weights, and the KL at the end of the round before.

    ``joints`` holds the pairwise joint errors of each batch, and each batch gets a round. Every
    move and every pass over the batches is paid from ``budget``.
    """
    scores, lowest, stop = np.zeros(len(joints[0])), inf, False
    while budget > 0 and not stop:
        for joint in joints:
            previous_kl = _moments(scores, joint)[1]
            scores, value, moves = _round(scores, joint, m, delta)
            stop |= value >= lowest - _SETTLED
            lowest, budget = value, budget - moves
        budget -= 1
    return np.exp(log_softmax(scores)), previous_kl


def _round(scores: Array, joint: Array, m: int, delta: float) -> tuple[Array, float, int]:
    """Move with λ held fixed; return the last scores, their λ-bound and the number of moves."""
    cost = confidence_cost(m, delta)
    e, kl, *_ = _moments(scores, joint)
    rate = 2 / (sqrt(2 * m * e / (2 * kl + cost) + 1) + 1)

    def bound(scores: Array) -> tuple[float, Array]:
        e, kl, by_e, by_kl = _moments(scores, joint)
        return 4 * (e + (2 * kl + cost) / (rate * m)) / (1 - rate / 2), by_e + 2 * by_kl / (
            rate * m
        )

    value, gradient = bound(scores)
    least, least_at = value, 0
    for move in range(1, _MOST_MOVES + 1):
        if value < least:
            least, least_at = value, move
        step = min(_FIRST_STEP * _GROWTH ** (move - 1), _LARGEST_STEP)
        scores = scores - step * np.sign(gradient)
        value, gradient = bound(scores)
        if move - least_at >= _MOVES_WITHOUT_GAIN:
            break
    return scores, value, move


def _moments(scores: Array, joint: Array) -> tuple[float, float, Array, Array]:
    """The joint error and KL of softmax(scores), and their gradients in the scores."""
    log_ratio = log_softmax(scores) + log(len(scores))
    weights = np.exp(log_ratio) / len(scores)
    pull = joint @ weights
    e, kl = float(weights @ pull), float(weights @ log_ratio)
    return e, kl, 2 * weights * (pull - e), weights * (log_ratio - kl)
