"""MinCq as the authors of the C-bound paper solve it: a cone program, for CVXOPT.

The quadratic program has many solutions, so the solver decides which margin wins the
cross-validation. Theirs is scaled by the number of voters, and not of rows.
"""

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.learners.mincq import FOLDS, MARGINS, stratified_folds
from selfbound.core.methods.arguments import checked_positive
from selfbound.core.vote import Vote
from selfbound.errors import InputError, require_extra

_SMALLEST_EIGENVALUE = 1e6 * np.finfo(float).eps  # relative to the largest
_TOLERANCE = 1e-6  # above the solver's, so that no margin is ruled out that it would accept


def learn(votes: Array, y: Array, classes: Array, margin: float | None = None) -> Vote:
    """The vote at ``margin``, or at the one that wins a 3-fold cross-validation."""
    require_extra("The published MinCq", "cvxopt")
    signs, y = (np.where(labels == classes[1], 1.0, -1.0) for labels in (votes, y))
    program, n = _Program(signs, y), signs.shape[1]
    if margin is None:
        margin = _cross_validated_margin(signs, y)
    elif checked_positive(margin, "margin") > program.reach:
        raise InputError(
            f"These voters reach a margin of {program.reach:.4g} at most; ask for less."
        )
    solution, converged = program.solve(margin)
    own = np.clip(solution, 0, 1 / n)
    return Vote(
        weights=np.concatenate([own, 1 / n - own]),
        classes=classes,
        negations=True,
        solver="paper",
        converged=converged,
        details={"margin": margin, "reach": program.reach},
    )


def _cross_validated_margin(signs: Array, y: Array) -> float:
    """Ties go to the smaller margin."""
    folds, errors = stratified_folds(y), np.zeros(len(MARGINS))
    for held in (folds == fold for fold in range(FOLDS)):
        if held.all() or not held.any():
            raise InputError("Too few rows to cross-validate. Give algorithm.options.margin.")
        program = _Program(signs[~held], y[~held])
        for place, margin in enumerate(MARGINS):
            scores = signs[held] @ (2 * program.solve(margin)[0] - 1 / signs.shape[1])
            errors[place] += np.mean((scores > 0) != (y[held] > 0))
    return float(MARGINS[np.argmin(errors.round(12))])


class _Program:
    """Over q and t: minimise s·t − aᵀq with ‖Rq‖² ≤ t and 0 ≤ q ≤ 1/n, at a set mean margin.

    Here s·RᵀR is the voters' Gram matrix over n, and a holds that matrix's column means.
    """

    def __init__(self, signs: Array, y: Array) -> None:
        from cvxopt import matrix

        n = signs.shape[1]
        gram, self._own_margins = signs.T @ signs / n, np.mean(y[:, None] * signs, axis=0)
        self.reach = float(np.abs(self._own_margins).mean())  # the largest feasible margin
        values, basis = np.linalg.eigh(gram)
        scale = np.abs(values).max()
        kept = values / scale > _SMALLEST_EIGENVALUE
        root = (basis[:, kept] * np.sqrt(values[kept] / scale)).T
        # Rows: q ≥ 0, q ≤ 1/n, and the cone ‖(1 − t, 2Rq)‖ ≤ 1 + t.
        of_q = np.vstack([-np.eye(n), np.eye(n), np.zeros((2, n)), -2 * root])
        of_t = np.r_[np.zeros(2 * n), -1, 1, np.zeros(len(root))]
        self._arguments = {
            "c": matrix(np.append(-gram.sum(axis=0) / n, scale)),
            "G": matrix(np.column_stack([of_q, of_t])),
            "h": matrix(np.r_[np.zeros(n), np.full(n, 1 / n), 1, 1, np.zeros(len(root))]),
            "dims": {"l": 2 * n, "q": [2 + len(root)], "s": []},
            "A": matrix(np.append(2 * self._own_margins, 0)[None]),
        }

    def solve(self, margin: float) -> tuple[Array, bool]:
        """q, and whether it is optimal. If not, they take q = 0, and so negate every voter."""
        from cvxopt import matrix, solvers

        if margin <= self.reach + _TOLERANCE:
            target = matrix([margin + self._own_margins.mean()])
            options = {"show_progress": False, "refinement": 1}
            try:
                found = solvers.conelp(
                    **self._arguments, b=target, kktsolver="chol", options=options
                )
            except (ValueError, ArithmeticError):  # its system of equations is singular
                found = {"status": "failed"}
            if found["status"] == "optimal":
                return np.array(found["x"])[:-1, 0], True
        return np.zeros(len(self._own_margins)), False
