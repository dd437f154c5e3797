"""Finite populations of subjects with scores. Subjects are redrawn, so every rate is exact."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selfbound.experiments.studies.audit.populations import Array, Rng


class Rows(NamedTuple):
    """``score`` is that of the class 1, and ``visit`` counts a subject's rows from 0."""

    subject: Array
    visit: Array
    site: Array
    score: Array
    y: Array


@dataclass(frozen=True, eq=False)
class Cohort:
    rows: Rows
    n_drawn: int
    _rates: dict[Any, float] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.rows.subject)

    @property
    def has_subjects(self) -> bool:
        return bool(self.sizes.max() > 1)

    def draw(self, rng: Rng) -> Rows:
        """A subject that is drawn twice is two subjects."""
        drawn = rng.integers(len(self.sizes), size=self.n_drawn)
        sizes, starts = self.sizes[drawn], (self.sizes.cumsum() - self.sizes)[drawn]
        visits = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        rows = Rows(*(column[np.repeat(starts, sizes) + visits] for column in self.rows))
        return rows._replace(subject=np.repeat(np.arange(self.n_drawn), sizes))

    def failure_rate(self, quantity: str, site: Any, cutoff: float, confidence: float) -> float:
        """The true mean over subjects, written without the library's code."""
        key = quantity, site, cutoff, confidence
        if key not in self._rates:
            subject, _, sites, score, y = self.rows
            called = score >= cutoff
            answered, wrong = np.where(called, score, 1 - score) >= confidence, called != y
            rows, failed = {
                "error": (y >= 0, wrong),
                "sensitivity": (y == 1, wrong),
                "specificity": (y == 0, wrong),
                "precision": (called, wrong),
                "coverage": (y >= 0, ~answered),
                "answered_error": (answered, wrong),
            }[quantity]
            rows = rows & ((sites == site) | (site is None))
            sizes, failures = np.bincount(subject, rows), np.bincount(subject, rows & failed)
            rates = failures[sizes > 0] / sizes[sizes > 0]
            self._rates[key] = float(rates.mean()) if len(rates) else 0.0
        return self._rates[key]


def uneven_subjects(rng: Rng) -> Cohort:
    """The fewer rows a subject has, the likelier they are wrong, so rows flatter the subjects.

    First visits are the hardest, and a subject's rows can be at several sites, one of them rare.
    """
    sizes = rng.choice([1, 2, 3, 12], 600)
    subject = np.repeat(np.arange(len(sizes)), sizes)
    visit = np.arange(len(subject)) - np.repeat(sizes.cumsum() - sizes, sizes)
    hardness = rng.beta(0.6, 0.6 * sizes)[subject] * np.where(visit, 0.5, 1)
    y = rng.integers(2, size=len(subject))
    called = y ^ (rng.random(len(y)) < hardness)
    score = 0.5 + (called - 0.5) * rng.choice([0.2, 0.5, 0.8], len(y))
    site = rng.choice(3, len(y), p=[0.6, 0.38, 0.02])
    return Cohort(Rows(subject, visit, site, score, y), n_drawn=40)


def rare_sites(rng: Rng) -> Cohort:
    """Twelve sites, from common to so rare that most samples lack them."""
    shares = 0.6 ** np.arange(12)
    site = rng.choice(12, 20_000, p=shares / shares.sum())
    y = rng.integers(2, size=len(site))
    called = y ^ (rng.random(len(y)) < 0.25 + 0.02 * site)
    return _of_single_rows(site, 0.25 + 0.5 * called, y, n_drawn=150)


def tied_scores(rng: Rng) -> Cohort:
    """The positives' scores take ten values, each as often."""
    y = np.repeat([0, 1], 2000)
    level = np.where(y, np.arange(len(y)) % 10, rng.binomial(9, 0.1, len(y)))
    return _of_single_rows(y * 0, (level + 0.5) / 10, y, n_drawn=800)


def useless_confidence(rng: Rng) -> Cohort:
    """At each of 25 tied confidences, a fifth of the rows are wrong. The surer, the rarer."""
    counts = 5 * np.ceil(400 * 0.82 ** np.arange(25)).astype(int)
    confidence = np.repeat(0.68 + 0.0125 * np.arange(25), counts)
    called = rng.integers(2, size=len(confidence))
    y = called ^ (np.arange(len(called)) % 5 == 0)
    return _of_single_rows(y * 0, np.where(called, confidence, 1 - confidence), y, n_drawn=2000)


def _of_single_rows(site: Array, score: Array, y: Array, n_drawn: int) -> Cohort:
    return Cohort(Rows(np.arange(len(y)), y * 0, site, score, y), n_drawn)


COHORTS: dict[str, Callable[[Rng], Cohort]] = {
    make.__name__: make for make in (uneven_subjects, rare_sites, tied_scores, useless_confidence)
}
