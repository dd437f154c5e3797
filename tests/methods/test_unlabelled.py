"""Rows without labels: the Dawid–Skene candidate, and whether the labelled ones are like them."""

import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import beta
from support.certificates import resealed, with_value

import selfbound as sb
from selfbound.core.claims.independence import unlike_rows
from selfbound.core.verification import VerificationError
from selfbound.core.votes.sparse import SparseVotes
from selfbound.errors import InputError


def crowd(n_rows, seed):
    """Seven judges are mostly right. Three are as sure, but mistake each class for the next."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=[0.2, 0.5, 0.3])
    shifts = np.where(rng.random((n_rows, 10)) < 0.8, 0, rng.integers(3, size=(n_rows, 10)))
    shifts[:, 7:] += 1
    return np.where(rng.random((n_rows, 10)) < 0.6, -1, (y[:, None] + shifts) % 3), y


VOTES, Y = crowd(200, 0)
OTHERS, HIDDEN = crowd(3000, 1)


def learn(votes=VOTES, y=Y, algorithm="auto", **asked):
    return sb.learn(votes, y, algorithm, **{"abstain": -1, "unlabelled": OTHERS} | asked)


@cache
def learned():
    return learn(random_state=0)


def by_hand(tables, votes):
    def totals(row):
        answers = [tables["scores"][judge][said] for judge, said in enumerate(row) if said != -1]
        return np.sum([tables["offsets"], *answers], axis=0)

    return np.array([totals(row).argmax() for row in votes.tolist()])


def test_dawid_skene_finds_the_confusions_and_is_certified_at_its_share():
    vote, certificate = learned(), learned().certificate
    assert certificate.method == "dawid_skene"
    chances = np.exp(np.array(vote.dawid_skene["scores"]) / 1000)
    truth = 0.8 * np.eye(3) + 0.2 / 3
    assert chances[:7].mean(axis=0) == pytest.approx(truth, abs=0.03)
    assert chances[7:].mean(axis=0) == pytest.approx(np.roll(truth, 1, axis=0), abs=0.03)

    errors = np.sum(by_hand(vote.dawid_skene, VOTES) != Y)
    assert certificate.bound == pytest.approx(beta.isf(0.01, errors + 1, 200 - errors))
    assert (vote.predict(OTHERS) == by_hand(vote.dawid_skene, OTHERS)).all()
    assert vote.risk(OTHERS, HIDDEN) < certificate.bound < learn(unlabelled=None).certificate.bound
    assert "drawn at random, from the same source as the 3,000 unlabelled rows" in str(certificate)


def test_no_labelled_row_shapes_the_model():
    assert learn(*crowd(150, 2), random_state=0).dawid_skene == learned().dawid_skene


def test_the_vote_labels_later_rows_however_it_was_stored():
    vote = learned()
    for stored in (
        sb.Vote.from_dict(json.loads(json.dumps(vote.to_dict()))),
        pickle.loads(pickle.dumps(vote)),
        sb.certified_rule(sb.Certificate.from_json(vote.certificate.to_json())),
    ):
        assert (stored.predict(OTHERS) == vote.predict(OTHERS)).all()
    with pytest.raises(InputError, match="not those of its certificate"):
        sb.Vote.from_dict(with_value(vote.to_dict(), ("dawid_skene", "offsets", 0), 0))


def test_sparse_arrays_chunks_and_named_tables_give_the_same():
    names, expected = list("abcdefghij"), learned()
    table, others = pd.DataFrame(VOTES, columns=names), pd.DataFrame(OTHERS, columns=names)
    packed = sparse.csr_array(OTHERS + 1)
    for votes, y, asked in (
        (VOTES, Y, {"unlabelled": iter(np.array_split(OTHERS, 3))}),
        (table, Y, {"unlabelled": others[names[::-1]]}),
        (VOTES + 1, Y + 1, {"unlabelled": packed, "abstain": 0}),
    ):
        vote = learn(votes, y, random_state=0, **asked)
        assert vote.certificate.bound == expected.certificate.bound
    assert (vote.predict(packed) == expected.predict(OTHERS) + 1).all()


def test_it_carries_claims_and_verifies():
    asked = {"by": np.arange(200) % 2, "against": np.maximum(VOTES[:, 0], 0)}
    certificate = learn(positive=2, random_state=0, **asked).certificate
    assert certificate.spent == "dawid_skene/error"
    assert sum(claim["delta"] for claim in certificate.claims) == pytest.approx(0.01)
    sb.verify(certificate.to_json(), VOTES, Y, **asked)


def test_verify_recounts_the_errors_of_the_tables():
    content = learned().certificate.to_dict()
    sb.verify(content, VOTES, Y)
    forged = resealed(with_value(content, ("parameters", "dawid_skene", "offsets", 1), -90_000))
    with pytest.raises(VerificationError, match="errors; the rows have"):
        sb.verify(forged, VOTES, Y)
    lacking = {"dawid_skene": content["parameters"]["dawid_skene"]}
    with pytest.raises(VerificationError, match="not fitted on unlabelled rows"):
        sb.verify(resealed(content | {"parameters": lacking}))


@pytest.mark.parametrize("algorithm", ["auto", "holdout", "stacked", "sparse", "dirichlet"])
def test_a_class_that_only_unlabelled_rows_hold_is_counted_as_predicted(algorithm):
    others = np.where((np.arange(3000) < 12)[:, None] & (OTHERS >= 0), -5, OTHERS)
    vote = learn(algorithm=algorithm, unlabelled=others, random_state=0)
    assert vote.classes.tolist() == [-5, 0, 1, 2]
    if not vote.stochastic:
        counted = vote.certificate.statistics["errors"] / vote.certificate.n_samples
        assert algorithm == "stacked" or counted == vote.risk(VOTES, Y)
    assert sb.Vote.from_dict(vote.to_dict()).certificate == vote.certificate
    sb.verify(vote.certificate, VOTES, Y)


def dissent(votes):
    return np.array([len(set(row) - {-1}) > 1 for row in votes.tolist()])


@pytest.mark.parametrize(
    ("picked", "sign"),
    [
        (lambda votes: ~dissent(votes), "the voters disagree on 0% of them"),
        (lambda votes: (votes >= 0).sum(axis=1) > 4, "unlike the others"),
        (lambda votes: votes[:, 3] >= 0, "answer"),
        (lambda votes: (votes == 0).sum(axis=1) > 1, "unlike the others"),
    ],
)
@pytest.mark.parametrize("call", [sb.learn, sb.certify])
def test_labelled_rows_that_were_picked_are_withheld(call, picked, sign):
    votes, y = crowd(1500, 3)
    rows = votes[picked(votes)][:200], y[picked(votes)][:200]
    with pytest.raises(sb.NoCertificate, match=sign):
        call(*rows, abstain=-1, unlabelled=OTHERS)


def test_the_sign_can_be_overridden_and_is_then_recorded():
    easy = ~dissent(VOTES)
    certificate = sb.certify(
        VOTES[easy], Y[easy], abstain=-1, unlabelled=OTHERS, assume_independent=True
    )
    assert "despite this sign: the labelled rows are unlike the others" in str(certificate)


def test_rows_that_were_drawn_at_random_are_seldom_withheld():
    rng, every = np.random.default_rng(0), SparseVotes.read(OTHERS[:600], -1, None, "votes")
    draws = (np.split(rng.permutation(600), [100]) for _ in range(100))
    assert sum(bool(unlike_rows(*map(every.take, rows))) for rows in draws) <= 1


def test_without_any_unlabelled_row_nothing_changes():
    certificates = (
        learn(unlabelled=rows, random_state=0).certificate for rows in (None, VOTES[:0])
    )
    assert next(certificates) == next(certificates)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"unlabelled": np.vstack([OTHERS, VOTES])}, "Leave the labelled rows out"),
        ({"unlabelled": OTHERS[:, 1:]}, "9 voters, and votes 10"),
        ({"unlabelled": np.random.default_rng(0).random((50, 10))}, "scores"),
        ({"unlabelled": OTHERS + 5, "classes": [0, 1, 2]}, "not among classes"),
        ({"groups": np.arange(200) // 2}, "neither groups"),
    ],
)
def test_refusals(asked, cause):
    with pytest.raises(InputError, match=cause):
        learn(**asked)
