"""The tandem bound as Masegosa et al. (2020) minimise it: alternate between λ and the weights."""

from math import sqrt

from selfbound.bounds.kl import Array, confidence_cost
from selfbound.bounds.markov import tandem
from selfbound.learners.convex import ConvexProblem
from selfbound.learners.fit import Fit, few_threads
from selfbound.votes.pairs import PairRates


def minimise_tandem(pairs: PairRates, prior: Array, delta: float, steps: int) -> Fit:
    m, problem = pairs.fewest_paired, ConvexProblem(pairs.errors, pairs.joint, prior)
    point, previous, trace = problem.point(problem.log_prior), float("inf"), []
    with few_threads(prior.size):
        for step in range(steps + 1):
            trace.append([step, tandem(point.r, point.e, point.kl, m, delta).value])
            cost = 2 * point.kl + confidence_cost(m, delta)
            rate = 2 / (sqrt(2 * m * point.e / cost + 1) + 1)
            relaxed = (point.e + cost / (rate * m)) / (1 - rate / 2)
            converged = previous - relaxed < 1e-12
            if converged or step == steps:
                break
            point, previous = problem.solve(0.0, rate * m / 2, point, 1e-10).point, relaxed
    return Fit(point.weights, converged, {"trace": trace})
