"""The tandem bound by alternation between a linear relaxation and the weights."""

from collections.abc import Callable
from math import inf, sqrt

from selfbound.core.bounds.kl import confidence_cost
from selfbound.core.bounds.markov import tandem
from selfbound.core.bounds.values import Array
from selfbound.core.learners.convex import ConvexProblem, Point
from selfbound.core.learners.fit import Fit, few_threads
from selfbound.core.votes.pairs import PairRates

# At some weights: the value of a relaxation, and how it prices joint error against KL.
Relaxation = Callable[[Point], tuple[float, float]]


def minimise_tandem(pairs: PairRates, prior: Array, delta: float, steps: int) -> Fit:
    """Alternate on λ as Masegosa et al. (2020) do, then on the certificate's own tangent.

    The λ form is looser than the certificate, so its minimum alone stops short.
    """
    m, problem = pairs.fewest_paired, ConvexProblem(pairs.errors, pairs.joint, prior)

    def lambda_form(point: Point) -> tuple[float, float]:
        cost = 2 * point.kl + confidence_cost(m, delta)
        rate = 2 / (sqrt(2 * m * point.e / cost + 1) + 1)
        return (point.e + cost / (rate * m)) / (1 - rate / 2), rate * m / 2

    def tangent(point: Point) -> tuple[float, float]:
        value, (_, by_e, by_kl) = tandem(point.r, point.e, point.kl, m, delta)
        return value, by_e / by_kl if by_kl else 0.0

    points = [problem.point(problem.log_prior)]
    with few_threads(prior.size):
        converged = all(_alternate(problem, form, points, steps) for form in (lambda_form, tangent))
    trace = [(step, tangent(p)[0], p.r, p.e, p.kl) for step, p in enumerate(points)]
    return Fit(points[-1].weights, converged, {}, trace.copy)


def _alternate(problem: ConvexProblem, form: Relaxation, points: list[Point], steps: int) -> bool:
    """Add to ``points`` until the value stops falling, and say whether it did within ``steps``."""
    previous = inf
    while len(points) <= steps:
        value, price = form(points[-1])
        if previous - value < 1e-12:
            return True
        points.append(problem.solve(0.0, price, points[-1], 1e-10).point)
        previous = value
    return False
