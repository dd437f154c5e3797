"""Later rows, from a file or in memory, read as the model's own table was."""

import hashlib
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.columns.coverage import require_covered, require_unbroken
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
from selfbound.tool.columns.text import as_words
from selfbound.tool.columns.values import PANDAS_GAPS, TRUTH, feature_frame, settle_conventions
from selfbound.tool.files.cells import MISSING_WORDS, canonical, loose, tidy
from selfbound.tool.files.grid import UNNAMED, Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file, report_dropped
from selfbound.tool.files.options import ReadOptions, read_as_certified

_TICKS = {"moment": "datetime64[us]", "duration": "timedelta64[us]"}


@dataclass(frozen=True)
class NewRows:
    """The rows of a file that a model can label."""

    features: Any
    copies: dict[str, list[str]]  # the text of the columns to repeat, for each of those rows
    grid: Grid  # all columns of those rows, as text

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """One entry for each row of the file: the ``values`` in turn, and None at blank rows."""
        return self.grid.spread(values)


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
        """The features of rows in memory, unless the certificate plainly does not cover them."""
        features = self._features(X)
        is_dense = isinstance(features, np.ndarray) and features.ndim == 2
        if self.schema and (is_dense or column_names(features) is not None):
            require_covered(as_pandas(features), self.schema)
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
        roles = replace(roles or Roles(), time_convention=schema.time_convention)

        def read(options: ReadOptions) -> LabelledRows:
            grid = grid_like(path, schema, options, target).without_total()
            if not (target or schema.target):
                raise InputError("the model's labels had no name. Name their column with --target.")
            name = grid.find(target or schema.target, "the model's target")
            grid = labelled_rows(grid, name, [*schema.missing, *options.missing])
            labels = labels_like(grid, name, schema)
            if schema.origin != "file" and set(labels) <= by_text.keys():
                labels = np.array([by_text[text] for text in labels])
            features = self._labelled_as_at_fit(features_like(grid, schema, options))
            metadata = roles.read(grid, _as_at_fit(options, schema), names=roles)
            return LabelledRows(features, checked_labels(labels, len(labels)), metadata, grid)

        with naming_file(path):
            return read_as_certified(read, options, schema.flags if certified else {})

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
            return features.set_axis(self._used(self.names), axis=1)
        return features if self.encodes else features.to_numpy()

    def _used(self, columns: Iterable[Any]) -> list[Any]:
        unused = set(self.schema.unused if self.schema else ())
        return [column for j, column in enumerate(columns) if j not in unused]

    def _features(self, X: Any) -> Any:
        schema = self.schema
        X = checked_rows(X, self.encodes)
        if schema and schema.origin == "file":
            if column_names(X) is None:
                self._require_width(X)
                X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X, columns=schema.names)
            return frame_like(as_pandas(X), schema)
        if (positions := self._by_name(X)) is None:
            self._require_width(X)
            positions = self._used(range(self.n_features or 0)) if schema and schema.unused else []
        if positions and positions != list(range(count_features(X) or 0)):
            X = select(X, positions)
        return typed(X, schema, encodes=self.encodes)

    def _by_name(self, X: Any) -> list[int] | None:
        """Where the features stand in ``X``, or None if its columns go by position."""
        given, schema = column_names(X), self.schema
        numbered = bool(schema and not schema.headerless_width and not self.names)
        if given is None:
            if self.names:
                _warn_of_positions("X does not have valid feature names", "with")
            return None
        found = [str(name) for name in given]
        if not (self.names or numbered):
            if found != list(map(str, range(len(found)))):
                _warn_of_positions("X has feature names", "without")
            return None
        if found == self.names:
            return None
        wanted = self._used(self.names) if self.names else self._for_files().names
        if len(set(found)) == len(found) and set(wanted) <= set(found):
            return list(map({name: j for j, name in enumerate(found)}.__getitem__, wanted))
        unnamed = given == list(range(self.n_features or 0))
        had_none = numbered and wanted == self._used(map(str, range(self.n_features or 0)))
        if (self.names and unnamed) or (had_none and not set(wanted) & set(found)):
            _warn_of_positions("X does not have valid feature names", "with other")
            return None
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


def _as_at_fit(options: ReadOptions, schema: Schema) -> ReadOptions:
    """For the columns of subjects, times and subgroups."""
    if schema.origin != "file":
        return options
    spellings = options.spellings if schema.fold else "keep"
    return replace(options, spellings=spellings, missing=[*schema.missing, *options.missing])


def typed(X: Any, schema: Schema | None, *, encodes: bool = True) -> Any:
    """Rows in memory, with each column in the type of its kind. A frame becomes one of pandas.

    Unless some voter ``encodes`` them, they stay as they are, but for the ids.
    """
    is_array = isinstance(X, np.ndarray) and X.ndim == 2
    if schema is None or not (is_array or column_names(X) is not None):
        return X
    kinds = dict(enumerate(column.kind for column in schema.columns))
    if constant := [j for j, kind in kinds.items() if kind == "constant"]:
        X = X.copy() if is_array else as_pandas(X)
        for j in constant:
            X.isetitem(j, np.zeros(len(X), dtype=int)) if not is_array else X[:, j].fill(0)
    if not encodes:
        return X
    frame, changed = as_pandas(X), not is_array
    if schema.origin == "encoder":
        # Format 1 read times well only as datetime64 in pandas; it learned from others as it could.
        timed = {j for j, (_, column) in enumerate(frame.items()) if time_kind(column)}
        if any(kinds[j] != "moment" for j in timed):
            return X
        kinds = dict.fromkeys(timed, "moment")
    dtypes = frame.dtypes.tolist()
    for j, kind in kinds.items():
        if kind in ("moment", "duration"):
            frame.isetitem(j, as_times(frame.iloc[:, j], kind))
        elif kind == "words":
            codes, cells = pd.factorize(frame.iloc[:, j])
            texts = [*(tidy(str(cell)) for cell in cells), None]
            frame.isetitem(j, as_words(texts, np.where(codes < 0, len(cells), codes)))
        elif kind == "number" and dtypes[j].kind in "OU":
            frame.isetitem(j, _as_numbers(frame.iloc[:, j], schema.columns[j].name))
        else:
            continue
        changed = True
    return frame if changed else X


def _as_numbers(column: pd.Series, name: str) -> pd.Series:
    """Text where numbers were learned must be a bare number, or a word for a gap."""
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # the encoder names the cells that hold lists
        return column
    if not any(isinstance(cell, str) for cell in cells):
        return column
    require_unbroken(name, cells.tolist(), codes)
    numbers = []
    for cell in cells:
        word = loose(str(cell))
        try:
            numbers.append(np.nan if word in MISSING_WORDS else float(TRUTH.get(word, cell)))
        except (TypeError, ValueError):
            raise InputError(
                f"Column {name!r} held numbers in the training rows, and {cell!r:.60} is none. "
                "Convert the column, with pandas.to_numeric or the options thousands= and "
                "decimal= of read_csv."
            ) from None
    return pd.Series(np.array([*numbers, np.nan])[codes], column.index)


def cells_digest(features: Any, columns: list[Column], y: np.ndarray) -> str:
    """Of the values as far as they survive in a file: numbers to single precision."""
    digest = hashlib.sha256("\0".join(map(str, y.tolist())).encode(errors="surrogatepass"))
    for column, (_, values) in zip(columns, as_pandas(features).items(), strict=True):
        if column.kind in ("text", "words"):
            codes, found = pd.factorize(values)
            texts = np.array([*(tidy(str(cell)) for cell in found), ""], dtype=object)[codes]
            digest.update("\0".join(texts).encode(errors="surrogatepass"))
        elif column.kind in ("moment", "duration"):
            digest.update(
                as_times(values, column.kind)
                .dt.as_unit("us")
                .to_numpy(_TICKS[column.kind])
                .astype("<i8")
            )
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
        if name and any(
            grid.match(c.name) == name and c.kind not in ("text", "words") for c in schema.columns
        ):
            grid, name = grid.without_total(), None
        features = features_like(grid, schema, options)
        if name and _ends_in_sums(features):
            grid, features = grid.without_total(), features[:-1]
        elif name:
            line = grid.lines[-1]
            warnings.warn(f"line {line} may hold totals, but is labelled too.", stacklevel=2)
        _require_unbroken(grid, features)
        if (blank := _is_blank(features, schema)).any() and not blank.all():
            report_dropped(grid.lines[blank], "with no value that the model reads")
            grid, features = grid.keeping(~blank), features[~blank].reset_index(drop=True)
        require_covered(features, schema)
        copies = {name: grid.written(grid.find(name, "given to --copy")) for name in copied}
    return NewRows(features, copies, grid)


def _is_blank(features: pd.DataFrame, schema: Schema) -> np.ndarray:
    """The rows with nothing but gaps, unless training rows may have been like that."""
    known = [column.gaps for column in schema.columns]
    expected = len(known) < 2 or min(known) > 0
    return np.asarray(features.isna().to_numpy().all(axis=1) & (not expected))


def _require_unbroken(grid: Grid, features: pd.DataFrame) -> None:
    for name in features.columns[features.isna().to_numpy().mean(axis=0) > 0.5]:
        if found := grid.match(name):
            require_unbroken(name, *grid.distinct(found))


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
    _require_unbroken(grid, features)
    for column in schema.columns:
        if column.grouped and column.name in grid.types:
            _require_thousands(features[column.name], column)
        if lost := sorted(PANDAS_GAPS.intersection(column.categories)):
            features[column.name] = _with_lost_category(features[column.name], column, lost)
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


def _with_lost_category(values: pd.Series, column: Column, lost: list[str]) -> pd.Series:
    """``read_csv`` takes a category such as NA for a gap. Where training had no gaps, undo that."""
    if not values.isna().any() or values.isin(lost).any():
        return values
    if len(lost) == 1 and not column.gaps:
        return values.astype(object).fillna(lost[0]).astype("category")
    warnings.warn(
        f"in column {column.name!r}, {listing(lost)} is a category, which pandas reads as a gap. "
        "If it did so here, read the file with keep_default_na=False.",
        stacklevel=2,
    )
    return values


def _require_thousands(values: pd.Series, column: Column) -> None:
    """``read_csv`` takes 52.300 for 52.3."""
    largest = values.abs().max()
    if not (largest < 1_000 and (values % 1 > 0).any()):
        return
    fault = (
        f"column {column.name!r} had a decimal comma at fit, so 52.300 meant 52300, but here all "
        "its numbers are small. Read the file with decimal=',' and thousands='.'."
    )
    if column.magnitudes and largest < 2.0 ** column.magnitudes[0]:
        raise InputError(fault)
    warnings.warn(fault, stacklevel=2)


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
    if len(found) == len(schema.columns) + len(schema.unused):
        found = [name for j, name in enumerate(found) if j not in schema.unused]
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
    return feature_frame(grid, schema, options.missing)
