"""Choose the margin and the concentration of a Dirichlet margin bound, with or without weights."""

from collections.abc import Callable, Sequence
from functools import cache
from math import exp, log

import numpy as np
from scipy.optimize import minimize_scalar

from selfbound.core.bounds.dirichlet import MAX_CONCENTRATION
from selfbound.core.bounds.values import Array
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.surrogates import DirichletVote

_LOG_CONCENTRATIONS = np.linspace(log(0.1), log(MAX_CONCENTRATION) - 1e-9, 13)
_MARGINS_AT_ONCE = 12
_GIVE_UP = 1.02


def best_concentration(bound: Callable[[float], float]) -> tuple[float, float]:
    """The lowest value found and its concentration: a coarse scan, then Brent's method."""
    values = [bound(exp(x)) for x in _LOG_CONCENTRATIONS]
    best = int(np.argmin(values))
    around = _LOG_CONCENTRATIONS[max(0, best - 1) : best + 2]
    refined = minimize_scalar(
        lambda x: bound(exp(x)), bounds=(around[0], around[-1]), options={"xatol": 0.005}
    )
    value, x = min((refined.fun, refined.x), (values[best], _LOG_CONCENTRATIONS[best]))
    return float(value), exp(x)


def best_setting(
    bound: Callable[[float, float], float], margins: Sequence[float]
) -> tuple[float, float]:
    """The (concentration, margin) that minimise ``bound``; a long grid is narrowed by stages."""
    at = cache(lambda margin: best_concentration(lambda k: bound(k, margin)))
    while len(margins) > _MARGINS_AT_ONCE:
        tried = np.linspace(0, len(margins) - 1, _MARGINS_AT_ONCE).astype(int)
        best = int(np.argmin([at(margins[index])[0] for index in tried]))
        around = tried[max(0, best - 1) : best + 2]
        margins = margins[around[0] : around[-1] + 1]
    margin = min(margins, key=lambda margin: at(margin)[0])
    return at(margin)[1], margin


def train_with_margin(
    train: Callable[[DirichletVote, Array | None], Fit], margins: Sequence[float]
) -> tuple[Fit, float]:
    """Widen the margin from none, each run starting from the last, until that stops gaining.

    Started cold at a wide margin, weak voters all fall short of it, and the loss is flat.
    """
    fit = train(DirichletVote(), None)
    runs: list[tuple[Fit, float]] = []
    for margin in margins[:: -(-len(margins) // (2 * _MARGINS_AT_ONCE))]:
        fit = train(DirichletVote(margin), fit.weights)
        runs.append((fit, margin))
        best = min(runs, key=lambda run: run[0].details["objective"])
        if fit.details["objective"] > _GIVE_UP * best[0].details["objective"]:
            break
    return best
