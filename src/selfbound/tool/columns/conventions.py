"""Which decimal mark, and which order of day and month, a column is written with."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from selfbound.errors import InputError
from selfbound.tool.columns.schema import Column
from selfbound.tool.files.cells import amount, date_orders, tidy
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.options import ReadOptions

_USUAL_MARKS = {",": "point", ";": "comma"}
# Fewer cells than this that contradict the model's table may be slips.
_ENOUGH_TO_OVERRULE = 3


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
    for cell, found in islice(fits, 1_000):
        if len(found) == 1:
            shown.update(found)
        else:
            doubtful = doubtful or cell
    return _Evidence(*(shown.most_common(1) or [("", 0)])[0], doubtful)
