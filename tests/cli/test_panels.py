"""`selfbound certify` on judges that skip rows: the shell against Python, and the page."""

import json

import numpy as np
import pandas as pd
import pytest
from support.commands import run
from support.tables import as_csv, saved

import selfbound as sb

NAMES = ["truth", "ann", "<b>bo</b>", "cy", "idle"]
_rng = np.random.default_rng(0)
TRUTH = _rng.choice([2, 10], 400)
FULL = np.where(_rng.random((400, 4)) < [0.97, 0.7, 0.6, 1], TRUTH[:, None], 12 - TRUTH[:, None])
SILENT = _rng.random((400, 4)) < [0.2, 0.3, 0.7, 1]
VOTES = np.where(SILENT, -1, FULL)


def rows_with(marker):
    return np.column_stack([TRUTH, np.where(SILENT, marker, FULL.astype(object))]).tolist()


@pytest.fixture
def certify(tmp_path):
    def certify(*flags, rows=None, **form):
        table = saved(tmp_path, as_csv(rows or rows_with("skip"), NAMES, **form))
        return run("certify", table, "--target", "truth", *flags)

    return certify


@pytest.mark.parametrize("method", ["auto", "stacked", "dirichlet"])
def test_the_shell_gives_what_python_does_and_verifies(certify, tmp_path, method):
    flags = ["--abstain", "skip", "--learn", "--method", method, "--seed", "3"]
    certify(*flags, "--out", path := tmp_path / "c.json")
    certificate = sb.Certificate.from_json(path.read_text("utf-8"))
    expected = sb.learn(VOTES, TRUTH, method, abstain=-1, random_state=3).certificate
    assert (certificate.raw_bound, certificate.weights) == (expected.raw_bound, expected.weights)
    assert certificate.abstention == expected.abstention | {"marker": "skip"}
    assert run("verify", path, "--target", "truth", "--data", tmp_path / "table.csv").status == 0
    frame = pd.read_csv(tmp_path / "table.csv", na_values="skip")
    assert sb.verify(path, frame[NAMES[1:]], frame["truth"]).bound < certificate.raw_bound


def test_the_marker_and_its_spelling_change_no_result(certify):
    expected = certify("--abstain", "skip", "--learn", "--method", "stacked")
    assert (expected.status, "warning" in expected.err) == (0, False)
    mixed = rows_with("")[:200] + rows_with(" SKIP")[200:]
    for rows, flags in [
        (rows_with("-1.0"), ["--abstain", "-1"]),
        (rows_with("0"), ["--abstain", "0"]),
        (rows_with(""), ["--abstain", ""]),
        (rows_with("n/a"), ["--abstain", "skip", "--missing", "n/a"]),
        (mixed, ["--abstain", "skip"]),
    ]:
        outcome = certify(*flags, "--learn", "--method", "stacked", rows=rows, delimiter=";")
        assert outcome.out == expected.out


def test_each_judges_record(certify):
    lines = [line.split() for line in certify("--abstain", "skip").out.splitlines()[2:]]
    assert lines[0] == ["voter", "weight", "coverage", "error", "answers"]
    answered = ~SILENT[:, 0]
    error = np.mean(FULL[answered, 0] != TRUTH[answered])
    assert lines[1] == [
        "ann",
        "0.250",
        f"{answered.mean():.1%}",
        f"{error:.1%}",
        f"{sum(answered)}",
    ]
    assert lines[4] == ["idle", "0.250", "0.0%", "–", "0"]


def test_the_listed_classes_decide_ties_and_unanswered_rows(certify, tmp_path):
    flags = ["--abstain", "skip", "--json", "--out", path := tmp_path / "c.json"]
    certificate = json.loads(certify(*flags, "--classes", "10.0", "2", "other").out)
    predicted = np.where((VOTES == 10).sum(axis=1) >= (VOTES == 2).sum(axis=1), 10, 2)
    assert certificate["statistics"]["errors"] == np.sum(predicted != TRUTH)
    assert certificate["tie_order"] == ["10", "2", "other"]
    assert not any("sorts before" in text for text in certificate["assumptions"])
    assert run("verify", path, "--target", "truth", "--data", tmp_path / "table.csv").status == 0


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        (["--abstain", "skip", "--learn", "--method", "stacked"], None),
        (["--abstain", "skip", "--learn", "--method", "dirichlet"], None),
        (["--learn", "--method", "cb_boost"], np.column_stack([TRUTH, FULL]).tolist()),
        ([], np.column_stack([TRUTH, FULL]).tolist()),
    ],
)
def test_the_page_states_the_certificate_and_keeps_names_as_text(certify, tmp_path, flags, rows):
    outcome = certify(*flags, "--report", path := tmp_path / "report.html", rows=rows)
    page = path.read_text("utf-8")
    assert outcome.out.splitlines()[0] in page
    assert "&lt;b&gt;bo" in page and "<b>bo" not in page
    assert (f"On {SILENT.all(axis=1).sum()} rows, none did" in page) == (rows is None)
    assert "--overwrite" in certify(*flags, "--report", path, rows=rows).err


@pytest.mark.parametrize(
    ("flags", "rows", "message"),
    [
        ([], None, "--abstain"),
        ([], rows_with(""), "--abstain ''"),
        (["--abstain", "2"], None, "never a label"),
        (["--abstain", "skip", "--method", "tandem"], None, "'stacked'"),
        (["--abstain", "skip", "--method", "stacked"], None, "--learn"),
        (["--abstain", "skip", "--seed", "1"], None, "--learn"),
        (["--abstain", "skip", "--learn", "--weights", "w.csv"], None, "--weights away"),
        (["--abstain", "skip", "--classes", "2,10"], None, "spaces between"),
        (["--abstain", "skip", "--classes", "2", "10", "2.0"], None, "once"),
        (["--abstain", "skip", "--classes", "skip", "2", "10"], None, "never a label"),
        (["--out", "x", "--report", "./x"], None, "different files"),
        (["--abstain", "", "--positive", "2"], [[2, *[""] * 4], [10] * 5] * 30, "--classes"),
    ],
)
def test_refusals(certify, flags, rows, message):
    outcome = certify(*flags, rows=rows)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err
