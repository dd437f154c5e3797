"""Training rows are known again, and batches are noticed, whatever holds the model."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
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
from sklearn.feature_selection import RFE, SelectFromModel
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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support.rows import mixed_table, noisy_rows

import selfbound as sb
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
    FixedThresholdClassifier(HistGradientBoostingClassifier(max_iter=30)),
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
