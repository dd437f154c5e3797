import numpy as np
import pytest
from scipy import sparse
from scipy.stats import beta
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound.core.methods.registry import METHODS
from selfbound.errors import InputError

FOREST = RandomForestClassifier(5)
UNLIKE = [DecisionTreeClassifier(max_depth=2), GaussianNB(), LogisticRegression()]
VOTERS = {
    "forest": FOREST,
    "extra trees": ExtraTreesClassifier(5),
    "bagging": BaggingClassifier(GaussianNB(), 5, max_features=3),
    "boosting": AdaBoostClassifier(n_estimators=5),
    "voting": VotingClassifier(list(zip("abc", UNLIKE, strict=True))),
    "pipeline": make_pipeline(StandardScaler(), FOREST),
    "list": UNLIKE,
    "one model": HistGradientBoostingClassifier(max_iter=3),
}


def fit(X, y, voters=FOREST, **settings):
    return sb.SelfBoundingClassifier(voters, **{"random_state": 0} | settings).fit(X, y)


@parametrize_with_checks([sb.SelfBoundingClassifier(FOREST, "holdout")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([sb.SelfBoundingClassifier()])
def test_estimator_checks_with_the_defaults(estimator, check):
    check(estimator)


@pytest.mark.parametrize("voters", [None, *VOTERS.values()], ids=["default", *VOTERS])
def test_the_bound_is_about_the_errors_of_predict(voters):
    X, y = noisy_rows(n_classes=3)
    clf = fit(X, y, voters, algorithm="holdout")
    rows = clf.certifying_rows_
    errors = np.sum(clf.predict(X[rows]) != y[rows])
    assert clf.certificate_.bound == pytest.approx(beta.ppf(0.95, errors + 1, len(rows) - errors))
    assert clf.n_voter_rows_ + clf.n_certifying_rows_ == len(y)
    assert len(clf.weights_) == len(clf.voter_names_) == sb.voter_predictions(clf, X).shape[1]
    assert (clf.classes_[clf.predict_proba(X).argmax(axis=1)] == clf.predict(X)).all()


@pytest.mark.parametrize("voters", VOTERS.values(), ids=VOTERS)
def test_renaming_the_labels_changes_nothing(voters):
    X, y = noisy_rows(120)
    plain = fit(X, y, voters)
    for names in map(np.array, ([-1, 1], [1, 2], ["no", "yes"])):
        renamed = fit(X, names[y], voters)
        assert renamed.certificate_.raw_bound == plain.certificate_.raw_bound
        assert (renamed.weights_ == plain.weights_).all()
        assert (renamed.predict(X) == names[plain.predict(X)]).all()


def test_reversing_the_labels_changes_only_ties():
    X, y = noisy_rows()
    votes = sb.voter_predictions(
        RandomForestClassifier(4, random_state=0).fit(*noisy_rows(seed=1)), X
    )
    plain = sb.learn(votes, y, "holdout").predict(votes)
    reversed_ = 1 - sb.learn(1 - votes, 1 - y, "holdout").predict(1 - votes)
    ties = votes.sum(axis=1) == 2
    assert ties.any()
    assert ((plain != reversed_) == ties).all()


@pytest.mark.parametrize(
    "algorithm", sorted(set(METHODS) - {"dirichlet_mc", "mincq", "naive_bayes"})
)
def test_every_algorithm_gives_a_certificate_that_verifies(algorithm, tmp_path):
    X, y = noisy_rows(120)
    clf = fit(X, y, algorithm=algorithm)
    assert sb.verify(clf.certificate_, X, y, model=clf).bound <= clf.certificate_.raw_bound
    sb.save(clf, tmp_path / "model")
    assert sb.load(tmp_path / "model").certificate_ == clf.certificate_


def test_a_stochastic_vote_draws_anew_for_every_prediction():
    X, y = noisy_rows(60)
    clf = fit(X, y, algorithm="dirichlet")
    row = X[[clf.predict_proba(X).max(axis=1).argmin()]]
    assert clf.certificate_.covers == "stochastic vote"
    assert len({clf.predict(row)[0] for _ in range(100)}) == 2


@pytest.mark.parametrize(
    ("frozen", "winner"), [(True, "sparse"), (False, "holdout of selected voters")]
)
def test_auto_finds_the_good_stumps_and_pays_for_the_choice(frozen, winner):
    X = np.random.default_rng(0).integers(2, size=(1500, 20))
    y = X[:, :3].sum(axis=1) > 1
    stumps = RandomForestClassifier(100, max_depth=1, max_features=1, random_state=0)
    voters = FrozenEstimator(stumps.fit(X[:500], y[:500])) if frozen else stumps
    clf = fit(X[500:], y[500:], voters)
    certificate = clf.certificate_
    assert certificate.spent == winner
    assert certificate.bound < 0.03 < certificate.alternatives["holdout"]
    assert sum(certificate.delta_split.values()) == pytest.approx(0.05)
    assert certificate.delta_split[winner] < 0.025
    assert sb.verify(certificate, X[500:], y[500:], model=clf).bound < 0.03


def test_auto_drops_bad_voters_of_a_list_at_no_cost():
    X, y = noisy_rows()
    bad = DummyClassifier(strategy="constant", constant=0)
    clf = fit(X, y, [bad, GaussianNB(), bad])
    assert clf.weights_.tolist() == [0, 1, 0]
    assert clf.certificate_.delta_split == {"holdout": 0.05}


@pytest.mark.parametrize("voters", [None, AdaBoostClassifier(n_estimators=10), UNLIKE[:2]])
def test_tables_with_text_and_gaps(voters):
    clf = fit(*mixed_table(), voters)
    table, labels = mixed_table(seed=1)
    assert clf.score(table, labels) > 0.95
    table.loc[0, ["colour", "age"]] = "never seen", None
    assert clf.predict(table)[0] in ("no", "yes")


def test_text_in_a_column_of_numbers_is_refused():
    table, labels = mixed_table()
    clf = fit(table, labels)
    with pytest.raises(ValueError, match="'age' held numbers"):
        clf.predict_proba(table.assign(age="old"))


def test_sparse_rows_and_threads_change_no_prediction():
    X, y = noisy_rows()
    X[X < 0.5] = 0
    clf = fit(sparse.csr_array(X), y)
    assert (clf.predict_proba(sparse.coo_array(X)) == clf.predict_proba(X)).all()
    assert fit(sparse.csr_array(X), y, n_jobs=2).certificate_ == clf.certificate_


def test_a_pipeline_may_read_sentences():
    sentences, y = ["good film", "bad film"] * 50, [True, False] * 50
    clf = fit(sentences, y, make_pipeline(CountVectorizer(), FOREST))
    assert clf.predict(["good", "bad"]).tolist() == [True, False]


def test_frozen_voters_are_never_refitted_and_every_row_certifies():
    forest = clone(FOREST).fit(*noisy_rows(seed=1))
    X, y = noisy_rows()
    clf = fit(X, y, FrozenEstimator(forest))
    assert (sb.voter_predictions(clf, X) == sb.voter_predictions(forest, X)).all()
    assert (clf.n_voter_rows_, clf.n_certifying_rows_) == (0, 300)


def test_the_smallest_table_gives_a_true_if_useless_answer():
    assert fit([[0], [1]], ["a", "b"], None).certificate_.vacuous


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (X[:1], y[:1]), "one class"),
        (lambda X, y: (X, y[1:]), "one label for each row"),
        (lambda X, y: (X, None), "y is None"),
        (lambda X, y: (X, np.where(y, np.nan, 0)), "missing"),
        (lambda X, y: (X, np.where(y, None, "a")), "missing"),
        (lambda X, y: (X, ["a", 1] * 150), "mix"),
        (lambda X, y: (X, X[:, 0]), "continuous"),
        (lambda X, y: (X, y + 0.5), "continuous"),
        (lambda X, y: (np.where(X > 2, np.inf, X), y), "Column 0 holds infinity"),
        (lambda X, y: (X * 1e300, y), "beyond"),
        (lambda X, y: (X[:, 0], y), "2D"),
    ],
)
def test_bad_rows_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fit(*change(*noisy_rows()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *[({"delta": delta}, "delta") for delta in (0, 1, 5, np.nan, "0.05")],
        *[({"certify_size": size}, "certify_size") for size in (0, 1.0, 300, -1, "half", True)],
        *[({"voters": voters}, "voters") for voters in ([], "woods", RandomForestClassifier)],
        ({"voters": StandardScaler()}, "not a fitted classifier"),
        ({"algorithm": "lacase"}, "Did you mean 'lacasse'"),
        ({"algorithm": "naive_bayes"}, "cannot certify"),
        ({"algorithm": "tandem", "options": {"delta": 0.9}}, "no option 'delta'"),
        ({"options": {"draws": 3}}, "takes no options"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit(*noisy_rows(), **settings)


def test_too_many_classes_are_refused_before_a_tree_is_grown():
    ids = np.arange(30_000)
    for labels, message in ((ids, "limit"), (ids % 900, "gigabytes")):
        with pytest.raises(InputError, match=message):
            fit(ids[:, None], labels, "forest")


def test_a_tiny_delta_gives_a_larger_bound():
    X, y = noisy_rows()
    assert fit(X, y).certificate_.bound < fit(X, y, delta=1e-300).certificate_.bound <= 1


def test_a_failed_refit_leaves_no_certificate():
    X, y = noisy_rows()
    clf = fit(X, y)
    with pytest.raises(InputError):
        clf.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        _ = clf.certificate_
