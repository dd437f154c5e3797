"""Votes whose weights follow a Dirichlet law: its divergence, its losses and its draws."""

from math import inf, log, pi

import numpy as np
from scipy.special import betainc, digamma, gammaln, logsumexp, zeta

from selfbound.core.bounds.values import TIE, Array, Bound

# Past this sum of parameters float64 no longer resolves the Beta tails.
MAX_CONCENTRATION = 1e8


def divergence(alpha: Array, prior: Array) -> Bound:
    """KL(Dir(alpha)‖Dir(prior)), with its gradient in alpha."""
    if alpha.min() < 1e-150:
        return Bound(inf, (np.zeros_like(alpha),))
    total, prior_total = alpha.sum(keepdims=True), prior.sum(keepdims=True)
    terms = _divergence_terms(alpha, prior)
    # The terms cancel, and their rounding errors grow with the prior.
    value = float((terms.sum() - _divergence_terms(total, prior_total) + 1e-13 * prior_total)[0])
    gradient = (alpha - prior) * zeta(2, alpha) - (total - prior_total) * zeta(2, total)
    return Bound(0.0 if value < 0 else value, (gradient,))


def _divergence_terms(alpha: Array, prior: Array) -> Array:
    """(α − β)ψ(α) − lnΓ(α) − α + lnΓ(β); Stirling's series avoids cancellation at large α."""
    psi, large = digamma(alpha), np.maximum(alpha, 50.0)
    series = (
        (np.log(large) - 1 - log(2 * pi)) / 2
        - 1 / (6 * large)
        + 1 / (90 * large**3)
        - 1 / (210 * large**5)
    )
    own = np.where(alpha > 50, series, alpha * psi - gammaln(alpha) - alpha)
    return own - prior * psi + gammaln(prior)


def tail(right: Array, wrong: Array, margin: float) -> Array:
    """The chance that drawn weights give the wrong voters at least ½ − margin.

    ``right`` and ``wrong`` are the sums of the parameters of the right and the wrong voters.
    """
    inside = (right > 0) & (wrong > 0)
    chance = betainc(np.where(inside, right, 1.0), np.where(inside, wrong, 1.0), 0.5 + margin)
    return np.where(inside, chance, np.where(right > 0, 0.0, 1.0) + 0 * (right + wrong))


def tail_slopes(right: Array, wrong: Array, margin: float) -> tuple[Array, Array]:
    """The slopes of ``tail`` in its two masses, by five-point differences."""
    inside = (right > 0) & (wrong > 0)
    a, b = np.where(inside, right, 1.0), np.where(inside, wrong, 1.0)
    # Differencing the smaller tail keeps its relative precision.
    lower = (0.5 + margin) * (a + b) <= a
    sign, x = np.where(lower, 1.0, -1.0) * inside, np.where(lower, 0.5 + margin, 0.5 - margin)

    def smaller_tail(a: Array, b: Array) -> Array:
        return sign * betainc(np.where(lower, a, b), np.where(lower, b, a), x)

    offsets = np.array([1.0, -1.0, 2.0, -2.0])[:, None]
    stencil = np.array([8.0, -8.0, -1.0, 1.0]) / 12
    step_a, step_b = (1e-3 * np.minimum(mass, np.sqrt(mass)) for mass in (a, b))
    return (
        stencil @ smaller_tail(a + offsets * step_a, b) / step_a,
        stencil @ smaller_tail(a, b + offsets * step_b) / step_b,
    )


def margin_floor(concentration: float, margin: float, n_classes: int = 2) -> Bound:
    """The least ``tail`` of a row on which the mean vote errs, with its slope in concentration."""
    right = np.array([concentration * (1 / n_classes + TIE)])
    wrong = np.array([concentration * (1 / n_classes - TIE)])
    slope = sum(tail_slopes(right, wrong, margin))[0] / n_classes  # type: ignore[index]
    return Bound(float(tail(right, wrong, margin)[0]), (float(slope),))


def draw_log_gammas(shape: Array, rng: np.random.Generator) -> Array:
    """Logarithms of Gamma(shape) draws; the draws themselves underflow for a small shape."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(rng.gamma(shape + 1)) - rng.standard_exponential(shape.shape) / shape


def draw_log_weights(alpha: Array, rng: np.random.Generator) -> Array:
    log_gammas = draw_log_gammas(alpha, rng)
    return log_gammas - logsumexp(log_gammas)


def log_density_ratio(log_weights: Array, alpha: Array, prior: Array) -> float:
    """ln(Dir(alpha)/Dir(prior)) at the drawn weights, rounded up."""
    terms = np.concatenate(
        [
            [gammaln(alpha.sum()), -gammaln(prior.sum())],
            -gammaln(alpha),
            gammaln(prior),
            (alpha - prior) * log_weights,
        ]
    )
    return float(terms.sum() + 1e-15 * np.abs(terms).sum())
