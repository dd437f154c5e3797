"""A row of a user's own learner is certified only if its certificate holds for the run."""

from dataclasses import replace

import numpy as np
import pytest
from support import pipeline

import selfbound as sb
from selfbound.errors import InputError
from selfbound.experiments.fits import own_learner
from selfbound.experiments.fits.fitting import fit

DELTA = 1e-6


@pytest.fixture(scope="module")
def votes(tmp_path_factory):
    data = pipeline.data(tmp_path_factory.mktemp("own"))
    return pipeline.step(data, changes={"voters.n_trees": 9}).votes.load_votes(data)


def record_of(function, votes, monkeypatch, **options):
    settings = pipeline.fit(changes={"delta": DELTA})
    algorithm = replace(settings.algorithm, learn="own.learn", options=options)
    monkeypatch.setattr(own_learner, "import_function", lambda _: lambda v, y, **_: function(v, y))
    return fit(replace(settings, algorithm=algorithm), votes)[0]


def learned(v, y, name="lacasse", **more):
    return sb.learn(v, y, name, **{"delta": DELTA} | more)


def best_voter(v, y):
    return np.eye(v.shape[1])[(v != y[:, None]).mean(axis=0).argmin()]


def with_the_certificate_of_the_best_voter(v, y):
    weights = best_voter(v, y)
    certificate = sb.certify(v[:, weights > 0], y, delta=DELTA)
    return sb.Vote(weights=weights, classes=[-1, 1], certificate=certificate)


@pytest.mark.parametrize(
    "function",
    [
        learned,
        lambda v, y: learned(v, y, delta=DELTA / 10),
        lambda v, y: learned(v, y, "dirichlet"),
        lambda v, y: learned(v, y, "dirichlet").mean_vote(),
        lambda v, y: learned(v, y, "dirichlet_draw"),
        lambda v, y: learned(v, y, "cb_boost"),
        lambda v, y: learned(v, y, "holdout"),
        lambda v, y: learned(v, y, "auto"),
        best_voter,
    ],
)
def test_an_honest_result_is_certified(function, votes, monkeypatch):
    record = record_of(function, votes, monkeypatch)
    assert (record["row"]["protocol"], record["row"]["certified"]) == (None, True)
    assert record["row"]["bound"] == record["certificate"]["raw_bound"]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda v, y: learned(v, y, delta=0.05), "at δ = 0.05"),
        (lambda v, y: learned(np.tile(v, (5, 1)), np.tile(y, 5)), "run's votes"),
        (lambda v, y: learned(v[v[:, 0] == y], y[v[:, 0] == y]), "run's votes"),
        (lambda v, y: learned(v[:, ::-1], y), "run's votes"),
        (lambda v, y: learned(v, y, prior=best_voter(v, y) + 1e-6), "prior may depend"),
        (lambda v, y: replace(learned(v, y), weights=best_voter(v, y)), "another predictor"),
        (lambda v, y: replace(learned(v, y, "dirichlet"), alpha=None), "another predictor"),
        (lambda v, y: replace(learned(v, y, "dirichlet"), alpha=np.ones(9)), "another predictor"),
        (with_the_certificate_of_the_best_voter, "another predictor"),
        (
            lambda v, y: replace(
                vote := learned(v, y), certificate=replace(vote.certificate, raw_bound=0.01)
            ),
            "does not hold",
        ),
    ],
)
def test_any_other_says_why_not_and_shows_no_bound(function, reason, votes, monkeypatch):
    record = record_of(function, votes, monkeypatch)
    assert reason in record["row"]["protocol"]
    assert (record["row"]["certified"], record["row"]["bound"], record["certificate"]) == (
        False,
        None,
        None,
    )


def test_a_prior_from_the_settings_is_trusted(votes, monkeypatch):
    prior = [2.0] + [1.0] * 8
    record = record_of(lambda v, y: learned(v, y, prior=prior), votes, monkeypatch, prior=prior)
    assert record["row"]["certified"]


@pytest.mark.parametrize(
    "function",
    [
        lambda v, y: None,
        lambda v, y: [np.nan] * 9,
        lambda v, y: [1],
        lambda v, y: learned(v[:, :3], y),
    ],
)
def test_what_is_no_vote_over_the_runs_voters_is_an_error(function, votes, monkeypatch):
    with pytest.raises(InputError):
        record_of(function, votes, monkeypatch)
