"""However a table was saved, it reads as the values that went into it."""

import csv
import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest
from support.tables import HEADER, as_arff, as_csv, changed, records, saved, workbook

from selfbound.tool.columns import ReadOptions, read_labelled
from selfbound.tool.columns.reading import read_like

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = records()
CLEAN = as_csv(ROWS)
LINES = CLEAN.splitlines(keepends=True)
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def amounts(write, **dialect):
    return as_csv(changed(ROWS, 0, write), **dialect)


def with_column(name, values):
    return as_csv([[v, *row] for v, row in zip(values, ROWS, strict=True)], [name, *HEADER])


FORMS = {
    "clean": CLEAN,
    "tabs": as_csv(ROWS, delimiter="\t"),
    "bars": as_csv(ROWS, delimiter="|"),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "header in capitals": LINES[0].upper() + "".join(LINES[1:]),
    "a city in capitals": CLEAN.replace("New York", "NEW YORK", 1),
    "title": "Sales, 2024\n\nExported by:,Ann,,\n" + CLEAN,
    "group names": "Money,,Other,\n" + CLEAN,
    "full row of group names": "A,B,C,D\n" + CLEAN,
    "comments": "# one, two, three, four, five\n" * 2 + CLEAN,
    "separator hint": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "empty rows": "".join([*LINES[:5], "\n", ",,,\n", "  \n", *LINES[5:], ",,,\n"]),
    "header repeated": "".join([*LINES[:9], LINES[0], *LINES[9:]]),
    "total": CLEAN + "Total,12345,,\n",
    "footnote": CLEAN + "Source: our shop\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decimal comma": amounts(lambda x: str(x).replace(".", ","), delimiter=";"),
    "quoted decimal comma": amounts(lambda x: str(x).replace(".", ",")),
    "thousands points": amounts(
        lambda x: f"{x:,}".translate(str.maketrans(",.", ".,")), delimiter=";"
    ),
    "thousands commas": as_csv(changed(changed(ROWS, 0, "{:,}".format), 1, "{:,}".format)),
    "thousands spaces": amounts(lambda x: f"{x:,}".replace(",", "\u202f")),
    "exponents": amounts("{:.8E}".format),
    "accountants' brackets": amounts(lambda x: f"(${-x:,})" if x < 0 else f"${x:,}"),
    "minus after": amounts(lambda x: f"{-x}-" if x < 0 else x),
    "typographic minus": CLEAN.replace("-", "−"),
    "units": amounts("{} kg".format),
    "row numbers": with_column("", range(60)),
    "running number": with_column("patient", range(1000, 1180, 3)),
    "shuffled ids": with_column("customerID", np.random.default_rng(0).permutation(60)),
    "text ids": with_column("reference", [f"A-{i * 7919 % 61}" for i in range(60)]),
    "dates": with_column("seen", [f"{i % 12 + 1:02}/0{i % 3 + 1}/2024" for i in range(60)]),
    "serial dates": with_column("Date", [45_000 + i % 7 for i in range(60)]),
    "utf-32": CLEAN.encode("utf-32"),
    "line ends of Python on Windows": CLEAN.replace("\n", "\r\r\n"),
    "two files joined": "".join([*LINES[:9], "\ufeff", LINES[0], *LINES[9:]]),
    "footnote of full width": CLEAN + "Source: our shop,,,\n",
    "rows short of the header": CLEAN.replace("label\n", "label,Approve,Reject\n"),
    "a survey's header": as_csv(
        [["How much?", "How many?", "Where?", "Again?"], ['{"ImportId":"QID1"}'] * 4, *ROWS]
    ),
    "units under the header": as_csv([["EUR", "pieces", "", "class"], *ROWS]),
    "three rows under the header": as_csv(
        [
            ["How much", "How many", "", ""],
            ["EUR", "pieces", "", ""],
            ["float", "int", "", ""],
            *ROWS,
        ]
    ),
    "a survey's row of headings": as_csv([["", "", "Response", "Response"], *ROWS]),
    "a survey's row of questions": as_csv([["", "", "Your town?", "Come again?"], *ROWS]),
    "a header of two merged rows": workbook(
        ["A1:B1", "C1:C2", "D1:D2"], a=[["Money", None, *HEADER[2:]], HEADER[:2], *ROWS]
    ),
    "a legend beside the table": workbook(
        a=[HEADER, *([*row, None, "mean", 3.5] for row in ROWS[:9]), *ROWS[9:]]
    ),
    "record numbers in thousands": with_column("n", [f"{1000 + i * 37 % 60:,}" for i in range(60)]),
    "record numbers and a word": with_column(
        "n", [i * 37 % 60 if i % 4 else "x" for i in range(60)]
    ),
    "stray cell": CLEAN.replace("\n", ",\n").replace("yes,\n", "yes,.\n", 1),
    "stray cells in a workbook": workbook(
        a=[HEADER, ROWS[0], [*ROWS[1], None, "."], *ROWS[2:], [None] * 4 + ["x"]]
    ),
    "merged title and footnote": workbook(
        ["A1:D1", "A63:D63"], a=[["Sales"], HEADER, *ROWS, ["Source: our shop"]]
    ),
    "arff": as_arff(ROWS),
    "arff with tabs": as_arff(ROWS, "\t"),
    "arff with comments": as_arff(ROWS, ", ", " % it's checked"),
    "arff with weights": as_arff(ROWS, ",", ",{2}").replace("{2}", "{1}", 9),
    "gzip": gzip.compress(CLEAN.encode()),
    "excel": workbook(notes=[["Read me"]], data=[["Title"], [], HEADER, *ROWS]),
    "parquet": FRAME.astype({"city": "category", "amount": "float32"}).to_parquet(),
    "parquet with an index": FRAME.set_axis(np.arange(60) ** 2).to_parquet(),
}


def assert_true_features(features):
    assert features.to_numpy().tolist() == [row[:3] for row in ROWS]


@pytest.mark.parametrize("form", FORMS)
def test_training_table_reads_as_its_values(tmp_path, form):
    table = read_labelled(saved(tmp_path, FORMS[form]), "label", ReadOptions())
    assert_true_features(table.features)
    assert table.labels.tolist() == [row[3] for row in ROWS]


@pytest.mark.parametrize("form", [f for f in FORMS if f not in ("units", "accountants' brackets")])
def test_new_table_reads_as_the_training_one(tmp_path, form):
    schema = read_labelled(saved(tmp_path, CLEAN), "label", ReadOptions()).schema
    features = read_like(saved(tmp_path, FORMS[form]), schema, ReadOptions()).features
    assert list(features) == HEADER[:3]
    assert_true_features(features)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_parquet(),
        lambda frame: workbook(a=[list(frame), *frame.to_numpy().tolist()]),
    ],
)
def test_stored_numbers_are_never_ambiguous(tmp_path, save):
    frame = FRAME.assign(amount=[1.234, 5.678] * 30, count=["2,5", "3,5", "1"] * 20)
    features = read_labelled(saved(tmp_path, save(frame)), "label", ReadOptions()).features
    assert features.iloc[:2, :2].to_numpy().tolist() == [[1.234, 2.5], [5.678, 3.5]]


def test_several_fitting_sheets_need_a_choice(tmp_path):
    path = saved(tmp_path, workbook(old=[HEADER, *records(seed=1)], new=[HEADER, *ROWS]))
    with pytest.raises(ValueError, match=r"'old', 'new'.*--sheet"):
        read_labelled(path, "label", ReadOptions())
    assert_true_features(read_labelled(path, "label", ReadOptions(sheet="New")).features)
