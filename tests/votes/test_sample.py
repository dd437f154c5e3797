import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support.votes import OUT_OF_BAG, VOTES, Y, noisy_votes

import selfbound as sb
from selfbound.core.votes.rows import thin
from selfbound.core.votes.sample import Sample


def test_pair_rates_are_exact_across_blocks():
    votes, y = noisy_votes(rows=5000, voters=300, classes=3)
    errors = (votes != y[:, None]).astype(float)
    assert np.array_equal(Sample(votes, y).pairs.joint, errors.T @ errors / 5000)


def test_out_of_bag_rates_use_the_rows_that_both_voters_left_out():
    pairs, errors = Sample(VOTES, Y, oob_mask=OUT_OF_BAG).pairs, VOTES != 0
    assert (pairs.fewest_single, pairs.fewest_paired) == (1428, 856)
    for j, k in np.ndindex(5, 5):
        both = errors[OUT_OF_BAG[:, j] & OUT_OF_BAG[:, k]]
        assert pairs.joint[j, k] == np.mean(both[:, j] & both[:, k])
        assert pairs.split[j, k] == np.mean(both[:, j] ^ both[:, k])


def reused_buffer(votes, size):
    buffer = np.empty((size, votes.shape[1]), votes.dtype)
    for start in range(0, len(votes), size):
        chunk = votes[start : start + size]
        buffer[: len(chunk)] = chunk
        yield buffer[: len(chunk)]


@pytest.mark.parametrize("algorithm", ["lacasse", "cctnd", "cb_boost", "holdout"])
def test_chunks_and_memory_maps_give_the_same_certificate(algorithm, tmp_path):
    votes, y = noisy_votes(rows=12000, voters=90)
    np.save(tmp_path / "votes.npy", votes.astype(np.int8))
    expected = sb.learn(votes, y, algorithm).certificate
    pairs = zip(np.array_split(votes, 7), np.array_split(y, 7), strict=True)
    mapped = np.load(tmp_path / "votes.npy", mmap_mode="r")
    for source in [(pairs, None), (reused_buffer(votes, 6500), y), (mapped, y)]:
        assert sb.learn(*source, algorithm).certificate == expected


def test_one_pass_takes_less_memory_than_the_votes():
    votes, y = np.zeros((400_000, 50), np.int8), np.zeros(400_000, np.int8)
    sb.learn(votes[:9], y[:9], "lacasse")
    tracemalloc.start()
    sb.learn(votes, y, "lacasse")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < votes.nbytes / 2


def test_merged_rows_and_columns_keep_every_wrong_mass():
    votes, y = noisy_votes(voters=4)
    votes = votes[:, [0, 1, 1, 2, 3, 0]]
    weights = np.random.default_rng(0).dirichlet(np.ones(6))
    rows = Sample(votes, y).rows
    assert rows.patterns.shape[1] == 4
    repeated = np.repeat(rows.wrong_mass(weights), np.rint(300 * rows.shares).astype(int))
    assert np.sort(repeated) == pytest.approx(np.sort((votes != y[:, None]) @ weights))


def test_thinning_keeps_frequent_rows_and_the_total():
    rows, counts = thin(np.array([1] * 500 + [900] + [1] * 499), 100)
    assert 500 in rows
    assert len(rows) <= 101
    assert counts.sum() == pytest.approx(1899, abs=10)


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 1],
        [False, True],
        [0.5, 1.5],
        ["no", "yes"],
        np.array(["NA", "None"], object),
        [7, 2**62],
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
    ],
)
@pytest.mark.parametrize("algorithm", ["holdout", "tandem", "cb_boost"])
def test_renaming_labels_changes_nothing(labels, algorithm):
    (votes, y), names = noisy_votes(), np.array(labels)
    expected, vote = sb.learn(votes, y, algorithm), sb.learn(names[votes], names[y], algorithm)
    assert vote.certificate == expected.certificate
    assert np.array_equal(vote.predict(names[votes]), names[expected.predict(votes)])


def test_a_label_too_wide_for_the_votes_type_is_not_wrapped():
    votes, y = np.zeros((4, 2), np.int8), np.array([0, 256, 256, 256])
    assert sb.certify(votes, y).statistics["errors"] == 3


def test_named_voters_are_matched_by_name():
    votes, y = noisy_votes(voters=3)
    frame, weights = pd.DataFrame(votes, columns=list("abc")), pd.Series([5, 1, 1], list("cab"))
    assert sb.certify(frame, y, weights, method="tandem").weights == [1 / 7, 1 / 7, 5 / 7]
    vote = sb.learn(frame, pd.Series(y), "first_order")
    assert np.array_equal(vote.predict(frame[list("cab")]), vote.predict(votes))
    with pytest.raises(ValueError, match="must be the voters"):
        vote.predict(frame.rename(columns={"a": "z"}))


def test_a_changed_vote_changes_the_fingerprint():
    other = VOTES.copy()
    other[-1, 0] = 2
    assert Sample(other, Y).summary.fingerprints != Sample(VOTES, Y).summary.fingerprints
