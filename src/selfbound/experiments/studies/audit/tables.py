"""Tables with subjects that nobody declares, or with copies, fitted under the default settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.experiments.studies.audit.populations import Array, Rng, population
from selfbound.experiments.studies.audit.trials import Outcome, Trial

_UNITS = 3000


@dataclass(frozen=True, eq=False)
class Units:
    """Units are drawn independently, and each brings all its rows, ``copies[y]`` times each."""

    X: Array  # units × rows × columns
    y: Array  # units × rows
    n_drawn: int
    copies: tuple[int, int] = (1, 1)

    def draw(self, rng: Rng) -> tuple[Array, Array]:
        drawn = rng.integers(len(self.y), size=self.n_drawn)
        X, y = np.concatenate(self.X[drawn]), self.y[drawn].ravel()
        rows = rng.permutation(np.repeat(np.arange(len(y)), np.take(self.copies, y)))
        return X[rows], y[rows]


def _visits(rng: Rng, noise: float, own_labels: bool) -> Units:
    """Six visits of each of 60 subjects, whose number is the last column."""
    traits, frailty = rng.normal(size=(_UNITS, 1, 4)), rng.normal(size=(_UNITS, 1))
    X = traits + noise * rng.normal(size=(_UNITS, 6, 4))
    y = traits[:, :, 0] + frailty + own_labels * rng.normal(size=(_UNITS, 6)) > 0
    ids = np.broadcast_to(np.arange(_UNITS)[:, None, None], (_UNITS, 6, 1))
    return Units(np.concatenate([X, ids], axis=2), y.astype(int), n_drawn=60)


@population
def close_visits(rng: Rng) -> Units:
    return _visits(rng, noise=0.05, own_labels=False)


@population
def loose_visits(rng: Rng) -> Units:
    """Visits differ as much as subjects do, in their label too: the sign is at its faintest."""
    return _visits(rng, noise=1.0, own_labels=True)


def _copied(rng: Rng, share: float, n_drawn: int, copies: tuple[int, int]) -> Units:
    y = (rng.random((5 * _UNITS, 1)) < share).astype(int)
    return Units(rng.normal(size=(*y.shape, 5)) + 0.3 * y[:, :, None], y, n_drawn, copies)


@population
def copied_rows(rng: Rng) -> Units:
    return _copied(rng, share=0.5, n_drawn=150, copies=(4, 4))


@population
def oversampled_class(rng: Rng) -> Units:
    return _copied(rng, share=0.05, n_drawn=400, copies=(1, 8))


def from_table(trial: Trial, **settings: Any) -> Outcome:
    """The error on new units, or with ``positive`` whichever of it and the misses is worse off."""
    from selfbound.tool.columns import open_frame
    from selfbound.tool.fitting import Plan

    units, plan = trial.population, Plan(delta=trial.delta, random_state=trial.rng, **settings)
    source = open_frame(*units.draw(trial.rng))
    split = plan.split(source.n_rows)
    # As in the shell, a fit that is withheld stops before it trains.
    model = plan.fit(source.read(split.voter_rows), split, shell=True)
    certificate, y = model.certificate, units.y.ravel()
    wrong = model.predict(model.reader.rows(np.concatenate(units.X))) != y
    outcomes = [Outcome(float(wrong.mean()), certificate.bound)] + [
        Outcome(float(wrong[y == 1].mean()), 1 - claim["bound"])
        for claim in certificate.claims
        if claim["quantity"] == "sensitivity"
    ]
    return max(outcomes, key=lambda outcome: outcome.risk - outcome.bound)
