"""Rows from the bytes of a CSV or TSV file: find its encoding and its separator."""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from selfbound.errors import InputError
from selfbound.tables.options import MAX_COLUMNS, check_size

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

SEPARATORS = "\t;|,"  # a tie goes to the first: commas also occur in numbers and in prose
MAX_LINE = 1_000 * MAX_COLUMNS

_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Western text has its accents among plain letters. Other scripts, and UTF-8, give runs.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|[\x81\x8d\x8f\x90\x9d]")
_R_HEADER = re.compile(rb'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]')  # as write.table leaves it
_EXCEL_HINT = re.compile(rb'"?sep=([^\r\n\x80-\xff])"?(?=[\r\n])', re.IGNORECASE)


def to_utf8(raw: bytes, encoding: str | None, likely: str) -> bytes:
    encoding = encoding or _detect_encoding(raw, likely)
    try:
        text = raw.decode(encoding).encode()
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(f"the file is not {encoding} text ({error}). Set --encoding.") from None
    return text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")


def delimited_rows(text: bytes, separator: str | None) -> tuple[Iterator[Row], str]:
    """The rows of UTF-8 ``text``, and the separator that they were split at."""
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    if not separator and _R_HEADER.match(text):
        separator = " "
    start = text[:1_000_000].decode(errors="ignore").encode()
    separator = separator or max(SEPARATORS, key=lambda mark: _regularity(start, mark))
    lines = max(text.count(b"\n"), text.count(b"\r"))
    check_size(rows=lines - 1, cells=lines + text.count(separator.encode()))
    return _rows(text, separator, watch_quotes=True), separator


def _detect_encoding(raw: bytes, likely: str) -> str:
    for mark, encoding in _MARKED.items():
        if raw.startswith(mark):
            return encoding
    for start, encoding in enumerate(("utf-16-be", "utf-16-le")):
        high_bytes = raw[start:200:2]
        if 2 * high_bytes.count(0) > len(high_bytes):
            return encoding
    if re.search(rb"[\x01-\x08\x0e-\x19]", raw[:200]):
        raise InputError("the file is not text. Save it as CSV, Excel (.xlsx) or Parquet.")
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        start = error.start
    else:
        return "utf-8"
    if likely:
        return likely
    line = raw.count(b"\n", 0, start) + 1
    if _NOT_WESTERN.search(raw):
        from charset_normalizer import from_bytes

        guess = from_bytes(raw[max(start - 1_000, 0) : start + 100_000]).best()
        raise InputError(
            f"line {line} is neither UTF-8 nor Western Windows text. Name the file's encoding, "
            f"as in --encoding {guess.encoding if guess else 'cp1251'}, or save it as CSV UTF-8."
        )
    excerpt = raw[max(start - 10, 0) : start + 10].decode("cp1252")
    warnings.warn(
        f"the file is not UTF-8, so it is read as Western Windows text. If {excerpt!r} "
        f"(line {line}) looks wrong, set --encoding.",
        stacklevel=2,
    )
    return "cp1252"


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
        yield spaces_after_quote.sub('"', line) if '" ' in line and separator != " " else line
