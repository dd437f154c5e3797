"""The chance that a Dirichlet vote over many classes fails to win by a margin.

``own`` holds each row's sum of parameters for the true class and ``rivals`` those of the others.
"""

import numpy as np
from scipy.special import expit, gammainc, gammainccinv, gammaincinv

from selfbound.core.bounds.dirichlet import tail
from selfbound.core.bounds.values import Array

_TOLERANCE = 1e-10
# The tanh-sinh nodes leave out less than 1e-13 at each end of the unit interval.
_REACH = 3.0
_FINEST_STEP = 2.0**-7


def pairwise_limits(own: Array, rivals: Array, margin: float) -> tuple[Array, Array]:
    """The loss from below and from above, by the duels with each rival alone.

    All duels are won more easily when the true class draws more weight, so the wins are
    positively correlated and their product is a lower limit on winning all.
    """
    rows, columns = np.nonzero(rivals)
    duels = np.zeros_like(rivals)
    duels[rows, columns] = tail(own[rows], rivals[rows, columns], margin)
    return duels.max(axis=1), 1 - np.prod(1 - duels, axis=1)


def plurality_loss(own: Array, rivals: Array, margin: float) -> Array:
    """The loss of each row, with the quadrature's error estimate added."""
    least, most = pairwise_limits(own, rivals, margin)
    loss = most.copy()
    # With a small parameter the Gamma quantiles underflow, so those rows keep the upper limit.
    open_rows = np.flatnonzero((most - least > _TOLERANCE) & (own > 0.1))
    step = 0.5
    won = step * _node_sum(own[open_rows], rivals[open_rows], margin, _nodes(step, 0.0))
    while open_rows.size and step > _FINEST_STEP:
        added = _node_sum(own[open_rows], rivals[open_rows], margin, _nodes(step, step / 2))
        step /= 2
        coarse, won = won, won / 2 + step * added
        error = np.abs(won - coarse)
        settled = (error < _TOLERANCE) & (step <= 0.125)
        rows = open_rows[settled]
        loss[rows] = np.clip(1 - won[settled] + _TOLERANCE, least[rows], most[rows])
        open_rows, won = open_rows[~settled], won[~settled]
    return loss


def _nodes(step: float, shift: float) -> Array:
    return np.arange(shift - _REACH, _REACH + step / 4, step)


def _node_sum(own: Array, rivals: Array, margin: float, nodes: Array) -> Array:
    """Sum over quantiles of the true class's weight the chance that every rival stays below."""
    handicap = (0.5 + margin) / (0.5 - margin)
    rows, columns = np.nonzero(rivals)
    shapes, below = rivals[rows, columns], np.ones_like(rivals)
    total = np.zeros_like(own)
    for node in nodes:
        end = expit(-np.pi * np.sinh(abs(node)))
        quantile = (gammaincinv if node < 0 else gammainccinv)(own, end)
        below[rows, columns] = gammainc(shapes, quantile[rows] / handicap)
        total += np.pi * np.cosh(node) * end * (1 - end) * below.prod(axis=1)
    return total
