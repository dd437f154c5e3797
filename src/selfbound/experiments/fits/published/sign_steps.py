"""The optimiser behind the Masegosa column of Viallard et al. (2021).

It was meant to be iRprop+. Its stored gradients and iterates share their memory with the current
ones, so its step never shrinks and it never returns to its best iterate. Where each gradient gets
memory of its own, as it does from torch 2 on, only the iterates are shared: steps do shrink.
"""

from collections.abc import Sequence
from math import inf, log, sqrt

import numpy as np
from scipy.special import log_softmax

from selfbound.core.bounds.kl import confidence_cost
from selfbound.core.bounds.values import Array

_FIRST_STEP, _GROWTH, _SMALLEST_STEP, _LARGEST_STEP = 0.1, 1.1, 1e-20, 1e5
_MOVES_WITHOUT_GAIN, _MOST_MOVES = 10, 999
_SETTLED = 1e-9


def minimise(
    joints: Sequence[Array], m: int, delta: float, budget: int, shrinks: bool = False
) -> tuple[Array, float]:
    """The last weights, and the KL at the end of the round before.

    ``joints`` holds the pairwise joint errors of each batch, and each batch gets a round. Every
    move and every pass over the batches is paid from ``budget``.
    """
    scores, lowest, stop = np.zeros(len(joints[0])), inf, False
    while budget > 0 and not stop:
        for joint in joints:
            previous_kl = _moments(scores, joint)[1]
            scores, value, moves = _round(scores, joint, m, delta, shrinks)
            stop |= value >= lowest - _SETTLED
            lowest, budget = value, budget - moves
        budget -= 1
    return np.exp(log_softmax(scores)), previous_kl


def _round(
    scores: Array, joint: Array, m: int, delta: float, shrinks: bool
) -> tuple[Array, float, int]:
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
    step, last_gradient, earlier = np.full(len(scores), _FIRST_STEP), 0 * gradient, [value, value]
    for move in range(1, _MOST_MOVES + 1):
        if value < least:
            least, least_at = value, move
        if shrinks:
            turn = np.sign(gradient * last_gradient)
            step = step * np.choose(turn.astype(int) + 1, [0.5, 1, _GROWTH])
            step = step.clip(_SMALLEST_STEP, _LARGEST_STEP)
            # After a rise, a score whose slope has turned should go back. It stays instead.
            moving = (turn >= 0) | (earlier[1] <= earlier[0])
            last_gradient, earlier = gradient * (turn >= 0), [earlier[1], value]
            scores = scores - step * np.sign(gradient) * moving
        else:
            size = min(_FIRST_STEP * _GROWTH ** (move - 1), _LARGEST_STEP)
            scores = scores - size * np.sign(gradient)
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
