"""One trial of each way to get a certificate: draw a sample, certify, and find the true risk."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

import selfbound as sb
from selfbound.core.vote import Vote
from selfbound.experiments.datasets.task import ABSTAIN
from selfbound.experiments.studies.audit.populations import Array, Population, Rng
from selfbound.experiments.voters.families import Voters, specialists

_TRAINED = 10
_CANDIDATES = 3
_IN_A_BOOTSTRAP = 0.632


class Outcome(NamedTuple):
    risk: float
    bound: float


WITHHELD = Outcome(0.0, 1.0)  # no certificate was issued, so none is false


@dataclass(frozen=True)
class Trial:
    """What a trial gets. Its methods are for a ``Population`` of votes."""

    population: Any
    delta: float
    rng: Rng

    @property
    def settings(self) -> dict[str, Any]:
        settings = {"delta": self.delta, "classes": self.population.classes}
        marker = self.population.abstain
        return settings if marker is None else settings | {"abstain": marker}

    def draw(self) -> tuple[Array, Array]:
        return self.population.draw(self.rng)

    def risk(self, weights: Any) -> float:
        own = self.population
        return own.risk(Vote(weights=weights, classes=own.classes, abstain=own.abstain))

    def outcome(self, vote: Vote, columns: Any = slice(None)) -> Outcome:
        assert vote.certificate is not None
        return Outcome(self.population.risk(vote, columns), vote.certificate.bound)


def redraw(
    run: Callable[..., Outcome], trial: Trial, count: int, /, **options: Any
) -> list[Outcome]:
    def once() -> Outcome:
        try:
            return run(trial, **options)
        except sb.NoCertificate:
            return WITHHELD

    # Rows are drawn with replacement, and their copies would draw a warning every time.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return [once() for _ in range(count)]


def summary(outcomes: list[Outcome]) -> dict[str, Any]:
    risks, bounds = np.reshape(outcomes, (-1, 2)).T
    return {
        "violations": int(np.sum(~(risks <= bounds))),  # a NaN counts as one
        "vacuous": int(np.sum(bounds >= 1)),
        "true_risk": float(risks.mean()) if outcomes else np.nan,
        "bound": float(bounds.clip(max=1).mean()) if outcomes else np.nan,
    }


def learned(trial: Trial, algorithm: str, **options: Any) -> Outcome:
    votes, y = trial.draw()
    vote = sb.learn(votes, y, algorithm, random_state=trial.rng, **trial.settings, **options)
    return trial.outcome(vote)


def with_negations(trial: Trial, algorithm: str) -> Outcome:
    """Every voter comes with its negation, which naive Bayes needs for a certificate."""
    votes, y = trial.population.votes, trial.population.y
    paired = Population(np.hstack([votes, 1 - votes]), y, trial.population.n_drawn)
    return learned(Trial(paired, trial.delta, trial.rng), algorithm)


def in_regions(trial: Trial, algorithm: str, regions: int, reused: bool = False) -> Outcome:
    """Specialists, with the votes as features. ``reused`` is a fault: it draws no further rows."""
    own, (X, y) = trial.population, trial.draw()
    shared = Voters(lambda rows: np.hstack([rows[:, :1], np.tile(own.classes, (len(rows), 1))]))
    voters = specialists(shared, X, y, 0, regions)
    everywhere = Population(voters.vote(own.votes), own.y, own.n_drawn, ABSTAIN)
    local = Trial(everywhere, trial.delta, trial.rng)
    votes, y = (voters.vote(X), y) if reused else local.draw()
    return local.outcome(sb.learn(votes, y, algorithm, random_state=trial.rng, **local.settings))


def overfitted_weights(votes: Array, y: Array) -> Array:
    """Least squares on the margins, with no regard for a prior. None is exactly 0."""
    weights = nnls(np.where(votes == y[:, None], 1.0, -1.0) * (votes >= 0), np.ones(len(y)))[0]
    weights += 0.002 / len(weights)
    return weights / weights.sum()


def given(trial: Trial, method: str, **options: Any) -> Outcome:
    """``certify`` on weights that were fitted to the same rows."""
    votes, y = trial.draw()
    weights = overfitted_weights(votes, y)
    certificate = sb.certify(votes, y, weights, method=method, **trial.settings, **options)
    return Outcome(trial.risk(weights), certificate.bound)


def train_voters(trial: Trial, votes: Array, y: Array, seen: Array) -> tuple[Array, Array]:
    """Voter j copies the best of a few columns on the rows ``seen[:, j]``, and memorises those.

    Returns the columns copied and the votes on the sample. Memory does not change a true risk,
    as no example comes twice where features are continuous.
    """
    n_voters = seen.shape[1]
    candidates = trial.rng.integers(votes.shape[1], size=(n_voters, _CANDIDATES))
    errors = seen.T.astype(float) @ (votes != y[:, None])
    best = np.take_along_axis(errors, candidates, axis=1).argmin(axis=1)
    columns = candidates[np.arange(n_voters), best]
    return columns, np.where(seen, y[:, None], votes[:, columns])


def bagged(trial: Trial) -> tuple[Array, Array, Array, Array]:
    """The columns copied, the votes, the labels, and which rows are in each voter's bag."""
    votes, y = trial.draw()
    in_bag = trial.rng.random((len(y), _TRAINED)) < _IN_A_BOOTSTRAP
    return *train_voters(trial, votes, y, in_bag), y, in_bag


def out_of_bag(trial: Trial, algorithm: str) -> Outcome:
    columns, votes, y, in_bag = bagged(trial)
    vote = sb.learn(votes, y, algorithm, oob_mask=~in_bag, **trial.settings)
    return trial.outcome(vote, columns)


def two_halves(
    trial: Trial, algorithm: str, merged: bool = False, swapped: bool = False, **options: Any
) -> Outcome:
    """``swapped`` is a fault: it tests each half's voters on the rows that trained them."""
    votes, y = trial.draw()
    first = np.arange(len(y)) < len(y) // 2
    halves, columns = [], []
    for half in (first, ~first):
        seen = np.tile((half == swapped)[:, None], _TRAINED)
        copied, cast = train_voters(trial, votes, y, seen)
        halves.append((cast[half], y[half]))
        columns.append(copied)
    settings = trial.settings | options
    vote = sb.learn_halves(halves[0], halves[1], algorithm, random_state=trial.rng, **settings)
    return trial.outcome(vote.mean_vote() if merged else vote, np.concatenate(columns))


def estimator(trial: Trial, voters: str, **settings: Any) -> Outcome:
    """The classifier from features to ``predict``; the population's votes serve as features."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.naive_bayes import BernoulliNB
    from sklearn.tree import DecisionTreeClassifier

    choices = {
        "default": None,
        "forest": RandomForestClassifier(5),
        "list": [DecisionTreeClassifier(), BernoulliNB()],
    }
    return fitted(trial, choices[voters], *trial.draw(), **settings)


def fitted(trial: Trial, voters: Any, X: Array, y: Array, **settings: Any) -> Outcome:
    model = sb.SelfBoundingClassifier(voters, delta=trial.delta, random_state=trial.rng, **settings)
    model.fit(X.astype(float), y.astype(int))
    wrong = model.predict(trial.population.votes.astype(float)) != trial.population.y
    return Outcome(float(wrong.mean()), model.certificate_.bound)


def per_class(trial: Trial) -> Outcome:
    """All the bounds of ``certify_model`` must hold together, so this returns the worst."""
    certificate = sb.certify_model(lambda X: X[:, 0], *trial.draw(), trial.delta, per_class=True)
    wrong, y = trial.population.votes[:, 0] != trial.population.y, trial.population.y
    outcomes = [Outcome(float(wrong.mean()), certificate.bound)] + [
        Outcome(float(wrong[y == entry["label"]].mean()), entry["bound"])
        for entry in certificate.class_bounds
    ]
    return max(outcomes, key=lambda outcome: outcome.risk - outcome.bound)
