"""The columns that give a row's subject, its time and its subgroups."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.columns.inputs import as_pandas, column_names
from selfbound.tool.columns.kinds import is_serial
from selfbound.tool.columns.labels import commonest, is_integer, spelling_counts
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import feature_frame, settle_conventions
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

    @classmethod
    def of_certificate(
        cls, certificate: Any, group: str | None = None, time: str | None = None
    ) -> "Roles":
        """The columns that a certificate was made with, unless ``group`` or ``time`` names them."""
        return cls(
            group or certificate.subjects.get("column"),
            time or certificate.period.get("column"),
            [entry["column"] for entry in certificate.question.get("by", [])],
        )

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

    def beside(self, target: str, grid: Grid, options: ReadOptions) -> "Roles":
        """As ``found``, in a table whose true labels are in ``target``."""
        own = self.found(grid)
        if target in (own.group, own.time):
            raise InputError(f"the target {target!r} cannot also be the subject or the time.")
        if own.group is not None and own.group in map(grid.match, options.keep):
            raise InputError(f"the subject {own.group!r} predicts nothing. Leave --keep away.")
        return own

    @property
    def names(self) -> list[str]:
        return [name for name in (self.group, self.time, *self.by) if name is not None]

    def read(self, grid: Grid, options: ReadOptions, names: "Roles | None" = None) -> Metadata:
        """The subgroups keep the ``names`` that a certificate knows them by."""
        own = self.found(grid)
        by = {}
        for called, name in zip((names or own).by, own.by, strict=True):
            by[called] = _values(grid, name, options)
            if name in own.values:
                by[called] = _listed(by[called], own.values[name])
        return Metadata.read(
            len(grid.lines),
            own.group and filled(_values(grid, own.group, options), grid, "subject"),
            own.time and _times(grid, own.time, options),
            by or None,
        )


def other_columns(
    grid: Grid, used: Collection[str], options: ReadOptions | None = None
) -> pd.DataFrame:
    """The columns that are not ``used``, in which the guards look for subjects and dates.

    Numbers become floats, dates datetime64, and anything else stays text.
    """
    options = options or ReadOptions()
    names = [name for name in grid.columns if name not in used and name not in grid.row_names]
    others = {name: _as_it_reads(grid, name, options) for name in names}
    return pd.DataFrame(others, index=pd.RangeIndex(len(grid.lines)))


def _as_it_reads(grid: Grid, name: str, options: ReadOptions) -> Any:
    plain = grid.plain_numbers(name)
    if plain and not (np.abs(plain.values) > 2**53).any():  # longer ids would lose digits
        return plain.values
    cells, codes = grid.distinct(name)
    sample = [cell for cell in map(tidy, cells[:200]) if cell]
    if sum(map(is_date, sample)) > 0.9 * len(sample):
        for order in (options.date_order, "dmy"):  # either order shows that they are dates
            with suppress(InputError):
                return numbers_or_times(grid, name, replace(options, date_order=order))
    return np.array([tidy(cell) or None for cell in cells], dtype=object)[codes]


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


def columns_set_aside(X: Any, groups: Any, metadata: Metadata) -> list[Any]:
    """Those with the name of ``groups`` or ``time``, and any other copy of ``groups``."""
    names = column_names(X)
    aside = [n for n in names or [] if str(n) in (metadata.subject_column, metadata.time_column)]
    is_dense = isinstance(X, np.ndarray) and X.ndim == 2
    copies = _copies(X, groups) if groups is not None and (names or is_dense) else []
    if copies and not names:
        warnings.warn(
            f"Column {copies[0]} of X holds the groups. An array's columns have no names by which "
            "to leave it out later, so it is a feature: drop it, or give X as a frame.",
            stacklevel=3,
        )
    if names and set(names) == {*aside, *copies}:
        raise InputError("X has no column to learn from, beside the subject and the time.")
    return [*aside, *copies] if names else []


def _copies(X: Any, groups: Any) -> list[Any]:
    ids = pd.Series(np.asarray(groups).ravel()).to_numpy(object)

    def agrees(column: pd.Series, n_rows: int | None) -> bool:
        return np.array_equal(column.iloc[:n_rows].to_numpy(object, na_value=None), ids[:n_rows])

    return [name for name, own in as_pandas(X).items() if agrees(own, 9) and agrees(own, None)]
