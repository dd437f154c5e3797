"""Files that release 0.2.0 wrote still open, verify, and give what that release gave.

Never regenerate these fixtures. Each `expected.json` names its rows and any command behind it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from support.commands import run

import selfbound as sb

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(saved by scikit-learn|be repeated|did not learn from)"
)

FIXTURES = Path(__file__).parents[1] / "fixtures"
FITS = "forest strong boosting mixed mixed-strong group time by sensitivity referral"
SAVED = "compiled-trees function objects out-of-bag pipeline stacked"
MODELS = [f"fit-format-2/{name}" for name in FITS.split()]
MODELS += [f"model-format-2/{name}" for name in SAVED.split()]


def read(path):
    return json.loads(path.read_bytes())


def done(*words):
    outcome = run(*words)
    assert outcome.status == 0, outcome.err
    return outcome.out


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_released(name):
    folder = FIXTURES / name
    expected = read(folder / "expected.json")
    X = pd.read_csv(folder.parent / expected["rows"]).drop(columns="label")
    clf = sb.load(folder)
    assert clf.certificate_.bound == expected["bound"]
    assert clf.predict(X).tolist() == expected["predict"]
    np.testing.assert_allclose(clf.predict_proba(X), expected["predict_proba"], atol=1e-6)
    if "answers" in expected:
        assert clf.answers(X).tolist() == expected["answers"]


@pytest.mark.parametrize("name", MODELS)
def test_the_commands_take_a_model(name):
    folder = FIXTURES / name
    expected = read(folder / "expected.json")
    rows = folder.parent / expected["rows"]
    printed = json.loads(done("predict", folder, rows, "--json"))
    assert "yes" in printed.pop("seen", ["yes"])  # these are the rows that it was fitted on
    assert printed == expected.get("printed", {"prediction": expected["predict"]})
    verdict = json.loads(done("verify", folder / "certificate.json", "--data", rows, "--json"))
    assert verdict["verified"]
    assert verdict["bound"] == pytest.approx(read(folder / "certificate.json")["raw_bound"])


def test_a_model_whose_digest_covers_a_librarys_code_opens_when_that_changes(monkeypatch, tmp_path):
    folder, rows = FIXTURES / "model-format-2/function", FIXTURES / "model-format-2/rows.csv"
    monkeypatch.setattr(f_classif, "__defaults__", ("of another release",))
    with pytest.warns(UserWarning, match="Verify the certificate with the model"):
        sb.save(sb.load(folder), tmp_path)
    X = pd.read_csv(rows)
    y, clf = X.pop("label"), sb.load(tmp_path)
    assert clf.predict(X).tolist() == read(folder / "expected.json")["predict"]
    assert "Only the predictions" in str(sb.verify(folder / "certificate.json", X, y, model=clf))
    assert "Only the predictions" in done("verify", folder, "--data", rows, "--target", "label")
    with pytest.raises(ValueError, match="not the one that was certified"):
        sb.verify(folder.with_name("pipeline") / "certificate.json", X, y, model=clf)


@pytest.mark.parametrize("name", ["panel", "panel-learned", "score", "score-referral", "stacked"])
def test_a_certificate_verifies_against_its_rows(name):
    path = FIXTURES / "certificate-format-2" / f"{name}.json"
    expected = read(path.with_name("expected.json"))[name]
    assert read(path)["format_version"] == 2
    certificate = sb.Certificate.from_json(path.read_text("utf-8"))
    assert certificate.bound == expected["bound"]
    assert sb.verify(certificate.to_json()).certificate == certificate
    rows = path.with_name(expected["rows"])
    verdict = json.loads(done("verify", path, "--data", rows, "--target", "truth", "--json"))
    assert verdict["verified"]
    assert verdict["bound"] == pytest.approx(expected["bound"])


@pytest.mark.parametrize("name", ["sparse", "stacked", "dirichlet_draw"])
def test_a_vote_with_abstention_predicts_as_released(name):
    folder = FIXTURES / "vote-format-2"
    content, expected = read(folder / f"{name}.json"), read(folder / f"{name}.expected.json")
    votes = pd.read_csv(folder / "rows.csv")
    y = votes.pop("truth")
    vote = sb.Vote.from_dict(content)
    assert (content["format_version"], vote.abstain) == (2, "skip")
    assert vote.predict(votes).tolist() == expected["predict"]
    np.testing.assert_allclose(vote.shares(votes), expected["shares"], atol=1e-9)
    verdict = sb.verify(vote.certificate, votes, y, classes=["no", "yes"])
    assert verdict.bound == pytest.approx(expected["bound"])


@pytest.mark.parametrize("kind", ["target", "sweep"])
def test_results_open_with_the_released_figures(kind, tmp_path):
    pytest.importorskip("hydra")
    from selfbound.experiments import load_results

    folder = shutil.copytree(FIXTURES / "results-format-2" / kind, tmp_path / kind)
    released, results = pd.read_csv(folder / "results.csv"), load_results(folder)
    assert results.table["algorithm"].tolist() == released["algorithm"].tolist()
    for column in ("bound", "test_risk", "kl"):
        assert results.table[column].tolist() == pytest.approx(released[column].tolist())
    verified = [sb.verify(record["certificate"]).bound for record in results.records]
    assert verified == pytest.approx(released["bound"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["target", "sweep"])
def test_results_make_a_report(kind, tmp_path):
    pytest.importorskip("matplotlib")
    folder = shutil.copytree(FIXTURES / "results-format-2" / kind, tmp_path / kind)
    done("report", folder, "--out", tmp_path / "page")
    page = (tmp_path / "page/report.html").read_text("utf-8")
    assert "holdout" in page.lower().replace("-", "")
