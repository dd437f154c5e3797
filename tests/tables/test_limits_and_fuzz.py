"""Oversized and damaged files end in an InputError, never in another exception."""

import contextlib
import csv
import gzip
import io
import random
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import HEADER, as_arff, as_csv, records, saved

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, read_labelled
from selfbound.tool.columns.answers import read_answers
from selfbound.tool.columns.reading import read_like
from selfbound.tool.files import options
from selfbound.tool.files.cells import MISSING_WORDS, amount, canonical, tidy
from selfbound.tool.files.delimited import split_cells
from selfbound.tool.files.grid import plain_numbers, read_grid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = records(24)
FRAME = pd.DataFrame(ROWS, columns=HEADER)
SPLINTERS = [
    *(bytes([byte]) for byte in b',;\t"\n\r\0 .-e(\xff'),
    *(text.encode() for text in ("²", "٣", "1e999", "31/02/2024", "Total", "label", "\ufeff")),
]


def excel():
    stream = io.BytesIO()
    FRAME.to_excel(stream, index=False)
    return stream.getvalue()


def rezipped(change):
    stream, book = io.BytesIO(), zipfile.ZipFile(io.BytesIO(excel()))
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in book.namelist():
            archive.writestr(name, change(book.read(name)) if "sheet1" in name else book.read(name))
    return stream.getvalue()


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(rng.choice([min(40, len(content)), len(content)]) + 1)
        splinter = rng.choice([*SPLINTERS, b"", rng.randbytes(2)])
        content[start : start + rng.choice([0, len(splinter), len(splinter), 5, 30])] = splinter
    return bytes(content)


DAMAGED = {
    "csv": lambda rng: mutated(as_csv(ROWS).encode(), rng),
    "short csv": lambda rng: mutated(as_csv(ROWS[:1]).encode(), rng),
    "utf-16": lambda rng: mutated(as_csv(ROWS).encode("utf-16"), rng),
    "arff": lambda rng: mutated(as_arff(ROWS).encode(), rng),
    "gzip": lambda rng: mutated(gzip.compress(as_csv(ROWS).encode(), mtime=0), rng),
    "excel": lambda rng: rezipped(lambda sheet: mutated(sheet, rng)),
    "parquet": lambda rng: mutated(FRAME.to_parquet(compression=None), rng),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_damaged_files(tmp_path, kind, n_files=25):
    schema = read_labelled(saved(tmp_path, as_csv(ROWS)), "label", ReadOptions()).schema
    for seed in range(n_files):
        path = saved(tmp_path, DAMAGED[kind](random.Random(seed)))
        with contextlib.suppress(InputError):
            table = read_labelled(path, "label", ReadOptions())
            assert len(table.features) == len(table.labels)
        with contextlib.suppress(InputError):
            assert list(read_like(path, schema, ReadOptions()).features) == HEADER[:3]
        with contextlib.suppress(InputError):
            read_answers(path, ReadOptions(no_header=True), target="1")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    rows=st.lists(
        st.lists(st.text(' ab,;"\n\té=', max_size=6), min_size=2, max_size=2),
        min_size=1,
        max_size=5,
    ),
    separator=st.sampled_from(",;\t"),
)
def test_any_text_survives_a_round_trip(tmp_path_factory, rows, separator):
    content = as_csv([["x", *row] for row in rows], ["k", "p", "q"], delimiter=separator)
    path = saved(tmp_path_factory.getbasetemp(), content)
    grid = read_grid(path, ReadOptions(separator=separator, header_row=1), ["k"])
    for j, name in enumerate("pq"):
        assert list(map(tidy, grid.columns[name].to_pylist())) == [tidy(row[j]) for row in rows]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.floats(allow_nan=False, allow_infinity=False), st.text("0123456789.,-+e ()$%k²", max_size=8)
)
def test_numbers(number, junk):
    assert amount(repr(number), "point") == (number, "")
    assert amount(repr(number).replace(".", ","), "comma") == (number, "")
    assert canonical(canonical(junk, fold=True), fold=True) == canonical(junk, fold=True)
    for decimal in ("point", "comma"):
        assert amount(junk, decimal) is None or any(map(str.isdigit, junk))


@settings(max_examples=200)
@given(
    rows=st.lists(st.lists(st.text('ab,"\n\ré', max_size=3), max_size=4), min_size=1, max_size=6),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_cells_and_lines_are_those_of_pythons_csv(rows, end):
    text = "".join(as_csv([row], None, lineterminator="\r\n")[:-2] + end for row in [["x"], *rows])
    sheet, reader = split_cells(text.encode(), ","), csv.reader(io.StringIO(text, newline=""))
    line = 1
    found = zip(sheet.lines, sheet.cells(np.arange(len(sheet.lines))), reader, strict=True)
    for at, cells, expected in found:
        assert at == line
        assert cells == expected if expected else not any(cells)
        line = reader.line_num + 1


@given(st.lists(st.text("0123456789.,-+e nai", max_size=7), min_size=1, max_size=3))
@settings(max_examples=500)
def test_numbers_read_at_once_are_those_read_one_by_one(cells):
    if plain := plain_numbers(pa.array(cells, pa.large_string())):
        for cell, value in zip(map(tidy, cells), plain.values, strict=True):
            is_gap = cell in MISSING_WORDS
            assert value != value if is_gap else amount(cell, plain.mark or "point") == (value, "")


def repeated_text():
    stream = io.BytesIO()
    column = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 100_000])
    pq.write_table(pa.table({"label": column}), stream, store_schema=False, write_statistics=False)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ",".join(f"c{j}" for j in range(10_001)), "10,000 columns"),
        (lambda: "label\n" + "\n" * 10_000_001, "10,000,000 rows"),
        (lambda: "label\n" + "x" * 40_000_000 + "\n1\n", "a line has more than"),
        (lambda: "label,x\n" + "".join(f"c{i % 1001},1\n" for i in range(3003)), "1,000 classes"),
        (lambda: rezipped(lambda sheet: sheet + b" " * 20_000_000), "unpacks to more than"),
        (lambda: rezipped(lambda s: s.replace(b'<row r="9"', b'<row r="2000000000"')), "Excel's"),
        (repeated_text, "500,000,000 bytes"),
    ],
)
def test_limits(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        read_labelled(saved(tmp_path, make()), "label", ReadOptions())


def test_limit_on_bytes_counts_what_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(options, "MAX_BYTES", 500)
    for content in (as_csv(ROWS), gzip.compress(b"label\n" * 1_000)):
        with pytest.raises(InputError, match="500 bytes"):
            read_labelled(saved(tmp_path, content), "label", ReadOptions())
