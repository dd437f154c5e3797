import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support.rows import noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.tool.model_file.fingerprints import data_fingerprint, model_fingerprint
from selfbound.tool.recheck import recheck

FOREST = RandomForestClassifier(10, random_state=0)
TELLING = [
    FOREST,
    ExtraTreesClassifier(5, random_state=0),
    DecisionTreeClassifier(random_state=0),
    BaggingClassifier(max_features=4, random_state=0),
    AdaBoostClassifier(n_estimators=10, random_state=0),
    GradientBoostingClassifier(n_estimators=5, random_state=0),
    SVC(),
    KNeighborsClassifier(),
    make_pipeline(StandardScaler(), LogisticRegression()),
    VotingClassifier([("a", LogisticRegression()), ("b", FOREST)]),
    GridSearchCV(SVC(), {"C": [1]}, cv=2),
]


def rule(X):
    return (X[:, 1] > X[:, 0]).astype(int)


def upper(errors, n, delta):
    return beta.ppf(1 - delta, errors + 1, n - errors)


def test_it_covers_the_models_own_predict_and_not_the_hard_vote():
    forest = RandomForestClassifier(4, max_depth=2, random_state=0).fit(*noisy_rows(seed=1))
    X, y = noisy_rows()
    certificate = sb.certify_model(forest, X, y)
    assert certificate.covers == "model"
    assert certificate.bound == pytest.approx(upper(np.sum(forest.predict(X) != y), 300, 0.05))
    assert certificate.bound != sb.certify(sb.voter_predictions(forest, X), y).bound


def test_class_bounds_share_delta_and_count_unknown_classes_as_errors():
    X, y = noisy_rows(n_classes=3)
    certificate = sb.certify_model(rule, X, y, 0.06, per_class=True)
    wrong = rule(X) != y
    assert certificate.bound == pytest.approx(upper(wrong.sum(), 300, 0.03))
    expected = [upper(wrong[y == k].sum(), np.sum(y == k), 0.01) for k in (0, 1)]
    assert [entry["bound"] for entry in certificate.class_bounds] == pytest.approx([*expected, 1])
    assert sum(certificate.delta_split.values()) == pytest.approx(0.06)
    assert sb.verify(certificate.to_json(), X, y, model=rule).bound <= certificate.raw_bound


@pytest.mark.parametrize("model", TELLING)
def test_training_rows_are_refused_in_any_order_and_fresh_rows_are_not(model):
    X, y = noisy_rows()
    model = clone(model).fit(X, y)
    for given, rows in ((model, slice(None)), (model.predict, slice(None, None, -1))):
        with pytest.raises(InputError, match="seem to have trained"):
            sb.certify_model(given, X[rows], y[rows])
    assert sb.certify_model(model, X, y, assume_unseen=True).statements.keys() == {
        "assume_unseen",
        "overridden_sign_of_training",
    }
    assert sb.certify_model(model, *noisy_rows(seed=1)).statements == {}


def test_a_forest_knows_its_rows_among_fresh_ones():
    X, y = noisy_rows(800)
    with pytest.raises(InputError, match="halfway"):
        sb.certify_model(clone(FOREST).fit(X[:500], y[:500]), X[150:], y[150:])


@pytest.mark.parametrize("model", [FOREST, *TELLING[1:3], SVC(), KNeighborsClassifier()])
def test_fresh_rows_that_repeat_training_rows_or_are_all_right_pass(model):
    rng = np.random.default_rng(0)
    for noise in (0, 0, 0.2, 0.2):
        X = rng.integers(3, size=(600, 4))
        y = (X[:, 0] > 0) ^ (rng.random(600) < noise)
        fitted = clone(model).fit(X[:300], y[:300])
        assert sb.certify_model(fitted, X[300:], y[300:]).bound < 0.1 + 2 * noise


def test_the_classifier_is_refused_its_own_rows():
    X, y = noisy_rows()
    clf = sb.SelfBoundingClassifier(FOREST, random_state=0).fit(X, y)
    with pytest.raises(InputError, match="seem to have trained"):
        sb.certify_model(clf, X, y)
    assert recheck(sb.certify_model(clf, *noisy_rows(seed=1)), clf, *noisy_rows(seed=1))


def test_careless_calls_are_refused():
    X, y = noisy_rows()
    random = DummyClassifier(strategy="uniform", random_state=0).fit(X, y)
    for model, rows, labels, message in [
        (rule, X[:0], y[:0], "no rows"),
        (rule, X, y[1:], "one label for each row"),
        (rule, X, np.where(y, np.nan, 0), "missing"),
        (rule, X, X[:, 0], "scores"),
        (rule, X, y.astype(str), "mix"),
        (rule, X, y + 5, "Code both the same"),
        (rule, 5, y, "X must be"),
        ("forest", X, y, "or a function"),
        (lambda X: X[:, 0], X, y, "scores"),
        (lambda X: rule(X) / 2, X, y, "scores"),
        (lambda X: X[:, :2], X, y, "one label for each row"),
        (lambda X: rule(X)[:5], X, y, "has 5"),
        (lambda X: np.full(len(X), np.nan), X, y, "missing"),
        (random, X, y, "random or looks across"),
        (lambda X: X[:, 1] >= np.sort(X[:, 1])[-50], X, y, "random or looks across"),
    ]:
        with pytest.raises(InputError, match=message):
            sb.certify_model(model, rows, labels)
    for delta in (0, 1, 5):
        with pytest.raises(InputError, match="delta"):
            sb.certify_model(rule, X, y, delta)


def test_one_row_and_a_tiny_delta_give_true_answers():
    X, y = noisy_rows()
    assert sb.certify_model(rule, X[:1], rule(X[:1])).bound == pytest.approx(0.95)
    assert 0.9 < sb.certify_model(rule, X, y, 1e-300, per_class=True).bound <= 1


def refusal(*given):
    with pytest.raises(InputError) as caught:
        recheck(*given)
    return str(caught.value)


def test_recheck_notices_another_model_other_rows_and_a_changed_count():
    (X, y), train = noisy_rows(), noisy_rows(seed=1)
    model = LogisticRegression().fit(*train)
    certificate = sb.certify_model(model, X, y, per_class=True)
    assert recheck(certificate, model, X, y)
    assert "model is not" in refusal(certificate, LogisticRegression(C=1.001).fit(*train), X, y)
    assert "rows are not" in refusal(certificate, model, X[::-1], y[::-1])
    assert "states 1 errors" in refusal(replace(certificate, statistics={"errors": 1}), model, X, y)


def test_recheck_of_a_classifier_notices_the_same():
    X, y = noisy_rows()
    clf, other = (sb.SelfBoundingClassifier(FOREST, random_state=s).fit(X, y) for s in (0, 1))
    certificate = clf.certificate_
    forged = replace(certificate, statistics=certificate.statistics | {"errors": 1})
    assert recheck(certificate, clf, X, y)
    assert "model is not" in refusal(certificate, other, X, y)
    assert "rows are not" in refusal(certificate, clf, X + 1e-9, y)
    assert "states 1 errors" in refusal(forged, clf, X, y)


@pytest.mark.parametrize("model", [*TELLING[:8], HistGradientBoostingClassifier(max_iter=2)])
def test_a_models_fingerprint_survives_use_and_pickling_but_not_refitting(model):
    X, y = noisy_rows(60)
    model = clone(model).fit(X, y)
    before = model_fingerprint(model)
    model.predict(X)
    assert model_fingerprint(pickle.loads(pickle.dumps(model))) == before
    assert model_fingerprint(model.fit(X + 1, y)) != before


def test_the_data_fingerprint_follows_values_not_containers():
    rows, y = [[1, "a"], [2.5, None]], np.array([0, 1])
    fingerprint = data_fingerprint(rows, y)
    assert data_fingerprint(pd.DataFrame(rows), y.astype(float)) == fingerprint
    assert data_fingerprint([[1, "a"], [2.5, "None"]], y) != fingerprint
    assert data_fingerprint(rows, y[::-1]) != fingerprint
