"""What releases 0.1.0 and 0.2.0 pickled still predicts and verifies. Never regenerate these."""

import importlib.util
import json
import pickle
import pickletools
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import selfbound as sb

PICKLES = Path(__file__).parents[1] / "fixtures" / "pickles"
RELEASES = ["0.1.0", "0.2.0"]
CLASSIFIERS = ["0.1.0/default", "0.2.0/default", "0.2.0/strong"]


def released(path):
    return json.loads(path.with_suffix(".json").read_bytes())


def rows(name, target):
    table = pd.read_csv(PICKLES / name)
    return table.drop(columns=target), table[target]


def words(content):
    return {word for _, word, _ in pickletools.genops(content) if isinstance(word, str)}


@pytest.mark.parametrize("suffix", ["pickle", "joblib"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_also_when_it_is_stored_again(name, suffix, tmp_path):
    path = PICKLES / f"{name}.{suffix}"
    migrated, expected, (X, y) = sb.migrate(path), released(path), rows("rows.csv", "label")
    assert type(migrated) is sb.SelfBoundingClassifier
    assert migrated.voters == ("strong" if "strong" in name else "forest")
    again = pickle.dumps(migrated)
    assert not [word for word in words(again) if word.startswith("selfbound.tool")]
    joblib.dump(migrated, tmp_path / "again")
    for clf in (migrated, pickle.loads(again), sb.migrate(tmp_path / "again")):
        assert clf.predict(X).tolist() == expected["predict"]
        np.testing.assert_allclose(clf.predict_proba(X), expected["predict_proba"], atol=1e-6)
    assert sb.verify(clf.certificate_, X, y, model=clf).bound == pytest.approx(expected["bound"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_vote(release):
    path = PICKLES / release / "vote.pickle"
    vote, expected, (votes, y) = sb.migrate(path), released(path), rows("votes.csv", "truth")
    assert type(vote) is sb.Vote
    assert vote.predict(votes).tolist() == expected["predict"]
    np.testing.assert_allclose(vote.shares(votes), expected["shares"], atol=1e-9)
    assert sb.verify(vote.certificate, votes, y).bound == pytest.approx(expected["bound"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_certificate(release):
    path = PICKLES / release / "certificate.pickle"
    certificate, expected = sb.migrate(str(path)), released(path)
    assert certificate == sb.Certificate.from_json(json.dumps(expected))
    verdict = sb.verify(certificate, *rows("votes.csv", "truth"))
    assert verdict.bound == pytest.approx(expected["bound"])


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_voters_with_compiled_trees_under_any_release_of_scikit_learn(tmp_path):
    folder = PICKLES.with_name("model-format-2") / "compiled-trees"
    clf, (X, y) = sb.migrate(folder / "model.pickle.gz"), rows(folder.parent / "rows.csv", "label")
    sb.save(clf, tmp_path)
    for own in (clf, sb.load(tmp_path)):
        expected = released(folder / "expected")["predict_proba"]
        np.testing.assert_allclose(own.predict_proba(X), expected, atol=1e-6)
        assert "fingerprints" in str(sb.verify(own.certificate_, X, y, model=own))


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("release", RELEASES)
def test_whatever_holds_them(release):
    path = PICKLES / release / "containers.joblib"
    held, expected, (X, y) = sb.migrate(path), released(path), rows("rows.csv", "label")
    X = X.select_dtypes("number").fillna(0)
    pipeline, own = held["pipeline"], held["own voters"]
    assert held["again"][0] is pipeline[-1]
    assert held["again"][1] == pipeline[-1].certificate_
    assert pipeline.predict(X).tolist() == expected["pipeline"]
    assert own.predict(X).tolist() == expected["own voters"]
    assert "fingerprints" in str(sb.verify(own.certificate_, X[:100], y[:100], model=own))
    # Its digest covered the names of classes that are gone.
    verdict = sb.verify(held["of the pipeline"], X[100:], y[100:], model=pipeline)
    assert "Only the predictions" in str(verdict)
    verdict = sb.verify(held["of the model"], X[100:], y[100:], model=held["model"])
    assert "Only the predictions" not in str(verdict)
    unfitted = held["unfitted"]
    assert unfitted.get_params() == sb.SelfBoundingClassifier("forest", delta=0.01).get_params()
    assert not hasattr(unfitted, "classes_")


@pytest.mark.parametrize("name", ["default.pickle", "vote.pickle", "certificate.pickle"])
@pytest.mark.parametrize("release", RELEASES)
def test_plain_unpickling_names_the_remedy_also_after_a_migration(release, name):
    sb.migrate(path := PICKLES / release / name)
    for load in (joblib.load, lambda path: pickle.loads(path.read_bytes())):
        with pytest.raises(ModuleNotFoundError, match=r"sb\.migrate"):
            load(path)
    assert not [name for name in sys.modules if name.startswith("selfbound.estimator")]
    assert importlib.util.find_spec("selfbound.vote") is None


def test_what_is_no_pickle_is_refused(tmp_path):
    (tmp_path / "cut").write_bytes((PICKLES / "0.2.0/default.pickle").read_bytes()[:5000])
    for path, message in [
        (tmp_path / "cut", "Cannot open"),
        (PICKLES / "rows.csv", "Cannot open"),
        (tmp_path, "selfbound.load"),
        (tmp_path / "absent", "no file"),
        (b"content", "must be a path"),
    ]:
        with pytest.raises(ValueError, match=message):
            sb.migrate(path)
