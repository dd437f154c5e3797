"""The classifier with subjects, time and thresholds."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support.clinic import FEATURES, overall, visits

import selfbound as sb
from selfbound.core.verification import VerificationError
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.splitting import Split

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = visits()


def classifier(voters=None, **asked):
    return sb.SelfBoundingClassifier(voters or ExtraTreesClassifier(20), random_state=0, **asked)


def certifying(groups, time=None, seed=0):
    split = Split.of_metadata(Metadata.read(len(groups), groups, time), "auto", seed)
    inside, outside = (set(groups[rows]) for rows in (split.certifying_rows, split.voter_rows))
    assert not inside & outside
    return inside


def test_which_subjects_certify_depends_on_their_number_and_the_seed_alone():
    rng = np.random.default_rng(0)
    tables = [rng.permutation(np.repeat(np.arange(40), rng.integers(1, 9, 40))) for _ in range(3)]
    first, *others = map(certifying, tables)
    assert len(first) == 18 and others == [first, first]
    assert certifying(tables[0].astype(str)) == set(map(str, first))
    assert certifying(tables[0], seed=1) != first


def test_the_latest_certify_equal_times_stay_together_and_a_subject_goes_by_its_first():
    time = np.random.default_rng(0).integers(10, size=200)
    assert set(time[list(certifying(np.arange(200), time))]) == {6, 7, 8, 9}
    groups, first = np.repeat(np.arange(20), 2), np.arange(20)
    assert certifying(groups, np.column_stack([first, 99 - first]).ravel()) == set(range(11, 20))


def test_a_subjects_rows_do_not_vouch_for_each_other():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 15)
    X, y = rng.normal(size=(60, 3))[groups], rng.integers(2, size=60)[groups]
    assert classifier(assume_independent=True).fit(X, y).certificate_.bound < 0.05
    assert classifier().fit(X, y, groups=groups).certificate_.bound > 0.5


class Witness(DecisionTreeClassifier):
    """Column 0 tells a row's subject."""

    def fit(self, X, y):
        self.met_ = set(X[:, 0])
        return super().fit(X, y)

    def predict(self, X):
        assert not self.met_ & set(X[:, 0])
        return super().predict(X)


def test_cross_validation_keeps_subjects_whole():
    X = np.column_stack([TABLE.patient * 2.0, TABLE.a])
    classifier([Witness(), Witness(max_depth=1)]).fit(X, TABLE.state, groups=TABLE.patient)
    with pytest.raises(AssertionError):
        classifier([Witness(), Witness(max_depth=1)]).fit(X, TABLE.state)


@pytest.mark.parametrize("voters", [None, "boosting"])
def test_one_row_for_each_subject_gives_the_plain_fit(voters):
    X, ids = TABLE[FEATURES], np.random.default_rng(0).permutation(len(TABLE)).astype(str)
    plain = classifier(voters, algorithm="holdout", assume_independent=True).fit(X, TABLE.state)
    grouped = clone(plain).fit(X, TABLE.state, groups=ids)
    assert grouped.certificate_.bound == plain.certificate_.bound
    assert grouped.certificate_.fingerprints == plain.certificate_.fingerprints


def test_the_subject_column_is_never_a_feature():
    X = TABLE[["patient", *FEATURES]]
    for groups in (X.patient, X.patient.to_numpy(), X.patient.astype(str)):
        model = classifier().fit(X, TABLE.state, groups=groups)
        assert list(model.feature_names_in_) == FEATURES
    assert (model.predict(X) == model.predict(X[FEATURES])).all()
    array = X[["patient", "a"]].to_numpy()
    model = classifier().fit(array, TABLE.state, groups=X.patient)
    assert (model.predict(array) == model.predict(array * [0, 1])).all()


@pytest.mark.parametrize("voters", [None, "boosting"])
@pytest.mark.parametrize(
    "asked",
    [{"min_sensitivity": 0.9}, {"max_error": 0.1}, {"min_sensitivity": 0.7, "max_error": 0.2}],
)
def test_predict_and_answers_are_what_was_counted_also_after_saving(voters, asked, tmp_path):
    X, y = TABLE[FEATURES], TABLE.state.to_numpy()
    fitted = classifier(voters, positive="sick", **asked).fit(X, y)
    sb.save(fitted, tmp_path)
    claims, rows = overall(fitted.certificate_), fitted.certifying_rows_
    for model in (fitted, sb.load(tmp_path), pickle.loads(pickle.dumps(fitted))):
        said, answered = model.predict(X)[rows], model.answers(X)[rows]
        assert claims["error"]["observed"] == pytest.approx(np.mean(said != y[rows]))
        assert claims["precision"]["n_units"] == np.sum(said == "sick")
        assert answered.mean() == pytest.approx(claims.get("coverage", {"observed": 1})["observed"])
        assert model.get_params(deep=False).items() >= asked.items()
    if cutoff := fitted.certificate_.question.get("cutoff"):
        assert ((fitted.predict_proba(X)[rows, 0] >= cutoff["value"]) == (said == "sick")).all()
        assert claims["sensitivity"]["bound"] >= asked["min_sensitivity"]
    sb.verify(tmp_path, X, y, model=sb.load(tmp_path))


def test_among_three_classes_the_cutoff_comes_from_the_grid():
    y = np.where(TABLE.b > 0.5, "other", TABLE.state)
    model = classifier(positive="sick", min_sensitivity=0.7).fit(TABLE[FEATURES], y)
    assert "grid" in model.certificate_.question["cutoff"]
    assert set(model.predict(TABLE[FEATURES])) == {"sick", "well", "other"}
    sb.verify(model.certificate_, TABLE[FEATURES], y, model=model)


def test_a_changed_threshold_is_not_the_certified_model(tmp_path):
    X, y = TABLE[FEATURES], TABLE.state
    model = classifier(positive="sick", min_sensitivity=0.8).fit(X, y)
    moved = model.predictor_.thresholds | {"cutoff": {"value": 0.99}}
    model.predictor_ = replace(model.predictor_, thresholds=moved)
    with pytest.raises(InputError, match="changed after"):
        sb.save(model, tmp_path)
    with pytest.raises(VerificationError):
        sb.verify(model.certificate_, X, y, model=model)


def test_neither_the_bare_vote_nor_a_second_certificate_escapes_the_threshold():
    X, y = TABLE[FEATURES], TABLE.state
    model = classifier(positive="sick", min_sensitivity=0.8).fit(X, y)
    with pytest.raises(InputError, match="threshold"):
        model.vote_.predict(np.zeros((1, 20), int))
    rows = model.certifying_rows_
    with pytest.raises(InputError, match="assume_unseen"):
        sb.certify_model(model, X.iloc[rows], y.iloc[rows])


def test_the_gaps_of_a_few_subjects_get_no_flag():
    X = TABLE[["a", "b"]].mask(np.column_stack([TABLE.patient < 6, TABLE.patient < 100]))
    model = classifier().fit(X, TABLE.state, groups=TABLE.patient)
    assert model.predictor_.panel.encoder.flags_gaps == [False, True]


def test_groups_reach_it_through_a_pipeline():
    X, model = TABLE[["a", "b"]], classifier(LogisticRegression())
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(StandardScaler(), model.set_fit_request(groups=True))
        steps.fit(X, TABLE.state, groups=TABLE.patient)
    assert steps[-1].certificate_.subjects["count"] > 100


def test_time_alone_suits_any_algorithm():
    X, y = TABLE[FEATURES], TABLE.state
    model = classifier(algorithm="tandem").fit(X, y, time=TABLE.seen)
    assert TABLE.seen[model.certifying_rows_].min() > TABLE.seen.drop(model.certifying_rows_).max()
    sb.verify(model.certificate_, X, y, model=model, time=TABLE.seen)


def test_a_rare_class_is_pointed_out_unless_it_is_asked_about(recwarn):
    X, y = TABLE[["a", "b"]], TABLE.a > 1.8
    classifier(positive=True).fit(X, y)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"hides how many of them are missed: here \d+ of \d+"):
        classifier().fit(X, y)


@pytest.mark.parametrize(
    ("settings", "given", "cause"),
    [
        ({"algorithm": "tandem"}, {"groups": TABLE.patient}, "fixed before"),
        ({"algorithm": "sparse", "max_error": 0.1}, {}, "fixed before"),
        ({"out_of_bag": True}, {"time": TABLE.seen}, "Leave out_of_bag off"),
        ({}, {"groups": [1] * 900}, "one subject"),
        ({}, {"time": [1] * 900}, "same time"),
        ({"min_sensitivity": 0.9}, {}, "needs positive="),
        ({"positive": "ill"}, {}, "not among the labels"),
    ],
)
def test_refusals(settings, given, cause):
    with pytest.raises(InputError, match=cause):
        sb.SelfBoundingClassifier(**settings).fit(TABLE[FEATURES], TABLE.state, **given)
