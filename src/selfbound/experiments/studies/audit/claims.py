"""Trials of subjects, joint claims, thresholds, comparisons, unlabelled rows and the monitor."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import selfbound as sb
from selfbound.core.certificate import Certificate, Draft
from selfbound.core.claims import thresholds
from selfbound.core.claims.joint import with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import HeldOut, Tally
from selfbound.core.claims.request import Request
from selfbound.core.methods.drafting import best_voter
from selfbound.core.methods.holdout import holdout_draft
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.experiments.studies.audit.populations import Array, Population, Rng, population
from selfbound.experiments.studies.audit.trials import WITHHELD, Outcome, Trial

Claim = dict[str, Any]

# The model to compare with is the same score, cut here and not at ½.
_OLD_CUTOFF = 0.7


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


@population
def lazy_crowd(rng: Rng) -> Population:
    """Nine of twelve judges mostly answer 0, which a Dawid–Skene model sees through."""
    y = rng.integers(2, size=3000)
    wrong = rng.random((len(y), 12)) < rng.uniform(0.05, 0.35, (len(y), 1))
    lazy = rng.random(wrong.shape) < np.repeat([0, 0.8], [3, 9])
    votes = np.where(rng.random(wrong.shape) < 0.3, -1, (y[:, None] ^ wrong) * ~lazy)
    return Population(votes, y, n_drawn=150, abstain=-1)


@population
def no_answers(rng: Rng) -> Population:
    """One judge, who skips every row, and 500 equally likely classes."""
    return Population(np.full((500, 1), -1), np.arange(500), n_drawn=10, abstain=-1)


def _held_out(trial: Trial, by: bool = False) -> HeldOut:
    rows = trial.population.draw(trial.rng)
    groups = rows.subject if trial.population.has_subjects else None
    metadata = Metadata.read(len(rows.y), groups, by={"site": rows.site} if by else None)
    outputs = replace(Outputs.of_score(rows.score, [0, 1], 1, ""), only_score=False)
    return HeldOut(outputs, rows.y, metadata)


def _certified(claim: Claim) -> float:
    return float(claim["bound"] if claim["side"] == "at most" else 1 - claim["bound"])


def _recounted(claim: Claim, delta: float) -> float:
    return Tally(*np.array(claim["tally"], int).reshape(-1, 3).T).limit(delta)


def _nearest_to_failing(
    trial: Trial, limit: Callable[[Claim], float], by: bool = False, only: str = "", **asked: Any
) -> Outcome:
    """Of all claims, or of the overall one on the quantity ``only``."""
    sample, request = _held_out(trial, by), Request.read(None if "answered" in only else 1, **asked)
    try:
        draft = with_claims(holdout_draft(0, len(sample.truth), trial.delta), *sample, request)
    except thresholds.Unattainable:
        return WITHHELD
    picked: Any = {"cutoff": {"value": 0.5}, "referral": {"value": 0}} | draft.question
    rule = picked["cutoff"]["value"], picked["referral"]["value"]
    outcomes = [
        Outcome(
            trial.population.failure_rate(c["quantity"], c["where"].get("site"), *rule), limit(c)
        )
        for c in draft.issue().claims
        if not only or (c["quantity"], c["where"]) == (only, {})
    ]
    return max(outcomes, key=lambda outcome: outcome.risk - outcome.bound)


def _one_of(n_shares: int, trial: Trial) -> Trial:
    """At the δ of which one share is the trial's, so that a single claim is tested sharply."""
    return replace(trial, delta=min(n_shares * trial.delta, 1 - 1e-9))


def claims(trial: Trial, **asked: Any) -> Outcome:
    return _nearest_to_failing(trial, _certified, **asked)


def sensitivity_alone(trial: Trial, **asked: Any) -> Outcome:
    """The order statistic gets half of a certificate's δ."""
    return claims(_one_of(2, trial), only="sensitivity", **asked)


def answered_error_alone(trial: Trial, **asked: Any) -> Outcome:
    """Without a positive class, it is one of three families."""
    return claims(_one_of(3, trial), only="answered_error", **asked)


def delta_not_shared(trial: Trial, by: bool = True) -> Outcome:
    """A fault: each claim is taken at the whole δ."""
    return _nearest_to_failing(trial, lambda claim: _recounted(claim, trial.delta), by)


def ties_recounted(trial: Trial, **asked: Any) -> Outcome:
    """A fault: it bounds the misses that were counted, and not the cutoff's rank."""
    return _nearest_to_failing(
        _one_of(2, trial), lambda c: _recounted(c, c["delta"]), only="sensitivity", **asked
    )


def grid_not_paid(trial: Trial, max_error: float) -> Outcome:
    """A fault: every threshold of the grid is tried at the whole δ."""
    try:
        confidence = thresholds.lowest_confidence([_held_out(trial)], max_error, trial.delta)
    except thresholds.Unattainable:
        return WITHHELD
    risk = trial.population.failure_rate("answered_error", None, 0.5, confidence)
    return Outcome(risk, max_error)


def _certify_scores(trial: Trial, rows: Rows, **asked: Any) -> Certificate:
    groups = rows.subject if trial.population.has_subjects else None
    called = (rows.score >= 0.5)[:, None] * 1
    asked.setdefault("groups", groups)
    return sb.certify(called, rows.y, delta=trial.delta, **asked)


def subjects(trial: Trial, pooled: bool = False) -> Outcome:
    """``pooled`` is a fault: it counts each row as a subject."""
    rows = trial.population.draw(trial.rng)
    certificate = _certify_scores(trial, rows, groups=None if pooled else rows.subject)
    return Outcome(trial.population.failure_rate("error", None, 0.5, 0), certificate.bound)


def _noise_by_subject(trial: Trial) -> tuple[Array, Array, Array]:
    """A subject's label is a coin flip and its feature is noise, so half of new ones are wrong."""
    groups, n = trial.population.draw(trial.rng).subject, trial.population.n_drawn
    return trial.rng.random((n, 1))[groups], trial.rng.integers(2, size=n)[groups], groups


def classifier_by_subject(trial: Trial) -> Outcome:
    from sklearn.tree import DecisionTreeClassifier

    X, y, groups = _noise_by_subject(trial)
    tree = DecisionTreeClassifier()
    model = sb.SelfBoundingClassifier(tree, delta=trial.delta, random_state=trial.rng)
    return Outcome(0.5, model.fit(X, y, groups=groups).certificate_.bound)


def split_by_row(trial: Trial) -> Outcome:
    """A fault: the bound is over subjects, but they have rows on both sides of the split."""
    from sklearn.tree import DecisionTreeClassifier

    X, y, groups = _noise_by_subject(trial)
    held = trial.rng.random(len(y)) < 0.45
    said = DecisionTreeClassifier().fit(X[~held], y[~held]).predict(X[held])
    certificate = sb.certify(said[:, None], y[held], delta=trial.delta, groups=groups[held])
    return Outcome(0.5, certificate.bound)


def difference(trial: Trial, discordant: bool = False) -> Outcome:
    """The claim on the difference d of two errors alone, as the rate (1 + d)/2.

    ``discordant`` is a fault: it leaves out the rows on which the two models agree.
    """
    rows = trial.population.draw(trial.rng)
    if discordant:
        rows = Rows(*(column[(rows.score >= 0.5) & (rows.score < _OLD_CUTOFF)] for column in rows))
    new, old = (trial.population.failure_rate("error", None, c, 0) for c in (0.5, _OLD_CUTOFF))
    asked = {"against": (rows.score >= _OLD_CUTOFF) * 1, "classes": [0, 1]}
    bound = _certify_scores(_one_of(2, trial), rows, **asked).claims[1]["bound"]
    return Outcome((1 + new - old) / 2, (1 + bound) / 2)


def best_of_several(trial: Trial, n_models: int = 5) -> Outcome:
    """The first voters are the models."""
    (votes, y), own = trial.draw(), trial.population
    draft = best_voter(Sample(votes[:, :n_models], y, own.classes), delta=trial.delta)
    wrong = own.votes[:, int(draft.parameters["chosen"])] != own.y
    return Outcome(float(wrong.mean()), draft.issue().bound)


def with_unlabelled(trial: Trial, easy: bool = False, **stated: Any) -> Outcome:
    """With ``easy``, only rows on which few judges dissent were labelled.

    That must be withheld, and to override the sign by a statement is a fault.
    """
    own, rng = trial.population, trial.rng
    pool = np.arange(len(own.y))
    if easy:
        ones, zeros = ((own.votes == label).sum(axis=1) for label in (1, 0))
        pool = pool[np.minimum(ones, zeros) == 0]
    rows, others = rng.choice(pool, own.n_drawn), rng.integers(len(own.y), size=400)
    asked = {"unlabelled": own.votes[others], "random_state": rng} | trial.settings | stated
    return trial.outcome(sb.learn(own.votes[rows], own.y[rows], **asked))


def undeclared_classes(trial: Trial, algorithm: str, from_rows: bool = False) -> Outcome:
    """Judges who skip. ``from_rows`` is a fault: it declares the classes that the sample holds."""
    votes, y = trial.draw()
    classes = np.union1d(y, votes[votes >= 0]) if from_rows else None
    asked: dict[str, Any] = trial.settings | {"classes": classes, "random_state": trial.rng}
    return trial.outcome(sb.learn(votes, y, algorithm, **asked))


def spells(trial: Trial, **stated: Any) -> Outcome:
    """A series in which each of 16 rows lasts 100 steps. To state independence is a fault."""
    own = trial.population
    rows = np.repeat(trial.rng.integers(len(own.y), size=16), 100)
    asked: dict[str, Any] = {"time": np.arange(len(rows))} | trial.settings | stated
    certificate = sb.certify(own.votes[rows], own.y[rows], **asked)
    return Outcome(trial.risk(certificate.weights), certificate.bound)


def false_alarms(trial: Trial, visits: int | None = None, afresh: int = 1) -> Outcome:
    """A violation is an alarm at α = δ, though the bound is the true error.

    Two faults: only ``visits`` rows of each subject are in yet; the monitor is started ``afresh``
    that many times, each with the whole of α.
    """
    cohort = trial.population
    error = cohort.failure_rate("error", None, 0.5, 0)
    draft = Draft.start(error, method="holdout", delta=trial.delta, n_samples=1)
    certificate = draft.adding(subjects={"count": 1, "column": None}).issue()

    def alarms() -> bool:
        rows = Cohort(cohort.rows, 1000).draw(trial.rng)
        y, score, groups = (
            column[rows.visit < (visits or np.inf)] for column in (rows.y, rows.score, rows.subject)
        )
        return bool(sb.monitor(certificate, y, (score >= 0.5) * 1, groups, trial.delta).alarm)

    return Outcome(float(any(alarms() for _ in range(afresh))), 0.5)
