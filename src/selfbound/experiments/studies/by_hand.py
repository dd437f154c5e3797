"""The target ``by_hand``: each model is fitted and certified on a task's training rows."""

import time
from typing import Any

import numpy as np

from selfbound.core.methods.arguments import checked_choice, checked_delta
from selfbound.experiments.datasets.task import Task

BY_HAND = ("forest by hand", "boosting by hand")

Rows = list[dict[str, Any]]


def holdout_by_hand(*, task: Task, seed: int, contender: str, delta: float) -> Rows:
    """What anyone can write in ten lines, on the very rows that the classifier would take."""
    from scipy.stats import beta
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    from selfbound.tool.splitting import Split

    models = RandomForestClassifier, HistGradientBoostingClassifier
    X, y, start = task.X_train, task.y_train, time.process_time()
    model = models[BY_HAND.index(checked_choice(contender, "contender", BY_HAND))]
    model, split = model(random_state=seed), Split.at_random(len(y), "auto", seed)
    train, rows = split.voter_rows, split.certifying_rows
    # Early stopping splits within each class, and fails on a class of one row.
    if hasattr(model, "early_stopping") and np.unique(y[train], return_counts=True)[1].min() < 2:
        model.set_params(early_stopping=False)
    errors = int(np.sum(model.fit(X[train], y[train]).predict(X[rows]) != y[rows]))
    bound = beta.isf(checked_delta(delta), errors + 1, len(rows) - errors)
    bound = float(bound) if errors < len(rows) else 1.0
    return _rows(task, model, bound, len(rows), time.process_time() - start)


def classifier(*, task: Task, seed: int, contender: str, delta: float) -> Rows:
    """The classifier, with the voters that ``contender`` names."""
    from selfbound.tool.classifier import SelfBoundingClassifier

    start = time.process_time()
    model = SelfBoundingClassifier(
        contender, delta=delta, random_state=seed, assume_independent=True
    )
    certificate = model.fit(task.X_train, task.y_train).certificate_
    seconds = time.process_time() - start
    return _rows(task, model, certificate.bound, certificate.n_samples, seconds)


def _rows(task: Task, model: Any, bound: float, m: int, seconds: float) -> Rows:
    test_risk = float(np.mean(model.predict(task.X_test) != task.y_test))
    facts = {"n_train": len(task.y_train), "fingerprint": task.fingerprint}
    return [{"bound": bound, "test_risk": test_risk, "m": m, "cpu_seconds": seconds, **facts}]
