"""Our own algorithm."""

import numpy as np


def learn(votes, y, *, temperature, **_):
    """A voter's weight falls exponentially with its error rate."""
    errors = (votes != y[:, None]).mean(axis=0)
    return np.exp((errors.min() - errors) / temperature)
