"""ARFF, as Weka's specification has it."""

from datetime import datetime

import pytest
from support.tables import saved

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, read_labelled
from selfbound.tool.files.arff import read_arff

HEAD = """% a comment
@Relation 'a table'
@ATTRIBUTE n\tINTEGER % how many
@attribute "the town" string
@attribute class {low, 'high risk',"?"}
@DATA
"""


def rows(data, head=HEAD):
    return [list(row.values()) for row in read_arff((head + data).encode()).to_pylist()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("0.7,Cork,low", [0.7, "Cork", "low"]),
        ("? , ?,?", [None, None, None]),
        ("1,'?','?'", [1, "?", "?"]),
        ("1\tCork\t 'high risk'", [1, "Cork", "high risk"]),
        ("1 Cork low", [1, "Cork", "low"]),
        ("1,\"St John's\",'high risk'", [1, "St John's", "high risk"]),
        (r"1,'it\'s 5%, or\t{more}',low", [1, "it's 5%, or\t{more}", "low"]),
        ("1,Cork,low% it's checked, twice", [1, "Cork", "low"]),
        ("1,Cork,low, {5}", [1, "Cork", "low"]),
        ("1,New York,'high risk'", [1, "New York", "high risk"]),
        ("{1 Cork}", [0, "Cork", "low"]),
        ("{0 3, 1 ?, 2 'high risk'}, {0.5}", [3, None, "high risk"]),
        ("{}", [0, None, "low"]),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_row(line, expected, end):
    text = f"{HEAD}\n% it's a comment\n{line}\n\n{line}".replace("\n", end)
    assert rows(text, "") == [expected] * 2


def test_dates_have_the_declared_format():
    head = "@relation r\n@attribute a date\n@attribute b DATE \"dd/MM/yyyy 'at' HH:mm\"\n@data\n"
    found = rows("2001-04-03T12:12:12,'03/04/2001 at 09:30'\n?,?", head)
    assert found == [[datetime(2001, 4, 3, 12, 12, 12), datetime(2001, 4, 3, 9, 30)], [None, None]]


def test_values_with_a_bare_percent_sign():
    head = "@relation r\n@attribute a {10%,20%} % shares\n@attribute b real\n@data\n"
    assert rows("20%,1 % a comment", head) == [["20%", 1]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("1,Cork,low\n1,Cork", "line 8 has 2 values"),
        ("1,Cork,low\n\nmany,Cork,low", "line 9 has 'many' for 'n'"),
        ("1,Cork,Low", "line 7 has 'Low'.*one of 'low'"),
        ("{3 1}", "line 7 is no sparse row"),
        ("", "no rows"),
    ],
)
def test_a_fault_is_named_with_its_line(data, message):
    with pytest.raises(InputError, match=message):
        rows(data)


def test_relational_attributes_are_refused():
    with pytest.raises(InputError, match="line 2 declares 'bag' as 'relational'"):
        rows("1", "@relation r\n@attribute bag relational\n@attribute x real\n@end bag\n@data\n")


def test_weights_are_left_out_aloud():
    with pytest.warns(UserWarning, match="each row counts once"):
        rows("1,Cork,low,{5}\n1,Cork,low")


def test_nominal_numbers_are_categories_and_a_declared_label_is_a_class(tmp_path):
    head = "@relation r\n@attribute x real\n@attribute zone {1,2,3}\n@attribute y {NA,EU}\n@data\n"
    data = "".join(f"{i}.234,{i % 3 + 1},{('NA', 'EU')[i % 2]}\n" for i in range(1, 31))
    table = read_labelled(saved(tmp_path, head + data), None, ReadOptions())
    assert [column.kind for column in table.schema.columns] == ["number", "text"]
    assert (table.features["x"][0], set(table.labels)) == (1.234, {"NA", "EU"})
