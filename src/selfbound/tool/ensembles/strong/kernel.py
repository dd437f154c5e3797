"""Kernel ridge regression on the classes' indicators: one solve, however many classes there are."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from selfbound.tool.ensembles.scorers import Kernel, likeness, squared_distances
from selfbound.tool.ensembles.strong.lesson import Lesson

MAX_CENTRES = 10_000  # Their matrix takes 400 MB.
_TUNING_ROWS, _ENOUGH_SCORED = 1200, 350
_SHAPES = ((0.25, False), (1.0, False), (3.0, False), (0.5, True))  # γ, and whether it is Laplace's
_RIDGES = (0.005, 0.05, 0.4, 2.0)


@dataclass(frozen=True)
class KernelMachine:
    scaling: str
    gamma: float
    is_laplace: bool
    ridge: float
    max_rows: int = MAX_CENTRES

    @classmethod
    def tuned(cls, rehearsals: list[Lesson]) -> "KernelMachine":
        """The setting with the least Brier score on held-out rows."""
        losses: dict[KernelMachine, float] = defaultdict(float)
        n_scored = 0
        for lesson in rehearsals:
            X, y = lesson.first(_TUNING_ROWS)
            targets, baseline = _centred_indicators(y, lesson.n_classes)
            truth = np.eye(lesson.n_classes)[lesson.y_held[:_TUNING_ROWS]]
            for name, scaling in lesson.scalings.items():
                rows, held = (
                    scaling.apply(part).astype(np.float32)
                    for part in (X, lesson.X_held[:_TUNING_ROWS])
                )
                among, across = squared_distances(rows, rows), squared_distances(held, rows)
                for shape in _SHAPES:
                    gram, reach = likeness(among.copy(), *shape), likeness(across.copy(), *shape)
                    for ridge in _RIDGES:
                        shares = reach @ _solve(gram.copy, ridge, targets) + baseline
                        losses[cls(name, *shape, ridge)] += ((shares.clip(0, 1) - truth) ** 2).sum()
            if (n_scored := n_scored + len(truth)) >= _ENOUGH_SCORED:
                break
        return min(losses, key=losses.__getitem__)

    def __call__(self, lesson: Lesson) -> Kernel:
        X, y = lesson.first(self.max_rows)
        scaling = lesson.scalings[self.scaling]
        rows = scaling.apply(X).astype(np.float32)
        targets, baseline = _centred_indicators(y, lesson.n_classes)

        def gram() -> np.ndarray:
            return likeness(squared_distances(rows, rows), self.gamma, self.is_laplace)

        coefficients = _solve(gram, self.ridge, targets)
        return Kernel(scaling, rows, self.gamma, self.is_laplace, coefficients, baseline)


def _centred_indicators(y: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    baseline = np.bincount(y, minlength=n_classes) / len(y)
    return ((y[:, None] == np.arange(n_classes)) - baseline).astype(np.float32), baseline


def _solve(make_gram: Any, ridge: float, targets: np.ndarray) -> np.ndarray:
    """In single precision, with a larger ridge if rounding leaves the matrix indefinite."""
    gram = make_gram()
    gram[np.diag_indices_from(gram)] += ridge
    try:
        factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        del gram
        return _solve(make_gram, 4 * ridge, targets)
    return np.asarray(cho_solve(factor, targets, check_finite=False))
