"""Signs in the errors that a certificate may mislead. They warn, and change nothing."""

import warnings

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.votes.metadata import Metadata

_FEWEST_UNITS = 8
_LEAST_CORRELATION = 0.1
_STANDARD_ERRORS = 2.8  # by chance about once in 400 times
# A class is rare with less than this part of an even share: a tenth of the rows, among two.
_RARE = 0.2


class DependenceWarning(UserWarning):
    """Rows or blocks seem to depend on each other, so the certificate may be too low."""


def warn_of_runs(wrong: Array, truth: Array, metadata: Metadata) -> None:
    """Successive units should err independently. Blocks of a series that are too short do not."""
    if not metadata.declared or metadata.n_units < _FEWEST_UNITS:
        return
    # A file sorted by class has runs of errors that are no dependence.
    residuals = wrong - np.bincount(truth, wrong)[truth] / np.bincount(truth)[truth]
    rates = np.bincount(metadata.units, residuals) / np.bincount(metadata.units)
    if metadata.times is not None:
        orders = [np.argsort(metadata.spans()[0], kind="stable")]
    else:
        first_rows = np.unique(metadata.units, return_index=True)[1]
        orders = [np.arange(metadata.n_units), np.argsort(first_rows)]
    correlation = max(_lagged_correlation(rates[order]) for order in orders)
    if correlation < max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(metadata.n_units)):
        return
    units, remedy = (
        ("rows", "Pass a block, such as the day or the week, as groups= (in the shell, --group).")
        if metadata.subjects is None
        else ("groups", "If they are blocks of time, make them longer, such as months for days.")
    )
    warnings.warn(
        f"The errors of successive {units} are correlated ({correlation:.2f}), but the certificate "
        f"assumes that {units} are independent, so it may be too low. {remedy}",
        DependenceWarning,
        stacklevel=2,
    )


def _lagged_correlation(values: Array) -> float:
    centred = values - values.mean()
    spread = float(centred @ centred)
    return float(centred[1:] @ centred[:-1]) / spread if spread > 1e-12 else 0.0
