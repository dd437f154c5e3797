"""With no special flag: no false certificate, no leak, and no file lost."""

import io
import json
import shutil
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.commands import refused, run
from support.tables import as_csv, changed, records, saved

import selfbound as sb
from selfbound.files import replacing

FOREST = ["--voters", "forest", "--jobs", 1]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def repeated_visits(seed=0):
    """The label belongs to the subject, whom the features give away."""
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.repeat(np.arange(60), 6))
    features = rng.normal(size=(60, 3))[subject] + rng.normal(0, 0.02, (360, 3))
    table = pd.DataFrame(features.round(4), columns=list("abc"))
    return table.assign(K=subject + 1000 * (seed + 1), y=rng.integers(2, size=60)[subject])


def noisy(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)).round(4), columns=["a", "b"])
    return table.assign(y=np.where(table.a > rng.normal(size=n_rows), "up", "down"))


def test_fit_stops_before_training_unless_independence_is_stated(monkeypatch):
    repeated_visits().to_csv("t.csv", index=False)
    words = ["fit", "t.csv", "--target", "y", "--out", "m", *FOREST]
    with monkeypatch.context() as patch:
        patch.delattr("selfbound.tool.ensembles.training.VoterSpec.fit")
        said = refused(*words)
    assert "--group K" in said and "--assume-independent" in said
    stated = "stated that the rows are independent draws (assume_independent), despite this sign"
    assert stated in run(*words, "--assume-independent").out
    assert stated in run("verify", "m").out
    assert stated in Path("m/report.html").read_text("utf-8")
    verdict = json.loads(run("verify", "m", "--data", "t.csv", "--json").out)
    assert stated in verdict["statements"][0] and "the user's statements" in verdict["unchecked"]


@pytest.mark.parametrize("flags", [["--ignore", "K"], ["--score", "said", "--positive", 1]])
def test_certify_finds_subjects_in_the_columns_that_do_not_vote(flags):
    table = repeated_visits()
    table = table[["K", "y"]].assign(said=(table.y + (table.K % 4 == 0)) % 2)
    table.to_csv("p.csv", index=False)
    words = ["certify", "p.csv", "--target", "y", *flags, "--out", "c.json"]
    assert "--group K" in refused(*words)
    assert "despite this sign" in run(*words, "--assume-independent").out
    assert run("verify", "c.json", "--data", "p.csv", "--target", "y").status == 0


def test_predict_marks_seen_rows_and_certify_refuses_them():
    noisy(200, 0).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--out", "m", *FOREST)
    pd.concat([noisy(200, 0), noisy(100, 1)]).to_csv("mixed.csv", index=False)
    run("predict", "m", "mixed.csv", "--copy", "y", "--out", "p.csv", "--proba")
    marked = pd.read_csv("p.csv")
    assert (marked.seen[:200] == "yes").all() and (marked.seen[200:] == "no").mean() > 0.9
    words = ["certify", "p.csv", "--target", "y", "--out", "c.json"]
    for flags in ([], ["--ignore", "seen"], ["--score", "probability_up", "--positive", "up"]):
        assert "was fitted on" in refused(*words, *flags)
    marked[marked.seen == "no"].to_csv("p.csv", index=False)
    assert "voters (1): 'prediction'" in run(*words).err
    noisy(100, 1).to_csv("new.csv", index=False)
    assert run("predict", "m", "new.csv").out.startswith("prediction\n")


def test_later_visits_of_known_subjects_are_seen_too():
    repeated_visits().to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--group", "K", "--out", "m", *FOREST)
    later = pd.concat([repeated_visits().assign(a=lambda t: t.a + 0.01), repeated_visits(1)])
    later.iloc[-1, 3] = None
    later.to_csv("later.csv", index=False)
    seen = pd.read_csv(io.StringIO(run("predict", "m", "later.csv").out)).seen == "yes"
    assert seen[:360].all() and seen[360:].mean() < 0.1


def test_the_two_files_to_share_hold_no_cell_and_no_path(tmp_path):
    table = noisy(200, 0).assign(name=[f"Secret{i}" for i in range(200)], site="north")
    table.loc[:59, "site"], table.loc[199, "site"] = "south", "Secret place"
    table.assign(y=table.y.mask(table.index == 5, "Secret?")).to_csv("t.csv", index=False)
    flags = [tmp_path / "t.csv", "--target", "y", "--by", "site", "--missing", "Secret?"]
    said = run("fit", *flags, "--out", "m", *FOREST).err
    assert "share certificate.json and report.html" in said
    flags += ["--score", "a", "--positive", "up", "--min-sensitivity", 0.5, "--thresholds", -2, 0]
    run("certify", *flags, "--out", "c", "--report", "r")
    for name in ("m/certificate.json", "m/report.html", "c", "r"):
        text = Path(name).read_text("utf-8")
        assert "south" in text
        assert not any(word in text for word in ("Secret", "t.csv", tmp_path.name))
    for name in ("m/model.npz", "m/table.json"):
        assert b"Secret1" not in Path(name).read_bytes()
        assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600


def test_verify_does_not_vouch_for_the_page(fitted):
    assert "Not checked: the statistics;" in (said := run("verify", fitted / "model").out)
    assert "report.html" in said


def test_no_flag_lets_predict_replace_what_it_reads(fitted, tmp_path):
    model = shutil.copytree(fitted / "model", "m")
    table = saved(tmp_path, as_csv(records(3)))
    for out in (table, "./table.csv", "m/model.npz", "m/certificate.json"):
        assert "an input of this" in refused("predict", model, table, "--out", out, "--overwrite")


def test_the_next_predict_removes_what_a_killed_one_left(fitted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("os.getpid", lambda: 2**22 + 1)  # above every living process
        with replacing(Path("out.csv").absolute()) as scratch:
            scratch.touch()
    scratch.touch()
    run("predict", fitted / "model", fitted / "table.csv", "--out", "out.csv", "--overwrite")
    assert [path.name for path in Path().iterdir()] == ["out.csv"]


@pytest.mark.parametrize("broken", [lambda _: "#REF!", lambda amount: 1000 * amount])
def test_predict_refuses_a_column_that_the_certificate_does_not_cover(fitted, tmp_path, broken):
    table = saved(tmp_path, as_csv(changed(records(40, seed=3), 0, broken)))
    assert "'amount'" in refused("predict", fitted / "model", table, "--out", "out.csv")


def test_an_impossible_sensitivity_is_refused_before_training(monkeypatch):
    noisy(200, 0).to_csv("t.csv", index=False)
    monkeypatch.delattr("selfbound.tool.ensembles.training.VoterSpec.fit")
    flags = ["--target", "y", "--out", "m", "--positive", "up", "--min-sensitivity", 0.999]
    assert "0.999" in refused("fit", "t.csv", *flags)


def test_the_console_tells_of_a_model_that_learned_nothing():
    table = noisy(200, 0).assign(day=range(200))
    table.assign(y=table.y.where(table.day > 150, "down")).to_csv("t.csv", index=False)
    flags = ["--target", "y", "--time", "day", "--assume-independent", "--out", "m", *FOREST]
    said = run("fit", "t.csv", *flags).err
    assert "of the class 'down'" in said and "commonest class" in said
    table[["y"]].assign(guess="up").to_csv("p.csv", index=False)
    assert "commonest class" in run("certify", "p.csv", "--target", "y").err


def test_strong_is_the_default_and_its_scores_are_those_of_python():
    table = noisy(60, 0)
    table.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--out", "m", "--jobs", 1)
    python = sb.SelfBoundingClassifier("strong", random_state=0).fit(table[["a", "b"]], table.y)
    assert sb.load("m").certificate_.bound == python.certificate_.bound
    printed = json.loads(run("predict", "m", "t.csv", "--proba", "--json").out)
    scores = np.column_stack([printed["probability_down"], printed["probability_up"]])
    assert scores == pytest.approx(python.predict_proba(table[["a", "b"]]), abs=1e-9)


def test_verify_reads_dates_as_certify_was_told():
    months = pd.date_range("2020-01-01", periods=12, freq="MS").repeat(10).strftime("%d/%m/%Y")
    noisy(120, 0)[["y"]].assign(month=months, said="up").to_csv("p.csv", index=False)
    flags = ["--target", "y", "--time", "month"]
    assert run("certify", "p.csv", *flags, "--date-order", "dmy", "--out", "c.json").status == 0
    assert run("verify", "c.json", "--data", "p.csv", "--target", "y").status == 0


def test_verify_reads_dates_whose_order_shows_only_after_line_1000():
    days = pd.to_datetime([*["2020-01-02"] * 550, *["2020-02-01"] * 550, *["2020-03-25"] * 50])
    noisy(1150, 0).assign(day=days.strftime("%d/%m/%Y")).to_csv("t.csv", index=False)
    assert run("fit", "t.csv", "--target", "y", "--time", "day", "--out", "m", *FOREST).status == 0
    assert sb.load("m").certificate_.period["last"].startswith("2020-03-25")
    assert run("verify", "m", "--data", "t.csv").status == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["verify", "m", "--target", "label"], "with --data"),
        (["verify", "m", "--decimal", "comma"], "with --data"),
        (["verify", "m", "--data", "t.csv", "--truth", "t.csv"], "of a panel"),
        (["predict", "m", "t.csv", "--long", "a", "b", "c"], "of a panel"),
        (["predict", "m", "t.csv", "--ignore", "amount"], "not how the model's own table"),
        (["predict", "m/certificate.json", "t.csv"], "Give the folder"),
        (["predict", "absent", "t.csv"], "does not exist"),
        (["monitor", "m", "t.csv", "--against", "city"], "for a certificate's file"),
    ],
)
def test_a_flag_that_does_not_apply_is_refused(fitted, words, cause):
    shutil.copytree(fitted / "model", "m")
    shutil.copy(fitted / "table.csv", "t.csv")
    assert cause in refused(*words)
