"""Trials of subjects, joint claims, thresholds and the monitor, and faults in their code."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

import selfbound as sb
from selfbound.core.certificate import Draft
from selfbound.core.claims import drafts, monitoring, rates, screening
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.methods.holdout import holdout_draft
from selfbound.core.votes.cases import Cases
from selfbound.errors import InputError
from selfbound.experiments.studies.audit.cohorts import Cohort
from selfbound.experiments.studies.audit.populations import Rng
from selfbound.experiments.studies.audit.trials import Outcome
from selfbound.tool.splitting import Split

_REFUSED = Outcome(0.0, 1.0)


def claims(
    cohort: Cohort, delta: float, rng: Rng, by: bool = False, only: str = "", **asked: Any
) -> Outcome:
    """The claim that comes nearest to failing, or the overall one on the quantity ``only``."""
    rows = cohort.draw(rng)
    groups = rows.subject if cohort.has_subjects else None
    cases = Cases.read(len(rows.y), groups, by={"site": rows.site} if by else None)
    outputs = Outputs.of_score(rows.score, [0, 1], 1, "")
    request = Request.read(None if only == "answered_error" else 1, **asked)
    draft = holdout_draft(0, len(rows.y), delta)
    try:
        certificate = drafts.with_claims(
            draft, replace(outputs, only_score=False), rows.y, cases, request
        ).issue()
    except InputError as error:
        if "certify" not in str(error):
            raise
        return _REFUSED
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


def sensitivity_alone(cohort: Cohort, delta: float, rng: Rng, **asked: Any) -> Outcome:
    """The order statistic gets half of a certificate's δ, so this one is taken at twice δ."""
    return claims(cohort, min(2 * delta, 1 - 1e-9), rng, only="sensitivity", **asked)


def answered_error_alone(cohort: Cohort, delta: float, rng: Rng, **asked: Any) -> Outcome:
    """Without a positive class, it is one of three families."""
    return claims(cohort, min(3 * delta, 1 - 1e-9), rng, only="answered_error", **asked)


def subjects(cohort: Cohort, delta: float, rng: Rng) -> Outcome:
    rows = cohort.draw(rng)
    certificate = sb.certify(
        (rows.score >= 0.5)[:, None] * 1, rows.y, delta=delta, groups=rows.subject
    )
    return Outcome(cohort.failure_rate("error", None, 0.5, 0), certificate.bound)


def classifier_by_subject(cohort: Cohort, delta: float, rng: Rng) -> Outcome:
    """A subject's label is a coin flip and its feature is noise, so half of new ones are wrong."""
    from sklearn.tree import DecisionTreeClassifier

    groups = cohort.draw(rng).subject
    X, y = rng.random((cohort.n_drawn, 1))[groups], rng.integers(2, size=cohort.n_drawn)[groups]
    model = sb.SelfBoundingClassifier(DecisionTreeClassifier(), delta=delta, random_state=rng)
    return Outcome(0.5, model.fit(X, y, groups=groups).certificate_.bound)


def false_alarms(cohort: Cohort, delta: float, rng: Rng, visits: int | None = None) -> Outcome:
    """A violation is an alarm at α = δ, though the bound is the true error.

    With ``visits``, only that many of each subject are in yet, which is a fault.
    """
    error = cohort.failure_rate("error", None, 0.5, 0)
    certificate = Draft.start(error, method="holdout", delta=delta, n_samples=1).issue()
    rows = Cohort(cohort.rows, 1000).draw(rng)
    known = rows.visit < (visits or np.inf)
    predictions, groups = (rows.score >= 0.5)[known] * 1, rows.subject[known]
    alarm = sb.monitor(certificate, rows.y[known], predictions, groups, delta).alarm
    return Outcome(float(alarm), 0.5)


def _pooled_rows(included: Any, failed: Any, subjects: Any) -> rates.Tally:
    return rates.Tally.of_rows(int(np.sum(included & failed)), int(np.sum(included)))


def _split_by_row(cases: Cases, certify_size: Any, seed: int) -> Split:
    return Split.at_random(cases.n_rows, certify_size, seed)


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
    "split_by_row": lambda _: patch.object(Split, "of_cases", _split_by_row),
    "delta_not_shared": lambda delta: patch.object(
        drafts,
        "claim",
        lambda quantity, where, tally, _: rates.claim(quantity, where, tally, delta),
    ),
    "grid_not_paid": lambda _: patch.object(drafts, "n_choices", lambda *_: 1),
    "ties_recounted": lambda _: patch.object(screening, "claims_at", _recounted),
    "bets_summed": lambda _: patch.object(monitoring, "log_evidence", _all_bets),
}
TRIALS: dict[str, Callable[..., Outcome]] = {
    trial.__name__: trial
    for trial in (
        claims,
        sensitivity_alone,
        answered_error_alone,
        subjects,
        classifier_by_subject,
        false_alarms,
    )
}


def run(
    name: str, cohort: Cohort, delta: float, rng: Rng, fault: str = "", **options: Any
) -> Outcome:
    with _FAULTS[fault](delta) if fault else nullcontext():
        return TRIALS[name](cohort, delta, rng, **options)
