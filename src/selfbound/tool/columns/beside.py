"""The columns of a file that say whose row it is, of when, and in which subgroups."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.votes.cases import Cases
from selfbound.errors import InputError
from selfbound.tool.columns.conventions import settle_conventions
from selfbound.tool.columns.features import feature_frame
from selfbound.tool.columns.kinds import is_serial
from selfbound.tool.columns.labels import commonest, is_integer, spelling_counts
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.files.cells import amount, canonical, is_date, loose, tidy
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing
from selfbound.tool.files.options import ReadOptions


@dataclass(frozen=True)
class Roles:
    """Names of columns, as the user typed them. ``values`` lists those of some of ``by``."""

    group: str | None = None
    time: str | None = None
    by: Sequence[str] = ()
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def found(self, grid: Grid) -> "Roles":
        """With the names as the table writes them."""
        values = {grid.find(name, "given to --by-values"): own for name, own in self.values.items()}
        by = [grid.find(name, "given to --by") for name in self.by]
        if stray := values.keys() - set(by):
            raise InputError(f"--by-values needs --by {min(stray)} too.")
        return Roles(
            None if self.group is None else grid.find(self.group, "given to --group"),
            None if self.time is None else grid.find(self.time, "given to --time"),
            list(dict.fromkeys(by)),
            values,
        )

    @property
    def names(self) -> list[str]:
        return [name for name in (self.group, self.time, *self.by) if name is not None]

    def read(self, grid: Grid, options: ReadOptions, names: "Roles | None" = None) -> Cases:
        """The subgroups keep the ``names`` that a certificate knows them by."""
        own = self.found(grid)
        by = {}
        for called, name in zip((names or own).by, own.by, strict=True):
            by[called] = _values(grid, name, options)
            if name in own.values:
                by[called] = _listed(by[called], own.values[name])
        return Cases.read(
            len(grid.lines),
            own.group and filled(_values(grid, own.group, options), grid, "subject"),
            own.time and _times(grid, own.time, options),
            by or None,
        )


def other_columns(grid: Grid, used: Sequence[str]) -> pd.DataFrame:
    """The columns that are not ``used``, as text: an id or a date among them is still a sign."""
    others = {}
    for name in grid.columns:
        if name not in used and name not in grid.row_names:
            cells, codes = grid.distinct(name)
            others[name] = np.array([tidy(cell) or None for cell in cells], dtype=object)[codes]
    return pd.DataFrame(others)


def numbers_or_times(grid: Grid, name: str, options: ReadOptions) -> pd.Series:
    cells = [cell for cell in map(tidy, grid.distinct(name)[0][:200]) if cell]
    dated = 2 * sum(map(is_date, cells)) > len(cells)
    found = (amount(cell, "point") or amount(cell, "comma") for cell in cells)
    unit = "" if dated else next((number[1] for number in found if number), "")
    columns = settle_conventions(
        grid, [Column(name, "moment" if dated else "number", unit)], options
    )
    return feature_frame(grid, Schema("", columns), options.missing)[name]


def _times(grid: Grid, name: str, options: ReadOptions) -> pd.Series:
    times = filled(numbers_or_times(grid, name, options), grid, "time")
    if times.dtype.kind == "f" and is_serial(name, times.to_numpy()):
        warnings.warn(
            f"column {name!r} holds numbers that look like a spreadsheet's dates. They order the "
            "rows alike, but the period is named in those numbers. To name days, save it as dates.",
            stacklevel=2,
        )
    return times


def same_label(text: str, labels: Sequence[Any]) -> Any:
    """The label that ``text`` is a spelling of, or None."""
    for fold, quotes in ((False, ""), (True, ""), (True, "'\"")):
        for label in labels:
            if canonical(str(label).strip(quotes), fold=fold) == canonical(text, fold=fold):
                return label
    return None


def _values(grid: Grid, name: str, options: ReadOptions) -> pd.Series:
    """Each row's value in its commonest spelling, as a whole number if all are; None for a gap."""
    fold, (cells, codes) = options.spellings != "keep", grid.distinct(name)
    absent, variants = {"", *map(loose, options.missing)}, spelling_counts(grid, [name], fold=fold)
    values: list[Any] = [
        None if loose(cell) in absent else commonest(variants[canonical(cell, fold=fold)])
        for cell in cells
    ]
    if fold and all(value is None or is_integer(value) for value in values):
        values = [value and int(canonical(value, fold=True)) for value in values]
    return pd.Series(np.array(values, dtype=object)[codes], name=name, dtype=object)


def _listed(column: pd.Series, typed: Sequence[str]) -> pd.Series:
    met = {canonical(str(value), fold=True): value for value in column.dropna().unique()}
    listed = {canonical(text, fold=True): text for text in typed}
    if column.isna().any() or met.keys() - listed.keys():
        lacking = [str(met[key]) for key in met.keys() - listed.keys()] or ["an empty cell"]
        raise InputError(
            f"column {column.name!r} has {listing(sorted(lacking))}, which --by-values lacks. List "
            "every value that the column can take, and fill its gaps."
        )
    return column.astype(pd.CategoricalDtype(list((listed | met).values()), ordered=True))


def filled(column: pd.Series, grid: Grid, role: str) -> pd.Series:
    if (gaps := column.isna().to_numpy()).any():
        raise InputError(
            f"line {grid.lines[gaps][0]} has no {role} in column {column.name!r}. Fill it in, or "
            "remove the row."
        )
    return column
