"""Certificates that are wrong on purpose. They show what the audit can and cannot catch."""

from math import sqrt
from statistics import NormalDist

import numpy as np

import selfbound as sb
from selfbound.core.bounds.counting import holdout
from selfbound.core.bounds.kl import upper_limit
from selfbound.core.vote import Vote
from selfbound.experiments.studies.audit import trials
from selfbound.experiments.studies.audit.trials import Outcome, Trial, overfitted_weights


def holdout_on_learned_weights(trial: Trial) -> Outcome:
    return trials.given(trial, "holdout", weights_fixed=True)


def dropped_kl(trial: Trial, method: str, statistic: str, factor: float) -> Outcome:
    """``factor`` times the limit on ``statistic``, as if the weights were the prior."""
    votes, y = trial.draw()
    weights = overfitted_weights(votes, y)
    # For the Dirichlet bound this scale makes the stochastic vote all but deterministic.
    certificate = sb.certify(votes, y, 1e6 * weights, method=method, **trial.settings)
    limit = upper_limit(certificate.statistics[statistic], 0.0, len(y), trial.delta).value
    return Outcome(trial.risk(weights), factor * limit)


def no_union_bound(trial: Trial) -> Outcome:
    """The sparse vote, without paying for the votes that it was chosen from."""
    votes, y = trial.draw()
    vote = sb.learn(votes, y, "sparse", **trial.settings)
    errors = int(np.sum(vote.predict(votes) != y))
    return Outcome(trial.risk(vote.weights), holdout(errors, len(y), trial.delta))


def unsplit_delta(trial: Trial) -> Outcome:
    """The lowest of five voters' hold-out bounds, each at the whole δ."""
    votes, y = trial.draw()
    errors = np.sum(votes[:, :5] != y[:, None], axis=0)
    risk = trial.risk(np.arange(votes.shape[1]) == errors.argmin())
    return Outcome(risk, holdout(int(errors.min()), len(y), trial.delta))


def scaled(trial: Trial, method: str, factor: float) -> Outcome:
    """A wrong factor in front of the certificate of uniform weights."""
    certificate = sb.certify(*trial.draw(), method=method, **trial.settings)
    return Outcome(trial.risk(certificate.weights), factor * certificate.raw_bound)


def stochastic_as_deterministic(trial: Trial) -> Outcome:
    """The bound on the Dirichlet vote, claimed for its mean vote."""
    certificate = sb.certify(*trial.draw(), method="dirichlet", **trial.settings)
    return Outcome(trial.risk(certificate.weights), certificate.bound)


def ties_counted_right(trial: Trial) -> Outcome:
    votes, y = trial.draw()
    errors = int(np.sum(np.mean(votes != y[:, None], axis=1) > 0.5))
    return Outcome(_uniform_risk(trial), holdout(errors, len(y), trial.delta))


def one_error_too_few(trial: Trial) -> Outcome:
    """The quantile of Beta(k, m − k + 1), where Beta(k + 1, m − k) belongs."""
    errors, m = _uniform_errors(trial)
    return Outcome(_uniform_risk(trial), holdout(errors - 1, m, trial.delta) if errors else 0.0)


def normal_approximation(trial: Trial) -> Outcome:
    errors, m = _uniform_errors(trial)
    spread = sqrt(errors * (m - errors) / m**3)
    return Outcome(_uniform_risk(trial), errors / m - NormalDist().inv_cdf(trial.delta) * spread)


def bags_ignored(trial: Trial) -> Outcome:
    """The voters are tested on their own bags too."""
    columns, votes, y, _ = trials.bagged(trial)
    return trial.outcome(sb.learn(votes, y, "tandem", **trial.settings), columns)


def halves_swapped(trial: Trial) -> Outcome:
    return trials.two_halves(trial, "tandem", swapped=True)


def regions_saw_the_rows(trial: Trial) -> Outcome:
    return trials.in_regions(trial, "stacked", regions=4, reused=True)


def voters_saw_the_rows(trial: Trial) -> Outcome:
    """The classifier is told, falsely, that its frozen voter never saw these rows."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.tree import DecisionTreeClassifier

    X, y = trial.draw()
    tree = FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(X, y))
    return trials.fitted(trial, tree, X, y, assume_unseen=True, assume_independent=True)


def wrong_delta(trial: Trial, algorithm: str) -> Outcome:
    """A PAC-Bayes bound that pays no ln(1/δ) at all."""
    return trials.learned(Trial(trial.population, 1 - 1e-9, trial.rng), algorithm)


def _uniform_vote(trial: Trial) -> Vote:
    n_voters = trial.population.votes.shape[1]
    return Vote(weights=np.full(n_voters, 1 / n_voters), classes=trial.population.classes)


def _uniform_risk(trial: Trial) -> float:
    return trial.population.risk(_uniform_vote(trial))


def _uniform_errors(trial: Trial) -> tuple[int, int]:
    votes, y = trial.draw()
    return int(np.sum(_uniform_vote(trial).predict(votes) != y)), len(y)


def unanswered_rows_left_out(trial: Trial) -> Outcome:
    """Certifies on the rows that some voter answered, though the vote must predict them all."""
    votes, y = trial.draw()
    answered = (votes != trial.population.abstain).any(axis=1)
    return trial.outcome(sb.learn(votes[answered], y[answered], "holdout", **trial.settings))
