import csv
import errno
import io
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from support.commands import run
from support.tables import HEADER, as_csv, changed, records, saved

import selfbound as sb


def fit(table, out, *flags):
    return run("fit", table, "--target", "label", "--out", out, "--voters", "forest", *flags)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def predictions(outcome):
    assert outcome.status == 0, outcome.err
    return [row["prediction"] for row in csv.DictReader(io.StringIO(outcome.out))]


@pytest.fixture
def noisy(tmp_path):
    rng = np.random.default_rng(1)
    rows = changed(records(200), 3, lambda label: label if rng.random() < 0.8 else "maybe")
    return saved(tmp_path, as_csv(rows))


def test_predict_makes_the_errors_that_were_certified(noisy, tmp_path):
    certificate = json.loads(fit(noisy, tmp_path / "m", "--json", "--seed", 3).out)
    assert certificate == json.loads((tmp_path / "m/certificate.json").read_text("utf-8"))
    frame = pd.read_csv(noisy)
    labelled = np.array(predictions(run("predict", tmp_path / "m", noisy)))
    rows = sb.load(tmp_path / "m").certifying_rows_
    errors = (labelled != frame["label"].to_numpy())[rows].sum()
    assert 0 < errors == certificate["statistics"]["errors"]
    assert certificate["bound"] == pytest.approx(beta.ppf(0.95, errors + 1, len(rows) - errors))

    features = frame.drop(columns="label")
    library = sb.SelfBoundingClassifier("forest", random_state=3).fit(features, frame["label"])
    assert library.certificate_.bound == certificate["bound"]
    assert (library.predict(features) == labelled).all()
    assert (sb.load(tmp_path / "m").predict(features) == labelled).all()


def test_other_certifying_rows_give_the_same_model(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(size=80), "colour": rng.choice(["red", "blue"], 80)})
    table["label"] = np.where(table["size"] > 0, "big", "small")
    fit(saved(tmp_path, table.to_csv(index=False)), tmp_path / "first")
    first = sb.load(tmp_path / "first")
    table.loc[first.certifying_rows_, ["size", "colour"]] = [1e6, "violet"]
    fit(saved(tmp_path, table.to_csv(index=False)), tmp_path / "second")
    for name in ("model", "table", "data"):
        digests = {
            sb.load(tmp_path / m).certificate_.fingerprints[name] for m in ("first", "second")
        }
        assert len(digests) == 1 + (name == "data")


def test_ids_of_a_sorted_file_do_not_give_the_label_away(tmp_path):
    rows = [[i, *row[1:3], "ab"[i // 100]] for i, row in enumerate(records(200))]
    outcome = fit(saved(tmp_path, as_csv(rows)), tmp_path / "m", "--json")
    assert json.loads(outcome.out)["bound"] > 0.4
    assert "as ids" in outcome.err
    assert "Columns that were left out" in (tmp_path / "m/report.html").read_text("utf-8")


def test_a_drawn_vote_takes_a_fresh_seed_and_names_it(tmp_path):
    flags = (saved(tmp_path, as_csv(records())), tmp_path / "m", "--json", "--overwrite")
    first, second = (fit(*flags, "--algorithm", "dirichlet_draw") for _ in range(2))
    seed = re.search(r"--seed (\d+)", first.err)[1]
    assert (
        second.out != first.out == fit(*flags, "--algorithm", "dirichlet_draw", "--seed", seed).out
    )


def test_columns_by_name_and_rows_in_order(fitted, tmp_path):
    rows = records(30, seed=5)
    new = [
        [f"r{i}", city, count, str(x).replace(".", ",")]
        for i, (x, count, city, _) in enumerate(rows)
    ]
    path = saved(tmp_path, as_csv(new, ["ref", "City", "count", "amount"], delimiter=";"))
    expected = {"ref": [row[0] for row in new], "prediction": [row[3] for row in rows]}
    outcome = run("predict", fitted / "model", path, "--copy", "ref", "--json")
    assert json.loads(outcome.out) == expected
    assert (
        run("predict", fitted / "model", path, "--copy", "ref", "--out", tmp_path / "o").out == ""
    )
    assert pd.read_csv(tmp_path / "o").to_dict("list") == expected


def test_numeric_labels_keep_their_spelling(tmp_path):
    rows = changed(records(), 3, {"yes": "+1", "no": "-1.0"}.get)
    fit(table := saved(tmp_path, as_csv(rows)), tmp_path / "m")
    assert predictions(run("predict", tmp_path / "m", table)) == [row[3] for row in rows]
    assert run("verify", tmp_path / "m", "--data", table).status == 0


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_report_is_complete_and_self_contained(fitted):
    page = Page(fitted / "model/report.html")
    assert str(sb.load(fitted / "model").certificate_) in page.text
    for expected in ("Methods compared", "tandem", "not covered by this δ", "Weights", "Margins"):
        assert expected in page.text
    assert "svg" in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_names_and_labels_stay_text(tmp_path):
    names = ["<script>x</script>", "$(x) ${x}", "50%_a&b {0}", "<img src=x>"]
    labels = {"yes": "=1+1", "no": "<b>no</b>"}
    rows = changed(records(), 3, labels.get)
    table = saved(tmp_path, as_csv(rows, names))
    assert fit(table, tmp_path / "m", "--target", names[3]).status == 0
    page = Page(tmp_path / "m/report.html")
    assert not page.tags & {"script", "img"}
    assert all(text in page.text for text in [*names, *labels.values()])
    outcome = run("predict", tmp_path / "m", table)
    assert set(predictions(outcome)) == {"'=1+1", "<b>no</b>"}
    assert "apostrophe" in outcome.err
    exact = json.loads(run("predict", tmp_path / "m", table, "--json").out)
    assert set(exact["prediction"]) == set(labels.values())


def test_a_model_is_replaced_only_on_request(fitted, noisy, tmp_path):
    model = shutil.copytree(fitted / "model", tmp_path / "m")
    (model / "notes.txt").write_text("mine")
    before = contents(model)
    outcome = fit(noisy, model)
    assert (outcome.status, contents(model)) == (2, before)
    assert "--overwrite" in outcome.err
    assert fit(noisy, model, "--overwrite").status == 0
    assert [name for name, kept in contents(model).items() if kept == before[name]] == ["notes.txt"]


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1, "m: cannot write: No space left"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (MemoryError(), 1, "out of memory"),
    ],
)
def test_a_late_failure_loses_nothing(
    fitted, noisy, tmp_path, monkeypatch, failure, status, message
):
    def fail(*_):
        raise failure

    monkeypatch.setattr("selfbound.tool.pages.page.certificate_page", fail)
    model = shutil.copytree(fitted / "model", tmp_path / "m")
    outcome = fit(noisy, model, "--overwrite")
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err
    assert contents(model) == contents(fitted / "model")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *((["--delta", delta], "between 0 and 1") for delta in ("0", "1", "5", "nan", "5%")),
        (["--seed", "-1"], "whole number"),
        (["--algorithm", "tandme"], "tandem"),
        (["--target", "lable"], "'amount', 'count', 'city', 'label'"),
        (["--ignore", "town"], "no column 'town' (given to --ignore)"),
        (["--separator", "::"], "one character"),
    ],
)
def test_bad_flags_leave_no_folder(fitted, tmp_path, flags, message):
    outcome = fit(fitted / "table.csv", tmp_path / "new/m", *flags)
    assert (outcome.status, outcome.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in outcome.err


def test_unwritable_place_fails_before_the_table_is_read(fitted):
    outcome = fit("absent.csv", fitted / "table.csv/m")
    assert outcome.status == 1
    assert "cannot write" in outcome.err


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("model.npz", lambda old: old[: len(old) // 2]),
        ("table.json", lambda old: old[:-20]),
        ("table.json", lambda old: old.replace(b'"text"', b'"number"')),
        ("table.json", lambda old: old.replace(b'"format_version": ', b'"format_version": 9')),
        ("table.json", lambda old: b"[]"),
    ],
)
def test_damaged_model_is_refused(fitted, tmp_path, name, damage):
    model = shutil.copytree(fitted / "model", tmp_path / "m")
    (model / name).write_bytes(damage((model / name).read_bytes()))
    outcome = run("predict", model, fitted / "table.csv")
    assert (outcome.status, outcome.out) == (2, "")
    assert name in outcome.err


def test_one_row_with_gaps(fitted, tmp_path):
    new = saved(tmp_path, as_csv([[2500, "", ""]], HEADER[:3]))
    assert predictions(run("predict", fitted / "model", new)) == ["yes"]


def test_a_folder_of_format_1_predicts_and_verifies_as_when_it_was_written():
    folder = Path(__file__).parents[1] / "fixtures" / "fit-format-1"
    outcome = run("predict", folder, folder / "rows.csv")
    assert outcome.out == (folder / "predictions.csv").read_text("utf-8")
    outcome = run("verify", folder / "certificate.json", "--data", folder / "rows.csv")
    assert outcome.status == 0, outcome.err
