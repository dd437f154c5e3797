"""Does a certificate still hold on later rows? The test stays valid however often it is run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import exp, log
from numbers import Real
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate
from selfbound.core.certificate.wording import counted, is_vacuous, limit, short_name
from selfbound.core.claims.joint import FEWEST_UNITS
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import DIFFERENCE, HeldOut, stated
from selfbound.core.votes.abstention import answered, unmasked
from selfbound.core.votes.labels import (
    NO_LABEL,
    as_labels,
    distinct,
    factorized,
    fractions,
    matching,
    scores_error,
    settle_classes,
    spelled,
)
from selfbound.core.votes.metadata import Metadata, Subgroups
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.errors import InputError

_N_BETS = 20
_RESTART = 100  # units from one fresh start to the next
_LARGEST_LOG = 700.0
_AWAITED = NO_LABEL | {"none", "pending", "unknown", "tbd", "-"}
_FINISHED = (
    "Only finished subjects belong in the rows, in an order that does not depend on their errors: "
    "rechecking subjects that still gain rows gives false alarms."
)


@dataclass(frozen=True, repr=False)
class Monitoring:
    """The verdict of ``monitor``. ``str`` gives it in words.

    Attributes
    ----------
    alarm : bool
        Whether any claim is refuted.
    at : int or None
        The number of watched rows after which that happened.
    evidence : float
        The highest evidence so far, divided by the number of claims. The alarm is at ``1 / alpha``.
    alpha : float
        The chance of a false alarm that was allowed.
    n_rows : int
        The number of rows that were watched.
    by_subject : bool
        Whether each subject counted once.
    watched : list of dict
        For each claim its own ``alarm``, ``at`` and ``evidence``, and the ``observed`` rate.
    unwatched : list of str
        The claims that none of these rows bears on yet.
    left_out : dict
        The number of rows that were not watched, for each reason.
    """

    alarm: bool
    at: int | None
    evidence: float
    alpha: float
    n_rows: int
    by_subject: bool
    watched: list[dict[str, Any]]
    unwatched: list[str]
    left_out: dict[str, int]

    def __str__(self) -> str:
        if self.alarm:
            broken = "; ".join(
                f"{short_name(c)} is {c['observed']:.1%}, certified {limit(c)}"
                for c in self.watched
                if c["alarm"]
            )
            verdict = (
                f"Alarm after {self.at:,} of {counted(self.n_rows, 'row')}: the certificate no "
                f"longer describes the cases. Over all these rows, {broken}. Fit or certify again "
                "on recent rows."
            )
        else:
            verdict = (
                f"No alarm in {counted(self.n_rows, 'row')}: the evidence against the certificate "
                f"reached {self.evidence:.3g}, and an alarm takes {1 / self.alpha:.3g}. That is no "
                "proof that it still holds."
            )
        named = "; ".join(self.unwatched[:6]) + "; …" * (len(self.unwatched) > 6)
        left_out = ", ".join(f"{counted(n, 'row')} {why}" for why, n in self.left_out.items())
        remarks = [
            left_out and f"Left out: {left_out}.",
            named and f"No row bears on these yet: {named}.",
            _FINISHED * self.by_subject,
        ]
        return " ".join(filter(None, [verdict, *remarks]))

    def __repr__(self) -> str:
        return f"<{self}>"


def monitor(
    certificate: Certificate,
    y_true: Any,
    y_pred: Any,
    groups: Any = None,
    alpha: float = 0.05,
    *,
    by: Any = None,
    answers: Any = None,
    time: Any = None,
    against: Any = None,
    seen: Any = None,
    pending: Any = (),
    new_classes: Any = (),
) -> Monitoring:
    """Test every claim of a certificate on later rows.

    While the claims are true, the chance that any check of a growing file ever gives an alarm is at
    most ``alpha``. The test also starts afresh every 100 rows or subjects, within the same
    ``alpha``, so a long good run does not hide a change.

    Parameters
    ----------
    certificate : Certificate
        The certificate to test.
    y_true, y_pred : array-like of shape (n_rows,)
        The true labels and the certified predictions, in the order in which they came. A row
        whose true label is missing is left out.
    groups : array-like of shape (n_rows,), optional
        Each row's subject, if the certificate is about subjects. Give finished subjects only.
    alpha : float, default=0.05
        The chance of a false alarm, on top of the certificate's own ``delta``.
    by : array-like, DataFrame or dict, optional
        The columns of the certificate's subgroups. Values are matched whatever their spelling.
    answers : array-like of bool, optional
        Which rows were answered and not referred, if the certificate has ``max_error``.
    time : array-like of shape (n_rows,), optional
        Puts the rows in order. Those from before the certified period are left out.
    against : array-like of shape (n_rows,), optional
        The other model's predictions, if the certificate compares with one.
    seen : array-like of bool, optional
        Rows that trained or certified the model, which are left out with their subjects.
    pending : list, optional
        Labels that stand for no label yet, such as ``["pending"]``. Their rows are left out.
    new_classes : list, optional
        True labels that are classes which the certificate has not met. They count as errors.

    Returns
    -------
    Monitoring
        With ``alarm``, and ``at``, the number of rows after which it came.

    Raises
    ------
    ValueError
        If a claim cannot be watched with what was given, a true label is neither a class nor
        declared as pending, or no row is left.

    Examples
    --------
    >>> import selfbound as sb
    >>> certificate = sb.certify([[0]] * 100, [0] * 100)
    >>> sb.monitor(certificate, [0] * 50, [0] * 40 + [1] * 10).at
    48
    """
    if not isinstance(certificate, Certificate):
        raise InputError(
            f"monitor takes a Certificate, as clf.certificate_; got {type(certificate).__name__}."
        )
    if not isinstance(alpha, Real) or not 1e-300 <= float(alpha) < 1:
        raise InputError(
            f"alpha is the chance of a false alarm, so it must lie strictly between 0 and 1; got "
            f"{alpha!r}."
        )
    index, given = row_index(y_true), {"answers": answers, "against": against, "seen": seen}
    for name, column in (given | {"y_pred": y_pred}).items():
        require_same_order(index, row_index(column), "y_true", name)
    y_true = as_labels(unmasked(y_true), "y_true", 1)
    metadata = Metadata.read(len(y_true), groups, time, by, index=index)
    given |= {"pending": pending, "new_classes": new_classes}
    return watch(certificate, y_true, y_pred, metadata, float(alpha), **given)


def watch(
    certificate: Certificate,
    y_true: Any,
    y_pred: Any,
    metadata: Metadata,
    alpha: float,
    answers: Any = None,
    *,
    against: Any = None,
    seen: Any = None,
    pending: Any = (),
    new_classes: Any = (),
    classes: Any = None,
) -> Monitoring:
    """As ``monitor``. ``classes`` stand in where an older certificate does not list its own."""
    y_true, y_pred = as_labels(y_true, "y_true", 1), as_labels(y_pred, "y_pred", 1)
    if len(y_true) != len(y_pred) or not len(y_true):
        raise InputError(
            f"y_true has {counted(len(y_true), 'row')} and y_pred {len(y_pred):,}; give one of "
            "each for every row, and at least one row."
        )
    plain = {"quantity": "error", "where": {}, "side": "at most", "bound": certificate.bound}
    claims = [*(certificate.claims or [plain]), *_of_each_class(certificate)]
    claims = [claim for claim in claims if not is_vacuous(claim)]
    _require_watchable(certificate, claims, metadata, answers, against)
    rows, left_out = _later_rows(certificate, y_true, metadata, seen, _listed(pending))
    metadata = metadata.take(rows)
    if against is not None:
        metadata = metadata.comparing(_column(against, "against", len(y_true))[rows])
    known = _listed(classes) or certificate.classes or certificate.tie_order
    outputs, truth = _coded(certificate, y_true[rows], y_pred[rows], known, _listed(new_classes))
    if answers is not None:
        outputs = replace(outputs, answered=_flags(answers, "answers", len(y_true))[rows])
    sample, subgroups = HeldOut(outputs, truth, metadata), _matched(certificate, metadata)

    watched, orders = [], _orders(metadata.units)
    for claim in claims:
        included, failed = sample.outcomes(claim["quantity"], certificate.question.get("positive"))
        for column, value in claim["where"].items():
            if claim.get("class"):
                included = included & (truth == outputs.classes.tolist().index(value))
            else:
                own = subgroups[column]
                included = included & (own.codes == own.values.index(value))
        sizes = np.bincount(metadata.units, included)
        failures = np.bincount(metadata.units, included * failed)
        verdicts = (
            _verdict(claim, *_in_order(sizes, failures, order, seen), alpha, len(claims))
            for order, seen in orders
        )
        watched.append(min(verdicts, key=lambda verdict: verdict["evidence"]))
    at = min((entry["at"] for entry in watched if entry["alarm"]), default=None)
    return Monitoring(
        alarm=at is not None,
        at=at,
        evidence=max((entry["evidence"] for entry in watched), default=1.0),
        alpha=alpha,
        n_rows=len(rows),
        by_subject=metadata.subjects is not None,
        watched=watched,
        unwatched=[short_name(entry) for entry in watched if not entry["n_units"]],
        left_out=left_out,
    )


def of_scores(certificate: Certificate, scores: Any, y_true: Any) -> tuple[Array, Array | None]:
    """The predictions and answers that the certificate of a score makes of later scores."""
    positive, labels = certificate.question["positive"], certificate.classes
    if not labels:
        given = as_labels(y_true, "y_true", 1)
        met = factorized(given[answered(given, "")])[1]
        others = [x for x in met if spelled(x) not in {spelled(positive), *_AWAITED}]
        labels = [
            positive,
            *others,
            f"not {positive}" if isinstance(positive, str) else 1 - positive,
        ]
    outputs = Outputs.of_score(scores, labels[:2], positive, "").operating(certificate.question)
    return outputs.labels, outputs.answered


def log_evidence(losses: Array, allowed: float) -> Array:
    """ln Eₜ for each t: the wealth from bets that losses exceed ``allowed``.

    It is the mean over ever smaller bets. The k-th start has 1/(k(k + 1)) of the stake.
    """
    starts, block = np.arange(0, len(losses), _RESTART), np.arange(len(losses)) // _RESTART
    k = np.arange(1.0, len(starts) + 1)
    total = np.full(len(losses), -np.inf)
    for halvings in range(1, _N_BETS + 1):
        growth = np.cumsum(np.log1p((losses / allowed - 1) / 2**halvings))
        stakes = np.logaddexp.accumulate(-np.log(k * (k + 1)) - np.append(0.0, growth)[starts])
        total = np.logaddexp(total, stakes[block] + growth)
    return np.logaddexp(total - log(_N_BETS), -np.log(k + 1)[block])


def _verdict(
    claim: dict[str, Any], rates: Array, seen: Array, alpha: float, n_watched: int
) -> dict[str, Any]:
    losses, allowed = rates, stated(claim["quantity"], claim["bound"])
    if claim["quantity"] == DIFFERENCE:
        losses, allowed = (1 + rates) / 2, (1 + allowed) / 2
    # Dividing the evidence among the claims is the same as sharing α.
    path = np.append(0.0, log_evidence(losses, allowed)) - log(n_watched)
    crossed = np.flatnonzero(path[1:] >= -log(alpha))
    return {name: claim[name] for name in ("quantity", "where", "side", "bound")} | {
        "observed": stated(claim["quantity"], float(rates.mean())) if len(rates) else None,
        "n_units": len(rates),
        "alarm": bool(len(crossed)),
        "at": int(seen[crossed[0]]) if len(crossed) else None,
        "evidence": exp(min(float(path.max()), _LARGEST_LOG)),
    }


def _orders(units: Array) -> list[tuple[Array, Array]]:
    """The units by their first row, and where that differs, by a random one of their rows.

    The first is blind to a subject's size in a log of enrolment, the second in a shuffled file.
    Each order comes with the number of rows seen once each of its units is complete.
    """
    shuffled = np.argsort(np.random.default_rng(0).random(len(units)))
    first = np.argsort(np.unique(units, return_index=True)[1])
    drawn = np.argsort(shuffled[np.unique(units[shuffled], return_index=True)[1]])
    orders = [first] if np.array_equal(first, drawn) else [first, drawn]
    ends = len(units) - np.unique(units[::-1], return_index=True)[1]
    return [(order, np.maximum.accumulate(ends[order])) for order in orders]


def _in_order(sizes: Array, failures: Array, order: Array, seen: Array) -> tuple[Array, Array]:
    """The rates of the units that bear on a claim, and the rows seen by then."""
    sizes, failures = sizes[order], failures[order]
    return failures[sizes > 0] / sizes[sizes > 0], seen[sizes > 0]


def _of_each_class(certificate: Certificate) -> Iterator[dict[str, Any]]:
    for entry in certificate.class_bounds:
        claim = {
            "quantity": "error",
            "where": {"the true class": entry["label"]},
            "side": "at most",
        }
        yield claim | {"bound": entry["bound"], "class": True}


def _require_watchable(
    certificate: Certificate,
    claims: list[dict[str, Any]],
    metadata: Metadata,
    answers: Any,
    against: Any,
) -> None:
    if certificate.subjects and metadata.subjects is None:
        raise InputError(
            "The certificate is about subjects, so give each row's subject as groups= (in the "
            "shell, --group). Rows that depend on each other would give false alarms."
        )
    if metadata.n_units < metadata.n_rows and not certificate.subjects:
        raise InputError(
            "The certificate is about independent rows, and a mean over subjects is another rate. "
            "Certify again with groups, or give one row of each subject and no groups."
        )
    question = certificate.question
    columns = [entry["column"] for entry in question.get("by", [])]
    if unknown := [name for name in metadata.subgroups if name not in columns]:
        raise InputError(f"The certificate has no claims by {unknown[0]!r}; it has by {columns}.")
    if answers is not None and "max_error" not in question:
        raise InputError("answers is for a certificate that was made with max_error.")
    if against is not None and "against" not in question:
        raise InputError("against is for a certificate that compares with another model.")
    for claim in claims:
        lacking = [name for name in claim["where"] if name not in metadata.subgroups]
        if lacking and not claim.get("class"):
            remedy = f"Give the column {lacking[0]!r} as by= (in the shell, in the table)."
        elif claim["quantity"] in ("coverage", "answered_error") and answers is None:
            remedy = "Say which rows were answered, as answers=; certified_rule has them."
        elif claim["quantity"] == DIFFERENCE and against is None:
            remedy = "Give the other model's predictions as against= (in the shell, --against)."
        else:
            continue
        raise InputError(f"The claim on the {short_name(claim)} cannot be watched. {remedy}")


def _later_rows(
    certificate: Certificate, y_true: Array, metadata: Metadata, seen: Any, pending: list[Any]
) -> tuple[Array, dict[str, int]]:
    """The rows to watch, in order of time, and how many are left out for each reason."""
    unlabelled = ~answered(y_true, "")
    codes, labels = factorized(y_true[~unlabelled])
    unlabelled[~unlabelled] = np.array([matching(x, pending) >= 0 for x in labels], bool)[codes]
    reasons = {}
    if seen is not None:
        reasons["that the model has seen"] = _flags(seen, "seen", len(y_true))
    if metadata.times is not None and certificate.period:
        first, dated = certificate.period["first"], metadata.times.dtype.kind == "M"
        if dated != isinstance(first, str):
            raise InputError(f"time must be of the kind that was certified, such as {first}.")
        early = metadata.times < (np.datetime64(first) if dated else first)
        column = metadata.time_column or "time"
        reasons[f"with a {column} before the certified period"] = early
    reasons["without a true label yet"] = unlabelled
    kept, left_out, units = np.ones(len(y_true), bool), {}, metadata.units
    for reason, rows in reasons.items():
        # A part of a subject is not the unit that was certified.
        if (dropped := kept & (np.bincount(units, rows) > 0)[units]).any():
            left_out[reason], kept = int(dropped.sum()), kept & ~dropped
    if not kept.any():
        found = ", ".join(f"{counted(n, 'row')} {reason}" for reason, n in left_out.items())
        raise InputError(f"No row is left to watch: the table has {found}. Give later rows.")
    rows = np.flatnonzero(kept)
    if metadata.times is not None:
        rows = rows[np.argsort(metadata.times[rows], kind="stable")]
    return rows, left_out


def _coded(
    certificate: Certificate, y_true: Array, y_pred: Array, known: list[Any], new: list[Any]
) -> tuple[Outputs, Array]:
    """Labels become positions among the certificate's own, whatever their spelling."""
    named = [entry["label"] for entry in certificate.class_bounds]
    named += [certificate.question["positive"]] if "positive" in certificate.question else []
    classes = list(dict.fromkeys([*known, *named]))
    if len(strange := [x for x in distinct(y_pred, "y_pred") if matching(x, classes) < 0]):
        if known and fractions(strange):
            raise scores_error("y_pred", fractions(strange))
        if known and len(strange) == len(distinct(y_pred, "y_pred")) > 1:
            raise InputError(
                f"y_pred holds {strange[:10]}, but the classes are {known[:10]}. Code them alike."
            )
        classes += strange
    true_codes, true = factorized(y_true)
    for label in [x for x in true if matching(x, classes) < 0]:
        if (known or spelled(label) in _AWAITED) and matching(label, new) < 0:
            raise InputError(
                f"The true label {label!r:.40} is no class that the certificate knows. If it "
                "means that the label has not come yet, pass it as pending= (in the shell, "
                "--missing); if it is a new class, as new_classes= (--new-class)."
            )
        classes += [label] * (matching(label, classes) < 0)
    predicted_codes, predicted = factorized(y_pred)
    said, truth = (np.array([matching(x, classes) for x in own]) for own in (predicted, true))
    if not known:
        usual = [classes[at] for at in truth if matching(classes[at], new) < 0]
        settle_classes([classes[at] for at in said], usual, None)
    return Outputs(np.array(classes, object), said[predicted_codes]), truth[true_codes]


def _matched(certificate: Certificate, metadata: Metadata) -> dict[str, Subgroups]:
    """The later rows' subgroups, under the certificate's values."""
    matched = {}
    for entry in certificate.question.get("by", []):
        name, values = entry["column"], entry["values"]
        if name in metadata.subgroups and values:
            given = metadata.subgroups[name]
            codes = np.array([matching(value, values) for value in given.values])[given.codes]
            if (codes < 0).all() and len(codes) >= FEWEST_UNITS:
                raise InputError(
                    f"No row has a value of {name!r} that the certificate names, such as "
                    f"{values[0]!r:.40}, so its claims cannot be watched. Code the column as then."
                )
            matched[name] = Subgroups(values, codes)
    return matched


def _listed(labels: Any) -> list[Any]:
    return [] if labels is None else list(np.atleast_1d(np.array(labels, object)).tolist())


def _column(values: Any, name: str, n_rows: int) -> Array:
    if len(column := as_labels(values, name, 1)) != n_rows:
        raise InputError(f"{name} must have an entry for each of the {counted(n_rows, 'row')}.")
    return column


def _flags(values: Any, name: str, n_rows: int) -> Array:
    if (flags := _column(values, name, n_rows)).dtype != bool:
        raise InputError(f"{name} must hold True or False for each row.")
    return flags
