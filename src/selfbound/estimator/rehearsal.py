"""Choosing the weights of a list of voters by cross-validation on the voters' rows, at no δ."""

from typing import Any

import numpy as np

from selfbound.estimator.growing import Recipe
from selfbound.estimator.inputs import take_rows
from selfbound.votes.tally import class_weights, winners

_FOLDS = 5
_ENOUGH_ROWS = 1500  # Further folds would cost more time than their errors are worth.


def rehearsed_weights(recipe: Recipe, X: Any, y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Equal weights on the best few voters. The rows come shuffled."""
    votes: list[np.ndarray] = []
    truth: list[np.ndarray] = []
    for fold in np.array_split(np.arange(len(y)), _FOLDS):
        rest = np.setdiff1d(np.arange(len(y)), fold)
        if len(fold) and len(np.unique(y[rest])) > 1 and sum(map(len, truth)) < _ENOUGH_ROWS:
            panel = recipe.fit(take_rows(X, rest), y[rest]).panel
            votes.append(panel.votes(take_rows(X, fold), classes))
            truth.append(np.searchsorted(classes, y[fold]))
    if not votes:
        return np.full(len(recipe.models), 1 / len(recipe.models))
    return best_few(np.vstack(votes), np.concatenate(truth), len(classes))


def best_few(votes: np.ndarray, truth: np.ndarray, n_classes: int) -> np.ndarray:
    """Of the votes of the best 1, 3, 5, … voters, the one that errs least; the larger on a tie."""
    ranks = (votes != truth[:, None]).sum(axis=0).argsort(kind="stable").argsort()
    candidates = [(ranks < size) / size for size in range(1, votes.shape[1] + 1, 2)]
    return min(
        reversed(candidates),
        key=lambda weights: np.sum(winners(class_weights(votes, weights, n_classes)) != truth),
    )
