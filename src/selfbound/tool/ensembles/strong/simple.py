"""The members that need no tuning: forests, and logistic regression."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.ensembles.scorers import NEVER, Forest, Linear
from selfbound.tool.ensembles.strong.lesson import Lesson

# scikit-learn keeps 8 bytes for each class and 64 more in every node, until we flatten its trees.
_TREES_AT_ONCE = 20
_WORDS_IN_A_TREE = 3e6
_LINEAR_ROWS, _LINEAR_CELLS = 50_000, 20_000_000


@dataclass(frozen=True)
class Trees:
    kind: Any
    n_trees: int
    max_rows: int

    def __call__(self, lesson: Lesson) -> Forest:
        X, y = lesson.first(self.max_rows)
        leaf = int(np.ceil(len(y) * (lesson.n_classes + 8) / _WORDS_IN_A_TREE))
        batches = []
        for seed in np.random.default_rng(lesson.seed).integers(
            2**31, size=self.n_trees // _TREES_AT_ONCE
        ):
            forest = self.kind(
                _TREES_AT_ONCE, min_samples_leaf=leaf, random_state=seed, n_jobs=lesson.n_jobs
            ).fit(X, y)
            batches.append(FlatTrees.of(forest.estimators_, None, [forest.classes_] * len(forest)))
        return Forest(batches, lesson.n_classes)


def logistic(lesson: Lesson) -> Linear:
    scaling = lesson.scalings["spread"]
    n_columns = len(scaling.columns)
    X, y = lesson.first(min(_LINEAR_ROWS, _LINEAR_CELLS // max(n_columns, lesson.n_classes)))
    # So that a typical column has a spread of 1, which the penalty assumes.
    scaling = replace(scaling, factor=scaling.factor * np.sqrt(2 * min(n_columns, 50)))
    coefficients, baseline = np.zeros((n_columns, lesson.n_classes)), np.zeros(lesson.n_classes)
    baseline[np.bincount(y, minlength=lesson.n_classes) == 0] = NEVER
    if np.ptp(y):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Its weight will tell.
            model = LogisticRegression().fit(scaling.apply(X).astype(np.float32), y)
        scored = model.classes_[-len(model.coef_) :]
        coefficients[:, scored], baseline[scored] = model.coef_.T, model.intercept_
    return Linear(scaling, coefficients, baseline)
