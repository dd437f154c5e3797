"""Trials of subjects, joint claims, thresholds and the monitor, on cohorts of scored subjects."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import selfbound as sb
from selfbound.core.certificate import Draft
from selfbound.core.claims import drafts, monitoring, rates, screening
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.methods.holdout import holdout_draft
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.experiments.studies.audit.populations import Array, Rng, population
from selfbound.experiments.studies.audit.trials import WITHHELD, Outcome, Trial
from selfbound.tool.splitting import Split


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


@population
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


@population
def rare_sites(rng: Rng) -> Cohort:
    """Twelve sites, from common to so rare that most samples lack them."""
    shares = 0.6 ** np.arange(12)
    site = rng.choice(12, 20_000, p=shares / shares.sum())
    y = rng.integers(2, size=len(site))
    called = y ^ (rng.random(len(y)) < 0.25 + 0.02 * site)
    return _of_single_rows(site, 0.25 + 0.5 * called, y, n_drawn=150)


@population
def tied_scores(rng: Rng) -> Cohort:
    """The positives' scores take ten values, each as often."""
    y = np.repeat([0, 1], 2000)
    level = np.where(y, np.arange(len(y)) % 10, rng.binomial(9, 0.1, len(y)))
    return _of_single_rows(y * 0, (level + 0.5) / 10, y, n_drawn=800)


@population
def useless_confidence(rng: Rng) -> Cohort:
    """At each of 25 tied confidences, a fifth of the rows are wrong. The surer, the rarer."""
    counts = 5 * np.ceil(400 * 0.82 ** np.arange(25)).astype(int)
    confidence = np.repeat(0.68 + 0.0125 * np.arange(25), counts)
    called = rng.integers(2, size=len(confidence))
    y = called ^ (np.arange(len(called)) % 5 == 0)
    return _of_single_rows(y * 0, np.where(called, confidence, 1 - confidence), y, n_drawn=2000)


def _of_single_rows(site: Array, score: Array, y: Array, n_drawn: int) -> Cohort:
    return Cohort(Rows(np.arange(len(y)), y * 0, site, score, y), n_drawn)


def claims(trial: Trial, by: bool = False, only: str = "", **asked: Any) -> Outcome:
    """The claim that comes nearest to failing, or the overall one on the quantity ``only``."""
    cohort, delta, rng = trial.population, trial.delta, trial.rng
    rows = cohort.draw(rng)
    groups = rows.subject if cohort.has_subjects else None
    metadata = Metadata.read(len(rows.y), groups, by={"site": rows.site} if by else None)
    outputs = Outputs.of_score(rows.score, [0, 1], 1, "")
    request = Request.read(None if only == "answered_error" else 1, **asked)
    draft = holdout_draft(0, len(rows.y), delta)
    try:
        certificate = drafts.with_claims(
            draft, replace(outputs, only_score=False), rows.y, metadata, request
        ).issue()
    except InputError as error:
        if "certify" not in str(error):
            raise
        return WITHHELD
    picked: Any = {"cutoff": {"value": 0.5}, "referral": {"value": 0}} | certificate.question
    thresholds = picked["cutoff"]["value"], picked["referral"]["value"]
    outcomes = [
        Outcome(
            cohort.failure_rate(claim["quantity"], claim["where"].get("site"), *thresholds),
            claim["bound"] if claim["side"] == "at most" else 1 - claim["bound"],
        )
        for claim in certificate.claims
        if not only or (claim["quantity"], claim["where"]) == (only, {})
    ]
    return max(outcomes, key=lambda outcome: outcome.risk - outcome.bound)


def sensitivity_alone(trial: Trial, **asked: Any) -> Outcome:
    """The order statistic gets half of a certificate's δ, so this one is taken at twice δ."""
    return claims(replace(trial, delta=min(2 * trial.delta, 1 - 1e-9)), only="sensitivity", **asked)


def answered_error_alone(trial: Trial, **asked: Any) -> Outcome:
    """Without a positive class, it is one of three families."""
    return claims(
        replace(trial, delta=min(3 * trial.delta, 1 - 1e-9)), only="answered_error", **asked
    )


def subjects(trial: Trial) -> Outcome:
    cohort, delta, rng = trial.population, trial.delta, trial.rng
    rows = cohort.draw(rng)
    certificate = sb.certify(
        (rows.score >= 0.5)[:, None] * 1, rows.y, delta=delta, groups=rows.subject
    )
    return Outcome(cohort.failure_rate("error", None, 0.5, 0), certificate.bound)


def classifier_by_subject(trial: Trial) -> Outcome:
    """A subject's label is a coin flip and its feature is noise, so half of new ones are wrong."""
    from sklearn.tree import DecisionTreeClassifier

    cohort, delta, rng = trial.population, trial.delta, trial.rng
    groups = cohort.draw(rng).subject
    X, y = rng.random((cohort.n_drawn, 1))[groups], rng.integers(2, size=cohort.n_drawn)[groups]
    model = sb.SelfBoundingClassifier(DecisionTreeClassifier(), delta=delta, random_state=rng)
    return Outcome(0.5, model.fit(X, y, groups=groups).certificate_.bound)


def false_alarms(trial: Trial, visits: int | None = None) -> Outcome:
    """A violation is an alarm at α = δ, though the bound is the true error.

    With ``visits``, only that many of each subject are in yet, which is a fault.
    """
    cohort, delta, rng = trial.population, trial.delta, trial.rng
    error = cohort.failure_rate("error", None, 0.5, 0)
    certificate = Draft.start(error, method="holdout", delta=delta, n_samples=1).issue()
    rows = Cohort(cohort.rows, 1000).draw(rng)
    known = rows.visit < (visits or np.inf)
    predictions, groups = (rows.score >= 0.5)[known] * 1, rows.subject[known]
    alarm = sb.monitor(certificate, rows.y[known], predictions, groups, delta).alarm
    return Outcome(float(alarm), 0.5)


def _pooled_rows(included: Any, failed: Any, subjects: Any) -> rates.Tally:
    return rates.Tally.of_rows(int(np.sum(included & failed)), int(np.sum(included)))


def _split_by_row(metadata: Metadata, certify_size: Any, seed: int) -> Split:
    return Split.at_random(metadata.n_rows, certify_size, seed)


def _recounted(
    outputs: Any, evidence: Any, rank: int, delta: float, real: Any = screening.claims_at
) -> Any:
    missed = evidence.tally("sensitivity", outputs)
    return real(outputs, evidence, int(missed.failed @ missed.units), delta)


def _all_bets(losses: Any, allowed: float, real: Any = monitoring.log_evidence) -> Any:
    return real(losses, allowed) + np.log(20)


# Each replaces one piece of the library while a trial runs. It is given the trial's δ.
_FAULTS: dict[str, Callable[[float], Any]] = {
    "rows_pooled": lambda _: patch.object(rates.Tally, "of", _pooled_rows),
    "split_by_row": lambda _: patch.object(Split, "of_metadata", _split_by_row),
    "delta_not_shared": lambda delta: patch.object(
        drafts,
        "claim",
        lambda quantity, where, tally, _: rates.claim(quantity, where, tally, delta),
    ),
    "grid_not_paid": lambda _: patch.object(drafts, "n_choices", lambda *_: 1),
    "ties_recounted": lambda _: patch.object(screening, "claims_at", _recounted),
    "bets_summed": lambda _: patch.object(monitoring, "log_evidence", _all_bets),
}


def with_fault(trial: Trial, of: str, fault: str, **options: Any) -> Outcome:
    """The trial called ``of``, with one of ``_FAULTS``."""
    with _FAULTS[fault](trial.delta):
        outcome: Outcome = globals()[of](trial, **options)
    return outcome
