"""The Lacasse worst case as the paper finds it. It can fall short, so it only ever trains."""

import warnings

import cvxpy as cp
import numpy as np

from selfbound.core.bounds.cbound import Outcomes, pair_outcomes, worst_outcomes


def bisect_worst_outcomes(seen: Outcomes, radius: float, width: float = 0.01) -> Outcomes:
    """Bisect on α = 1 − C, with one convex program for each trial."""
    e, d, alpha = cp.Variable(), cp.Variable(), cp.Parameter()
    problem = cp.Problem(
        cp.Minimize(cp.square(1 - 2 * e - d) - alpha * (1 - 2 * d)),
        [
            cp.sum(cp.kl_div(np.array(seen), cp.hstack([e, d, 1 - e - d]))) <= radius,
            d <= 2 * cp.sqrt(cp.minimum(e, 0.25)) - 2 * e,
        ],
    )
    low, high, found = 0.0, 1.0, None
    while high - low > width:
        alpha.value = middle = (low + high) / 2
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                problem.solve(solver=cp.CLARABEL)
        except cp.SolverError:
            break
        if e.value is None or d.value is None:
            break
        joint_error, disagreement = np.array([e.value, d.value]).tolist()
        found = pair_outcomes(joint_error + disagreement / 2, joint_error)
        low, high = (low, middle) if np.asarray(problem.value) < 0 else (middle, high)
    # The program has no solution when the ball lies wholly past a joint error of ½.
    return found or worst_outcomes(seen, radius)
