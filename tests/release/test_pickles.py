"""What releases 0.1.0 and 0.2.0 pickled still predicts and verifies. Never regenerate these."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import selfbound as sb

PICKLES = Path(__file__).parents[1] / "fixtures" / "pickles"
RELEASES = ["0.1.0", "0.2.0"]


def unpickled(path):
    return joblib.load(path) if path.suffix == ".joblib" else pickle.loads(path.read_bytes())


def released(path):
    return json.loads(path.with_suffix(".json").read_bytes())


def rows(name, target):
    table = pd.read_csv(PICKLES / name)
    return table.drop(columns=target), table[target]


@pytest.mark.parametrize("suffix", ["pickle", "joblib"])
@pytest.mark.parametrize("name", ["0.1.0/default", "0.2.0/default", "0.2.0/strong"])
def test_a_classifier(name, suffix):
    path = PICKLES / f"{name}.{suffix}"
    clf, expected, (X, y) = unpickled(path), released(path), rows("rows.csv", "label")
    assert clf.predict(X).tolist() == expected["predict"]
    np.testing.assert_allclose(clf.predict_proba(X), expected["predict_proba"], atol=1e-6)
    assert sb.verify(clf.certificate_, X, y, model=clf).bound == pytest.approx(expected["bound"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_vote(release):
    path = PICKLES / release / "vote.pickle"
    vote, expected, (votes, y) = unpickled(path), released(path), rows("votes.csv", "truth")
    assert vote.predict(votes).tolist() == expected["predict"]
    np.testing.assert_allclose(vote.shares(votes), expected["shares"], atol=1e-9)
    assert sb.verify(vote.certificate, votes, y).bound == pytest.approx(expected["bound"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_certificate(release):
    path = PICKLES / release / "certificate.pickle"
    certificate, expected = unpickled(path), released(path)
    assert certificate == sb.Certificate.from_json(json.dumps(expected))
    verdict = sb.verify(certificate, *rows("votes.csv", "truth"))
    assert verdict.bound == pytest.approx(expected["bound"])
