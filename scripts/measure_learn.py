"""Measure the certificates of `learn`, as the docs report them. Run it from the checkout's top.

panels   rules and crowds, with 300 labelled items, with and without the other items' votes
trees    the paper's 16 tasks: `auto`, against the plan that has no `stacked`
stumps   `stacked` on decision stumps over ten tasks
crowd    time and memory for 1,000,000 answers from 1,000 judges
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import selfbound as sb

RULES = ("aa2", "basketball", "domain", "imdb", "sms", "yelp", "youtube")
CROWDS = ("dog", "face", "product")
LABELLED = 300
SMALL_TASKS = (
    *("letter_a_b", "letter_d_o", "letter_o_q", "credit", "glass"),
    *("heart", "tictactoe", "usvotes", "wdbc"),
)
LARGE_TASKS = (
    *("adult", "mnist_1_7", "mnist_4_9", "mnist_5_6"),
    *("fashion_co_sh", "fashion_sa_bo", "fashion_to_pu"),
)
WITHOUT_STACKED = {"holdout": 0.8, "sparse": 0.1, "dirichlet_draw": 0.1}
MOST_ROWS, CUTS = 6000, 10

Figures = Iterator[tuple[str, dict[str, float]]]


def read_panel(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name in RULES:
        table = pd.read_csv(folder / f"{name}.csv")
        return table.drop(columns="truth").to_numpy(np.int8), table["truth"].to_numpy(np.int8)
    answers = pd.read_csv(folder / f"{name}_answer.csv").drop_duplicates(["question", "worker"])
    truth = pd.read_csv(folder / f"{name}_truth.csv", index_col="question")["truth"]
    votes = answers.pivot(index="question", columns="worker", values="answer").loc[truth.index]
    return votes.fillna(-1).to_numpy(np.int8), truth.to_numpy(np.int8)


def panels(arguments: argparse.Namespace) -> Figures:
    for name in (*RULES, *CROWDS):
        votes, y = read_panel(arguments.folder, name)
        for draw in range(arguments.draws or 10):
            gold, rest = np.split(np.random.default_rng(draw).permutation(len(y)), [LABELLED])
            rows, settings = (votes[gold], y[gold]), {"abstain": -1, "random_state": draw}
            listed = settings | {"classes": np.unique(y)}
            figures = {
                "equal": sb.learn(*rows, "holdout", **listed).certificate.bound,
                "stacked": sb.learn(*rows, "stacked", **listed).certificate.bound,
                "auto": sb.learn(*rows, **listed).certificate.bound,
                "auto, no classes": sb.learn(*rows, **settings).certificate.bound,
            }
            try:
                vote = sb.learn(*rows, unlabelled=votes[rest], **settings)
            except sb.NoCertificate:
                yield name, figures | {"withheld": 1}
                continue
            error = vote.risk(votes[rest], y[rest])
            figures |= {"unlabelled": vote.certificate.bound, "its error on them": error}
            yield name, figures | {"withheld": 0}


def trees(arguments: argparse.Namespace) -> Figures:
    from selfbound.experiments import load_votes

    for name in (*SMALL_TASKS, *LARGE_TASKS):
        grown = load_votes(name)
        for draw in range(arguments.draws or 1):
            rows = grown.votes, grown.y
            without = min(
                sb.learn(*rows, algorithm, delta=0.05 * share, random_state=draw).certificate.bound
                for algorithm, share in WITHOUT_STACKED.items()
            )
            auto = sb.learn(*rows, random_state=draw).certificate.bound
            yield name, {"auto": auto, "without stacked": without, "ratio": auto / without}


def cuts(feature: np.ndarray) -> np.ndarray:
    values = np.unique(feature)
    if len(values) <= CUTS:
        return (values[:-1] + values[1:]) / 2
    return np.linspace(values[0], values[-1], CUTS + 2)[1:-1]


def stump_votes(X: np.ndarray, task: Any) -> np.ndarray:
    """Stumps and their negations. The test rows place the cuts, so all others can certify."""
    above = np.hstack([X[:, [j]] > cuts(column) for j, column in enumerate(task.X_test.T)])
    return np.hstack([above, ~above]).astype(np.int8)


def stumps(arguments: argparse.Namespace) -> Figures:
    from selfbound.experiments.config.composing import Configs, resolve
    from selfbound.experiments.datasets.loading import load_task

    configs, names = Configs([]), (*SMALL_TASKS, "adult")
    configs.load(("dataset", name) for name in names)
    for name in names:
        settings = resolve(configs.tree(dataset=name), ["dataset", "data"])
        task = load_task(settings["dataset"], 0, settings["data"])
        votes, test_votes = (stump_votes(X, task) for X in (task.X_train[:MOST_ROWS], task.X_test))
        y, test_y = (y == task.y_train.max() for y in (task.y_train[:MOST_ROWS], task.y_test))
        for draw in range(arguments.draws or 20):
            vote = sb.learn(votes, y.astype(np.int8), "stacked", random_state=draw)
            risk = vote.risk(test_votes, test_y)
            yield name, {"certificate": vote.certificate.bound, "test risk": risk}


def crowd(_: argparse.Namespace) -> Figures:
    """200,000 items in three classes, with five answers each. In a sparse array, 0 is no answer."""
    rng, n_items, n_judges = np.random.default_rng(0), 200_000, 1000
    y, items = rng.integers(3, size=n_items), np.repeat(np.arange(n_items), 5)
    judges = (rng.integers(200, size=(n_items, 5)) + 200 * np.arange(5)).ravel()
    wrong = rng.random(len(items)) < rng.uniform(0.05, 0.65, n_judges)[judges]
    answers = (y[items] + wrong * rng.integers(1, 3, len(items))) % 3
    votes, started = sparse.csr_array((answers + 1, (items, judges))), time.process_time()
    gold, rest = votes[:LABELLED], votes[LABELLED:]
    vote = sb.learn(gold, y[:LABELLED] + 1, abstain=0, unlabelled=rest, random_state=0)
    error = float(np.mean(vote.predict(rest) != y[LABELLED:] + 1))
    costs = {
        "CPU seconds": time.process_time() - started,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    yield "crowd", {"certificate": vote.certificate.bound, "error": error} | costs


def main() -> None:
    parts = {part.__name__: part for part in (panels, trees, stumps, crowd)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?", type=Path, help="of the panels' files")
    parser.add_argument("--draws", type=int, help="averaged, never picked from")
    arguments = parser.parse_args()
    if arguments.part == "panels" and arguments.folder is None:
        parser.error("panels needs the folder of their files")

    names, figures = zip(*parts[arguments.part](arguments), strict=True)
    means = pd.DataFrame(figures, names).groupby(level=0, sort=False).mean()
    means.loc["mean"] = means.mean()
    print(means.round(4).to_string())


if __name__ == "__main__":
    main()
