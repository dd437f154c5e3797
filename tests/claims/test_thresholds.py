"""Both kinds of threshold, against a recomputation from the Beta quantile."""

import re

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from support.clinic import overall, risk, visits

import selfbound as sb
from selfbound.core.claims.thresholds import CONFIDENCES, CUTOFFS
from selfbound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def limit(failures, n, delta):
    return beta.isf(delta, failures + 1, n - failures) if failures < n else 1.0


def certify(scores, y, **asked):
    return sb.certify_model(lambda X: X[:, 0], np.array(scores)[:, None], y, **asked)


def sample(n=900, seed=0):
    table = visits(n, seed=seed)
    return risk(table), (table.state == "sick").to_numpy()


def test_the_grids_have_40_thresholds_each():
    assert [len(set(grid)) for grid in (CUTOFFS, CONFIDENCES)] == [40, 40]


@pytest.mark.parametrize("digits", [4, 1])
def test_the_order_statistic_and_what_follows_from_it(digits):
    scores, y = sample()
    scores, n, positives = scores.round(digits), len(y), y.sum()
    certificate = certify(scores, y, positive=True, min_sensitivity=0.9)
    rank = max(j for j in range(positives) if limit(j, positives, 0.025) <= 0.1)
    cutoff = np.sort(scores[y])[rank]
    missed = limit(rank, positives, 0.025)
    alarmed = limit(np.sum(scores[~y] >= cutoff), n - positives, 0.0125)
    shares = 1 - limit(n - positives, n, 0.05 / 8), limit(positives, n, 0.05 / 8)
    found = shares[0] * (1 - missed)
    assert certificate.question["cutoff"] == {"value": pytest.approx(cutoff, 2e-6), "rank": rank}
    assert {name: claim["bound"] for name, claim in overall(certificate).items()} == pytest.approx(
        {
            "error": max(share * missed + (1 - share) * alarmed for share in shares),
            "sensitivity": 1 - missed,
            "specificity": 1 - alarmed,
            "precision": found / (found + (1 - shares[0]) * alarmed),
        }
    )
    # Tied scores make the misses fewer than the rank, and the bound does not profit.
    assert (np.sum(scores[y] < cutoff) < rank) == (digits == 1)


def test_a_tie_at_the_cutoff_survives_a_change_in_its_last_digits():
    scores, y = sample()
    scores = scores.round(1)
    cutoff = certify(scores, y, positive=True, min_sensitivity=0.9).question["cutoff"]["value"]
    assert ((scores >= cutoff) == (np.nextafter(scores, -1, dtype=np.float32) >= cutoff)).all()


def test_with_subgroups_the_cutoff_is_the_highest_of_the_grid_that_certifies():
    scores, y = sample()
    certificate = certify(scores, y, positive=True, min_sensitivity=0.8, by=np.arange(900) % 2)
    level = 0.05 / 8 / 40
    meets = [t for t in CUTOFFS if limit(np.sum(scores[y] < t), y.sum(), level) <= 0.2]
    assert certificate.question["cutoff"]["value"] == max(meets)
    assert [claim["delta"] for claim in certificate.claims] == [level] * 4 + [level / 2] * 8


def test_referral_answers_as_many_as_can_be_certified_and_changes_no_prediction():
    table = visits(3000)
    X, y = table[["a", "b"]], table.state
    model = LogisticRegression().fit(X[:1000], y[:1000])
    certificate = sb.certify_model(model, X[1000:], y[1000:], max_error=0.03)
    sure, wrong = model.predict_proba(X[1000:]).max(axis=1), model.predict(X[1000:]) != y[1000:]
    level = 0.05 / 3 / 40
    least = min(
        t for t in CONFIDENCES if limit(wrong[sure >= t].sum(), np.sum(sure >= t), level) <= 0.03
    )
    assert certificate.question["referral"]["value"] == least
    coverage = overall(certificate)["coverage"]["bound"]
    assert coverage == pytest.approx(1 - limit(np.sum(sure < least), 2000, level))
    assert certificate.bound == pytest.approx(limit(wrong.sum(), 2000, 0.05 / 3))
    assert "also the referred ones" in str(certificate)
    sb.verify(certificate, X[1000:], y[1000:], model=model)


def test_two_thresholds_pay_for_every_pair():
    claims = overall(certify(*sample(), positive=True, min_sensitivity=0.8, max_error=0.1))
    assert claims["sensitivity"]["delta"] == pytest.approx(0.05 / 6 / 40)
    assert claims["answered_error"]["delta"] == pytest.approx(0.05 / 6 / 1600)


@pytest.mark.parametrize("positive", ["sick", "well"])
def test_a_decision_function_serves_for_either_class(positive):
    table = visits()
    X, y = table[["a", "b"]], table.state
    model = LinearSVC().fit(X[:300], y[:300])
    certificate = sb.certify_model(model, X[300:], y[300:], positive=positive, min_sensitivity=0.9)
    assert overall(certificate)["specificity"]["bound"] > 0.7


def test_36_positives_certify_90_percent_and_35_are_told_so():
    # 0.9³⁵ = 0.02503 is just above δ/2.
    y = np.arange(400) < 36
    assert certify(y * 0.5, y, positive=True, min_sensitivity=0.9).question["cutoff"]["rank"] == 0
    with pytest.raises(InputError, match=r"at least 36 positive rows, and there are 35"):
        certify(y[1:] * 0.5, y[1:], positive=True, min_sensitivity=0.9)


@pytest.mark.parametrize("groups", [False, True])
def test_the_rows_that_it_asks_for_are_enough(groups):
    scores, y = sample(150)

    def repeated(times):
        subjects = np.arange(150 * times) // 2 if groups else None
        asked = {"positive": True, "max_error": 0.03, "groups": subjects}
        return certify(np.tile(scores, times), np.tile(y, times), **asked)

    with pytest.raises(InputError, match="would take about") as refusal:
        repeated(1)
    times = int(np.ceil(float(re.search(r"([\d.]+) times", str(refusal.value))[1]) + 0.05))
    assert overall(repeated(times))["answered_error"]["bound"] <= 0.03
    with pytest.raises(InputError):
        repeated(max(1, times - 2))


def test_a_hopeless_request_is_told_so():
    with pytest.raises(InputError, match=r"No number of rows.*wrong on 50\.0%"):
        certify([0.9] * 100, np.arange(100) % 2, positive=1, max_error=0.05)


def test_a_cutoff_that_calls_every_case_positive_is_warned_of():
    with pytest.warns(UserWarning, match="every case is called positive"):
        certify([0.5] * 100, np.arange(100) % 2, positive=1, min_sensitivity=0.9)


@pytest.mark.parametrize(
    ("scores", "asked", "cause"),
    [
        ([0.5, np.nan], {"min_sensitivity": 0.5}, "missing or infinite"),
        (["a", "b"], {"min_sensitivity": 0.5}, "must be numbers"),
        ([-2, 3], {"max_error": 0.5}, "between 0 and 1"),
        ([0, 1], {"min_sensitivity": 90}, "0.9 for 90%"),
        ([0, 1], {"max_error": 0.1, "thresholds": [0.5]}, "give that too"),
        ([0, 1], {"min_sensitivity": 0.5, "thresholds": range(41)}, "1 to 40"),
        ([0, 1], {"min_sensitivity": 0.5, "thresholds": [2]}, "Give lower thresholds"),
        ([0, 1], {"per_class": True}, "does not combine"),
    ],
)
def test_refusals(scores, asked, cause):
    with pytest.raises(InputError, match=cause):
        certify(scores * 50, [0, 1] * 50, positive=1, **asked)


def test_scores_that_depend_on_the_batch_are_refused():
    scores, y = sample()
    with pytest.raises(InputError, match="looks across rows"):
        sb.certify_model(
            lambda X: X[:, 0] - X.mean(), scores[:, None], y, positive=True, min_sensitivity=0.9
        )
