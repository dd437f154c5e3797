"""The contenders of the target ``by_hand``. Each fits and certifies on a task's training rows."""

from typing import Any

import numpy as np

from selfbound.experiments.datasets.task import Task

BY_HAND = ("forest by hand", "boosting by hand")


def rows_of(task: Task, model: Any, bound: float, m: int, seconds: float) -> list[dict[str, Any]]:
    test_risk = float(np.mean(model.predict(task.X_test) != task.y_test))
    facts = {"n_train": len(task.y_train), "fingerprint": task.fingerprint}
    return [{"bound": bound, "test_risk": test_risk, "m": m, "cpu_seconds": seconds, **facts}]
