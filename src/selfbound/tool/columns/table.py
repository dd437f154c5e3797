"""The door: a user's file or frame is read once, into one typed table, which is handed down.

It takes two steps. Opening gives the labels, subjects and times, from which the rows are split.
Reading then lets the training rows alone decide what each column holds.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selfbound.core.votes.labels import distinct
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.errors import InputError
from selfbound.tool.columns.encoding import crowded_spread
from selfbound.tool.columns.inputs import (
    as_pandas,
    checked_labels,
    checked_rows,
    column_names,
    count_rows,
    select,
    time_kind,
)
from selfbound.tool.columns.kinds import choose_columns, is_free_text, is_id
from selfbound.tool.columns.labels import (
    check_classes,
    commonest,
    is_integer,
    label_column,
    label_spellings,
    labelled_rows,
    require_classes,
    spelling_counts,
)
from selfbound.tool.columns.reading import Reader, cells_digest, count_features, typed
from selfbound.tool.columns.roles import Roles, columns_set_aside, other_columns
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import feature_frame, settle_conventions
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import MAX_CATEGORIES, MAX_COLUMNS, ReadOptions

MIN_ROWS = 20
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """The rows of one fit, with all that is known about them."""

    features: Any  # what the voters get
    labels: np.ndarray
    metadata: Metadata  # each row's subject, time and subgroups
    reader: Reader  # reads later rows alike
    frame: pd.DataFrame | None  # the features under the user's names; None unless a dense table
    left_out: dict[Any, str] = field(default_factory=dict)  # the reason, for each such column
    order: np.ndarray | None = None  # the classes, where ties do not go by their sorted order
    fingerprints: dict[str, str] = field(default_factory=dict)  # further ones to certify
    read_others: Callable[[], pd.DataFrame] = pd.DataFrame

    @cached_property
    def others(self) -> pd.DataFrame:
        """The columns that were left out, under their names: an id or a date is still a sign."""
        return self.read_others()

    @property
    def schema(self) -> Schema:
        """Of a file, or of a frame or array with plain cells."""
        assert self.reader.schema is not None
        return self.reader.schema


@dataclass(frozen=True, eq=False)
class FileSource:
    """The rows of a file that have a label, as text."""

    path: str | Path
    options: ReadOptions
    grid: Grid
    target: str
    spellings: dict[str, str]
    roles: Roles
    metadata: Metadata

    @property
    def n_rows(self) -> int:
        return self.metadata.n_rows

    def read(self, training_rows: np.ndarray) -> Table:
        """The ``training_rows`` decide what the columns hold; the others are read as new ones."""
        grid, options, target = self.grid, self.options, self.target
        rows, fold = np.sort(training_rows), options.spellings != "keep"
        with naming_file(self.path):
            kept = set(map(grid.match, options.keep))
            declared = [n for n in (self.roles.group, self.roles.time) if n and n not in kept]
            ignored = [grid.find(name, "given to --ignore") for name in options.ignore]
            names = [n for n in grid.columns if n not in {target, *declared, *ignored}]
            columns, left_out = choose_columns(grid, rows, names, options)
            # Spellings order the classes, and the order breaks ties.
            counts = spelling_counts(grid.renamed({target: target}).take(rows), [target], fold=fold)
            schema = Schema(
                target=target,
                columns=settle_conventions(grid, columns, options),
                spellings=self.spellings | {key: commonest(found) for key, found in counts.items()},
                fold=fold,
                missing=list(options.missing),
                separator=grid.separator,
                encoding=options.encoding or "",
                headerless_width=len(grid.columns) if options.no_header else 0,
            )
            features = feature_frame(grid, schema)
        schema, names = with_gaps(schema, features, rows), schema.names
        labels = checked_labels(
            label_column(grid, target, schema.spellings, fold=fold), self.n_rows
        )
        return Table(
            features=features,
            labels=labels,
            metadata=self.metadata,
            reader=Reader(n_features=len(names), names=names, schema=schema, encodes=True),
            frame=features,
            left_out=left_out | dict.fromkeys(ignored, "ignored"),
            order=_order(labels, rows),
            # How cells become features is part of what is certified.
            fingerprints={"table": schema.fingerprint()},
            read_others=lambda: other_columns(grid, {target, *declared, *names}, options),
        )


def open_file(
    path: str | Path, target: str | None, options: ReadOptions, roles: Roles | None = None
) -> FileSource:
    """A file to learn from. Without a ``target``, the labels are in its last column."""
    with naming_file(path):
        grid = read_grid(path, options, [] if target is None else [target]).without_total()
        target = grid.find(
            list(grid.columns)[-1] if target is None else target, "given to --target"
        )
        grid = labelled_rows(grid, target, options.missing)
        if len(grid.lines) < MIN_ROWS:
            raise InputError(
                f"too few rows: {len(grid.lines)} with a label. Learning and certifying need "
                f"at least {MIN_ROWS}, and a useful certificate takes hundreds."
            )
        check_classes(grid, target, options)
        spellings = label_spellings(grid, [target], options)
        if len(spellings) < 2:
            raise InputError(
                f"the target {target!r} has only one class, {listing(spellings.values())}. "
                "A classifier needs at least two."
            )
        roles = (roles or Roles()).beside(target, grid, options)
        return FileSource(path, options, grid, target, spellings, roles, roles.read(grid, options))


def read_labelled(path: str | Path, target: str | None, options: ReadOptions) -> Table:
    """A file of which every row may decide what the columns hold."""
    source = open_file(path, target, options)
    return source.read(np.arange(source.n_rows))


@dataclass(frozen=True, eq=False)
class FrameSource:
    """Rows in memory, without the columns that hold their subjects or times."""

    X: Any
    labels: np.ndarray
    metadata: Metadata
    target: Any
    encodes: bool
    raw: bool

    @property
    def n_rows(self) -> int:
        return self.metadata.n_rows

    def read(self, training_rows: np.ndarray) -> Table:
        """The ``training_rows`` decide what the columns hold."""
        X, labels, encodes = self.X, self.labels, self.encodes
        given, n_features, schema, cells, frame = column_names(X), count_features(X), None, "", None
        is_dense = isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] <= MAX_COLUMNS
        if given or is_dense:
            frame = as_pandas(X)
            # Where no row trains, only files are ever read by the schema.
            rows = np.sort(training_rows) if len(training_rows) else np.arange(self.n_rows)
            schema = _describe(frame.iloc[rows], self.target, named=bool(given), warn=encodes)
            schema, frame = with_gaps(schema, frame, rows), as_pandas(typed(frame, schema))
            if all(column.kind != "other" for column in schema.columns):
                with np.errstate(over="ignore"):
                    cells = cells_digest(frame, schema.columns, labels)
            else:
                schema = None
        elif sparse.issparse(X) and X.shape[1] <= MAX_COLUMNS:
            columns = [Column(str(j + 1), "number", gaps=1.0) for j in range(X.shape[1])]
            schema = Schema("", columns, headerless_width=len(columns), origin="frame")
        if encodes and len(training_rows):
            _warn_if_crowded(X, is_blind=len(training_rows) == self.n_rows)
        names = given if given and all(isinstance(name, str) for name in given) else None
        return Table(
            features=typed(X, schema) if encodes else X,
            labels=labels,
            metadata=self.metadata,
            reader=Reader(
                n_features=n_features, names=names, schema=schema, encodes=encodes, cells=cells
            ),
            frame=frame,
        )


def open_frame(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    encodes: bool = True,
    raw: bool = False,
    trains: bool = True,
) -> FrameSource:
    """Rows in memory to learn from.

    ``encodes`` tells whether some voter gets the rows encoded, ``raw`` whether some voter gets them
    as they are, and ``trains`` whether some voter is not frozen.
    """
    X = checked_rows(X, encodes)
    labels = _checked_classes(y, count_rows(X), needs_two=trains)
    require_same_order(row_index(X), row_index(y), "X", "y")
    metadata = Metadata.read(len(labels), groups, time, by, index=row_index(X))
    # Frozen voters expect the columns that they were fitted on.
    if trains and (declared := columns_set_aside(X, groups, metadata)):
        X = select(X, [j for j, name in enumerate(column_names(X) or []) if name not in declared])
    return FrameSource(X, labels, metadata, getattr(y, "name", None), encodes, raw or not encodes)


def _checked_classes(y: Any, n_rows: int, *, needs_two: bool) -> np.ndarray:
    from sklearn.utils import column_or_1d
    from sklearn.utils.multiclass import check_classification_targets

    if getattr(y, "ndim", 1) == 2:
        y = column_or_1d(y, warn=True)
    if y is not None and np.asarray(y).dtype.kind == "f" and np.isfinite(np.asarray(y)).all():
        check_classification_targets(np.asarray(y))
    y = checked_labels(y, n_rows)
    require_classes(y)
    if needs_two and len(distinct(y, "y")) < 2:
        raise InputError(f"y holds one class, {y[0].item()!r}; a classifier needs two or more.")
    return y


def with_gaps(schema: Schema, features: pd.DataFrame, rows: np.ndarray) -> Schema:
    shares = features.isna().to_numpy()[rows].mean(axis=0).round(4).tolist()
    pairs = zip(schema.columns, shares, strict=True)
    return replace(schema, columns=[replace(column, gaps=share) for column, share in pairs])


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


def _order(labels: np.ndarray, training_rows: np.ndarray) -> np.ndarray | None:
    """Whole numbers sort as numbers, also when a certifying row brings a label that is text."""
    if labels.dtype.kind != "U" or not all(map(is_integer, np.unique(labels[training_rows]))):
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
