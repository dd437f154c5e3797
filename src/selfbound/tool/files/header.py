"""Find the row with the column names, among titles, notes and data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from selfbound.errors import InputError
from selfbound.tool.files.cells import amount, loose, tidy
from selfbound.tool.files.delimited import Row
from selfbound.tool.files.messages import listing, report_dropped
from selfbound.tool.files.options import ReadOptions

_CELLS_SEARCHED = 50_000  # for the header, within the first 100 rows


def split_header(
    rows: Iterator[Row], options: ReadOptions, wanted: Sequence[str]
) -> tuple[Row, Iterator[Row]]:
    """The header, made up if there is none, and the rows below it."""
    first_line = options.header_row or 1
    top = list(islice((row for row in rows if row[0] >= first_line), 100))
    if not top:
        raise InputError("the table has no rows of data.")
    n_top = int(np.searchsorted(np.cumsum([len(cells) for _, cells in top]), _CELLS_SEARCHED)) + 1
    top, rows = top[:n_top], chain(top[n_top:], rows)
    if options.no_header:
        width = max(len(cells) for _, cells in top)
        start = next(i for i, (_, cells) in enumerate(top) if len(cells) > 1 or width <= 2)
        report_dropped([line for line, _ in top[:start]], "above the table")
        return (top[start][0], [str(j + 1) for j in range(width)]), chain(top[start:], rows)
    if _lacks_row_names([cells for _, cells in top], wanted):
        return (top[0][0], ["", *top[0][1]]), chain(top[1:], rows)
    start = 0 if options.header_row else _header_index([cells for _, cells in top], wanted)
    (line, names), body = top[start], top[start + 1 :]
    if not options.header_row and _looks_like_data(names, [cells for _, cells in body]):
        raise InputError(
            f"line {line} looks like data, not like column names ({listing(names)}). With "
            f"--no-header the columns are called 1 to {len(names)}; if these are names, pass "
            f"--header-row {line}; if the cells are split wrongly, set --separator."
        )
    report_dropped([line for line, _ in top[:start]], "above the header")
    return (line, names), chain(body, rows)


def _lacks_row_names(top: list[list[str]], wanted: Sequence[str]) -> bool:
    """R's write.table starts each row with its name, and gives that column none."""
    names, *body = top
    return (
        {len(cells) for cells in body} == {len(names) + 1}
        and len({cells[0] for cells in body}) == len(body)
        and any(tidy(cells[-1]) for cells in body)
        and set(map(loose, wanted)) <= set(map(loose, names)) - set(map(loose, body[0]))
    )


def _header_index(top: list[list[str]], wanted: Sequence[str]) -> int:
    """Titles fill few cells. The header fills all, or has the wanted names and fills most."""
    filled = [sum(map(bool, map(tidy, cells))) for cells in top]
    widths = Counter(filled)
    # One overlong row must not pass for the header.
    full = max((count for count in widths if widths[count] > 1), default=max(filled))
    first_full = next(i for i, count in enumerate(filled) if count >= full)
    names = set(map(loose, wanted))
    named = [
        i for i, cells in enumerate(top) if 2 * filled[i] > full and names <= set(map(loose, cells))
    ]
    # Below a full row the names may be mere values, unless they are words that occur only once.
    if named and (
        named[0] <= first_full or (len(named) == 1 and not any(map(_is_bare_number, names)))
    ):
        return named[0]
    return next(i for i, cells in enumerate(top) if filled[i] + (not tidy(cells[0])) >= full)


def _looks_like_data(names: list[str], body: list[list[str]]) -> bool:
    """Whether most names are numbers or recur below, and they are not just 0, 1, 2..."""
    names = [tidy(name) for name in names]
    counting = [int(name) for name in names if re.fullmatch(r"[0-9]{1,9}", name)]
    if len(counting) > 1 and (np.diff(counting) == 1).all() and len(counting) >= len(names) - 2:
        return False
    body = [cells for cells in body if list(map(tidy, cells)) != names]
    alike = [
        _is_bare_number(name) or any(tidy(cells[j]) == name for cells in body if j < len(cells))
        for j, name in enumerate(names)
        if name
    ]
    return sum(alike) > 0.8 * len(alike)


def _is_bare_number(cell: str) -> bool:
    found = amount(cell, "point") or amount(cell, "comma")
    return found is not None and not found[1]
