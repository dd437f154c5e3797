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
from selfbound.tool.columns.coverage import summarised
from selfbound.tool.columns.encoding import too_close_for_bags
from selfbound.tool.columns.inputs import (
    as_pandas,
    checked_labels,
    checked_rows,
    column_names,
    count_rows,
    select,
)
from selfbound.tool.columns.kinds import (
    TrainingRows,
    choose_columns,
    describe_series,
    report_left_out,
)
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
from selfbound.tool.columns.roles import Roles, declared_columns, other_columns, require_true_times
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import feature_frame, settle_conventions
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import MAX_COLUMNS, ReadOptions

MIN_ROWS = 20
_LAYOUT_FLAGS = ("sheet", "separator", "header_row")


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
            columns, left_out = choose_columns(grid, _training(rows, self.metadata), names, options)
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
                time_convention=self.roles.convention_of_times(grid, options),
                flags={k: v for k, v in options.stated().items() if k in _LAYOUT_FLAGS},
            )
            features = feature_frame(grid, schema)
        schema, names = summarised(schema, features, rows, self.metadata.subjects), schema.names
        labels = checked_labels(
            label_column(grid, target, schema.spellings, fold=fold), self.n_rows
        )
        return Table(
            features=features,
            labels=labels,
            metadata=self.metadata,
            reader=Reader(n_features=len(names), names=names, schema=schema, encodes=True),
            frame=as_pandas(features),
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
    subject_positions: list[int]  # in an array, which keeps its width

    @property
    def n_rows(self) -> int:
        return self.metadata.n_rows

    def read(self, training_rows: np.ndarray) -> Table:
        """The ``training_rows`` decide what the columns hold: none, if all voters are frozen."""
        X, given, width = self.X, column_names(self.X), count_features(self.X)
        names = given if given and all(isinstance(name, str) for name in given) else None
        reader = Reader(n_features=width, names=names, schema=None, encodes=self.encodes)
        table = Table(
            features=X, labels=self.labels, metadata=self.metadata, reader=reader, frame=None
        )
        if sparse.issparse(X) and X.shape[1] <= MAX_COLUMNS:
            columns = [Column(str(j + 1), "number", gaps=1.0) for j in range(X.shape[1])]
            schema = Schema("", columns, headerless_width=len(columns), origin="frame")
            return replace(table, reader=replace(reader, schema=schema))
        if not (given or (isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] <= MAX_COLUMNS)):
            return table

        whole = as_pandas(X)
        # Without training rows the schema only serves to read files, and to refuse later rows.
        rows = np.sort(training_rows) if len(training_rows) else np.arange(self.n_rows)
        schema, left_out = self._described(whole.iloc[rows], rows, trains=bool(len(training_rows)))
        used = np.delete(np.arange(whole.shape[1]), schema.unused).tolist()
        features = typed(select(X, used) if schema.unused else X, schema, encodes=self.encodes)
        frame = as_pandas(features if self.encodes else typed(features, schema))
        frame = frame.set_axis(whole.columns[used], axis=1)
        if all(column.kind != "other" for column in schema.columns):
            schema = summarised(schema, frame, rows, self.metadata.subjects)
            with np.errstate(over="ignore"):
                cells = cells_digest(frame, schema.columns, self.labels)
            reader = replace(reader, schema=schema, cells=cells)
        elif left_out:  # a schema is what leaves them out later
            raise InputError(
                f"Column {listing(whole.columns[list(left_out)].tolist())} of X holds ids, which "
                "cannot be left out beside cells that hold lists. Drop it."
            )
        return replace(
            table,
            features=features,
            reader=reader,
            frame=frame,
            left_out=dict(
                zip(whole.columns[list(left_out)].tolist(), left_out.values(), strict=True)
            ),
            read_others=lambda: whole.iloc[:, list(left_out)],
        )

    def _described(
        self, frame: pd.DataFrame, rows: np.ndarray, *, trains: bool
    ) -> tuple[Schema, dict[int, str]]:
        """The schema, and the reason for leaving out the column at each position."""
        names = [str(name) for name in frame.columns]
        if not (named := bool(column_names(self.X)) and len(set(names)) == len(names)):
            names = [str(j + 1) for j in range(len(names))]
        training, is_blind = _training(rows, self.metadata), trains and len(rows) == self.n_rows
        columns, left_out = [], {}
        for j, (_, values) in enumerate(frame.items()):
            column, reason = describe_series(names[j], values, training)
            is_number = column.kind == "number"
            if is_blind and (column.kind == "words" or (is_number and values.dtype.kind == "O")):
                column = Column(column.name, "text", rare=1.0)  # whose cells are read one by one
            # A pipeline may want text that is no use as categories. To the encoder it is all rare.
            if reason and trains and (is_number or not (self.raw or is_blind)):
                left_out[j] = reason
            columns.append(column)
        if is_blind:
            self._require_fit_for_bags(frame, left_out)
            left_out = {}
        report_left_out({frame.columns[j]: reason for j, reason in left_out.items()})
        dropped = sorted({*left_out, *self.subject_positions})
        if self.raw or len(dropped) == len(columns):  # a pipeline expects every column
            for j in dropped:
                columns[j] = Column(names[j], "constant")
            dropped = []
        schema = Schema(
            "" if self.target is None else str(self.target),
            [column for j, column in enumerate(columns) if j not in dropped],
            headerless_width=0 if named else len(names),
            origin="frame",
            unused=dropped,
        )
        return schema, left_out

    def _require_fit_for_bags(self, frame: pd.DataFrame, ids: dict[int, str]) -> None:
        """Out of bag every row certifies, so none may decide how a column is treated."""
        if not self.encodes:
            return
        if ids:
            raise InputError(
                f"Column {listing(frame.columns[list(ids)].tolist())} of X holds ids or record "
                "numbers, which can give the label away. Out of bag no column is left out for "
                "you: drop it."
            )
        numbers = frame.select_dtypes("floating").items()
        crowded = [
            name for name, own in numbers if too_close_for_bags(own.dropna().to_numpy(float))
        ]
        if crowded:
            warnings.warn(
                f"The numbers in column {listing(crowded)} lie too close together for trees to "
                "tell apart, so the vote makes little use of them. Subtract a constant, or use "
                "another unit.",
                stacklevel=2,
            )


def open_frame(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    by_values: Any = None,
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
    metadata = Metadata.read(len(labels), groups, time, by, index=row_index(X), by_values=by_values)
    require_true_times(metadata)
    # Frozen voters expect the columns that they were fitted on.
    declared = declared_columns(X, groups, metadata) if trains else []
    if declared and (names := column_names(X)):
        X, declared = select(X, [j for j in range(len(names)) if j not in declared]), []
    target = getattr(y, "name", None)
    return FrameSource(X, labels, metadata, target, encodes, raw or not encodes, declared)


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


def _training(rows: np.ndarray, metadata: Metadata) -> TrainingRows:
    subjects = None if metadata.subjects is None else metadata.subjects[rows]
    return TrainingRows(rows, subjects, metadata.n_rows)


def _order(labels: np.ndarray, training_rows: np.ndarray) -> np.ndarray | None:
    """Whole numbers sort as numbers, also when a certifying row brings a label that is text."""
    if labels.dtype.kind != "U" or not all(map(is_integer, np.unique(labels[training_rows]))):
        return None
    classes = np.unique(labels).tolist()
    order = sorted(classes, key=lambda label: float(label) if is_integer(label) else np.inf)
    return None if order == classes else np.array(order)
