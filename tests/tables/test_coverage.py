"""Rows that the certificate plainly does not cover are refused, from a file and a frame alike."""

import numpy as np
import pandas as pd
import pytest

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, Schema, open_file, open_frame


def drawn(n, seed):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(n) < 0.02
    columns = {
        "income": rng.integers(1_000, 3_000, n),
        "debt": rng.normal(size=n).round(6),
        "sum": (rng.lognormal(0, 1.5, n) * np.where(is_fraud, 300, 1)).round(4),
        "age": np.where(rng.random(n) < 0.3, np.nan, rng.integers(18, 90, n)),
        "sex": rng.choice(["f", "m"], n),
    }
    return pd.DataFrame(columns).assign(y=is_fraud.astype(int))


TABLE, NEW = drawn(2_000, 0), drawn(2_000, 1)
FEW = NEW[:40]


@pytest.fixture(scope="module", params=["file", "frame"])
def reader(request, tmp_path_factory):
    TABLE.to_csv(path := tmp_path_factory.mktemp("fit") / "t.csv", index=False)
    if request.param == "file":
        return open_file(path, "y", ReadOptions()).read(np.arange(1_500)).reader
    return open_frame(TABLE.drop(columns="y"), TABLE["y"]).read(np.arange(1_500)).reader


@pytest.fixture(params=["file", "frame"])
def read(request, reader, tmp_path):
    def from_file(rows):
        rows.to_csv(tmp_path / "new.csv", index=False)
        return reader.file(tmp_path / "new.csv", ReadOptions()).features

    return from_file if request.param == "file" else reader.rows


REFUSED = {
    "'income' holds '#REF!'": FEW.assign(income="#REF!"),
    "'age' holds '#NAME": FEW[:1].assign(age="#NAME?"),
    "'sex' holds '#REF!'": FEW[:2].assign(sex="#REF!"),
    "'debt' has no value in 100%": FEW[:5].assign(debt=np.nan),
    "'debt' has no value in 50%": FEW.assign(debt=FEW["debt"][::2]),
    "'age' has no value": FEW.assign(age="#N/A"),
    "'income' are far larger": FEW[:3].assign(income=FEW["income"] * 1_000),
    "'income' are far smaller": FEW.assign(income=FEW["income"] / 1_000),
    "'debt' are far larger": FEW.assign(debt=FEW["debt"] * 100),
    "'debt' are far smaller": FEW.assign(debt=FEW["debt"] / 1_000),
    "'sum' are far larger": NEW.assign(sum=NEW["sum"] * 1_000),
    "'age' are far larger": FEW.assign(age=FEW["age"] * 365),
    "'sex' has values.*'f', 'm'": FEW.assign(sex=FEW["sex"].map({"f": "female", "m": "male"})),
    "'income'.*(numbers|none)": FEW.assign(income="a lot"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_broken_column_is_refused_by_name(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message])


PASSED = {
    "new rows": NEW,
    "one row with one gap": FEW[:1].assign(debt=np.nan),
    "an outlier alone": FEW[:1].assign(income=10**7),
    "some outliers": FEW.assign(debt=FEW["debt"] * np.where(FEW.index < 4, 1e6, 1)),
    "the rare class with its large sums": NEW[NEW["y"] == 1],
    "the largest sums": NEW.nlargest(100, "sum"),
    "a drift": NEW.assign(income=NEW["income"] * 2),
    "a column held at one small value": FEW.assign(debt=1e-7),
    "a column of zeros": FEW.assign(debt=0.0),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PASSED)
def test_ordinary_rows_pass_in_silence(read, name):
    assert len(read(PASSED[name])) == len(PASSED[name])


def test_no_small_batch_of_ordinary_rows_is_refused(reader):
    for size in (3, 4, 8):
        for start in range(0, 400, size):
            reader.rows(NEW[start : start + size])


def test_thousands_commas_are_read_or_refused_but_never_gaps(reader):
    rows = FEW.assign(income=FEW["income"].map("{:,}".format))
    if reader.schema.origin == "file":
        assert (reader.rows(rows)["income"] == FEW["income"]).all()
    else:
        with pytest.raises(InputError, match=r"'income' held numbers.*thousands="):
            reader.rows(rows)


def test_the_rows_of_one_subject_count_once():
    table = TABLE.assign(debt=TABLE["debt"].where(TABLE.index >= 40))
    source = open_frame(table.drop(columns="y"), table["y"], groups=np.arange(2_000) // 20)
    reader = source.read(np.arange(1_500)).reader
    assert len(reader.rows(table[:20])) == 20
    with pytest.raises(InputError, match="'debt' has no value"):
        reader.rows(NEW.assign(debt=np.nan))


def test_the_summary_is_coarse_and_survives_saving(reader):
    assert reader.schema.columns[0].magnitudes == [9, 10, 12, 12]
    assert Schema.from_json(reader.schema.to_json()) == reader.schema
