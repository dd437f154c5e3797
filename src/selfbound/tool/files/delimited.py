"""Rows from the bytes of a CSV or TSV file: decode it, and find its separator."""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from charset_normalizer import from_bytes

from selfbound.errors import InputError
from selfbound.tool.files.options import MAX_COLUMNS, check_size

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

SEPARATORS = "\t;|,"  # a tie goes to the first: commas also occur in numbers and in prose
MAX_LINE = 1_000 * MAX_COLUMNS

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_R_HEADER = re.compile(rb'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]')  # as write.table leaves it
_EXCEL_HINT = re.compile(rb'"?sep=([^\r\n\x80-\xff])"?(?=[\r\n])', re.IGNORECASE)


def to_utf8(raw: bytes, encoding: str | None, likely: str) -> bytes:
    """``encoding`` wins. ``likely`` is the one that the model's table had."""
    # The library is not asked about UTF-8, as it takes a short file of symbols for Windows text.
    is_utf8 = raw.isascii() or raw.decode(errors="ignore").encode() == raw
    if not encoding and (b"\0" in raw[:200] or not is_utf8):
        found = from_bytes(raw, cp_isolation=_ENCODINGS).best()
        encoding = found.encoding if found and (found.bom or not likely) else likely
        if not encoding:
            raise InputError(
                "the file is not text in UTF-8, UTF-16 or Western Windows. Name its encoding, as "
                "in --encoding cp1251, or save it as CSV UTF-8, Excel (.xlsx) or Parquet."
            )
        if encoding == "cp1252" != likely:
            _warn_of_windows(raw)
    try:
        text = raw.decode(encoding).encode() if encoding else raw
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(f"the file is not {encoding} text ({error}). Set --encoding.") from None
    return text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")


def _warn_of_windows(raw: bytes) -> None:
    """Central European text can pass for Western."""
    start = accent.start() if (accent := re.search(rb"[\x80-\xff]", raw)) else 0
    excerpt, line = raw[max(start - 10, 0) : start + 10], raw.count(b"\n", 0, start) + 1
    warnings.warn(
        f"the file is not UTF-8, so it is read as Western Windows text. If "
        f"{excerpt.decode('cp1252')!r} (line {line}) looks wrong, set --encoding.",
        stacklevel=2,
    )


def delimited_rows(text: bytes, separator: str | None) -> tuple[Iterator[Row], str]:
    """The rows of UTF-8 ``text``, and the separator that they were split at."""
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    if not separator and _R_HEADER.match(text):
        separator = " "
    start = text[:1_000_000].decode(errors="ignore").encode()
    separator = separator or max(SEPARATORS, key=lambda mark: _regularity(start, mark))
    lines = max(text.count(b"\n"), text.count(b"\r") if b"\r" in text else 0)
    check_size(rows=lines - 1, cells=lines + text.count(separator.encode()))
    return _rows(text, separator, watch_quotes=True), separator


def regular_columns(
    text: bytes, separator: str, first_line: int, names: list[str]
) -> list[pa.Array] | None:
    """From that line on, several times faster than row by row, and with the same cells.

    None unless every such line is a full row of data, without quotes.
    """
    quoted = text[: text.rfind(b'"') + 1] if b'"' in text else b""
    if max(quoted.count(b"\n"), quoted.count(b"\r")) + 1 >= first_line and quoted:
        return None
    if not separator.isascii() or separator == " " or _EXCEL_HINT.match(text):
        return None
    keys, end = (
        list(map(str, range(len(names)))),
        len(text[:-1_000]) + len(text[-1_000:].rstrip(b"\r\n")),
    )
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[:end]),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=1 << 24, skip_rows=first_line - 1, column_names=keys
            ),
            arrow_csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table]
    if b" " in text:
        columns = [pc.ascii_ltrim(column, " ") for column in columns]
    if any(pc.max(pc.binary_length(column)).as_py() > csv.field_size_limit() for column in columns):
        return None
    # Narrow down the rows that could be empty, or repeat the header.
    suspects = np.arange(len(table))
    for name, column in zip(names, columns, strict=True):
        cells = column.take(suspects)
        filled = pc.and_(pc.match_substring_regex(cells, r"[!-~]"), pc.not_equal(cells, name))
        if not len(suspects := suspects[~filled.to_numpy(zero_copy_only=False)]):
            return columns
    return None


def _regularity(start: bytes, separator: str) -> tuple[int, bool]:
    """How many of the first lines ``separator`` splits into the same number of cells."""
    widths: Counter[int] = Counter()
    try:
        for _, cells in islice(_rows(start, separator), 200):
            widths[len(cells)] += len(cells) > 1
    except InputError:
        pass  # a wrong separator trips over quotes; the right one reports its trouble later
    most = max(widths.values(), default=0)
    return most, most == 0 and separator == ","


def _rows(text: bytes, separator: str, *, watch_quotes: bool = False) -> Iterator[Row]:
    reader = csv.reader(
        _lines(text, separator), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            if watch_quotes and (breaks := reader.line_num - line):
                watch_quotes = not _report_swallowed(line, breaks, cells, separator)
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} has a stray or unclosed quote, or a cell of more than "
            f"{csv.field_size_limit():,} characters ({error}). Mend it, or set --separator."
        ) from None


def _report_swallowed(line: int, breaks: int, cells: list[str], separator: str) -> bool:
    """Two stray quotes make one valid cell of all the rows between them."""
    if swallowed := "".join(cells).count(separator) == breaks * (len(cells) - 1) > 0:
        warnings.warn(
            f"lines {line} to {line + breaks} are read as one row, since a quoted cell spans them. "
            "If they are separate rows, remove the stray quotes.",
            stacklevel=2,
        )
    return swallowed


def _lines(text: bytes, separator: str) -> Iterator[str]:
    spaces_after_quote = re.compile(rf'" +(?={re.escape(separator)}|[\r\n]|$)')
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    while line := stream.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise InputError(f"a line has more than {MAX_LINE:,} characters, which is the limit.")
        spaced = '"' in line and '" ' in line and separator != " "  # the first test is far faster
        yield spaces_after_quote.sub('"', line) if spaced else line
