"""Are a certificate's statistics those of the rows? ``Sample`` only reads and fingerprints."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import quad
from scipy.special import betainc, gammainc, gammaincinv

from selfbound.core.certificate import Certificate
from selfbound.core.verification import OtherRowsError
from selfbound.core.verification.fields import Fields, agree, require
from selfbound.core.verification.recount_claims import (
    recheck_claims,
    recheck_period,
    require_metadata,
)
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.names import NamesError
from selfbound.core.votes.sample import Sample
from selfbound.core.votes.sparse import SparseVotes
from selfbound.errors import InputError

Array = NDArray[Any]

_MARGIN = "dirichlet_margin"
_COUNTING = ("holdout", "stacked", "dawid_skene", "sparse", "dirichlet_draw")
_TIE = 1e-12
_QUADRATURE_ERROR = 1e-7


def recheck_votes(
    certificate: Certificate,
    votes: Any,
    y: Any,
    oob_mask: Any = None,
    classes: Any = None,
    abstain: Any = None,
    metadata: Metadata | None = None,
) -> None:
    """Raise ``VerificationError`` unless these votes give the fingerprints and every statistic.

    Without ``metadata``, the caller rechecks the claims and the period, which may need scores.
    """
    fields = Fields(certificate)
    if metadata is not None:
        require_metadata(certificate, metadata)
    samples, metadata = _samples(fields, votes, y, oob_mask, classes, abstain, metadata)
    if metadata is not None and (certificate.claims or certificate.period):
        _recheck_claims(fields, samples[0], metadata)
    means = [
        _row_means(fields, sample, part.voters)
        for sample, part in zip(samples, fields.parts, strict=True)
    ]
    shares = [part.n_rows / fields.m for part in fields.parts]
    counted = {name: np.dot(shares, [mean[name] for mean in means]) for name in means[0]}
    if "errors" in counted:
        errors = round(counted.pop("errors") * fields.m)
        agrees = errors == fields.errors or "cutoff" in certificate.question
        require(agrees, f"it states {fields.errors} errors; the rows have {errors}")
    if "unanswered" in counted:
        unanswered = round(counted.pop("unanswered") * fields.m)
        stated = fields.abstention["unanswered_errors"]
        require(unanswered == stated, f"it states {stated} unanswered rows; there are {unanswered}")
    if "loss" in counted:
        del counted["loss"]
        for stated, mean in zip(fields.losses, means, strict=True):
            agree("the empirical loss", stated, mean["loss"], 1e-10)
    if "least_loss" in counted:
        least, most = counted.pop("least_loss"), counted.pop("most_loss")
        stated = fields.losses[0]
        agree("the empirical loss", stated, np.clip(stated, least, most), _QUADRATURE_ERROR)
    if fields.out_of_bag or fields.method == "ccpbb":
        counted |= _pair_statistics(fields, samples[0])
    for name, value in counted.items():
        if name in certificate.statistics:
            agree(name, certificate.statistics[name], value)


def _samples(
    fields: Fields,
    votes: Any,
    y: Any,
    oob_mask: Any,
    classes: Any,
    abstain: Any,
    metadata: Metadata | None,
) -> tuple[list[Sample], Metadata | None]:
    if fields.certificate.weights is None:
        raise InputError("This certificate is of a model, not of votes. Give that model as model=.")
    if fields.out_of_bag != (oob_mask is not None):
        raise InputError("Give oob_mask= if the certificate was made with one, and only then.")
    if abstain is None:
        abstain = fields.abstention.get("marker")
    elif not fields.abstention:
        raise InputError("This certificate is of voters that always answer; leave abstain= away.")
    pairs = [(votes, y)]
    if fields.halves:
        if not all(isinstance(both, tuple | list) and len(both) == 2 for both in (votes, y)):
            raise InputError("For two halves, give the pairs (votes1, votes2) and (y1, y2).")
        pairs = list(zip(votes, y, strict=True))
    try:
        samples = [
            _of_sparse(half, labels, abstain, fields.voters)
            if isinstance(half, SparseVotes)
            else Sample(half, labels, classes, oob_mask, names=fields.voters, abstain=abstain)
            for half, labels in pairs
        ]
    except NamesError as error:
        raise OtherRowsError(f"the voters differ, as {error.fault}") from None
    if fields.tie_order:
        samples = [_in_tie_order(sample, fields.tie_order) for sample in samples]
    for sample, part in zip(samples, fields.parts, strict=True):
        shape = (
            part.n_rows + fields.fitted_rows,
            fields.weights[part.voters].size // (1 + fields.negations),
        )
        given = sample.n_rows, sample.n_voters
        if given != shape:
            raise OtherRowsError(f"those votes had the shape {shape}, and these have {given}")
    if fields.fitted_rows:
        fitting, certifying = split_again(fields, samples[0], metadata)
        samples, metadata = (
            [samples[0].take(certifying)],
            metadata and metadata.take(certifying, fitting),
        )
    for name in ("labels", "votes"):
        digests = "".join(sample.summary.fingerprints[name] for sample in samples)
        digest = hashlib.sha256(digests.encode()).hexdigest() if fields.halves else digests
        if fields.certificate.fingerprints.get(name) != digest:
            raise OtherRowsError(f"those had other {name}, or these in another order")
    n_classes = len(samples[0].classes)
    require(n_classes <= 2 or not fields.negations, "it negates voters among more than two classes")
    if fields.parameters.get("form") == "plurality":
        declared = fields.parameters.get("n_classes", 0)
        require(n_classes <= declared, f"it allows for {declared} classes; there are {n_classes}")
    return samples, metadata


def _of_sparse(votes: SparseVotes, y: Any, abstain: Any, names: Any) -> Sample:
    votes, truth = SparseVotes.read(votes, abstain, names, "votes"), np.asarray(y).tolist()
    labels = list(dict.fromkeys([*votes.labels, *truth]))
    position = {label: at for at, label in enumerate(labels)}
    return Sample.of_sparse(votes.over(labels), [position[label] for label in truth], abstain)


def _in_tie_order(sample: Sample, order: list[str]) -> Sample:
    _ = sample.summary
    try:
        return sample.in_order(order)
    except InputError:
        raise OtherRowsError(f"those had only the labels {order[:10]}") from None


def split_again(fields: Fields, sample: Sample, metadata: Metadata | None) -> tuple[Array, Array]:
    """The rows that fitted the vote and those that certified it, from the seed."""
    size = fields.certificate.subjects.get("count", fields.m)
    rng = np.random.default_rng([fields.seed, 3])
    fitting, certifying = (metadata or Metadata(sample.n_rows)).parted(size, rng)
    if len(certifying) != fields.m:
        raise OtherRowsError(
            f"those had {fields.m:,} rows to certify, and these {len(certifying):,}"
        )
    for name, digest in sample.take(fitting).summary.fingerprints.items():
        if fields.certificate.fingerprints.get(f"fitted_{name}") != digest:
            raise OtherRowsError(f"the weights were fitted on other {name} than its seed picks")
    return fitting, certifying


def _recheck_claims(fields: Fields, sample: Sample, metadata: Metadata) -> None:
    if not fields.certificate.claims:
        return recheck_period(fields.certificate.period, metadata)
    blocks = [(_winners(fields, sample, codes), y) for codes, y in sample.coded_blocks()]
    predicted, truth = map(np.concatenate, zip(*blocks, strict=True))
    classes = np.array(_labels(fields, sample), object)
    recheck_claims(fields.certificate, metadata, classes, truth, predicted)


def _labels(fields: Fields, sample: Sample) -> list[Any]:
    """The sample's labels as the certificate writes them, and then its other classes."""
    own = fields.certificate.tie_order or sample.classes.tolist()
    if fields.certificate.kind != "panel":
        return list(own)
    return [*own, *(label for label in fields.certificate.classes if _place(label, own) < 0)]


def _place(label: Any, labels: list[Any]) -> int:
    same = (at for at, own in enumerate(labels) if own == label or str(own) == str(label))
    return next(same, -1)


def _winners(fields: Fields, sample: Sample, codes: Array) -> Array:
    """Positions in ``_labels``; −1 for a class that is not among them, or that counts as wrong."""
    if fields.method == "dawid_skene":
        return _likeliest(fields, sample, codes)
    shares = _class_masses(codes, codes, (codes < len(sample.classes)) * fields.weights)
    total = shares.sum(axis=1, keepdims=True)
    tied = shares >= shares.max(axis=1)[:, None] - _TIE * (total if fields.abstention else 1)
    return np.where(total[:, 0] > 0, tied.argmax(axis=1), _first_class(fields, sample))


def _likeliest(fields: Fields, sample: Sample, codes: Array) -> Array:
    """The Dawid–Skene vote, one voter at a time and in whole numbers."""
    labels, (_, scores, offsets) = _labels(fields, sample), fields.dawid_skene
    places = np.array(
        [_place(label, labels) for label in fields.parameters["dawid_skene"]["labels"]]
    )
    totals = np.tile(offsets, (len(codes), 1))
    for answer, place in enumerate(places):
        if 0 <= place < len(sample.classes):
            rows, voters = np.nonzero(codes == place)
            np.add.at(totals, rows, scores[voters, answer])
    return np.asarray(places[totals.argmax(axis=1)])


def _row_means(fields: Fields, sample: Sample, voters: slice) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    _first_class(fields, sample)
    for codes, y in sample.coded_blocks():
        cast = codes < len(sample.classes)
        if fields.method in _COUNTING:
            totals["errors"] += float(np.sum(_winners(fields, sample, codes) != y))
        if "unanswered_errors" in fields.abstention:
            totals["unanswered"] += float(np.sum(cast @ fields.weights == 0))
        for name, values in _row_values(fields, voters, codes, y, cast):
            totals[name] += float(np.sum(values))
    return {name: total / sample.n_rows for name, total in totals.items()}


def _first_class(fields: Fields, sample: Sample) -> int:
    if not fields.abstention:
        return 0
    first, labels = fields.abstention["first_class"], _labels(fields, sample)
    place = _place(first, labels)
    earliest = fields.learns_fallback or not 0 < place < len(sample.classes)
    require(earliest, f"its first class is {first!r:.40}, but {labels[0]!r:.40} comes before")
    return -1 if "unanswered_errors" in fields.abstention else place


def _row_values(
    fields: Fields, voters: slice, codes: Array, y: Array, cast: Array
) -> Iterator[tuple[str, Any]]:
    """What each row adds to the statistics that the certificate's method uses.

    Voters abstain where ``cast`` is False.
    """
    right = codes == y[:, None]
    wrong, weights = cast & ~right, fields.weights[voters] / fields.weights[voters].sum()
    if fields.negations:
        wrong = np.hstack([wrong, ~wrong])
    mass = np.clip(wrong @ weights, 0, 1)
    yield from {"gibbs_risk": mass, "joint_error": mass**2}.items()
    yield "disagreement", 2 * mass * (1 - mass)

    method, form = fields.method, fields.parameters.get("form")
    if method in ("first_order", "tandem") and fields.halves:
        yield "loss", mass if method == "first_order" else mass**2
    elif method == "binomial":
        yield "loss", betainc((fields.draws + 1) // 2, fields.draws // 2 + 1, mass)
    elif method in ("gao_zhou", "biggs_guedj_plus") or (method, form) == (_MARGIN, "count"):
        yield "loss", mass >= 0.5 - fields.margin - _TIE
    elif (method, form) == (_MARGIN, "plurality"):
        yield from _plurality_losses(_class_masses(codes, y, fields.alpha), y, fields.margin)
    elif method.startswith("dirichlet") and method not in _COUNTING:
        alpha, margin = fields.alpha[voters], fields.margin if method == _MARGIN else 0.0
        yield "loss", _beta_tail(right @ alpha, wrong @ alpha, margin)


def _class_masses(codes: Array, y: Array, weights: Array) -> Array:
    masses = np.zeros((len(codes), int(max(codes.max(), y.max())) + 1))
    np.add.at(
        masses,
        (np.arange(len(codes))[:, None], codes),
        np.broadcast_to(weights, codes.shape).copy(),
    )
    return masses


def _beta_tail(right: Array, wrong: Array, margin: float) -> Array:
    return np.where(right == 0, 1.0, np.where(wrong == 0, 0.0, betainc(right, wrong, 0.5 + margin)))


def _plurality_losses(masses: Array, y: Array, margin: float) -> Iterator[tuple[str, Any]]:
    """The integral, and the product over duels that may stand in for it from above."""
    is_true = np.arange(masses.shape[1]) == y[:, None]
    own, rivals = masses[is_true], np.where(is_true, 0.0, masses)
    duels = _beta_tail(own[:, None], rivals, margin)
    most = 1 - np.prod(1 - duels, axis=1)
    yield "most_loss", most
    # The Gamma quantiles of a small parameter underflow.
    open_rows = (most - duels.max(axis=1) > 1e-9) & (own > 0.1)
    own, rivals = own[open_rows], rivals[open_rows]

    def lost(quantile: float) -> float:
        ceiling = gammaincinv(own, quantile)[:, None] * (0.5 - margin) / (0.5 + margin)
        below = np.where(rivals > 0, gammainc(rivals, ceiling), 1.0)
        return float(np.sum(1 - below.prod(axis=1)))

    yield "least_loss", most[~open_rows]
    yield "least_loss", quad(lost, 0, 1, epsabs=1e-9 * len(y), limit=200, full_output=True)[0]


def _pair_statistics(fields: Fields, sample: Sample) -> dict[str, Any]:
    """Each pair of voters is judged on the rows that are out of bag for both."""
    both, first, tested = np.zeros((3, sample.n_voters, sample.n_voters))
    start = 0
    for codes, y in sample.coded_blocks():
        present = np.ones(codes.shape)
        if sample.oob_mask is not None:
            present *= sample.oob_mask[start : start + len(y)]
        wrong = present * (codes != y[:, None])
        both += wrong.T @ wrong
        first += wrong.T @ (present - wrong)
        tested += present.T @ present
        start += len(y)
    joint, split = both / np.maximum(tested, 1), (first + first.T) / np.maximum(tested, 1)
    unbiased = tested / np.maximum(tested - 1, 1)
    forms = {
        "joint_error": joint,
        "disagreement": split,
        "joint_variance": unbiased * joint * (1 - joint),
        "disagreement_variance": unbiased * split * (1 - split),
        "cross_moment": unbiased * joint * split,
    }
    return {name: fields.weights @ form @ fields.weights for name, form in forms.items()} | {
        "gibbs_risk": fields.weights @ joint.diagonal(),
        "single_rows": tested.diagonal().min(),
        "paired_rows": tested.min(),
    }
