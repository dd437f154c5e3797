"""A file of examples to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.tool.columns.conventions import settle_conventions
from selfbound.tool.columns.features import feature_frame
from selfbound.tool.columns.kinds import choose_columns
from selfbound.tool.columns.labels import (
    check_classes,
    commonest,
    label_column,
    label_spellings,
    labelled_rows,
    spelling_counts,
)
from selfbound.tool.columns.schema import Schema
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import ReadOptions

MIN_ROWS = 20


@dataclass(frozen=True)
class LabelledTable:
    features: pd.DataFrame
    labels: np.ndarray
    schema: Schema
    grid: Grid  # all columns of those rows, as text


@dataclass(frozen=True)
class LabelledFile:
    """The rows that have a label, as text: nothing is decided about the other columns yet."""

    path: str | Path
    grid: Grid
    target: str
    options: ReadOptions
    spellings: dict[str, str]

    @classmethod
    def open(cls, path: str | Path, target: str, options: ReadOptions) -> "LabelledFile":
        with naming_file(path):
            grid = read_grid(path, options, [target]).without_total()
            target = grid.find(target, "given to --target")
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
        return cls(path, grid, target, options, spellings)

    @property
    def n_rows(self) -> int:
        return len(self.grid.lines)

    def read(self, learn_from: np.ndarray, set_aside: Sequence[str] = ()) -> LabelledTable:
        """The rows ``learn_from`` decide what the columns hold; the others are read as new ones.

        The columns ``set_aside`` are no features.
        """
        grid, options, target = self.grid, self.options, self.target
        learn_from, fold = np.sort(learn_from), options.spellings != "keep"
        with naming_file(self.path):
            ignored = {grid.find(name, "given to --ignore") for name in options.ignore}
            ignored |= {target, *set_aside}
            columns = choose_columns(
                grid, learn_from, [n for n in grid.columns if n not in ignored], options
            )
            # Spellings order the classes, and the order breaks ties.
            seen = grid.renamed({target: target}).take(learn_from)
            counts = spelling_counts(seen, [target], fold=fold)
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
        labels = label_column(grid, target, schema.spellings, fold=fold)
        return LabelledTable(features, labels, with_gaps(schema, features, learn_from), grid)


def with_gaps(schema: Schema, features: pd.DataFrame, rows: np.ndarray) -> Schema:
    shares = features.isna().to_numpy()[rows].mean(axis=0).round(4).tolist()
    pairs = zip(schema.columns, shares, strict=True)
    return replace(schema, columns=[replace(column, gaps=share) for column, share in pairs])


def read_labelled(
    path: str | Path,
    target: str,
    options: ReadOptions,
    learn_from: Callable[[int], np.ndarray] = np.arange,
) -> LabelledTable:
    """``learn_from`` maps the number of rows to those that may decide what the columns hold."""
    file = LabelledFile.open(path, target, options)
    return file.read(learn_from(file.n_rows))
