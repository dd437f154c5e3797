"""A value means at `predict` what it meant at `fit`, and what is no feature stays out."""

import io
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.commands import run
from support.tables import HEADER, as_arff, as_csv, changed, records, saved, workbook

import selfbound as sb

ROWS = records()
FRAME = pd.DataFrame(ROWS, columns=HEADER)
LABELS = FRAME["label"].tolist()


@pytest.fixture
def fit(tmp_path):
    def fit(content, *flags):
        flags = [
            "--target",
            "label",
            "--out",
            tmp_path / "m",
            "--voters",
            "forest",
            "--json",
            *flags,
        ]
        outcome = run("fit", saved(tmp_path, content), *flags)
        assert outcome.status == 0, outcome.err
        return outcome

    return fit


def predict(model, folder, content, *flags):
    outcome = run("predict", model, saved(folder, content, "new"), "--json", *flags)
    return json.loads(outcome.out or "{}"), outcome.err


def used(tmp_path):
    return sb.load(tmp_path / "m").feature_names_in_.tolist()


def test_the_certified_decimal_mark_holds_or_is_asked_for(fit, tmp_path):
    rows = [[f"{n}.300", "high" if n > 50 else "low"] for n in [*range(10, 30), *range(70, 90)] * 2]
    fit(as_csv(rows, ["pay", "label"], delimiter=";"), "--decimal", "comma")
    model, right = tmp_path / "m", {"prediction": ["high", "low"]}
    for same in ("pay\n82.300\n12.300\n", "pay;x\n82.300;1\n12.300;1\n", "pay\n82300\n12300.5\n"):
        assert predict(model, tmp_path, same)[0] == right
    for doubtful in ("pay,x\n82.300,1\n12.300,1\n", "pay\n82.300\n12.5\n"):
        assert "--decimal" in predict(model, tmp_path, doubtful)[1]
    assert predict(model, tmp_path, "pay,x\n82.300,1\n12.300,1\n", "--decimal", "comma")[0] == right
    clf = sb.load(model)
    for pay in (["82.300", "12.300"], [82_300.0, 12_300.125]):
        assert clf.predict(pd.DataFrame({"pay": pay})).tolist() == right["prediction"]
    with pytest.raises(ValueError, match="decimal comma"):
        clf.predict(pd.read_csv(io.StringIO("pay\n82.300\n12.300\n")))


def test_a_frame_without_a_header_is_read_like_its_file(fit, tmp_path):
    content = as_csv([[row[3], *row[:3]] for row in ROWS], None).replace(",", ", ")
    fit(content, "--no-header", "--target", 1)
    clf, raw = sb.load(tmp_path / "m"), pd.read_csv(io.StringIO(content), header=None)
    shares = clf.predict_proba(FRAME.iloc[:, :3].set_axis(["2", "3", "4"], axis=1))
    for frame in (raw, raw.drop(columns=0), raw.iloc[:, ::-1], raw.set_axis(list("wxyz"), axis=1)):
        assert (clf.predict_proba(frame) == shares).all()


def test_a_category_that_pandas_takes_for_a_gap_is_restored(fit, tmp_path):
    fit(
        content := as_csv(
            [[*row[:3], "yes" if row[2] == "Köln" else "no"] for row in ROWS]
        ).replace("Köln", "NA")
    )
    table = pd.read_csv(io.StringIO(content))
    assert (sb.load(tmp_path / "m").predict(table) == table["label"]).all()


JOINED = pd.concat([FRAME[FRAME["label"] == y].reset_index(drop=True) for y in ("no", "yes")])
NOTES = ["no comment" if i % 5 == 0 else f"secret note {i * 37 % 61}" for i in range(60)]


def parquet(**columns):
    stream, table = io.BytesIO(), pa.Table.from_pandas(FRAME)
    for name, column in columns.items():
        table = table.append_column(name, column)
    pq.write_table(table, stream)
    return stream.getvalue()


def r_table(separator):
    lines = [[f'"{i + 1}"', x, n, f'"{city}"', f'"{y}"'] for i, (x, n, city, y) in enumerate(ROWS)]
    lines.insert(0, [f'"{name}"' for name in HEADER])
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


KEYS = [uuid.UUID(int=2**127 + i).bytes for i in range(60)]


@pytest.mark.parametrize(
    "content",
    [
        JOINED.to_parquet(),
        JOINED.rename_axis("place").to_parquet(),
        JOINED.to_csv(),
        JOINED.reset_index().to_csv(index=False),
        FRAME.assign(note=NOTES).to_csv(index=False),
        FRAME.assign(BirthDate=15_000 + 4 * FRAME["count"]).to_csv(index=False),
        parquet(key=pa.array(KEYS, pa.binary()), fixed=pa.array(KEYS, pa.binary(16))),
        parquet(key=pa.array(KEYS, pa.uuid())) if hasattr(pa, "uuid") else parquet(),
        r_table(","),
        r_table(" "),
        as_arff(ROWS),
        FRAME.assign(record=np.random.default_rng(0).permutation(60)).to_csv(index=False),
    ],
    ids=lambda _: "table",
)
def test_only_the_true_columns_are_used(fit, tmp_path, content):
    fit(content)
    assert used(tmp_path) == HEADER[:3]
    assert all(b"secret" not in path.read_bytes() for path in (tmp_path / "m").iterdir())
    expected = predict(tmp_path / "m", tmp_path, as_csv(ROWS))[0]["prediction"]
    assert sorted(predict(tmp_path / "m", tmp_path, content)[0]["prediction"]) == sorted(expected)


def test_numbers_that_look_like_dates_are_left_out_unless_kept(fit, tmp_path):
    content = as_csv(changed(ROWS, 1, lambda n: 45_000 + n % 99))
    assert "spreadsheet's dates" in fit(content).err
    assert used(tmp_path) == ["amount", "city"]
    fit(content, "--keep", "count", "--overwrite")
    assert used(tmp_path) == HEADER[:3]
    fit(FRAME.assign(candidate_pay=20_000 + 9 * FRAME["count"]).to_csv(), "--overwrite")
    assert used(tmp_path) == [*HEADER[:3], "candidate_pay"]


def test_a_row_of_sums_is_not_labelled(fitted, tmp_path):
    rows = [[f"r{i}", *row[:3]] for i, row in enumerate(ROWS)]
    sums = ["Total", FRAME["amount"].sum(), FRAME["count"].sum(), ""]
    found, said = predict(fitted / "model", tmp_path, as_csv([*rows, sums], ["key", *HEADER[:3]]))
    assert found["prediction"] == LABELS
    assert "of totals" in said


def test_formulas_without_saved_values_are_refused(fitted, tmp_path):
    FRAME.assign(amount="=1+1").to_excel(stream := io.BytesIO(), index=False)
    found, said = predict(fitted / "model", tmp_path, stream.getvalue())
    assert (found, "'amount' has no value" in said) == ({}, True)


def test_copies_are_exact_and_every_row_is_labelled(fitted, tmp_path):
    keys = ["AB  1", " AB 1", "two\nlines", "cr\rhere", "Total"]
    frame = FRAME[:5].copy()
    frame.insert(0, "key", keys)
    content = frame.to_csv(index=False, quoting=2)
    found, _ = predict(fitted / "model", tmp_path, content, "--copy", "key")
    assert found == {"key": keys, "prediction": LABELS[:5]}
    run("predict", fitted / "model", tmp_path / "new", "--copy", "key", "--out", tmp_path / "o")
    assert pd.read_csv(tmp_path / "o")["key"].tolist() == keys

    frame["key"] = [123456789012345.0, 1.234, 2e16, 7.5, 0.25]
    frame.to_excel(stream := io.BytesIO(), index=False)
    for content in (frame.to_parquet(), stream.getvalue()):
        found, _ = predict(fitted / "model", tmp_path, content, "--copy", "key")
        assert found["key"] == ["123456789012345", "1.234", "20000000000000000", "7.5", "0.25"]


def test_a_certifying_row_cannot_change_who_wins_a_tie(fit, tmp_path):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(30, size=200), rng.choice([2, 10], 200)]).tolist()
    fit(as_csv(rows, ["x", "label"]))
    first, new = sb.load(tmp_path / "m"), pd.DataFrame({"x": range(30)})
    rows[first.certifying_rows_[0]][1] = "other"
    fit(as_csv(rows, ["x", "label"]), "--overwrite")
    second = sb.load(tmp_path / "m")
    assert second.classes_.tolist() == ["2", "10", "other"]
    assert (second.predict_proba(new)[:, :2] == first.predict_proba(new)).all()
    assert run("verify", tmp_path / "m", "--data", tmp_path / "table.csv").status == 0


def test_control_characters_stay_text(fit, tmp_path):
    labels = {"yes": "\x1b[2Jyes", "no": "\u202eon"}
    outcome = fit(as_csv(changed(ROWS, 3, labels.get), ["a\x1b]0;x\x07", *HEADER[1:]]))
    printed = run("predict", tmp_path / "m", tmp_path / "table.csv")
    failed = run("predict", tmp_path / "m", tmp_path / "\x1b[2J")
    page = (tmp_path / "m/report.html").read_text("utf-8")
    for text in (outcome.out + outcome.err, printed.out + printed.err, failed.err, page):
        assert not set(text) & set("\x1b\x07\u202e")
    assert "\\x1b[2Jyes" in printed.out
    assert "\\u202eon" in page
    exact = json.loads(run("predict", tmp_path / "m", tmp_path / "table.csv", "--json").out)
    assert set(exact["prediction"]) == set(labels.values())


@pytest.mark.parametrize("blank", ["", ",,", "-,-,", "amount,count,city"])
def test_a_blank_row_gives_an_empty_line_and_shifts_nothing(fitted, tmp_path, blank):
    content = f"amount,count,city\n900,1,Köln\n{blank}\n-900,1,Köln\n900,1,Köln\n"
    assert predict(fitted / "model", tmp_path, content)[0] == {
        "prediction": ["yes", None, "no", "yes"]
    }


def test_verify_needs_no_flag_that_fit_was_given(fit, tmp_path):
    months = pd.date_range("2020-01-01", periods=12, freq="MS").repeat(5).strftime("%d/%m/%Y")
    rows = [[*HEADER, "month"], *([*row, month] for row, month in zip(ROWS, months, strict=True))]
    fit(
        workbook(old=rows[:30], new=rows),
        "--time",
        "month",
        "--date-order",
        "dmy",
        "--sheet",
        "new",
    )
    assert run("verify", tmp_path / "m", "--data", tmp_path / "table.csv").status == 0
    assert run("verify", tmp_path / "m", "--data", saved(tmp_path, as_csv(rows, None))).status == 0


@pytest.mark.parametrize(("first", "warns"), [(45_000, True), (1, False)])
def test_a_spreadsheets_day_numbers_as_the_time_draw_a_warning(tmp_path, first, warns):
    table = pd.DataFrame({"visit": first + 3 * np.arange(60), "judge": [0, 1] * 30})
    table.assign(y=table["judge"]).to_csv(tmp_path / "v.csv", index=False)
    outcome = run("certify", tmp_path / "v.csv", "--target", "y", "--time", "visit")
    assert outcome.status == 0
    assert ("look like a spreadsheet's dates" in outcome.err) == warns
