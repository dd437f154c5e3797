"""Tables of what voters or models said: votes, scores and predictions, and voters' weights."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from selfbound.core.limits import MAX_CLASSES
from selfbound.errors import InputError
from selfbound.tool.columns.kinds import DATE_NAME, ID_NAME
from selfbound.tool.columns.labels import (
    check_classes,
    label_column,
    label_spellings,
    labelled_rows,
)
from selfbound.tool.columns.roles import Roles, filled, numbers_or_times, same_label
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import feature_frame, settle_conventions
from selfbound.tool.files.cells import amount, canonical, loose, tidy
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.files.options import ReadOptions


@dataclass(frozen=True)
class VoteTable:
    """A voter that abstains has None in ``votes``."""

    voters: list[str]
    votes: np.ndarray
    labels: np.ndarray
    grid: Grid  # all columns of those rows, as text
    target: str

    @property
    def classes(self) -> list[Any]:
        return sorted({*pd.unique(self.votes.ravel()).tolist(), *self.labels.tolist()} - {None})

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.votes, columns=self.voters)


def tie_order(labels: Iterable[Any]) -> list[Any]:
    """Numbers by value, then text without regard to case.

    Two labels compare alike whatever else the table holds, so no row can change who wins a tie.
    """

    def rank(label: Any) -> tuple[float, str, str]:
        key = canonical(str(label), fold=True)
        number, unit = amount(key, "point") or (0.0, "none")
        return np.inf if unit else number, key, str(label)

    return sorted(labels, key=rank)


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


def read_votes(
    path: str | Path,
    target: str,
    options: ReadOptions,
    abstain: str | None = None,
    roles: Roles | None = None,
) -> VoteTable:
    """With ``abstain``, a voter abstains where its cell holds that text, or is missing."""
    with naming_file(path):
        grid = read_grid(path, options, [target]).without_total()
        target = grid.find(target, "given to --target")
        ignored = [*options.ignore, *(roles or Roles()).found(grid).names]
        voters = _voters(grid, target, replace(options, ignore=ignored))
        grid = labelled_rows(grid, target, options.missing)
        check_classes(grid, target, options)
        silent = np.zeros((len(grid.lines), len(voters)), bool)
        if abstain is not None:
            grid, silent = _without_abstentions(grid, target, voters, abstain, options)
        classes = {canonical(cell, fold=True) for cell in grid.distinct(target)[0]}
        kept = {grid.find(name, "given to --keep") for name in options.keep}
        strangers = set()
        for name, skipped in zip(voters, silent.T, strict=True):
            strangers |= _check_voter(grid, name, classes, options, ~skipped, kept=name in kept)
        spellings = label_spellings(grid, [target, *voters], options)
        if len(spellings) < 2:
            raise InputError(f"the table has only one class, {listing(spellings.values())}.")
    if strangers:
        warnings.warn(
            f"voters predict {listing(sorted(strangers))}, which {target!r} never holds; such "
            "votes count as wrong. If one means no answer, pass it to "
            f"{'--abstain' if abstain is None else '--missing'}.",
            stacklevel=2,
        )
    fold = options.spellings != "keep"
    labels, *votes = (label_column(grid, name, spellings, fold=fold) for name in [target, *voters])
    cells = np.column_stack(votes)
    if silent.any():
        cells = cells.astype(object)
        cells[silent] = None
    return VoteTable(voters, cells, labels, grid, target)


def _without_abstentions(
    grid: Grid, target: str, voters: list[str], abstain: str, options: ReadOptions
) -> tuple[Grid, np.ndarray]:
    """Where each voter abstains, and a grid with the true label there, which adds no class."""
    markers = {canonical(text, fold=True) for text in ("", abstain, *options.missing)}

    def marked(name: str) -> np.ndarray:
        cells, codes = grid.distinct(name)
        return np.array([canonical(cell, fold=True) in markers for cell in cells])[codes]

    if (unlabelled := marked(target)).any():
        raise InputError(
            f"line {grid.lines[unlabelled][0]} has {abstain!r} as its true label, and an "
            "abstention is never a label. To leave such rows out, pass it to --missing too."
        )
    silent = {name: marked(name) for name in voters}
    filled = {
        name: pc.if_else(rows, grid.columns[target], grid.columns[name])
        for name, rows in silent.items()
    }
    return replace(grid, columns=grid.columns | filled), np.column_stack([*silent.values()])


def _voters(grid: Grid, target: str, options: ReadOptions) -> list[str]:
    """By name alone: picking voters by their votes on these rows would void the certificate."""
    ignored = {target, *(grid.find(name, "given to --ignore") for name in options.ignore)}
    kept = {grid.match(name) for name in options.keep}
    names = [name for name in grid.columns if name not in ignored]
    ids = [n for n in names if n not in kept and (ID_NAME.fullmatch(n) or DATE_NAME.fullmatch(n))]
    if ids:
        warnings.warn(
            f"left out {listing(ids, 10)}, named like ids or dates; --keep COLUMN lets one vote.",
            stacklevel=2,
        )
    if len(ids) == len(names):
        raise InputError("the table has no column of votes, beside the target.")
    return [name for name in names if name not in ids]


def _check_voter(
    grid: Grid,
    name: str,
    classes: set[str],
    options: ReadOptions,
    answered: np.ndarray,
    *,
    kept: bool,
) -> set[str]:
    """Refuse a column that is not votes. Return its labels that are not among ``classes``."""
    cells, codes = grid.distinct(name)
    absent = {"", *map(loose, options.missing)}
    cells = cells[: 2 * MAX_CLASSES]
    if empty := [code for code, cell in enumerate(cells) if loose(cell) in absent]:
        raise InputError(
            f"line {grid.lines[codes == empty[0]][0]} has no vote in column {name!r}. If voters "
            "may abstain, pass --abstain '' or the text that they then give; if not, fill the "
            "cell, or leave the column out with --ignore."
        )
    foreign = [code for code, cell in enumerate(cells) if canonical(cell, fold=True) not in classes]
    strangers = [tidy(cells[code]) for code in foreign]
    amounts = (amount(cell, "point") or amount(cell, "comma") for cell in strangers)
    scores = any(found and not found[0].is_integer() for found in amounts)
    mostly = 2 * np.isin(codes, foreign).sum() > answered.sum() or len(foreign) > MAX_CLASSES
    if (scores or mostly) and not kept:
        raise InputError(
            f"column {name!r} holds {listing(strangers)}, but the target's labels are "
            f"{listing(sorted(classes))}. Votes must be labels, not scores or other codes. Leave "
            "the column out with --ignore, or pass it to --keep if it is a voter all the same; "
            "--abstain names a text that means no answer."
        )
    return set(strangers)


def read_weights(path: str | Path, voters: list[str], options: ReadOptions) -> np.ndarray:
    """From a table with the columns ``voter`` and ``weight``, in the order of ``voters``."""
    with naming_file(path):
        grid = read_grid(path, ReadOptions(encoding=options.encoding), ["voter", "weight"])
        grid = grid.without_total()
        voter, weight = (grid.find(name, "which --weights needs") for name in ("voter", "weight"))
        columns = settle_conventions(grid, [Column(weight, "number")], options)
        weights = feature_frame(grid, Schema(voter, columns))[weight].to_numpy()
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
