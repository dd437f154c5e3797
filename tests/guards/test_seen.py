"""Training rows are known again, and batches are noticed, whatever holds the model."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support.rows import mixed_table, noisy_rows, patients

import selfbound as sb
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.guards.row_hashes import row_hashes

FOREST = RandomForestClassifier(8, random_state=0)
TURNED = make_pipeline(PCA(4), FOREST)
WRAPPED = [
    CalibratedClassifierCV(FOREST, cv=3),
    FixedThresholdClassifier(FOREST, threshold=0.4),
    TunedThresholdClassifierCV(FOREST, cv=2),
    OneVsRestClassifier(FOREST),
    OneVsOneClassifier(TURNED),
    SelfTrainingClassifier(FOREST),
    RFE(FOREST, n_features_to_select=4),
    BaggingClassifier(TURNED, 2, max_features=5, random_state=0),
    BaggingClassifier(KNeighborsClassifier(1), 3, max_features=4, random_state=0),
    GridSearchCV(OneVsRestClassifier(CalibratedClassifierCV(TURNED, cv=2)), {}, cv=2),
    StackingClassifier([("deep", FixedThresholdClassifier(TURNED))], cv=2),
    VotingClassifier([("a", DecisionTreeClassifier()), ("b", DecisionTreeClassifier(max_depth=1))]),
    make_pipeline(SelectFromModel(FOREST), LogisticRegression()),
    make_pipeline(make_column_transformer((StandardScaler(), [0, 1, 3, 4])), GaussianNB()),
    LabelSpreading(gamma=2),
    FixedThresholdClassifier(HistGradientBoostingClassifier(max_iter=30, min_samples_leaf=5)),
]


def refused(*arguments, match="seem to have trained"):
    with pytest.raises(InputError, match=match):
        sb.certify_model(*arguments)


@pytest.mark.parametrize("model", WRAPPED, ids=lambda model: type(model).__name__)
def test_training_rows_are_refused_at_any_depth_and_fresh_rows_are_not(model):
    X, y = noisy_rows()
    model = clone(model).fit(X, y + 1)
    before = pickle.dumps(model)
    refused(model, X[::-1], y[::-1] + 1)
    for seed in (1, 2):
        fresh, labels = noisy_rows(seed=seed)
        assert sb.certify_model(model, fresh, labels + 1).statements == {}
    assert len(pickle.dumps(model)) <= len(before) + 500


class Service:
    def __init__(self, models):
        self.models = models

    def predict(self, X):
        return self.models["live"].predict(np.tanh(X[:, :4]))


def test_functions_and_a_users_own_classes_are_looked_into():
    (X, y), fresh = noisy_rows(), noisy_rows(seed=1)
    forest, squashed = clone(FOREST).fit(X, y), clone(FOREST).fit(np.tanh(X[:, :4]), y)
    regressor = RandomForestRegressor(8, random_state=0).fit(X, y)
    for model in (
        Service({"live": squashed, "retired": clone(FOREST).fit(*fresh)}),
        lambda X: forest.predict_proba(X)[:, 1] > 0.4,
        lambda X: np.concatenate([forest.predict(part) for part in np.array_split(X, 3)]),
        partial(lambda model, X: model.predict(X) > 0.5, regressor),
    ):
        refused(model, X, y)
        assert sb.certify_model(model, *fresh).bound < 0.4


def test_a_fitted_template_that_was_cloned_is_no_sign():
    X, y = noisy_rows(600)
    model = CalibratedClassifierCV(clone(FOREST).fit(X, y), cv=2).fit(X[:300], y[:300])
    assert sb.certify_model(model, X[300:], y[300:]).statements == {}


def test_frozen_parts_of_voters_refuse_their_rows_and_the_other_parts_do_not():
    X, y = noisy_rows()
    forest = clone(FOREST).fit(X, y)
    for voters in (
        CalibratedClassifierCV(FrozenEstimator(forest)),
        VotingClassifier([("old", FrozenEstimator(forest)), ("new", FOREST)]),
        make_pipeline(FunctionTransformer(lambda X: forest.predict_proba(X)), SVC()),
    ):
        classifier = sb.SelfBoundingClassifier(voters, random_state=0)
        with pytest.raises(InputError, match="seem to have trained"):
            classifier.fit(X, y)
        assert classifier.fit(*noisy_rows(seed=1)).certificate_.bound < 0.4


@pytest.mark.parametrize("voters", [FOREST, LogisticRegression()])
def test_our_classifier_is_refused_a_part_of_its_rows_however_it_is_held(voters):
    (X, y), (fresh, labels) = noisy_rows(), noisy_rows(seed=1)
    ours = sb.SelfBoundingClassifier(voters, random_state=0).fit(X, y)
    piped = make_pipeline(MinMaxScaler(), clone(ours)).fit(X, y)
    for model in (ours, ours.predict, FrozenEstimator(ours), piped):
        refused(model, X[:40], y[:40])
        refused(model, np.vstack([fresh[:100], X[:100]]), np.append(labels[:100], y[:100]))
        assert sb.certify_model(model, fresh, labels).statements == {}
    with pytest.raises(InputError, match="seem to have trained"):
        sb.SelfBoundingClassifier([FrozenEstimator(ours)]).fit(X[:100], y[:100])


def test_a_saved_copy_of_a_frozen_forest_still_knows_the_forests_rows(tmp_path):
    X, y = noisy_rows()
    frozen = FrozenEstimator(clone(FOREST).fit(X, y))
    sb.save(sb.SelfBoundingClassifier(frozen).fit(*noisy_rows(seed=1)), tmp_path)
    refused(sb.load(tmp_path), X[50:], y[50:])
    assert sb.certify_model(sb.load(tmp_path), *noisy_rows(seed=2)).statements == {}


def test_our_classifier_knows_rows_with_text_and_accepts_its_certifying_rows():
    table, y = mixed_table()
    ours = sb.SelfBoundingClassifier(FOREST, "holdout", random_state=0).fit(table, y)
    refused(ours, table[100:160], y[100:160])
    rows = ours.certifying_rows_
    assert sb.certify_model(ours, table.iloc[rows], y[rows]).bound == ours.certificate_.bound


@pytest.mark.parametrize("n_values", [2, 3, 4, 6])
def test_fresh_rows_may_repeat_the_classifiers_rows(n_values):
    X = np.random.default_rng(n_values).integers(n_values, size=(3300, 5))
    y = X[:, 0] > 0
    ours = sb.SelfBoundingClassifier(GaussianNB(), random_state=0).fit(X[:300], y[:300])
    assert sb.certify_model(ours, X[300:], y[300:]).statements == {}


def test_a_rows_hash_follows_its_values_and_is_pinned():
    X = np.array([[0, 1.5, -0.0], [2, np.nan, 3]])
    for held in (X.astype("f4"), X.tolist(), pd.DataFrame(X), sparse.csc_array(X)):
        assert row_hashes(held).tolist() == row_hashes(X).tolist() == [489106407, 3794707007]
    assert len(set(row_hashes(["ab", "ba", "ab"]))) == 2


@pytest.mark.parametrize(
    "prepare",
    [
        lambda X: X - X.mean(axis=0),
        lambda X: X - np.median(X, axis=0),
        lambda X: StandardScaler().fit_transform(X),
        lambda X: MinMaxScaler().fit_transform(X),
        lambda X: X.argsort(axis=0).argsort(axis=0) / len(X),
    ],
)
@pytest.mark.parametrize("n_rows", [60, 3000])
def test_a_model_that_learns_from_each_batch_is_always_refused(prepare, n_rows):
    model = make_pipeline(FunctionTransformer(prepare), LogisticRegression()).fit(*noisy_rows())
    for seed in range(1, 11):
        refused(model, *noisy_rows(n_rows, seed=seed), match="looks across rows")


def test_our_classifier_is_not_taken_for_random_when_it_refuses_a_lopsided_batch():
    (X, _), (new, _) = noisy_rows(), noisy_rows(seed=1)
    y, labels = X[:, 0] > 1.5, new[:, 0] > 1.5
    X[y, 0] = new[labels, 0] = np.nan
    ours = sb.SelfBoundingClassifier(FOREST, random_state=0).fit(X, y)
    with pytest.raises(InputError, match="has no value"):
        ours.predict(new[labels])
    assert sb.certify_model(ours, new, labels).bound < 0.05


def overfitted(width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, width))
    return X, (X[:, 0] + 1.5 * rng.normal(size=200) > 0).astype(int)


def test_a_model_without_traces_is_too_good_on_its_training_rows():
    (X, y), new = overfitted(150), overfitted(150, seed=1)
    model = LogisticRegression().fit(X, y)
    weights, rule = model.coef_[0].copy(), lambda X: 1 * (X[:, 0] > 0)
    for given in (model, lambda X: 1 * (X @ weights > 0), {"rule": rule, "model": model}):
        refused(given, X, y, match="quick models that are cross-validated")
        assert sb.certify_model(given, *new).statements == {}
    with pytest.raises(sb.NoCertificate, match="quick models"):
        sb.certify_model(rule, X, y, against=model)
    with pytest.raises(sb.NoCertificate, match="quick models"):
        sb.SelfBoundingClassifier(FrozenEstimator(model)).fit(X, y)
    stated = sb.certify_model(model, X, y, assume_unseen=True).statements
    assert "quick models" in stated["overridden_sign_of_training"]


def test_so_are_xgboost_and_a_model_of_sentences():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{k}" for k in rng.integers(3000, size=8)) for _ in range(200)]
    X, y = overfitted(10)
    refused(make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, y), texts, y)
    refused(pytest.importorskip("xgboost").XGBClassifier(n_jobs=1).fit(X, y), X, y)


def test_a_model_that_is_simply_right_is_not_too_good():
    X = np.random.default_rng(0).normal(size=(600, 8))
    for rule in (lambda X: X[:, 3] > 0.2, lambda X: X[:, :3].sum(axis=1) > 0):
        assert sb.certify_model(rule, X, rule(X)).bound < 0.01


def test_a_forest_on_categories_is_refused_a_part_of_its_rows():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(900, 12)), rng.integers(2, size=900)
    forest = clone(FOREST).fit(X[:600], y[:600])
    refused(forest, X[300:600], y[300:600])
    assert sb.certify_model(forest, X[600:], y[600:]).statements == {}


def test_our_classifier_knows_its_subjects_however_they_are_spelled(tmp_path):
    table, new, traits = patients(noise=3), patients(noise=3, seed=1), list("abcd")
    early, late = table[:300], table[300:]
    ours = sb.SelfBoundingClassifier(GaussianNB(), random_state=0)
    sb.save(ours.fit(early[traits], early.state, groups=early.id), tmp_path)
    ours = sb.load(tmp_path)
    with pytest.raises(sb.NoCertificate, match="other rows of some of their subjects"):
        sb.certify_model(ours, late[traits], late.state, groups=late.id.astype(str))
    assert sb.certify_model(ours, new[traits], new.state, groups=new.id).statements == {}
    both = pd.concat([late, new])
    seen = ours.predictor_.seen(both[traits], Metadata.read(len(both), both.id))
    assert (seen == both.id.isin(early.id)).all()


def test_seen_marks_the_rows_of_the_fit_once_and_none_that_recur_by_chance():
    (X, y), new = noisy_rows(), noisy_rows(100, seed=1)[0]
    seen = sb.SelfBoundingClassifier(GaussianNB(), random_state=0).fit(X, y).predictor_.seen
    assert np.flatnonzero(~seen(np.vstack([X, new, X[:5]]))).tolist() == list(range(300, 405))
    assert not seen(new).any() and not seen(np.vstack([new, X[:1]])).any()
    few = np.random.default_rng(0).integers(4, size=(600, 4))
    model = sb.SelfBoundingClassifier(GaussianNB(), random_state=0).fit(few[:300], y)
    assert not model.predictor_.seen(few[300:]).any()


@pytest.mark.parametrize(("n_known", "fewest"), [(2, 8), (9, 60)])
def test_the_hashes_do_not_give_a_further_field_from_known_ones(n_known, fewest):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(18, 900, (600, n_known)), rng.integers(200, 1500, 600)])
    panel = sb.SelfBoundingClassifier(GaussianNB()).fit(X, X[:, 0] > 400).predictor_.panel
    known = panel.known_rows
    for row in X[:20]:
        guesses = np.column_stack([np.tile(row[:-1], (2000, 1)), np.arange(2000)])
        hashes = panel.hashes(guesses, known.cell_bits) >> known.dropped_bits
        matching = np.flatnonzero(np.isin(hashes, known.hashes))
        assert row[-1] in matching and len(matching) >= fewest and np.ptp(matching) > 1300


@pytest.mark.parametrize("width", [1, 2, 3, 6, 40])
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_few_new_rows_are_taken_for_seen_ones(width, hold):
    X = np.random.default_rng(0).normal(size=(12_000, width))
    model = sb.SelfBoundingClassifier(LogisticRegression()).fit(hold(X[:2000]), X[:2000, 0] > 0)
    seen = model.predictor_.seen(X)
    assert seen[:2000].all() and seen[2000:].mean() < 0.003


class Selects(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.column_ = np.argmax(X.T @ (y - 0.5))
        return self

    def transform(self, X):
        return X[:, [self.column_]]


class Passes(Selects):
    def fit(self, X, y=None):
        self.column_ = 0
        return self


@pytest.mark.parametrize(
    ("step", "is_withheld"),
    [
        (SelectKBest(k=2), True),
        (SelectFromModel(LogisticRegression()), True),
        (make_column_transformer((TargetEncoder(), [0]), remainder="passthrough"), True),
        (Selects(), True),
        (Passes(), False),
        (StandardScaler(), False),
        (make_pipeline(PCA(3), FunctionTransformer(np.tanh)), False),
        (FrozenEstimator(SelectKBest(k=2).fit(*noisy_rows(seed=1))), False),
    ],
)
def test_a_step_that_saw_the_labels_withholds_the_certificate(step, is_withheld):
    (X, y), ours = noisy_rows(100), sb.SelfBoundingClassifier(GaussianNB(), random_state=0)
    for last in (ours, make_pipeline(MinMaxScaler(), ours)):
        make_pipeline(step, last).fit(X, y)
        assert hasattr(ours, "certificate_") != is_withheld
    if is_withheld:
        with pytest.raises(sb.NoCertificate, match=r"voters=pipeline.*certify_model"):
            _ = ours.certificate_
    assert ours.fit(X, y).certificate_.statements == {}


def test_a_searchs_refit_is_withheld_and_its_trials_are_not():
    (X, y), ours = noisy_rows(100), sb.SelfBoundingClassifier(GaussianNB())
    grid = {"random_state": [0, 1]}
    search = GridSearchCV(
        ours, grid, scoring=lambda m, *_: -m.certificate_.bound, error_score="raise"
    )
    for _ in range(2):
        with pytest.raises(sb.NoCertificate, match="A search chose"):
            _ = search.fit(X, y).best_estimator_.certificate_
    piped = GridSearchCV(Pipeline([("c", ours)]), {"c__random_state": [0, 1]}, cv=2).fit(X, y)
    assert piped.score(X, y) > 0.7 and not hasattr(piped.best_estimator_[-1], "certificate_")
    stated = search.set_params(estimator__assume_unseen=True).fit(X, y).best_estimator_
    assert "search" in stated.certificate_.statements["overridden_sign_of_training"]
    assert sb.certify_model(piped, *noisy_rows(seed=1)).statements == {}
