"""Weighing the voters under ``"auto"`` and ``"holdout"``.

The training set names the candidates, which costs no δ. On the certifying rows, those share δ.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.core.api import learn
from selfbound.core.methods import drafting
from selfbound.core.vote import DraftVote, lowest_vote
from selfbound.core.votes.sample import Sample
from selfbound.tool.columns.inputs import take_rows
from selfbound.tool.ensembles.training import FittedVoters, VoterSpec
from selfbound.tool.splitting import folds

# The share of δ for each way to learn weights on the certifying rows. They pay several nats
# anyway, so a small share costs them little, and the hold-out bound keeps nearly all of δ.
_LEARNERS = {"sparse": 0.05, "dirichlet_draw": 0.05}
# Among this few, cross-validation finds the good voters, and learned weights cannot win.
_FEW_VOTERS = 10
_FOLDS = 5
_ENOUGH_TO_RANK = 1500  # rows; further folds would cost more time than they are worth
_ENOUGH_TO_SELECT = 20_000


@dataclass(frozen=True)
class TrainingSet:
    """The rows that trained the voters, shuffled."""

    X: Any
    y: np.ndarray
    classes: np.ndarray
    units: np.ndarray  # each row's subject, or a number of its own

    def cross_validated_weights(self, spec: VoterSpec) -> np.ndarray:
        """Of the equal votes of the best 1, 3, 5, … voters, the best; the larger on a tie."""
        n_voters, votes, rows = len(spec.models), [], np.zeros(0, int)
        for fold in folds(self.units, _FOLDS):
            rest = np.setdiff1d(np.arange(len(self.y)), fold)
            if len(fold) and len(np.unique(self.y[rest])) > 1 and len(rows) < _ENOUGH_TO_RANK:
                panel = spec.fit(take_rows(self.X, rest), self.y[rest]).panel
                votes.append(panel.votes(take_rows(self.X, fold), self.classes))
                rows = np.append(rows, fold)
        if not votes:
            return np.full(n_voters, 1 / n_voters)
        sample = self._sample(np.vstack(votes), rows)
        errors = [sample.count_errors(alone) for alone in np.eye(n_voters)]
        ranks = np.argsort(errors, kind="stable").argsort()
        candidates = [(ranks < size) / size for size in range(1, n_voters + 1, 2)]
        return min(reversed(candidates), key=sample.count_errors)

    def selected_weights(self, fitted: FittedVoters, rival: np.ndarray) -> np.ndarray | None:
        """A few voters that fit their own rows clearly better than ``rival``, as stumps can."""
        rows = np.arange(min(len(self.y), _ENOUGH_TO_SELECT))
        sample = self._sample(fitted.panel.votes(take_rows(self.X, rows), self.classes), rows)
        if (to_beat := 0.8 * sample.count_errors(rival)) < 5:
            return None
        weights = learn(sample, None, "sparse").weights
        return weights if sample.count_errors(weights) < to_beat else None

    def _sample(self, votes: np.ndarray, rows: np.ndarray) -> Sample:
        truth = np.searchsorted(self.classes, self.y[rows])
        return Sample(votes, truth, range(len(self.classes)))


def weigh(
    sample: Sample,
    spec: VoterSpec,
    fitted: FittedVoters,
    training: TrainingSet,
    *,
    may_learn: bool,
    delta: float,
    seed: int,
) -> DraftVote:
    """The candidate with the lowest certificate. Unless ``may_learn``, there is only one."""
    validated = spec.is_list and spec.needs_rows and sample.n_voters > 1
    weights = training.cross_validated_weights(spec) if validated else fitted.weights
    if not may_learn or sample.n_voters <= (_FEW_VOTERS if validated else 1):
        return drafting.hold_out(sample, weights, delta)

    fixed = {"holdout": weights}
    if spec.needs_rows and (selected := training.selected_weights(fitted, weights)) is not None:
        fixed["holdout of selected voters"] = selected
    each = delta * (1 - sum(_LEARNERS.values())) / len(fixed)
    votes = {name: drafting.hold_out(sample, weights, each) for name, weights in fixed.items()}
    for name, share in _LEARNERS.items():
        votes[name] = drafting.learn(sample, name, delta=delta * share, random_state=seed)
    return lowest_vote(delta, votes)
