"""Later rows, from a file or in memory, read as the model's own table was."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.columns.coverage import warn_of_changes
from selfbound.tool.columns.inputs import (
    as_pandas,
    as_times,
    checked_labels,
    checked_rows,
    column_names,
    count_rows,
    frame_grid,
    select,
    take_rows,
    time_kind,
)
from selfbound.tool.columns.labels import label_column, labelled_rows
from selfbound.tool.columns.roles import Roles
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import PANDAS_GAPS, feature_frame, settle_conventions
from selfbound.tool.files.cells import canonical, tidy
from selfbound.tool.files.grid import UNNAMED, Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import ReadOptions


@dataclass(frozen=True)
class NewRows:
    """The rows of a file that a model can label."""

    features: Any
    copies: dict[str, list[str]]  # the text of the columns to repeat, for each of those rows
    grid: Grid  # all columns of those rows, as text
    filled: np.ndarray  # for each row of the file, whether it is one of them

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """One entry for each row of the file: the ``values`` in turn, and None at blank rows."""
        given = iter(values)
        return [next(given) if filled else None for filled in self.filled.tolist()]


@dataclass(frozen=True)
class LabelledRows:
    """The rows of a later file that have a true label."""

    features: Any
    labels: np.ndarray
    metadata: Metadata
    grid: Grid  # all columns of those rows, as text


@dataclass(frozen=True, kw_only=True)
class Reader:
    """What ``fit`` settled about the columns."""

    n_features: int | None  # None for what is no table, such as sentences
    names: list[str] | None  # None unless all were text, as for scikit-learn
    schema: Schema | None
    encodes: bool  # False where every voter gets the rows as they are
    cells: str = ""  # the ``cells_digest`` of the training table

    def rows(self, X: Any) -> Any:
        """The features of rows in memory."""
        features = self._features(X)
        if self.schema and self.encodes and isinstance(features, pd.DataFrame | np.ndarray):
            warn_of_changes(as_pandas(features), self.schema)
        return features

    def labelled_rows(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        features = self._features(X)
        if not (self.schema and self.schema.origin == "file" and np.shape(y) == (count_rows(X),)):
            return features, checked_labels(y, count_rows(features))
        grid = frame_grid(pd.Series(np.asarray(y, dtype=object)).to_frame(), ["y"])
        grid = labelled_rows(grid, "y", self.schema.missing)
        labels = labels_like(grid, "y", self.schema)
        return take_rows(features, grid.lines - 1), checked_labels(labels, len(labels))

    def file(self, path: str | Path, options: ReadOptions, copied: Sequence[str] = ()) -> NewRows:
        """The features of a file, and the text of its ``copied`` columns."""
        rows = read_like(path, self._for_files(), options, copied)
        return replace(rows, features=self._labelled_as_at_fit(rows.features))

    def labelled_file(
        self,
        path: str | Path,
        options: ReadOptions,
        classes: np.ndarray,
        target: str | None,
        *,
        roles: Roles | None = None,
        certified: bool = False,
    ) -> LabelledRows:
        """A file with true labels: later rows, or else the ``certified`` table itself."""
        schema, by_text = self._for_files(), {str(label): label for label in classes.tolist()}
        if schema.origin != "file":
            schema = replace(schema, spellings={text: text for text in by_text})
        with naming_file(path):
            grid = grid_like(path, schema, options, target).without_total()
            if not (target := target or schema.target):
                raise InputError("the model's labels had no name. Name their column with --target.")
            target = grid.find(target, "the model's target")
            grid = labelled_rows(grid, target, [*schema.missing, *options.missing])
            labels = labels_like(grid, target, schema)
            features = self._labelled_as_at_fit(features_like(grid, schema, options))
            metadata = (roles or Roles()).read(grid, options, names=roles)
        if schema.origin != "file" and set(labels) <= by_text.keys():
            labels = np.array([by_text[text] for text in labels])
        return LabelledRows(features, checked_labels(labels, len(labels)), metadata, grid)

    def spelled(self, labels: np.ndarray) -> list[str]:
        return list(map(self.schema.spelled if self.schema else str, labels.tolist()))

    def _for_files(self) -> Schema:
        if self.schema is None:
            raise InputError(
                "nothing in this model says how a file's cells become its features. Use it from "
                "Python, with selfbound.load(folder), or fit it again on a table and save it."
            )
        return self.schema

    def _labelled_as_at_fit(self, features: pd.DataFrame) -> Any:
        """A pipeline picks its columns by their labels."""
        if self.names:
            return features.set_axis(self.names, axis=1)
        return features if self.encodes else features.to_numpy()

    def _features(self, X: Any) -> Any:
        schema = self.schema
        X = checked_rows(X, self.encodes)
        if schema and schema.origin == "file":
            if column_names(X) is None:
                self._require_width(X)
                X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X, columns=schema.names)
            return frame_like(as_pandas(X), schema)
        X = self._by_name(X)
        self._require_width(X)
        return typed(X, schema) if self.encodes else X

    def _by_name(self, X: Any) -> Any:
        given, schema = column_names(X), self.schema
        numbered = bool(schema and not schema.headerless_width and not self.names)
        if given is None:
            if self.names:
                _warn_of_positions("X does not have valid feature names", "with")
            return X
        found = [str(name) for name in given]
        if not (self.names or numbered):
            if found != list(map(str, range(len(found)))):
                _warn_of_positions("X has feature names", "without")
            return X
        wanted = self.names or self._for_files().names
        if found == wanted:
            return X
        if len(set(found)) == len(found) and set(wanted) <= set(found):
            return select(X, list(map(found.index, wanted)))
        unnamed = given == list(range(len(wanted)))
        had_none = numbered and wanted == list(map(str, range(len(wanted))))
        if (self.names and unnamed) or (had_none and not set(wanted) & set(found)):
            _warn_of_positions("X does not have valid feature names", "with other")
            return X
        faulty = [name for name in wanted if found.count(name) != 1] or found
        raise InputError(
            "The feature names should match those that were passed during fit: X must have "
            f"{listing(faulty, 10)} once. Its columns are {listing(found, 50)}."
        )

    def _require_width(self, X: Any) -> None:
        if self.n_features is not None and (width := count_features(X)) != self.n_features:
            raise InputError(
                f"X has {width or 'no'} features, but SelfBoundingClassifier is expecting "
                f"{self.n_features} features as input."
            )


def _warn_of_positions(fact: str, fitted: str) -> None:
    warnings.warn(
        f"{fact}, but SelfBoundingClassifier was fitted {fitted} feature names. Columns go by "
        "position.",
        stacklevel=2,
    )


def count_features(X: Any) -> int | None:
    if hasattr(X, "shape"):
        return int(X.shape[1]) if len(X.shape) > 1 else None
    return len(X[0]) if isinstance(X[0], list | tuple | np.ndarray) else None


def typed(X: Any, schema: Schema | None) -> Any:
    """A frame as pandas, with dates and durations in one type each."""
    if schema is None:
        return X
    timed = {j: c.kind for j, c in enumerate(schema.columns) if c.kind in ("moment", "duration")}
    if column_names(X) is None and not (timed and isinstance(X, np.ndarray)):
        return X
    frame = as_pandas(X)
    if schema.origin == "encoder":
        # Format 1 read times well only as datetime64 in pandas; it learned from others as it could.
        found = {j for j, (_, column) in enumerate(frame.items()) if time_kind(column)}
        if not found <= timed.keys():
            return X
        timed = dict.fromkeys(found, "moment")
    for j, kind in timed.items():
        frame.isetitem(j, as_times(frame.iloc[:, j], kind))
    return frame


def cells_digest(features: Any, columns: list[Column], y: np.ndarray) -> str:
    """Of the values as far as they survive in a file: numbers to single precision."""
    digest = hashlib.sha256("\0".join(map(str, y.tolist())).encode(errors="surrogatepass"))
    for column, (_, values) in zip(columns, as_pandas(features).items(), strict=True):
        if column.kind == "text":
            codes, found = pd.factorize(values)
            texts = np.array([*(tidy(str(cell)) for cell in found), ""], dtype=object)[codes]
            digest.update("\0".join(texts).encode(errors="surrogatepass"))
        elif column.kind in ("moment", "duration"):
            digest.update(as_times(values, column.kind).dt.as_unit("us").array.asi8.astype("<i8"))
        else:
            numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
            digest.update(np.nan_to_num(numbers, nan=np.inf).astype("<f4") + np.float32(0))
    return digest.hexdigest()


def read_like(
    path: str | Path, schema: Schema, options: ReadOptions, copied: Sequence[str] = ()
) -> NewRows:
    """The features of a new table, in its row order, and the text of its ``copied`` columns."""
    with naming_file(path):
        grid = grid_like(path, schema, options)
        # A last row called Total is data, unless it cannot be read as data or holds the sums.
        name = grid.total_column()
        if name and any(grid.match(c.name) == name and c.kind != "text" for c in schema.columns):
            grid, name = grid.without_total(), None
        features = features_like(grid, schema, options)
        if name and _ends_in_sums(features):
            grid, features = grid.without_total(), features[:-1]
        elif name:
            line = grid.lines[-1]
            warnings.warn(f"line {line} may hold totals, but is labelled too.", stacklevel=2)
        if (empty := features.isna().to_numpy().all(axis=1))[0] and empty.mean() < 0.1:
            warnings.warn(
                f"line {grid.lines[0]} has no value that the model reads, but is labelled too. If "
                "it is a row of units, remove it.",
                stacklevel=2,
            )
        copies = {name: grid.written(grid.find(name, "given to --copy")) for name in copied}
    warn_of_changes(features, schema)
    return NewRows(features, copies, grid, np.ones(len(features), dtype=bool))


def _ends_in_sums(features: pd.DataFrame) -> bool:
    numbers = features.select_dtypes(float)
    last = numbers.iloc[-1].dropna()
    sums = numbers[:-1].sum()[last.index]
    return len(features) > 2 and bool(last.any()) and np.allclose(last, sums, rtol=1e-4)


def labels_like(grid: Grid, target: str, schema: Schema) -> np.ndarray:
    """For a model from Python, each label is the ``str`` of its class."""
    if schema.origin == "file":
        return label_column(grid, target, schema.spellings, fold=schema.fold)
    cells, codes = grid.distinct(target)
    exact = {tidy(label): label for label in schema.spellings}
    folded = {canonical(label, fold=True): label for label in schema.spellings}
    labels = [exact.get(tidy(c)) or folded.get(canonical(c, fold=True), c) for c in cells]
    return np.array(labels, dtype=object)[codes]


def frame_like(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The features of a frame that holds what a file would, for a model that a file trained."""
    names = _frame_names(list(frame.columns), schema)
    if len(set(names)) < len(names):
        raise InputError("Two columns of X have the same name. Rename one.")
    wanted = {name.casefold() for name in schema.names}
    used = [j for j, name in enumerate(names) if name.casefold() in wanted]
    if len(used) < len(schema.columns):
        used = list(range(len(names)))  # for the message that lists them
    grid = frame_grid(frame.iloc[:, used], [names[j] for j in used])
    features = features_like(replace(grid, separator=schema.separator), schema, ReadOptions())
    for column in schema.columns:
        _warn_of_pandas(features[column.name], column, was_number=column.name in grid.types)
    return features


def _frame_names(labels: list[Any], schema: Schema) -> list[str]:
    """The names that a frame's columns have in the model's table."""
    names, needed = [tidy(str(label)) for label in labels], set(schema.names)
    for j, name in enumerate(names):
        if name == f"Unnamed: {j}" and name not in needed:  # as pandas calls it
            names[j] = UNNAMED.format(j + 1)
    width, numbers = schema.headerless_width, [int(name) for name in names if name.isdecimal()]
    counted = sorted(numbers) == list(range(len(names)))  # as pandas counts, from 0
    if needed <= set(names) and not (width and len(numbers) == len(names)):
        return names
    if counted or (width and not numbers):
        alone = len(names) == len(needed)
        by_position = schema.names if alone else _by_position(len(names), schema)
        if not width:
            warnings.warn("X has no column names, so its columns go by position.", stacklevel=2)
        return [by_position[j] for j in numbers] if counted else by_position
    from_zero = width and not isinstance(labels[0], str) and max(numbers) < width
    shifted = [str(number + 1) for number in numbers]
    return shifted if from_zero and len(shifted) == len(names) and needed <= set(shifted) else names


def _warn_of_pandas(values: pd.Series, column: Column, *, was_number: bool) -> None:
    """Of what ``read_csv`` may have done to the cells, which cannot be undone."""
    lost = PANDAS_GAPS.intersection(column.categories)
    if lost and values.isna().any() and not values.isin(lost).any():
        warnings.warn(
            f"in column {column.name!r}, {listing(sorted(lost))} is a category, which pandas "
            "reads as a gap. If it did so here, read the file with keep_default_na=False.",
            stacklevel=2,
        )
    if column.grouped and was_number and values.abs().max() < 1_000 and (values % 1 > 0).any():
        warnings.warn(
            f"column {column.name!r} had a decimal comma at fit, so 52.300 meant 52300, but here "
            "all its numbers are small. Read the file with decimal=',' and thousands='.'.",
            stacklevel=2,
        )


def grid_like(
    path: str | Path, schema: Schema, options: ReadOptions, target: str | None = None
) -> Grid:
    """The file's columns, under the model's names where either had none."""
    from_file = schema.origin == "file"
    if from_file and schema.headerless_width and not options.header_row:
        options = replace(options, no_header=True)
    grid = read_grid(path, options, schema.names, schema.encoding)
    found = list(grid.columns)
    if from_file and schema.headerless_width and options.no_header:
        return grid.renamed(dict(zip(_by_position(len(found), schema), found, strict=True)))
    if from_file or not (schema.headerless_width or options.no_header):
        return grid
    aside = [grid.find(target, "given to --target")] if target else []
    found = [name for name in found if name not in aside]
    if len(found) != len(schema.columns):
        raise InputError(
            "the model's columns or this table's have no names, so they go by position: there "
            f"must be {len(schema.columns)}, not {len(found)}. To verify, name the --target too."
        )
    renamed = dict(zip(schema.names, found, strict=True))
    return grid.renamed({name: name for name in grid.columns} | renamed)


def _by_position(n_columns: int, schema: Schema) -> list[str]:
    width = schema.headerless_width
    names = [str(j) for j in range(1, width + 1)]
    if not width:
        raise InputError(
            f"X has {n_columns} columns and no names, but the model needs {len(schema.columns)}: "
            f"{listing(schema.names, 10)}. Give a frame with those names."
        )
    if n_columns not in (width, width - 1):
        raise InputError(
            f"the model's table had no header, so columns go by position: there must be {width}, "
            f"or {width - 1} without the target, not {n_columns}."
        )
    return [name for name in names if n_columns == width or name != schema.target]


def features_like(grid: Grid, schema: Schema, options: ReadOptions) -> pd.DataFrame:
    names = schema.names
    # Where the model has both x and X, neither may stand in for the other.
    taken = {*names, schema.target}
    others = grid.renamed({name: name for name in grid.columns if name not in taken})
    found = {name: name if name in grid.columns else others.match(name) for name in names}
    if absent := [name for name in names if found[name] is None]:
        hint = " If those are not the columns' names, set --header-row or --separator."
        raise InputError(
            f"the model needs columns that this table lacks: {listing(absent, 10)}. The columns "
            f"found are {listing(grid.columns, 50)}.{'' if grid.in_memory else hint}"
        )
    grid = grid.renamed({name: str(found[name]) for name in names})
    columns = settle_conventions(grid, schema.columns, options, schema.separator)
    schema = replace(schema, columns=columns)
    return feature_frame(grid, schema, options.missing, strict=not grid.in_memory)
