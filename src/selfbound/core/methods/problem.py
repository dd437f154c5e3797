"""What a method is given, what it must provide, and how it drafts a certificate."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import UNSEEN, Draft
from selfbound.core.claims.request import Request
from selfbound.core.learners.fit import Fit, as_details
from selfbound.core.vote import DraftVote, Vote
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.pairs import Moments
from selfbound.core.votes.sample import Sample
from selfbound.core.votes.sparse import SparseVotes

OUT_OF_BAG = (
    "No voter depends on its out-of-bag rows, through preprocessing, class weights or tuning, "
    "and the bags were drawn without looking at the data."
)


@dataclass(frozen=True)
class Problem:
    """A sample, and the caller's checked settings. ``given_prior`` is as given: not rescaled.

    ``fallback`` is the label for rows on which all voters abstain. A count of errors needs one that
    these rows did not choose, so where it is None, every such row counts as an error.
    """

    name: str
    sample: Sample
    delta: float
    given_prior: Array | None = None
    solver: str = "auto"
    seed: int = 0
    metadata: Metadata | None = None  # None unless the caller asked or declared something
    request: Request = field(default_factory=Request)
    fallback: Any = None
    unlabelled: SparseVotes | None = None

    @property
    def fallback_code(self) -> int:
        """Its position among the sample's labels, or else the position after the last."""
        labels = self.sample.labels
        return labels.index(self.fallback) if self.fallback in labels else len(labels)

    def count_errors(self, weights: Array) -> int:
        return self.sample.count_errors(weights, self.fallback_code)

    @property
    def beta(self) -> Array:
        """The parameters of the Dirichlet prior."""
        return np.ones(self.sample.n_voters) if self.given_prior is None else self.given_prior

    @property
    def prior(self) -> Array:
        return normalised(self.beta)

    def rng(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    def draft(
        self,
        bound: float,
        weights: Array,
        moments: Moments | None = None,
        *,
        statistics: dict[str, Any] | None = None,
        **fields: Any,
    ) -> Draft:
        """Round ``bound`` up and record it with its ingredients."""
        moments = moments or self.sample.rows.moments(weights, self.prior)
        of_rows = {
            "n_samples": self.sample.n_rows,
            "fingerprints": self.sample.summary.fingerprints,
            "classes": self.sample.labels,
            "tie_order": self.sample.whole.tie_order,
        }
        draft = Draft.start(
            bound,
            method=self.name,
            delta=self.delta,
            statistics=moments._asdict() | (statistics or {}),
            weights=weights.tolist(),
            prior=None if self.given_prior is None else self.given_prior.tolist(),
            **of_rows | fields,
        )
        if self.sample.allows_abstention:
            draft = draft.adding(abstention=self._abstention(weights, "errors" in draft.statistics))
        if self.sample.oob_mask is None:
            return draft
        pairs = self.sample.pairs
        return draft.assuming(OUT_OF_BAG, instead_of=UNSEEN).adding(
            statistics={"single_rows": pairs.fewest_single, "paired_rows": pairs.fewest_paired},
            parameters={"out_of_bag": True},
        )

    def _abstention(self, weights: Array, counts_errors: bool) -> dict[str, Any]:
        first = self.sample.labels[0] if self.fallback is None else self.fallback
        abstention = {"marker": self.sample.whole.marker, "first_class": first}
        if self.fallback is not None or not counts_errors:
            return abstention
        rows = self.sample.rows
        unanswered = rows.shares @ (np.add(*rows.masses(weights)) == 0)
        return abstention | {"unanswered_errors": round(float(unanswered) * rows.n_rows)}

    def vote(self, fit: Fit, draft: Draft | None, **fields: Any) -> DraftVote:
        """The vote with the weights of ``draft``, or else those of ``fit``."""
        of_rows: dict[str, Any] = {
            "classes": self.sample.classes,
            "voter_names": self.sample.voter_names,
            "abstain": self.sample.whole.marker,
        }
        if self.sample.whole.tie_order:
            of_rows["classes"] = self.sample.labels
        if draft is not None and draft.abstention:
            # The predictions on unanswered rows must be those that were counted.
            of_rows["fallback"] = draft.abstention["first_class"]
        vote = Vote(
            weights=fit.weights if draft is None else np.array(draft.weights),
            solver=self.solver,
            converged=fit.converged,
            details=fit.details | as_details(fit.trace()),
            **of_rows | fields,
        )
        return DraftVote(vote, draft)


def normalised(weights: Array) -> Array:
    """Weights that already sum to 1 are kept to the last bit."""
    total = weights.sum()
    return weights if abs(total - 1) < 1e-14 else weights / total


@dataclass(frozen=True, kw_only=True)
class Method:
    """The keyword-only parameters of ``learn``, ``certify`` and ``halves`` are the user's options.

    ``certify`` gets None for uniform weights. It is a sentence for a method that cannot certify
    given weights. The first of ``solvers`` is what ``"auto"`` picks. A method that ``streams``
    needs one pass over the votes.
    """

    learn: Callable[..., DraftVote]
    certify: Callable[..., Draft] | str
    solvers: tuple[str, ...]
    halves: Callable[..., DraftVote] | None = None
    streams: bool = False
    out_of_bag: bool = False
    takes_prior: bool = True
    abstention: bool = False
    claims: bool = False  # whether it can certify by subject, and more than the error


def given_or_uniform(problem: Problem, weights: Array | None) -> Array:
    n_voters = problem.sample.n_voters
    return np.full(n_voters, 1 / n_voters) if weights is None else normalised(weights)
