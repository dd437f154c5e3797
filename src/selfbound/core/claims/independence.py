"""Signs that rows are no independent draws from the source of the cases to come.

Withholding a certificate costs no δ, whatever the check reads. So these tests must only be rare on
honest rows: each finds a sign there less than once in 300 times.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from selfbound.core.bounds.values import Array
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sparse import SparseVotes
from selfbound.core.votes.tally import class_weights
from selfbound.errors import InputError, NoCertificate

_STANDARD_ERRORS, _LEAST_CORRELATION = 3.2, 0.05
_BLOCK_LEVEL, _LEAST_DISPERSION = 2e-4, 1.5
_BLOCK_COUNTS = (4, 12, 36, 108, 324, 972)
_SHORTEST_BLOCK = 4
_SAMPLE_LEVEL, _LEAST_DIFFERENCE = 2e-3, 0.02


class Sign(NamedTuple):
    """``finding`` is a clause that quotes no cell, since a certificate may record it."""

    finding: str
    remedy: str


def settled(sign: Sign | None, assume_independent: bool) -> dict[str, Any]:
    """The statements for the certificate, or ``NoCertificate`` if none overrides the sign."""
    if assume_independent:
        overridden = {"overridden_sign_of_dependence": sign.finding} if sign else {}
        return {"assume_independent": True, **overridden}
    if sign:
        raise NoCertificate(
            f"no certificate. {sign.finding[0].upper()}{sign.finding[1:]}. {sign.remedy} If they "
            "are independent draws all the same, pass assume_independent=True (in the shell, "
            "--assume-independent), which the certificate records."
        )
    return {}


def correlated_errors(wrong: Array, truth: Array, metadata: Metadata) -> Sign | None:
    """Whether the errors of successive rows, or subjects, come in spells."""
    if not metadata.declared:
        return None
    units, residuals = metadata.units, np.asarray(wrong, dtype=float)
    if metadata.times is not None:
        # Among equal times, the file's order may be that of the class or of a score.
        shuffled = np.random.default_rng(0).permutation(metadata.n_units)
        orders = [shuffled[np.argsort(metadata.spans()[0][shuffled], kind="stable")]]
    else:
        # A file sorted by class has runs of errors that are no dependence. The means are over
        # subjects, as the bound is: a subject's number of rows may go with its errors.
        share = 1 / np.bincount(units)[units]
        residuals -= np.bincount(truth, residuals * share)[truth] / np.bincount(truth, share)[truth]
        orders = [np.arange(metadata.n_units)]
        # Where the subjects' rows are mixed, the largest come first, so that order says nothing.
        if np.count_nonzero(np.diff(units)) < 1.5 * metadata.n_units:
            orders.append(np.argsort(np.unique(units, return_index=True)[1]))
    rates = np.bincount(units, residuals) / np.bincount(units)
    if not (measure := next(filter(None, (_spells(rates[order]) for order in orders)), None)):
        return None
    if metadata.subjects is None:
        return Sign(
            f"the errors of successive rows are correlated ({measure})",
            "Give blocks of rows that outlast a spell of errors, such as weeks, as groups= (in the "
            "shell, --group).",
        )
    return Sign(
        f"the errors of successive groups are correlated ({measure})",
        "If the groups are blocks of time, make them longer, such as months for days; if they "
        "belong to sites or batches, give those as the groups.",
    )


def _spells(rates: Array) -> str | None:
    """Both tests take their variance from the data, so they need only equal means."""
    centred = rates - rates.mean()
    squares = centred**2
    if squares.sum() < 1e-12:
        return None
    products = centred[1:] * centred[:-1]
    correlation = products.sum() / squares.sum()
    if correlation > _LEAST_CORRELATION and products.sum() > _STANDARD_ERRORS * np.sqrt(
        products @ products
    ):
        return f"{correlation:.2f} from one to the next"
    # Long, mild spells hardly show between neighbours, and still void the bound.
    for n_blocks in (n for n in _BLOCK_COUNTS if n * _SHORTEST_BLOCK <= len(rates)):
        starts = np.arange(n_blocks) * len(rates) // n_blocks
        sums, spreads = np.add.reduceat(centred, starts), np.add.reduceat(squares, starts)
        dispersion = sums @ sums / spreads.sum()
        freedom = spreads.sum() ** 2 / (spreads @ spreads)
        if dispersion > _LEAST_DISPERSION and chdtrc(freedom, dispersion * freedom) < _BLOCK_LEVEL:
            length = len(rates) // n_blocks
            return f"runs of {length:,} vary {dispersion:.1f} times as much as by chance"
    return None


def unlike_rows(labelled: SparseVotes, unlabelled: SparseVotes) -> Sign | None:
    """Whether the labelled rows are plainly no random draw from all. Both have the same labels.

    Under a random draw, the number of labelled rows with any one trait is hypergeometric.
    """
    from scipy.stats import hypergeom

    codes, size = sparse.vstack([labelled.codes, unlabelled.codes], "csr"), labelled.n_rows
    families = _traits(codes, labelled.labels)
    for names, traits in families:
        own, total = (np.asarray(rows.sum(axis=0)).ravel() for rows in (traits[:size], traits))
        here, there = own / size, (total - own) / unlabelled.n_rows
        plain = np.flatnonzero(np.abs(here - there) >= _LEAST_DIFFERENCE)
        law = hypergeom(codes.shape[0], total[plain], size)
        chance = 2 * np.minimum(law.cdf(own[plain]), law.sf(own[plain] - 1))
        if chance.min(initial=1) < _SAMPLE_LEVEL / len(families) / len(names):
            at = plain[chance.argmin()]
            return Sign(
                f"the labelled rows are unlike the others: {names[at]} on {here[at]:.0%} of them, "
                f"and on {there[at]:.0%} of the unlabelled ones",
                "The certificate would not cover the unlabelled rows. Draw the rows to label at "
                "random.",
            )
    return None


def _traits(codes: Any, labels: list[Any]) -> list[tuple[list[str], Any]]:
    """Families of traits: their names, and which rows have each."""
    n_rows, n_voters = codes.shape
    answers, top, winner = np.diff(codes.indptr), np.zeros(n_rows), np.zeros(n_rows, int)
    step = max(1, 2**22 // max(1, len(labels)))
    for rows in (slice(start, start + step) for start in range(0, n_rows, step)):
        counts = class_weights(codes[rows], np.ones(n_voters), max(1, len(labels)))
        top[rows], winner[rows] = counts.max(axis=1), counts.argmax(axis=1)
    dissent = (answers - top) / np.maximum(answers, 1)
    splits, sizes = (
        np.unique(np.quantile(values, np.arange(20) / 20, method="lower"))
        for values in (dissent, answers)
    )
    winners = sparse.csr_array((answers > 0, (np.arange(n_rows), winner)), (n_rows, len(counts.T)))
    return [
        (
            [
                f"over {x:.0%} of the answers dissent" if x else "the voters disagree"
                for x in splits
            ],
            dissent[:, None] > splits,
        ),
        (
            [f"over {n:,} voters answer" if n else "some voter answers" for n in sizes],
            answers[:, None] > sizes,
        ),
        ([f"the commonest answer is “{label}”" for label in labels or [""]], winners),
        ([f"voter number {j + 1:,} answers" for j in range(n_voters)], codes > 0),
    ]


def require_apart(labelled: SparseVotes, unlabelled: SparseVotes) -> None:
    """Refuse unlabelled rows that evidently include the labelled ones."""
    salt = np.random.default_rng(0).integers(2**63, size=labelled.n_voters, dtype=np.uint64)
    own, others = (votes.codes.astype(np.uint64) @ salt for votes in (labelled, unlabelled))
    if np.isin(own, others).all():
        # A fresh row has a twin among them about as often as one of them does.
        alone = np.count_nonzero(np.unique(others, return_counts=True)[1] == 1)
        chance = 1 - max(0, alone - 3 * np.sqrt(alone)) / len(others)
        if chance**labelled.n_rows < 1e-4:
            raise InputError(
                "Every labelled row is also among the unlabelled ones, and what is fitted on those "
                "must not have seen it. Leave the labelled rows out of unlabelled."
            )
