"""Voters that were built, fitted or saved in other ways than ours."""

import pickle
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from scipy.stats import loguniform
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import Birch
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    ShuffleSplit,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.parallel import Parallel
from support.rows import noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.tool.ensembles import out_of_bag
from selfbound.tool.model_file import objects

pytestmark = pytest.mark.filterwarnings("ignore:.*(holds training rows|Maximum iterations)")

LINEAR = LogisticRegression()
Boost = HistGradientBoostingClassifier


def fit(voters, X, y, seed=0, **settings):
    return sb.SelfBoundingClassifier(voters, random_state=seed, **settings).fit(X, y)


def cities():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"city": rng.choice(list("abc"), 300), "x": rng.normal(size=300)})
    return table, table.city == "b"


@pytest.mark.parametrize("labels", [["no", "yes", "maybe"], [1, 2, 3], [0, 2, 1]])
def test_prefit_members_are_read_by_their_own_classes(labels, tmp_path):
    X, side = noisy_rows(900, n_classes=3)
    y = np.array(labels)[side]
    old = [DecisionTreeClassifier(max_depth=k).fit(X[:300], y[:300]) for k in (2, 3)]
    truth = np.column_stack([tree.predict(X[600:]) for tree in old])
    frozen = [(f"t{k}", FrozenEstimator(tree)) for k, tree in enumerate(old)]
    middle = np.arange(300, 600)
    for model, rows in [
        (StackingClassifier(list(zip("ab", old, strict=True)), cv="prefit"), middle),
        (VotingClassifier(frozen, voting="soft"), middle[side[middle] < 2]),
        (VotingClassifier([*frozen, ("new", GaussianNB())], voting="soft"), middle),
    ]:
        votes = sb.voter_predictions(model.fit(X[rows], y[rows]), X[600:])
        assert (votes[:, :2] == truth).all()
        classifier = fit(FrozenEstimator(model), X[600:], y[600:])
        sb.save(classifier, tmp_path, overwrite=True)
        assert (sb.voter_predictions(sb.load(tmp_path), X[600:]) == votes).all()
    assert (votes[:, 2] == GaussianNB().fit(X[middle], y[middle]).predict(X[600:])).all()


def test_prefit_members_that_a_new_fit_would_lose_name_the_remedy():
    stack = StackingClassifier([("a", GaussianNB().fit(*noisy_rows(seed=1)))], cv="prefit")
    with pytest.raises(InputError, match="FrozenEstimator"):
        fit(stack, *noisy_rows())


@pytest.mark.parametrize("labels", [[0, 1, 3, 2], [0, 2, 2, 1], ["x", "y", "z", "rare"]])
def test_xgboost_copes_with_a_class_that_the_split_drops(labels):
    xgboost = pytest.importorskip("xgboost")
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.array(labels)[np.digitize(X[:, 0], [-0.5, 0.5])]
    y[fit(GaussianNB(), X, y).certifying_rows_[:2]] = labels[3]
    booster = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, objective="multi:softprob")
    for voters in (booster, [booster, clone(booster), GaussianNB()], make_pipeline(booster)):
        assert fit(voters, X, y).score(X, y) > 0.95


def test_a_reloaded_model_verifies_and_says_what_could_be_compared(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    (X, y), train = noisy_rows(), noisy_rows(seed=1)
    booster, again = xgboost.XGBClassifier(n_estimators=3, n_jobs=1), xgboost.XGBClassifier()
    booster.fit(*train).save_model(tmp_path / "m.json")
    again.load_model(tmp_path / "m.json")
    certificate = sb.certify_model(booster, X, y)
    assert "Only the predictions" in str(sb.verify(certificate, X, y, model=again))
    assert "Only the predictions" not in str(sb.verify(certificate, X, y, model=booster))
    with pytest.raises(ValueError, match="not those that were certified"):
        sb.verify(certificate, X, y, model=clone(booster).fit(*noisy_rows(seed=2)))


def test_gradient_boosting_keeps_its_fingerprint_through_joblib(tmp_path):
    X, y = noisy_rows()
    joblib.dump(fit(GradientBoostingClassifier(n_estimators=3), X, y), tmp_path / "m")
    again = joblib.load(tmp_path / "m")
    assert "Only the predictions" not in str(sb.verify(again.certificate_, X, y, model=again))


def test_a_text_model_verifies_after_it_was_reloaded_and_used(tmp_path):
    y = np.arange(200) % 2
    texts = [f"the {['good', 'bad'][label]} case{row}" for row, label in enumerate(y)]
    # The copy of a list has another address, as anything has in another process.
    reader = make_pipeline(CountVectorizer(stop_words=["the"]), LINEAR)
    for voters in (reader, [reader]):
        classifier = fit(voters, texts, y)
        sb.save(classifier, tmp_path, overwrite=True)
        for again in (sb.load(tmp_path), pickle.loads(pickle.dumps(classifier))):
            assert again.score(texts, y) == 1
            assert "fingerprints" in str(sb.verify(again.certificate_, texts, y, model=again))
    model = clone(reader).fit(texts[:50], y[:50])
    certificate, again = sb.certify_model(model, texts[50:], y[50:]), pickle.dumps(model)
    assert sb.verify(certificate, texts[50:], y[50:], model=pickle.loads(again)).bound < 0.1


def test_class_weights_never_go_to_other_classes():
    X, y = noisy_rows()
    with pytest.raises(ValueError, match="class"):
        fit(LogisticRegression(class_weight={0: 1, 1: 9}), X, y + 5)


def test_a_warm_started_bagging_is_certified_on_fresh_rows_and_out_of_bag():
    X, y = noisy_rows()
    grown = BaggingClassifier(None, 4, max_features=5, warm_start=True, random_state=0).fit(X, y)
    grown.set_params(n_estimators=7).fit(X, y)
    assert sb.certify_model(grown, *noisy_rows(seed=1)).bound < 0.35
    with pytest.raises(InputError, match="seem to have trained"):
        sb.certify_model(grown, X, y)
    at_once = clone(grown).set_params(warm_start=False).fit(X, y)
    first, second = (
        fit(FrozenEstimator(model), X, y, out_of_bag=True, algorithm="first_order").certificate_
        for model in (grown, at_once)
    )
    assert first.raw_bound == second.raw_bound
    with pytest.raises(InputError, match="random_state"):
        fit(FrozenEstimator(grown.set_params(random_state=None)), X, y, out_of_bag=True)


@pytest.mark.parametrize(
    "forest", [ExtraTreesClassifier(4, bootstrap=True), BaggingClassifier(ExtraTreeClassifier(), 4)]
)
def test_random_splitters_that_see_all_gaps_are_refused_out_of_bag(forest, monkeypatch):
    monkeypatch.setattr(out_of_bag, "random_splits_see_all_gaps", lambda: True)
    X, y = noisy_rows()
    settings = {"out_of_bag": True, "algorithm": "first_order"}
    assert fit(forest, X, y, **settings).n_voter_rows_ == 300
    X[5, 2] = np.nan
    assert fit(RandomForestClassifier(4), X, y, **settings).n_voter_rows_ == 300
    for voters in (forest, FrozenEstimator(clone(forest).fit(X, y))):
        with pytest.raises(InputError, match="gaps outside its bag"):
            fit(voters, X, y, **settings)


def test_whether_they_do_is_found_out_by_trying():
    X, y = noisy_rows()
    forest = ExtraTreesClassifier(1, bootstrap=True, random_state=0).fit(X, y)
    before = forest[0].tree_.threshold
    X[out_of_bag.out_of_bag_mask(forest, len(y))[:, 0]] = np.nan
    changed = not np.array_equal(forest.fit(X, y)[0].tree_.threshold, before)
    assert out_of_bag.random_splits_see_all_gaps() == changed


@pytest.mark.parametrize(
    "settings",
    [{"categorical_features": ["city"]}, {"categorical_features": [0], "monotonic_cst": {"x": 1}}],
)
def test_a_voter_that_points_at_columns_gets_them(settings):
    table, y = cities()
    for voters in (Boost(max_iter=20, **settings), [Boost(max_iter=20, **settings), LINEAR]):
        assert fit(voters, table, y).score(table, y) == 1


def test_or_else_the_remedy_is_named():
    table, y = cities()
    with pytest.raises(InputError, match="pipeline"):
        fit(Boost(monotonic_cst={"x": 1}), table, y)


FRAME = pd.DataFrame(noisy_rows(200)[0], columns=list("abcdef"))


@pytest.mark.parametrize(
    "voter",
    [
        GridSearchCV(LINEAR, {"C": [1, 2]}, scoring="f1", cv=ShuffleSplit(2)),
        make_pipeline(StandardScaler(), RandomizedSearchCV(LINEAR, {"C": loguniform(1, 9)}, cv=2)),
        TunedThresholdClassifierCV(LINEAR, cv=2),
        CalibratedClassifierCV(LINEAR, cv=2),
        CalibratedClassifierCV(LINEAR, cv=2, method="isotonic"),
        GradientBoostingClassifier(n_estimators=2),
        SGDClassifier(),
        MLPClassifier(3, max_iter=2),
        make_pipeline(SelectKBest(k=2), SplineTransformer(), LINEAR),
        make_pipeline(make_column_transformer((StandardScaler(), FRAME.columns[:3])), LINEAR),
        make_pipeline(make_column_transformer(("passthrough", FRAME.dtypes != "O")), LINEAR),
        make_pipeline(Boost(max_iter=5, categorical_features=["f"])),
        GaussianProcessClassifier(),
        KNeighborsClassifier(p=3),
    ],
)
def test_ordinary_voters_are_saved_and_predict_as_they_do_alone(voter, tmp_path):
    X, y = FRAME.assign(f=(FRAME.f > 0) * 1), noisy_rows(200)[1]
    voter = clone(voter).fit(X[:100], y[:100])
    classifier = fit([FrozenEstimator(voter)], X[100:], y[100:])
    sb.save(classifier, tmp_path)
    assert (sb.load(tmp_path).predict(X) == voter.predict(X)).all()


@pytest.mark.parametrize("kind", ["text", sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("voter", [SVC(), KNeighborsClassifier()])
def test_voters_that_keep_sparse_rows_are_saved_and_say_what_they_keep(voter, kind, tmp_path):
    X, y = noisy_rows(100)
    if kind == "text":
        X = [f"word{label} thing{row}" for row, label in enumerate(y)]
        clf = fit(make_pipeline(TfidfVectorizer(), voter), X, y)
    else:
        clf = fit(voter, X := kind(X.clip(0)), y)
    with pytest.warns(UserWarning, match=f"holds training rows.* {type(voter).__name__}"):
        sb.save(clf, tmp_path)
    loaded = sb.load(tmp_path)
    assert (loaded.predict(X) == clf.predict(X)).all()
    assert "fingerprints" in str(sb.verify(loaded.certificate_, X, y, model=loaded))


def test_a_parameter_that_is_newer_than_a_voter_takes_its_default():
    X, y = noisy_rows()
    clf = fit([KNeighborsClassifier()], X, y)
    expected, older = clf.predict(X), pickle.loads(pickle.dumps(clf))
    del older.predictor_.panel.groups[0].members[0].weights
    before = older.predictor_.fingerprint()
    assert (older.predict(X) == expected).all()
    assert older.predictor_.fingerprint() == before


def test_a_fingerprint_is_of_content_and_not_of_the_names_of_classes():
    class Renamed(GaussianNB):
        pass

    X, y = noisy_rows()
    certificate = sb.certify_model(GaussianNB().fit(X[:99], y[:99]), X[99:], y[99:])
    renamed = sb.certify_model(Renamed().fit(X[:99], y[:99]), X[99:], y[99:])
    assert renamed.fingerprints == certificate.fingerprints


def test_a_librarys_function_counts_by_its_name_and_not_its_code(monkeypatch, tmp_path):
    X, y = noisy_rows(100)
    sb.save(fit(make_pipeline(SelectKBest(k=2), LINEAR), X, y), tmp_path)
    monkeypatch.setattr(f_classif, "__defaults__", ("of another release",))
    loaded = sb.load(tmp_path)
    assert "Only the predictions" not in str(sb.verify(loaded.certificate_, X, y, model=loaded))
    loaded.predictor_.panel.groups[0].steps[0].score_func = chi2
    with pytest.raises(ValueError, match="not the one that was certified"):
        sb.verify(loaded.certificate_, X, y, model=loaded)


def test_a_part_that_cannot_be_saved_is_named(tmp_path):
    classifier = fit([make_pipeline(Birch(threshold=2), LINEAR)], *noisy_rows())
    with pytest.raises(InputError, match="cannot store Birch"):
        sb.save(classifier, tmp_path)


@pytest.mark.parametrize(
    "part",
    [
        loguniform(1, 2),
        FunctionTransformer(partial(np.mean, axis=0)),
        FunctionTransformer(dump_svmlight_file),
        FunctionTransformer(cross_val_score),
        Parallel,
        sparse.save_npz,
    ],
)
def test_what_could_do_more_than_compute_is_not_loaded(part):
    with pytest.raises(InputError, match="never loads"):
        objects.loads(skops.io.dumps([part]))
