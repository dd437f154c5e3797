"""The certificates that rest on a loss of each row: counts of errors, tails and margins."""

import numpy as np
from numpy.typing import NDArray

from selfbound.core.verification.claim import LARGEST, Claim, agree, count, numbers, require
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


def _pooled(claim: Claim, costs: list[Real], delta: Real, extra_loss: Real = 0) -> Real:
    """PAC-Bayes-kl on one sample. Two halves pay ln(2√m/δ) each."""
    sizes = [part.n_rows for part in claim.parts]
    spent = mp.fsum(m * budget(cost, m, delta) for m, cost in zip(sizes, costs, strict=True))
    return upper(mp.fdot(sizes, claim.losses) / claim.m + extra_loss, spent / claim.m)


def _merging_cost(claim: Claim) -> Real:
    """The merged vote errs only where the vote of some half does."""
    if claim.certificate.covers != "vote":
        return mp.one
    return mp.mpf(claim.m) / min(part.n_rows for part in claim.parts)


def _stated_divergences(claim: Claim) -> list[object]:
    return claim.of_each_part("divergence", "half_divergences")


def _drawn_voters(claim: Claim, draws: int) -> Real:
    costs = [
        confirmed("divergence", stated, draws * kl, 1e-11 + 1e-14 * draws)
        for stated, kl in zip(_stated_divergences(claim), divergences(claim), strict=True)
    ]
    return _pooled(claim, costs, claim.delta)


def convex_halves(claim: Claim, seen: Moments) -> Real:
    """The first-order and tandem bounds cover the merged vote at no further cost."""
    draws, mean = (1, seen.r) if claim.method == "first_order" else (2, seen.e)
    pooled = mp.fdot([part.n_rows for part in claim.parts], claim.losses) / claim.m
    agree("the mean of half_losses", float(pooled), mean)
    return 2**draws * _drawn_voters(claim, draws)


def binomial(claim: Claim, seen: Moments) -> Real:
    draws, floor = claim.draws, HALF
    if claim.flag("sharp") and draws % 2 == 0:
        floor += mp.binomial(draws, draws // 2) / mp.mpf(2) ** (draws + 1)
    return _merging_cost(claim) * _drawn_voters(claim, draws) / floor


def _rounding_of_gammas(claim: Claim) -> float:
    """How far float64 may miss a sum of log-gammas of this size."""
    return 1e-10 + 1e-13 * float(claim.alpha.sum() + claim.prior.sum())


def _dirichlet_costs(claim: Claim) -> list[Real] | None:
    """Each part's divergence, or None where it is as good as infinite."""
    stated, costs = _stated_divergences(claim), []
    for part in claim.parts:
        alpha = claim.alpha[part.voters]
        mean = alpha / alpha.sum() * part.n_rows / claim.m
        require(
            np.allclose(claim.weights[part.voters], mean, 1e-11, 1e-300),
            "its weights are not the mean of alpha",
        )
    if claim.alpha.min() < _SMALLEST_PARAMETER and all(value is None for value in stated):
        return None
    for value, (_, voters) in zip(stated, claim.parts, strict=True):
        exact = dirichlet_kl(claim.alpha[voters].tolist(), claim.prior[voters].tolist())
        costs.append(confirmed("divergence", value, exact, _rounding_of_gammas(claim)))
    return costs


def dirichlet(claim: Claim, seen: Moments) -> Real:
    costs = _dirichlet_costs(claim)
    stochastic = mp.one if costs is None else _pooled(claim, costs, claim.delta)
    return stochastic * _merging_cost(claim) * (2 if claim.certificate.covers == "vote" else 1)


def _share_of_margin(claim: Claim) -> Real:
    grid = numbers(claim.parameter("margins"), "margins", None, most=0.5)
    require(claim.margin in grid, "its margin is not on the grid that δ paid for")
    return claim.delta / len(grid)


def dirichlet_margin(claim: Claim, seen: Moments) -> Real:
    form, margin = claim.parameter("form"), mp.mpf(claim.margin)
    forms = ("ratio",) if claim.halves else ("ratio", "additive", "count", "plurality")
    require(form in forms, f"its form must be one of: {', '.join(forms)}")
    classes = count(claim.parameter("n_classes"), "n_classes", 2) if form == "plurality" else 2
    delta, costs = _share_of_margin(claim), _dirichlet_costs(claim)
    if costs is None:
        return _merging_cost(claim)
    totals = [mp.fsum(claim.alpha[part.voters].tolist()) for part in claim.parts]
    if form == "additive":
        return _pooled(claim, costs, delta) + mp.exp(-2 * (totals[0] + 1) * margin**2)
    if form == "count":
        slack = mp.exp(-(totals[0] + 1) * margin**2 / 2)
        return _pooled(claim, costs, delta, slack) + slack
    floor = min(beta_cdf(total / classes, total / classes, HALF + margin) for total in totals)
    return _merging_cost(claim) * _pooled(claim, costs, delta) / floor


def gao_zhou(claim: Claim, seen: Moments) -> Real:
    n, m, margin, (loss,) = claim.weights.size, claim.m, mp.mpf(claim.margin), claim.losses
    if margin <= mp.sqrt(mp.mpf(2) / n) or m < 5:
        return mp.one
    cost = 2 * mp.log(2 * n) / margin**2 * mp.log(2 * m**2 / mp.log(n)) + mp.log(
        n * m / claim.delta
    )
    return upper(loss, cost / m) + mp.log(n) / m


def biggs_guedj_plus(claim: Claim, seen: Moments) -> Real:
    delta, slack = _share_of_margin(claim), mp.one / claim.m
    if claim.margin < 1e-6:
        return mp.one
    draws = mp.ceil(2 * mp.log(claim.m) / mp.mpf(claim.margin) ** 2)
    return _pooled(claim, [draws * mp.log(claim.weights.size)], delta, slack) + slack


def sparse(claim: Claim, seen: Moments) -> Real:
    size = count(claim.parameter("size"), "size", most=10**6)
    copies = claim.weights * size
    require(
        np.allclose(copies, np.rint(copies), 1e-12, 0), "its weights are not multiples of 1/size"
    )
    n_votes = mp.binomial(claim.weights.size + size - 1, size)
    cost = mp.log(n_votes * size * (size + 1) / claim.delta)
    return upper(mp.mpf(claim.errors) / claim.m, cost / claim.m)


def _drawn_again(alpha: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    """Logarithms of the draw. A Gamma(a) variable is a Gamma(a + 1) one times U^(1/a)."""
    rng = np.random.default_rng([seed, 2])
    with np.errstate(all="ignore"):
        logs = np.log(rng.gamma(alpha + 1)) - rng.standard_exponential(alpha.size) / alpha
        return np.asarray(logs - np.logaddexp.reduce(logs))


def dirichlet_draw(claim: Claim, seen: Moments) -> Real:
    logs = numbers(claim.parameter("log_weights"), "log_weights", claim.weights.size, -LARGEST)
    require(np.allclose(claim.weights, np.exp(logs), 1e-11, 1e-300), "its weights are not the draw")
    require(claim.alpha.min() > 0, "a parameter of the law that it drew from is 0")
    require(
        np.allclose(logs, _drawn_again(claim.alpha, claim.seed), 1e-9, 1e-9),
        "its weights are not those that its seed draws (if it is genuine, try the version of "
        "NumPy that it names)",
    )
    exact = log_density_ratio(logs.tolist(), claim.alpha.tolist(), claim.prior.tolist())
    stated = claim.stated("log_density_ratio")
    ratio = confirmed("log_density_ratio", stated, exact, _rounding_of_gammas(claim))
    return upper(mp.mpf(claim.errors) / claim.m, max(0, budget(ratio, claim.m, claim.delta)))
