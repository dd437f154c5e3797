"""Error rates of single voters and of pairs: all that the moment bounds need of the data."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfbound.core.bounds.cantelli import pair_forms
from selfbound.core.bounds.cbound import disagreement
from selfbound.core.bounds.kl import categorical_kl
from selfbound.core.bounds.values import Array, unit
from selfbound.core.limits import MAX_PAIRED_VOTERS, require_memory
from selfbound.errors import InputError


class Moments(NamedTuple):
    gibbs_risk: float
    joint_error: float
    disagreement: float
    kl: float

    @classmethod
    def of(cls, r: Array, e: Array, weights: Array, prior: Array) -> "Moments":
        risk, joint = unit(float(r)), unit(float(e))
        return cls(risk, joint, disagreement(risk, joint), categorical_kl(weights, prior))


class PairRates:
    """Rates over the rows on which both voters of a pair were tested.

    ``tested`` counts those rows: one number for a held-out sample, a matrix out of bag.
    """

    def __init__(self, joint: Array, tested: Array | int, split: Array | None = None) -> None:
        self.joint = joint
        self.errors = joint.diagonal().copy()
        self.tested = tested
        self.out_of_bag = split is not None
        self.fewest_single = int(np.atleast_2d(tested).diagonal().min())
        self.fewest_paired = int(np.min(tested))
        if split is not None:
            self.split = split

    @cached_property
    def split(self) -> Array:
        """How often exactly one voter of a pair is wrong."""
        return self.errors[:, None] + self.errors - 2 * self.joint

    def moments(self, weights: Array, prior: Array) -> Moments:
        moments = Moments.of(self.errors @ weights, weights @ self.joint @ weights, weights, prior)
        if self.out_of_bag:
            return moments._replace(disagreement=unit(float(weights @ self.split @ weights)))
        return moments

    def cantelli_forms(self, variances: bool) -> list[Array]:
        """The matrices whose quadratic forms give ``cantelli.STATISTICS`` after the first."""
        if not variances:
            return [self.joint, self.split]
        return pair_forms(self.joint, self.split, self.tested / np.maximum(self.tested - 1, 1))

    def signed(self) -> tuple[Array, Array]:
        """For votes and labels in ±1: each voter's mean margin, and each pair's mean product."""
        return 1 - 2 * self.errors, 1 - 2 * self.split

    def moments_with_negations(self, weights: Array) -> Moments:
        """Moments of 2n weights on the voters and their negations, under a uniform prior."""
        margins, products = self.signed()
        signed = np.subtract(*np.split(weights, 2))
        first, second = margins @ signed, signed @ products @ signed
        uniform = np.full(weights.size, 1 / weights.size)
        return Moments.of((1 - first) / 2, (1 - 2 * first + second) / 4, weights, uniform)


class PairCounter:
    """Counts block by block. float32 products are exact, as a block has under 2²⁴ rows."""

    def __init__(self, n_voters: int, out_of_bag: bool) -> None:
        if n_voters > MAX_PAIRED_VOTERS:
            raise InputError(
                f"This method keeps matrices over all pairs of voters. With {n_voters:,} voters "
                f"each would take {8e-9 * n_voters**2:.1f} GB; the limit is {MAX_PAIRED_VOTERS:,} "
                "voters. Use fewer, or 'dirichlet_margin', 'sparse' or 'holdout', which need none."
            )
        # The most matrices that any method holds at once.
        require_memory(
            (9 if out_of_bag else 5) * 8 * n_voters**2,
            f"Counting errors over all pairs of {n_voters:,} voters",
            "Use fewer voters, or on held-out rows 'dirichlet_margin', 'sparse' or 'holdout'.",
        )
        self._n_rows = 0
        self._counts = np.zeros((3 if out_of_bag else 1, n_voters, n_voters))

    def add(self, errors: NDArray[np.bool_], tested: NDArray[np.bool_] | None = None) -> None:
        self._n_rows += len(errors)
        wrong = (errors if tested is None else errors & tested).view(np.uint8).astype(np.float32)
        self._counts[0] += wrong.T @ wrong
        if tested is not None:
            present = tested.astype(np.float32)
            self._counts[1] += wrong.T @ present
            self._counts[2] += present.T @ present

    def rates(self) -> PairRates:
        if len(self._counts) == 1:
            return PairRates(self._counts[0] / self._n_rows, self._n_rows)
        both, first, tested = self._counts
        rows = np.maximum(tested, 1)
        return PairRates(both / rows, tested, (first + first.T - 2 * both) / rows)
