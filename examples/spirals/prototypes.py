"""Our own voters."""

import numpy as np


def grow(X, y, *, classes, random_state, n_voters: int, n_prototypes: int):
    """Each voter remembers a few rows, and gives the label of the nearest."""
    random = np.random.default_rng(random_state)
    remembered = random.integers(len(y), size=(n_voters, n_prototypes))

    def vote(rows):
        distances = np.linalg.norm(rows[:, None] - X, axis=2)
        return np.column_stack([y[own][distances[:, own].argmin(axis=1)] for own in remembered])

    return vote
