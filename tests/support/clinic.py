"""A made-up table with subjects, dates, a subgroup and a score."""

import numpy as np
import pandas as pd
from scipy.special import expit

FEATURES = ["a", "b", "sex"]


def visits(n_rows=900, n_patients=300, seed=0):
    rng = np.random.default_rng(seed)
    patient = rng.integers(n_patients, size=n_rows)
    a = (rng.normal(size=n_rows) + 0.3 * rng.normal(size=n_patients)[patient]).round(3)
    start = rng.integers(600, size=n_patients)[patient] + rng.integers(60, size=n_rows)
    return pd.DataFrame(
        {
            "patient": patient + 1,
            "seen": pd.Timestamp("2023-01-01") + pd.to_timedelta(start, "D"),
            "a": a,
            "b": rng.normal(size=n_rows).round(3),
            "sex": rng.choice(["Female", "Male"], n_patients)[patient],
            "state": np.where(4 * a + rng.normal(size=n_rows) > 1, "sick", "well"),
        }
    )


def risk(table):
    return expit(6 * table["a"].to_numpy() - 1.5).round(4)


def overall(certificate):
    return {claim["quantity"]: claim for claim in certificate.claims if not claim["where"]}
