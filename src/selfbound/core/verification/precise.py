"""Inverses, tails and divergences in 50 digits."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from mpmath import MPContext

from selfbound.core.verification import VerificationError

# A context of our own leaves the caller's mpmath precision alone.
mp = MPContext()
mp.dps = 50

Real = Any

_HALVINGS = 110
_MAX_TERMS = 50_000
_TOLERANCE = mp.mpf(10) ** -30


def _binary_kl(q: Real, p: Real) -> Real:
    return mp.fsum(a * mp.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a > 0)


def upper(q: Real, budget: Real) -> Real:
    """The largest p with kl(q‖p) ≤ budget, from above."""
    if q >= 1 - mp.mpf(1e-15):
        return mp.one
    q = mp.mpf(max(q, 0))
    inside, outside = q, mp.one
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if _binary_kl(q, middle) < budget else (inside, middle)
    return outside


def lower(q: Real, budget: Real) -> Real:
    """The smallest p with kl(q‖p) ≤ budget, from below."""
    return 1 - upper(mp.one - q, budget)


def _beta_kernel(a: Real, b: Real, x: Real) -> Real:
    log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    return mp.exp(a * mp.log(x) + b * mp.log(1 - x) - log_beta)


def beta_cdf(a: Real, b: Real, x: Real) -> Real:
    """I_x(a, b) by Lentz's continued fraction; mpmath's own series fails at large a and b."""
    a, b, x = mp.mpf(a), mp.mpf(b), mp.mpf(x)
    if x * (a + b + 2) > a + 1:
        return 1 - _lower_beta_tail(b, a, 1 - x)
    return _lower_beta_tail(a, b, x)


def _lower_beta_tail(a: Real, b: Real, x: Real) -> Real:
    forward, backward = mp.one, 1 / (1 - (a + b) * x / (a + 1))
    fraction = backward
    for i in range(1, _MAX_TERMS):
        even = i * (b - i) * x / ((a + 2 * i - 1) * (a + 2 * i))
        odd = -(a + i) * (a + b + i) * x / ((a + 2 * i) * (a + 2 * i + 1))
        for term in (even, odd):
            forward, backward = 1 + term / forward, 1 / (1 + term * backward)
            fraction *= forward * backward
        if abs(forward * backward - 1) < _TOLERANCE:
            return _beta_kernel(a, b, x) * fraction / a
    raise VerificationError("The certificate's numbers are too large to recompute.")


def binomial_limit(errors: int, m: int, delta: Real) -> Real:
    """The error rate at which so few errors have the chance ``delta``, from above."""
    if errors >= m:
        return mp.one
    # The chance is log-concave in p, so Newton's steps fall to the root from Chernoff's limit.
    p = upper(mp.mpf(errors) / m, -mp.log(delta) / m)
    while p < 1:
        chance = beta_cdf(m - errors, errors + 1, 1 - p)
        density = _beta_kernel(errors + 1, m - errors, p) / (p * (1 - p))
        step = mp.log(delta / chance) * chance / density
        if step < 1e-20 * p:
            break
        p -= step
    return p


def _sum_of(term: Any, *columns: Iterable[float]) -> Real:
    """Σ term(row), computed once for rows that repeat."""
    rows = Counter(zip(*columns, strict=True))
    return mp.fsum(count * term(*map(mp.mpf, row)) for row, count in rows.items())


def categorical_kl(weights: list[float], prior: list[float]) -> Real:
    """Both are rescaled to sum to 1."""
    total = mp.fsum(weights)
    entropy = _sum_of(lambda w, p: w * mp.log(w / p) if w else 0, weights, prior)
    return max(mp.zero, entropy / total + mp.log(mp.fsum(prior) / total))


def _log_beta(parameters: list[float]) -> Real:
    return _sum_of(mp.loggamma, parameters) - mp.loggamma(mp.fsum(parameters))


def dirichlet_kl(alpha: list[float], prior: list[float]) -> Real:
    if min(alpha) == 0:
        return mp.inf
    of_total = mp.digamma(mp.fsum(alpha))
    expected = _sum_of(lambda a, b: (a - b) * (mp.digamma(a) - of_total), alpha, prior)
    return _log_beta(prior) - _log_beta(alpha) + expected


def log_density_ratio(log_weights: list[float], alpha: list[float], prior: list[float]) -> Real:
    """ln(Dir(alpha)/Dir(prior)) at the point with these logarithms."""
    observed = _sum_of(lambda a, b, log_weight: (a - b) * log_weight, alpha, prior, log_weights)
    return _log_beta(prior) - _log_beta(alpha) + observed
