"""What is ambiguous is refused with the flag that settles it; what is dropped is said aloud."""

import numpy as np
import pytest
from support.tables import as_csv, changed, records, saved

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, Schema, open_file
from selfbound.tool.columns.reading import read_like

ROWS = records()


@pytest.fixture
def read(tmp_path):
    def read(content, target="label", learn_from=np.arange, **options):
        source = open_file(saved(tmp_path, content), target, ReadOptions(**options))
        return source.read(learn_from(source.n_rows))

    return read


def with_column(column, values):
    cells = iter(values * len(ROWS))
    return changed(ROWS, column, lambda _: next(cells))


def with_cell(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = value
    return rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        (as_csv([]), "no rows"),
        (as_csv(ROWS[:1]), "too few rows: 1"),
        (as_csv(ROWS, ["a", "b", "c", "d"]), "no column 'label'.*found are 'a', 'b', 'c', 'd'"),
        (as_csv(ROWS, ["a", "a", "c", "label"]), "two columns are called 'a'"),
        (as_csv(ROWS, None), "line 1 looks like data.*--no-header"),
        (as_csv(with_column(3, ["yes"])), "only one class, 'yes'"),
        (as_csv(with_column(3, [""])), "'label' is empty"),
        (as_csv(ROWS, ["label", "b", "c", "d"]), "looks continuous"),
        (as_csv(ROWS, ["a", "label", "c", "d"]), "looks continuous"),
        (as_csv(with_column(3, [f"r{i}" for i in range(60)])), "looks like an id"),
        (as_csv(with_cell(3, 0, "about 5")), "line 5 has 'about 5' in column 'amount'.*--missing"),
        (as_csv(with_cell(3, 0, "inf")), "line 5 has 'inf'"),
        (as_csv(with_cell(3, 0, "1e300")), "line 5 has '1e300'"),
        (as_csv(with_cell(3, 0, "2,5")), "line 5 has '2,5'.*decimal point"),
        (as_csv(with_cell(3, 0, "5k")), "line 5 has '5k'"),
        (as_csv([*ROWS[:3], [1, 2, "a", "b", "yes"], *ROWS]), "line 5 has 5 cells"),
        (as_csv([*ROWS, [1, 2]]), "line 62 has 2 cells"),
        (as_csv([*ROWS[:3], [1], *ROWS]), "line 5 has 1 cell where"),
        (as_csv(ROWS[:3]) + '1,2,"open,yes\n' + as_csv(ROWS, None), "line 5 .*unclosed quote"),
        (as_csv(with_cell(3, 2, "a" + ",yes\n1,2,b" * 9)), "lines 5 to 14 .* stray quotes"),
        (as_csv([row[3:] for row in ROWS], ["label"]), "no column is left"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x02", "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), r"old \(.xls\)"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
    ids=lambda value: value[:30] if len(value) < 70 else "table",
)
def test_refusal_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(content)


def test_ambiguous_decimal_mark(read):
    content = as_csv(with_column(0, ["1.234", "5.678"]), delimiter=";")
    with pytest.raises(InputError, match=r"'1\.234' in column 'amount'.*--decimal"):
        read(content)
    assert read(content, decimal="point").features["amount"][0] == 1.234
    assert read(content, decimal="comma").features["amount"][0] == 1234


def test_another_column_settles_the_decimal_mark(read):
    rows = changed(with_column(0, ["1.234", "5.678"]), 1, "{},5".format)
    assert read(as_csv(rows, delimiter=";")).features["amount"][0] == 1234


def test_dates_that_are_kept_need_an_order(read):
    content = as_csv(with_column(0, ["01/02/1900", "03/04/1900"]))
    with pytest.raises(InputError, match="--date-order"):
        read(content, keep=["amount"])
    assert read(content, keep=["amount"], date_order="mdy").features["amount"][0] == 3
    assert read(content, keep=["amount"], date_order="dmy").features["amount"][0] == 33
    spellings = ["1900-02-01", "1 Feb 1900", "February 1, 1900", "01.02.1900", "13.01.1900"]
    days = read(as_csv(with_column(0, spellings)), keep=["amount"]).features["amount"]
    assert days[:5].tolist() == [33, 33, 33, 33, 14]


def test_another_code_page_is_quoted_as_it_was_read(read):
    content = as_csv(with_column(2, ["Москва", "Казань"])).encode("cp1251")
    with pytest.warns(UserWarning, match="Ìîñêâà.*--encoding"):
        read(content)
    assert read(content, encoding="cp1251").features["city"][0] == "Москва"
    with pytest.raises(InputError, match="unknown"):
        read(content, encoding="klingon")


def test_labels_in_two_letter_cases(read):
    content = as_csv(with_column(3, ["yes", "Yes", "Yes", "no"]))
    with pytest.raises(InputError, match=r"'yes', 'Yes'.*--spellings"):
        read(content)
    assert set(read(content, spellings="keep").labels) == {"yes", "Yes", "no"}
    with pytest.warns(UserWarning, match="count as one label"):
        assert set(read(content, spellings="merge").labels) == {"Yes", "no"}


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["yes", "yes ", "no"], ["yes", "yes", "no"]), (["+1", "1.0", "-1"], [1, 1, -1])],
)
def test_labels_are_merged_aloud(read, cells, labels):
    with pytest.warns(UserWarning, match="count as one label"):
        assert read(as_csv(with_column(3, cells))).labels[:3].tolist() == labels


@pytest.mark.parametrize("word", ["NA", "None", "?", "n/a", "pending", "Unknown", "-999"])
def test_a_word_for_no_label_is_asked_about(read, word):
    content = as_csv(with_column(3, [word, "US", "EU"]))
    with pytest.raises(InputError, match=r"in 20 of 60 rows.*--missing.*--text 'label'"):
        read(content)
    assert read(content, text=["label"]).labels.tolist() == [word, "US", "EU"] * 20
    with pytest.warns(UserWarning, match="left out 20 rows"):
        assert read(content, missing=[word]).labels.tolist() == ["US", "EU"] * 20
    assert set(read(as_csv(with_column(3, ["none", "mild"]))).labels) == {"none", "mild"}


def test_labels_that_may_be_two_codes_are_asked_about(read):
    content = as_csv(with_column(3, ["250.1", "250.10", "401"]))
    with pytest.raises(InputError, match=r"'250\.1'.*--spellings"):
        read(content)
    assert len(set(read(content, spellings="keep").labels)) == 3


@pytest.mark.parametrize("first", [0, 1, 501])
def test_a_hundred_numbered_classes_are_classes(read, first):
    rows = [[*row[:3], first + i % 100] for i, row in enumerate(records(1_600))]
    assert len(set(read(as_csv(rows)).labels)) == 100
    counts = first + np.random.default_rng(0).geometric(0.07, 1_600) - 1
    with pytest.raises(InputError, match="looks continuous"):
        read(as_csv([[*row[:3], n] for row, n in zip(rows, counts, strict=True)]))


def test_missing_words_are_gaps_among_numbers_only(read):
    rows = changed(
        with_column(0, [1, 2, "n/a", "#DIV/0!", ""]),
        2,
        lambda city: city[:0] if city == "Köln" else "NA",
    )
    features = read(as_csv(rows)).features
    assert features["amount"].isna().sum() == 36
    assert features["city"].isna().tolist() == [row[2] == "Köln" for row in ROWS]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (with_cell(3, 3, " "), r"left out 1 row with no label in 'label' \(line 5\)"),
        ([*ROWS[:3], [], [], *ROWS[3:]], r"left out 2 rows with no content \(line 5, 6\)"),
        (with_column(1, list(range(60))), "left out 'count' as ids.*--keep"),
        (with_cell(0, 3, "ye"), r"'ye' counts as a class but occurs only once \(line 2"),
        ([["kg", "", "", "unit"], *ROWS], r"left out 1 row describing the columns \(line 2"),
        (with_cell(3, 2, "a,yes\n1,2,b"), "lines 5 to 6 are read as one row"),
        (with_column(1, [""]), "left out 'count' as empty"),
        (with_column(1, [1, 2, "many"]), "'count' is read as text.*'many'"),
    ],
)
def test_said_aloud(read, rows, message):
    with pytest.warns(UserWarning, match=message):
        read(as_csv(rows))


@pytest.mark.filterwarnings("error")
def test_clean_table_draws_no_warning(read):
    assert read(as_csv(ROWS)).features.shape == (60, 3)


def test_flags_for_columns(read):
    table = read(as_csv(with_column(1, list(range(60)))), keep=["COUNT"], ignore=["city"])
    assert table.features["count"].tolist() == list(range(60))
    assert list(table.features) == ["amount", "count"]
    assert read(as_csv(ROWS), text=["count"]).features["count"][0] == str(ROWS[0][1])
    assert len(set(read(as_csv(ROWS), "count", text=["count"]).labels)) > 50


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_certifying_rows_decide_nothing(read):
    """Whatever the second half holds, the columns are described alike, or the table is refused."""
    first = [[*row[:1], i, *row[2:]] for i, row in enumerate(ROWS[:30])]
    halves = ([[7, 1, "NEW YORK", "YES"]] * 30, [["", 5, "Oslo", "no"]] * 30, records(30, seed=3))
    schemas = [
        read(as_csv(first + half), learn_from=lambda n: np.arange(30), spellings="merge").schema
        for half in halves
    ]
    assert schemas[0] == schemas[1] == schemas[2]
    with pytest.raises(InputError, match="line 32 has 'text'"):
        read(as_csv(first + [["text", 1, "", "no"]] * 30), learn_from=lambda n: np.arange(30))


class TestNewTables:
    @pytest.fixture
    def like(self, read, tmp_path):
        def like(training, new, target="label", **options):
            schema = Schema.from_json(read(training, target, **options).schema.to_json())
            return (
                read_like(saved(tmp_path, new), schema, ReadOptions()).features.to_numpy().tolist()
            )

        return like

    def test_columns_go_by_name(self, like):
        new = "CITY,extra,count,amount\nköln,x,2,1\nNew York,y,4,3\n"
        assert like(as_csv(ROWS), new) == [[1, 2, "Köln"], [3, 4, "New York"]]

    def test_absent_column(self, like):
        with pytest.raises(InputError, match=r"lacks: 'count'.*found are 'amount', 'city'"):
            like(as_csv(ROWS), "amount,city\n1,Köln\n")

    def test_a_column_never_stands_in_for_its_namesake(self, like):
        with pytest.raises(InputError, match="lacks: 'X'"):
            like(as_csv(ROWS, ["x", "X", "city", "label"]), "x,city\n1,Köln\n")

    def test_types_come_from_training(self, like):
        training = as_csv(with_column(2, ["007", "A1", "B2"]))
        assert like(training, "amount,count,city\n1,2,7\n") == [[1, 2, "007"]]
        with pytest.raises(InputError, match="line 2 has 'many'"):
            like(training, "amount,count,city\n1,many,A1\n")

    def test_decimal_mark_comes_from_training_only_for_the_same_kind_of_file(self, like):
        german = as_csv(changed(ROWS, 0, lambda x: str(x).replace(".", ",")), delimiter=";")
        assert like(german, "amount;count;city\n1.234;2;Köln\n")[0][0] == 1234
        with pytest.raises(InputError, match="--decimal"):
            like(german, "amount,count,city\n1.234,2,Köln\n")
        with pytest.raises(InputError, match="--decimal"):
            like(as_csv(ROWS), "amount;count;city\n1.234;2;Köln\n")

    def test_other_unit(self, like):
        with pytest.raises(InputError, match=r"'0\.5'.*in '%'"):
            like(as_csv(changed(ROWS, 0, "{}%".format)), "amount,count,city\n0.5,2,Köln\n")

    def test_new_category(self, like):
        with pytest.warns(UserWarning, match="'city' has values .* in 1 of 1 row: 'oslo'"):
            like(as_csv(ROWS), "amount,count,city\n1,2,Oslo\n")

    def test_no_header_goes_by_position(self, like):
        training = as_csv([[row[3], *row[:3]] for row in ROWS], None)
        for new in ("1,2,Köln\n", "yes,1,2,Köln\n"):
            assert like(training, new, "1", no_header=True) == [[1, 2, "Köln"]]
        with pytest.raises(InputError, match="must be 4, or 3"):
            like(training, "1,2\n", "1", no_header=True)
