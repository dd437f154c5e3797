"""In Python, the columns of ``X`` that name a row's subject or time, and so are no features."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.votes.cases import Cases
from selfbound.errors import InputError
from selfbound.tool.columns.frames import as_pandas, column_names


def columns_set_aside(X: Any, groups: Any, cases: Cases) -> list[Any]:
    """Those with the name of ``groups`` or ``time``, and any other copy of ``groups``."""
    names = column_names(X)
    aside = [n for n in names or [] if str(n) in (cases.subject_column, cases.time_column)]
    is_dense = isinstance(X, np.ndarray) and X.ndim == 2
    copies = _copies(X, groups) if groups is not None and (names or is_dense) else []
    if copies and not names:
        warnings.warn(
            f"Column {copies[0]} of X holds the groups. An array's columns have no names by which "
            "to leave it out later, so it is a feature: drop it, or give X as a frame.",
            stacklevel=3,
        )
    if names and set(names) == {*aside, *copies}:
        raise InputError("X has no column to learn from, beside the subject and the time.")
    return [*aside, *copies] if names else []


def _copies(X: Any, groups: Any) -> list[Any]:
    ids = pd.Series(np.asarray(groups).ravel()).to_numpy(object)

    def agrees(column: pd.Series, n_rows: int | None) -> bool:
        return np.array_equal(column.iloc[:n_rows].to_numpy(object, na_value=None), ids[:n_rows])

    return [name for name, own in as_pandas(X).items() if agrees(own, 9) and agrees(own, None)]
