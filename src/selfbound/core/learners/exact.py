"""The global minimum of a certificate that is concave in (Gibbs risk, joint error, KL).

A concave function is least at a vertex of any polytope, so a polytope around all attainable
triples gives a lower limit. The slopes at its lowest vertex define a convex problem, whose
solution is both a candidate and a plane that cuts this vertex off. The search ends when the best
candidate meets the lower limit.
"""

from collections.abc import Callable

import numpy as np

from selfbound.core.bounds.values import Array, Bound, MomentBound
from selfbound.core.learners.convex import ConvexProblem, Point
from selfbound.core.learners.fit import Fit, few_threads
from selfbound.core.learners.polytope import Polytope
from selfbound.core.votes.pairs import PairRates
from selfbound.core.votes.rows import Indices

_TOLERANCE = 1e-7
_MAX_CUTS = 1000
# The pairs (r, e) whose disagreement 2(r − e) is in [0, ½] and whose outcome rates are positive.
_DOMAIN = [(0.0, 0.0), (0.25, 0.0), (0.75, 0.5), (1.0, 1.0)]


def minimise(bound: MomentBound, pairs: PairRates, prior: Array, delta: float) -> Fit:
    first, group = _identical_voters(pairs)
    # Identical voters share their weight in proportion to the prior, at no cost in KL.
    merged_prior = np.bincount(group, prior)
    joint = pairs.joint if len(first) == len(group) else pairs.joint[first][:, first]
    problem = ConvexProblem(pairs.errors[first], joint, merged_prior)
    with few_threads(len(first)):
        fit = _search(problem, lambda r, e, kl: bound(r, e, kl, pairs.fewest_single, delta))
    weights = (fit.weights / merged_prior)[group] * prior
    return fit._replace(weights=weights / weights.sum())


def _identical_voters(pairs: PairRates) -> tuple[Indices, Indices]:
    same = (pairs.joint == pairs.errors) & (pairs.errors[:, None] == pairs.errors)
    return np.unique(same.argmax(axis=1), return_inverse=True)


def _search(problem: ConvexProblem, certificate: Callable[[float, float, float], Bound]) -> Fit:
    polytope = Polytope(_DOMAIN, 1e-3 - problem.log_prior.min(), certificate)
    polytope.cut((1.0, 0.0, 0.0), problem.errors.min() - 1e-9)
    best = problem.point(problem.log_prior)
    lowest = certificate(best.r, best.e, best.kl).value
    points, trace = [best], [(0, lowest, best.r, best.e, best.kl)]
    for cuts in range(1, _MAX_CUTS + 1):
        (r, e, kl), (limit, slopes) = polytope.lowest()
        gap = lowest - limit
        # On the plateau at 1, go on until no weights can give less.
        converged = gap <= _TOLERANCE * min(1, lowest) and (lowest < 1 or limit > 1 - 1e-12)
        if converged or slopes[2] <= 0:
            break
        a, b = slopes[0] / slopes[2], max(0.0, slopes[1] / slopes[2])
        start = min(points, key=lambda point: point.cost(a, b))
        point, least = _separate(problem, a, b, start, a * r + b * e + kl)
        polytope.cut((a, b, 1.0), least)
        points.append(point)
        value = certificate(point.r, point.e, point.kl).value
        if value < lowest:
            best, lowest = point, value
        trace.append((cuts, lowest, best.r, best.e, best.kl))
    return Fit(best.weights, bool(converged), {"gap": max(0.0, gap)}, trace.copy)


def _separate(
    problem: ConvexProblem, a: float, b: float, start: Point, vertex_cost: float
) -> tuple[Point, float]:
    """Solve only as precisely as it takes to cut well past the vertex."""
    point, least = start, -np.inf
    for _ in range(20):
        tolerance = max(0.05 * (point.cost(a, b) - vertex_cost), 1e-12)
        if point.cost(a, b) - least <= tolerance:
            break
        point, least = problem.solve(a, b, point, tolerance)
    return point, least
