"""The columns that give a row's subject, its time and its subgroups."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.columns.inputs import as_pandas, column_names
from selfbound.tool.columns.kinds import is_serial
from selfbound.tool.columns.labels import commonest, is_integer, report_merged
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.values import feature_frame, settle_conventions
from selfbound.tool.files.cells import (
    MISSING_WORDS,
    amount,
    canonical,
    code,
    is_date,
    is_number,
    loose,
    tidy,
)
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing
from selfbound.tool.files.options import ReadOptions

# Dates that pass for numbers, and would be put in the wrong order as such.
_MONTH_YEAR = re.compile(
    r"(?P<month>0?[1-9]|1[0-2])(?:[.,](?P<year>(?:19|20)\d{0,2})|(?P<full>(?:19|20)\d\d))"
)
_WEEK_YEAR = re.compile(r"(?P<week>0?[1-9]|[1-4]\d|5[0-3])[.,](?P<year>(?:19|20)\d{0,2})")
_TWO_PARTS = re.compile(r"(\d\d?)(?:[.,]|(?=\d\d$))(\d\d?)")
_THREE_PARTS = re.compile(r"(\d\d)[-/.](0?[1-9]|1[0-2])[-/.](0[1-9]|[12]\d|3[01])(?!\d).*")
_YEAR_MONTH = re.compile(r"(?:19|20)\d\d\.(?:[1-9]|1[0-2])")
_YEAR_FIRST = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:\d{4}|\d{6})?)?")
_MOST_DAYS = 200 * 366
_DIGITS = {"dmy": "%d%m%Y", "mdy": "%m%d%Y", "ymd": "%Y%m%d"}
_CLOCKS = {6: "", 8: "", 12: "%H%M", 14: "%H%M%S"}  # by the number of digits


@dataclass(frozen=True)
class Roles:
    """Names of columns, as the user typed them. ``values`` lists those of some of ``by``."""

    group: str | None = None
    time: str | None = None
    by: Sequence[str] = ()
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # What was settled when the certificate was made, for reading the columns again.
    certified: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # the values of ``by``
    time_convention: str = ""  # the order of day and month, or the decimal mark
    time_is_number: bool = False

    @classmethod
    def of_certificate(
        cls, certificate: Any, group: str | None = None, time: str | None = None
    ) -> "Roles":
        """The columns that a certificate was made with, unless ``group`` or ``time`` names them."""
        by = {entry["column"]: entry["values"] for entry in certificate.question.get("by", [])}
        return cls(
            group or certificate.subjects.get("column"),
            time or certificate.period.get("column"),
            list(by),
            certified=by,
            time_is_number=isinstance(certificate.period.get("first"), int | float),
        )

    def found(self, grid: Grid) -> "Roles":
        """With the names as the table writes them."""
        values = {grid.find(name, "given to --by-values"): own for name, own in self.values.items()}
        by = [grid.find(name, "given to --by") for name in self.by]
        if stray := values.keys() - set(by):
            raise InputError(f"--by-values needs --by {min(stray)} too.")
        return replace(
            self,
            group=None if self.group is None else grid.find(self.group, "given to --group"),
            time=None if self.time is None else grid.find(self.time, "given to --time"),
            by=list(dict.fromkeys(by)),
            values=values,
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
        by, listed = {}, {}
        for called, name in zip((names or own).by, own.by, strict=True):
            as_text = name in map(grid.match, options.text)
            by[called] = _values(grid, name, options, self.certified.get(called, ()), as_text)
            if name in own.values:
                listed[called] = _listed(by[called], own.values[name])
        return Metadata.read(
            len(grid.lines),
            own.group and filled(_values(grid, own.group, options), grid, "subject"),
            own.time and self._times(grid, options),
            by or None,
            by_values=listed or None,
            merge_spellings=options.spellings != "keep",
        )

    def convention_of_times(self, grid: Grid, options: ReadOptions) -> str:
        """What it takes to read the column of times again, without asking."""
        return "" if self.time is None else self._settled_times(grid, options)[2]

    def _settled_times(self, grid: Grid, options: ReadOptions) -> tuple[Grid, Column, str]:
        name, convention = grid.find(str(self.time), "given to --time"), self.time_convention
        grid, order = grid.renamed({name: name}), ""
        if not self.time_is_number:
            grid, order = _with_dates_spelled(grid, name, options.date_order or convention)
        _require_readable_times(grid, name, options)
        column = _settled(grid, name, options, convention)
        return grid, column, order or column.convention

    def _times(self, grid: Grid, options: ReadOptions) -> pd.Series:
        grid, column, _ = self._settled_times(grid, options)
        name = column.name
        times = feature_frame(grid, Schema("", [column]), options.missing)[name]
        if filled(times, grid, "time").dtype.kind == "f" and is_serial(name, times.to_numpy()):
            warnings.warn(
                f"column {name!r} holds numbers that look like a spreadsheet's dates. They order "
                "the rows alike, but the period is named in those numbers. To name days, save it "
                "as dates.",
                stacklevel=2,
            )
        return times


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
    schema = Schema("", [_settled(grid, name, options, "")])
    return feature_frame(grid, schema, options.missing)[name]


def _settled(grid: Grid, name: str, options: ReadOptions, convention: str) -> Column:
    cells = [cell for cell in map(tidy, grid.distinct(name)[0][:200]) if cell]
    dated = 2 * sum(map(is_date, cells)) > len(cells)
    found = (amount(cell, "point") or amount(cell, "comma") for cell in cells)
    unit = "" if dated else next((number[1] for number in found if number), "")
    convention *= dated == (convention in _DIGITS)
    column = Column(name, "moment" if dated else "number", unit, convention)
    return settle_conventions(grid, [column], options, grid.separator)[0]


def _require_readable_times(grid: Grid, name: str, options: ReadOptions) -> None:
    absent = MISSING_WORDS | set(map(loose, options.missing))
    cells = [tidy(cell) for cell in grid.distinct(name)[0][:200] if loose(cell) not in absent]
    unread = [cell for cell in cells if not (is_date(cell) or is_number(cell))]
    if unread and 3 * len(unread) >= len(cells):
        raise InputError(
            f"column {name!r} holds {listing(unread, 3)}, which cannot be put in the order of "
            "time. Write the times as numbers, or as dates such as 2023-06-30, 2023-06 or 2023Q2."
        )


def _with_dates_spelled(grid: Grid, name: str, order: str) -> tuple[Grid, str]:
    """06.2023 and 23082022 become dates, if every cell is one. Also give the latter's order."""
    cells, codes = grid.distinct(name)
    dates, order = _dates_among_numbers([tidy(cell) for cell in cells], name, order)
    if dates:
        grid = replace(
            grid, columns={name: pa.array(dates, pa.large_string()).take(codes)}, types={}
        )
    return grid, order


def _dates_among_numbers(cells: list[str], name: str, order: str = "") -> tuple[list[str], str]:
    """The different ``cells`` as ISO dates; none unless, as numbers, they may lose their order."""
    if months := _matches(_MONTH_YEAR, cells):
        years = [found["full"] or found["year"] for found in months]
        # As a number, 06.2020 becomes 6.202.
        if any(len(year) == 4 for year in years):
            return [f"{y:0<4}-{m['month']:0>2}" for y, m in zip(years, months, strict=True)], ""
    if (weeks := _matches(_WEEK_YEAR, cells)) and any(len(own["year"]) == 4 for own in weeks):
        return [f"{own['year']:0<4}-W{own['week']:0>2}" for own in weeks], ""
    if _matches(_YEAR_MONTH, cells) and any(len(cell) == 7 for cell in cells):
        return [f"{cell[:4]}-{cell[5:]:0>2}" for cell in cells], ""
    _require_known_year(cells, name, order)
    length = max(map(len, cells))
    length += length % 2  # a first zero may be lost
    if length not in _CLOCKS or not all(len(c) >= length - 1 and c.isdecimal() for c in cells):
        return [], ""
    if _matches(_YEAR_FIRST, cells) and order in ("", "ymd"):
        return [], ""
    readings = {}
    for own, day in _DIGITS.items():
        spelling = (day.lower() if length == 6 else day) + _CLOCKS[length]
        with suppress(ValueError):
            readings[own] = [_iso(cell.zfill(length), spelling) for cell in cells]
    # A few counts of six digits can be dates by chance, and so can a spreadsheet's day numbers.
    if (
        not order
        and length == 6
        and (len(cells) < 6 or max(map(int, cells)) - min(map(int, cells)) < 20_000)
    ):
        return [], ""
    if order in readings or len(readings) == 1:
        order = order if order in readings else min(readings)
        return readings[order], order
    if readings:
        raise _several_orders(name, cells[0], readings)
    return [], ""


def _matches(pattern: re.Pattern[str], cells: list[str]) -> list[re.Match[str]]:
    """Empty unless every cell matches."""
    found = list(takewhile(bool, map(pattern.fullmatch, cells)))
    return list(filter(None, found)) if len(found) == len(cells) else []


def _require_known_year(cells: list[str], name: str, order: str) -> None:
    """A year of two digits, or none, leaves open which part of a date counts most."""
    if order != "ymd" and (pairs := _matches(_TWO_PARTS, cells)):
        firsts, seconds = {int(own[1]) for own in pairs}, {int(f"{own[2]:0<2}") for own in pairs}
        # The decimals of a measurement, and the last digits of a count, are no short run.
        is_run = 1 < len(seconds) <= 31 and max(seconds) - min(seconds) <= len(seconds)
        if is_run and len(firsts) > 2 and 1 <= min(firsts) <= 12 and max(firsts) <= 53:
            raise InputError(
                f"column {name!r} holds what may be dates, such as {cells[0]!r}. Write them with "
                "a year of four digits, as in 2023-06. If they are in the order of time as "
                "numbers, pass --date-order ymd."
            )
    if not order and (found := _matches(_THREE_PARTS, cells)):
        triples = sorted({tuple(map(int, own.groups())) for own in found})
        is_narrow = triples[-1][0] - triples[0][0] <= 20  # days would fill their month
        if is_narrow and triples != sorted(triples, key=lambda parts: parts[::-1]):
            raise _several_orders(name, cells[0], _DIGITS)


def _several_orders(name: str, cell: str, orders: Iterable[str]) -> InputError:
    return InputError(
        f"column {name!r} holds dates such as {cell!r}, which can be read in several ways. "
        f"Pass {' or '.join(f'--date-order {order}' for order in orders)}."
    )


def _iso(digits: str, spelling: str) -> str:
    found = datetime.strptime(digits, spelling)
    if not 1900 <= found.year < 2100 or found.strftime(spelling) != digits:
        raise ValueError(digits)
    return found.isoformat()


def _values(
    grid: Grid,
    name: str,
    options: ReadOptions,
    certified: Sequence[Any] = (),
    as_text: bool = False,
) -> pd.Series:
    """Each row's value in its commonest spelling, as a whole number if all are; None for a gap.

    Values that a certificate knows keep its spelling, whatever else the column holds.
    """
    fold, (cells, codes) = options.spellings != "keep", grid.distinct(name)
    absent = {"", *map(loose, options.missing)}
    exact = {tidy(str(value)): value for value in certified if value is not None}
    alike = {code(text, fold=fold): value for text, value in exact.items()}
    keys = [loose(cell) if as_text and fold else code(cell, fold=fold) for cell in cells]
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for key, cell, count in zip(keys, cells, np.bincount(codes).tolist(), strict=True):
        if loose(cell) not in absent and tidy(cell) not in exact:
            variants[key][tidy(cell)] += count
    report_merged([list(own) for own in variants.values() if len(own) > 1], f"value of {name!r}")
    values: dict[str, Any] = {key: commonest(own) for key, own in variants.items()}
    whole = all(
        is_integer(v) and not (as_text and canonical(v, fold=True) != v) for v in values.values()
    )
    if fold and whole:
        values = {key: int(canonical(value, fold=True)) for key, value in values.items()}
    fractions = {str(value): value for value in certified if isinstance(value, float)}

    def read(cell: str, key: str) -> Any:
        if loose(cell) in absent or tidy(cell) in exact:
            return exact.get(tidy(cell))
        return alike.get(key, fractions.get(canonical(cell, fold=True), values[key]))

    column = np.array(list(map(read, cells, keys)), dtype=object)[codes]
    return pd.Series(column, name=name, dtype=object)


def _listed(column: pd.Series, typed: Sequence[str]) -> list[Any]:
    """The values that the user typed, spelled as in the column."""
    met = {code(str(value), fold=True): value for value in column.dropna().unique()}
    listed = {code(text, fold=True): text for text in typed}
    if column.isna().any() or met.keys() - listed.keys():
        lacking = [str(met[key]) for key in met.keys() - listed.keys()] or ["an empty cell"]
        raise InputError(
            f"column {column.name!r} has {listing(sorted(lacking))}, which --by-values lacks. List "
            "every value that the column can take, and fill its gaps."
        )
    return list((listed | met).values())


def filled(column: pd.Series, grid: Grid, role: str) -> pd.Series:
    if (gaps := column.isna().to_numpy()).any():
        raise InputError(
            f"line {grid.lines[gaps][0]} has no {role} in column {column.name!r}. Fill it in, or "
            "remove the row."
        )
    return column


def require_true_times(metadata: Metadata) -> None:
    """Refuse numbers in memory, such as 6.2023 or 23082022, that are dates out of order."""
    if metadata.times is None or metadata.times.dtype.kind not in "iuf":
        return
    numbers = np.unique(metadata.times)
    if len(numbers) > _MOST_DAYS:
        return
    cells = [str(number).removesuffix(".0") for number in numbers.tolist()]
    try:
        dates = _dates_among_numbers(cells, "time")[0]
        is_in_order = dates == sorted(dates)
    except InputError:
        is_in_order = False
    if not is_in_order:
        raise InputError(
            f"time holds dates such as {cells[-1]}, which as numbers are not in the order of time. "
            "Convert them with pandas.to_datetime and their format."
        )


def declared_columns(X: Any, groups: Any, metadata: Metadata) -> list[int]:
    """In rows in memory, the columns named as ``groups`` or ``time``, and copies of ``groups``."""
    names = column_names(X)
    if not metadata.declared or not (names or (isinstance(X, np.ndarray) and X.ndim == 2)):
        return []
    ids = None if groups is None else pd.Series(np.asarray(groups).ravel()).to_numpy(object)

    def agrees(column: pd.Series, n_rows: int | None) -> bool:
        cells = column.iloc[:n_rows].to_numpy(object, na_value=None)
        return ids is not None and np.array_equal(cells, ids[:n_rows])

    frame, given = as_pandas(X), (metadata.subject_column, metadata.time_column) if names else ()
    columns = enumerate(frame.items())
    found = [
        j
        for j, (name, own) in columns
        if str(name) in given or (agrees(own, 9) and agrees(own, None))
    ]
    if len(found) == frame.shape[1]:
        raise InputError("X has no column to learn from, beside the subject and the time.")
    return found
