"""What a user meets: fits and certificates on dependent rows, in Python and in the shell."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support.rows import noisy_rows, patients

import selfbound as sb
from selfbound.core.verification import VerificationError
from selfbound.errors import InputError
from selfbound.tool.cli import main
from selfbound.tool.ensembles.training import VoterSpec

TRAITS, TREES = list("abcd"), ExtraTreesClassifier(10)
VISITS = patients(60)


def fit(X, y, voters=TREES, groups=None, time=None, **settings):
    classifier = sb.SelfBoundingClassifier(voters, random_state=0, **settings)
    return classifier.fit(X, y, groups=groups, time=time)


def shell(*words):
    return main([str(word) for word in words])


def test_a_withheld_classifier_predicts_and_pickles_but_has_no_certificate(tmp_path):
    X = VISITS[[*TRAITS, "id"]]
    fitted = fit(X, VISITS.state, positive="sick", min_sensitivity=0.8)
    for model in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert (model.predict(X) == fitted.predict(X)).all() and model.n_certifying_rows_ > 100
        assert not hasattr(model, "certificate_")
        for ask in (
            lambda m: m.certificate_,
            lambda m: m.vote_.certificate,
            lambda m: sb.save(m, tmp_path / "m"),
        ):
            with pytest.raises(
                sb.NoCertificate, match=r"groups=X\['id'\].*assume_independent=True"
            ):
                ask(model)
    assert not list(tmp_path.iterdir())
    assert fit(X, VISITS.state, groups=X.id).certificate_.bound > 0.25


def test_the_statement_travels_with_the_sign_that_it_overrode():
    X = VISITS[TRAITS].assign(q="secret" + VISITS.id.astype(str))
    certificate = fit(X, VISITS.state, assume_independent=True).certificate_
    sign = certificate.statements["overridden_sign_of_dependence"]
    assert "'q'" in sign and "secret" not in certificate.to_json()
    assert sign in str(certificate) and sign in str(sb.verify(certificate.to_json()))
    stated = fit(*noisy_rows(), assume_independent=True).certificate_.statements
    assert stated == {"assume_independent": True}


def test_the_shell_stops_before_it_trains_and_writes_nothing(tmp_path, monkeypatch, capsys):
    VISITS.rename(columns={"id": "USUBJID"}).to_csv(table := tmp_path / "t.csv", index=False)
    words = "fit", table, "--target", "state", "--voters", "forest", "--out", tmp_path / "m"
    with monkeypatch.context() as patch:
        patch.delattr(VoterSpec, "fit")
        for more in ((), ("--ignore", "USUBJID")):
            assert shell(*words, *more) == 2
            assert "add --group USUBJID" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [table]
    assert shell(*words, "--assume-independent") == 0
    stored = json.loads((tmp_path / "m" / "certificate.json").read_text())
    assert "USUBJID" in stored["statements"]["overridden_sign_of_dependence"]


def test_groups_that_never_repeat():
    visit = VISITS.id.astype(str) + "_" + VISITS.index.astype(str)
    with pytest.raises(sb.NoCertificate, match=r"prefixes repeat.*only its prefix"):
        _ = fit(VISITS[TRAITS], VISITS.state, groups=visit).certificate_
    (X, y), model = noisy_rows(360), GaussianNB().fit(*noisy_rows(seed=1))
    with pytest.raises(sb.NoCertificate, match="prefixes repeat"):
        sb.certify_model(model, X, y, groups=visit.to_numpy())
    assert sb.certify_model(model, X, y, groups=np.arange(360)).subjects["count"] == 360


def test_a_model_from_elsewhere_is_withheld_on_more_visits_of_the_same_subjects():
    train, test = VISITS[:180], VISITS[180:]
    model = ExtraTreesClassifier(10, random_state=0).fit(train[[*TRAITS, "id"]], train.state)
    for given in (model, {"trees": model, "again": model}):
        with pytest.raises(sb.NoCertificate, match="the same 'id'"):
            sb.certify_model(given, test[[*TRAITS, "id"]], test.state, assume_unseen=True)


def test_spells_of_errors_are_withheld_naming_blocks():
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(2000, 2)), np.arange(2000)
    y = (x[:, 0] > 0) ^ np.repeat(np.arange(40) % 7 == 0, 50)
    with pytest.raises(sb.NoCertificate, match=r"successive rows.*blocks"):
        _ = fit(x, y, GaussianNB(), time=time).certificate_
    stated = fit(x, y, GaussianNB(), time=time, assume_independent=True).certificate_.statements
    assert "successive" in stated["overridden_sign_of_dependence"]
    assert fit(x, y, GaussianNB(), groups=time // 50, time=time).certificate_.bound > 0.15


def test_a_record_number_given_class_by_class():
    rng, y = np.random.default_rng(0), np.arange(600) >= 300
    X = pd.DataFrame({"record": np.arange(600), "x": rng.normal(size=600) + y})
    assert fit(X, y).certificate_.bound > 0.3 < fit(X.to_numpy(), y).certificate_.bound
    train, test = np.split(rng.permutation(600), 2)
    tree = DecisionTreeClassifier().fit(X.iloc[train], y[train])
    with pytest.raises(sb.NoCertificate, match="relies on 'record'"):
        sb.certify_model(tree, X.iloc[test], y[test], assume_unseen=True)
    frozen = fit(X.iloc[test], y[test], FrozenEstimator(tree), assume_unseen=True)
    assert not hasattr(frozen, "certificate_")


def copied(times=4, n_rows=200):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.repeat(np.arange(n_rows), times))
    return (
        rng.normal(size=(n_rows, 5)).round(4)[original],
        rng.integers(2, size=n_rows)[original],
        original,
    )


def test_exact_copies_are_certified_both_ways(tmp_path):
    X, y, original = copied()
    model = fit(X, y)
    split = model.predictor_.split
    rows = split.distinct_rows
    assert set(original[rows]).isdisjoint(original[split.voter_rows])
    assert len(set(original[rows])) == len(rows) > 40
    errors = np.sum(model.predict(X[rows]) != y[rows])
    assert model.certificate_.bound == pytest.approx(beta.ppf(0.95, errors + 1, len(rows) - errors))
    assert (
        model.certificate_.bound > 0.5 > 0.2 > fit(X, y, assume_independent=True).certificate_.bound
    )

    sb.save(model, tmp_path)
    assert sb.verify(tmp_path, X, y, model=sb.load(tmp_path)).bound > 0.5
    model.predictor_ = replace(model.predictor_, split=replace(split, distinct_rows=rows[::-1] - 1))
    with pytest.raises(VerificationError, match="distinct rows"):
        sb.verify(model.certificate_, X, y, model=model)


def test_no_certifying_row_decides_which_copies_are_held_out():
    X, y, _ = copied()
    first = fit(X, y, GaussianNB()).predictor_.split
    X[first.certifying_rows] = np.random.default_rng(1).normal(size=(len(first.certifying_rows), 5))
    second = fit(X, y, GaussianNB()).predictor_.split
    assert second.voter_rows.tolist() == first.voter_rows.tolist() and len(second.spare_rows)


def test_an_oversampled_class_gets_the_sensitivity_of_its_distinct_rows(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 4)).round(4), columns=TRAITS)
    table["y"] = 1 * (np.arange(1000) < 20)
    pd.concat([table, *[table[:20]] * 5]).sample(frac=1, random_state=0).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    words = "--target", "y", "--positive", 1, "--voters", "forest", "--json"
    assert shell("fit", path, *words, "--out", tmp_path / "m") == 0
    sensitivity = json.loads(capsys.readouterr().out)["claims"][1]
    assert sensitivity["observed"] > 0.6 and sensitivity["bound"] < 0.05
    assert shell("verify", tmp_path / "m", "--data", path) == 0


def test_copies_count_once_for_a_model_from_elsewhere_too():
    (X, y), model = noisy_rows(100), GaussianNB().fit(*noisy_rows(seed=1))
    once, X, y = sb.certify_model(model, X, y).bound, np.tile(X, (5, 1)), np.tile(y, 5)
    certificate, frozen = sb.certify_model(model, X, y), fit(X, y, FrozenEstimator(model))
    assert certificate.bound == pytest.approx(once) == frozen.certificate_.bound
    assert sb.verify(certificate, X, y, model=model).bound == pytest.approx(once)
    assert sb.verify(frozen.certificate_, X, y, model=frozen).bound == pytest.approx(once)


@pytest.mark.parametrize(
    "settings", [{"algorithm": "first_order"}, {"groups": np.arange(800) // 2}]
)
def test_copies_are_withheld_where_there_is_no_second_way(settings):
    X, y, _ = copied(times=4, n_rows=100)
    with pytest.raises(sb.NoCertificate, match="are copies"):
        _ = fit(np.repeat(X, 2, axis=0), np.repeat(y, 2), **settings).certificate_


def test_an_impossible_sensitivity_is_refused_before_training(monkeypatch):
    monkeypatch.delattr(VoterSpec, "fit")
    with pytest.raises(InputError, match="cannot certify a sensitivity"):
        fit(*noisy_rows(), positive=1, min_sensitivity=0.999)


@pytest.mark.parametrize(
    "voter", [DecisionTreeClassifier(max_depth=3), ExtraTreesClassifier(10, max_depth=3)]
)
def test_thresholds_apply_to_the_probabilities_of_ones_own_trees(voter):
    X, y = noisy_rows(1000)
    voter = voter.set_params(random_state=0).fit(*noisy_rows(seed=1))
    model = fit(X, y, FrozenEstimator(voter), positive=1, min_sensitivity=0.85)
    assert model.predict_proba(X) == pytest.approx(voter.predict_proba(X))
    assert model.certificate_.claims[2]["bound"] > 0.3


def test_voters_that_saw_one_class_are_pointed_out():
    X, y = noisy_rows()
    with pytest.warns(UserWarning, match="All the training rows are of the class 0"):
        fit(X, y * (np.arange(300) > 200), time=np.arange(300))


@pytest.mark.parametrize("voter", [LogisticRegression(), LinearSVC()])
def test_thresholds_apply_to_the_scores_of_ones_own_voter(voter, tmp_path):
    (X, y), voter = noisy_rows(1000), voter.fit(*noisy_rows(seed=1))
    screening = {"positive": 1, "min_sensitivity": 0.9}
    asked = screening | {"max_error": 0.1}
    model, alone = (
        fit(X, y, FrozenEstimator(voter), **asked),
        sb.certify_model(voter, X, y, **asked),
    )
    assert model.certificate_.claims == alone.claims and alone.claims[2]["bound"] > 0.4
    sb.save(model, tmp_path)
    assert (sb.load(tmp_path).answers(X) == model.answers(X)).all()
    sb.verify(tmp_path, X, y, model=model)
    listed = fit(X, y, [voter, GaussianNB(), DecisionTreeClassifier()], **screening)
    assert listed.certificate_.claims[2]["bound"] > 0.3
