"""Excel, Parquet and gzip files, opened within the limits. Cells come out as text, as in a CSV."""

import gzip
import io
import json
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc

from selfbound.errors import InputError
from selfbound.tool.files.cells import AMBIGUOUS_NUMBER, loose
from selfbound.tool.files.messages import listing
from selfbound.tool.files.options import MAX_BYTES, check_size
from selfbound.tool.files.sheet import Row, Sheet

MAX_SHEET_ROWS = 1_048_576  # Excel's own
# A zero that makes 1.234 unambiguous, and an invisible sign that the user did not write it.
ADDED_ZERO = "0\u200b"
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
MAX_EXPANSION = 100  # real workbooks unpack to about ten times their size


@contextmanager
def _damaged(kind: str) -> Iterator[None]:
    """The readers of these formats raise all kinds of exception on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"the file is damaged, or is no {kind} file ({listing([str(error)])}). "
            "Save it again as CSV, Excel (.xlsx) or Parquet."
        ) from None


def gunzip(raw: bytes) -> bytes:
    with _damaged("gzip"), gzip.open(io.BytesIO(raw)) as stream:
        check_size(n_bytes=stream.seek(MAX_BYTES + 1))  # measures without keeping
        stream.seek(0)
        return stream.read()


def read_workbook(raw: bytes, name: str | None, wanted: Sequence[str]) -> Sheet:
    """The cells of the named sheet, or else of the only one that has the ``wanted`` columns."""
    import openpyxl

    with _damaged("Excel"):
        # zipfile never yields more of a member than its declared size.
        archive = zipfile.ZipFile(io.BytesIO(raw))
        unpacked = sum(member.file_size for member in archive.infolist())
        check_size(n_bytes=unpacked)
        if unpacked > MAX_EXPANSION * len(raw) + 10_000_000:
            raise InputError(
                f"the workbook unpacks to more than {MAX_EXPANSION} times its size, which is the "
                "limit. Save the table as CSV."
            )
        # Its remarks on styles and extensions do not concern the values.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        sheet = _pick_sheet(book.worksheets, name, wanted)
        cells = Sheet.of_rows(_sheet_rows(sheet))
        return replace(cells, is_workbook=True, merged=_merged_cells(archive, sheet.title))


def _merged_cells(archive: zipfile.ZipFile, title: str) -> list[tuple[int, int, int, int]]:
    """openpyxl lists them only where it holds every cell of the workbook as an object."""
    from openpyxl.utils import range_boundaries

    def related(part: str) -> dict[str, dict[str, str]]:
        folder, name = posixpath.split(part)
        links = ElementTree.fromstring(archive.read(posixpath.join(folder, f"_rels/{name}.rels")))
        return {link.attrib["Id"]: link.attrib for link in links}

    links = related("").values()
    book = next(link["Target"] for link in links if link["Type"].endswith("/officeDocument"))
    book = book.lstrip("/")
    sheets = ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
    entry = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
    link = related(book)[next(value for key, value in entry.items() if key.endswith("}id"))]
    part = posixpath.normpath(posixpath.join(posixpath.dirname(book), link["Target"])).lstrip("/")
    ranges = (range_boundaries(ref.decode()) for ref in _MERGED.findall(archive.read(part)))
    return [(left - 1, top - 1, right - 1, low - 1) for left, top, right, low in ranges]


def _pick_sheet(sheets: list[Any], name: str | None, wanted: Sequence[str]) -> Any:
    if name is not None:
        fitting = [sheet for sheet in sheets if loose(sheet.title) == loose(name)]
    else:
        tops = {
            sheet: {loose(cell) for _, cells in islice(_sheet_rows(sheet), 50) for cell in cells}
            for sheet in sheets
        }
        filled = [sheet for sheet in sheets if tops[sheet]] or sheets[:1]
        fitting = [sheet for sheet in filled if tops[sheet] >= set(map(loose, wanted))] or filled
    if len(fitting) != 1:
        titles = listing((sheet.title for sheet in sheets), 20)
        raise InputError(f"the workbook has the sheets {titles}. Choose one with --sheet.")
    return fitting[0]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    n_cells = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        n_cells += len(values)
        check_size(cells=n_cells)
        if line > MAX_SHEET_ROWS:
            raise InputError(f"the sheet has more than Excel's {MAX_SHEET_ROWS:,} rows.")
        cells = ["" if value is None else _written(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        yield line, cells


def _written(value: object) -> str:
    text = str(value)
    # A stored 1.234 is no thousand, whatever the cells typed as text around it suggest.
    return text + ADDED_ZERO * bool(isinstance(value, float) and AMBIGUOUS_NUMBER.fullmatch(text))


def parquet_table(raw: bytes) -> tuple[pa.Table, list[str]]:
    """The table, and the columns in which pandas stored its index."""
    import pandas as pd
    import pyarrow.parquet as pq

    pa.array(
        pd.array([], "period[D]")
    )  # pandas tells Arrow of its periods when it first gives some
    with _damaged("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(raw))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
        check_size(
            n_bytes=sum(chunk.total_uncompressed_size for chunk in chunks),
            rows=metadata.num_rows,
            columns=metadata.num_columns,
            cells=sum(chunk.num_values for chunk in chunks),
        )
        # As dictionaries, so that a long text in every row is measured before it is copied.
        paths = [metadata.schema.column(j).path for j in range(metadata.num_columns)]
        table = pq.ParquetFile(pa.BufferReader(raw), read_dictionary=paths).read()
        table.validate(full=True)
        check_size(n_bytes=sum(_text_bytes(part) for column in table for part in column.chunks))
        index = json.loads((table.schema.metadata or {}).get(b"pandas", "{}")).get("index_columns")
        return table, [name for name in index or [] if isinstance(name, str)]


def _text_bytes(part: pa.Array) -> int:
    if not pa.types.is_dictionary(part.type) or pa.types.is_primitive(part.type.value_type):
        return 0
    lengths = pc.binary_length(part.dictionary.cast(pa.large_binary()))
    return pc.sum(lengths.take(part.indices)).as_py() or 0


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return pa.concat_arrays([pa.array([], pa.large_string()), *map(as_text, column.chunks)])
    if pa.types.is_nested(column.type):  # lists and records: left out later, as empty
        return pa.repeat(pa.scalar("", pa.large_string()), len(column))
    if pa.types.is_float16(column.type):  # which Arrow 16 cannot compute with
        column = pa.array(column.to_numpy(zero_copy_only=False).astype(float))
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if not isinstance(column.type, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_string()).fill_null("")
    with _damaged("Parquet"):
        if getattr(column.type, "extension_name", "") == "pandas.period":
            return as_text(pa.array(column.to_pandas().dt.to_timestamp()))
        cells = ["" if cell is None else cell for cell in column.to_pylist()]
    texts = [cell.hex() if isinstance(cell, bytes) else str(cell) for cell in cells]
    return pa.array(texts, pa.large_string())
