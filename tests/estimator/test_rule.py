"""``certified_rule`` runs what was certified: counted again, its record is that of the claims."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from support.clinic import overall

import selfbound as sb
from selfbound.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(9000, 2))
Y = np.where(2 * X[:, 0] - 3 > RNG.logistic(size=9000), "sick", "well")
TRAINING, HELD, LATER = slice(600), slice(600, 2600), slice(2600, None)
MODEL = LogisticRegression().fit(X[TRAINING], Y[TRAINING])


def certified(model, **asked):
    return sb.certify_model(model, X[HELD], Y[HELD], **asked)


@pytest.mark.parametrize("model", [MODEL, LinearSVC().fit(X[TRAINING], Y[TRAINING])])
def test_the_rule_finds_the_positives_that_the_models_own_predict_misses(model):
    certificate = certified(model, positive="sick", min_sensitivity=0.9)
    rule = pickle.loads(pickle.dumps(sb.certified_rule(certificate, model)))
    held, later = (X[rows][Y[rows] == "sick"] for rows in (HELD, LATER))
    seen = overall(certificate)["sensitivity"]["observed"]
    assert np.mean(rule.predict(held) == "sick") == pytest.approx(seen)
    assert (
        np.mean(model.predict(later) == "sick") < 0.6 < 0.9 < np.mean(rule.predict(later) == "sick")
    )
    assert rule.answers(later).all() and "certified_rule" in str(certificate)


def test_referral_goes_by_the_class_that_a_moved_cutoff_predicts():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1, pos_label="sick")
    certificate = certified(model.fit(X[TRAINING], Y[TRAINING]), max_error=0.08)
    rule, claim = sb.certified_rule(certificate, model), overall(certificate)["answered_error"]
    assert rule.answers(X[HELD]).sum() == claim["n_units"]
    assert (rule.predict(X[LATER]) == model.predict(X[LATER])).all()
    wrong = model.predict(X[LATER]) != Y[LATER]
    likeliest = (
        model.predict_proba(X[LATER]).max(axis=1) >= certificate.question["referral"]["value"]
    )
    assert wrong[rule.answers(X[LATER])].mean() < claim["bound"] < wrong[likeliest].mean()


def test_without_a_threshold_the_rule_is_the_model():
    rule = sb.certified_rule(certified(MODEL), MODEL)
    assert (rule.predict(X) == MODEL.predict(X)).all() and rule.answers(X).all()


def test_a_classifier_is_its_own_rule():
    classifier = sb.SelfBoundingClassifier(LogisticRegression(), max_error=0.1, random_state=0)
    rule = sb.certified_rule(classifier.fit(X[HELD], Y[HELD]).certificate_, classifier)
    assert (rule.predict(X) == classifier.predict(X)).all()
    assert (rule.answers(X) == classifier.answers(X)).all() and not rule.answers(X).all()


def test_another_model_is_refused():
    certificate = certified(MODEL, positive="sick", min_sensitivity=0.9)
    for given, cause in (
        ((certificate, LogisticRegression().fit(X[:500], Y[:500])), "not the model that was"),
        ((certificate,), "Give the model"),
        ((certificate, {"a": MODEL}), "one model, not a choice"),
        ((certificate.to_json(), MODEL), "from_json"),
        ((sb.certify([[0]], [0]), MODEL), "of a vote"),
    ):
        with pytest.raises(InputError, match=cause):
            sb.certified_rule(*given)
