"""Full-batch training by L-BFGS."""

from collections.abc import Callable, Sequence
from functools import partial
from math import log

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize
from scipy.special import log_softmax, softmax

from selfbound.core.bounds.values import Array, Bound
from selfbound.core.learners import sparse
from selfbound.core.learners.fit import Fit, Path, entries, few_threads
from selfbound.core.learners.surrogates import Part, Surrogate, objective, through_softmax
from selfbound.core.votes.pairs import PairRates

_MAX_STEPS = 500
# Training stops when a step gains less than this share of the certificate.
_TOLERANCE = 2e-7


def minimise(
    function: Callable[[Array], Bound],
    start: Array,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Fit:
    """The Fit holds the parameters, and the minimum as ``details["objective"]``."""
    path = Path(_MAX_STEPS)

    def logarithm(parameters: Array) -> tuple[float, Array]:
        # On a log scale, one tolerance suits certificates of every size.
        value, (gradient,) = function(parameters)
        if not path.iterates:
            path.add(value, parameters)
        return log(value), gradient / value

    def note(intermediate_result: OptimizeResult) -> None:  # SciPy goes by this name
        path.add(np.exp(intermediate_result.fun), intermediate_result.x)

    with few_threads():
        result = minimize(
            logarithm,
            np.clip(start, *limits),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(*limits),
            callback=note,
            options={"maxiter": _MAX_STEPS, "ftol": _TOLERANCE, "gtol": 1e-8},
        )
    details = {"objective": float(np.exp(result.fun)), "steps": int(result.nit)}
    return Fit(result.x, bool(result.success), details, iterates=path.iterates)


def train(
    surrogate: Surrogate, parts: Sequence[Part], delta: float, start: Array | None = None
) -> Fit:
    limits = surrogate.limits(max(part.prior.size for part in parts))
    starts = _starts(parts, delta) if start is None else [start]
    fits = [minimise(lambda z: objective(surrogate, z, parts, delta), z, limits) for z in starts]
    return min(fits, key=lambda fit: fit.details["objective"])


def better_start(surrogate: Surrogate, parts: Sequence[Part], delta: float) -> Array:
    """For a solver that can afford only one of the two starts."""
    return min(_starts(parts, delta), key=lambda z: objective(surrogate, z, parts, delta).value)


def _starts(parts: Sequence[Part], delta: float) -> list[Array]:
    """The prior suits strong voters. Weak ones have a better basin around a good sparse vote."""
    log_prior = np.log(np.concatenate([part.prior for part in parts]))
    # Among identical voters equal parameters can be a saddle point, so start slightly off it.
    jitter = np.random.default_rng(0).normal(0, 0.1, log_prior.size)
    counts = [sparse.choose(part.rows, delta, max_size=15).weights for part in parts]
    tilt = np.concatenate([np.log1p(own * own.size / own.sum()) for own in counts])
    return [log_prior + jitter, log_prior + tilt]


def train_on_pairs(
    bound: Callable[[Array, float], Bound], pairs: PairRates, forms: list[Array], prior: Array
) -> Fit:
    """Minimise a function of the Gibbs risk, some quadratic forms of the weights, and KL."""

    def certificate(parameters: Array) -> Bound:
        log_weights = log_softmax(parameters)
        weights, log_ratio = np.exp(log_weights), log_weights - np.log(prior)
        pulls = np.stack([pairs.errors, *(form @ weights for form in forms)])
        value, (by_statistics, by_kl) = bound(pulls @ weights, float(weights @ log_ratio))
        pulls[1:] *= 2
        gradient = by_statistics[: len(pulls)] @ pulls + by_kl * log_ratio
        return Bound(value, (through_softmax(weights, gradient),))

    # The bounds are not convex: one basin lies near the prior, another near the best voters.
    sharp = -np.sqrt(pairs.fewest_single) * pairs.errors
    fits = [minimise(certificate, np.log(prior) + tilt) for tilt in (0, sharp)]
    best = min(fits, key=lambda fit: fit.details["objective"])
    trace = partial(entries, best.iterates, lambda z: pairs.moments(softmax(z), prior))
    return best._replace(weights=softmax(best.weights), trace=trace)
