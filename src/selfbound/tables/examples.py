"""Tables of examples: one to learn from, and later ones that must be read in the same way."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.tables.cells import tidy
from selfbound.tables.features import feature_frame, settle_conventions
from selfbound.tables.grid import Grid, read_grid
from selfbound.tables.kinds import choose_columns
from selfbound.tables.labels import (
    check_classes,
    commonest,
    label_column,
    label_spellings,
    labelled_rows,
    spelling_counts,
)
from selfbound.tables.messages import listing, naming_file
from selfbound.tables.options import ReadOptions
from selfbound.tables.schema import Schema

MIN_ROWS = 20
MANY_DUPLICATES = 0.1


@dataclass(frozen=True)
class LabelledTable:
    features: pd.DataFrame
    labels: np.ndarray
    schema: Schema


def read_labelled(
    path: str | Path,
    target: str,
    options: ReadOptions,
    learn_from: Callable[[int], np.ndarray] = np.arange,
) -> LabelledTable:
    """Read a table to learn from.

    ``learn_from`` maps the number of rows to the positions of those that may decide what
    the columns hold. The others are read as a new table would be.
    """
    with naming_file(path):
        grid = read_grid(path, options, [target])
        target = grid.find(target, "given to --target")
        ignored = {target, *(grid.find(name, "given to --ignore") for name in options.ignore)}
        grid = labelled_rows(grid, target, options.missing)
        if (n_rows := len(grid.lines)) < MIN_ROWS:
            raise InputError(
                f"too few rows: {n_rows} with a label. Learning and certifying need at least "
                f"{MIN_ROWS}, and a useful certificate takes hundreds."
            )
        check_classes(grid, target, options)
        spellings = label_spellings(grid, [target], options)
        if len(spellings) < 2:
            raise InputError(
                f"the target {target!r} has only one class, {listing(spellings.values())}. "
                "A classifier needs at least two."
            )
        names = [name for name in grid.columns if name not in ignored]
        seen = grid.take(np.sort(learn_from(n_rows)))
        columns = choose_columns(seen, names, options)
        # Spellings order the classes, and the order breaks ties.
        fold = options.spellings != "keep"
        for key, counts in spelling_counts(seen, [target], fold=fold).items():
            spellings[key] = commonest(counts)
        schema = Schema(
            target=target,
            columns=settle_conventions(grid, columns, options),
            spellings=spellings,
            fold=fold,
            missing=list(options.missing),
            separator=grid.separator,
            encoding=options.encoding or "",
            headerless_width=len(grid.columns) if options.no_header else 0,
        )
        features = feature_frame(grid, schema.columns, schema.missing, fold=schema.fold)
    labels = label_column(grid, target, spellings, fold=fold)
    _warn_of_duplicates(features, labels)
    return LabelledTable(features, labels, schema)


def read_like(
    path: str | Path, schema: Schema, options: ReadOptions, copied: Sequence[str] = ()
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The features of a new table, in its row order, and the text of its ``copied`` columns."""
    with naming_file(path):
        grid = _grid_like(path, schema, options)
        features = _features_like(grid, schema, options)
        copies = {name: grid.columns[grid.find(name, "given to --copy")] for name in copied}
    _warn_of_new_categories(features, schema)
    return features, {name: list(map(tidy, cells.to_pylist())) for name, cells in copies.items()}


def read_again(path: str | Path, schema: Schema, options: ReadOptions) -> LabelledTable:
    """The table that ``schema`` came from, with its labels."""
    with naming_file(path):
        grid = _grid_like(path, schema, options)
        target = grid.find(schema.target, "the model's target")
        grid = labelled_rows(grid, target, [*schema.missing, *options.missing])
        labels = label_column(grid, target, schema.spellings, fold=schema.fold)
        return LabelledTable(_features_like(grid, schema, options), labels, schema)


def _grid_like(path: str | Path, schema: Schema, options: ReadOptions) -> Grid:
    width = schema.headerless_width
    options = replace(
        options, no_header=options.no_header or (width > 0 and not options.header_row)
    )
    grid = read_grid(path, options, [column.name for column in schema.columns], schema.encoding)
    if not (width and options.no_header) or len(grid.columns) == width:
        return grid
    if len(grid.columns) != width - 1:
        raise InputError(
            f"the model's table had no header, so columns go by position: there must be {width}, "
            f"or {width - 1} without the target, not {len(grid.columns)}."
        )
    names = [str(j) for j in range(1, width + 1) if str(j) != schema.target]
    return replace(grid, columns=dict(zip(names, grid.columns.values(), strict=False)))


def _features_like(grid: Grid, schema: Schema, options: ReadOptions) -> pd.DataFrame:
    names = [column.name for column in schema.columns]
    # Where the model has both x and X, neither may stand in for the other.
    others = replace(
        grid, columns={n: c for n, c in grid.columns.items() if n not in {*names, schema.target}}
    )
    found = {name: name if name in grid.columns else others.match(name) for name in names}
    if absent := [name for name in names if found[name] is None]:
        raise InputError(
            f"the model needs columns that this table lacks: {listing(absent, 10)}. The columns "
            f"found are {listing(grid.columns, 50)}. If those are not the columns' names, set "
            "--header-row or --separator."
        )
    grid = replace(grid, columns={name: grid.columns[str(found[name])] for name in names})
    columns = schema.columns
    if grid.separator != schema.separator:  # saved elsewhere, perhaps in another locale
        columns = [replace(column, convention="") for column in columns]
    columns = settle_conventions(grid, columns, options)
    return feature_frame(grid, columns, [*schema.missing, *options.missing], fold=schema.fold)


def _warn_of_duplicates(features: pd.DataFrame, labels: np.ndarray) -> None:
    hashes = pd.util.hash_pandas_object(features.set_axis(labels), index=True)
    if (repeats := int(hashes.duplicated().sum())) > MANY_DUPLICATES * len(labels):
        warnings.warn(
            f"{repeats:,} of {len(labels):,} rows repeat an earlier row. The certificate assumes "
            "independent rows: if these are copies (oversampling, a join, a file appended twice), "
            "it is too low, so remove them. Rows that are alike by chance do no harm.",
            stacklevel=2,
        )


def _warn_of_new_categories(features: pd.DataFrame, schema: Schema) -> None:
    for column in schema.columns:
        if column.kind == "text":
            values = features[column.name].dropna()
            if len(new := values[~values.isin(column.categories)]):
                warnings.warn(
                    f"column {column.name!r} has values that the model did not learn from, in "
                    f"{len(new):,} of {len(features):,} rows: {listing(new.unique())}.",
                    stacklevel=2,
                )
