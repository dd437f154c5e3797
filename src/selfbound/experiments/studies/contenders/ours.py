"""The classifier, with one of its named voters."""

import time
from typing import Any

from selfbound.experiments.datasets.task import Task
from selfbound.experiments.studies.contenders import rows_of
from selfbound.tool.classifier import SelfBoundingClassifier


def compete(*, task: Task, seed: int, contender: str, delta: float) -> list[dict[str, Any]]:
    start = time.process_time()
    model = SelfBoundingClassifier(contender, delta=delta, random_state=seed)
    certificate = model.fit(task.X_train, task.y_train).certificate_
    seconds = time.process_time() - start
    return rows_of(task, model, certificate.bound, certificate.n_samples, seconds)
