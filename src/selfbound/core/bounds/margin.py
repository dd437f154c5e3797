"""Margin bounds on a deterministic vote. ``delta`` is the share of this one margin."""

from math import ceil, exp, log

import numpy as np

from selfbound.core.bounds.dirichlet import margin_floor
from selfbound.core.bounds.kl import kl_upper, upper_limit
from selfbound.core.bounds.values import TIE, Array


def margin_errors(wrong_mass: Array, margin: float) -> Array:
    """1 where the vote is wrong, or right by no more than ``margin``."""
    return (wrong_mass >= 0.5 - margin - TIE).astype(float)


def ratio_form(
    loss: float,
    divergence: float,
    concentration: float,
    margin: float,
    m: int,
    delta: float,
    n_classes: int = 2,
) -> float:
    """``loss`` is the mean Beta tail; with more than two classes, the mean plurality loss."""
    floor = margin_floor(concentration, margin, n_classes).value
    return upper_limit(loss, divergence, m, delta).value / floor


def additive_form(
    loss: float, divergence: float, concentration: float, margin: float, m: int, delta: float
) -> float:
    """``loss`` is the mean Beta tail."""
    slack = exp(-2 * (concentration + 1) * max(0.0, margin - TIE) ** 2)
    return upper_limit(loss, divergence, m, delta).value + slack


def count_form(
    loss: float, divergence: float, concentration: float, margin: float, m: int, delta: float
) -> float:
    """``loss`` is the rate of margin errors."""
    slack = exp(-(concentration + 1) * margin**2 / 2)
    return upper_limit(loss + slack, divergence, m, delta).value + slack


def gao_zhou(loss: float, margin: float, n_voters: int, m: int, delta: float) -> float:
    """Gao and Zhou (2013), for all margins above √(2/n) at once."""
    if n_voters * margin**2 <= 2 or m < 5:
        return 1.0
    cost = 2 * log(2 * n_voters) / margin**2 * log(2 * m**2 / log(n_voters))
    cost += log(n_voters * m) - log(delta)
    return kl_upper(loss, cost / m).value + log(n_voters) / m


def biggs_guedj_plus(loss: float, margin: float, n_voters: int, m: int, delta: float) -> float:
    """Biggs, Zantedeschi and Guedj (2022): the vote is compared with a subsample of itself."""
    if margin < np.sqrt(TIE):
        return 1.0
    draws = ceil(2 * log(m) / margin**2)
    return upper_limit(loss + 1 / m, draws * log(n_voters), m, delta).value + 1 / m
