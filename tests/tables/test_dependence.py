"""Each sign of dependence shows where it should, and not in tables that merely resemble those."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

from selfbound.core.votes.metadata import Metadata
from selfbound.tool.guards.dependence import warn_of_dependence

N = 600
RNG = np.random.default_rng(0)
PLAIN = pd.DataFrame(RNG.normal(size=(N, 5)), columns=list("abcde"))
LABELS, SUBJECTS = RNG.integers(2, size=N), RNG.integers(150, size=N)


def signs(X, y=LABELS, **declared):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_dependence(X, np.asarray(y), Metadata.read(len(y), **declared))
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("column", "flag"),
    [
        ({"patient_id": SUBJECTS}, "--group"),
        ({"Customer": SUBJECTS}, "--group"),
        ({"who": [f"anon-{subject}" for subject in SUBJECTS]}, "--group"),
        ({"when": pd.date_range("2024", periods=N)}, "--time"),
        ({"when": pd.date_range("2024", periods=N).strftime("%d/%m/%Y")}, "--time"),
        ({"visit date": RNG.random(N)}, "--time"),
        ({"id": np.arange(N)}, ""),
        ({"country": RNG.choice(list("abcdefgh"), N)}, ""),
        ({"age": RNG.integers(18, 90, N)}, ""),
        ({"paid": SUBJECTS}, ""),
    ],
)
def test_columns(column, flag):
    found = signs(PLAIN.assign(**column))
    assert flag in found and bool(found) == bool(flag)
    assert not signs(PLAIN.assign(**column), groups=SUBJECTS)


def test_a_repeating_id_is_still_a_sign_once_the_time_is_given():
    found = signs(PLAIN.assign(user=SUBJECTS, date=np.arange(N)), time=np.arange(N))
    assert "--group" in found and "--time" not in found


def test_copies_are_told_from_rows_that_are_alike_by_chance():
    rows = RNG.permutation(np.append(np.arange(400), np.arange(200)))
    assert "200 of 600 rows repeat" in signs(PLAIN.iloc[rows].assign(id=np.arange(N)), LABELS[rows])
    party_line = LABELS[:, None] ^ (RNG.random((N, 16)) < 0.07)
    assert pd.DataFrame(party_line).duplicated().mean() > 0.4
    assert not signs(party_line)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(N, 5), (60_000, 5), (N, 1000)])
def test_neighbours_that_are_alike(n_rows, n_columns):
    rng, subject = np.random.default_rng(0), np.arange(n_rows) // 6
    X = rng.normal(size=(n_rows // 6, n_columns))[subject]
    X, y, order = X + 0.03 * rng.normal(size=X.shape), subject % 2, rng.permutation(n_rows)
    assert "stand close together" in signs(X, y)
    assert not signs(X[order], y[order])


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_sorting_by_class_and_a_running_number_are_no_sign(load):
    X, y = load(return_X_y=True, as_frame=True)
    order = np.argsort(y, kind="stable")
    assert not signs(X.iloc[order].assign(no=np.arange(len(y))), y.iloc[order])
