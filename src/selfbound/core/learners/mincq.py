"""MinCq (Laviolette, Marchand and Roy 2011): the least second moment at a set mean margin."""

import warnings
from collections.abc import Iterator

import numpy as np

from selfbound.core.bounds.values import TIE, Array
from selfbound.core.votes.pairs import PairRates
from selfbound.core.votes.sample import Sample

MARGINS = np.linspace(1e-4, 0.5, 20).tolist()
FOLDS = 3
# An interior-point solver factorises an n × n matrix about ten times for each margin.
_MAX_INTERIOR_POINT_VOTERS = 300
_ADMM_STEPS, _ADMM_TOLERANCE = 1500, 1e-5

Solutions = Iterator[tuple[float, Array]]


def solve(pairs: PairRates, margins: list[float]) -> dict[float, Array]:
    """The weights of the voters and their negations, for each margin that can be reached."""
    own_margins, products = pairs.signed()
    n = len(own_margins)
    reached = [margin for margin in margins if margin <= np.abs(own_margins).mean()]
    # Both solve for the signed weights times n, which are numbers near 1.
    solver = _interior_point if n <= _MAX_INTERIOR_POINT_VOTERS else _admm
    return {
        margin: np.concatenate([1 + signed, 1 - signed]) / (2 * n)
        for margin, signed in solver(own_margins, products / n, reached)
    }


def _interior_point(own_margins: Array, form: Array, margins: list[float]) -> Solutions:
    import cvxpy as cp

    n = len(own_margins)
    scaled, target = cp.Variable(n), cp.Parameter()
    problem = cp.Problem(
        cp.Minimize(cp.quad_form(scaled, cp.psd_wrap(form))),
        [own_margins @ scaled == n * target, scaled <= 1, scaled >= -1],
    )
    for margin in margins:
        target.value = margin
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                problem.solve(solver=cp.CLARABEL, max_threads=1)
        except cp.SolverError:
            continue
        if scaled.value is not None:
            yield margin, np.clip(scaled.value, -1, 1)


def _admm(own_margins: Array, form: Array, margins: list[float]) -> Solutions:
    """All margins at once, a row for each. In the form's eigenbasis no step factorises anything.

    Each step minimises on the plane of the wanted margin, near a point of the box, and then moves
    that point. Each margin's penalty is retuned to keep its two residuals alike.
    """
    if not margins:
        return
    values, basis = np.linalg.eigh(form)
    values, normal = np.maximum(values, 0), own_margins @ basis
    unsolved = np.array(margins)
    solved: dict[float, Array] = {}
    boxed, dual = np.zeros((2, len(margins), len(normal)))
    penalty = np.full((len(margins), 1), values.mean() / 10)

    def size(rows: Array) -> Array:
        return np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300

    for step in range(1, _ADMM_STEPS + 1):
        free = penalty * ((boxed - dual) @ basis) / (values + penalty)
        towards = normal / (values + penalty)
        free += towards * ((len(normal) * unsolved - free @ normal) / (towards @ normal))[:, None]
        on_plane = free @ basis.T
        previous, boxed = boxed, np.clip(on_plane + dual, -1, 1)
        dual += on_plane - boxed
        if step % 25 == 0:
            outside = size(on_plane - boxed) / size(boxed)
            moving = penalty * size(boxed - previous) / size(values * free)
            factor = np.sqrt((outside + _ADMM_TOLERANCE) / (moving + _ADMM_TOLERANCE)).clip(0.2, 5)
            penalty, dual = penalty * factor, dual / factor
            solved |= dict(zip(unsolved.tolist(), boxed, strict=True))
            going = np.maximum(outside, moving)[:, 0] >= _ADMM_TOLERANCE
            if not going.any():
                break
            unsolved, boxed, dual, penalty = (a[going] for a in (unsolved, boxed, dual, penalty))
    yield from solved.items()


def cross_validated_errors(sample: Sample) -> dict[float, float]:
    """The mean error over unshuffled stratified folds, for each margin feasible on all."""
    codes, y = map(np.concatenate, zip(*sample.coded_blocks(), strict=True))
    folds = stratified_folds(y)
    errors: dict[float, list[float]] = {margin: [] for margin in MARGINS}
    for held in (folds == fold for fold in range(FOLDS)):
        if held.all() or not held.any():
            return {}
        signs = 2 * codes[held].astype(np.int8) - 1
        pairs = Sample(codes[~held], y[~held], classes=[0, 1]).pairs
        for margin, weights in solve(pairs, MARGINS).items():
            scores = np.einsum("ij,j->i", signs, np.subtract(*np.split(weights, 2)))
            errors[margin].append(float(np.mean((scores > TIE) != y[held])))
    return {margin: sum(rates) / FOLDS for margin, rates in errors.items() if len(rates) == FOLDS}


def stratified_folds(y: Array) -> Array:
    """The folds of scikit-learn's ``StratifiedKFold``, whose import takes longer than the fit."""
    folds, dealt = np.empty(len(y), dtype=int), 0
    for rows in (np.flatnonzero(y == y[0]), np.flatnonzero(y != y[0])):
        folds[rows] = np.sort((dealt + np.arange(len(rows))) % FOLDS)
        dealt += len(rows)
    return folds
