"""Correlated errors withhold a certificate, and only what the caller said is recorded."""

import pickle

import numpy as np
import pandas as pd
import pytest

import selfbound as sb
from selfbound.core.claims.independence import correlated_errors
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError

RNG = np.random.default_rng(0)
Y, TIME = RNG.integers(2, size=2000), np.arange(2000)
SPELLS = np.column_stack([Y ^ np.repeat(RNG.random(40) < 0.15, 50)] * 3)
SCATTERED = np.column_stack([Y ^ (RNG.random(2000) < 0.15)] * 3)
CALLS = {
    "certify": lambda votes, **asked: sb.certify(votes, Y, **asked),
    "learn": lambda votes, **asked: sb.learn(votes, Y, random_state=0, **asked).certificate,
    "learn tandem": lambda votes, **asked: sb.learn(votes, Y, "tandem", **asked).certificate,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_spells_of_errors_are_withheld_unless_the_caller_overrides_that(call):
    with pytest.raises(sb.NoCertificate, match=r"correlated.*blocks.*groups=.*assume_independent"):
        call(SPELLS, time=TIME)
    certificate = call(SPELLS, time=TIME, assume_independent=True)
    assert certificate.statements.keys() == {"assume_independent", "overridden_sign_of_dependence"}
    for text in (certificate, sb.verify(certificate.to_json(), SPELLS, Y, time=TIME)):
        assert "despite this sign: the errors of successive rows are correlated" in str(text)
    assert call(SCATTERED, time=TIME).statements == {}


def test_the_times_give_the_order_and_blocks_that_outlast_a_spell_are_the_remedy():
    rows = np.random.default_rng(1).permutation(2000)
    with pytest.raises(sb.NoCertificate):
        sb.certify(SPELLS[rows], Y[rows], time=TIME[rows])
    with pytest.raises(sb.NoCertificate, match="make them longer"):
        sb.certify(SPELLS, Y, time=TIME, groups=TIME // 10)
    assert sb.certify(SPELLS, Y, time=TIME, groups=TIME // 100).subjects["count"] == 20


def signs(errors_of, trials, **given):
    rng, metadata = np.random.default_rng(2), Metadata.read(2000, **given)
    return sum(bool(correlated_errors(errors_of(rng), Y, metadata)) for _ in range(trials))


@pytest.mark.parametrize("given", [{"time": TIME}, {"groups": TIME // 8}])
@pytest.mark.parametrize("error", [0.003, 0.2])
def test_independent_errors_are_seldom_taken_for_spells(error, given):
    assert signs(lambda rng: rng.random(2000) < error, 300, **given) <= 2


def test_long_mild_spells_are_found():
    rates = np.repeat([0.03, 0.15, 0.03, 0.15], 500)
    assert signs(lambda rng: rng.random(2000) < rates, 20, time=TIME) == 20


def test_subjects_that_are_sorted_by_class_are_no_spells():
    y = np.sort(Y)
    said = y ^ (np.random.default_rng(3).random(2000) < 0.02 + 0.3 * y)
    assert sb.certify(said[:, None], y, groups=TIME // 4).statements == {}


@pytest.mark.parametrize("name", ["groups", "time", "by", "against", "oob_mask"])
def test_a_column_with_a_reordered_index_is_refused(name):
    votes = pd.DataFrame(SCATTERED)
    columns = {"groups": TIME // 4, "time": TIME, "by": TIME % 2, "against": Y}
    given = pd.DataFrame(SCATTERED >= 0) if name == "oob_mask" else pd.Series(columns[name])
    moved = given.sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=rf"index of {name} .* another order.*to_numpy"):
        sb.certify(votes, Y, **{name: moved})
    assert sb.certify(votes, Y, **{name: moved.to_numpy()}).n_samples == 2000


def test_spellings_of_a_subject_are_one_subject():
    groups = ["P7", "p7", " P7", 17, 17.0, "17", "17.0", "1.1", "1.10"]
    assert sb.certify([[0]] * 9, [0] * 9, groups=groups).subjects["count"] == 4


def test_a_certificate_holds_only_the_statements_that_the_caller_made():
    bands, groups = pd.qcut(RNG.random(2000), 2), TIME // 4
    unstated = [
        sb.learn(SCATTERED, Y, "holdout", prior=[1, 2, 3]).certificate,
        sb.certify(SCATTERED, Y, groups=groups, by={"band": bands}),
    ]
    for certificate in unstated:
        assert certificate.statements == {} and not sb.verify(certificate).statements
        assert not any("before these rows" in sentence for sentence in certificate.assumptions)
    asked = {"weights_fixed": True, "groups": groups, "by": TIME % 2, "by_values": [0, 1, 2]}
    stated = sb.certify(SCATTERED, Y, [1, 2, 3], **asked)
    assert stated.statements == {"weights_fixed": True, "by_values": True}
    assert all(sentence in str(stated) for sentence in sb.verify(stated).statements)


def test_the_assumptions_stay_true_for_one_of_five_runs():
    assumptions = " ".join(sb.certify(SCATTERED, Y, delta=0.05 / 5).assumptions)
    assert "a pick among k runs" in assumptions and "fixed in advance" not in assumptions


def test_a_withheld_certificate_stays_withheld_when_its_vote_is_stored():
    vote = pickle.loads(pickle.dumps(sb.Vote(weights=[1], classes=[0, 1], withheld="Because.")))
    assert vote.predict([[1]]).tolist() == [1] and not hasattr(vote, "certificate")
    with pytest.raises(ValueError, match="Because"):
        _ = vote.certificate
