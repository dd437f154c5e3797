"""The figures of docs/background/guards.md.

    python scripts/measure_guards.py DATA [subjects] [order] [openml] [synthetic] [seen] [speed]

The folder holds the UCI, LIBSVM and OpenML files that are named below. Times are CPU seconds.
"""

import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

import selfbound as sb
from selfbound.core.votes.metadata import Metadata
from selfbound.tool.guards.copies import copied_units, has_copies
from selfbound.tool.guards.dependence import find_dependence


def read(path, label=-1, **options):
    table = pd.read_csv(path, na_values="?", **options)
    label = table.columns[label] if isinstance(label, int) else label
    return table.drop(columns=label), table[label].to_numpy()


def shuffled(X, y, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    return X.iloc[order], y[order]


def verdict(X, y, **options):
    start = time.process_time()
    found = find_dependence(X, y, **options)
    seconds = time.process_time() - start
    errors = found and found.errors and "{:.3f} → {:.3f}".format(*found.errors)
    words = f"WITHHELD {found.kind} {found.column or ''} {errors or ''}" if found else "-"
    return found, f"{words} ({seconds:.1f} s)"


def with_subjects(data):
    X, y = read(data / "parkinsons/parkinsons.data", "status")
    yield "parkinsons", X.drop(columns="name"), y, X["name"].str.rpartition("_")[0]
    X, y = read(data / "mice-protein/Data_Cortex_Nuclear.csv", "class")
    yield "mice-protein", X.filter(regex="_N$"), y, X["MouseID"].str.partition("_")[0]
    X, y = read(data / "vowel/vowel-context.data", header=None)
    yield "vowel", X.drop(columns=[0, 1, 2]), y, X[1]


def subjects(data):
    for name, X, y, groups in with_subjects(data):
        codes, named = pd.factorize(groups)[0], Counter()
        for seed in range(10):
            # Odd seeds keep the subjects numbered in the order of the file.
            ids = codes if seed % 2 else np.random.default_rng(seed).permutation(9000)[codes]
            found = find_dependence(*shuffled(X.assign(q7=ids), y, seed))
            named[found and found.column] += 1
        print(f"{name}: shuffled with an id, the column named is {dict(named)}")
        print("  in file order without an id:", verdict(X, y)[1])
        print("  shuffled without an id:", verdict(*shuffled(X, y, 0))[1])
        print("  with groups:", verdict(X, y, metadata=Metadata.read(len(y), groups))[1])


def order(data):
    tables = {
        "electricity": read(data / "electricity/electricity.csv"),
        "eeg-eye-state": read(data / "openml/eeg-eye-state.csv"),
        "sensorless": read(data / "sensorless/sensorless.csv.gz", header=None, sep=r"\s+"),
        "adult": read(data / "adult/adult.data", header=None),
        "letter": read(data / "letter/letter-recognition.data", 0, header=None),
        "credit": read(data / "credit/crx.data", header=None),
        "haberman": read(data / "haberman/haberman.data", header=None),
        "tictactoe": read(data / "tictactoe/tic-tac-toe.data", header=None),
        "usvotes": read(data / "usvotes/house-votes-84.data", 0, header=None),
        "mushrooms": read(data / "mushrooms/agaricus-lepiota.data", 0, header=None),
        "mammography": read(data / "mammography/mammography.csv"),
        "glass": read(data / "glass/glass.data", header=None, index_col=0),
        "heart": read(data / "heart/processed.cleveland.data", header=None),
        "shuttle": read(data / "shuttle/shuttle.tst", header=None, sep=r"\s+"),
    }
    for name in ("a1a", "cod-rna.gz", "pendigits", "phishing.gz", "svmguide1"):
        X, y = datasets.load_svmlight_file(data / name.removesuffix(".gz") / name)
        tables[name] = X.toarray(), y
    for name in ("digits", "iris", "wine", "breast_cancer"):
        tables[name] = getattr(datasets, f"load_{name}")(return_X_y=True)
    for name, (X, y) in tables.items():
        print(f"{name}: {verdict(X, y)[1]}{', both ways' * has_copies(X, y)}")


def openml(data):
    withheld = Counter()
    for path in sorted((data / "openml").glob("*.csv")):
        X, y = read(path)
        (first, as_given), (second, mixed) = verdict(X, y), verdict(*shuffled(X, y, 0))
        withheld.update({"in file order": bool(first), "shuffled": bool(second)})
        print(f"{path.stem}: {as_given}; shuffled {mixed}{', both ways' * has_copies(X, y)}")
    print("withheld:", dict(withheld))


def independent_table(seed):
    """Independent rows with a random mix of columns, effects, classes, size and order."""
    rng = np.random.default_rng([seed, 1])
    n_rows = int(np.exp(rng.uniform(np.log(40), np.log(5000))))
    n_clusters = rng.choice([1, 1, 1, 3, 6, 10])
    cluster, shared = rng.integers(n_clusters, size=n_rows), rng.normal(size=n_rows)
    separation, correlation = rng.choice([1, 3, 10]), rng.choice([0, 0, 1, 4])
    kinds = ["real", "rounded", "count", "skewed", "flag", "category", "codes", "gaps"]
    kinds = rng.choice(kinds, rng.integers(1, 6), replace=False)
    columns, score = {}, rng.normal(size=n_clusters)[cluster]
    for j in range(rng.integers(2, 25)):
        z = rng.normal(size=n_rows) + correlation * shared
        z += separation * rng.normal(size=n_clusters)[cluster]
        z = (z - z.mean()) / z.std()
        kind, effect = rng.choice(kinds), rng.choice([z, np.abs(z), 2.0 * (z > 0.3)])
        kind = "date" if j == 1 and seed % 5 == 0 else kind
        if kind in ("category", "codes"):
            n_levels = rng.choice([2, 3, 5, 8, 12, 20, 40])
            z = rng.choice(n_levels, n_rows, p=rng.dirichlet(np.full(n_levels, 2)))
            effect = rng.normal(size=n_levels)[z] * (0.5 if n_levels > 20 else 1)
        columns[f"x{j}"] = {
            "rounded": lambda z=z: np.round(z * rng.choice([1, 3, 15])),
            "count": lambda z=z: rng.poisson(rng.choice([0.5, 3, 30]) * np.exp(z / 2)),
            "skewed": lambda z=z: np.where(z > -0.3, np.exp(1.5 * z).round(2), 0),
            "flag": lambda z=z: z > rng.normal(),
            "category": lambda z=z: np.char.add("level ", z.astype(str)),
            "gaps": lambda z=z: np.where(rng.random(n_rows) < 0.2, np.nan, z),
            "date": lambda z=z: np.datetime64("2020-01-01") + (300 * z).astype(int),
        }.get(kind, lambda z=z: z)()
        score = score + effect * rng.normal() * (j < 6)
    score = score * rng.choice([0.5, 1, 3, 20]) + rng.logistic(size=n_rows)
    cuts = [[0.5], [0.5], [0.8], [0.96], [0.3, 0.7], [0.2, 0.4, 0.6, 0.9]][rng.integers(6)]
    X, y = pd.DataFrame(columns), np.digitize(score, np.quantile(score, cuts))
    if rng.random() < 0.15:
        X = pd.get_dummies(X)
    rows = [np.arange(n_rows), np.argsort(y, kind="stable")][int(rng.random() < 0.3)]
    if rng.random() < 0.1:
        rows = np.argsort(X.iloc[:, 0].to_numpy(), kind="stable")
    return X.iloc[rows], y[rows]


def synthetic(_, seeds=range(500)):
    withheld, both_ways, start = 0, 0, time.process_time()
    for seed in seeds:
        X, y = independent_table(seed)
        found, words = verdict(X, y)
        withheld, both_ways = withheld + bool(found), both_ways + has_copies(X, y)
        if found:
            print(f"table {seed}, {X.shape}: {words}")
    seconds = time.process_time() - start
    print(f"of {len(seeds)}: {withheld} withheld, {both_ways} both ways ({seconds:.0f} s)")


def seen(data):
    """Models from elsewhere, on the half of each OpenML table that trained them, and the other."""
    counts = Counter()
    for path in sorted((data / "openml").glob("*.csv")):
        X, y = shuffled(*read(path), 0)
        X, y = pd.get_dummies(X).to_numpy(float)[:3000], y[:3000]
        halves = {"training": slice(len(y) // 2), "new": slice(len(y) // 2, None)}
        forest = RandomForestClassifier(20, random_state=0)
        for model in (forest, HistGradientBoostingClassifier(max_iter=50, random_state=0)):
            if model is not forest and len(np.unique(y)) > 10:
                continue
            model.fit(X[halves["training"]], y[halves["training"]])
            kind, error = type(model).__name__, 1 - model.score(X[halves["new"]], y[halves["new"]])
            for name, rows in halves.items():
                try:
                    with warnings.catch_warnings(action="ignore"):
                        bound = sb.certify_model(model, X[rows], y[rows]).bound
                    outcome = "too low" if bound < error else "issued"
                    words = f"{bound:.3f} for {error:.3f}"
                except sb.NoCertificate as refusal:
                    outcome, words = "withheld", str(refusal)[:150]
                counts[kind, name, outcome] += 1
                if outcome == ("too low" if name == "training" else "withheld"):
                    print(f"{path.stem}, {kind}, {name} rows: {words}")
    for key, count in sorted(counts.items()):
        print(*key, count)


def speed(_):
    """All that the guards add to a fit: the search for copies, the finder and the row hashes."""
    rng = np.random.default_rng(0)
    for n_rows, width in ((1000, 20), (100_000, 20), (1_000_000, 20), (10_000, 800), (500, 10_000)):
        X = pd.DataFrame(rng.normal(size=(n_rows, width)))
        y = rng.random(n_rows) < expit(2 * X[0].to_numpy())
        rounded = (X * 20).round().astype(int)
        visits = X.assign(id=rng.integers(n_rows // 10, size=n_rows)).set_axis(
            range(width + 1), axis=1
        )
        for name, table, labels in (
            ("real numbers", X, y),
            ("whole numbers", rounded, y),
            ("subjects", visits, y[visits[width]]),
        ):
            small = sb.SelfBoundingClassifier(GaussianNB()).fit(table[:40], labels[:40])
            start = time.process_time()
            copied_units(table, labels, np.arange(n_rows * 9 // 10))
            words = verdict(table, labels)[1]
            small.predictor_.panel.knowing(table, Metadata(n_rows), np.ones(n_rows, bool))
            seconds = time.process_time() - start
            print(f"{n_rows:,} × {width:,} {name}: {seconds:.1f} s; the finder: {words}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (subjects, order, openml, synthetic, seen, speed)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
