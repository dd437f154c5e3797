"""The monitor against its formula, written out."""

import numpy as np
import pytest

import selfbound as sb
from selfbound.errors import InputError


def certified(bound):
    return sb.Certificate(raw_bound=bound, method="holdout", delta=0.05, n_samples=1)


def evidence(losses, bound):
    bets = 2.0 ** -np.arange(1, 21) / bound
    return np.cumprod(1 + np.outer(np.array(losses) - bound, bets), axis=0).mean(axis=1)


@pytest.mark.parametrize("error", [0.1, 0.2, 0.4])
def test_it_alarms_when_the_evidence_first_reaches_one_over_alpha(error):
    wrong = np.random.default_rng(1).random(400) < error
    path, result = evidence(wrong, 0.15), sb.monitor(certified(0.15), wrong * 0, wrong * 1)
    assert result.evidence == pytest.approx(max(1, path.max()))
    assert result.at == (np.argmax(path >= 20) + 1 if path.max() >= 20 else None)
    assert result.alarm == (result.at is not None) == ("Alarm" in str(result))


def test_an_alarm_stays_as_the_file_grows_and_nothing_overflows():
    wrong = np.repeat([0, 1, 0], [20, 100_000, 100_000])
    results = [sb.monitor(certified(0.01), wrong[:n] * 0, wrong[:n]) for n in (20, 30, 200_020)]
    at = np.argmax(evidence(wrong[:30], 0.01) >= 20) + 1
    assert [result.at for result in results] == [None, at, at]
    assert np.isfinite(results[-1].evidence)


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


def test_several_claims_share_alpha_and_a_missed_rare_class_alarms():
    y = np.arange(2000) % 20 == 0
    said = y ^ (np.arange(2000) % 20 == 1)
    certificate = sb.certify(said[:, None], y, positive=True, by={"half": np.arange(2000) < 1000})
    result = sb.monitor(certificate, y, y & False)
    [alarmed] = [entry for entry in result.watched if entry["alarm"]]
    path = evidence(np.ones(100), 1 - alarmed["bound"])
    assert (alarmed["quantity"], len(result.watched), len(result.unwatched)) == (
        "sensitivity",
        4,
        8,
    )
    assert result.at == 20 * np.argmax(path >= 4 / 0.05) + 1


def test_the_bounds_of_each_class_are_watched():
    y = np.arange(1000) % 100 == 0
    certificate = sb.certify_model(lambda X: X[:, 0], y[:, None], y, per_class=True)
    watched = sb.monitor(certificate, np.tile(y, 3), np.zeros(3000, bool)).watched
    assert [entry["alarm"] for entry in watched[1:]] == [False, True]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"certificate": "c.json"}, "takes a Certificate"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"y_pred": [0]}, "2 rows and y_pred 1"),
        ({"y_pred": ["no", "yes"]}, "mix"),
        ({"y_pred": [0.3, 0.8]}, "scores"),
        ({"answers": [True, True]}, "max_error"),
        ({"by": {"sex": [0, 1]}}, "no claims by 'sex'"),
    ],
)
def test_refusals(given, cause):
    usual = {"certificate": certified(0.1), "y_true": [0, 1], "y_pred": [0, 1]}
    with pytest.raises(InputError, match=cause):
        sb.monitor(**usual | given)
