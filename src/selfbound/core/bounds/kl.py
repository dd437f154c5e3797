"""The KL divergence: its two inverses for a coin, and its value for weights."""

from collections.abc import Sequence
from math import exp, inf, isnan, log, log1p, nan, sqrt

import numpy as np

from selfbound.core.bounds.values import Array, Bound, unit

# The slope in q is infinite at 0. Raising q to this keeps it finite, and errs on the safe side.
_SMALLEST_RATE = 1e-200
_OUTWARDS = 1 + 1e-14


def kl_upper(q: float, budget: float) -> Bound:
    """The largest p with kl(q‖p) ≤ budget, rounded up."""
    if isnan(q) or isnan(budget):
        return Bound(nan, (nan, nan))
    if q >= 1:
        return Bound(1.0, (0.0, 0.0))
    if budget <= 0:
        return Bound(unit(q), (1.0, inf))
    q = max(q, _SMALLEST_RATE)
    # Both starts lie beyond the root, and kl is convex in p, so Newton's steps stay beyond it.
    p = _OUTWARDS * min(
        q + sqrt(2 * q) * sqrt(budget) + 2 * budget,
        1 - (1 - q) * exp((q * log(q) - budget) / (1 - q)) + 1e-15,
    )
    if p >= 1 - 1e-15:  # any closer, and gap / (1 − q) below can round to 1
        return Bound(1.0, (0.0, 0.0))
    for _ in range(100):
        gap = p - q
        excess = -q * log1p(gap / q) - (1 - q) * log1p(-gap / (1 - q)) - budget
        step = excess * (p * (1 - p) / gap)
        if step <= 1e-15 * p or step >= gap:
            break
        p -= step
    by_budget = p * (1 - p) / (p - q)
    by_q = (log1p((p - q) / q) - log1p((q - p) / (1 - q))) * by_budget
    return Bound(min(1.0, p * _OUTWARDS), (by_q, by_budget))


def kl_lower(q: float, budget: float) -> Bound:
    """The smallest p with kl(q‖p) ≤ budget, rounded down."""
    mirrored, (by_q, by_budget) = kl_upper(1 - q, budget)
    return Bound(unit(1 - mirrored - 2e-16), (by_q, -by_budget))


def categorical_kl(weights: Array, prior: Array) -> float:
    """KL(weights‖prior), with 0·ln 0 = 0."""
    used = weights != 0
    total = float(weights[used] @ (np.log(weights[used]) - np.log(prior[used])))
    return 0.0 if total < 0 else total


def confidence_cost(m: int, delta: float) -> float:
    """ln(2√m/δ), what PAC-Bayes-kl pays beside the divergence."""
    return log(2 * sqrt(m)) - log(delta)


def upper_limit(loss: float, divergence: float, m: int, delta: float) -> Bound:
    """PAC-Bayes-kl from above: the true loss is at most this, with probability 1 − δ."""
    return pooled_limit([loss], [divergence], [m], delta)


def lower_limit(loss: float, divergence: float, m: int, delta: float) -> Bound:
    """PAC-Bayes-kl from below, on the same event as ``upper_limit``."""
    value, (by_loss, by_budget) = kl_lower(loss, (divergence + confidence_cost(m, delta)) / m)
    return Bound(value, (by_loss, by_budget / m))


def pooled_limit(
    losses: Sequence[float], divergences: Sequence[float], sizes: Sequence[int], delta: float
) -> Bound:
    """PAC-Bayes-kl for the mean loss over parts, each with voters grown on the other parts.

    The parts are dependent, so each pays the whole ln(1/δ). The slopes are in the pooled loss
    and the summed divergence.
    """
    m = sum(sizes)
    loss = sum(size * part for size, part in zip(sizes, losses, strict=True)) / m
    budget = (sum(divergences) + sum(confidence_cost(size, delta) for size in sizes)) / m
    value, (by_loss, by_budget) = kl_upper(loss, budget)
    return Bound(value, (by_loss, by_budget / m))
