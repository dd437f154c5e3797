"""Are a certificate's tallies, cutoff and period those of the rows? ``Metadata`` only reads."""

import hashlib
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.core.certificate import Certificate
from selfbound.core.verification import OtherRowsError
from selfbound.core.verification.fields import agree, require
from selfbound.core.votes.labels import matching
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError

Array = NDArray[Any]

_FEWEST_UNITS = 10


def require_metadata(certificate: Certificate, metadata: Metadata) -> None:
    """The caller must give again what the certificate was made with, and nothing else."""
    columns = {column["column"] for column in certificate.question.get("by", [])}
    for name, flag, fits in (
        ("groups", "--group", bool(certificate.subjects) == (metadata.subjects is not None)),
        ("time", "--time", bool(certificate.period) == (metadata.times is not None)),
        ("by", "--by", columns == set(metadata.subgroups)),
        (
            "against",
            "--against",
            ("against" in certificate.question) == (metadata.against is not None),
        ),
    ):
        if not fits:
            raise InputError(
                f"To recheck the rows, give {name}= (in the shell, {flag}) exactly as the "
                "certificate got it, and leave it out if it got none."
            )


def recheck_claims(
    certificate: Certificate,
    metadata: Metadata,
    classes: Array,
    truth: Array,
    predicted: Array,
    scores: Array | None = None,
    *,
    distinct: bool = False,
) -> None:
    """Of the certifying rows, or of those that it counts as ``distinct`` rows.

    ``predicted`` holds positions in ``classes``, before any cutoff.
    """
    claims = certificate.claims
    if distinct:
        tallies = certificate.distinct_rows["tallies"]
        kinds = claims or [{"quantity": "error", "where": {}}]
        claims = [claim | {"tally": tally} for claim, tally in zip(kinds, tallies, strict=True)]
    else:
        require_metadata(certificate, metadata)
        if certificate.period:
            recheck_period(certificate.period, metadata)
    if not claims:
        return
    question, labels = certificate.question, classes.tolist()
    if "positive" in question and question["positive"] not in labels:
        raise OtherRowsError(f"those had the label {question['positive']!r:.40}")
    positive = labels.index(question["positive"]) if "positive" in question else -1
    answered = np.ones(len(truth), dtype=bool)
    if "score" in question:
        if scores is None:
            raise InputError(
                "This certificate has a threshold on scores. Give its model as model=."
            )
        if "cutoff" in question:
            predicted = _with_cutoff(question["cutoff"], scores, predicted, truth, positive)
        if "referral" in question:
            own = np.take_along_axis(scores, predicted[:, None], axis=1)[:, 0]
            answered = own >= question["referral"]["value"]
    wrong, every = predicted != truth, np.ones(len(truth), dtype=bool)
    ranked = "rank" in question.get("cutoff", {})
    rows_and_failures = {
        "error": (every, wrong),
        "sensitivity": (truth == positive, predicted != positive),
        "specificity": (truth != positive, wrong if ranked else predicted == positive),
        "precision": (predicted == positive, truth != positive),
        "coverage": (every, ~answered),
        "answered_error": (answered, wrong),
    }
    if "against" in question:
        behind = _errors_against(metadata, labels, truth)
        digest = hashlib.sha256(np.packbits(behind).tobytes()).hexdigest()
        if not distinct and digest != certificate.fingerprints.get("against"):
            raise OtherRowsError("the model to compare with erred on other rows")
        rows_and_failures["error_difference"] = every, wrong * 1 - behind * 1
    scouted = {c["column"] for c in question.get("by", []) if c["source"] == "scouts"}
    scouts = metadata.scouts() if scouted and not distinct else ~every
    for claim in claims:
        rows, failed = rows_and_failures[claim["quantity"]]
        for column, value in claim["where"].items():
            rows = (
                rows & metadata.subgroups[column].rows_of(value) & ~(scouts & (column in scouted))
            )
        require(
            sorted(map(tuple, claim["tally"])) == _tally(metadata.units[rows], failed[rows]),
            f"the rows give another tally for {claim['quantity']} {claim['where'] or 'overall'}",
        )
    for column in [] if distinct else question.get("by", []):
        _recheck_values(column, metadata, scouts, bool(certificate.distinct_rows))


def _recheck_values(column: dict[str, Any], metadata: Metadata, scouts: Array, both: bool) -> None:
    """The number of values sets their δ, and only small subgroups may go unnamed."""
    given, unnamed = metadata.subgroups[column["column"]], column.get("unnamed", 0)
    listing = {"rows": given.codes, "scouts": given.codes[scouts], "voters": given.trained}
    named = np.zeros(len(given.codes), bool)
    for value in column["values"]:
        named |= given.rows_of(value)
    if (codes := listing.get(column["source"])) is None:
        codes = given.codes
        fits = column["source"] == "caller" and len(np.unique(codes[~named])) <= unnamed
    else:
        fits = len(np.unique(codes)) == len(column["values"]) + unnamed
    require(fits, f"the rows have other values of {column['column']!r:.40}")
    rest = ~named & np.isin(given.codes, codes) & ~(scouts & (column["source"] == "scouts"))
    pairs = np.unique(np.column_stack([given.codes, metadata.units])[rest], axis=0)
    largest = np.bincount(pairs[:, 0]).max(initial=0)
    require(both or largest < _FEWEST_UNITS, f"it omits a subgroup of {column['column']!r:.40}")


def _errors_against(metadata: Metadata, labels: list[Any], truth: Array) -> Array:
    assert metadata.against is not None
    said = metadata.against.tolist()
    place = {label: matching(label, labels) for label in set(said)}
    return np.array([place[label] for label in said]) != truth


def _tally(units: Array, failed: Array) -> list[tuple[int, ...]]:
    sizes, failures = Counter(units.tolist()), Counter[int]()
    for unit, failure in zip(
        units[failed != 0].tolist(), failed[failed != 0].tolist(), strict=True
    ):
        failures[unit] += failure
    kinds = Counter((failures[unit], size) for unit, size in sizes.items())
    return sorted((*kind, number) for kind, number in kinds.items())


def _with_cutoff(
    cutoff: dict[str, Any], scores: Array, predicted: Array, truth: Array, positive: int
) -> Array:
    if "rank" in cutoff:
        own = sorted(scores[truth == positive, positive].tolist())
        require(cutoff["rank"] < len(own), "the rows have too few positives for its cutoff")
        score = own[cutoff["rank"]]
        require(
            cutoff["value"] <= score
            and abs(cutoff["value"] - score + abs(score) / 1e6) <= abs(score) / 1e8,
            "its cutoff is not just below the score of that rank among the positive rows",
        )
    rivals = np.array([code for code in range(scores.shape[1]) if code != positive])
    negative = np.where(predicted == positive, rivals[scores[:, rivals].argmax(axis=1)], predicted)
    return np.where(scores[:, positive] < cutoff["value"], negative, positive)


def recheck_period(period: dict[str, Any], metadata: Metadata) -> None:
    assert metadata.times is not None
    times, dated = metadata.times, metadata.times.dtype.kind == "M"
    if dated != isinstance(period["first"], str):
        raise OtherRowsError("their times are of another kind")
    ends = np.array([times.min(), times.max()])
    shown = ends.astype("datetime64[s]") if dated else ends
    stated = np.array([period["first"], period["last"]], dtype=shown.dtype if dated else None)
    require((stated == shown).all(), f"the certifying rows are from {shown[0]} to {shown[1]}")
    if "follow_up" in period:
        elapsed = (times - ends[0]) / (np.timedelta64(1, "D") if dated else 1)
        first, last = np.full(metadata.n_units, np.inf), np.zeros(metadata.n_units)
        np.minimum.at(first, metadata.units, elapsed)
        np.maximum.at(last, metadata.units, elapsed)
        for name, summary in (("median", np.median), ("longest", np.max)):
            agree(f"the {name} follow-up", period["follow_up"][name], summary(last - first), 1e-6)
