"""The rows that one fit learns from, with the reader that will read later rows alike."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selfbound.tool.columns.encoding import crowded_spread
from selfbound.tool.columns.examples import LabelledTable, with_gaps
from selfbound.tool.columns.frames import as_pandas, column_names, select, time_kind
from selfbound.tool.columns.inputs import checked_labels
from selfbound.tool.columns.kinds import is_free_text, is_id
from selfbound.tool.columns.labels import is_integer
from selfbound.tool.columns.reading import Reader, cells_digest, count_features, typed
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.files.messages import listing
from selfbound.tool.files.options import MAX_CATEGORIES, MAX_COLUMNS
from selfbound.tool.splitting import Split

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


@dataclass(frozen=True)
class Examples:
    features: Any
    labels: np.ndarray
    reader: Reader
    order: np.ndarray | None = None  # the classes, where ties do not go by their sorted order
    fingerprints: dict[str, str] = field(default_factory=dict)  # further ones to certify

    @classmethod
    def of_file(cls, table: LabelledTable, split: Split) -> "Examples":
        names, labels = table.schema.names, checked_labels(table.labels, len(table.labels))
        reader = Reader(n_features=len(names), names=names, schema=table.schema, encodes=True)
        # How cells become features is part of what is certified.
        fingerprints = {"table": table.schema.fingerprint()}
        return cls(table.features, labels, reader, _order(labels, split), fingerprints)

    @classmethod
    def of_rows(
        cls,
        X: Any,
        labels: np.ndarray,
        split: Split,
        *,
        encodes: bool,
        target: Any = None,
        set_aside: Sequence[Any] = (),
    ) -> "Examples":
        """From Python, where every column is a feature but for those ``set_aside``."""
        given = column_names(X)
        if given and set_aside:
            X = select(X, [j for j, name in enumerate(given) if name not in set_aside])
            given = column_names(X)
        n_features, schema, cells = count_features(X), None, ""
        is_dense = isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] <= MAX_COLUMNS
        if given or is_dense:
            frame = as_pandas(X)
            # Where no row trains, only files are ever read by the schema.
            rows = np.sort(split.voter_rows) if len(split.voter_rows) else split.certifying_rows
            schema = _describe(frame.iloc[rows], target, named=bool(given), warn=encodes)
            schema, frame = with_gaps(schema, frame, rows), as_pandas(typed(frame, schema))
            if all(column.kind != "other" for column in schema.columns):
                with np.errstate(over="ignore"):
                    cells = cells_digest(frame, schema.columns, labels)
            else:
                schema = None
        elif sparse.issparse(X) and X.shape[1] <= MAX_COLUMNS:
            columns = [Column(str(j + 1), "number", gaps=1.0) for j in range(X.shape[1])]
            schema = Schema("", columns, headerless_width=len(columns), origin="frame")
        if encodes and len(split.voter_rows):
            _warn_if_crowded(X, is_blind=split.kind == "bagged")
        names = given if given and all(isinstance(name, str) for name in given) else None
        reader = Reader(
            n_features=n_features, names=names, schema=schema, encodes=encodes, cells=cells
        )
        return cls(typed(X, schema) if encodes else X, labels, reader)


def _warn_if_crowded(X: Any, *, is_blind: bool) -> None:
    """The encoder rescales such columns, but sparse rows have none, and a blind one may not."""
    crowded = []
    if sparse.issparse(X):
        largest = abs(sparse.csr_array(X, dtype=float)).max(axis=0).toarray().ravel()
        crowded = np.flatnonzero((largest > 0) & (largest < 1e-6)).tolist()
    elif is_blind:
        numbers = as_pandas(X).select_dtypes("floating").items()
        crowded = [name for name, c in numbers if crowded_spread(c.dropna().to_numpy(float))]
    if crowded:
        warnings.warn(
            f"The numbers in column {listing(crowded)} lie too close together for trees to tell "
            "apart. Express them in another unit, or subtract a constant.",
            stacklevel=2,
        )


def _order(labels: np.ndarray, split: Split) -> np.ndarray | None:
    """Whole numbers sort as numbers, also when a certifying row brings a label that is text."""
    if labels.dtype.kind != "U" or not all(map(is_integer, np.unique(labels[split.voter_rows]))):
        return None
    classes = np.unique(labels).tolist()
    order = sorted(classes, key=lambda label: float(label) if is_integer(label) else np.inf)
    return None if order == classes else np.array(order)


def _describe(frame: pd.DataFrame, target: Any, *, named: bool, warn: bool) -> Schema:
    names = [str(name) for name in frame.columns]
    if not (named := named and len(set(names)) == len(names)):
        names = [str(j + 1) for j in range(len(names))]
    described = [_column(name, frame.iloc[:, j]) for j, name in enumerate(names)]
    if warn and (ids := [frame.columns[j] for j, (_, is_one) in enumerate(described) if is_one]):
        warnings.warn(
            f"{listing(ids, 10)} would be left out as ids or free text by `selfbound fit`, since "
            "those say nothing about new rows. Here every column is used: in a table sorted by "
            "class, an id gives the label away and the certificate is too low. Drop such columns.",
            stacklevel=2,
        )
    return Schema(
        "" if target is None else str(target),
        [column for column, _ in described],
        headerless_width=0 if named else len(names),
        origin="frame",
    )


def _column(name: str, values: pd.Series) -> tuple[Column, bool]:
    """The column, and whether it looks like an id. Kind "other" holds lists or the like."""
    if kind := time_kind(values):
        return Column(name, kind), False
    known = values.dropna()
    if values.dtype.kind not in "biuf":
        known = known.astype(object)
    if pd.api.types.infer_dtype(known) in _NUMBERS:
        return Column(name, "number"), is_id(name, known.to_numpy(float))
    try:
        counts = known.value_counts(sort=False)
        cells = [str(cell) for cell in dict.fromkeys(counts.index)]  # lists cannot be keys
    except TypeError:
        return Column(name, "other"), False
    # Text such as "1.5" is a number to the voters, and free text is not worth keeping.
    numeric = pd.to_numeric(pd.Series(cells), errors="coerce").notna().mean() > 0.9
    free = not numeric and is_free_text(cells, counts.to_numpy())
    unlisted = numeric or free or len(cells) > MAX_CATEGORIES
    return Column(name, "text", categories=[] if unlisted else sorted(cells)), free
