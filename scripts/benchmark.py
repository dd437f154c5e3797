"""Print speed as ratios measured in one run. performance.md describes each section."""

import argparse
import multiprocessing
import os
import resource
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import selfbound as sb
from selfbound.experiments.config.composing import Configs, resolve
from selfbound.experiments.datasets.loading import load_task
from selfbound.experiments.datasets.task import Task
from selfbound.experiments.voters.families import trees
from selfbound.tool.columns import ReadOptions, read_labelled

ROOT = Path(__file__).resolve().parents[1]
PAPER_STEPS, TIMED_STEPS = 2000, 20


def seconds(work: Callable[[], Any], repeats: int = 5, clock: Any = time.perf_counter) -> float:
    """The median of several runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return float(np.median(times))


def peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def synthetic_votes(rows: int, voters: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """int8 votes in ±1 from voters of unequal skill, on rows of unequal difficulty."""
    rng = np.random.default_rng(seed)
    y = rng.choice(np.array([-1, 1], np.int8), rows)
    rates = rng.beta(1, 3, (rows, 1)).astype(np.float32) * np.linspace(0.6, 1.4, voters, dtype="f")
    return np.where(rng.random((rows, voters), np.float32) < rates, -y[:, None], y[:, None]), y


@cache
def paper_tasks(*only: str) -> dict[str, tuple[Task, bool]]:
    """Each task, and whether the paper counts it as large."""
    configs = Configs([])
    names = only or configs.base["task_lists"]["paper"]
    configs.load(("dataset", name) for name in names)
    settings = [resolve(configs.tree(dataset=name), ["dataset", "data"]) for name in names]
    return {
        name: (load_task(own["dataset"], 0, own["data"]), own["dataset"]["large"])
        for name, own in zip(names, settings, strict=True)
    }


def solver() -> None:
    print(f"Algorithm 3 with the cvxpy bisection, extrapolated from {TIMED_STEPS} of its")
    print(f"{PAPER_STEPS} steps, against the exact solver; 100 trees")
    for name, (task, large) in paper_tasks().items():
        if large:
            continue
        half = len(task.y_train) // 2
        voters = trees(task.X_train[:half], task.y_train[:half], task.classes, 0, n_trees=100)
        exact = partial(sb.learn, voters.vote(task.X_train[half:]), task.y_train[half:], "lacasse")
        published = partial(exact, solver="paper", worst_case="bisection")
        published(steps=1)
        baseline = seconds(partial(published, steps=TIMED_STEPS), 1) * PAPER_STEPS / TIMED_STEPS
        ours = seconds(exact, 9)
        print(f"  {name:11} {baseline:5.0f} s / {1e3 * ours:5.1f} ms = {baseline / ours:7,.0f}x")


def rows() -> None:
    votes, y = synthetic_votes(1_000_000, 100)
    errors = (votes != y[:, None]).astype(np.float32)
    product = seconds(lambda: errors.T @ errors)
    learn = partial(sb.learn, votes, y, "lacasse")
    million = seconds(learn)
    print(f"1,000,000 x 100: {million:.2f} s / E.T @ E {product:.2f} s = {million / product:.1f}x,")
    print(f"  {peak_megabytes(learn):.0f} MB allocated")
    with tempfile.TemporaryDirectory() as folder:
        path, labels = Path(folder) / "votes", []
        with path.open("wb") as file:
            for seed in range(10):
                chunk, chunk_y = synthetic_votes(1_000_000, 100, seed)
                chunk.tofile(file)
                labels.append(chunk_y)
        mapped = np.memmap(path, np.int8, "r", shape=(10_000_000, 100))
        learn = partial(sb.learn, mapped, np.concatenate(labels), "lacasse")
        ten_million = seconds(learn, 3)
        print(f"10,000,000 x 100, mapped: {ten_million:.2f} s = {ten_million / million:.1f}x that,")
        print(f"  {peak_megabytes(learn):.0f} MB allocated")


def voters() -> None:
    for shape, algorithms in {
        (20_000, 2_000): ["lacasse", "seeger", "tandem"],
        (15_000, 100): ["dirichlet", "dirichlet_margin", "sparse", "stacked", "auto"],
        (5_000, 1_000): ["mincq"],
    }.items():
        votes, y = synthetic_votes(*shape)
        for algorithm in algorithms:
            taken = seconds(partial(sb.learn, votes, y, algorithm), 3)
            print(f"{shape[0]:,} x {shape[1]:,}, {algorithm}: {taken:.2f} s")
    votes, y = synthetic_votes(40_000, 200)
    specialists = np.zeros((len(y), 16, 200), np.int8)
    specialists[np.arange(len(y)), np.arange(len(y)) % 16] = votes
    learn = partial(sb.learn, specialists.reshape(len(y), -1), y, "dirichlet", abstain=0)
    print(f"40,000 x 3,200, of which 200 answer a row, dirichlet: {seconds(learn, 1):.2f} s")


def tables() -> None:
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(1_000, 5_000))).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        wide.assign(label=rng.integers(2, size=1_000)).to_csv(
            path := Path(folder, "t"), index=False
        )
        theirs = seconds(partial(pd.read_csv, path), 3, time.process_time)
        ours = seconds(partial(read_labelled, path, "label", ReadOptions()), 3, time.process_time)
    print(f"reading 1,000 x 5,000: {ours:.1f} s / pandas {theirs:.1f} s = {ours / theirs:.1f}x")


def predict() -> None:
    task = paper_tasks("adult")["adult"][0]
    X, test = (pd.DataFrame(part).add_prefix("x") for part in (task.X_train, task.X_test))
    batch = test.iloc[np.arange(16_281) % len(test)]  # as many rows as adult.test has
    models = {"scikit-learn's forest": RandomForestClassifier(random_state=0)} | {
        name: sb.SelfBoundingClassifier(name, random_state=0, assume_independent=True)
        for name in ("forest", "strong")
    }
    print(f"predict on {len(batch):,} rows of adult, and on one row of a frame")
    times = []
    for name, model in models.items():
        model.fit(X, task.y_train)
        times.append(seconds(partial(model.predict, batch), 3, time.process_time))
        one = seconds(partial(model.predict, batch[:1]), 21, time.process_time)
        print(f"  {name:21} {times[-1]:.2f} s = {times[-1] / times[0]:.1f}x, {1e3 * one:4.1f} ms")


def _on_a_million_rows(model: Any) -> tuple[float, float, float]:
    """Seconds, the process's peak in gigabytes, and the error on 50,000 further rows."""
    X, y = make_classification(1_050_000, 20, n_informative=12, flip_y=0.05, random_state=0)
    taken = seconds(partial(model.fit, X[50_000:], y[50_000:]), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return taken, peak, 1 - model.score(X[:50_000], y[:50_000])


def strong() -> None:
    models = [HistGradientBoostingClassifier(), sb.SelfBoundingClassifier("strong")]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        seeded = [model.set_params(random_state=0) for model in models]
        (theirs, _, their_error), (ours, peak, error) = pool.map(_on_a_million_rows, seeded, 1)
    print(f"strong, 1,000,000 x 20: {ours:.0f} s / boosting {theirs:.0f} s = {ours / theirs:.1f}x,")
    print(f"  {peak:.1f} GB at the peak; test risk {error:.4f} against {their_error:.4f}")


def grow_trees(seeds: range) -> None:
    for task, _ in paper_tasks().values():
        half = len(task.y_train) // 2
        for seed in seeds:
            tree = DecisionTreeClassifier(max_features="sqrt", random_state=seed)
            tree.fit(task.X_train[:half], task.y_train[:half])


def workflow() -> None:
    paper_tasks()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        forests = seconds(lambda: pool.map(grow_trees, [range(50), range(50, 100)]), 1)
    with tempfile.TemporaryDirectory() as folder:
        if "SELFBOUND_DATA" not in os.environ:
            shutil.copytree(ROOT / "data", Path(folder) / "data")
        command = ["snakemake", "--cores", "2", "--snakefile", str(ROOT / "Snakefile")]
        run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        whole = seconds(run, 1)
    print(
        f"snakemake --cores 2: {whole:.0f} s / 16 forests {forests:.0f} s = {whole / forests:.1f}x"
    )


SECTIONS = {
    section.__name__: section
    for section in (solver, rows, voters, tables, predict, strong, workflow)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    chosen = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"unknown section {min(unknown)!r}")
    for section in chosen:
        SECTIONS[section]()
