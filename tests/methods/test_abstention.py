"""Voters that abstain, against a vote counted cell by cell and against simulated draws."""

import json
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta
from support.certificates import resealed, with_value
from support.votes import noisy_votes, slopes_by_differences

import selfbound as sb
from selfbound.core.learners.surrogates import DirichletVote
from selfbound.core.methods.registry import METHODS
from selfbound.core.votes.sample import Sample

COVERING = ["auto", "holdout", "stacked", "sparse", "dirichlet_draw", "dirichlet"]
FULL, Y = noisy_votes(rows=400, voters=6, classes=3)
SILENT = np.random.default_rng(1).random(FULL.shape) < 0.5
VOTES = np.where(SILENT, -1, FULL)
pytestmark = pytest.mark.filterwarnings("error")


def by_hand(votes, weights, first):
    def winner(row):
        totals = Counter()
        for vote, weight in zip(row, weights, strict=True):
            if vote != -1 and weight:
                totals[vote] += Fraction(weight)
        return min(totals, key=lambda label: (-totals[label], label), default=first)

    return np.array([winner(row) for row in votes.tolist()])


@given(st.lists(st.sampled_from([0, 1, 2, 3]), min_size=6, max_size=6).filter(any), st.booleans())
def test_the_heaviest_answer_wins_and_the_first_class_takes_the_rest(weights, unseen_first):
    classes = [-5, 0, 1, 2] if unseen_first else [0, 1, 2]
    expected = by_hand(VOTES, weights, classes[0])
    certificate = sb.certify(VOTES, Y, weights, weights_fixed=True, abstain=-1, classes=classes)
    errors = int(np.sum(expected != Y))
    assert certificate.statistics["errors"] == errors
    assert certificate.bound == pytest.approx(beta.ppf(0.95, errors + 1, 400 - errors))
    vote = sb.Vote(weights=certificate.weights, classes=classes, abstain=-1)
    assert (vote.predict(VOTES) == expected).all()
    assert "the statistics" in sb.verify(certificate, VOTES, Y).checked


def test_a_lone_voter_of_tiny_weight_decides():
    votes, y = np.tile([[-1, 1], [0, 0]], (50, 1)), np.tile([1, 0], 50)
    vote = sb.learn(votes, y, "holdout", prior=[1, 1e-20], abstain=-1)
    assert vote.certificate.statistics["errors"] == 0 == vote.risk(votes, y)
    assert sb.verify(vote.certificate, votes, y).bound < 0.03


def with_gaps(gap, dtype=object):
    votes = FULL.astype(dtype)
    votes[SILENT] = gap
    return votes


WORDS = np.array(["ant", "bee", "cat"], dtype=object)
FORMS = {
    "a number after the labels": lambda: (with_gaps(99, np.uint8), Y, 99),
    "a number between them": lambda: (with_gaps(0.5, float), Y, 0.5),
    "zero": lambda: (VOTES + 1, Y + 1, 0),
    "a word among numbers": lambda: (with_gaps("skip").tolist(), Y, "skip"),
    "a first word": lambda: (np.where(SILENT, "aaa", WORDS[FULL]).astype(str), WORDS[Y], "aaa"),
    "a last word": lambda: (np.where(SILENT, "zzz", WORDS[FULL]), WORDS[Y], "zzz"),
    "empty text": lambda: (np.where(SILENT, "", WORDS[FULL]).astype(str), WORDS[Y], "skip"),
    "NaN": lambda: (with_gaps(np.nan, float), Y, np.nan),
    "None beside a word": lambda: (np.where(FULL == 1, with_gaps(None), with_gaps("?")), Y, "?"),
    "a mask": lambda: (np.ma.array(FULL, mask=SILENT), Y, ""),
    "pandas": lambda: (pd.DataFrame(with_gaps(None)).astype("Int64"), Y, "skip"),
    "polars": lambda: (pl.from_pandas(pd.DataFrame(with_gaps(np.nan, float))), Y, pd.NA),
    "arrow": lambda: (pa.table(pd.DataFrame(np.where(SILENT, None, WORDS[FULL]))), WORDS[Y], ""),
}


@pytest.mark.parametrize("algorithm", ["stacked", "sparse", "dirichlet"])
@pytest.mark.parametrize("form", FORMS)
def test_the_marker_changes_no_result(form, algorithm):
    votes, y, marker = FORMS[form]()
    vote = sb.learn(votes, y, algorithm, abstain=marker, random_state=0)
    expected = sb.learn(VOTES, Y, algorithm, abstain=-1, random_state=0)
    for name in ("raw_bound", "weights", "statistics", "fingerprints"):
        assert getattr(vote.certificate, name) == getattr(expected.certificate, name)
    stored = sb.Vote.from_dict(json.loads(json.dumps(vote.to_dict(), allow_nan=False)))
    assert stored.classes.tolist() == sorted(set(y))
    assert (stored.predict(votes, 0) == stored.classes[expected.predict(VOTES, 0)]).all()
    assert sb.verify(stored.certificate, votes, y).bound < 1
    if y is Y:
        assert sb.verify(expected.certificate, votes, y, abstain=marker).bound < 1


@pytest.mark.parametrize("algorithm", COVERING)
def test_chunks_give_the_same_and_so_does_a_marker_that_never_occurs(algorithm):
    def learned(votes, **options):
        return sb.learn(votes, Y, algorithm, random_state=0, **options).certificate

    assert learned(iter(np.array_split(VOTES, 7)), abstain=-1) == learned(VOTES, abstain=-1)
    unused, plain = learned(FULL, abstain=-1, classes=range(3)), learned(FULL)
    assert (unused.raw_bound, unused.weights) == (plain.raw_bound, plain.weights)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_dirichlet_loss_against_drawn_weights(n_classes):
    full, y = noisy_votes(rows=60, voters=6, classes=n_classes, rates=(0.2, 0.5))
    votes, alpha = np.where(SILENT[:60], -1, full), np.array([0.3, 1, 2, 3, 0.5, 4])
    votes[np.flatnonzero(y > 0)[:3]] = -1
    certificate = sb.certify(votes, y, alpha, method="dirichlet", abstain=-1)
    draws = np.random.default_rng(0).dirichlet(alpha, 20_000).T
    right, wrong = votes == y[:, None], (votes != y[:, None]) & (votes != -1)
    loss = certificate.statistics["empirical_loss"]
    assert loss == pytest.approx(np.mean(wrong @ draws >= right @ draws), abs=2e-3)

    vote = sb.Vote(weights=alpha / alpha.sum(), alpha=alpha, classes=range(n_classes), abstain=-1)
    assert vote.risk(votes, y) == pytest.approx(loss)
    drawn = np.mean(vote.predict(np.tile(votes, (500, 1)), 0) != np.tile(y, 500))
    assert loss - 0.04 < drawn < loss + 0.005
    assert vote.mean_vote().risk(votes, y) <= 2 * loss


def test_the_slopes_of_the_dirichlet_loss():
    rows, alpha = Sample(VOTES, Y, abstain=-1).rows, np.array([0.05, 1, 2, 30, 0.5, 400])
    expected = slopes_by_differences(lambda a: DirichletVote().loss(a, rows).value, alpha)
    assert DirichletVote().loss(alpha, rows).slopes[0] == pytest.approx(expected, 1e-4, 1e-8)


@pytest.mark.parametrize("algorithm", ["stacked", "sparse", "dirichlet_draw", "dirichlet"])
def test_learning_finds_the_good_rules(algorithm):
    """Three rules that never err cover the rows between them; nine others are noise."""
    rng = np.random.default_rng(0)
    y, region = rng.integers(2, size=1500), rng.integers(3, size=1500)
    good = np.where(region[:, None] == np.arange(3), y[:, None], -1)
    votes = np.hstack([rng.integers(-1, 2, size=(1500, 9)), good])
    vote = sb.learn(votes, y, algorithm, abstain=-1, random_state=0)
    assert vote.certificate.bound < 0.06 and vote.mean_vote().risk(votes, y) == 0


def test_given_weights_get_the_mean_vote_at_its_best_concentration():
    weights = np.arange(1.0, 7)
    certificate = sb.certify(VOTES, Y, weights, abstain=-1)
    assert (certificate.method, certificate.covers) == ("dirichlet", "vote")
    assert sb.verify(certificate, VOTES, Y).bound < 1
    with pytest.warns(UserWarning, match="a weight of 0"):
        assert sb.certify(VOTES, Y, weights - 1, abstain=-1).vacuous
    for scale in (0.1, 1, 10):
        other = sb.certify(
            VOTES, Y, scale * weights, method="dirichlet", stochastic=False, abstain=-1
        )
        assert certificate.raw_bound <= other.raw_bound * 1.001


@pytest.mark.parametrize("algorithm", sorted(METHODS.keys() - set(COVERING)))
def test_the_other_methods_refuse_and_name_these(algorithm):
    with pytest.raises(ValueError, match=r"abstain; use .*'stacked'.*'dirichlet'"):
        sb.learn(VOTES, Y, algorithm, abstain=-1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"abstain": 0}, "label in y"),
        ({"abstain": "-1"}, "label in votes"),
        ({"abstain": -1, "classes": [-1, 0, 1, 2]}, "label in classes"),
        ({"abstain": True}, "one text or number"),
        ({"abstain": ["skip", "n/a"]}, "one text or number"),
        ({"abstain": -1, "oob_mask": ~SILENT}, "out of bag"),
        ({"abstain": -1, "y": np.where(Y == 0, np.nan, Y)}, "y holds missing"),
        ({"votes": with_gaps(None)}, "abstain=''"),
    ],
)
def test_bad_markers(arguments, message):
    with pytest.raises(ValueError, match=message):
        sb.learn(**{"votes": VOTES, "y": Y} | arguments)


def test_an_undeclared_marker_is_asked_about():
    for asked in ({}, {"abstain": -2}):
        with pytest.raises(ValueError, match="pass abstain=-1"):
            sb.certify(VOTES, Y, **asked)
    assert sb.certify(VOTES, Y, classes=range(-1, 3)).bound > sb.certify(VOTES, Y, abstain=-1).bound
    with pytest.raises(ValueError, match="y holds 'NA'"):
        sb.certify([["a"], ["b"], ["a"]], ["a", "b", "NA"])
    with pytest.warns(UserWarning, match="No vote is -2, and 9"):
        sb.certify(with_gaps(9, int), Y, abstain=-2)


@pytest.mark.parametrize("algorithm", ["holdout", "sparse", "dirichlet_draw"])
def test_without_classes_every_unanswered_row_is_an_error(algorithm):
    y = np.tile(["ham", "spam"], 50)
    rules = np.where(y == "spam", "spam", "")[:, None]
    listed = sb.learn(rules, y, algorithm, abstain="", classes=["ham", "spam"])
    assert listed.certificate.statistics["errors"] == 0
    assert listed.predict([["eggs"], [""]]).tolist() == ["eggs", "ham"]

    certificate = sb.learn(rules, y, algorithm, abstain="").certificate
    assert certificate.statistics["errors"] == 50
    assert certificate.abstention.get("unanswered_errors") == 50
    assert "list the classes" in str(sb.verify(certificate, rules, y).certificate)


def test_auto_needs_no_list_of_classes_to_count_unanswered_rows_by_their_label():
    y = (np.arange(300) % 5 == 0) * 1
    rules = np.where((y == 1) ^ (np.arange(300) % 23 == 0), 1, -1)[:, None]
    certificate = sb.learn(rules, y, abstain=-1, random_state=0).certificate
    assert (certificate.method, certificate.n_samples) == ("holdout", 294)
    listed = sb.learn(rules, y, abstain=-1, classes=[0, 1], random_state=0).certificate
    assert certificate.bound < 1.03 * listed.bound
    sb.verify(certificate.to_json(), rules, y)
    with pytest.raises(ValueError, match="its seed picks"):
        sb.verify(resealed(with_value(certificate.to_dict(), ("parameters", "seed"), 1)), rules, y)


def test_claims_about_a_class_ask_for_the_classes_where_rows_go_unanswered():
    with pytest.raises(ValueError, match="List every class"):
        sb.certify(VOTES, Y, abstain=-1, positive=1)


def test_the_default_class_comes_from_the_rows_set_aside_alone():
    """Whichever row holds the one early label, it is never counted as right."""
    defaults = set()
    for row in range(10):
        y = np.where(np.arange(10) == row, 0, 1)
        vote = sb.learn(np.full((10, 1), -1), y, "stacked", abstain=-1, random_state=0)
        defaults.add((*vote.predict([[-1]]).tolist(), vote.certificate.statistics["errors"]))
        sb.verify(vote.certificate, np.full((10, 1), -1), y)
    assert defaults == {(0, 6), (1, 1)}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("abstention", "first_class"), 1),
        (("abstention", "first_class"), -7),
        (("abstention", "marker"), -2),
        (("abstention", "more"), 1),
    ],
)
def test_verify_refuses_another_rule(path, value):
    content = sb.certify(VOTES, Y, abstain=-1, classes=range(3)).to_dict()
    with pytest.raises((ValueError, UserWarning)):
        sb.verify(resealed(with_value(content, path, value)), VOTES, Y)


def test_a_bound_that_cannot_cover_abstention_does_not_verify():
    content = sb.certify(FULL, Y, method="tandem").to_dict()
    claimed = {"abstention": {"marker": -1, "first_class": 0}}
    with pytest.raises(ValueError, match="cannot cover voters that abstain"):
        sb.verify(resealed(content | claimed))


def test_a_stored_vote_keeps_the_rule_that_was_certified():
    content = sb.learn(VOTES, Y, "holdout", abstain=-1).to_dict()
    for changed in ({"abstain": 2}, {"classes": [-3, 0, 1, 2]}):
        with pytest.raises(ValueError, match="not those of its certificate"):
            sb.Vote.from_dict(content | changed)
