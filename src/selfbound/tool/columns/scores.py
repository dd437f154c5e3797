"""Tables of what one model said, a score or a label for each row, beside the true label."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.tool.columns.beside import filled, numbers_or_times, same_label
from selfbound.tool.columns.labels import (
    check_classes,
    label_column,
    label_spellings,
    labelled_rows,
)
from selfbound.tool.files.cells import loose
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import naming_file
from selfbound.tool.files.options import ReadOptions


@dataclass(frozen=True)
class ModelTable:
    grid: Grid
    target: str
    column: str
    labels: np.ndarray
    said: np.ndarray

    def named(self, label: Any) -> Any:
        """``label`` as this table has it, if it does."""
        found = same_label(str(label), sorted(set(self.labels.tolist())))
        return label if found is None else found


def read_scores(path: str | Path, target: str, score: str, options: ReadOptions) -> ModelTable:
    with naming_file(path):
        grid, target, score = _open(path, target, score, "--score", options)
        scores = filled(numbers_or_times(grid, score, options), grid, "score")
        if scores.dtype.kind != "f":
            raise InputError(f"column {score!r} holds dates, and a score is a number.")
        return ModelTable(
            grid, target, score, _labels(grid, [target], options)[0], scores.to_numpy()
        )


def read_predictions(
    path: str | Path, target: str, column: str, options: ReadOptions
) -> ModelTable:
    with naming_file(path):
        grid, target, column = _open(path, target, column, "--prediction", options)
        cells, codes = grid.distinct(column)
        absent = {"", *map(loose, options.missing)}
        if (gaps := np.array([loose(cell) in absent for cell in cells])[codes]).any():
            raise InputError(f"line {grid.lines[gaps][0]} has no prediction in column {column!r}.")
        labels, predictions = _labels(grid, [target, column], options)
        return ModelTable(grid, target, column, labels, predictions)


def _open(
    path: str | Path, target: str, column: str, flag: str, options: ReadOptions
) -> tuple[Grid, str, str]:
    grid = read_grid(path, options, [target, column]).without_total()
    target, column = grid.find(target, "given to --target"), grid.find(column, f"given to {flag}")
    if target == column:
        raise InputError(f"--target and {flag} name the same column, {target!r}.")
    grid = labelled_rows(grid, target, options.missing)
    check_classes(grid, target, options)
    return grid, target, column


def _labels(grid: Grid, names: list[str], options: ReadOptions) -> list[np.ndarray]:
    spellings, fold = label_spellings(grid, names, options), options.spellings != "keep"
    return [label_column(grid, name, spellings, fold=fold) for name in names]
