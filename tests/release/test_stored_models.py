"""What release 0.1.0 stored of the tool. Never write these files again: make the code read them."""

import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.certificates import holds_whole
from support.commands import run

import selfbound as sb

pytestmark = pytest.mark.filterwarnings("ignore:.*(saved by scikit-learn|Trying to unpickle)")

STORED = Path(__file__).parents[1] / "fixtures" / "tool-format-1"
TABLE = pd.read_csv(STORED / "rows.csv", parse_dates=["joined"])
SHARES = pd.read_csv(STORED / "shares.csv")
FOLDERS = {"sheet": "sheet.csv", "bare": "bare.csv", "typed": "typed.parquet"}


def rows_of(kind):
    X = TABLE.drop(columns="label")
    if kind in ("array", "list", "frozen"):
        return X[["x", "z"]].to_numpy()
    years = X["joined"].dt.to_period("Y").dt.to_timestamp().dt.date
    return X.assign(joined=years) if kind == "date-objects" else X


def assert_as_stored(clf, kind):
    X = rows_of(kind)
    assert clf.predict_proba(X)[:, 1] == pytest.approx(SHARES[kind], abs=1e-11)
    stored = json.loads((STORED / kind / "certificate.json").read_text())
    assert holds_whole(clf.certificate_.to_dict(), stored)
    assert sb.verify(clf.certificate_, X, TABLE["label"], model=clf).bound > 0


@pytest.mark.parametrize("kind", SHARES)
def test_a_saved_model_predicts_and_verifies_also_when_saved_again(kind, tmp_path):
    assert_as_stored(clf := sb.load(STORED / kind), kind)
    sb.save(clf, tmp_path)
    assert_as_stored(sb.load(tmp_path), kind)


@pytest.mark.parametrize("name", ["default.joblib", "out-of-bag.pickle"])
def test_a_pickled_classifier_predicts_verifies_and_is_stored_again(name, tmp_path):
    clf, kind = sb.migrate(STORED / name), Path(name).stem
    assert_as_stored(clf, kind)
    assert_as_stored(pickle.loads(pickle.dumps(clf)), kind)
    sb.save(clf, tmp_path)
    assert_as_stored(sb.load(tmp_path), kind)
    assert clf.fit(rows_of(kind), TABLE["label"]).n_voter_rows_ > 0


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_its_dates_may_be_held_in_another_unit_but_not_be_others(unit):
    clf, X = sb.load(STORED / "out-of-bag"), rows_of("").astype({"joined": f"datetime64[{unit}]"})
    assert sb.verify(clf.certificate_, X, TABLE["label"], model=clf).bound > 0
    X["joined"] += pd.Timedelta(1, unit)
    with pytest.raises(ValueError, match="not the certified rows"):
        sb.verify(clf.certificate_, X, TABLE["label"], model=clf)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_fit_predicts_and_verifies(name):
    table = STORED / FOLDERS[name]
    expected = (STORED / name / "predictions.csv").read_text("utf-8")
    assert run("predict", STORED / name, table).out == expected
    assert run("verify", STORED / name, "--data", table).status == 0


def test_a_table_json_with_sorted_keys_is_read(tmp_path):
    path = shutil.copytree(STORED / "sheet", tmp_path / "m") / "table.json"
    content = json.loads(path.read_bytes())
    assert list(content["spellings"]) != sorted(content["spellings"])
    path.write_text(json.dumps(content, sort_keys=True))
    assert run("verify", tmp_path / "m", "--data", STORED / "sheet.csv").status == 0


def test_a_certificate_of_votes_keeps_its_order_of_ties():
    flags = ["--data", STORED / "votes.csv", "--target", "truth"]
    assert run("verify", STORED / "votes.json", *flags).status == 0
