"""The figures of docs/reference/claims.md, on real tables.

    python scripts/measure_claims.py DATA_FOLDER [subjects] [thresholds] [speed]

That page lists the files which the folder must hold.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

import selfbound as sb
from selfbound.core.bounds.gaffke import gaffke


def plain(path, label, dropped=()):
    table = pd.read_csv(path, header=None, na_values="?", skipinitialspace=True)
    return table.drop(columns=[label, *dropped]), table[label]


def named(path, label):
    table = pd.read_csv(path)
    return table.drop(columns=label), table[label]


def with_subjects(data):
    X, y = named(data / "parkinsons/parkinsons.data", "status")
    yield "parkinsons", X.drop(columns="name"), y, X["name"].str.rpartition("_")[0]
    X, y = named(data / "mice-protein/Data_Cortex_Nuclear.csv", "class")
    yield "mice-protein", X.filter(regex="_N$"), y, X["MouseID"].str.partition("_")[0]
    X, y = plain(data / "vowel/vowel-context.data", 13)
    yield "vowel", X.drop(columns=[0, 1, 2]), y, X[1]


def subjects(data):
    print("table, subjects, certificate ignoring them, with groups, error on new subjects")
    for name, X, y, groups in with_subjects(data):
        found = []
        for seed in range(30):
            model = sb.SelfBoundingClassifier(
                ExtraTreesClassifier(40), "holdout", random_state=seed, assume_independent=True
            )
            naive = model.fit(X, y).certificate_.bound
            error = model.fit(X, y, groups=groups).certificate_.claims[0]
            found.append((naive, error["bound"], error["observed"]))
        print(name, groups.nunique(), *np.mean(found, axis=0).round(3))


def thresholds(data):
    for name, (X, y), asked in (
        ("adult", plain(data / "adult/adult.data", 14), {"max_error": 0.05}),
        (
            "mammography",
            named(data / "mammography/mammography.csv", "class"),
            {"positive": "'1'", "min_sensitivity": 0.9},
        ),
    ):
        print(name, asked)
        for seed in range(5):
            model = sb.SelfBoundingClassifier("boosting", random_state=seed, **asked).fit(X, y)
            print(
                {claim["quantity"]: round(claim["bound"], 3) for claim in model.certificate_.claims}
            )


def speed(_):
    rng, n = np.random.default_rng(0), 100_000
    sizes = rng.integers(1, 30, n)
    samples = {"1 to 29 rows each": rng.binomial(sizes, 0.2) / sizes, "all differ": rng.random(n)}
    for name, rates in samples.items():
        start = time.process_time()
        gaffke(*np.unique(rates, return_counts=True), 0.05)
        print(f"Gaffke's bound on {n:,} subjects, {name}: {time.process_time() - start:.3f} s")


PARTS = {"subjects": subjects, "thresholds": thresholds, "speed": speed}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
