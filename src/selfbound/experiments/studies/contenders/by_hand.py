"""What anyone can write in ten lines, on the very rows that the classifier would take."""

import time
from typing import Any

import numpy as np
from scipy.stats import beta
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from selfbound.core.methods.arguments import checked_choice, checked_delta
from selfbound.experiments.datasets.task import Task
from selfbound.experiments.studies.contenders import BY_HAND, rows_of
from selfbound.tool.splitting import Split

_MODELS = dict(zip(BY_HAND, (RandomForestClassifier, HistGradientBoostingClassifier), strict=True))


def compete(*, task: Task, seed: int, contender: str, delta: float) -> list[dict[str, Any]]:
    X, y, start = task.X_train, task.y_train, time.process_time()
    model = _MODELS[checked_choice(contender, "contender", _MODELS)](random_state=seed)
    split = Split.at_random(len(y), "auto", seed)
    taught, rows = split.voter_rows, split.certifying_rows
    # Early stopping splits within each class, and fails on a class of one row.
    if hasattr(model, "early_stopping") and np.unique(y[taught], return_counts=True)[1].min() < 2:
        model.set_params(early_stopping=False)
    errors = int(np.sum(model.fit(X[taught], y[taught]).predict(X[rows]) != y[rows]))
    bound = beta.isf(checked_delta(delta), errors + 1, len(rows) - errors)
    bound = float(bound) if errors < len(rows) else 1.0
    return rows_of(task, model, bound, len(rows), time.process_time() - start)
