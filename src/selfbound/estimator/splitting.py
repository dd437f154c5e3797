"""Which rows grow the voters and which certify. Nothing here sees a feature or a label."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from selfbound.errors import InputError


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator unrelated to any other purpose's, and to data simulated from the same seed."""
    return np.random.default_rng([seed, *purpose.encode()])


def split_rows(
    n_rows: int, certify_size: Any = "auto", *, random_state: int
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the voters' rows, shuffled, and of the certifying rows, sorted."""
    n_certifying = _count_certifying(n_rows, certify_size)
    order = stream(random_state, "split").permutation(n_rows)
    return order[n_certifying:], np.sort(order[:n_certifying])


def _count_certifying(n_rows: int, certify_size: Any) -> int:
    if isinstance(certify_size, str) and certify_size == "auto":
        # The bound's slack shrinks as 1/√m, so large tables are better spent on the voters.
        certify_size = float(np.clip(0.45 * (n_rows / 300) ** -0.2, 0.1, 0.45))
    if (
        isinstance(certify_size, Integral)
        and certify_size is not True
        and 0 < int(certify_size) < n_rows
    ):
        return int(certify_size)
    if isinstance(certify_size, Real) and 0 < float(certify_size) < 1:
        return int(np.clip(round(float(certify_size) * n_rows), 1, n_rows - 1))
    raise InputError(
        "certify_size must be 'auto', a share between 0 and 1, or a number of rows from 1 to "
        f"{n_rows - 1}; got {certify_size!r}."
    )
