"""Signs in the errors that a certificate may mislead. They warn, and change nothing."""

import warnings

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.votes.cases import Cases

_FEWEST_UNITS = 8
_LEAST_CORRELATION = 0.1
_STANDARD_ERRORS = 2.8  # by chance about once in 400 times
# A class is rare with less than this part of an even share: a tenth of the rows, among two.
_RARE = 0.2


class DependenceWarning(UserWarning):
    """Rows or blocks seem to depend on each other, so the certificate may be too low."""


def warn_of_runs(wrong: Array, truth: Array, cases: Cases) -> None:
    """Successive units should err independently. Blocks of a series that are too short do not."""
    if not cases.declared or cases.n_units < _FEWEST_UNITS:
        return
    # A file sorted by class has runs of errors that are no dependence.
    residuals = wrong - np.bincount(truth, wrong)[truth] / np.bincount(truth)[truth]
    rates = np.bincount(cases.units, residuals) / np.bincount(cases.units)
    if cases.times is not None:
        orders = [np.argsort(cases.spans()[0], kind="stable")]
    else:
        first_rows = np.unique(cases.units, return_index=True)[1]
        orders = [np.arange(cases.n_units), np.argsort(first_rows)]
    correlation = max(_lagged_correlation(rates[order]) for order in orders)
    if correlation < max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(cases.n_units)):
        return
    units, remedy = (
        ("rows", "Pass a block, such as the day or the week, as groups= (in the shell, --group).")
        if cases.subjects is None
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


def warn_of_rare_class(labels: Array, tested: Array, wrong: Array | None) -> None:
    """For a bound on the overall error alone. ``wrong`` marks errors on the rows ``tested``."""
    classes, counts = np.unique(labels, return_counts=True)
    if (share := counts.min() / len(labels)) >= _RARE / len(classes):
        return
    label = classes.tolist()[counts.argmin()]
    own = labels[tested] == label
    seen = (
        f": here {wrong[own].sum():,} of {own.sum():,}" if wrong is not None and own.any() else ""
    )
    warnings.warn(
        f"Only {share:.1%} of the rows are of the class {label!r}, so the overall error hides how "
        f"many of them are missed{seen}. Pass positive={label!r} (in the shell, --positive) to "
        "certify that too.",
        stacklevel=2,
    )
