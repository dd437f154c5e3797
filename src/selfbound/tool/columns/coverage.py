"""Warnings about rows that were read without fault, alike in the shell and in Python."""

import warnings

import numpy as np
import pandas as pd

from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.files.messages import listing


def warn_of_changes(features: pd.DataFrame, schema: Schema) -> None:
    """Of what a new table holds and the voters' rows did not."""
    n_rows, n_gaps = len(features), features.isna().to_numpy().sum(axis=0).tolist()
    counts_gaps = schema.version > 1 and schema.origin != "encoder"
    emptied = [
        column.name
        for column, n in zip(schema.columns, n_gaps, strict=True)
        if (n == n_rows and column.gaps**n < 0.01)
        or (counts_gaps and n_rows >= 20 and n / n_rows > column.gaps + 0.5)
    ]
    if emptied:
        warnings.warn(
            f"{listing(emptied, 10)} has no value in all or most rows, unlike in training: cells "
            "are blank, hold errors, or are formulas without a saved value. The gaps are filled "
            "in, and the certificate does not cover such rows.",
            stacklevel=2,
        )
    for j, column in enumerate(schema.columns):
        if column.categories:
            _warn_of_new_categories(features.iloc[:, j], column)


def _warn_of_new_categories(values: pd.Series, column: Column) -> None:
    known = set(column.categories)
    codes, found = pd.factorize(values)
    new = [code for code, value in enumerate(found.tolist()) if str(value) not in known]
    if new:
        warnings.warn(
            f"column {column.name!r} has values that the model did not learn from, in "
            f"{np.isin(codes, new).sum():,} of {len(codes):,} rows: {listing(found[new])}.",
            stacklevel=2,
        )
