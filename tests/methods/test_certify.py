import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.votes import OUT_OF_BAG, VOTES, WEIGHTS, Y, noisy_votes

import selfbound as sb
from selfbound.core.bounds.counting import holdout
from selfbound.core.certificate import Draft, lowest
from selfbound.core.methods.registry import METHODS

CERTIFIERS = [name for name, method in METHODS.items() if callable(method.certify)]


@pytest.mark.parametrize(
    ("method", "options", "expected"),
    [
        ("first_order", {}, 0.42991167),
        ("tandem", {}, 0.42617738),
        ("lacasse", {}, 0.44605160),
        ("binomial", {}, 0.24781249),
        ("binomial", {"sharp": True}, 0.22954331),
        ("binomial", {"draws": 5}, 0.33707963),
        ("dirichlet", {}, 0.12550105),
        ("dirichlet", {"stochastic": False}, 0.25100209),
        ("cctnd", {}, 0.43117936),
        ("ccpbb", {}, 0.46236211),
        ("first_order", {"oob_mask": OUT_OF_BAG}, 0.44167321),
        ("tandem", {"oob_mask": OUT_OF_BAG}, 0.48126635),
        ("cctnd", {"oob_mask": OUT_OF_BAG}, 0.48645206),
        ("ccpbb", {"oob_mask": OUT_OF_BAG}, 0.55133971),
    ],
)
def test_reference_values(method, options, expected):
    certificate = sb.certify(VOTES, Y, 40 * WEIGHTS, method=method, **options)
    assert certificate.raw_bound == pytest.approx(expected, abs=1e-8)
    assert (certificate.covers == "vote") != (method == "dirichlet" and not options)


def test_reference_statistics():
    statistics = sb.certify(VOTES, Y, WEIGHTS, method="binomial").statistics
    names = "gibbs_risk", "joint_error", "kl", "empirical_loss"
    expected = 0.18, 0.08065, 0.06495839, 0.08678708
    assert [statistics[name] for name in names] == pytest.approx(expected, abs=1e-8)
    masked = sb.certify(VOTES, Y, WEIGHTS, method="cctnd", oob_mask=OUT_OF_BAG)
    assert masked.parameters["offset"] == pytest.approx(-0.03972849, abs=1e-8)
    log_odds = sb.learn(VOTES != 0, Y != 0, "naive_bayes").details["log_odds"]
    assert log_odds == pytest.approx([1.61905915, 1.61905915, 1.32318, 1.48074654, 1.41590282])


@pytest.mark.parametrize(
    ("form", "at_one_setting"),
    [
        ("ratio", 0.17238592),
        ("additive", 0.30315942),
        ("count", 0.4237505),
        ("plurality", 0.0896154),
    ],
)
def test_the_margin_search_beats_a_fixed_setting(form, at_one_setting):
    certificate = sb.certify(
        VOTES, Y, WEIGHTS, method="dirichlet_margin", form=form, classes=[0, 1, 2]
    )
    risk = sb.Vote(weights=WEIGHTS, classes=[0, 1, 2]).risk(VOTES, Y)
    assert risk < certificate.bound <= at_one_setting


def test_a_longer_grid_of_margins_costs_delta():
    def bound(margins, delta):
        options = {"method": "dirichlet_margin", "margins": margins, "delta": delta}
        return sb.certify(VOTES, Y, WEIGHTS, **options).bound

    assert bound([0.02, *np.linspace(0.45, 0.49, 39)], 0.05) == pytest.approx(
        bound([0.02], 0.05 / 40)
    )


@pytest.mark.parametrize("method", CERTIFIERS)
@settings(max_examples=5)
@given(st.integers(0, 999), st.floats(-300, -1.4))
def test_order_does_not_matter_and_less_delta_never_helps(method, seed, log_delta):
    rng = np.random.default_rng(seed)
    votes, y = noisy_votes(seed, 400, 10, classes=2 + seed % 2, rates=(0.02, 0.2))
    weights, rows, voters = rng.integers(1, 9, 10), rng.permutation(400), rng.permutation(10)
    options = {"method": method} | ({"weights_fixed": True} if method == "holdout" else {})
    bound = sb.certify(votes, y, weights, **options).raw_bound
    shuffled = sb.certify(votes[rows][:, voters], y[rows], weights[voters], **options)
    assert shuffled.raw_bound == pytest.approx(bound, rel=1e-9)
    assert sb.certify(votes, y, weights, delta=10**log_delta, **options).bound >= min(1, bound)


def test_ties_are_counted_as_they_are_predicted():
    votes, y = np.array([["b", "a", "b", "a", "a"]] * 10), ["a"] * 3 + ["b"] * 7
    assert set(sb.Vote(weights=WEIGHTS, classes=["a", "b"]).predict(votes)) == {"a"}
    certificate = sb.certify(votes, y, WEIGHTS, method="holdout", weights_fixed=True)
    assert certificate.statistics["errors"] == 7
    assert certificate.statements == {"weights_fixed": True}


def test_auto_uses_the_holdout_bound_only_for_fixed_weights():
    assert sb.certify(VOTES, Y).bound == pytest.approx(holdout(50, 2000, 0.05))
    assert sb.certify(VOTES, Y, WEIGHTS, weights_fixed=True).method == "holdout"
    assert "holdout" not in sb.certify(VOTES, Y, WEIGHTS).delta_split
    assert "holdout" not in sb.certify(VOTES, Y, oob_mask=OUT_OF_BAG).delta_split


def test_auto_pays_for_its_choice():
    chosen = sb.certify(VOTES, Y, WEIGHTS)
    assert sum(chosen.delta_split.values()) == pytest.approx(0.05)
    alone = sb.certify(
        VOTES, Y, WEIGHTS, method=chosen.method, delta=chosen.delta_split[chosen.spent]
    )
    assert chosen.raw_bound == alone.raw_bound < min(chosen.alternatives.values())
    with pytest.raises(RuntimeError, match="more than delta"):
        lowest(0.05, {"one": Draft(**vars(chosen)), "other": Draft(**vars(alone))})


def test_sparse_finds_the_size_of_given_weights():
    assert sb.certify(VOTES, Y, [4, 0, 2, 0, 0], method="sparse").parameters == {"size": 3}


def test_too_little_overlap_out_of_bag_is_vacuous():
    mask = np.arange(2000)[:, None] % 5 == np.arange(5)
    for name in ("tandem", "cctnd", "ccpbb", "split_kl"):
        assert sb.learn(VOTES, Y, name, oob_mask=mask).certificate.raw_bound == 1
    assert sb.learn(VOTES, Y, oob_mask=mask).certificate.method == "first_order"


def test_the_sentence_never_flatters():
    def sentence(bound, delta=0.05):
        return str(sb.Certificate(raw_bound=bound, method="holdout", delta=delta, n_samples=9))

    assert "95% confidence" in sentence(0.12)
    assert "at most 12.1%" in sentence(0.1200001)
    assert "99.9999% confidence" in sentence(0.12, 1e-300)
    assert "Nothing is guaranteed" in sentence(1.19)


@pytest.mark.parametrize("bound", [np.nan, np.inf, -0.1])
def test_a_failure_is_no_certificate(bound):
    with pytest.raises(ValueError, match="no certificate"):
        sb.Certificate(raw_bound=bound, method="holdout", delta=0.05, n_samples=9)


def test_json_round_trip_and_html_escaping():
    certificate = sb.certify(VOTES, Y, WEIGHTS)
    assert sb.Certificate.from_json(certificate.to_json()) == certificate
    content = json.loads(certificate.to_json()) | {"bound": 0.01}
    with pytest.raises(ValueError, match="altered"):
        sb.Certificate.from_json(json.dumps(content))
    certificate.class_bounds.append({"label": "<script>", "bound": 0.2})
    assert "&lt;script&gt;" in certificate.to_html()


def test_a_heavy_dirichlet_prior_does_not_round_the_bound_down():
    for seed in range(10):
        prior = 9e7 * np.random.default_rng(seed).dirichlet([5] * 5)
        assert sb.verify(sb.certify(VOTES, Y, 0.999 * prior, method="dirichlet", prior=prior))


def test_auto_spends_all_of_delta_when_pairs_do_not_fit():
    certificate = sb.certify(np.zeros((9, 10_001)), np.zeros(9), np.ones(10_001))
    assert "tandem" not in certificate.delta_split
    assert sum(certificate.delta_split.values()) == pytest.approx(0.05)


def test_a_certificate_survives_a_tool_that_writes_whole_floats_as_integers():
    text = sb.certify(VOTES, Y, [1, 0, 0, 0, 0], method="tandem").to_json()
    rewritten = re.sub(r"\.0(?=,?\n)", "", text)
    assert rewritten != text
    assert sb.verify(rewritten, VOTES, Y).certificate == sb.Certificate.from_json(text)
