"""Votes learned with slips, and the numbers that the publications give for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from selfbound.core.bounds import markov
from selfbound.core.bounds.kl import categorical_kl
from selfbound.core.bounds.values import Array
from selfbound.core.learners import quasi_newton
from selfbound.core.learners.surrogates import (
    DirichletVote,
    DrawnVoters,
    Part,
    Surrogate,
    objective,
)
from selfbound.core.methods.drawn import ONE_VOTER, TWO_VOTERS
from selfbound.core.vote import Vote
from selfbound.core.votes.rows import ErrorRows
from selfbound.core.votes.sample import Sample
from selfbound.errors import require_extra
from selfbound.experiments.fits.published import sign_steps
from selfbound.experiments.fits.published.bounds import Columns, with_kl
from selfbound.experiments.fits.published.slips import BY_SIGNS, Slips


class Labelled(NamedTuple):
    """Votes and true labels: a bound sample, one of its halves, or the test rows."""

    votes: Array
    y: Array

    def errors(self) -> Array:
        return self.votes != self.y[:, None]

    def rows(self, classes: Array) -> ErrorRows:
        rows = Sample(self.votes, self.y, classes).rows
        return replace(rows, patterns=rows.patterns.astype(float))


def learn(
    algorithm: str,
    slips: Slips,
    options: Mapping[str, Any],
    halves: Sequence[Labelled],
    test: Labelled,
    classes: Array,
    delta: float,
    seed: int,
) -> tuple[Vote, Columns]:
    """A vote with no certificate, and the columns that the publication computes otherwise."""
    if slips.zero_label:
        return _naive_bayes(halves[0], test, classes)
    if slips.optimiser in BY_SIGNS:
        return _tandem(slips, halves[0], classes, delta)
    require_extra("algorithm.slips", "torch")
    from selfbound.experiments.fits.published import training

    rng = np.random.default_rng(seed)
    trained = _surrogate(algorithm, slips, options, rng)
    random = isinstance(trained, DirichletVote)
    reported = DirichletVote() if random and not slips.estimate else trained
    if slips.lost_gradient:
        trained = training.LostGradient(trained)
    n_voters = halves[0].votes.shape[1]
    prior = np.full(n_voters, 1.0 if random else 1 / n_voters)
    parts = [Part(half.rows(classes), prior) for half in halves]
    # Each half pays ln(1/δ), so √δ makes the two together pay it once.
    delta = sqrt(delta) if slips.one_delta else delta
    if slips.epochs is None:
        parameters = quasi_newton.train(trained, parts, delta).weights
    elif slips.optimiser == "adam":
        parameters = training.adam(
            trained, reported, parts, delta, rng, slips.epochs, slips.batch_size
        )
    else:
        parameters = training.cocob(trained, parts, delta, rng, slips.epochs, slips.batch_size)

    columns = {"bound": objective(reported, parameters, parts, delta).value}
    shares = np.array([len(half.y) for half in halves]) / sum(len(half.y) for half in halves)
    own = np.split(parameters, len(halves))
    if slips.estimate:
        tested = [Labelled(votes, test.y) for votes in np.hsplit(test.votes, len(halves))]
        columns["test_risk"] = sum(
            share * reported.terms(z, Part(half.rows(classes), prior)).loss.value
            for share, z, half in zip(shares, own, tested, strict=True)
        )
    coin_flip = len(halves) > 1 and algorithm not in ("first_order", "tandem")
    vote = Vote(
        weights=np.concatenate([share * softmax(z) for share, z in zip(shares, own, strict=True)]),
        classes=classes,
        alpha=np.exp(parameters) if random else None,
        first_half=prior.size if coin_flip else None,
        solver=slips.optimiser or "lbfgs",
    )
    return vote, columns


def _surrogate(
    algorithm: str, slips: Slips, options: Mapping[str, Any], rng: np.random.Generator
) -> Surrogate:
    from selfbound.experiments.fits.published.training import SampledVote, loss_without_tie

    if algorithm == "binomial":
        draws = options.get("draws", 100)
        loss = loss_without_tie if slips.dropped_tie else markov.binomial_loss
        return DrawnVoters(partial(loss, draws=draws), draws, floor=0.5)
    if algorithm == "dirichlet_mc":
        return SampledVote(samples=options.get("samples", 10), rng=rng)
    fixed: dict[str, Surrogate] = {"first_order": ONE_VOTER, "tandem": TWO_VOTERS}
    return fixed.get(algorithm, DirichletVote())


def _tandem(slips: Slips, sample: Labelled, classes: Array, delta: float) -> tuple[Vote, Columns]:
    errors, m = sample.errors().astype(float), len(sample.y)
    batches = np.split(errors, range(slips.batch_size or m, m, slips.batch_size or m))
    joints = [batch.T @ batch / len(batch) for batch in batches]
    budget, shrinks = slips.epochs or 1, slips.optimiser == "irprop"
    weights, previous_kl = sign_steps.minimise(joints, m, delta, budget, shrinks)
    wrong, prior = errors @ weights, np.full(weights.size, 1 / weights.size)
    kl = previous_kl if slips.previous_kl else categorical_kl(weights, prior)
    row = {"gibbs_risk": wrong.mean(), "joint_error": np.mean(wrong**2), "m": m, "delta": delta}
    vote = Vote(weights=weights, classes=classes, solver=slips.optimiser)
    return vote, with_kl("tandem", row, kl)


def _naive_bayes(sample: Labelled, test: Labelled, classes: Array) -> tuple[Vote, Columns]:
    """No vote matches the label 0, so the first class is never right: in training or in test."""
    right = np.sum(~sample.errors()[sample.y == classes[1]], axis=0)
    odds = np.log(right + 1) - np.log(len(sample.y) - right + 1)
    weights = np.maximum(np.concatenate([odds, -odds]), 0)
    vote = Vote(weights=weights / weights.sum(), classes=classes, negations=True)
    matched = (vote.predict(test.votes) == classes[1]) & (test.y == classes[1])
    return vote, {"test_risk": 1 - matched.mean()}
