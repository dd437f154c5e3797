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
from selfbound.core.verification.claim import Claim, agree, require
from selfbound.core.verification.retally import recheck_claims, recheck_period, require_cases
from selfbound.core.votes.cases import Cases
from selfbound.core.votes.names import NamesError
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError

Array = NDArray[Any]

_MARGIN = "dirichlet_margin"
_TIE = 1e-12
_QUADRATURE_ERROR = 1e-7


def recheck_votes(
    certificate: Certificate,
    votes: Any,
    y: Any,
    oob_mask: Any = None,
    classes: Any = None,
    abstain: Any = None,
    cases: Cases | None = None,
) -> None:
    """Raise ``VerificationError`` unless these votes give the fingerprints and every statistic.

    Without ``cases``, the caller rechecks the claims and the period, which may need scores.
    """
    claim = Claim(certificate)
    if cases is not None:
        require_cases(certificate, cases)
    samples, cases = _samples(claim, votes, y, oob_mask, classes, abstain, cases)
    if cases is not None and (certificate.claims or certificate.period):
        _recheck_claims(claim, samples[0], cases)
    means = [
        _row_means(claim, sample, part.voters)
        for sample, part in zip(samples, claim.parts, strict=True)
    ]
    shares = [part.n_rows / claim.m for part in claim.parts]
    counted = {name: np.dot(shares, [mean[name] for mean in means]) for name in means[0]}
    if "errors" in counted:
        errors = round(counted.pop("errors") * claim.m)
        agrees = errors == claim.errors or "cutoff" in certificate.question
        require(agrees, f"it states {claim.errors} errors; the rows have {errors}")
    if "loss" in counted:
        del counted["loss"]
        for stated, mean in zip(claim.losses, means, strict=True):
            agree("the empirical loss", stated, mean["loss"], 1e-10)
    if "least_loss" in counted:
        least, most = counted.pop("least_loss"), counted.pop("most_loss")
        stated = claim.losses[0]
        agree("the empirical loss", stated, np.clip(stated, least, most), _QUADRATURE_ERROR)
    if claim.out_of_bag or claim.method == "ccpbb":
        counted |= _pair_statistics(claim, samples[0])
    for name, value in counted.items():
        if name in certificate.statistics:
            agree(name, certificate.statistics[name], value)


def _samples(
    claim: Claim, votes: Any, y: Any, oob_mask: Any, classes: Any, abstain: Any, cases: Cases | None
) -> tuple[list[Sample], Cases | None]:
    if claim.certificate.weights is None:
        raise InputError("This certificate is of a model, not of votes. Give that model as model=.")
    if claim.out_of_bag != (oob_mask is not None):
        raise InputError("Give oob_mask= if the certificate was made with one, and only then.")
    if abstain is None:
        abstain = claim.abstention.get("marker")
    elif not claim.abstention:
        raise InputError("This certificate is of voters that always answer; leave abstain= away.")
    pairs = [(votes, y)]
    if claim.halves:
        if not all(isinstance(both, tuple | list) and len(both) == 2 for both in (votes, y)):
            raise InputError("For two halves, give the pairs (votes1, votes2) and (y1, y2).")
        pairs = list(zip(votes, y, strict=True))
    try:
        samples = [
            Sample(half, labels, classes, oob_mask, names=claim.voters, abstain=abstain)
            for half, labels in pairs
        ]
    except NamesError as error:
        raise OtherRowsError(f"the voters differ, as {error.fault}") from None
    if claim.tie_order:
        samples = [_in_tie_order(sample, claim.tie_order) for sample in samples]
    for sample, part in zip(samples, claim.parts, strict=True):
        shape = (
            part.n_rows + claim.fitted_rows,
            claim.weights[part.voters].size // (1 + claim.negations),
        )
        given = sample.n_rows, sample.n_voters
        if given != shape:
            raise OtherRowsError(f"those votes had the shape {shape}, and these have {given}")
    if claim.fitted_rows:
        fitting, certifying = _stacked_parts(claim, samples[0], cases)
        samples, cases = [samples[0].take(certifying)], cases and cases.take(certifying, fitting)
    for name in ("labels", "votes"):
        digests = "".join(sample.summary.fingerprints[name] for sample in samples)
        digest = hashlib.sha256(digests.encode()).hexdigest() if claim.halves else digests
        if claim.certificate.fingerprints.get(name) != digest:
            raise OtherRowsError(f"those had other {name}, or these in another order")
    n_classes = len(samples[0].classes)
    require(n_classes <= 2 or not claim.negations, "it negates voters among more than two classes")
    if claim.parameters.get("form") == "plurality":
        declared = claim.parameters.get("n_classes", 0)
        require(n_classes <= declared, f"it allows for {declared} classes; there are {n_classes}")
    return samples, cases


def _in_tie_order(sample: Sample, order: list[str]) -> Sample:
    _ = sample.summary
    try:
        return sample.in_order(order)
    except InputError:
        raise OtherRowsError(f"those had only the labels {order[:10]}") from None


def _stacked_parts(claim: Claim, sample: Sample, cases: Cases | None) -> tuple[Array, Array]:
    """Repeat the split of ``stacked`` from its seed."""
    size = claim.certificate.subjects.get("count", claim.m)
    rng = np.random.default_rng([claim.seed, 3])
    fitting, certifying = (cases or Cases(sample.n_rows)).parted(size, rng)
    if len(certifying) != claim.m:
        raise OtherRowsError(
            f"those had {claim.m:,} rows to certify, and these {len(certifying):,}"
        )
    for name, digest in sample.take(fitting).summary.fingerprints.items():
        if claim.certificate.fingerprints.get(f"fitted_{name}") != digest:
            raise OtherRowsError(f"the weights were fitted on other {name} than its seed picks")
    return fitting, certifying


def _recheck_claims(claim: Claim, sample: Sample, cases: Cases) -> None:
    if not claim.certificate.claims:
        return recheck_period(claim.certificate.period, cases)
    first, order = _first_class(claim, sample), claim.certificate.tie_order
    blocks = [
        (_winners(claim, codes, y, (codes < len(sample.classes)) * claim.weights, first), y)
        for codes, y in sample.coded_blocks()
    ]
    predicted, truth = map(np.concatenate, zip(*blocks, strict=True))
    classes = np.array(order, object) if order else sample.classes
    recheck_claims(claim.certificate, cases, classes, truth, predicted)


def _winners(claim: Claim, codes: Array, y: Array, cast_weights: Array, first: int) -> Array:
    shares = _class_masses(codes, y, cast_weights)
    total = shares.sum(axis=1, keepdims=True)
    tied = shares >= shares.max(axis=1)[:, None] - _TIE * (total if claim.abstention else 1)
    return np.where(total[:, 0] > 0, tied.argmax(axis=1), first)


def _row_means(claim: Claim, sample: Sample, voters: slice) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    first = _first_class(claim, sample)
    for codes, y in sample.coded_blocks():
        cast = codes < len(sample.classes)
        for name, values in _row_values(claim, voters, codes, y, cast, first):
            totals[name] += float(np.sum(values))
    return {name: total / sample.n_rows for name, total in totals.items()}


def _first_class(claim: Claim, sample: Sample) -> int:
    """Its position among the sample's classes, or −1 if it was declared and no row holds it."""
    if claim.tie_order or not claim.abstention:
        return 0
    first, own = claim.abstention["first_class"], sample.classes.tolist()
    held = [at for at, label in enumerate(own) if label == first or str(label) == str(first)]
    require(held in ([], [0]), f"its first class is {first!r:.40}, but {own[0]!r:.40} comes before")
    return 0 if held else -1


def _row_values(
    claim: Claim, voters: slice, codes: Array, y: Array, cast: Array, first: int
) -> Iterator[tuple[str, Any]]:
    """What each row adds to the statistics that the certificate's method uses.

    Voters abstain where ``cast`` is False, and if all with a weight do, ``first`` is predicted.
    """
    right = codes == y[:, None]
    wrong, weights = cast & ~right, claim.weights[voters] / claim.weights[voters].sum()
    if claim.negations:
        wrong = np.hstack([wrong, ~wrong])
    mass = np.clip(wrong @ weights, 0, 1)
    yield from {"gibbs_risk": mass, "joint_error": mass**2}.items()
    yield "disagreement", 2 * mass * (1 - mass)

    method, form = claim.method, claim.parameters.get("form")
    if method in ("holdout", "stacked", "sparse", "dirichlet_draw"):
        yield "errors", _winners(claim, codes, y, cast * weights, first) != y
    elif method in ("first_order", "tandem") and claim.halves:
        yield "loss", mass if method == "first_order" else mass**2
    elif method == "binomial":
        yield "loss", betainc((claim.draws + 1) // 2, claim.draws // 2 + 1, mass)
    elif method in ("gao_zhou", "biggs_guedj_plus") or (method, form) == (_MARGIN, "count"):
        yield "loss", mass >= 0.5 - claim.margin - _TIE
    elif (method, form) == (_MARGIN, "plurality"):
        yield from _plurality_losses(_class_masses(codes, y, claim.alpha), y, claim.margin)
    elif method.startswith("dirichlet"):
        alpha, margin = claim.alpha[voters], claim.margin if method == _MARGIN else 0.0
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


def _pair_statistics(claim: Claim, sample: Sample) -> dict[str, Any]:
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
    return {name: claim.weights @ form @ claim.weights for name, form in forms.items()} | {
        "gibbs_risk": claim.weights @ joint.diagonal(),
        "single_rows": tested.diagonal().min(),
        "paired_rows": tested.min(),
    }
