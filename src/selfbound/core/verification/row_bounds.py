"""The certificates that rest on a loss of each row: counts of errors, tails and margins."""

import numpy as np
from numpy.typing import NDArray

from selfbound.core.verification.fields import LARGEST, Fields, agree, count, numbers, require
from selfbound.core.verification.moment_bounds import HALF, Moments, budget, confirmed, divergences
from selfbound.core.verification.precise import (
    Real,
    beta_cdf,
    dirichlet_kl,
    log_density_ratio,
    mp,
    upper,
)

# Below this, float64 cannot hold a Dirichlet divergence, and a certificate may give up.
_SMALLEST_PARAMETER = 1e-149


def _pooled(fields: Fields, costs: list[Real], delta: Real, extra_loss: Real = 0) -> Real:
    """PAC-Bayes-kl on one sample. Two halves pay ln(2√m/δ) each."""
    sizes = [part.n_rows for part in fields.parts]
    spent = mp.fsum(m * budget(cost, m, delta) for m, cost in zip(sizes, costs, strict=True))
    return upper(mp.fdot(sizes, fields.losses) / fields.m + extra_loss, spent / fields.m)


def _merging_cost(fields: Fields) -> Real:
    """The merged vote errs only where the vote of some half does."""
    if fields.certificate.covers != "vote":
        return mp.one
    return mp.mpf(fields.m) / min(part.n_rows for part in fields.parts)


def _stated_divergences(fields: Fields) -> list[object]:
    return fields.of_each_part("divergence", "half_divergences")


def _drawn_voters(fields: Fields, draws: int) -> Real:
    costs = [
        confirmed("divergence", stated, draws * kl, 1e-11 + 1e-14 * draws)
        for stated, kl in zip(_stated_divergences(fields), divergences(fields), strict=True)
    ]
    return _pooled(fields, costs, fields.delta)


def convex_halves(fields: Fields, seen: Moments) -> Real:
    """The first-order and tandem bounds cover the merged vote at no further cost."""
    draws, mean = (1, seen.r) if fields.method == "first_order" else (2, seen.e)
    pooled = mp.fdot([part.n_rows for part in fields.parts], fields.losses) / fields.m
    agree("the mean of half_losses", float(pooled), mean)
    return 2**draws * _drawn_voters(fields, draws)


def binomial(fields: Fields, seen: Moments) -> Real:
    draws, floor = fields.draws, HALF
    if fields.flag("sharp") and draws % 2 == 0:
        floor += mp.binomial(draws, draws // 2) / mp.mpf(2) ** (draws + 1)
    return _merging_cost(fields) * _drawn_voters(fields, draws) / floor


def _rounding_of_gammas(fields: Fields) -> float:
    """How far float64 may miss a sum of log-gammas of this size."""
    return 1e-10 + 1e-13 * float(fields.alpha.sum() + fields.prior.sum())


def _dirichlet_costs(fields: Fields) -> list[Real] | None:
    """Each part's divergence, or None where it is as good as infinite."""
    stated, costs = _stated_divergences(fields), []
    for part in fields.parts:
        alpha = fields.alpha[part.voters]
        mean = alpha / alpha.sum() * part.n_rows / fields.m
        require(
            np.allclose(fields.weights[part.voters], mean, 1e-11, 1e-300),
            "its weights are not the mean of alpha",
        )
    if fields.alpha.min() < _SMALLEST_PARAMETER and all(value is None for value in stated):
        return None
    for value, (_, voters) in zip(stated, fields.parts, strict=True):
        exact = dirichlet_kl(fields.alpha[voters].tolist(), fields.prior[voters].tolist())
        costs.append(confirmed("divergence", value, exact, _rounding_of_gammas(fields)))
    return costs


def dirichlet(fields: Fields, seen: Moments) -> Real:
    costs = _dirichlet_costs(fields)
    stochastic = mp.one if costs is None else _pooled(fields, costs, fields.delta)
    return stochastic * _merging_cost(fields) * (2 if fields.certificate.covers == "vote" else 1)


def _share_of_margin(fields: Fields) -> Real:
    grid = numbers(fields.parameter("margins"), "margins", None, most=0.5)
    require(fields.margin in grid, "its margin is not on the grid that δ paid for")
    return fields.delta / len(grid)


def dirichlet_margin(fields: Fields, seen: Moments) -> Real:
    form, margin = fields.parameter("form"), mp.mpf(fields.margin)
    forms = ("ratio",) if fields.halves else ("ratio", "additive", "count", "plurality")
    require(form in forms, f"its form must be one of: {', '.join(forms)}")
    classes = count(fields.parameter("n_classes"), "n_classes", 2) if form == "plurality" else 2
    delta, costs = _share_of_margin(fields), _dirichlet_costs(fields)
    if costs is None:
        return _merging_cost(fields)
    totals = [mp.fsum(fields.alpha[part.voters].tolist()) for part in fields.parts]
    if form == "additive":
        return _pooled(fields, costs, delta) + mp.exp(-2 * (totals[0] + 1) * margin**2)
    if form == "count":
        slack = mp.exp(-(totals[0] + 1) * margin**2 / 2)
        return _pooled(fields, costs, delta, slack) + slack
    floor = min(beta_cdf(total / classes, total / classes, HALF + margin) for total in totals)
    return _merging_cost(fields) * _pooled(fields, costs, delta) / floor


def gao_zhou(fields: Fields, seen: Moments) -> Real:
    n, m, margin, (loss,) = fields.weights.size, fields.m, mp.mpf(fields.margin), fields.losses
    if margin <= mp.sqrt(mp.mpf(2) / n) or m < 5:
        return mp.one
    cost = 2 * mp.log(2 * n) / margin**2 * mp.log(2 * m**2 / mp.log(n)) + mp.log(
        n * m / fields.delta
    )
    return upper(loss, cost / m) + mp.log(n) / m


def biggs_guedj_plus(fields: Fields, seen: Moments) -> Real:
    delta, slack = _share_of_margin(fields), mp.one / fields.m
    if fields.margin < 1e-6:
        return mp.one
    draws = mp.ceil(2 * mp.log(fields.m) / mp.mpf(fields.margin) ** 2)
    return _pooled(fields, [draws * mp.log(fields.weights.size)], delta, slack) + slack


def sparse(fields: Fields, seen: Moments) -> Real:
    size = count(fields.parameter("size"), "size", most=10**6)
    copies = fields.weights * size
    require(
        np.allclose(copies, np.rint(copies), 1e-12, 0), "its weights are not multiples of 1/size"
    )
    n_votes = mp.binomial(fields.weights.size + size - 1, size)
    cost = mp.log(n_votes * size * (size + 1) / fields.delta)
    return upper(mp.mpf(fields.errors) / fields.m, cost / fields.m)


def _drawn_again(alpha: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    """Logarithms of the draw. A Gamma(a) variable is a Gamma(a + 1) one times U^(1/a)."""
    rng = np.random.default_rng([seed, 2])
    with np.errstate(all="ignore"):
        logs = np.log(rng.gamma(alpha + 1)) - rng.standard_exponential(alpha.size) / alpha
        return np.asarray(logs - np.logaddexp.reduce(logs))


def dirichlet_draw(fields: Fields, seen: Moments) -> Real:
    logs = numbers(fields.parameter("log_weights"), "log_weights", fields.weights.size, -LARGEST)
    require(
        np.allclose(fields.weights, np.exp(logs), 1e-11, 1e-300), "its weights are not the draw"
    )
    require(fields.alpha.min() > 0, "a parameter of the law that it drew from is 0")
    require(
        np.allclose(logs, _drawn_again(fields.alpha, fields.seed), 1e-9, 1e-9),
        "its weights are not those that its seed draws (if it is genuine, try the version of "
        "NumPy that it names)",
    )
    exact = log_density_ratio(logs.tolist(), fields.alpha.tolist(), fields.prior.tolist())
    stated = fields.stated("log_density_ratio")
    ratio = confirmed("log_density_ratio", stated, exact, _rounding_of_gammas(fields))
    return upper(mp.mpf(fields.errors) / fields.m, max(0, budget(ratio, fields.m, fields.delta)))
