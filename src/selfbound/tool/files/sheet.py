"""Rows of cells as a file has them, and where the table lies among titles, notes and blank rows."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selfbound.core.certificate.wording import counted
from selfbound.errors import InputError
from selfbound.tool.files.cells import MISSING_WORDS, amount, is_date, is_number, loose, tidy
from selfbound.tool.files.messages import listing, report_dropped
from selfbound.tool.files.options import MAX_COLUMNS, ReadOptions, check_size

Row = tuple[int, list[Any]]  # the line that it starts on, and its cells

_TOP_ROWS, _TOP_CELLS = 100, 50_000  # in which the header is looked for
_MOST_FOOTNOTES, _MOST_DESCRIPTIONS = 100, 3
_SURVEY_HEADING = re.compile(r"(Open-Ended )?Response|\w+ .*\?")
_VISIBLE = r"[^\s\p{Z}\x{200b}\x{feff}]"


@dataclass(frozen=True)
class Sheet:
    """Columns of text. A row that is shorter than the longest has "" in the cells that it lacks."""

    columns: list[pa.Array]
    lines: np.ndarray  # on which each row starts
    widths: np.ndarray  # how many cells each row had
    is_workbook: bool = False  # whose rows end at their last filled cell
    merged: Sequence[tuple[int, int, int, int]] = ()  # first column and row, last column and row

    @classmethod
    def of_rows(cls, rows: Iterable[Row]) -> "Sheet":
        lines, widths, blocks, pending, widest = [], [], [], [], 0
        for line, cells in rows:
            lines.append(line)
            widths.append(len(cells))
            pending += cells
            widest = max(widest, len(cells))
            if len(pending) > 50_000 or widest > MAX_COLUMNS:
                check_size(rows=len(lines), columns=widest)
                blocks.append(pa.array(pending, pa.large_string()))
                check_size(n_bytes=sum(block.buffers()[2].size for block in blocks))
                pending = []
        check_size(rows=len(lines), columns=widest)
        flat = pa.concat_arrays([*blocks, pa.array([*pending, ""], pa.large_string())])
        blocks.clear()
        sizes = np.array(widths, dtype=int)
        starts = sizes.cumsum() - sizes
        columns = [flat.take(np.where(sizes > j, starts + j, len(flat) - 1)) for j in range(widest)]
        return cls(columns, np.array(lines, dtype=int), sizes)

    def take(self, rows: np.ndarray) -> "Sheet":
        """The ``rows``, which must be in order."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            columns = [cells.slice(rows[0], len(rows)) for cells in self.columns]
        else:
            positions = pa.array(rows, pa.int64())
            columns = [cells.take(positions) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], widths=self.widths[rows])

    def cells(self, rows: np.ndarray) -> list[list[str]]:
        """Of a few rows, each as long as it was."""
        part = self.take(rows)
        columns = [cells.to_pylist() for cells in part.columns[: part.widths.max(initial=0)]]
        return [[cells[i] for cells in columns[:width]] for i, width in enumerate(part.widths)]

    def rows_where(self, test: Callable[[int, pa.Array], pa.Array], among: Iterable[int]) -> Any:
        """A mask of the rows whose cells all pass the ``test``, ``among`` some columns."""
        rows = np.arange(len(self.lines))
        for j in among:
            cells = self.columns[j] if len(rows) == len(self.lines) else self.columns[j].take(rows)
            if not len(rows := rows[test(j, cells).to_numpy(zero_copy_only=False)]):
                break
        mask = np.zeros(len(self.lines), dtype=bool)
        mask[rows] = True
        return mask

    def blank(self, among: Iterable[int] | None = None) -> np.ndarray:
        among = range(len(self.columns)) if among is None else among
        return np.asarray(self.rows_where(lambda _, cells: pc.invert(_filled(cells)), among))


class Layout(NamedTuple):
    names: dict[int, str]  # of the table's columns, by their position in the sheet
    body: Sheet
    skipped: np.ndarray  # the lines among the rows that hold no data


def find_table(sheet: Sheet, options: ReadOptions, wanted: Sequence[str]) -> Layout:
    """The header, made up if there is none, and the rows of data below it."""
    sheet = _filled_down(sheet)
    blank = sheet.blank()
    filled = np.flatnonzero(~blank & (sheet.lines >= (options.header_row or 1)))
    if not len(filled):
        raise InputError("the table has no rows of data.")
    n_top = int(np.searchsorted(sheet.widths[filled[:_TOP_ROWS]].cumsum(), _TOP_CELLS)) + 1
    top = sheet.cells(filled[: min(n_top, _TOP_ROWS)])
    names, start = _header(top, sheet.lines[filled], options, wanted)
    if not options.no_header:
        n_survey = _count_survey_rows(top[start:])
        report_dropped(sheet.lines[filled[start : start + n_survey]], "of a survey's header")
        start += n_survey
    if start == len(filled):
        raise InputError("the table has no rows of data.")
    first = filled[start - 1] + 1 if start and not options.no_header else filled[start]
    body = _filled_across(sheet, first).take(np.arange(first, len(blank)))
    named = _without_strays(body, names)
    is_data = ~(body.blank(named) if len(named) < len(body.columns) else blank[first:])
    if not body.is_workbook:
        is_data |= ~body.blank(range(len(names), len(body.columns)))
    empty = body.lines[~is_data]

    n_notes = 0 if options.no_header else _count_descriptions(names, top[start:])
    for rows, reason in (
        (filled[start : start + n_notes] - first, "describing the columns"),
        (_repeats(body, names), "repeating the header"),
    ):
        report_dropped(body.lines[rows], reason)
        is_data[rows] = False
    footnotes = _footnotes(body, np.flatnonzero(is_data), list(named))
    report_dropped(body.lines[footnotes], "below the table")
    is_data[footnotes] = False
    if not is_data.any():
        raise InputError("the table has no rows of data.")
    within = body.lines < body.lines[is_data][-1]
    report_dropped(empty[empty < body.lines[is_data][-1]], "with no content")
    skipped, body = body.lines[~is_data & within], body.take(np.flatnonzero(is_data))
    if not body.is_workbook:
        _require_even(body, names)
    return Layout(named, body, skipped)


def _filled(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, _VISIBLE)


def _header(
    top: list[list[str]], lines: np.ndarray, options: ReadOptions, wanted: Sequence[str]
) -> tuple[list[str], int]:
    """The names, and the first of the ``top`` rows that lies below them."""
    if options.no_header:
        width = max(map(len, top))
        start = next(i for i, cells in enumerate(top) if len(cells) > 1 or width <= 2)
        report_dropped(lines[:start], "above the table")
        return [str(j + 1) for j in range(width)], start
    if _lacks_row_names(top, wanted):
        return ["", *top[0]], 1
    at = 0 if options.header_row else _header_index(top, wanted)
    if not options.header_row and _looks_like_data(top[at], top[at + 1 :]):
        raise InputError(
            f"line {lines[at]} looks like data, not like column names ({listing(top[at])}). With "
            f"--no-header the columns are called 1 to {len(top[at])}; if these are names, pass "
            f"--header-row {lines[at]}; if the cells are split wrongly, set --separator."
        )
    report_dropped(lines[:at], "above the header")
    return top[at], at + 1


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
        at = named[0]  # names that are merged down over two rows stand in both
        return at + (at + 1 in named and filled[at + 1] > filled[at])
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


def _count_survey_rows(top: list[list[str]]) -> int:
    """Qualtrics puts the questions, and then their ids, under the names."""
    ids = (i for i, cells in enumerate(top[:2], 1) if cells[0].startswith('{"ImportId"'))
    return next(ids, 0)


def _count_descriptions(names: list[str], top: list[list[str]]) -> int:
    """Rows of units or questions under the names: words that never recur below them.

    One must stand above numbers or dates, or be a survey's heading above a few stock answers.
    """

    def is_value(cell: str) -> bool:
        return is_number(cell) or is_date(cell)

    def describes(cells: list[str], below: list[list[str]]) -> bool:
        words = {
            j: cell for j, cell in enumerate(map(tidy, cells)) if loose(cell) not in MISSING_WORDS
        }
        if len(below) < 3 or any(map(is_value, words.values())):
            return False
        columns = [[tidy(row[j]) for row in below if j < len(row)] for j in words]
        if any(word in own for word, own in zip(words.values(), columns, strict=True)):
            return False
        values = ([cell for cell in own if loose(cell) not in MISSING_WORDS] for own in columns)
        return any(
            (len(own) >= 3 and all(map(is_value, own)))
            or (_SURVEY_HEADING.fullmatch(word) and 0 < 4 * len(set(own)) < len(own))
            for word, own in zip(words.values(), values, strict=True)
        )

    below = [cells for cells in top[_MOST_DESCRIPTIONS:] if cells != names]
    first = top[:_MOST_DESCRIPTIONS] if len(names) > 1 else []
    return len(list(takewhile(lambda cells: describes(cells, below), first)))


def _repeats(body: Sheet, names: list[str]) -> np.ndarray:
    if names[-1].isdigit():
        return np.arange(0)
    same = body.rows_where(lambda j, cells: pc.equal(cells, names[j]), range(len(names)))
    return np.flatnonzero(same)


def _footnotes(body: Sheet, rows: np.ndarray, columns: list[int]) -> np.ndarray:
    """The last of the ``rows``, as far as they hold one remark each."""
    if len(columns) <= 2:
        return rows[:0]
    tail = rows[1:][-_MOST_FOOTNOTES:]
    last, first = body.take(tail), body.columns[columns[0]]
    n_notes = 0
    for i in reversed(np.flatnonzero(last.blank(columns[1:]))):
        cell = first[tail[i]].as_py()
        is_short = last.widths[i] == 1 and not body.is_workbook
        is_remark = " " in tidy(cell) and not (is_number(cell) or is_date(tidy(cell)))
        alone = is_remark and pc.equal(first, cell).true_count == 1
        if i != len(tail) - 1 - n_notes or not (is_short or alone):
            break
        n_notes += 1
    return tail[len(tail) - n_notes :]


def _without_strays(body: Sheet, names: list[str]) -> dict[int, str]:
    """A column without a name must hold more than a few cells, and not stand apart."""
    named, is_apart = {}, False
    last = max((j for j, name in enumerate(names) if tidy(name)), default=len(names))
    for j in range(len(body.columns) if body.is_workbook else len(names)):
        name = tidy(names[j]) if j < len(names) else ""
        lines = () if name else body.lines[~body.blank([j])]
        is_apart |= j > last and not len(lines)
        few = max(min(2, len(body.lines) // 10), len(body.lines) // 100)
        if name or (len(lines) > few and not is_apart):
            named[j] = name
        elif len(lines):
            warnings.warn(
                f"left out column {j + 1}, which has no name and is empty but for line "
                f"{listing(map(int, lines))}.",
                stacklevel=2,
            )
    return named


def _require_even(body: Sheet, names: list[str]) -> None:
    """Some programs leave out the empty cells at the end of a row. Any other row is damaged."""
    needed = max((j + 1 for j, name in enumerate(names) if tidy(name)), default=0)
    is_short = body.widths < needed
    is_long = ~body.blank(range(len(names), len(body.columns)))
    if is_short.all():
        needed = int(np.bincount(body.widths).argmax())
        is_short = body.widths < needed
    is_habit = is_short.sum() >= max(5, len(is_short) / 20) and body.widths.min() > 1
    if is_habit and not (body.blank([needed - 1]) & ~is_short).any():
        is_short[:] = False
    if (uneven := np.flatnonzero(is_short | is_long)).size:
        cells = body.cells(uneven[:1])[0]
        raise InputError(
            f"line {body.lines[uneven[0]]} has {counted(len(cells), 'cell')} where the table has "
            f"{counted(len(names), 'column')}: {listing(cells)}. Mend that line, or set "
            "--separator or --header-row."
        )
    if lacking := [name for name in names[body.widths.min() :] if tidy(name)]:
        warnings.warn(f"rows end before {listing(lacking)}; those cells are empty.", stacklevel=2)


def _filled_down(sheet: Sheet) -> Sheet:
    """A workbook keeps the value of merged cells in the first of them."""
    ranges = [(left, top, left, low) for left, top, _, low in sheet.merged if low > top]
    return _with_copies(sheet, ranges)


def _filled_across(sheet: Sheet, first_row: int) -> Sheet:
    """Not so in titles, headers and footnotes, where one cell spans several columns."""
    ranges = [at for at in sheet.merged if at[1] >= first_row and at[2] > at[0]]
    if not ranges or not sheet.columns:
        return sheet
    n_filled = np.sum([~sheet.blank([j]) for j in range(len(sheet.columns))], axis=0)
    return _with_copies(sheet, [at for at in ranges if n_filled[at[1] : at[1] + 1].sum() > 1])


def _with_copies(sheet: Sheet, ranges: list[tuple[int, int, int, int]]) -> Sheet:
    changed: dict[int, np.ndarray] = {}
    widths = sheet.widths.copy()
    for left, top, right, low in ranges:
        if top >= len(widths) or left >= len(sheet.columns):
            continue
        right = min(right + 1, len(sheet.columns))
        widths[top : low + 1] = widths[top : low + 1].clip(right)
        for j in range(left, right):
            if j not in changed:
                changed[j] = sheet.columns[j].to_numpy(zero_copy_only=False)
            changed[j][top : low + 1] = changed[left][top]
    columns = [
        pa.array(changed[j], pa.large_string()) if j in changed else cells
        for j, cells in enumerate(sheet.columns)
    ]
    return replace(sheet, columns=columns, widths=widths)
