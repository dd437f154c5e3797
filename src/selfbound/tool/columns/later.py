"""Later tables, from a file or in memory, read as the model's own table was."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.tool.columns.conventions import settle_conventions
from selfbound.tool.columns.doubts import warn_of_changes
from selfbound.tool.columns.examples import LabelledTable
from selfbound.tool.columns.features import PANDAS_GAPS, feature_frame
from selfbound.tool.columns.frames import frame_grid
from selfbound.tool.columns.labels import label_column, labelled_rows
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.files.cells import canonical, tidy
from selfbound.tool.files.grid import UNNAMED, Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import ReadOptions


def read_like(
    path: str | Path, schema: Schema, options: ReadOptions, copied: Sequence[str] = ()
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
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
    return features, copies


def _ends_in_sums(features: pd.DataFrame) -> bool:
    numbers = features.select_dtypes(float)
    last = numbers.iloc[-1].dropna()
    sums = numbers[:-1].sum()[last.index]
    return len(features) > 2 and bool(last.any()) and np.allclose(last, sums, rtol=1e-4)


def read_again(
    path: str | Path, schema: Schema, options: ReadOptions, target: str | None = None
) -> LabelledTable:
    """A table like the one that ``schema`` came from, with its labels."""
    with naming_file(path):
        grid = grid_like(path, schema, options, target).without_total()
        if not (target := target or schema.target):
            raise InputError("the model's labels had no name. Name their column with --target.")
        target = grid.find(target, "the model's target")
        grid = labelled_rows(grid, target, [*schema.missing, *options.missing])
        labels = labels_like(grid, target, schema)
        return LabelledTable(features_like(grid, schema, options), labels, schema, grid)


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
