"""OpenML's two file formats as frames. Dates become days since 1970."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.datasets.rows import check_size

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
# A value may end in a percent sign, as in {10%,20%}.
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|\{{(?:{_QUOTED}|[^}}])*+\}}|[^%])*+")
_BEFORE_COMMENT_IN_ROW = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=\S)%)*+")
_DATE = re.compile(rf"@attribute\s+({_QUOTED}|\S+)\s+date(?:\s+(.+))?", re.IGNORECASE)
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z"},
}


def read_frame(content: bytes, target: str | None = None) -> pd.DataFrame:
    """Numbers are float32, but for those of the ``target``, which name classes."""
    return _read_parquet(content) if content.startswith(b"PAR1") else _read_arff(content, target)


def _read_parquet(content: bytes) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False).reset_index(drop=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"a damaged Parquet file ({error})") from error
    for name, column in frame.items():
        if column.dtype.kind == "M":
            frame[name] = _days(pd.to_datetime(column, utc=True))
        elif column.dtype.kind not in "iuf":
            frame[name] = column.astype(object).map(str, na_action="ignore").astype(object)
    return frame


def _read_arff(content: bytes, target: str | None) -> pd.DataFrame:
    """In slices: as Python lists all at once, MNIST would take more than 2 GB."""
    import arff

    slices: list[pd.DataFrame] = []
    dates: dict[str, str] = {}
    try:
        lines = _plain_lines(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig"), dates)
        document = arff.load(lines, return_type=arff.DENSE_GEN)
        types = dict(document["attributes"])
        numeric = [name for name, kind in types.items() if kind in ("NUMERIC", "REAL", "INTEGER")]
        step = max(1, 2_000_000 // len(types))
        while values := list(islice(document["data"], step)):
            check_size(len(slices) * step + len(values), len(types))
            frame = pd.DataFrame(values, columns=list(types), dtype=object)
            numbers = pd.DataFrame(frame[numeric].to_numpy(np.float32), columns=numeric)
            if target in numeric:
                numbers[target] = frame[target].to_numpy(float)
            slices.append(pd.concat([numbers, frame.drop(columns=numeric)], axis=1))
    except arff.ArffException as error:
        place = f"line {error.line}" if error.line > 0 else "a row under @data"
        raise InputError(f"{type(error).__name__} in {place}") from error
    frame = pd.concat(slices, ignore_index=True)[list(types)]
    for name, pattern in dates.items():
        frame[name] = _days(pd.to_datetime(frame[name], format=pattern, utc=True))
    return frame


def _plain_lines(lines: Iterable[str], dates: dict[str, str]) -> Iterator[str]:
    """What liac-arff can read: no comment after a line, no tab after a keyword, dates as text."""
    for line in map(str.strip, lines):
        is_header = line.startswith("@")
        pattern = _BEFORE_COMMENT if is_header else _BEFORE_COMMENT_IN_ROW
        if "%" in line and (kept := pattern.match(line)):
            line = kept[0].rstrip()
        if is_header and (date := _DATE.fullmatch(line)):
            dates[date[1].strip("'\"")] = _strptime_pattern(date[2]) if date[2] else "ISO8601"
            line = f"@attribute {date[1]} string"
        yield " ".join(line.split(maxsplit=1)) if is_header else line


def _strptime_pattern(java: str) -> str:
    java = java[1:-1].replace("\\", "") if java[0] == java[-1] in "'\"" else java
    if re.fullmatch(r"yyyy-MM-dd(('T'| )HH.*)?", java):
        return "ISO8601"
    return re.sub(
        r"'([^']*)'|([A-Za-z])\2*", lambda field: field[1] or _JAVA_FIELDS[field[0]], java
    )


def _days(moments: pd.Series) -> pd.Series:
    return (moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
