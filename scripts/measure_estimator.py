"""Measure SelfBoundingClassifier on the paper's 16 tasks, as methods.md reports it.

Run it from the top of the checkout; the data is fetched as for the pipeline.
"""

import argparse
import time
from typing import Any

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import selfbound as sb
from selfbound.experiments.config.composing import Configs, resolve
from selfbound.experiments.datasets.loading import load_task

VOTERS = {
    "default": None,
    "boosting": "boosting",
    "forest": "forest",
    "stumps": RandomForestClassifier(300, max_depth=1, max_features=1),
}


def measure(voters: Any, task: Any, seed: int) -> dict[str, float]:
    started = time.process_time()
    # The paper's protocol takes the rows of a task for independent.
    classifier = sb.SelfBoundingClassifier(voters, random_state=seed, assume_independent=True)
    classifier.fit(task.X_train, task.y_train)
    return {
        "cpu_seconds": time.process_time() - started,
        "certificate": classifier.certificate_.bound,
        "test_risk": 1 - classifier.score(task.X_test, task.y_test),
    }


def main() -> None:
    configs = Configs([])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voters", choices=VOTERS)
    parser.add_argument("--tasks", nargs="+", default=configs.base["task_lists"]["paper"])
    parser.add_argument(
        "--seeds", nargs="+", type=int, default=range(20), help="a large task takes the first three"
    )
    arguments = parser.parse_args()

    configs.load(("dataset", name) for name in arguments.tasks)
    means = {}
    for name in arguments.tasks:
        settings = resolve(configs.tree(dataset=name), ["dataset", "data"])
        task = load_task(settings["dataset"], 0, settings["data"])
        seeds = arguments.seeds[:3] if settings["dataset"]["large"] else arguments.seeds
        fits = [measure(VOTERS[arguments.voters], task, seed) for seed in seeds]
        means[name] = pd.DataFrame(fits).mean()
        print(f"{name:14}", means[name].round(4).to_dict(), flush=True)
    print(f"{'mean':14}", pd.DataFrame(means).mean(axis=1).round(4).to_dict())


if __name__ == "__main__":
    main()
