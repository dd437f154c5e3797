"""A file as named columns of text, without the rows that are no data."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from selfbound.errors import InputError
from selfbound.tool.files.arff import arff_rows, is_arff
from selfbound.tool.files.binary import ADDED_ZERO, as_text, excel_rows, gunzip, parquet_table
from selfbound.tool.files.cells import loose, tidy
from selfbound.tool.files.delimited import Row, delimited_rows, regular_columns, to_utf8
from selfbound.tool.files.header import split_header
from selfbound.tool.files.messages import listing, report_dropped
from selfbound.tool.files.numbers import PlainNumbers, plain_numbers
from selfbound.tool.files.options import MAX_BYTES, MAX_COLUMNS, ReadOptions, check_size

UNNAMED = "(column {})"
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?")
_EXPONENT = re.compile(r"-?\d(\.\d+)?e\+\d\d")


@dataclass(frozen=True)
class Grid:
    columns: dict[str, pa.Array]
    lines: np.ndarray  # of each row in the file, for messages
    separator: str  # "" for Excel, Parquet and a single column
    # Of the columns that were stored as numbers, booleans or durations, and not as text.
    types: dict[str, pa.DataType] = field(default_factory=dict)
    row_names: tuple[str, ...] = ()  # the columns in which pandas stored its index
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
        arrays = dict(zip(_unique(table.column_names), table.columns, strict=True))
        grid = replace(Grid.of_arrow(arrays), row_names=tuple(map(tidy, index)), in_memory=False)
    else:
        rows, separator, text = _rows(raw, options, wanted, likely_encoding)
        empty: list[int] = []
        (header_line, names), body = split_header(_filled(rows, empty), options, wanted)
        first = list(islice(body, 1))
        if text and first and (regular := regular_columns(text, separator, first[0][0], names)):
            columns, lines = regular, first[0][0] + np.arange(len(regular[0]))
        else:
            columns, lines = _collect(chain(first, body), names, ragged=not separator)
        last_line = lines.max(initial=0)
        report_dropped([n for n in empty if header_line < n < last_line], "with no content")
        named = dict(zip(_unique(names), columns, strict=True))
        grid = Grid(named, lines, separator if len(names) > 1 else "")
    if not len(grid.lines):
        raise InputError("the table has no rows of data.")
    blank = {
        name
        for position, (name, cells) in enumerate(grid.columns.items(), 1)
        if name == UNNAMED.format(position) and not any(map(tidy, cells.unique().to_pylist()))
    }
    return grid.renamed({name: name for name in grid.columns if name not in blank})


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


def _rows(
    raw: bytes, options: ReadOptions, wanted: Sequence[str], likely_encoding: str
) -> tuple[Iterator[Row], str, bytes]:
    """The rows, their separator, and the text if it is CSV."""
    if raw.startswith(b"PK\x03\x04"):
        return excel_rows(raw, options.sheet, wanted), "", b""
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old (.xls) or encrypted workbook. Save it as .xlsx or CSV.")
    text = to_utf8(raw, options.encoding, likely_encoding)
    if is_arff(text):
        return arff_rows(text), ",", b""
    return *delimited_rows(text, options.separator), text


def _filled(rows: Iterable[Row], empty: list[int]) -> Iterator[Row]:
    """Skip the empty rows, and note their lines in ``empty``."""
    for line, cells in rows:
        if len(cells) > MAX_COLUMNS:
            check_size(columns=len(cells))
        if any(map(tidy, cells)):
            yield line, cells
        else:
            empty.append(line)


def _collect(
    rows: Iterable[Row], names: list[str], *, ragged: bool
) -> tuple[list[pa.Array], np.ndarray]:
    """Pack the cells into columns. Only a ``ragged`` format may omit cells at a row's end."""
    width = len(names)
    needed = 0 if ragged else max(j + 1 for j, name in enumerate(names) if tidy(name))
    lines: list[int] = []
    repeats: list[int] = []
    footer: list[Row] = []
    blocks, pending = [], []
    for line, cells in rows:
        if len(cells) == 1 and needed > 2:
            footer.append((line, cells))
            if len(footer) > 100:
                raise _uneven(*footer[0], width)
        elif footer:
            raise _uneven(*footer[0], width)
        elif len(cells) < needed or (len(cells) > width and tidy("".join(cells[width:]))):
            raise _uneven(line, cells, width)
        elif cells == names and not names[-1].isdigit():
            repeats.append(line)
        else:
            lines.append(line)
            pending += cells if len(cells) == width else (cells + [""] * width)[:width]
            if len(pending) > 50_000:
                check_size(rows=len(lines), columns=width)
                blocks.append(pa.array(pending, pa.large_string()))
                check_size(n_bytes=sum(block.buffers()[2].size for block in blocks))
                pending = []
    report_dropped(repeats, "repeating the header")
    report_dropped([line for line, _ in footer], "below the table")
    flat = pa.concat_arrays([*blocks, pa.array(pending, pa.large_string())])
    blocks.clear()
    return [flat.take(np.arange(j, len(flat), width)) for j in range(width)], np.array(lines)


def _uneven(line: int, cells: list[str], width: int) -> InputError:
    return InputError(
        f"line {line} has {len(cells):,} cells where the table has {width:,} columns: "
        f"{listing(cells)}. Mend that line, or set --separator or --header-row."
    )


def _unique(names: list[str]) -> list[str]:
    names = [tidy(name) or UNNAMED.format(position) for position, name in enumerate(names, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"two columns are called {twice[0]!r}. Rename one; if the names are on another line, "
            "set --header-row or --no-header."
        )
    return names
