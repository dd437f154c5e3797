"""Does a certificate still hold on later rows? The test stays valid however often it is run."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, log
from numbers import Real
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate
from selfbound.core.certificate.wording import limit, short_name
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import outcomes, stated
from selfbound.core.votes.labels import as_labels, distinct, encode, settle_classes
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.errors import InputError

_N_BETS = 20
_LARGEST_LOG = 700.0
_FINISHED = (
    "Only finished subjects belong in the rows, in an order that does not depend on their errors: "
    "rechecking subjects that still gain rows gives false alarms."
)


@dataclass(frozen=True, repr=False)
class Monitoring:
    """``evidence`` is the highest so far, and ``alarm`` is whether it has reached ``1 / alpha``.

    ``at`` is the number of rows seen by the alarm, or None. ``watched`` has the same three for each
    claim, with its rate on these rows. ``unwatched`` names the claims that these rows cannot test.
    """

    alarm: bool
    at: int | None
    evidence: float
    alpha: float
    n_rows: int
    by_subject: bool
    watched: list[dict[str, Any]]
    unwatched: list[str]

    def __str__(self) -> str:
        if self.alarm:
            broken = "; ".join(
                f"{short_name(c)} is {c['observed']:.1%}, certified {limit(c)}"
                for c in self.watched
                if c["alarm"]
            )
            verdict = (
                f"Alarm after {self.at:,} of {self.n_rows:,} rows: the certificate no longer "
                f"describes the cases. Over all these rows, {broken}. Fit or certify again on "
                "recent rows."
            )
        else:
            verdict = (
                f"No alarm in {self.n_rows:,} rows: the evidence against the certificate reached "
                f"{self.evidence:.3g}, and an alarm takes {1 / self.alpha:.3g}. That is no proof "
                "that it still holds."
            )
        named = "; ".join(self.unwatched[:6]) + "; …" * (len(self.unwatched) > 6)
        unwatched = named and f"Not watched, for want of subgroups or answers: {named}."
        return " ".join(filter(None, [verdict, unwatched, _FINISHED * self.by_subject]))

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
) -> Monitoring:
    """Test a certificate's claims on later rows, given in the order in which they came.

    While the claims are true, the chance that any check of a growing file ever gives an alarm is at
    most ``alpha``. With ``groups``, give finished subjects only. Claims about subgroups are watched
    if ``by`` is given, and those about referral if ``answers`` is.

    >>> import selfbound as sb
    >>> certificate = sb.certify([[0]] * 100, [0] * 100)
    >>> sb.monitor(certificate, [0] * 50, [0] * 40 + [1] * 10).at
    47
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
    index = row_index(y_true)
    require_same_order(index, row_index(y_pred), "y_true", "y_pred")
    y_true = as_labels(y_true, "y_true", 1)
    metadata = Metadata.read(len(y_true), groups, by=by, index=index)
    return watch(certificate, y_true, y_pred, metadata, float(alpha), answers)


def watch(
    certificate: Certificate,
    y_true: Array,
    y_pred: Any,
    metadata: Metadata,
    alpha: float,
    answers: Any,
) -> Monitoring:
    outputs, truth, positive = _read(certificate, y_true, y_pred, answers)
    _check_metadata(certificate, metadata)
    plain = {"quantity": "error", "where": {}, "side": "at most", "bound": certificate.bound}
    paths, unwatched = [], []
    for claim in [*(certificate.claims or [plain]), *_of_each_class(certificate)]:
        quantity, among = claim["quantity"], _rows_of(claim, metadata, outputs.classes[truth])
        if among is None or (quantity in ("coverage", "answered_error") and answers is None):
            unwatched.append(short_name(claim))
        elif (allowed := stated(quantity, claim["bound"])) < 1:
            included, failed = outcomes(quantity, outputs, truth, positive)
            paths.append((claim, allowed, *_in_order(included & among, failed, metadata.units)))
    watched = [_verdict(*path, alpha, len(paths)) for path in paths]
    at = min((entry["at"] for entry in watched if entry["alarm"]), default=None)
    evidence = max((entry["evidence"] for entry in watched), default=1.0)
    return Monitoring(
        at is not None,
        at,
        evidence,
        alpha,
        len(truth),
        metadata.subjects is not None,
        watched,
        unwatched,
    )


def log_evidence(losses: Array, allowed: float) -> Array:
    """ln Eₜ for each t: the mean wealth of ever smaller bets that losses exceed ``allowed``."""
    total = np.full(len(losses), -np.inf)
    for halvings in range(1, _N_BETS + 1):
        total = np.logaddexp(total, np.cumsum(np.log1p((losses / allowed - 1) / 2**halvings)))
    return total - log(_N_BETS)


def _verdict(
    claim: dict[str, Any], allowed: float, losses: Array, seen: Array, alpha: float, n_watched: int
) -> dict[str, Any]:
    # Dividing the evidence among the claims is the same as sharing α.
    path = np.append(0.0, log_evidence(losses, allowed)) - log(n_watched)
    crossed = np.flatnonzero(path[1:] >= -log(alpha))
    return {name: claim[name] for name in ("quantity", "where", "side", "bound")} | {
        "observed": stated(claim["quantity"], float(losses.mean())) if len(losses) else None,
        "n_units": len(losses),
        "alarm": bool(len(crossed)),
        "at": int(seen[crossed[0]]) if len(crossed) else None,
        "evidence": exp(min(float(path.max()), _LARGEST_LOG)),
    }


def _in_order(included: Array, failed: Array, units: Array) -> tuple[Array, Array]:
    """Each unit's rate, in the order of first rows, and the rows seen once it is complete."""
    order = np.argsort(np.unique(units, return_index=True)[1])
    ends = len(units) - np.unique(units[::-1], return_index=True)[1]
    sizes, failures = (np.bincount(units, rows)[order] for rows in (included, included & failed))
    seen = np.maximum.accumulate(ends[order])
    return failures[sizes > 0] / sizes[sizes > 0], seen[sizes > 0]


def _read(
    certificate: Certificate, y_true: Any, y_pred: Any, answers: Any
) -> tuple[Outputs, Array, int | None]:
    y_pred = as_labels(y_pred, "y_pred", 1)
    if len(y_true) != len(y_pred) or not len(y_true):
        raise InputError(
            f"y_true has {len(y_true):,} rows and y_pred {len(y_pred):,}; give one of each for "
            "every row, and at least one row."
        )
    positive = certificate.question.get("positive")
    met = settle_classes(distinct(y_pred, "y_pred"), distinct(y_true, "y_true"), None).tolist()
    if positive is not None and positive not in met:
        # A later file may spell it otherwise.
        alike = [label for label in met if str(label).casefold() == str(positive).casefold()]
        if not alike and len(met) > 1:
            warnings.warn(f"No row has the positive label, {positive!r}.", stacklevel=3)
        positive = alike[0] if alike else positive
    known = [] if positive is None else [positive]
    outputs = Outputs.of_labels(y_pred, y_true, known)
    if answers is not None:
        answers = np.asarray(answers)
        if "max_error" not in certificate.question:
            raise InputError("answers is for a certificate that was made with max_error.")
        if answers.dtype != bool or answers.shape != y_true.shape:
            raise InputError("answers must hold True or False for each row, as clf.answers gives.")
        outputs = Outputs(outputs.classes, outputs.predicted, answered=answers)
    code = outputs.classes.tolist().index(positive) if known else None
    return outputs, encode(y_true, outputs.classes), code


def _check_metadata(certificate: Certificate, metadata: Metadata) -> None:
    if certificate.subjects and metadata.subjects is None:
        raise InputError(
            "The certificate is about subjects, so give each row's subject as groups= (in the "
            "shell, --group). Rows that depend on each other would give false alarms."
        )
    if metadata.n_units < metadata.n_rows and not certificate.subjects:
        warnings.warn(
            "The certificate is about rows, and with groups each subject counts once. The two "
            "rates differ where a subject's number of rows goes with its errors.",
            stacklevel=3,
        )
    columns = [entry["column"] for entry in certificate.question.get("by", [])]
    if unknown := [name for name in metadata.subgroups if name not in columns]:
        raise InputError(f"The certificate has no claims by {unknown[0]!r}; it has by {columns}.")


def _of_each_class(certificate: Certificate) -> Iterator[dict[str, Any]]:
    for entry in certificate.class_bounds:
        where, bound = {"the true class": entry["label"]}, entry["bound"]
        yield {
            "quantity": "error",
            "where": where,
            "side": "at most",
            "bound": bound,
            "class": True,
        }


def _rows_of(claim: dict[str, Any], metadata: Metadata, labels: Array) -> Array | None:
    for column, value in claim["where"].items():
        if claim.get("class"):
            return np.asarray(labels == value)
        return metadata.subgroups[column].rows_of(value) if column in metadata.subgroups else None
    return np.ones(metadata.n_rows, dtype=bool)
