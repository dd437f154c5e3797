"""MinCq (Laviolette, Marchand and Roy 2011): the least second moment at a set mean margin."""

import warnings

import cvxpy as cp
import numpy as np

from selfbound.bounds.values import TIE, Array
from selfbound.votes.pairs import PairRates
from selfbound.votes.sample import Sample

MARGINS = np.linspace(1e-4, 0.5, 20).tolist()
_FOLDS = 3


def solve(pairs: PairRates, margins: list[float]) -> dict[float, Array]:
    """The weights of the voters and their negations, for each margin that can be reached."""
    own_margins, products = pairs.signed()
    n = len(own_margins)
    # Weights times n, so that the solver works on numbers near 1.
    scaled, target = cp.Variable(n), cp.Parameter()
    problem = cp.Problem(
        cp.Minimize(cp.quad_form(scaled, cp.psd_wrap(products / n))),
        [own_margins @ scaled == n * target, scaled <= 1, scaled >= -1],
    )
    solutions = {}
    for margin in margins:
        if margin > np.abs(own_margins).mean():
            continue
        target.value = margin
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                problem.solve(solver=cp.CLARABEL, max_threads=1)
        except cp.SolverError:
            continue
        if scaled.value is not None:
            signed = np.clip(scaled.value, -1, 1)
            solutions[margin] = np.concatenate([1 + signed, 1 - signed]) / (2 * n)
    return solutions


def cross_validated_errors(sample: Sample) -> dict[float, float]:
    """The mean error over unshuffled stratified folds, for each margin feasible on all."""
    codes, y = map(np.concatenate, zip(*sample.coded_blocks(), strict=True))
    folds = _stratified_folds(y)
    errors: dict[float, list[float]] = {margin: [] for margin in MARGINS}
    for held in (folds == fold for fold in range(_FOLDS)):
        if held.all() or not held.any():
            return {}
        signs = 2 * codes[held].astype(np.int8) - 1
        pairs = Sample(codes[~held], y[~held], classes=[0, 1]).pairs
        for margin, weights in solve(pairs, MARGINS).items():
            scores = np.einsum("ij,j->i", signs, np.subtract(*np.split(weights, 2)))
            errors[margin].append(float(np.mean((scores > TIE) != y[held])))
    return {margin: sum(rates) / _FOLDS for margin, rates in errors.items() if len(rates) == _FOLDS}


def _stratified_folds(y: Array) -> Array:
    """The folds of scikit-learn's ``StratifiedKFold``, whose import takes longer than the fit."""
    folds, dealt = np.empty(len(y), dtype=int), 0
    for rows in (np.flatnonzero(y == y[0]), np.flatnonzero(y != y[0])):
        folds[rows] = np.sort((dealt + np.arange(len(rows))) % _FOLDS)
        dealt += len(rows)
    return folds
