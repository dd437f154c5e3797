"""Tables of one model's scores or predictions, and the classes and weights of a vote."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.tool.columns.labels import (
    check_classes,
    has_label,
    label_column,
    label_spellings,
    labelled_rows,
    same_label,
)
from selfbound.tool.columns.roles import filled, numbers_or_times
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import feature_frame, settle_conventions
from selfbound.tool.files.cells import canonical, tidy
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import ReadOptions


def listed_order(listed: Sequence[str], labels: Iterable[Any], options: ReadOptions) -> list[Any]:
    """The classes that the user listed, spelled as in the table."""
    fold = options.spellings != "keep"
    spelled = {canonical(str(label), fold=fold): label for label in labels}
    keys = [canonical(text, fold=fold) for text in listed]
    if len(set(keys)) < len(keys) or "" in keys:
        raise InputError("--classes must name each class once.")
    if others := [str(label) for key, label in spelled.items() if key not in keys]:
        raise InputError(
            f"the table holds {listing(others)}, which --classes does not list. Name every class, "
            "with spaces between them."
        )
    return [spelled.get(key, tidy(text)) for key, text in zip(keys, listed, strict=True)]


def read_weights(path: str | Path, voters: list[str], options: ReadOptions) -> np.ndarray:
    """From a table with the columns ``voter`` and ``weight``, in the order of ``voters``."""
    with naming_file(path):
        grid = read_grid(path, ReadOptions(encoding=options.encoding), ["voter", "weight"])
        grid = grid.without_total()
        voter, weight = (grid.find(name, "which --weights needs") for name in ("voter", "weight"))
        columns = settle_conventions(grid, [Column(weight, "number")], options)
        weights = filled(feature_frame(grid, Schema("", columns))[weight], grid, "weight")
        named = replace(grid, columns=dict.fromkeys(voters))
        names = [named.match(cell) or tidy(cell) for cell in grid.columns[voter].to_pylist()]
        if sorted(names) != sorted(voters):
            odd = sorted(set(names) ^ set(voters)) or [n for n in voters if names.count(n) > 1]
            raise InputError(
                f"it must have one row for each voter and no other. It does not for {listing(odd)}."
            )
    by_name = dict(zip(names, weights, strict=True))
    return np.array([by_name[name] for name in voters])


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


def read_scores(
    path: str | Path, target: str | None, score: str, options: ReadOptions
) -> ModelTable:
    """Without a ``target`` there are no labels, and a row without a score counts as blank."""
    with naming_file(path):
        if target is None:
            grid = read_grid(path, options, [score]).without_total()
            score, labels = grid.find(score, "the score"), np.empty(0)
        else:
            grid, target, score = _open(path, target, score, "--score", options)
            labels = _labels(grid, [target], options)[0]
        scores = numbers_or_times(grid, score, options)
        if scores.dtype.kind != "f":
            raise InputError(f"column {score!r} holds dates, and a score is a number.")
        if target is None and scores.notna().any():
            grid, scores = grid.keeping(scores.notna().to_numpy()), scores.dropna()
        return ModelTable(
            grid, target or "", score, labels, filled(scores, grid, "score").to_numpy()
        )


def read_predictions(
    path: str | Path, target: str, column: str, options: ReadOptions
) -> ModelTable:
    with naming_file(path):
        grid, target, column = _open(path, target, column, "--prediction", options)
        if (gaps := ~has_label(grid, column, options.missing)).any():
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
