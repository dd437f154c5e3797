"""The PAC-Bayes-kl inequality, from above and from below, on one sample or on two halves."""

from collections.abc import Sequence
from math import log, sqrt

from selfbound.core.bounds.kl import kl_lower, kl_upper
from selfbound.core.bounds.values import Bound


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
