"""Histogram boosting, sized to the table, and copied into plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from selfbound.tool.ensembles.histogram_trees import flattened, trees_in_a_round
from selfbound.tool.ensembles.scorers import Boosted, dense
from selfbound.tool.ensembles.strong.lesson import Lesson

_FEW_ROWS = 2000  # Below, held-out rows are too few to pick the best round.
_MANY_ROWS = 200_000
_MUCH_WORK = 5e7  # cells × trees in a round
_FEW_COLUMNS = 200


@dataclass
class Boosting:
    """The first rehearsal finds the number of rounds, and later fits keep it."""

    n_rows: int
    max_columns: int
    rounds: int | None = None

    def __call__(self, lesson: Lesson) -> Boosted:
        columns = lesson.telling_columns(self.max_columns)
        X = dense(lesson.X, columns).astype(float)
        settings, stages = self._settings(len(columns), lesson.n_classes)
        model = HistGradientBoostingClassifier(
            l2_regularization=1,
            max_bins=255 if len(columns) <= _FEW_COLUMNS and self.n_rows > _FEW_ROWS else 63,
            early_stopping=False,
            warm_start=True,
            random_state=lesson.seed,
            **settings,
        )
        if self.rounds or lesson.X_held is None:
            model.set_params(max_iter=self.rounds or stages[0]).fit(X, lesson.y)
            return flattened(model, model.n_iter_, columns, lesson.n_classes)
        for stage in stages:
            model.set_params(max_iter=stage).fit(X, lesson.y)
            losses = _losses(model, dense(lesson.X_held, columns), lesson.y_held)
            # Few rows can only tell whether the loss still falls steeply.
            self.rounds, gain = (
                (stage, 0.07) if self.n_rows < _FEW_ROWS else (int(np.argmin(losses)) + 1, 0.015)
            )
            if losses[self.rounds - 1] > (1 - gain) * losses[int(0.7 * stage)] - 2e-4:
                break
        return flattened(model, self.rounds or 1, columns, lesson.n_classes)

    def _settings(self, n_columns: int, n_classes: int) -> tuple[dict[str, Any], list[int]]:
        """Those of the trees, and the numbers of rounds at which to look whether to go on."""
        if self.n_rows < _FEW_ROWS:
            small = {"max_leaf_nodes": 12, "min_samples_leaf": min(8, 1 + self.n_rows // 10)}
            return {"learning_rate": 0.15, "max_features": 0.3, **small}, [60, 120, 240, 480]
        if self.n_rows > _MANY_ROWS:
            return {"learning_rate": 0.2, "max_leaf_nodes": 63}, [120]
        if self.n_rows * n_columns * trees_in_a_round(n_classes) > _MUCH_WORK:
            return {"learning_rate": 0.2, "max_features": 0.3}, [100]
        if n_columns > _FEW_COLUMNS or n_classes > 2:
            return {"learning_rate": 0.2, "max_features": 0.3}, [70, 140]
        return {"learning_rate": 0.1, "max_features": 0.5}, [120, 240, 480]


def _losses(model: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The Brier score after each round, which follows the error more closely than the log loss."""
    truth = y[:, None] == model.classes_
    return np.array([((p - truth) ** 2).sum(axis=1).mean() for p in model.staged_predict_proba(X)])
