"""Measure `learn` on decision stumps over ten tasks, as methods.md reports it.

Run it from the top of the checkout; the data is fetched as for the pipeline.
"""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd

import selfbound as sb
from selfbound.experiments.config.composing import Configs, resolve
from selfbound.experiments.datasets.loading import load_task

TASKS = [
    *("letter_a_b", "letter_d_o", "letter_o_q", "credit", "glass"),
    *("heart", "tictactoe", "usvotes", "wdbc", "adult"),
]
MOST_ROWS = 6000
CUTS = 10


def cuts(feature: np.ndarray) -> np.ndarray:
    values = np.unique(feature)
    if len(values) <= CUTS:
        return (values[:-1] + values[1:]) / 2
    return np.linspace(values[0], values[-1], CUTS + 2)[1:-1]


def stump_votes(X: np.ndarray, task: Any) -> np.ndarray:
    """Stumps and their negations. The test rows place the cuts, so all others can certify."""
    above = np.hstack([X[:, [j]] > cuts(column) for j, column in enumerate(task.X_test.T)])
    return np.hstack([above, ~above]).astype(np.int8)


def measure(task: Any, algorithm: str, draws: int) -> pd.Series:
    votes, test_votes = stump_votes(task.X_train[:MOST_ROWS], task), stump_votes(task.X_test, task)
    y, test_y = (labels == task.y_train.max() for labels in (task.y_train[:MOST_ROWS], task.y_test))
    fits = []
    for draw in range(draws):
        started = time.process_time()
        vote = sb.learn(votes, y.astype(np.int8), algorithm, random_state=draw)
        seconds = time.process_time() - started
        fits.append([vote.certificate.bound, vote.risk(test_votes, test_y), seconds])
    return pd.DataFrame(fits, columns=["certificate", "test_risk", "cpu_seconds"]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithm", nargs="?", default="stacked")
    parser.add_argument("--draws", type=int, default=20, help="averaged, never picked from")
    arguments = parser.parse_args()

    configs = Configs([])
    configs.load(("dataset", name) for name in TASKS)
    means = {}
    for name in TASKS:
        settings = resolve(configs.tree(dataset=name), ["dataset", "data"])
        task = load_task(settings["dataset"], 0, settings["data"])
        means[name] = measure(task, arguments.algorithm, arguments.draws)
        print(f"{name:14}", means[name].round(4).to_dict(), flush=True)
    print(f"{'mean':14}", pd.DataFrame(means).mean(axis=1).round(4).to_dict())


if __name__ == "__main__":
    main()
