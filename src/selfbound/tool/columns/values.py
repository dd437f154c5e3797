"""From text cells to the numbers, times and categories that their columns are known to hold."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from selfbound.errors import InputError
from selfbound.tool.columns.inputs import time_array
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.columns.text import as_words
from selfbound.tool.files.cells import (
    DAY_ZERO,
    MISSING_WORDS,
    amount,
    canonical,
    code,
    date_orders,
    day_number,
    duration,
    is_number,
    loose,
    moment,
    serial_day,
    tidy,
)
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.options import ReadOptions

LARGEST = float(np.finfo(np.float32).max)  # trees work in single precision
# What pandas.read_csv turns into NaN, among text too.
PANDAS_GAPS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"})
_CURRENCIES = frozenset("$€£¥₹")
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
TRUTH = {"false": 0.0, "true": 1.0}
_USUAL_MARKS = {",": "point", ";": "comma"}
# Fewer cells than this that contradict the model's table may be slips.
_ENOUGH_TO_OVERRULE = 3


def feature_frame(grid: Grid, schema: Schema, missing: Iterable[str] = ()) -> pd.DataFrame:
    """Each cell's value depends on that cell and its column's description alone."""
    absent = {"", *map(loose, [*schema.missing, *missing])}
    series = {}
    for column in schema.columns:
        if column.kind == "text":
            series[column.name] = _categories(grid, column, schema, absent)
            continue
        if column.kind == "words":
            cells, codes = grid.distinct(column.name)
            series[column.name] = as_words(
                [None if loose(c) in absent else tidy(c) for c in cells], codes
            )
            continue
        if column.kind == "constant":
            series[column.name] = np.zeros(len(grid.lines), dtype=int)
            continue
        values = _all_at_once(grid, column, schema, absent)
        if values is None:
            values = _cell_by_cell(grid, column, schema, absent | MISSING_WORDS)
        if schema.origin == "file" and values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        series[column.name] = values
    return pd.DataFrame(series)


def _categories(grid: Grid, column: Column, schema: Schema, absent: set[str]) -> Any:
    cells, codes = grid.distinct(column.name)
    known = {canonical(category, fold=schema.fold): category for category in column.categories}
    exact = set(column.categories)
    coded = {code(category, fold=schema.fold): category for category in column.categories}

    def read(cell: str) -> Any:
        key = canonical(cell, fold=schema.fold)
        if schema.origin == "file":
            own = coded.get(code(cell, fold=schema.fold))
            return np.nan if loose(cell) in absent else own or known.get(key, key)
        if cell in exact:
            return cell
        if loose(cell) in absent or (key in PANDAS_GAPS and key not in known):
            return np.nan
        return known.get(key, cell)

    texts = list(map(read, cells))
    return (pd.Categorical(texts) if schema.origin == "file" else np.array(texts, object))[codes]


def _all_at_once(grid: Grid, column: Column, schema: Schema, absent: set[str]) -> Any:
    """The values of a column of bare numbers; None if its cells need reading one by one."""
    stored = grid.types.get(column.name)
    lasting = stored is not None and pa.types.is_duration(stored)
    if column.kind == "number":
        # A frame cannot hold the unit. Format 1 took durations as counts of any tick.
        fits = (not column.unit or (stored and grid.in_memory)) and (
            not lasting or schema.counts_ticks
        )
    elif column.kind == "moment":
        fits = schema.origin == "encoder"  # it may have held numbers of that size
    else:
        fits = lasting if column.kind == "duration" else stored and grid.in_memory and not lasting
    if not fits or any(map(is_number, absent)):
        return None
    plain = grid.plain_numbers(column.name)
    if not plain or (np.abs(plain.values) > LARGEST).any():
        return None
    if column.kind == "duration":
        assert stored is not None
        return pd.to_timedelta(plain.values * (10**9 // _TICKS_IN_A_SECOND[stored.unit])).to_numpy()
    readable = stored or plain.mark in ("", column.convention or "point")
    return plain.values if readable else None


def _cell_by_cell(grid: Grid, column: Column, schema: Schema, no_value: set[str]) -> np.ndarray:
    cells, codes = grid.distinct(column.name)
    stored = grid.types.get(column.name)
    values: list[Any] = []
    for at, cell in enumerate(map(tidy, cells)):
        is_gap = cell.casefold() in no_value
        values.append(None if is_gap else _value(cell, column, schema, stored))
        if values[-1] is None and not is_gap:
            raise _unreadable(column, cells[at], grid, grid.lines[codes == at][0], schema)
    if column.kind in ("moment", "duration"):
        return time_array(values, column.kind)[codes]
    return np.array(values, dtype=float)[codes]


def _value(cell: str, column: Column, schema: Schema, stored: pa.DataType | None) -> Any:
    if stored is not None and pa.types.is_duration(stored) and not schema.counts_ticks:
        return pd.Timedelta(int(cell), stored.unit) if column.kind == "duration" else None
    if column.kind == "duration":
        return duration(cell)
    if column.kind == "date":
        return serial_day(cell) or day_number(cell, column.convention)
    if column.kind == "moment":
        days = serial_day(cell)
        return DAY_ZERO + timedelta(days) if days else moment(cell, column.convention)
    if cell.casefold() in TRUTH and (stored or schema.origin != "file"):
        return TRUTH[cell.casefold()]
    mark = "point" if stored else column.convention or "point"
    value, unit = amount(cell, mark) or (np.inf, "")
    # A workbook holds the bare number where its CSV shows a currency.
    same_unit = unit == column.unit or (not unit and column.unit in _CURRENCIES)
    return value if same_unit and abs(value) <= LARGEST else None


def _expected(column: Column) -> str:
    expected = {"number": "numbers", "duration": "durations"}.get(column.kind, "dates")
    if column.unit:
        expected += f" in {column.unit!r}"
    if column.convention:
        expected += f" ({'decimal' if column.kind == 'number' else 'order'} {column.convention})"
    return expected


def _unreadable(column: Column, cell: str, grid: Grid, line: int, schema: Schema) -> InputError:
    expected = _expected(column)
    if (found := amount(tidy(cell), column.convention or "point")) and abs(found[0]) > LARGEST:
        expected += f" up to {LARGEST:.0e}"
    fault = f"{line} has {cell[:60]!r} in column {column.name!r}, which holds {expected}"
    if grid.in_memory:
        return InputError(f"Row {fault}. Mend the cell, or make it NaN if it means no value.")
    remedy = "Mend the cell."
    if schema.target:  # a feature, which unlike a time or a score may have gaps
        remedy = (
            "Mend the cell, or pass it to --missing if it means no value. `fit` can also read the "
            "column as --text, or --ignore it."
        )
    return InputError(f"line {fault}. {remedy}")


def decimal_marks(cell: str) -> set[str]:
    """The marks that fit a number. One that reads the same with both gives the empty set."""
    readings = {mark: amount(cell, mark) for mark in ("point", "comma")}
    if readings["point"] == readings["comma"]:
        return set()
    return {mark for mark, reading in readings.items() if reading}


_DATES = (date_orders, "--date-order dmy or --date-order mdy")
_CONVENTIONS: dict[str, tuple[Callable[[str], set[str]], str]] = {
    "number": (decimal_marks, "--decimal point or --decimal comma"),
    "date": _DATES,
    "moment": _DATES,
}


class _Evidence(NamedTuple):
    shown: str  # the convention that most of a column's telling cells show
    n_cells: int  # of those cells
    doubtful: str  # a cell that needs a convention


def settle_conventions(
    grid: Grid, columns: list[Column], options: ReadOptions, separator_at_fit: str | None = None
) -> list[Column]:
    """Give each column its decimal mark or date order, and refuse to guess one.

    The user's word comes first. A convention that the column comes with holds, unless the file
    contradicts it. Else come the column's own cells, and the other columns' if they agree. Between
    commas, 1.234 has a decimal point.
    """
    stated = {"number": options.decimal, "date": options.date_order, "moment": options.date_order}
    evidence = {c.name: _evidence(grid, c) for c in columns if c.kind in _CONVENTIONS}
    shown: dict[str, set[str]] = {kind: set() for kind in stated}
    contrary: Counter[str] = Counter()
    for column in columns:
        if (found := evidence.get(column.name)) and found.shown:
            shown[column.kind].add(found.shown)
            contrary[column.kind] += found.n_cells * (column.convention not in ("", found.shown))

    def choose(column: Column) -> str:
        own, certified = evidence[column.name].shown, column.convention
        usual = _USUAL_MARKS.get(grid.separator, "") if column.kind == "number" else ""
        if not certified:
            agreed = min(shown[column.kind]) if len(shown[column.kind]) == 1 else ""
            return own or agreed or ("point" if usual == "point" else "")
        if own:
            return own if own == certified or contrary[column.kind] >= _ENOUGH_TO_OVERRULE else ""
        saved_elsewhere = grid.separator != separator_at_fit and usual not in ("", certified)
        return "" if saved_elsewhere or contrary[column.kind] else certified

    settled = []
    for column in columns:
        if column.name in evidence:
            own, _, doubtful = evidence[column.name]
            convention = stated[column.kind] or (choose(column) if doubtful else own)
            if doubtful and not convention:
                raise _two_ways(column, doubtful)
            grouped = column.kind == "number" and convention == "comma" and "." in doubtful
            column = replace(column, convention=convention, grouped=grouped)
        settled.append(column)
    return settled


def _two_ways(column: Column, cell: str) -> InputError:
    reason = "no other cell settles it"
    if column.convention:
        reason = f"this file may not be written like the model's table ({column.convention})"
    return InputError(
        f"{cell!r} in column {column.name!r} can be read in two ways, and {reason}. "
        f"Pass {_CONVENTIONS[column.kind][1]}."
    )


def _evidence(grid: Grid, column: Column) -> _Evidence:
    if column.kind == "number" and column.name in grid.types:
        return _Evidence("", 0, "")
    if column.kind == "number" and (plain := grid.plain_numbers(column.name)):
        return _Evidence(plain.mark if plain.n_telling else "", plain.n_telling, plain.doubtful)
    fitting = _CONVENTIONS[column.kind][0]
    texts = (tidy(cell) for cell in grid.distinct(column.name)[0] if not cell.isdigit())
    fits = ((cell, found) for cell in texts if (found := fitting(cell)))
    shown: Counter[str] = Counter()
    doubtful = ""
    for cell, found in fits:
        if len(found) == 1:
            shown.update(found)
        else:
            doubtful = doubtful or cell
        if shown.total() >= 1_000 and (doubtful or column.kind == "number"):
            break
    return _Evidence(*(shown.most_common(1) or [("", 0)])[0], doubtful)
