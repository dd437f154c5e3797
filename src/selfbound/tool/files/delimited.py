"""The cells of a CSV or TSV file: decode it, find its separator, and split it with Arrow."""

import re
import warnings
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from selfbound.errors import InputError
from selfbound.tool.files.options import check_size
from selfbound.tool.files.sheet import Sheet

SEPARATORS = "\t;|,"  # a tie goes to the first: commas also occur in numbers and in prose
MAX_LINE = 2**24  # bytes

_R_HEADER = re.compile(rb'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]')  # as write.table leaves it
_EXCEL_HINT = re.compile(rb'"?sep=([^\r\n\x80-\xff])"?(?=[\r\n])', re.IGNORECASE)
_FIRST_LINES = re.compile(rb"(?:[\r\n]*+[^\r\n]++){0,200}")
_CONTROLS = re.compile(r"[\x01-\x06\x0e-\x1a]")
_QUOTED = rb'"(?:[^"]++|"")*+"'
_STAND_IN = "\x1f"  # for a separator of several bytes, which Arrow does not take


def to_utf8(raw: bytes, encoding: str | None = None, likely: str = "") -> bytes:
    """``encoding`` is the user's word. ``likely`` is the one that the model's table had."""
    from bs4 import UnicodeDammit

    if encoding or not raw:
        try:
            text = raw.decode(encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
        except UnicodeError as error:
            raise InputError(
                f"the file is not {encoding} text ({error}). Set --encoding."
            ) from None
    else:
        found = UnicodeDammit(raw, user_encodings=["utf-8", likely or "cp1252"])
        text, used = found.unicode_markup or "", str(found.original_encoding)
        if "\0" in text[:1_000] and _CONTROLS.search(text[:1_000].rstrip("\x1a")):
            raise InputError(
                "the file is not text. Save it as CSV UTF-8, Excel (.xlsx) or Parquet, or name its "
                "encoding, as in --encoding utf-16-le."
            )
        if not (likely or used.startswith("utf")) and (odd := re.search(r"[^\0-\x7f]", text)):
            excerpt = text[max(odd.start() - 10, 0) : odd.start() + 10]
            warnings.warn(
                f"the file is not UTF-8, so it is read as {used}. If {excerpt!r} (line "
                f"{text.count(chr(10), 0, odd.start()) + 1}) looks wrong, set --encoding.",
                stacklevel=2,
            )
    # Files that were joined end to end have a byte-order mark each.
    text = text.replace("\0", "").replace("\ufeff", "").removesuffix("\x1a")
    return text.encode(errors="replace")


def read_delimited(text: bytes, separator: str | None) -> tuple[Sheet, str]:
    """The cells of UTF-8 ``text``, and the separator that they were split at."""
    if b"\r" in text:
        text = text.replace(b"\r\r\n", b"\r\n")  # as Python's csv writes on Windows
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    if not separator and _R_HEADER.match(text):
        separator = " "
    separator = separator or max(SEPARATORS, key=lambda mark: _regularity(text, mark))
    if separator.isascii():
        return split_cells(text, separator), separator
    sheet = split_cells(text.replace(separator.encode(), _STAND_IN.encode()), _STAND_IN)
    sheet.columns[:] = [pc.replace_substring(own, _STAND_IN, separator) for own in sheet.columns]
    return sheet, separator


def split_cells(text: bytes, separator: str) -> Sheet:
    """Every row of ``text``, blank and uneven ones too."""
    n_lines = _count_breaks(text) + (not text.endswith((b"\r", b"\n")))
    check_size(rows=n_lines - 1)
    if not text or text.isspace():
        return Sheet.of_rows([])
    text, quotes, is_padded = _well_quoted(text, separator)
    width = (_widths(text, separator, quotes).most_common(1) or [(1, 0)])[0][0]
    check_size(rows=n_lines - 1 if not quotes else 1, columns=width)
    check_size(cells=text.count(separator.encode()) if len(text) > 1e8 else 0)
    columns, uneven = _parse(text, separator, width, quotes)
    widths = np.full(len(columns[0]) + len(uneven), width)
    if uneven:
        places = np.array([row.number - 1 for row in uneven])
        widths[places] = [row.actual_columns for row in uneven]
        widest = max(width, widths.max())
        check_size(rows=len(widths), columns=widest)
        padded = (f"{row.text}{separator * (widest - row.actual_columns)}\n" for row in uneven)
        rest = _parse("".join(padded).encode(), separator, widest, quotes)[0]
        columns += [pa.repeat(pa.scalar("", pa.large_string()), len(columns[0]))] * (widest - width)
        order = pa.array(np.append(np.delete(np.arange(len(widths)), places), places).argsort())
        for j in range(widest):
            columns[j] = pa.concat_arrays([columns[j], rest[j]]).take(order)
    if is_padded:
        columns = [pc.ascii_ltrim(cells, " ") for cells in columns]
    lines = np.arange(len(widths)) + 1
    if len(lines) < n_lines:
        breaks = _occurrences(columns, r"\r\n|\r|\n")
        lines += breaks.cumsum() - breaks
        _report_swallowed(columns, lines, breaks, widths, separator)
    return Sheet(columns, lines, widths)


def _parse(
    text: bytes, separator: str, width: int, quotes: bool
) -> tuple[list[pa.Array], list[arrow_csv.InvalidRow]]:
    """The columns of the rows that have ``width`` cells or none, and the other rows."""
    uneven: list[arrow_csv.InvalidRow] = []

    def put_by(row: arrow_csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    keys = list(map(str, range(width)))
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(use_threads=False, block_size=MAX_LINE, column_names=keys),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quotes else False,
                newlines_in_values=quotes,
                ignore_empty_lines=False,
                invalid_row_handler=put_by,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.large_string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        raise InputError(f"a line has more than {MAX_LINE:,} bytes, which is the limit.") from None
    for j, chunks in enumerate(columns):  # one at a time, so that the table is not held twice
        columns[j] = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    return columns, uneven


def _widths(text: bytes, separator: str, quotes: bool) -> Counter[int]:
    """How many of the first lines have each number of cells above one."""
    start = _FIRST_LINES.match(text[:1_000_000].decode(errors="ignore").encode())
    if not start or separator.encode() not in start[0]:
        return Counter()
    return Counter(row.actual_columns for row in _parse(start[0], separator, 1, quotes)[1])


def _regularity(text: bytes, separator: str) -> tuple[int, bool]:
    """How many of the first lines ``separator`` splits into the same number of cells."""
    lines = _FIRST_LINES.match(text[:1_000_000])
    start = _unpadded(lines[0] if lines else b"", separator)
    if separator != "\t":  # a wrong separator trips over quotes
        start = start[: _end_of_good_quotes(start.replace(b'\\"', b'""'), separator)]
    most = max(_widths(start, separator, quotes=True).values(), default=0)
    return most, most == 0 and separator == ","


def _well_quoted(text: bytes, separator: str) -> tuple[bytes, bool, bool]:
    """The text as Arrow takes it, whether quotes enclose cells, and whether spaces pad them.

    Arrow would let an unclosed quote swallow the rows below it.
    """
    if separator == " ":
        text = re.sub(rb"(?m)(%s)|^ +| +(?=[ \r\n]|$)" % _QUOTED, rb"\1", text)
    if b'"' not in text:
        return text, False, b" " in text
    bare = _unpadded(text, separator)
    if (end := _end_of_good_quotes(bare, separator)) == len(bare):
        return bare, True, len(bare) < len(text)
    escaped = bare.replace(b'\\"', b'""')  # as R and databases write a quote
    if _end_of_good_quotes(escaped, separator) == len(escaped):
        return escaped, True, len(bare) < len(text)
    if separator == "\t" and len({line.count(b"\t") for line in text.splitlines() if line}) == 1:
        return text, False, True  # between tabs, most programs quote nothing
    raise InputError(
        f"line {_count_breaks(bare[:end]) + 1} has a stray or unclosed quote. Mend it, or set "
        "--separator."
    )


def _unpadded(text: bytes, separator: str) -> bytes:
    """Without the spaces around quoted cells."""
    mark = re.escape(separator.encode())
    if separator == " " or not (b' "' in text or b'" ' in text):
        return text
    return re.sub(rb"(?<![^%s\r\n]) *+(%s) *+(?![^%s\r\n])" % (mark, _QUOTED, mark), rb"\1", text)


def _end_of_good_quotes(text: bytes, separator: str) -> int:
    """A quote must enclose a whole cell, or else stand within one, as in 5" disk."""
    inner = rb"[^%s\r\n]" % re.escape(separator.encode())
    found = re.match(
        rb'(?:[^"]++|(?<!%s)%s(?!%s)|(?<=%s)")*+' % (inner, _QUOTED, inner, inner), text
    )
    return found.end() if found else 0


def _count_breaks(text: bytes) -> int:
    lone = text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0
    return text.count(b"\n") + lone


def _occurrences(columns: list[pa.Array], pattern: str) -> np.ndarray:
    return np.asarray(sum(pc.count_substring_regex(own, pattern).to_numpy() for own in columns))


def _report_swallowed(
    columns: list[pa.Array], lines: np.ndarray, breaks: np.ndarray, widths: np.ndarray, mark: str
) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    rows = np.flatnonzero((breaks > 0) & (widths > 1))
    marks = _occurrences([cells.take(rows) for cells in columns], f"\\x{ord(mark):02x}")
    swallowed = rows[marks == breaks[rows] * (widths[rows] - 1)]
    # In a column of prose, some cells have that many separators by chance.
    if 2 * len(swallowed) > len(rows):
        row = swallowed[breaks[swallowed].argmax()]
        fact = (
            f"lines {lines[row]} to {lines[row] + breaks[row]} are read as one row, since a quoted "
            "cell spans them. If they are separate rows, remove the stray quotes"
        )
        if widths[row] > 2 and breaks[row] > 3:  # an address has fewer lines
            raise InputError(f"{fact}; if not, save the table as Excel (.xlsx) or Parquet.")
        warnings.warn(f"{fact}.", stacklevel=2)
