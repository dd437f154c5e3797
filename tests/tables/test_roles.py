"""Times, subjects and subgroups, as people's programs export them."""

import numpy as np
import pandas as pd
import pytest
from support.tables import as_csv, saved, workbook

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, Roles, open_frame, other_columns
from selfbound.tool.files.grid import read_grid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DAYS = pd.date_range("2019-12-03", periods=60, freq="17D")
MONTHS = pd.date_range("2019-01-01", periods=40, freq="MS")
QUARTERS, WEEKS = MONTHS[::3], pd.date_range("2020-11-02", periods=20, freq="7D")


@pytest.fixture
def read(tmp_path):
    def read(cells, roles, **options):
        content = as_csv([[cell, "x"] for cell in cells], ["c", "y"])
        options = ReadOptions(**options)
        return roles.read(read_grid(saved(tmp_path, content), options, ["y"]), options)

    return read


@pytest.mark.parametrize(
    ("moments", "spelling"),
    [
        *((DAYS, own) for own in ("%d%b%Y", "%d%b%y", "%d%b%Y:00:00:00", "%d.%m.%y", "%d-%b-%y")),
        *((DAYS, own) for own in ("%a %b %d 00:00:00 PDT %Y", "%a %b %d 00:00:00 +0000 %Y")),
        *((DAYS, own) for own in ("%a, %d %b %Y 00:00:00 GMT", "%A, %B %d, %Y", "%Y-%b-%d")),
        *((DAYS, own) for own in ("%d%m%Y", "%m%d%Y", "%Y%m%dT000000", "%m/%d/%Y 12:00 AM")),
        *((MONTHS, own) for own in ("%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y", "%m%Y", "%YM%m")),
        *((MONTHS, own) for own in ("%b %Y", "%B %Y", "%b-%y", "%Y %b")),
        *((DAYS, own) for own in ("%d-%m-%y", "%Y年%m月%d日", "%d/%b/%Y:00:00:00 +0000")),
        *((DAYS, own) for own in ("%Y%m%d 00:00", "%d%m%Y0000", "%m%d%Y000000")),
        *((WEEKS, own) for own in ("%G-W%V", "%V.%G")),
        (MONTHS, "%m,%Y"),
        (QUARTERS, lambda day: f"{day.quarter}Q{day.year}"),
        (MONTHS, lambda day: float(f"{day:%m.%Y}")),
        (MONTHS, lambda day: f"{day.year}.{day.month}"),
        (DAYS, lambda day: int(f"{day:%d%m%Y}")),
        (DAYS, lambda day: f"{day:%d%b%Y}".upper()),
        (QUARTERS, lambda day: f"{day.year}Q{day.quarter}"),
        (QUARTERS, lambda day: f"Q{day.quarter} {day.year}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_time_in_any_spelling(read, moments, spelling):
    cells = moments.strftime(spelling) if isinstance(spelling, str) else map(spelling, moments)
    assert (read(cells, Roles(time="c")).times == moments.to_numpy()).all()


@pytest.mark.parametrize(
    "numbers",
    [
        range(1, 60),
        range(100, 1_300),
        np.arange(1, 12, 0.25),
        np.arange(1, 12, 0.01).round(2),
        MONTHS.strftime("%y.%m"),
        range(1_600_000_000_000, 1_600_000_000_050),
        range(100_000, 100_300),
        range(44_000, 44_400),
        np.arange(2019, 2023, 0.1).round(1),
        np.arange(1, 13) + 0.2,
        DAYS.strftime("%Y%m%d"),
        MONTHS.strftime("%Y%m"),
        range(1_600_000_000, 1_600_000_050),
    ],
)
def test_numbers_that_keep_their_order_stay_numbers(read, numbers):
    assert read(numbers, Roles(time="c")).times.tolist() == list(map(float, numbers))


@pytest.mark.parametrize(
    ("moments", "spelling"), [(MONTHS, "%d%m%Y"), (MONTHS, "%d/%m/%Y"), (DAYS, "%d%m%y")]
)
def test_an_order_that_no_cell_settles_is_asked_for(read, moments, spelling):
    cells = moments.strftime(spelling)
    with pytest.raises(InputError, match="--date-order dmy or"):
        read(cells, Roles(time="c"))
    assert (read(cells, Roles(time="c"), date_order="dmy").times == moments.to_numpy()).all()
    assert (read(cells, Roles(time="c", time_convention="dmy")).times == moments.to_numpy()).all()


@pytest.mark.parametrize("spelling", ["%y/%m/%d", "%y.%m.%d", "%y-%m-%d"])
def test_a_short_year_in_front_is_not_taken_for_the_day(read, spelling):
    with pytest.raises(InputError, match="--date-order ymd"):
        read(DAYS.strftime(spelling), Roles(time="c"))
    times = read(DAYS.strftime(spelling), Roles(time="c"), date_order="ymd").times
    assert (times == DAYS.to_numpy()).all()


@pytest.mark.parametrize(
    "cells", [MONTHS.strftime("%m.%y"), MONTHS.strftime("%m%y"), DAYS.strftime("%d.%m")]
)
def test_dates_of_two_short_parts_are_asked_about(read, cells):
    with pytest.raises(InputError, match=r"may be dates.*--date-order ymd"):
        read(cells, Roles(time="c"))
    assert read(cells, Roles(time="c"), date_order="ymd").times.tolist() == [*map(float, cells)]
    with pytest.raises(InputError, match="order of time"):
        open_frame(np.ones((len(cells), 1)), np.arange(len(cells)) % 2, time=cells.astype(float))


def test_times_in_an_unknown_spelling_are_not_called_numbers(read):
    with pytest.raises(InputError, match=r"'wave 1'.*cannot be put in the order.*2023-06"):
        read([f"wave {i}" for i in range(1, 9)], Roles(time="c"))


def test_in_python_dates_as_numbers_are_refused_unless_they_are_in_order():
    X, y = np.zeros((40, 1)), np.arange(40) % 2
    for time in (MONTHS.strftime("%m.%Y").astype(float), DAYS[:40].strftime("%d%m%Y").astype(int)):
        with pytest.raises(InputError, match="not in the order of time"):
            open_frame(X, y, time=time)
    for time in (MONTHS.strftime("%Y.%m").astype(float), MONTHS.strftime("%Y%m%d").astype(int)):
        assert open_frame(X, y, time=time).metadata.times.tolist() == time.tolist()


def test_a_late_line_settles_the_order(read):
    stamps = pd.date_range("2023-01-01", periods=1_300, freq="15min")
    assert (
        read(stamps.strftime("%d/%m/%Y %H:%M"), Roles(time="c")).times == stamps.to_numpy()
    ).all()


def test_codes_stay_apart_and_spellings_do_not(read):
    cells = ["1.1", "1.10", "17", "17.0", "P7", "p7 "]
    found = read(cells, Roles(group="c", by=["c"]))
    for codes in (found.subjects, found.subgroups["c"].codes):
        assert pd.factorize(codes)[0].tolist() == [0, 1, 2, 2, 3, 3]
    assert len(read(["01", "1", "001"], Roles(by=["c"]), text=["c"]).subgroups["c"].values) == 3


def test_subgroups_are_matched_to_the_certified_ones(read):
    roles = Roles(by=["c"], certified={"c": [1, 2, "North", 0.5, "1.1"]})
    found = read(["01", "02", "NA", "NORTH", "0.50", "1.10"], roles).subgroups["c"]
    assert [found.values[at] for at in found.codes] == [1, 2, "NA", "North", 0.5, "1.10"]


def test_merged_cells_are_filled(tmp_path):
    rows = [
        ["site", "scores", None],
        [None, "a", "b"],
        *([s, i, -i] for i, s in enumerate("NxxSxx")),
    ]
    path = saved(tmp_path, workbook(["A1:A2", "B1:C1", "A3:A5", "A6:A8", "B8:C8"], sheet=rows))
    grid = read_grid(path, ReadOptions(), ["site", "a"])
    assert grid.written("site") == list("NNNSSS")
    assert grid.written("b") == ["0", "-1", "-2", "-3", "-4", "5"]


def test_the_guards_get_other_columns_in_their_types(tmp_path):
    rows = [[7, "01/02/2021", "Ann", "9" * 19], [8, "03/02/2021", "", "9" * 18 + "8"]]
    grid = read_grid(saved(tmp_path, as_csv(rows, ["n", "day", "name", "long"])), ReadOptions(), [])
    others = other_columns(grid, [])
    assert [others[name].dtype.kind for name in ("n", "day")] == ["f", "M"]
    assert (others["name"].isna().tolist(), others["long"].nunique()) == ([False, True], 2)
