"""What certifies must not shape what is certified."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.tool.ensembles.out_of_bag import random_splits_see_all_gaps

FOREST = RandomForestClassifier(6, random_state=0)
BAGGED = [
    FOREST,
    RandomForestClassifier(6, class_weight="balanced_subsample", max_samples=0.5, random_state=0),
    ExtraTreesClassifier(6, bootstrap=True, random_state=0),
    BaggingClassifier(None, 6, max_features=4, max_samples=0.5, bootstrap=False, random_state=0),
]


def fit(X, y, voters, **settings):
    return sb.SelfBoundingClassifier(voters, random_state=0, **settings).fit(X, y)


@pytest.mark.parametrize(
    "voters",
    [None, RandomForestClassifier(4, class_weight="balanced"), [GaussianNB(), SVC(), FOREST]],
)
def test_other_certifying_rows_give_the_same_predictor(voters):
    (table, labels), (other, _) = mixed_table(150), mixed_table(150, seed=1)
    first = fit(table, labels, voters, algorithm="holdout")
    rows = first.certifying_rows_
    # New levels, new gaps, another median, and a class that sorts first and so would win ties.
    changed = other.assign(colour="violet", age=1e6, visits=None).astype(table.dtypes)
    table.iloc[rows], labels[rows] = changed.iloc[rows], "a"
    second = fit(table, labels, voters, algorithm="holdout")
    assert (second.certifying_rows_ == rows).all()
    assert (second.predict_proba(other)[:, 1:] == first.predict_proba(other)).all()
    assert second.certificate_.vacuous
    assert second.predictor_.reader.schema == first.predictor_.reader.schema


def test_the_split_depends_on_the_seed_and_the_number_of_rows_alone():
    tables = [noisy_rows(120, n_classes, seed) for seed, n_classes in enumerate((2, 3, 5))]
    tables.append((tables[0][0], np.sort(tables[0][1])))
    first, *others = (fit(X, y, [GaussianNB()]).predictor_.split for X, y in tables)
    assert sorted([*first.voter_rows, *first.certifying_rows]) == list(range(120))
    for split in others:
        assert split.certifying_rows.tolist() == first.certifying_rows.tolist()


def test_a_subject_lies_on_one_side_of_the_split():
    (X, y), subjects = noisy_rows(120), np.arange(120) % 30
    clf = sb.SelfBoundingClassifier([GaussianNB()], random_state=0).fit(X, y, groups=subjects)
    split = clf.predictor_.split
    assert set(subjects[split.voter_rows]).isdisjoint(subjects[split.certifying_rows])


def test_the_certifying_rows_do_not_rank_the_voters_of_a_list():
    X = np.random.default_rng(0).normal(size=(200, 2))
    voters = [
        make_pipeline(
            FunctionTransformer(np.take, kw_args={"indices": [j], "axis": 1}), GaussianNB()
        )
        for j in range(2)
    ]
    y = X[:, 0] > 0
    rows = fit(X, y, voters, certify_size=0.8).certifying_rows_
    y[rows] = X[rows, 1] > 0
    assert fit(X, y, voters, certify_size=0.8).weights_.tolist() == [1, 0]


def test_the_candidates_of_auto_and_their_shares_are_fixed_on_the_voters_rows():
    X = np.random.default_rng(0).integers(2, size=(600, 20))
    y = X[:, :3].sum(axis=1) > 1
    stumps = RandomForestClassifier(60, max_depth=1, max_features=1)
    first = fit(X, y, stumps)
    y[first.certifying_rows_[::9]] ^= True
    second = fit(X, y, stumps)
    assert second.certificate_.spent == first.certificate_.spent == "holdout of selected voters"
    assert second.certificate_.delta_split == first.certificate_.delta_split
    assert (second.weights_ == first.weights_).all()


def test_a_pipeline_is_fitted_on_the_voters_rows_alone():
    X, y = noisy_rows()
    clf = fit(X, y, make_pipeline(StandardScaler(), FOREST))
    scaler = clf.predictor_.panel.groups[0].steps[0]
    assert scaler.mean_ == pytest.approx(np.delete(X, clf.certifying_rows_, axis=0).mean(axis=0))


@pytest.mark.parametrize("model", [FOREST, GaussianNB()])
def test_refitting_a_frozen_model_later_changes_nothing(model):
    model, (X, y) = clone(model).fit(*noisy_rows(seed=1)), noisy_rows()
    clf = fit(X, y, FrozenEstimator(model))
    before = clf.predict(X)
    model.fit(X, 1 - y)
    assert (clf.predict(X) == before).all()


def test_a_frozen_step_may_precede_voters_that_are_grown():
    scaler = FrozenEstimator(StandardScaler().fit(noisy_rows(seed=1)[0]))
    assert fit(*noisy_rows(), make_pipeline(scaler, SVC())).certificate_.bound < 0.3


@pytest.mark.parametrize(
    "voters",
    [
        [GaussianNB(), DummyClassifier(strategy="uniform")],
        make_pipeline(FunctionTransformer(lambda X: X - X.max(axis=0)), FOREST),
    ],
)
def test_voters_that_are_random_or_look_across_rows_are_refused(voters):
    with pytest.raises(InputError, match="random or looks across"):
        fit(*noisy_rows(), voters)


def test_frozen_voters_refuse_their_training_rows_unless_overridden():
    X, y = noisy_rows()
    frozen = FrozenEstimator(clone(FOREST).fit(X, y))
    for voters in (frozen, [frozen], [frozen, GaussianNB()], make_pipeline(frozen)):
        with pytest.raises(InputError, match="seem to have trained"):
            fit(X, y, voters, certify_size=0.8)
    shallow = FrozenEstimator(AdaBoostClassifier(n_estimators=9).fit(X, y))
    with pytest.raises(InputError, match="seem to have trained"):
        fit(X, y, [shallow, GaussianNB()])
    assert (
        "overridden_sign_of_training"
        in fit(X, y, frozen, assume_unseen=True).certificate_.statements
    )


@pytest.mark.parametrize("forest", BAGGED)
def test_a_tree_does_not_depend_on_its_out_of_bag_rows(forest):
    if isinstance(forest, ExtraTreesClassifier) and random_splits_see_all_gaps():
        pytest.skip("with this scikit-learn, such trees are refused on a table with gaps")
    (table, labels), (other, _) = mixed_table(150), mixed_table(150, seed=1)
    labels[::7] = "no"
    first = fit(table, labels, forest, out_of_bag=True, algorithm="first_order")
    rows = np.flatnonzero(first.predictor_.split.oob_mask[:, 0])
    changed = other.assign(colour="violet", age=1e6, visits=None).astype(table.dtypes)
    table.iloc[rows], labels[rows] = changed.iloc[rows], "a"
    second = fit(table, labels, forest, out_of_bag=True, algorithm="first_order")
    assert (first.predictor_.split.oob_mask == second.predictor_.split.oob_mask).all()
    votes = [sb.voter_predictions(clf, other) for clf in (first, second)]
    assert (votes[0][:, 0] == votes[1][:, 0]).all()
    assert (votes[0][:, 1] != votes[1][:, 1]).any()


@pytest.mark.parametrize("forest", BAGGED)
def test_an_existing_forest_is_certified_on_its_own_rows(forest):
    X, y = noisy_rows()
    forest = clone(forest).fit(X, y)
    clf = fit(X, y, FrozenEstimator(forest), out_of_bag=True, algorithm="first_order")
    wrong = sb.voter_predictions(forest, X) != y[:, None]
    risks = [np.delete(wrong[:, j], bag).mean() for j, bag in enumerate(forest.estimators_samples_)]
    assert clf.certificate_.statistics["gibbs_risk"] == pytest.approx(clf.weights_ @ risks)
    assert sb.verify(clf.certificate_, X, y, model=clf).bound > 2 * clf.weights_ @ risks


def test_out_of_bag_lets_every_row_train_and_certify():
    X, y = noisy_rows()
    clf = fit(sparse.csr_array(X), y, None, out_of_bag=True)
    assert clf.n_voter_rows_ == clf.n_certifying_rows_ == 300


@pytest.mark.parametrize(
    "rows", [np.arange(300)[::-1], np.arange(200), np.roll(np.arange(300), 1), np.arange(600) % 300]
)
def test_out_of_bag_refuses_any_rows_but_the_training_rows_in_order(rows):
    X, y = noisy_rows()
    with pytest.raises(InputError, match="in the same order"):
        fit(X[rows], y[rows], FrozenEstimator(clone(FOREST).fit(X, y)), out_of_bag=True)


def test_out_of_bag_refuses_a_forest_fitted_with_sample_weights():
    X, y = noisy_rows()
    forest = RandomForestClassifier(20, random_state=0).fit(X, y, sample_weight=1 + y)
    with pytest.raises(InputError, match="sample_weight"):
        fit(X, y, FrozenEstimator(forest), out_of_bag=True)


@pytest.mark.parametrize(
    ("voters", "message"),
    [
        (ExtraTreesClassifier(), "bootstrap=True"),
        (BaggingClassifier(bootstrap=False), "without a bootstrap"),
        (RandomForestClassifier(class_weight="balanced"), "class weights"),
        (RandomForestClassifier(class_weight={0: 1, 1: 3}), "class weights"),
        (BaggingClassifier(DecisionTreeClassifier(class_weight="balanced")), "class weights"),
        (BaggingClassifier(SVC()), "of decision trees"),
        (AdaBoostClassifier(), "of decision trees"),
        ([FOREST], "of decision trees"),
        (make_pipeline(StandardScaler(), FOREST), "preprocessing"),
    ],
)
def test_out_of_bag_refuses_what_it_cannot_cover(voters, message):
    with pytest.raises(InputError, match=message):
        fit(*noisy_rows(), voters, out_of_bag=True)
