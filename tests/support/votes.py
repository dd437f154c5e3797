"""Vote matrices for tests."""

import numpy as np
import pytest

ROW_COUNTS = {
    "00000": 900,
    "00001": 250,
    "00100": 200,
    "10000": 150,
    "02010": 200,
    "00122": 120,
    "12000": 80,
    "10100": 50,
    "11210": 30,
    "11111": 20,
}
# Five voters, three classes, every true label 0; under WEIGHTS the row 10100 is a tie.
VOTES = np.repeat([list(map(int, row)) for row in ROW_COUNTS], list(ROW_COUNTS.values()), axis=0)
Y = np.zeros(len(VOTES), dtype=int)
WEIGHTS = np.array([0.30, 0.25, 0.20, 0.15, 0.10])
_offset = np.arange(len(VOTES))[:, None] % 7 - np.arange(5)
OUT_OF_BAG = (_offset != 0) & (_offset != 2)


def noisy_votes(seed=0, rows=300, voters=8, classes=2, rates=(0.05, 0.35), shared=0.3):
    """Voters of unequal skill; a ``shared`` part of their errors falls on the same rows."""
    rng = np.random.default_rng(seed)
    shape = (rows, voters)
    y = rng.integers(classes, size=rows)
    luck = np.where(rng.random(shape) < shared, rng.random((rows, 1)), rng.random(shape))
    wrong = luck < rng.uniform(*rates, voters)
    return (y[:, None] + wrong * rng.integers(1, classes, shape)) % classes, y


def skip_without_extra(algorithm, solver="auto"):
    """A plain install lacks what these train with. Every other pair must run on it."""
    in_numpy = algorithm in ("holdout", "tandem", "cb_boost", "naive_bayes")
    if algorithm == "mincq":
        pytest.importorskip("cvxpy")
    elif algorithm == "dirichlet_mc" or solver == "adam" or (solver == "paper" and not in_numpy):
        pytest.importorskip("torch")


def slopes_by_differences(function, point, step=1e-6):
    point = np.asarray(point, dtype=float)
    shifts = step * np.eye(len(point))
    return np.array([(function(point + h) - function(point - h)) / (2 * step) for h in shifts])
