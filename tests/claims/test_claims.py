"""Rates, subjects, the sharing of δ, and what the sentences say."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import beta
from support.clinic import overall, risk, visits

import selfbound as sb
from selfbound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Only .* of the rows", "ignore:Some values of")


def certify(predictions, y, **asked):
    return sb.certify(np.array(predictions)[:, None], y, **asked)


def test_each_claim_is_an_exact_binomial_limit_at_its_share():
    table = visits()
    said = np.where(risk(table) > 0.5, "sick", "well")
    site = np.arange(len(table)) % 3
    certificate = certify(said, table.state, positive="sick", by={"sex": table.sex, "site": site})
    assert len(certificate.claims) == 4 * (1 + 2 + 3)
    assert sum(claim["delta"] for claim in certificate.claims) == pytest.approx(0.05)
    for claim in certificate.claims:
        rows, parts = np.ones(len(table), bool), 1
        for column, value in claim["where"].items():
            rows, parts = (table.sex == value, 2) if column == "sex" else (site == value, 3)
        rows = rows & {
            "error": True,
            "sensitivity": table.state == "sick",
            "specificity": table.state == "well",
            "precision": said == "sick",
        }.get(claim["quantity"])
        wrong, n, level = np.sum(rows & (said != table.state)), np.sum(rows), 0.05 / 12 / parts
        limit = beta.isf(level, wrong + 1, n - wrong)
        assert (claim["n_units"], claim["delta"]) == (n, pytest.approx(level))
        assert claim["bound"] == pytest.approx(limit if claim["side"] == "at most" else 1 - limit)
    assert certificate.bound == overall(certificate)["error"]["bound"]


def test_among_three_classes_a_negative_is_cleared_by_any_other_label():
    claims = overall(certify(["a", "c", "b", "a"] * 5, ["a", "b", "c", "b"] * 5, positive="a"))
    assert claims["specificity"]["observed"] == pytest.approx(2 / 3)
    assert claims["precision"]["observed"] == 0.5


def test_a_mean_over_subjects_says_so_and_shows_the_rate_among_rows():
    # Nine subjects in ten have one positive row, which is found. The tenth has 100, all missed.
    y = np.concatenate([[1] + [0] * 99] * 9 + [[1] * 100])
    said, groups = np.where(np.arange(1000) < 900, y, 0), np.arange(1000) // 100
    certificate = certify(said, y, groups=groups, positive=1)
    found = overall(certificate)["sensitivity"]
    assert (found["observed"], found["n_units"]) == (0.9, 10)
    assert found["observed_among_rows"] == pytest.approx(9 / 109)
    assert "as a mean over subjects (sensitivity; 90.0% seen in 10 subjects; 8.3% among" in str(
        certificate
    )
    assert overall(certificate)["precision"]["n_units"] == 9


def test_subjects_get_gaffkes_bound():
    wrong = np.concatenate([np.arange(6) < k for k in (0, 0, 1, 0, 3, 0, 2, 6, 0, 0, 1, 0)])
    certificate = certify(wrong * 1, np.zeros(72, int), groups=np.arange(72) // 6)
    assert certificate.bound == pytest.approx(0.4184487599, abs=1e-9)


@pytest.mark.parametrize("algorithm", ["holdout", "stacked"])
def test_one_row_for_each_subject_changes_no_bound(algorithm):
    rng = np.random.default_rng(0)
    votes, y = rng.random((200, 5)) < 0.8, np.ones(200, bool)
    plain = sb.learn(votes, y, algorithm, random_state=0).certificate
    ids = [f"id{number}" for number in rng.permutation(200)]
    assert (
        sb.learn(votes, y, algorithm, random_state=0, groups=ids).certificate.bound == plain.bound
    )
    assert plain.claims == []


def test_a_claim_without_rows_is_vacuous():
    certificate = certify([0] * 30, [0] * 27 + [1] * 3, positive=1, by=[None] * 27 + ["x"] * 3)
    precision = overall(certificate)["precision"]
    assert (precision["bound"], precision["observed"], precision["n_units"]) == (0, None, 0)
    assert "Nothing is guaranteed of the sensitivity where subgroup is missing" in str(certificate)
    sb.verify(certificate.to_json())


def test_with_subjects_the_claiming_ones_never_name_the_subgroups():
    groups, y = np.arange(200) // 2, np.zeros(200, int)
    certificate = certify(y, y, groups=groups, by={"ward": ["a"] * 200}, by_values=["a", "b", "c"])
    assert [(c["n_units"], c["delta"]) for c in certificate.claims[1:]] == [(100, 0.025 / 3)]

    # Otherwise a fifth of the subjects name them, and carry no claim about a subgroup.
    levels = set()
    for odd in range(100):
        claims = certify(
            y, y, groups=groups, by=pd.Categorical(np.where(groups == odd, "rare", "usual"))
        ).claims
        assert claims[0]["n_units"] == 100 and claims[-1]["n_units"] in (79, 80)
        levels.add((claims[-1]["n_units"], claims[-1]["delta"]))
    assert levels == {(79, 0.025), (80, 0.0125)}


@pytest.mark.parametrize("groups", [None, np.arange(200) // 2])
def test_a_subgroup_of_under_ten_units_is_not_named_and_its_share_stays_unspent(groups):
    units, y = np.arange(200) if groups is None else groups, np.arange(200) % 2
    town = np.select([units < 9, units < 19], ["Smallville", "Middleton"], "Metropolis")
    asked = {"by": {"town": town}, "groups": groups}
    listed = {} if groups is None else {"by_values": sorted(set(town))}
    certificate = certify(y, y, **asked, **listed)
    levels = {claim["where"]["town"]: claim["delta"] for claim in certificate.claims[1:]}
    assert levels == {"Metropolis": 0.025 / 3, "Middleton": 0.025 / 3}
    assert "Smallville" not in certificate.to_json() + certificate.to_html()
    assert "no claim for 1 value of town with fewer than 10" in str(certificate)
    sb.verify(certificate, y[:, None], y, **asked)


def test_other_containers_give_the_same_claims():
    table = visits(300)
    said = np.where(risk(table) > 0.5, "sick", "well")
    frame = pl.from_pandas(table)
    in_pandas = certify(said, table.state, groups=table.patient, time=table.seen, by=table[["sex"]])
    for time in (frame["seen"], table.seen.dt.date, table.seen.dt.strftime("%Y-%m-%d")):
        other = certify(said, table.state, groups=frame["patient"], time=time, by=frame[["sex"]])
        assert (other.claims, other.period) == (in_pandas.claims, in_pandas.period)


def test_the_period_and_the_follow_up_are_named():
    days = pd.to_datetime("2024-03-01") + pd.to_timedelta([0, 2, 1, 11, 5, 9], "D")
    certificate = certify([0] * 6, [0] * 6, groups=[1, 1, 2, 2, 3, 3], time=days)
    assert "from 2024-03-01 to 2024-03-12" in str(certificate)
    assert "4 days at the median, and 10 at most" in str(certificate)


@pytest.mark.parametrize("algorithm", ["tandem", "auto"])
def test_any_method_can_name_a_period(algorithm):
    votes, y = np.random.default_rng(0).random((200, 5)) < 0.8, np.ones(200, bool)
    dated = sb.learn(votes, y, algorithm, random_state=0, time=np.arange(200)).certificate
    assert dated.bound == sb.learn(votes, y, algorithm, random_state=0).certificate.bound
    assert "period, from 0 to 199" in str(sb.verify(dated, votes, y, time=range(200)).certificate)


def test_blocks_whose_errors_run_on_are_withheld():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(90), 20)
    y = np.zeros(len(day), int)
    certify((rng.random(len(day)) < rng.random(90)[day]) * 1, y, groups=day, time=day)
    said = (rng.random(len(day)) < np.array([0.05, 0.4, 0.1])[day // 30]) * 1
    for asked, remedy in (({"groups": day}, "make them longer"), ({"time": day}, "as groups=")):
        with pytest.raises(sb.NoCertificate, match=remedy):
            certify(said, y, **asked)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"method": "tandem", "groups": range(20)}, "use 'auto', 'holdout'"),
        ({"method": "lacasse", "positive": 1}, "independent rows"),
        ({"weights": [1, 2], "by": [0] * 20}, "weights_fixed=True"),
        ({"groups": range(20), "oob_mask": np.ones((20, 2), bool)}, "oob_mask"),
        ({"groups": range(19)}, "each of the 20 rows"),
        ({"groups": "patient"}, "not its name"),
        ({"groups": [None] + [1] * 19}, "first in row 1"),
        ({"time": ["01/02/2024"] * 20}, "2024-03-31"),
        ({"time": [np.inf] * 20}, "finite"),
        ({"by": {}}, "one or more columns"),
        ({"positive": "1"}, "not among the labels"),
        ({"positive": [1]}, "one of the labels"),
    ],
)
def test_refusals(asked, cause):
    with pytest.raises(InputError, match=cause):
        sb.certify(np.ones((20, 2), int), np.arange(20) % 2, **asked)
