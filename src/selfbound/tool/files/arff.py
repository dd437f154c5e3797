"""Rows from an ARFF file, as Weka and OpenML write them."""

import csv
import io
import re
from collections.abc import Iterator

from selfbound.errors import InputError
from selfbound.tool.files.delimited import Row

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE)


def is_arff(text: bytes) -> bool:
    return _START.match(text) is not None


def arff_rows(text: bytes) -> Iterator[Row]:
    """The attributes' names, and then the data."""
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")
    lines = ((n, line) for n, line in enumerate(map(str.strip, stream), 1) if line[:1] not in "%")
    names = []
    for number, line in lines:
        if found := _ATTRIBUTE.match(line):
            names.append("".join(found.groups("")))
        elif line.lower().startswith("@data"):
            yield number, names
            break
    for number, line in lines:
        if line.startswith("{"):
            raise InputError(f"line {number} is sparse ARFF. Save the table as dense ARFF or CSV.")
        quote = next((mark for mark in line if mark in "'\""), "'")
        try:
            [cells] = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
        except csv.Error as error:
            raise InputError(f"line {number} is not ARFF ({error}). Mend it.") from None
        yield number, ["" if cell == "?" else cell for cell in cells]
