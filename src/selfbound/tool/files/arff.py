"""ARFF files, dense or sparse, as Weka specifies them. The tool and the pipeline both read here."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selfbound.core.certificate.wording import counted
from selfbound.errors import InputError
from selfbound.tool.files.delimited import split_cells, to_utf8
from selfbound.tool.files.messages import listing
from selfbound.tool.files.sheet import Row, Sheet

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_DATA = re.compile(rb"(?<![^\r\n])[ \t]*@data\b[^\r\n]*", re.IGNORECASE)
_COMMENT_LINE = re.compile(rb"(?<![^\r\n])[ \t]*%[^\r\n]*")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z"},
}


def _tokens(word: str) -> re.Pattern[str]:
    """Quoted values, a comment, braces and bare words, between commas and white space."""
    return re.compile(rf"{_QUOTED}|%.*|[{{}}]|{word}")


_STRICT = _tokens(r"[^\s,{}%]+")
# Published files break two rules: they leave values such as 10% and New York unquoted.
_WITH_PERCENT = _tokens(r"[^\s,{}]+")
_WITH_SPACES = _tokens(r"[^\s,{}]+(?: +[^\s,{}%][^\s,{}]*)*")


class Attribute(NamedTuple):
    name: str
    kind: str  # "numeric", "nominal", "string" or "date"
    details: list[str]  # the nominal values, or the format of a date

    @property
    def zero(self) -> str | None:
        """What a sparse row omits is 0, which for a nominal attribute is its first value."""
        if self.kind == "nominal" and self.details:
            return self.details[0]
        return "0" if self.kind == "numeric" else None


class Arff(NamedTuple):
    table: pa.Table
    lines: np.ndarray
    attributes: list[Attribute]


def is_arff(text: bytes) -> bool:
    return _START.match(text) is not None


def read_arff(raw: bytes) -> pa.Table:
    """The columns in their declared types: float64, string or timestamp, with nulls for ``?``."""
    return parse_arff(to_utf8(raw)).table


def parse_arff(text: bytes) -> Arff:
    if not (is_arff(text) and (data := _DATA.search(text))):
        raise InputError("the file is not ARFF: it lacks @relation or @data.")
    header = text[: data.end()].splitlines()
    attributes = [_attribute(n, line.decode().strip()) for n, line in enumerate(header, 1)]
    declared = [attribute for attribute in attributes if attribute]
    if not declared:
        raise InputError("the ARFF file declares no @attribute.")
    if twice := [name for name, n in Counter(own.name for own in declared).items() if n > 1]:
        raise InputError(f"two attributes are called {twice[0]!r}. Rename one.")
    sheet = _cells(text[data.end() :], len(header), declared)
    if not len(sheet.lines):
        raise InputError("the table has no rows of data.")
    columns = sheet.columns
    for j, attribute in enumerate(declared):
        columns[j] = _typed(columns[j], attribute, sheet.lines)
    return Arff(pa.table(columns, [own.name for own in declared]), sheet.lines, declared)


def _attribute(number: int, line: str) -> Attribute | None:
    if not (found := _ATTRIBUTE.match(line)):
        return None
    name, rest = _unquoted(found[1]), found[2]
    words = _split(rest, _WITH_SPACES if rest[:1] == "{" and "," in rest else _WITH_PERCENT)
    if words[:1] == ["{"] and "}" in words:
        return Attribute(name, "nominal", list(map(_unquoted, words[1 : words.index("}")])))
    kind = re.split(r"\W", rest, maxsplit=1)[0].lower()
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, "numeric", [])
    if kind in ("string", "date"):
        return Attribute(name, kind, list(map(_unquoted, words[1:])))
    raise InputError(
        f"line {number} declares {name!r} as {listing([rest])}. The types that can be read are "
        "numeric, integer, real, string, date and {a, list, of, values}."
    )


def _split(line: str, pattern: re.Pattern[str]) -> list[str]:
    words = pattern.findall(line)
    return words[:-1] if words and words[-1][0] == "%" else words


def _unquoted(word: str) -> str:
    if len(word) < 2 or word[0] != word[-1] or word[0] not in "'\"":
        return word
    if "\\" not in word:
        return word[1:-1]
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), word[1:-1])


def _cells(data: bytes, first_line: int, attributes: list[Attribute]) -> Sheet:
    """Text, with nulls for what is missing. ``data`` starts at the end of the line of @data."""
    if b"%" in data:
        data = _COMMENT_LINE.sub(b"", data)
    if not any(mark in data for mark in b"'\"{%\t"):  # nothing that a CSV file lacks
        sheet = split_cells(data, ",")
        sheet = sheet.take(np.flatnonzero(~sheet.blank()))
        if len(sheet.columns) == len(attributes) and (sheet.widths == len(attributes)).all():
            for j, cells in enumerate(sheet.columns):
                cells = pc.ascii_rtrim_whitespace(cells)
                sheet.columns[j] = pc.if_else(pc.equal(cells, "?"), None, cells)
            return Sheet(sheet.columns, sheet.lines + first_line - 1, sheet.widths)
    return Sheet.of_rows(_rows(data, first_line, attributes))


def _rows(data: bytes, first_line: int, attributes: list[Attribute]) -> Iterator[Row]:
    zeros = [own.zero for own in attributes]
    percents = any("%" in value for own in attributes for value in own.details)
    weights = set()
    for number, line in enumerate(map(bytes.decode, data.splitlines()), first_line):
        for pattern in (_WITH_PERCENT if percents else _STRICT, _WITH_SPACES):
            words, weight = _split(line, pattern), "1"
            if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
                words, weight = words[:-3], words[-2]
            if len(words) in (0, len(zeros)) or words[0] == "{":
                break
        else:
            raise InputError(
                f"line {number} has {counted(len(words), 'value')} where the file declares "
                f"{counted(len(zeros), 'attribute')}: {listing(words)}. Mend that line."
            )
        if words:
            weights.add(weight)
            cells = [None if word == "?" else _unquoted(word) for word in words]
            yield number, _dense(cells, zeros, number) if words[0] == "{" else cells
    if len(weights) > 1:
        warnings.warn(
            "left out the ARFF file's instance weights: each row counts once.", stacklevel=2
        )


def _dense(words: list[str | None], zeros: list[str | None], number: int) -> list[str | None]:
    cells, places = zeros.copy(), [word or "" for word in words[1:-1:2]]
    valid = all(
        place.isdecimal() and len(place) < 9 and int(place) < len(zeros) for place in places
    )
    if words[-1] != "}" or len(words) % 2 or not valid:
        raise InputError(
            f"line {number} is no sparse row, which is {{index value, ...}} with indices from 0 to "
            f"{len(zeros) - 1}. Mend that line."
        )
    for place, value in zip(places, words[2:-1:2], strict=True):
        cells[int(place)] = value
    return cells


def _typed(cells: pa.Array, attribute: Attribute, lines: np.ndarray) -> pa.Array:
    if attribute.kind == "string":
        return cells
    if attribute.kind == "nominal":
        known = pc.is_in(cells, pa.array(attribute.details, pa.large_string()))
        values, expected = pc.if_else(known, cells, None), f"one of {listing(attribute.details)}"
    elif attribute.kind == "date":
        pattern = _date_pattern(attribute)
        moments = pd.to_datetime(cells.to_pandas(), format=pattern, utc=True, errors="coerce")
        values, expected = pa.array(moments.dt.tz_localize(None)), "a date in the declared format"
    else:
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            numbers = pd.to_numeric(cells.to_pandas(), errors="coerce")
            values, expected = pa.array(numbers, pa.float64(), from_pandas=True), "a number"
    unread = pc.and_(values.is_null(), pc.not_equal(cells, "").fill_null(False))
    if unread.true_count:
        row = pc.index(unread, True).as_py()
        raise InputError(
            f"line {lines[row]} has {listing([cells[row].as_py()])} for {attribute.name!r}, which "
            f"must be {expected}. Mend it, or write ? for no value."
        )
    return values


def _date_pattern(attribute: Attribute) -> str:
    """Java's SimpleDateFormat, as strptime has it."""
    java = " ".join(attribute.details)
    if not java or re.fullmatch(r"yyyy-MM-dd(('T'| )HH.*)?", java):
        return "ISO8601"
    fields = re.compile(r"'([^']*)'|([A-Za-z])\2*")
    used = [found[0] for found in fields.finditer(java) if found[2]]
    if "%" in java or set(used) - _JAVA_FIELDS.keys() or len(set(used)) < len(used):
        raise InputError(
            f"the date format {listing([java])} of {attribute.name!r} cannot be read. Declare the "
            "attribute as a string."
        )
    return fields.sub(lambda found: _JAVA_FIELDS[found[0]] if found[2] else found[1], java)
