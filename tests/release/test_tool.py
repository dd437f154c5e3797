"""A program written against the manual of release 0.1.0: the estimator, the commands, tables.

Change it only by an upgrade step that the changelog gives.
"""

import gzip
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support.commands import run
from support.rows import mixed_table, noisy_rows
from support.tables import HEADER, as_csv, changed, records, saved

import selfbound as sb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

(X, Y), OLD = noisy_rows(200), noisy_rows(200, seed=1)
FOREST = ensemble.RandomForestClassifier(5, random_state=0)
FITTED = clone(FOREST).fit(*OLD)
MEMBERS = [("tree", DecisionTreeClassifier(max_depth=2)), ("bayes", GaussianNB())]
ROWS = records()
LABELS = [row[3] for row in ROWS]


def test_parameters_and_attributes():
    table, labels = mixed_table(200)
    clf = sb.SelfBoundingClassifier(
        FOREST,
        "lacasse",
        0.1,
        3,
        certify_size=0.4,
        out_of_bag=False,
        assume_unseen=False,
        options={"solver": "auto"},
        n_jobs=1,
    )
    clf = clone(clf).set_params(certify_size=80).fit(X=table, y=labels)
    assert (clf.algorithm_, clf.certificate_.delta, clf.n_features_in_) == ("lacasse", 0.1, 7)
    assert (clf.n_voter_rows_, clf.n_certifying_rows_, len(clf.certifying_rows_)) == (120, 80, 80)
    assert len(clf.weights_) == len(clf.voter_names_) == len(clf.vote_.weights) == 5
    assert (clf.classes_.tolist(), list(clf.feature_names_in_)) == (["no", "yes"], list(table))
    assert set(clf.certificate_.fingerprints) == {"data", "model", "votes", "labels"}
    assert (clf.classes_[clf.predict_proba(table).argmax(axis=1)] == clf.predict(table)).all()
    assert pickle.loads(pickle.dumps(clf)).score(table, labels) == clf.score(table, labels) > 0.8


@pytest.mark.parametrize(
    ("voters", "n_voters"),
    [
        (None, 1),
        ("forest", 100),
        (FOREST, 5),
        (ensemble.ExtraTreesClassifier(3), 3),
        (ensemble.BaggingClassifier(n_estimators=3), 3),
        (ensemble.AdaBoostClassifier(n_estimators=3), 3),
        (ensemble.VotingClassifier(MEMBERS), 2),
        (ensemble.StackingClassifier(MEMBERS), 2),
        (make_pipeline(StandardScaler(), FOREST), 5),
        ([FOREST, GaussianNB()], 2),
        (GaussianNB(), 1),
        (FrozenEstimator(FITTED), 5),
        ([FrozenEstimator(FITTED), GaussianNB()], 2),
    ],
)
def test_kinds_of_voters(voters, n_voters):
    clf = sb.SelfBoundingClassifier(voters=voters, algorithm="auto", random_state=0).fit(X, Y)
    certificate = clf.certificate_
    assert sb.voter_predictions(clf, X).shape == (200, n_voters)
    assert certificate.spent in certificate.delta_split
    assert certificate.raw_bound <= min(certificate.alternatives.values(), default=1)


def test_other_containers_and_out_of_bag():
    for rows, labels in [(sparse.csr_array(X), Y > 0), (X.tolist(), Y.astype(str).tolist())]:
        assert sb.SelfBoundingClassifier(FOREST).fit(rows, labels).score(rows, labels) > 0.7
    bagged = sb.SelfBoundingClassifier(FrozenEstimator(FITTED), out_of_bag=True).fit(*OLD)
    assert bagged.n_certifying_rows_ == 200


def test_functions():
    certificate = sb.certify_model(model=FITTED, X=X, y=Y, delta=0.1, per_class=True)
    assert {"label", "errors", "n_samples", "bound"} <= set(certificate.class_bounds[1])
    assert sb.verify(certificate, X, Y, model=FITTED).bound == pytest.approx(certificate.bound)
    assert sb.certify_model(lambda rows: rows[:, 1] > rows[:, 0], X, Y).bound < 0.3
    with pytest.raises(ValueError, match="trained"):
        sb.certify_model(FITTED, *OLD)
    assert sb.certify_model(FITTED, *OLD, assume_unseen=True).statements["assume_unseen"]
    assert sb.voter_predictions(ensemble=[FITTED], X=X).shape == (200, 1)
    assert sb.rows_needed(target=0.05, expected_error=0.03, delta=0.05, chance=0.8) == 694


def test_saving(tmp_path):
    clf = sb.SelfBoundingClassifier(FOREST).fit(X, Y)
    sb.save(clf, tmp_path)
    sb.save(classifier=clf, folder=str(tmp_path), overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {"model.npz", "certificate.json"}
    loaded = sb.load(folder=tmp_path)
    assert sb.verify(loaded.certificate_, X, Y, model=loaded).certificate == clf.certificate_
    assert loaded.set_params(voters=GaussianNB()).fit(X, Y).voter_names_ == ["GaussianNB"]


def done(*words):
    outcome = run(*words)
    assert outcome.status == 0, outcome.err
    return outcome.out


def test_fit_predict_and_verify(tmp_path):
    table, model, out = saved(tmp_path, as_csv(ROWS)), tmp_path / "m", tmp_path / "p.csv"
    flags = ["--delta", 0.1, "--seed", 2, "--algorithm", "tandem", "--jobs", 1, "--overwrite"]
    printed = json.loads(done("fit", table, "--target", "label", "--out", model, "--json", *flags))
    assert (printed["method"], printed["delta"], printed["vacuous"]) == ("tandem", 0.1, False)
    files = {path.name for path in model.iterdir()}
    assert files == {"model.npz", "certificate.json", "table.json", "report.html"}
    done("predict", model, table, "--copy", "city", "--out", out, "--overwrite")
    copied = {"city": [row[2] for row in ROWS], "prediction": LABELS}
    assert pd.read_csv(out).drop(columns="seen").to_dict("list") == copied
    assert json.loads(done("predict", model, table, "--json"))["prediction"] == LABELS
    features = pd.read_csv(table).drop(columns="label")
    assert sb.load(model).predict(features).tolist() == LABELS
    assert sb.load(model).predict(features.to_numpy()).tolist() == LABELS
    moved = (model / "certificate.json").replace(tmp_path / "c.json")
    verdict = json.loads(done("verify", moved, "--data", table, "--model", model, "--json"))
    assert set(verdict) >= {"verified", "bound", "checked"}
    assert (
        run("verify", moved, "--model", model, "--data", saved(tmp_path, as_csv(ROWS[1:]))).status
        == 1
    )
    assert run("fit", table, "--target", "none", "--out", tmp_path / "n").status == 2


def test_certify(tmp_path):
    votes = saved(tmp_path, as_csv([[y, y, "no"] for y in LABELS], ["truth", "a", "b"]))
    weights, out = saved(tmp_path, "voter,weight\nb,1\na,3\n", "w.csv"), tmp_path / "c.json"
    flags = ["--weights", weights, "--weights-fixed", "--method", "holdout", "--delta", 0.1]
    done("certify", votes, "--target", "truth", "--out", out, "--overwrite", "--json", *flags)
    certificate = json.loads(out.read_bytes())
    assert (certificate["parameters"]["voters"], certificate["weights"]) == (
        ["a", "b"],
        [0.75, 0.25],
    )
    assert "Verified" in done("verify", out, "--data", votes, "--target", "truth")


def workbook():
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        for name, rows in {"old": records(seed=1), "new": ROWS}.items():
            pd.DataFrame(rows, columns=HEADER).to_excel(book, sheet_name=name, index=False)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "reading", "learning"),
    [
        (as_csv(ROWS).encode("cp850"), "--encoding cp850", ""),
        (as_csv(ROWS).encode("utf-32"), "", "--ignore count"),
        (as_csv(ROWS, delimiter=":"), "--separator :", "--text count"),
        (gzip.compress(as_csv(ROWS, delimiter="\t").encode()), "--separator tab", ""),
        (workbook(), "--sheet new", ""),
        (pd.DataFrame(ROWS, columns=HEADER).to_parquet(), "", "--spellings keep"),
        ("a,b,c,d\n" + as_csv(ROWS), "--header-row 2", ""),
        (as_csv(ROWS, None), "--no-header", "--target 4"),
        (as_csv(changed(ROWS, 1, lambda n: "1.234"), delimiter=";"), "--decimal point", ""),
        (as_csv(changed(ROWS, 1, lambda n: n if n % 20 else "gone")), "--missing gone", ""),
        (as_csv(changed(ROWS, 1, lambda n: "01/02/2024")), "--date-order dmy", "--keep count"),
        (as_csv(ROWS).replace("yes", "YES", 1), "", "--spellings merge"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "table",
)
def test_reading_flags(tmp_path, content, reading, learning):
    table, model, flags = saved(tmp_path, content), tmp_path / "m", reading.split()
    done("fit", table, "--target", "label", "--out", model, "--jobs", 1, *flags, *learning.split())
    predicted = json.loads(done("predict", model, table, "--json", *flags))["prediction"]
    assert np.mean(np.array(predicted) == LABELS) > 0.85
    assert "Verified" in done("verify", model, "--data", table, *flags)
