"""Markov's inequality on the wrong mass W: on its mean, its square, or a binomial tail."""

import numpy as np
from scipy.special import betainc, betaln, xlog1py, xlogy

from selfbound.core.bounds.kl import upper_limit
from selfbound.core.bounds.values import Array, Bound


def first_order(r: float, e: float, kl: float, m: int, delta: float) -> Bound:
    """Twice the Gibbs risk r (Langford and Shawe-Taylor 2002)."""
    value, (by_r, by_kl) = upper_limit(r, kl, m, delta)
    return Bound(2 * value, (2 * by_r, 0.0, 2 * by_kl))


def tandem(r: float, e: float, kl: float, m: int, delta: float) -> Bound:
    """Four times the joint error e (Masegosa et al. 2020)."""
    value, (by_e, by_divergence) = upper_limit(e, 2 * kl, m, delta)
    return Bound(4 * value, (0.0, 4 * by_e, 8 * by_divergence))


def binomial_loss(wrong_mass: Array, draws: int) -> tuple[Array, Array]:
    """The chance that at least half of ``draws`` drawn voters err, and its slope."""
    needed = (draws + 1) // 2
    spare = draws - needed + 1
    log_density = (
        xlogy(needed - 1, wrong_mass) + xlog1py(spare - 1, -wrong_mass) - betaln(needed, spare)
    )
    return betainc(needed, spare, wrong_mass), np.exp(log_density)


def binomial_floor(draws: int, sharp: bool) -> float:
    """A lower limit on the binomial loss of a wrong vote: the exact one, or the published ½."""
    return float(binomial_loss(np.array([0.5]), draws)[0][0]) if sharp else 0.5
