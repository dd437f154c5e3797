"""The one way from a user's rows, in a file or in memory, to the features that voters get."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, Schema, read_again, read_like
from selfbound.tool.columns.doubts import warn_of_changes
from selfbound.tool.columns.examples import LabelledTable
from selfbound.tool.columns.frames import (
    as_pandas,
    as_times,
    column_names,
    frame_grid,
    select,
    time_kind,
)
from selfbound.tool.columns.inputs import checked_labels, checked_rows, count_rows, take_rows
from selfbound.tool.columns.labels import labelled_rows
from selfbound.tool.columns.later import frame_like, labels_like
from selfbound.tool.columns.schema import Column
from selfbound.tool.files.cells import tidy
from selfbound.tool.files.messages import listing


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

    def file(
        self, path: str | Path, options: ReadOptions, copied: Sequence[str] = ()
    ) -> tuple[Any, dict[str, list[str]]]:
        """The features of a file, and the text of its ``copied`` columns."""
        features, copies = read_like(path, self._for_files(), options, copied)
        return self._labelled_as_at_fit(features), copies

    def labelled_file(
        self, path: str | Path, options: ReadOptions, classes: np.ndarray, target: str | None
    ) -> LabelledTable:
        schema, by_text = self._for_files(), {str(label): label for label in classes.tolist()}
        if schema.origin != "file":
            schema = replace(schema, spellings={text: text for text in by_text})
        table = read_again(path, schema, options, target)
        labels = table.labels
        if schema.origin != "file" and set(labels) <= by_text.keys():
            labels = np.array([by_text[text] for text in labels])
        features = self._labelled_as_at_fit(table.features)
        return replace(table, features=features, labels=checked_labels(labels, len(labels)))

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
