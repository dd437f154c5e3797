"""Small seeded tables for the tests of the estimator."""

import numpy as np
import pandas as pd


def noisy_rows(n=300, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    return rng.normal(size=(n, 6)) + 1.5 * np.eye(6)[y], y


def mixed_table(n=300, seed=0):
    """Every kind of column. The label follows ``colour`` and whether ``age`` is missing."""
    rng = np.random.default_rng(seed)
    colour = rng.choice(np.array(["red", "green", "<b>blue</b>", None], dtype=object), n)
    age = np.where(rng.random(n) < 0.3, np.nan, rng.normal(40, 10, n))
    table = pd.DataFrame(
        {
            "colour": colour,
            "age": age,
            "size": pd.Categorical(rng.choice([1, 5, 9], n)),
            "visits": pd.array(
                np.where(rng.random(n) < 0.1, None, rng.integers(9, size=n)), "Int64"
            ),
            "member": rng.random(n) < 0.5,
            "joined": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rng.random(n), "D"),
            "id": [f"id-{seed}-{i}" for i in range(n)],
        }
    )
    return table, np.where((colour == "red") | np.isnan(age), "yes", "no")


def patients(n_patients=100, visits=6, noise=0.05, seed=0):
    """Shuffled visits that resemble each other. A new patient's state is hard to tell."""
    rng, patient = np.random.default_rng(seed), np.repeat(np.arange(n_patients), visits)
    traits = rng.normal(size=(n_patients, 4))
    table = pd.DataFrame(traits[patient] + noise * rng.normal(size=(len(patient), 4)))
    table = table.set_axis(list("abcd"), axis=1).round(4)
    table["state"] = np.where(traits[:, 0] + rng.normal(size=n_patients) > 0, "sick", "well")[
        patient
    ]
    table["id"] = 1000 * seed + rng.permutation(n_patients)[patient]
    return table.sample(frac=1, random_state=seed)
