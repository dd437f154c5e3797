"""A file as named columns of text, without the rows that are no data."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from selfbound.errors import InputError
from selfbound.tables.binary import excel_rows, gunzip, parquet_columns
from selfbound.tables.cells import loose, tidy
from selfbound.tables.delimited import Row, delimited_rows, to_utf8
from selfbound.tables.header import split_header
from selfbound.tables.messages import listing, report_dropped
from selfbound.tables.options import MAX_BYTES, MAX_COLUMNS, ReadOptions, check_size

UNNAMED = "(column {})"
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?")


@dataclass(frozen=True)
class Grid:
    columns: dict[str, pa.Array]
    lines: np.ndarray  # of each row in the file, for messages
    separator: str  # "" for Excel and Parquet

    def distinct(self, name: str) -> tuple[list[str], np.ndarray]:
        """A column's different cells, and the index of each row's among them."""
        encoded = self.columns[name].dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def take(self, rows: np.ndarray) -> "Grid":
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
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
        names, columns = parquet_columns(raw)
        lines, separator = np.arange(len(columns[0]) if columns else 0) + 1, ""
    else:
        rows, separator = _rows(raw, options, wanted, likely_encoding)
        empty: list[int] = []
        (header_line, names), body = split_header(_filled(rows, empty), options, wanted)
        columns, lines = _collect(body, names, ragged=not separator)
        last_line = lines.max(initial=0)
        report_dropped([n for n in empty if header_line < n < last_line], "with no content")
    if not len(lines):
        raise InputError("the table has no rows of data.")
    return _without_total(Grid(_named(names, columns), lines, separator))


def _read_bytes(path: str | Path) -> bytes:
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
) -> tuple[Iterator[Row], str]:
    if raw.startswith(b"PK\x03\x04"):
        return excel_rows(raw, options.sheet, wanted), ""
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old (.xls) or encrypted workbook. Save it as .xlsx or CSV.")
    return delimited_rows(to_utf8(raw, options.encoding, likely_encoding), options.separator)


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
            if len(pending) > 500_000:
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


def _named(names: list[str], columns: list[pa.Array]) -> dict[str, pa.Array]:
    named: dict[str, pa.Array] = {}
    for position, (name, cells) in enumerate(zip(map(tidy, names), columns, strict=True), 1):
        if name in named:
            raise InputError(
                f"two columns are called {name!r}. Rename one; if the names are on another line, "
                "set --header-row or --no-header."
            )
        if name or any(map(tidy, cells.unique().to_pylist())):
            named[name or UNNAMED.format(position)] = cells
    return named


def _without_total(grid: Grid) -> Grid:
    """Drop a last row that starts with "Total", unless that is a usual value in its column."""
    name = next((name for name, cells in grid.columns.items() if tidy(cells[-1].as_py())), None)
    if name and len(grid.lines) > 1 and _TOTAL.fullmatch(loose(grid.columns[name][-1].as_py())):
        _, codes = grid.distinct(name)
        if codes[-1] not in codes[:-1]:
            report_dropped([grid.lines[-1]], "of totals")
            return grid.take(np.arange(len(codes) - 1))
    return grid
