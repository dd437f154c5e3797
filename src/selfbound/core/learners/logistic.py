"""Stacking: weights that are not negative, by multinomial logistic regression on the votes."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from selfbound.core.bounds.values import Array
from selfbound.core.learners.fit import Fit, few_threads
from selfbound.core.votes.labels import Codes

# The ridge penalties tried, strongest first, beside a log-loss that is summed over the rows.
PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
_FOLDS = 5
_ENOUGH_TO_CHOOSE = 1000  # held-out rows; further folds would cost more time than they are worth
# Rows past this many answers, or this many scores of a class, are left out.
_MAX_CELLS = 10_000_000


class _Rows(NamedTuple):
    """Line ``i · n_classes + c`` of ``ballots`` marks the voters for class c on row i."""

    ballots: Any
    y: Array
    n_classes: int

    def take(self, rows: Array) -> "_Rows":
        lines = rows[:, None] * self.n_classes + np.arange(self.n_classes)
        return _Rows(self.ballots[lines.ravel()], self.y[rows], self.n_classes)

    def log_loss(self, weights: Array) -> tuple[float, Array]:
        """Summed over the rows, with its slope in each line's score."""
        scores = (self.ballots @ weights).reshape(-1, self.n_classes)
        scores -= scores.max(axis=1, keepdims=True)
        odds, true = np.exp(scores), (np.arange(len(self.y)), self.y)
        totals = odds.sum(axis=1)
        slopes = odds / totals[:, None]
        slopes[true] -= 1
        return float(np.log(totals).sum() - scores[true].sum()), slopes.ravel()


def stack(blocks: Iterable[tuple[Codes, Codes]], n_classes: int) -> Fit:
    """The rows must come shuffled. A code of ``n_classes`` is an abstention."""
    rows = _gathered(blocks, n_classes)
    with few_threads():
        penalty, start = _cross_validated(rows)
        result = _fit(rows, penalty, start, tolerance=1e-9)
    # Where no voter is worth any weight, none is worth more than another.
    weights = result.x if result.x.any() else np.ones_like(result.x)
    return Fit(weights, bool(result.success), {"penalty": penalty, "steps": int(result.nit)})


def _gathered(blocks: Iterable[tuple[Codes, Codes]], n_classes: int) -> _Rows:
    """Classes that these rows do not hold are dropped: other rows told of them."""
    answers, labels, n_rows, n_answers = [], [], 0, 0
    for codes, y in blocks:
        row, voter = np.nonzero(codes != n_classes)
        answers.append(np.stack([row + n_rows, voter, codes[row, voter]], dtype=np.int32))
        labels.append(y)
        n_rows, n_answers, n_voters = n_rows + len(y), n_answers + len(row), codes.shape[1]
        if n_answers > _MAX_CELLS:
            break
    (row, voter, vote), y = np.hstack(answers), np.concatenate(labels)
    n_rows = row[_MAX_CELLS] if n_answers > _MAX_CELLS else n_rows
    held = np.bincount(np.append(vote[row < n_rows], y[:n_rows]), minlength=n_classes) > 0
    position, n_held = np.cumsum(held) - 1, int(held.sum())
    n_rows = min(n_rows, _MAX_CELLS // n_held)
    kept = row < n_rows
    cells = row[kept] * n_held + position[vote[kept]], voter[kept]
    ballots = sparse.csr_array((np.ones(kept.sum()), cells), (n_rows * n_held, n_voters))
    return _Rows(ballots, position[y[:n_rows]], n_held)


def _fit(rows: _Rows, penalty: float, start: Array, tolerance: float) -> Any:
    transposed = rows.ballots.T

    def objective(weights: Array) -> tuple[float, Array]:
        loss, slopes = rows.log_loss(weights)
        ridge = penalty / 2 * float(weights @ weights)
        return loss + ridge, transposed @ slopes + penalty * weights

    options = {"maxiter": 1000, "ftol": tolerance}
    return minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=Bounds(0, np.inf), options=options
    )


def _cross_validated(rows: _Rows) -> tuple[float, Array]:
    """The last penalty before the held-out log-loss rises, and weights near its solution."""
    chosen, lowest = (PENALTIES[0], np.zeros(rows.ballots.shape[1])), np.inf
    folds = [(fitted, held, chosen[1].copy()) for fitted, held in _folds(rows)]
    for penalty in PENALTIES if folds else ():
        loss = 0.0
        for fitted, held, weights in folds:
            weights[:] = _fit(fitted, penalty, weights, tolerance=1e-5).x
            loss += held.log_loss(weights)[0]
        if loss > lowest:
            break
        chosen, lowest = (penalty, np.mean([weights for *_, weights in folds], axis=0)), loss
    return chosen


def _folds(rows: _Rows) -> Iterator[tuple[_Rows, _Rows]]:
    every = np.arange(len(rows.y))
    n_folds = min(_FOLDS, len(every))
    needed = -(-_ENOUGH_TO_CHOOSE * n_folds // len(every)) if n_folds > 1 else 0
    for held in islice(np.array_split(every, n_folds), needed):
        yield rows.take(np.delete(every, held)), rows.take(held)
