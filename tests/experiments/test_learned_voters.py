"""Specialists and networks."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from support import pipeline
from support.devices import DEVICES

import selfbound as sb
import selfbound.torch
from selfbound.errors import InputError
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.datasets.task import ABSTAIN
from selfbound.experiments.results.folder import Results
from selfbound.experiments.voters import heads
from selfbound.experiments.voters.families import specialists, stumps
from selfbound.experiments.voters.network import Loss, network

SIGNS = np.array([-1, 1], dtype=np.int8)
SMALL = {"heads": 3, "channels": [[4], [4]], "hidden": [8], "epochs": 6, "batch_size": 16}


@pytest.fixture
def data(tmp_path):
    return pipeline.data(tmp_path)


def test_each_row_is_answered_by_one_copy_of_all_the_voters():
    X = np.random.default_rng(0).random((400, 2), dtype=np.float32)
    y = np.where((X[:, 0] > 0.3) == (X[:, 1] > 0.6), 1, -1).astype(np.int8)
    plain = stumps(X[:200], y[:200], SIGNS, 0, thresholds=10)
    votes = specialists(plain, X[:200], y[:200], 0, 4).vote(X[200:]).reshape(200, 4, 40)
    answering = (votes != ABSTAIN).any(axis=2)
    assert answering.sum(axis=1).tolist() == [1] * 200
    assert np.array_equal(votes[answering], plain.vote(X[200:]))
    # No one vote of stumps can follow a chequerboard.
    regions = sb.learn(votes.reshape(200, -1), y[200:], "sparse", abstain=ABSTAIN, classes=SIGNS)
    assert regions.risk(votes.reshape(200, -1), y[200:]) < 0.06
    assert sb.learn(plain.vote(X[200:]), y[200:], "sparse").certificate.bound > 0.3


@pytest.mark.parametrize(
    ("voters", "algorithm"),
    [("specialists", "dirichlet"), ("specialists", "auto"), ("network", "dirichlet_margin")],
)
def test_a_stored_certificate_verifies_on_its_votes(voters, algorithm, data, tmp_path):
    changes = {"voters.thresholds": 2, "voters.regions": 2} if voters == "specialists" else {}
    records = pipeline.step(data, "wdbc_sklearn", voters, algorithm, changes).load_records(data)
    results = Results(tmp_path, records, "run", [], data=data)
    certificate, votes = results.vote(0).certificate, results.votes(0)
    sb.verify(certificate, votes.votes, votes.y, classes=votes.classes)
    assert records[0]["row"]["test_risk"] < certificate.bound < 0.4
    if voters == "network":
        assert certificate.prior == votes.prior.tolist()
        assert votes.prior.sum() == pytest.approx(1000)
        assert np.ptp(votes.prior) > 0


def test_one_region_gives_the_plain_stumps(data):
    fits = (
        pipeline.fit(voters="specialists", changes={"voters.regions": 1}),
        pipeline.fit(voters="stumps"),
    )
    one, plain = (Keys(data).votes(each).load_votes(data) for each in fits)
    assert np.array_equal(one.votes, plain.votes)
    assert one.abstain is None


@pytest.mark.parametrize(
    ("voters", "changes", "message"),
    [
        ("specialists", {"algorithm.learn": "lacasse"}, "which lacasse cannot cover"),
        ("specialists", {"voters.split": "halves", "voters.share": None}, "rows of their own"),
        ("specialists", {"voters.regions": 2.5}, "must be an integer"),
        ("network", {"voters.split": "halves", "voters.share": None}, "take no prior"),
        ("network", {"voters.loss": "hinge"}, "lacasse"),
        ("network", {"voters.epochs": 0}, "epochs cannot be 0"),
        ("network", {"voters.batch_size": 1}, "batch_size cannot be 1"),
        ("network", {"voters.image": [28]}, "voters.image"),
        ("network", {"voters.channels": [16, 32]}, "voters.channels"),
        ("network", {"voters.device": 0}, "voters.device"),
    ],
)
def test_bad_settings_stop_before_any_job(voters, changes, message):
    with pytest.raises(InputError, match=message):
        pipeline.fit(voters=voters, changes=changes)


def test_images_are_known_by_their_source_and_their_settings_are_idle_on_a_table():
    image, table = pipeline.fit("mnist", "network"), pipeline.fit(voters="network")
    assert (image.voters.options["image"], table.voters.options["image"]) == ("auto", None)
    assert image.dataset["scale"] == "none"
    assert image.why_unused("voters.shift") is None
    assert "not images" in table.why_unused("voters.shift")
    assert "is a bound" in image.why_unused("voters.warm_up")


def bars(n_rows, n_classes=2):
    """Images of 8 by 8 noisy pixels. The class says which band of rows is bright."""
    random = np.random.default_rng(n_rows)
    y = random.integers(n_classes, size=n_rows)
    images = (
        random.random((n_rows, 8, 8)) + (np.arange(8) * n_classes // 8 == y[:, None])[..., None]
    )
    return images.reshape(n_rows, 64).astype(np.float32), y


def grown(seed=0, n_classes=2, **changes):
    options = pipeline.fit("mnist", "network").voters.options | SMALL | {"shift": 0.5}
    options |= {"learning_rate": 0.02} | changes
    return network(*bars(96, n_classes), np.arange(n_classes), seed, **options)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", get_args(Loss))
def test_every_loss_trains_heads_and_weights(loss, device):
    voters, (X, y) = grown(loss=loss, warm_up=0.5, device=device), bars(100)
    assert (voters.vote(X) != y[:, None]).mean() < 0.1
    assert (loss == "cross_entropy") == np.array_equal(voters.prior, grown(device=device).prior)


def test_the_losses_are_all_those_of_the_torch_module():
    others = {"COCOB", "kl_inverse"}
    assert set(get_args(Loss)) - {"cross_entropy"} == set(selfbound.torch.__all__) - others


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("image", [None, "auto", [4, 16], [2, 4, 8]])
def test_a_network_learns_three_classes_and_votes_on_each_row_alone(image, device):
    voters = grown(n_classes=3, image=image, epochs=12, rotation=0, device=device)
    X, y = bars(40, 3)
    votes = voters.vote(X)
    assert (votes != y[:, None]).mean() < 0.15
    assert np.array_equal(votes[y == 1], voters.vote(X[y == 1]))


@pytest.mark.parametrize("device", DEVICES)
def test_a_seed_fixes_the_network_whatever_the_threads_and_leaves_torch_as_it_was(device):
    before, priors = torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        state = torch.manual_seed(threads).get_state()
        priors.append(grown(seed=5, device=device).prior)
        assert torch.get_num_threads() == threads
        assert torch.equal(torch.get_rng_state(), state)
    torch.set_num_threads(before)
    assert np.array_equal(*priors)
    assert not np.array_equal(priors[0], grown(seed=6, device=device).prior)


def test_a_shift_moves_an_oblong_image_by_at_most_so_many_pixels():
    image = torch.zeros(9, 21)
    image[4, 10] = 1
    fields = dict.fromkeys(heads.Training.__annotations__, 0)
    training = replace(heads.Training(**fields), shift=2)
    torch.manual_seed(0)
    moved = heads._distorted(image.flatten().repeat(500, 1), (1, 9, 21), training).view(-1, 9, 21)
    down = moved.sum(dim=2) @ torch.arange(9.0) - 4
    across = moved.sum(dim=1) @ torch.arange(21.0) - 10
    assert [down.abs().max(), across.abs().max()] == pytest.approx([2, 2], abs=0.05)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": [5, 5]}, "not images of 5 × 5"),
        ({"device": "cuda:99"}, "voters.device"),
        ({"device": "gpu"}, "voters.device"),
        ({"learning_rate": 1e30}, "diverged"),
    ],
)
def test_a_network_that_cannot_train_says_why(changes, message):
    with pytest.raises(InputError, match=message):
        grown(**changes)
