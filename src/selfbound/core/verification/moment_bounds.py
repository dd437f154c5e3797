"""The certificates that rest on the Gibbs risk, the joint error and the disagreement."""

from math import exp, log, log1p
from typing import NamedTuple

from scipy.optimize import brentq, minimize_scalar

from selfbound.core.verification.fields import LARGEST, Fields, agree, number, require
from selfbound.core.verification.precise import Real, categorical_kl, lower, mp, upper

HALF = mp.mpf(0.5)


class Moments(NamedTuple):
    r: Real
    e: Real
    d: Real
    kl: Real


def confirmed(name: str, stated: object, computed: Real, tolerance: float = 1e-11) -> Real:
    """A cost that must match its recomputed value. The larger of the two is paid."""
    value = number(stated, name, -LARGEST, LARGEST)
    agree(name, value, computed, tolerance)
    return max(mp.mpf(value), computed)


def divergences(fields: Fields) -> list[Real]:
    return [
        categorical_kl(fields.weights[part.voters].tolist(), fields.prior[part.voters].tolist())
        for part in fields.parts
    ]


def moments(fields: Fields) -> Moments:
    """The statistics that every vote records, after checking that they fit together."""
    r, e, d = map(fields.rate, ("gibbs_risk", "joint_error", "disagreement"))
    if not fields.out_of_bag:
        agree("disagreement", float(d), 2 * (r - e))
        require(r * r <= e + 1e-11, "its joint error is below the square of its Gibbs risk")
    return Moments(r, e, d, confirmed("kl", fields.stated("kl"), mp.fsum(divergences(fields))))


def budget(divergence: Real, m: int, delta: Real) -> Real:
    return (divergence + mp.log(2 * mp.sqrt(m) / delta)) / m


def first_order(fields: Fields, seen: Moments) -> Real:
    m = fields.tested[0]
    if fields.out_of_bag and m < 2:
        return mp.one
    return 2 * upper(seen.r, budget(seen.kl, m, fields.delta))


def tandem(fields: Fields, seen: Moments) -> Real:
    m = fields.tested[1]
    if fields.out_of_bag and m < 2:
        return mp.one
    return 4 * upper(seen.e, budget(2 * seen.kl, m, fields.delta))


def _c_bound(r: Real, d: Real) -> Real:
    return mp.one if r >= HALF else 1 - (1 - 2 * r) ** 2 / (1 - 2 * d)


def _budgets(fields: Fields, seen: Moments) -> list[Real]:
    return [budget(voters * seen.kl, fields.m, fields.delta / 2) for voters in (1, 2)]


def mcallester(fields: Fields, seen: Moments) -> Real:
    above, below = (mp.sqrt(value / 2) for value in _budgets(fields, seen))
    return _c_bound(seen.r + above, max(0, seen.d - below))


def seeger(fields: Fields, seen: Moments) -> Real:
    above, below = _budgets(fields, seen)
    return _c_bound(upper(seen.r, above), lower(seen.d, below))


def lacasse(fields: Fields, seen: Moments) -> Real:
    """ν − exp(Σ q ln(ν − c) − κ) bounds the risk at every t, so floats may search for t and ν."""
    rates = [seen.e, seen.d, max(0, 1 - seen.e - seen.d)]
    rates = [rate / mp.fsum(rates) for rate in rates]
    radius = (2 * seen.kl + mp.log((2 * mp.sqrt(fields.m) + fields.m) / fields.delta)) / fields.m

    def dual(log_t: float) -> Real:
        t = mp.exp(log_t)
        costs = [(1 + t) ** 2, 1 - t**2, (1 - t) ** 2]
        gaps = [costs[0] - cost for cost in costs]
        room = _best_room(list(map(float, rates)), list(map(float, gaps)), float(radius))
        mean_log = mp.fdot(rates, [mp.log(room + gap) for gap in gaps])
        return costs[0] + room - mp.exp(mean_log - radius)

    best = minimize_scalar(
        lambda log_t: float(mp.log(dual(log_t))), bounds=(-16, 16), options={"xatol": 1e-9}
    )
    return min(mp.one, dual(best.x))


def _best_room(rates: list[float], gaps: list[float], radius: float) -> float:
    """The ν − (1 + t)² at which the dual is stationary, or the edge if there is none."""

    def excess(log_room: float) -> float:
        terms = [(rate, gap * exp(-log_room)) for rate, gap in zip(rates, gaps, strict=True)]
        mean_log = sum(rate * log1p(ratio) for rate, ratio in terms)
        return mean_log + log(sum(rate / (1 + ratio) for rate, ratio in terms)) - radius

    return exp(-100 if excess(-100) <= 0 else brentq(excess, -100, 60, disp=False))


def _offset(fields: Fields) -> Real:
    return mp.mpf(number(fields.parameter("offset"), "offset", -1e20, 0.5 - 1e-16))


def cctnd(fields: Fields, seen: Moments) -> Real:
    (single, paired), mu = fields.tested, _offset(fields)
    if paired < 2:
        return mp.one
    joint = upper(seen.e, budget(2 * seen.kl, paired, fields.delta / 2))
    gibbs = (lower if mu >= 0 else upper)(seen.r, budget(seen.kl, single, fields.delta / 2))
    return (joint - 2 * mu * gibbs + mu**2) / (HALF - mu) ** 2


def split_kl(fields: Fields, seen: Moments) -> Real:
    paired, mu = fields.tested[1], _offset(fields)
    if paired < 2:
        return mp.one
    spent = budget(2 * seen.kl, paired, fields.delta / 3)
    joint = upper(seen.e, spent)
    if mu >= 0:
        second = mu**2 + (1 - 2 * mu) * joint - mu * lower(seen.d, spent)
    else:
        second = -mu * (1 - mu) + (1 - mu) * joint + mu * lower(1 - seen.e - seen.d, spent)
    return second / (HALF - mu) ** 2


def ccpbb(fields: Fields, seen: Moments) -> Real:
    paired, step = fields.tested[1], 40 * _offset(fields)
    require(abs(step - mp.nint(step)) < 1e-9 and step > -20.5, "its offset is off the grid")
    of_joint, of_split, crossed = map(
        fields.rate, ("joint_variance", "disagreement_variance", "cross_moment")
    )
    if paired < 2:
        return mp.one
    mu = mp.nint(step) / 40
    span = max(1 - mu, 1 - 2 * mu)
    mean = (1 - mu) ** 2 * seen.e - mu * (1 - mu) * seen.d + mu**2 * (1 - seen.e - seen.d)
    observed = (1 - 2 * mu) ** 2 * of_joint + mu**2 * of_split + 2 * mu * (1 - 2 * mu) * crossed
    taus, steps = ([mp.sqrt(2) ** -i for i in range(*ends)] for ends in ((2, 18), (-4, 20)))
    first, second = (2 * seen.kl + mp.log(80 * len(grid) / fields.delta) for grid in (taus, steps))
    variance = min(
        span**2 / 4,
        *((observed + span**2 * first / (2 * (paired - 1) * tau)) / (1 - tau) for tau in taus),
    )
    deviation = min(
        (mp.exp(u) - u - 1) * variance / (u * span) + span * second / (u * paired) for u in steps
    )
    return (mean + deviation) / (HALF - mu) ** 2
