"""The rows that a member learns from, and what all members want to know about them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from selfbound.tool.ensembles.scorers import Scaling, dense

_SURVEYED = 4000  # rows
_MAX_COLUMNS = 2000


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """The rows come shuffled, so the first of them are a sample. Labels are 0, 1, 2, …"""

    X: Any
    y: np.ndarray
    n_classes: int
    seed: int
    n_jobs: int | None
    X_held: Any = None  # rows to try the member on, in a rehearsal
    y_held: Any = None

    def holding_out(self, rows: np.ndarray) -> "Lesson":
        rest = np.setdiff1d(np.arange(len(self.y)), rows, assume_unique=True)
        return replace(
            self, X=self.X[rest], y=self.y[rest], X_held=self.X[rows], y_held=self.y[rows]
        )

    def first(self, n_rows: int) -> tuple[Any, np.ndarray]:
        return self.X[:n_rows], self.y[:n_rows]

    @cached_property
    def importance(self) -> np.ndarray:
        n_rows = min(_SURVEYED, 400_000 // self.n_classes)
        survey = ExtraTreesClassifier(25, random_state=self.seed, n_jobs=self.n_jobs)
        return np.asarray(survey.fit(*self.first(n_rows)).feature_importances_)

    def telling_columns(self, limit: int) -> np.ndarray:
        if self.X.shape[1] <= limit:
            return np.arange(self.X.shape[1])
        return np.sort(np.argsort(-self.importance, kind="stable")[:limit])

    @cached_property
    def scalings(self) -> dict[str, Scaling]:
        """By spread, by range, and by importance. Two rows are then a distance of about 1 apart."""
        columns = self.telling_columns(_MAX_COLUMNS)
        rows = dense(self.X[:_SURVEYED], columns).astype(float)
        low, high = np.quantile(rows, [0.005, 0.995], axis=0, method="nearest")
        # Clipping would erase a column that is nearly always the same, such as a rare category.
        rare = low == high
        low, high = np.where(rare, rows.min(axis=0), low), np.where(rare, rows.max(axis=0), high)
        rows = rows.clip(low, high)
        extent = np.where(high > low, high - low, np.inf)
        spread = np.where(high > low, rows.std(axis=0), np.inf)
        two_valued = ((rows == low) | (rows == high)).all(axis=0)
        factors = {
            "spread": 1 / np.where(two_valued, extent / 2, np.maximum(spread, extent / 10)),
            "range": 1 / extent,
            "importance": np.sqrt(self.importance[columns].clip(0)) / spread,
        }
        centre, variance = rows.mean(axis=0), rows.var(axis=0)
        return {
            name: Scaling(columns, low, high, centre, f / (np.sqrt(2 * variance @ f**2) or 1))
            for name, f in factors.items()
        }
