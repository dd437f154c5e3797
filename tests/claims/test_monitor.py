"""The monitor against its formula, written out, and on the rows that a real log holds."""

import numpy as np
import pandas as pd
import pytest

import selfbound as sb
from selfbound.errors import InputError


def certified(bound, **fields):
    return sb.Certificate(raw_bound=bound, method="holdout", delta=0.05, n_samples=1, **fields)


def evidence(losses, bound):
    factors = 1 + np.outer(np.array(losses) - bound, 2.0 ** -np.arange(1, 21) / bound)
    total = np.ones(len(losses))
    for k, start in enumerate(range(0, len(losses), 100), 1):
        total[start:] += (np.cumprod(factors[start:], axis=0).mean(axis=1) - 1) / (k * (k + 1))
    return total


@pytest.mark.parametrize("error", [0.1, 0.2, 0.4])
def test_it_alarms_when_the_evidence_first_reaches_one_over_alpha(error):
    wrong = np.random.default_rng(1).random(450) < error
    path, result = evidence(wrong, 0.15), sb.monitor(certified(0.15), wrong * 0, wrong * 1)
    assert result.evidence == pytest.approx(max(1, path.max()))
    assert result.at == (np.argmax(path >= 20) + 1 if path.max() >= 20 else None)
    assert result.alarm == (result.at is not None) == ("Alarm" in str(result))


def test_an_alarm_stays_as_the_file_grows_and_nothing_overflows():
    wrong = np.repeat([0, 1, 0], [20, 10_000, 10_000])
    results = [sb.monitor(certified(0.01), wrong[:n] * 0, wrong[:n]) for n in (20, 30, 20_020)]
    at = np.argmax(evidence(wrong[:30], 0.01) >= 20) + 1
    assert [result.at for result in results] == [None, at, at]
    assert np.isfinite(results[-1].evidence)


def test_a_long_good_run_does_not_hide_a_change():
    wrong = np.random.default_rng(0).random(120_000) < np.repeat([0.05, 0.125], [100_000, 20_000])
    assert 100_000 < sb.monitor(certified(0.0625), wrong * 0, wrong * 1).at < 101_500


def test_a_vacuous_bound_never_alarms():
    assert not sb.monitor(certified(1.0), [0] * 500, [1] * 500).alarm


def test_a_subject_enters_once_in_the_order_of_first_rows():
    certificate = sb.certify(np.zeros((200, 1)), np.zeros(200), groups=np.arange(200) // 2)
    groups, said = [9, 5, 9, 5, 1, 1, 1, 1, 9], [1, 1, 1, 0, 1, 1, 1, 0, 0]
    result = sb.monitor(certificate, [0] * 9, said, groups)
    assert result.evidence == pytest.approx(evidence([2 / 3, 1 / 2, 3 / 4], certificate.bound)[-1])
    assert result.at == 9 and "finished subjects" in str(result)
    with pytest.raises(InputError, match="groups="):
        sb.monitor(certificate, [0] * 9, said)


@pytest.mark.parametrize(("usual", "alarm"), [(0.05, False), (0.2, True)])
def test_a_shuffle_that_brings_large_subjects_first_changes_no_verdict(usual, alarm):
    rng = np.random.default_rng(0)
    is_large = rng.random(1000) < 0.1
    groups = rng.permutation(np.repeat(np.arange(1000), np.where(is_large, 30, 1)))
    wrong = rng.random(len(groups)) < np.where(is_large, 0.5, usual)[groups]
    certificate = certified(0.115, subjects={"count": 2000})
    assert sb.monitor(certificate, wrong * 0, wrong * 1, groups).alarm == alarm


def test_several_claims_share_alpha_and_a_missed_rare_class_alarms():
    y = np.arange(2000) % 20 == 0
    certificate = sb.certify((y ^ (np.arange(2000) % 20 == 1))[:, None], y, positive=True)
    result = sb.monitor(certificate, y, y & False)
    [alarmed] = [entry for entry in result.watched if entry["alarm"]]
    path = evidence(np.ones(100), 1 - alarmed["bound"])
    assert (alarmed["quantity"], result.unwatched) == ("sensitivity", ["precision"])
    assert result.at == 20 * np.argmax(path >= 4 / 0.05) + 1


def test_the_bounds_of_each_class_are_watched():
    y = np.arange(1000) % 100 == 0
    stated = {"per_class": True, "assume_independent": True, "assume_unseen": True}
    certificate = sb.certify_model(lambda X: X[:, 0], y[:, None], y, **stated)
    watched = sb.monitor(certificate, np.tile(y, 3), np.zeros(3000, bool)).watched
    assert [entry["alarm"] for entry in watched[1:]] == [False, True]


def test_a_difference_is_watched_on_its_own_scale():
    y, old = np.arange(400) % 2, np.arange(400) % 2 ^ (np.arange(400) % 5 == 0)
    certificate = sb.certify(y[:, None], y, against=old)
    with pytest.raises(InputError, match="against="):
        sb.monitor(certificate, y, y)
    assert not sb.monitor(certificate, y, y, against=old).alarm
    caught_up = sb.monitor(certificate, y, y, against=y).watched[1]
    path = evidence(np.full(400, 0.5), (1 + caught_up["bound"]) / 2)
    assert caught_up["at"] == np.argmax(path >= 2 / 0.05) + 1 > 1


def test_a_subgroup_is_watched_under_any_spelling_or_refused():
    site, y = np.arange(600) % 3 + 1, np.arange(600) % 2
    certificate = sb.certify(y[:, None], y, by={"site": site})
    said = y ^ ((site == 3) & (np.arange(600) % 7 == 0))

    def alarms(column, rows=slice(None)):
        result = sb.monitor(certificate, np.append(y, 0)[rows], np.append(said, 0)[rows], by=column)
        return [entry["where"] for entry in result.watched if entry["alarm"] and entry["where"]]

    assert alarms({"site": site}, slice(600)) == [{"site": 3}]
    # One more row, without a site, turns the column into text or into floats.
    for column in ([*map(str, site), "NA"], [*site, np.nan]):
        assert alarms({"site": column}) == [{"site": 3}]
    for column in (None, {"site": [f"site {number}" for number in site]}):
        with pytest.raises(InputError, match="cannot be watched"):
            alarms(column, slice(600))


def test_the_error_among_answers_is_watched_or_refused():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 1))
    y = (rng.random(1500) < 1 / (1 + np.exp(9 * (0.5 - X[:, 0])))) * 1

    def score(X):
        return X[:, 0]

    certificate = sb.certify_model(score, X, y, positive=1, max_error=0.08)
    rule = sb.certified_rule(certificate, score)
    later = rule.predict(X) ^ (rng.random(1500) < 0.14)
    with pytest.raises(InputError, match="answers="):
        sb.monitor(certificate, later, rule.predict(X))
    watched = sb.monitor(certificate, later, rule.predict(X), answers=rule.answers(X)).watched
    assert [entry["quantity"] for entry in watched if entry["alarm"]] == ["answered_error"]


def test_rows_go_by_their_time_and_earlier_or_seen_ones_are_left_out():
    days = pd.date_range("2024-01-01", periods=900)
    certificate = sb.certify(np.zeros((100, 1), int), [0] * 100, time=days[700:800])
    y, said = np.zeros(900, int), (np.arange(900) >= 850) * 1
    in_order = sb.monitor(certificate, y, said, time=days)
    assert in_order.left_out == {"with a time before the certified period": 700}
    assert in_order.at == sb.monitor(certificate, y[700:], said[700:]).at > 150
    assert sb.monitor(certificate, y, said[::-1], time=days[::-1]) == in_order
    unseen = sb.monitor(certificate, y, said, seen=np.arange(900) < 700)
    assert (unseen.at, unseen.n_rows) == (in_order.at, 200)
    with pytest.raises(InputError, match="No row is left"):
        sb.monitor(certificate, y[:700], said[:700], time=days[:700])


@pytest.mark.parametrize("awaited", [None, np.nan, "", "NA", "pending"])
def test_a_label_that_has_not_come_is_no_error(awaited):
    certificate = certified(0.05, classes=["sick", "well"])
    said = ["sick", "well"] * 100
    y = [*said[:100], *[awaited] * 100]
    if awaited in ("NA", "pending"):
        with pytest.raises(InputError, match="pending="):
            sb.monitor(certificate, y, said)
        assert sb.monitor(certificate, y, said, new_classes=[awaited]).alarm
    result = sb.monitor(certificate, y, said, pending=["na", "Pending"])
    assert (result.alarm, result.n_rows) == (False, 100)
    assert "100 rows without a true label yet" in str(result)


def test_rows_of_one_class_get_a_verdict():
    y = np.array(["sick", "well"] * 200)
    certificate = sb.certify(y[:, None], y, positive="sick")
    assert not sb.monitor(certificate, ["sick"] * 30, ["sick"] * 30).alarm
    assert sb.monitor(certificate, ["sick"] * 30, ["well"] * 30).alarm


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"certificate": "c.json"}, "takes a Certificate"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"y_pred": [0]}, "2 rows and y_pred 1"),
        ({"y_pred": ["no", "yes"]}, "Code them alike"),
        ({"y_pred": [0.3, 0.8]}, "scores"),
        ({"answers": [True, True]}, "max_error"),
        ({"against": [0, 1]}, "compares with another"),
        ({"by": {"sex": [0, 1]}}, "no claims by 'sex'"),
        ({"groups": [7, 7]}, "about independent rows"),
        ({"seen": [0, 1]}, "True or False"),
        ({"y_true": pd.Series([0, 1]), "y_pred": pd.Series([1, 0], [1, 0])}, "another order"),
    ],
)
def test_refusals(given, cause):
    usual = {"certificate": certified(0.1, classes=[0, 1]), "y_true": [0, 1], "y_pred": [0, 1]}
    with pytest.raises(InputError, match=cause):
        sb.monitor(**usual | given)
