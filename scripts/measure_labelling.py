"""Time and peak memory of labelling a large crowd's answers from the shell.

Usage: python scripts/measure_labelling.py [ITEMS] [LABELLED]. Each item has five answers, from
1,000 judges.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

N_JUDGES, PER_ITEM = 1000, 5
LONG = "answers.csv --long item judge answer"
GOLD = "--truth gold.csv --target truth"
COMMANDS = [
    f"certify {LONG} {GOLD} --learn --seed 0 --labels-out labels.csv --out c.json --report r.html",
    f"verify c.json --data {LONG} {GOLD}",
    f"predict c.json {LONG} --out again.csv",
]


def write_tables(folder: Path, n_items: int, n_labelled: int) -> pd.Series:
    rng = np.random.default_rng(0)
    truth, item = rng.integers(3, size=n_items), np.repeat(np.arange(n_items), PER_ITEM)
    steps = rng.integers(1, N_JUDGES // PER_ITEM, (n_items, PER_ITEM)).cumsum(axis=1)
    judge = ((rng.integers(N_JUDGES, size=(n_items, 1)) + steps) % N_JUDGES).ravel()
    slips = rng.random(len(item)) < rng.uniform(0.02, 0.6, N_JUDGES)[judge]
    said = (truth[item] + slips * rng.integers(1, 3, len(item))) % 3
    answers = pd.DataFrame({"item": item, "judge": [f"w{j}" for j in judge], "answer": said})
    answers.sample(frac=1, random_state=0).to_csv(folder / "answers.csv", index=False)
    labels = pd.Series(truth, name="truth").rename_axis("item")
    labels.sample(n_labelled, random_state=0).to_csv(folder / "gold.csv")
    return labels


def main(n_items: int = 200_000, n_labelled: int = 300) -> None:
    with tempfile.TemporaryDirectory() as name:
        truth = write_tables(folder := Path(name), n_items, n_labelled)
        for command in COMMANDS:
            start = time.perf_counter()
            words = [sys.executable, "-m", "selfbound", *command.split()]
            with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"{command} failed")
            print(
                f"{words[3]}: {time.perf_counter() - start:.1f} s, of the processor "
                f"{usage.ru_utime + usage.ru_stime:.1f} s, peak {usage.ru_maxrss / 1024:.0f} MB"
            )
        labels = pd.read_csv(folder / "labels.csv", index_col="item")["prediction"]
        bound = pd.read_json(folder / "c.json", typ="series")["bound"]
        print(f"certified {bound:.3f}; wrong on {(labels != truth[labels.index]).mean():.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
