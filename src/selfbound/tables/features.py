"""Turn text cells into the numbers and categories that their columns are known to hold."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.tables.cells import (
    MISSING_WORDS,
    amount,
    canonical,
    date_orders,
    day_number,
    loose,
    tidy,
)
from selfbound.tables.grid import Grid
from selfbound.tables.options import ReadOptions
from selfbound.tables.schema import Column

LARGEST = float(np.finfo(np.float32).max)  # trees work in single precision
_CURRENCIES = frozenset("$€£¥₹")


def decimal_marks(cell: str) -> set[str]:
    """The marks that fit a number. One that reads the same with both gives the empty set."""
    readings = {mark: amount(cell, mark) for mark in ("point", "comma")}
    if readings["point"] == readings["comma"]:
        return set()
    return {mark for mark, reading in readings.items() if reading}


_CONVENTIONS: dict[str, tuple[Callable[[str], set[str]], str]] = {
    "number": (decimal_marks, "--decimal point or --decimal comma"),
    "date": (date_orders, "--date-order dmy or --date-order mdy"),
}


def settle_conventions(grid: Grid, columns: list[Column], options: ReadOptions) -> list[Column]:
    """Give each column its decimal mark or date order, and refuse to guess one.

    The user's word comes first, then the column's own cells, the other columns' if they agree, and
    the convention that the column comes with. Between commas, 1.234 has a decimal point.
    """
    stated = {"number": options.decimal, "date": options.date_order}
    evidence = {c.name: _evidence(grid, c) for c in columns if c.kind in _CONVENTIONS}
    shown = {
        kind: {evidence[c.name][0] for c in columns if c.kind == kind} - {""} for kind in stated
    }
    settled = []
    for column in columns:
        if column.kind in _CONVENTIONS:
            own, doubtful = evidence[column.name]
            convention = stated[column.kind] or own
            if doubtful and not convention:
                agreed = min(shown[column.kind]) if len(shown[column.kind]) == 1 else ""
                usual = "point" if column.kind == "number" and grid.separator == "," else ""
                if not (convention := agreed or column.convention or usual):
                    raise InputError(
                        f"{doubtful!r} in column {column.name!r} can be read in two ways, and no "
                        f"other cell settles it. Pass {_CONVENTIONS[column.kind][1]}."
                    )
            column = replace(column, convention=convention)
        settled.append(column)
    return settled


def _evidence(grid: Grid, column: Column) -> tuple[str, str]:
    """The convention that most of a column's telling cells show, and a cell that needs one."""
    fitting = _CONVENTIONS[column.kind][0]
    cells = (tidy(cell) for cell in grid.distinct(column.name)[0] if not cell.isdigit())
    fits = ((cell, found) for cell in cells if (found := fitting(cell)))
    shown: Counter[str] = Counter()
    doubtful = ""
    for cell, found in islice(fits, 1_000):
        if len(found) == 1:
            shown.update(found)
        else:
            doubtful = doubtful or cell
    return max(shown, key=shown.__getitem__, default=""), doubtful


def feature_frame(
    grid: Grid, columns: list[Column], missing: Iterable[str], *, fold: bool
) -> pd.DataFrame:
    """Each cell's value depends on that cell and its column's description alone."""
    absent = {"", *map(loose, missing)}
    series = {}
    for column in columns:
        cells, codes = grid.distinct(column.name)
        if column.kind == "text":
            known = {canonical(category, fold=fold): category for category in column.categories}
            keys = (None if loose(c) in absent else canonical(c, fold=fold) for c in cells)
            texts = [np.nan if key is None else known.get(key, key) for key in keys]
            series[column.name] = pd.Categorical(texts)[codes]
            continue
        no_value = absent | MISSING_WORDS
        values = [
            np.nan if cell.casefold() in no_value else _value(cell, column)
            for cell in map(tidy, cells)
        ]
        if None in values:
            code = values.index(None)
            raise _unreadable(column, cells[code], grid.lines[codes == code][0])
        series[column.name] = np.array(values, dtype=float)[codes]
    return pd.DataFrame(series)


def _value(cell: str, column: Column) -> float | None:
    if column.kind == "date":
        return day_number(cell, column.convention)
    value, unit = amount(cell, column.convention or "point") or (np.inf, "")
    # A workbook holds the bare number where its CSV shows a currency.
    same_unit = unit == column.unit or (not unit and column.unit in _CURRENCIES)
    return value if same_unit and abs(value) <= LARGEST else None


def _unreadable(column: Column, cell: str, line: int) -> InputError:
    expected = "dates" if column.kind == "date" else "numbers"
    if (found := amount(tidy(cell), column.convention or "point")) and abs(found[0]) > LARGEST:
        expected += f" up to {LARGEST:.0e}"
    if column.unit:
        expected += f" in {column.unit!r}"
    if column.convention:
        expected += f" ({'decimal' if column.kind == 'number' else 'order'} {column.convention})"
    return InputError(
        f"line {line} has {cell[:60]!r} in column {column.name!r}, which holds {expected}. Mend "
        "the cell, or pass it to --missing if it means no value. `fit` can also read the column "
        "as --text, or --ignore it."
    )
