"""What a method is given, what it must provide, and how it issues a certificate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selfbound.bounds.kl import Array
from selfbound.certificate import UNSEEN, Certificate, round_up
from selfbound.learners.fit import Fit
from selfbound.vote import Vote
from selfbound.votes.pairs import Moments
from selfbound.votes.sample import Sample

OUT_OF_BAG = (
    "No voter depends on its out-of-bag rows, through preprocessing, class weights or tuning, "
    "and the bags were drawn without looking at the data."
)


@dataclass(frozen=True)
class Problem:
    """A sample, and the caller's checked settings. ``given_prior`` is as given: not rescaled."""

    name: str
    sample: Sample
    delta: float
    given_prior: Array | None = None
    solver: str = "auto"
    seed: int = 0

    @property
    def beta(self) -> Array:
        """The parameters of the Dirichlet prior."""
        return np.ones(self.sample.n_voters) if self.given_prior is None else self.given_prior

    @property
    def prior(self) -> Array:
        return normalised(self.beta)

    def rng(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    def issue(
        self,
        bound: float,
        weights: Array,
        moments: Moments | None = None,
        *,
        statistics: dict[str, Any] | None = None,
        **fields: Any,
    ) -> Certificate:
        """Round ``bound`` up and record it with its ingredients."""
        moments = moments or self.sample.rows.moments(weights, self.prior)
        certificate = Certificate(
            raw_bound=round_up(bound),
            method=self.name,
            delta=self.delta,
            n_samples=self.sample.n_rows,
            statistics=moments._asdict() | (statistics or {}),
            weights=weights.tolist(),
            prior=None if self.given_prior is None else self.given_prior.tolist(),
            fingerprints=dict(self.sample.summary.fingerprints),
            **fields,
        )
        if self.sample.oob_mask is None:
            return certificate
        pairs = self.sample.pairs
        return replace(
            certificate,
            statistics=certificate.statistics
            | {"single_rows": pairs.fewest_single, "paired_rows": pairs.fewest_paired},
            parameters=certificate.parameters | {"out_of_bag": True},
            assumptions=[OUT_OF_BAG if s == UNSEEN else s for s in certificate.assumptions],
        )

    def vote(self, fit: Fit, certificate: Certificate | None, **fields: Any) -> Vote:
        """The vote with the weights of ``certificate``, or else those of ``fit``."""
        return Vote(
            weights=fit.weights if certificate is None else np.array(certificate.weights),
            classes=self.sample.classes,
            certificate=certificate,
            voter_names=self.sample.voter_names,
            solver=self.solver,
            converged=fit.converged,
            details=fit.details,
            **fields,
        )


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

    learn: Callable[..., Vote]
    certify: Callable[..., Certificate] | str
    solvers: tuple[str, ...]
    halves: Callable[..., Vote] | None = None
    streams: bool = False
    out_of_bag: bool = False
    takes_prior: bool = True


def given_or_uniform(problem: Problem, weights: Array | None) -> Array:
    n_voters = problem.sample.n_voters
    return np.full(n_voters, 1 / n_voters) if weights is None else normalised(weights)
