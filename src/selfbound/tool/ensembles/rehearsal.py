"""What is decided on the voters' rows, which costs no δ. The rows come shuffled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.core.api import learn
from selfbound.core.votes.sample import Sample
from selfbound.tool.columns.inputs import take_rows
from selfbound.tool.ensembles.growing import Grown, Recipe
from selfbound.tool.splitting import folds

_FOLDS = 5
_ENOUGH_TO_RANK = 1500  # rows; further folds would cost more time than they are worth
_ENOUGH_TO_SELECT = 20_000


@dataclass(frozen=True)
class Rehearsal:
    X: Any
    y: np.ndarray
    classes: np.ndarray
    units: np.ndarray  # each row's subject, or a number of its own

    def cross_validated_weights(self, recipe: Recipe) -> np.ndarray:
        """Of the equal votes of the best 1, 3, 5, … voters, the best; the larger on a tie."""
        n_voters, votes, rows = len(recipe.models), [], np.zeros(0, int)
        for fold in folds(self.units, _FOLDS):
            rest = np.setdiff1d(np.arange(len(self.y)), fold)
            if len(fold) and len(np.unique(self.y[rest])) > 1 and len(rows) < _ENOUGH_TO_RANK:
                panel = recipe.fit(take_rows(self.X, rest), self.y[rest]).panel
                votes.append(panel.votes(take_rows(self.X, fold), self.classes))
                rows = np.append(rows, fold)
        if not votes:
            return np.full(n_voters, 1 / n_voters)
        sample = self._sample(np.vstack(votes), rows)
        errors = [sample.count_errors(alone) for alone in np.eye(n_voters)]
        ranks = np.argsort(errors, kind="stable").argsort()
        candidates = [(ranks < size) / size for size in range(1, n_voters + 1, 2)]
        return min(reversed(candidates), key=sample.count_errors)

    def selected_weights(self, grown: Grown, rival: np.ndarray) -> np.ndarray | None:
        """A few voters that fit their own rows clearly better than ``rival``, as stumps can."""
        rows = np.arange(min(len(self.y), _ENOUGH_TO_SELECT))
        sample = self._sample(grown.panel.votes(take_rows(self.X, rows), self.classes), rows)
        if (to_beat := 0.8 * sample.count_errors(rival)) < 5:
            return None
        weights = learn(sample, None, "sparse").weights
        return weights if sample.count_errors(weights) < to_beat else None

    def _sample(self, votes: np.ndarray, rows: np.ndarray) -> Sample:
        truth = np.searchsorted(self.classes, self.y[rows])
        return Sample(votes, truth, range(len(self.classes)))
