"""A file, in any format, as named columns of text."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selfbound.errors import InputError
from selfbound.tool.files.arff import is_arff, parse_arff
from selfbound.tool.files.binary import ADDED_ZERO, as_text, gunzip, parquet_table, read_workbook
from selfbound.tool.files.cells import AMBIGUOUS_NUMBER, MISSING_WORDS, loose, tidy
from selfbound.tool.files.delimited import read_delimited, to_utf8
from selfbound.tool.files.messages import listing, report_dropped
from selfbound.tool.files.options import MAX_BYTES, ReadOptions, check_size
from selfbound.tool.files.sheet import find_table

UNNAMED = "(column {})"
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?")
_EXPONENT = re.compile(r"-?\d(\.\d+)?e\+\d\d")
_GAPS = pa.array(sorted(MISSING_WORDS), pa.large_string())
_LONGEST_AMBIGUOUS = len("-123.456")


class PlainNumbers(NamedTuple):
    values: np.ndarray  # NaN for a gap
    mark: str  # "point", "comma", or "" if no cell has either
    n_telling: int  # the cells that can be read with that mark only
    doubtful: str  # a cell that can be read with both


@dataclass(frozen=True)
class Grid:
    """The rows of data of a table, without its titles, notes and blank rows."""

    columns: dict[str, pa.Array]
    lines: np.ndarray  # of each row in the file, for messages
    separator: str  # "" for Excel, Parquet and a single column
    # Of the columns that were stored as numbers, booleans or durations, and not as text.
    types: dict[str, pa.DataType] = field(default_factory=dict)
    row_names: tuple[str, ...] = ()  # the columns in which pandas stored its index
    nominal: tuple[str, ...] = ()  # the columns that the file declares to hold categories
    skipped: Sequence[int] = ()  # the lines among the rows that hold no data
    in_memory: bool = False
    _numbers: dict[str, PlainNumbers | None] = field(default_factory=dict, init=False)

    @classmethod
    def of_arrow(cls, arrays: dict[str, pa.Array]) -> "Grid":
        columns = {name: as_text(array) for name, array in arrays.items()}
        types = {name: array.type for name, array in arrays.items() if _is_quantity(array.type)}
        lines = np.arange(max(map(len, arrays.values()), default=0)) + 1
        return cls(columns, lines, "", types, in_memory=True)

    def distinct(self, name: str) -> tuple[list[str], np.ndarray]:
        """A column's different cells, and the index of each row's among them."""
        encoded = self.columns[name].dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def plain_numbers(self, name: str) -> PlainNumbers | None:
        if name not in self._numbers:
            self._numbers[name] = plain_numbers(self.columns[name])
        return self._numbers[name]

    def written(self, name: str) -> list[str]:
        """A column's cells as the user would see them in the file."""
        cells = [cell.removesuffix(ADDED_ZERO) for cell in self.columns[name].to_pylist()]
        if self.separator or len(self.columns) == 1:
            return cells
        return [f"{Decimal(cell):f}" if _EXPONENT.fullmatch(cell) else cell for cell in cells]

    def renamed(self, old_names: dict[str, str]) -> "Grid":
        """Only these columns, each under its key."""
        columns = {new: self.columns[old] for new, old in old_names.items()}
        types = {new: self.types[old] for new, old in old_names.items() if old in self.types}
        return replace(self, columns=columns, types=types)

    def total_column(self) -> str | None:
        """Where the last row starts with "Total", unless that is a usual value there."""
        last = ((name, loose(cells[-1].as_py())) for name, cells in self.columns.items())
        name, cell = next(((name, cell) for name, cell in last if cell), ("", ""))
        if len(self.lines) < 2 or not _TOTAL.fullmatch(cell):
            return None
        codes = self.distinct(name)[1]
        return None if codes[-1] in codes[:-1] else name

    def without_total(self) -> "Grid":
        if self.total_column() is None:
            return self
        report_dropped([self.lines[-1]], "of totals")
        return self.take(np.arange(len(self.lines) - 1))

    def take(self, rows: np.ndarray) -> "Grid":
        if len(rows) == len(self.lines) and (np.diff(rows) == 1).all():
            return self
        positions = pa.array(rows)
        columns = {name: cells.take(positions) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def keeping(self, is_kept: np.ndarray) -> "Grid":
        """The other rows count as blank from now on."""
        if is_kept.all():
            return self
        skipped = [*self.skipped, *self.lines[~is_kept].tolist()]
        return replace(self.take(np.flatnonzero(is_kept)), skipped=skipped)

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """A value for each row, with None in the place of each blank row of the file."""
        if not self.skipped:
            return list(values)
        padded = [*values, *[None] * len(self.skipped)]
        return [padded[at] for at in np.append(self.lines, self.skipped).argsort().tolist()]

    def match(self, name: str) -> str | None:
        """The column of that name, or else the only one that differs in letter case alone."""
        if tidy(name) in self.columns:
            return tidy(name)
        alike = [found for found in self.columns if found.casefold() == loose(name)]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, role: str) -> str:
        if (found := self.match(name)) is None:
            raise InputError(
                f"there is no column {name!r} ({role}). The columns found are "
                f"{listing(self.columns, 50)}. If those are not the columns' names, set "
                "--header-row, --no-header or --separator."
            )
        return found


def read_grid(
    path: str | Path, options: ReadOptions, wanted: Sequence[str], likely_encoding: str = ""
) -> Grid:
    """Read a file (``-``: standard input). The ``wanted`` names help to find its header.

    ``likely_encoding`` applies to text that is not Unicode.
    """
    raw = _read_bytes(path)
    if raw.startswith(b"PAR1") and b"\x15" in raw[:8]:
        table, index = parquet_table(raw)
        return replace(_of_table(table), row_names=tuple(map(tidy, index)))
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old (.xls) or encrypted workbook. Save it as .xlsx or CSV.")
    if raw.startswith(b"PK\x03\x04"):
        sheet, separator = read_workbook(raw, options.sheet, wanted), ""
    elif is_arff(raw := to_utf8(raw, options.encoding, likely_encoding)):
        table, lines, attributes = parse_arff(raw)
        nominal = tuple(tidy(own.name) for own in attributes if own.kind == "nominal")
        return replace(_of_table(table), lines=lines, separator=",", nominal=nominal)
    else:
        sheet, separator = read_delimited(raw, options.separator)
    names, body, skipped = find_table(sheet, options, wanted)
    columns = {name: body.columns[j] for j, name in _unique(names).items()}
    if not columns:
        raise InputError("the table has no rows of data.")
    return Grid(columns, body.lines, separator * (len(names) > 1), skipped=skipped.tolist())


def _of_table(table: pa.Table) -> Grid:
    if not table.num_rows or not table.num_columns:
        raise InputError("the table has no rows of data.")
    names = _unique(dict(enumerate(table.column_names))).values()
    return replace(Grid.of_arrow(dict(zip(names, table.columns, strict=True))), in_memory=False)


def _is_quantity(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return pa.types.is_duration(kind) or any(test(kind) for test in tests)


def _read_bytes(path: str | Path) -> bytes:
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed. Name a file.")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
            check_size(n_bytes=0 if path == "-" else Path(path).stat().st_size)
            raw = bytearray()
            while len(raw) <= MAX_BYTES and (block := stream.read(1 << 24)):
                raw += block
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}.") from None
    check_size(n_bytes=len(raw))
    return gunzip(bytes(raw)) if raw.startswith(b"\x1f\x8b") else bytes(raw)


def _unique(given: dict[int, str]) -> dict[int, str]:
    names = {j: tidy(name) or UNNAMED.format(j + 1) for j, name in given.items()}
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(
            f"two columns are called {twice[0]!r}. Rename one; if the names are on another line, "
            "set --header-row or --no-header."
        )
    return names


def plain_numbers(cells: pa.Array) -> PlainNumbers | None:
    """None unless the cells are gaps, and bare numbers with one decimal mark.

    Cell by cell, reading them would take fifty times as long.
    """
    mark, character = "point", "."
    if (values := _parsed(cells)) is None:
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), _GAPS), None, cells)
        if (values := _parsed(cells)) is None:
            mark, character = "comma", ","
            if pc.match_substring(cells, ".").true_count:
                return None
            if (values := _parsed(pc.replace_substring(cells, ",", "."))) is None:
                return None
    n_marked = pc.match_substring(cells, character).true_count
    if not n_marked:
        return PlainNumbers(values, "", 0, "")
    # Only a number from 1 to 999 with three decimals reads both ways, which few are.
    size, lengths = np.abs(values), pc.binary_length(cells).to_numpy(zero_copy_only=False)
    suspects = np.flatnonzero(
        (size >= 1) & (size < 1000) & (lengths >= 5) & (lengths <= _LONGEST_AMBIGUOUS)
    )
    doubts = cells.take(suspects)
    if len(doubts):
        doubts = doubts.filter(pc.match_substring_regex(doubts, f"^{AMBIGUOUS_NUMBER.pattern}$"))
    return PlainNumbers(values, mark, n_marked - len(doubts), str(doubts[0]) if len(doubts) else "")


def _parsed(cells: pa.Array) -> np.ndarray | None:
    try:
        if len(cells) > 2_000:
            cells[:20].cast(pa.float64())  # a failing cast is slow, so fail early
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).sum() == len(cells) - cells.null_count else None
