"""A certificate's fields, read with no trust in their types or their ranges."""

from functools import cached_property
from math import fsum, nextafter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfbound.core.certificate import Certificate
from selfbound.core.verification import VerificationError
from selfbound.core.verification.precise import Real, binomial_limit, mp, upper

MAX_COUNT = 10**15
LARGEST = 1e308


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise VerificationError(f"The certificate fails: {complaint}.")


def agree(name: str, stated: float, computed: Real, tolerance: float = 1e-11) -> None:
    require(
        abs(stated - computed) <= tolerance * max(1, abs(stated)),
        f"it states {name} = {stated:.12g}, but that comes to {float(computed):.12g}",
    )


def number(value: Any, name: str, least: float = 0, most: float = 1) -> float:
    require(
        type(value) in (int, float) and least <= value <= most,
        f"{name} must be a number from {least:g} to {most:g}",
    )
    return float(value)


def count(value: Any, name: str, least: int = 1, most: int = MAX_COUNT) -> int:
    require(
        type(value) is int and least <= value <= most,
        f"{name} must be a whole number from {least:,} to {most:,}",
    )
    return int(value)


def sequence(values: Any, name: str, size: int | None = None) -> list[Any]:
    require(
        isinstance(values, list) and values and size in (None, len(values)),
        f"{name} must be a list of {size or 'one or more'} entries",
    )
    return list(values)


def numbers(
    values: Any, name: str, size: int | None, least: float = 0, most: float = 1
) -> NDArray[np.float64]:
    entries = sequence(values, name, size)
    return np.array([number(value, f"each of {name}", least, most) for value in entries])


class Part(NamedTuple):
    """The whole sample or one of two halves: how many rows, and which of the weights."""

    n_rows: int
    voters: slice


class Fields:
    """``unread`` and ``unused`` hold the statistics and parameters that nothing has looked at."""

    def __init__(self, certificate: Certificate) -> None:
        self.certificate, self.method = certificate, certificate.method
        self.parameters = certificate.parameters
        self.unread, self.unused = set(certificate.statistics), set(certificate.parameters)
        self.m = count(certificate.n_samples, "n_samples")
        self.delta = self.share(certificate.spent)
        self.halves = "half_sizes" in self.parameters
        self.out_of_bag, self.negations = self.flag("out_of_bag"), self.flag("negations")

    def share(self, name: Any) -> Real:
        split = self.certificate.delta_split
        require(isinstance(name, str) and name in split, "it spends a share of δ that it lacks")
        return mp.mpf(number(split[name], "each share of δ", least=5e-324))

    def parameter(self, name: str, default: Any = None) -> Any:
        self.unused.discard(name)
        return self.parameters.get(name, default)

    def flag(self, name: str) -> bool:
        value = self.parameter(name, False)
        require(isinstance(value, bool), f"{name} must be true or false")
        return bool(value)

    def stated(self, name: str) -> Any:
        require(name in self.certificate.statistics, f"it lacks the statistic {name}")
        self.unread.discard(name)
        return self.certificate.statistics[name]

    def rate(self, name: str) -> Real:
        """A mean of values in [0, 1], which rounding may have lifted past 1."""
        return mp.mpf(min(1.0, number(self.stated(name), name, most=1 + 1e-9)))

    @property
    def errors(self) -> int:
        return count(self.stated("errors"), "errors", 0, self.m)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        weights = numbers(self.certificate.weights, "weights", None, most=1 + 1e-12)
        require(abs(fsum(weights) - 1) < 1e-12, "its weights do not sum to 1")
        require(not (self.negations and weights.size % 2), "it lacks a negated voter's weight")
        return weights

    @cached_property
    def voters(self) -> tuple[str, ...] | None:
        """The names of the columns that the weights belong to."""
        if "voters" not in self.parameters:
            return None
        size = self.weights.size // (1 + self.negations)
        names = tuple(sequence(self.parameter("voters"), "voters", size))
        require(all(type(name) is str for name in names), "voters must be a list of names")
        require(len(set(names)) == size, "it names a voter twice")
        return names

    @cached_property
    def tie_order(self) -> list[str]:
        """The labels as text; the first wins a tie. Empty where their sorted order decides."""
        if self.certificate.tie_order == []:
            return []
        labels = list(map(str, sequence(self.certificate.tie_order, "tie_order")))
        require(len(set(labels)) == len(labels), "its tie_order names a label twice")
        return labels

    @cached_property
    def abstention(self) -> dict[str, Any]:
        """The ``marker`` of no answer and the ``first_class``; empty if every voter must answer."""
        stated = self.certificate.abstention
        if stated != {}:
            keys = isinstance(stated, dict) and set(stated) - {"unanswered_errors"}
            complete = keys == {"marker", "first_class"}
            require(complete, "abstention must hold a marker and a first_class")
            require(type(stated["marker"]) in (str, int, float), "its marker is no text or number")
            first = self.tie_order[:1] in ([], [str(stated["first_class"])])
            require(first or self.learns_fallback, "its first class is not that of tie_order")
            if "unanswered_errors" in stated:
                count(stated["unanswered_errors"], "unanswered_errors", 0, self.errors)
        return stated

    @property
    def learns_fallback(self) -> bool:
        """Whether other rows than the certifying ones may have named the first class."""
        return bool(self.fitted_rows) or "unlabelled_rows" in self.parameters

    @cached_property
    def dawid_skene(self) -> tuple[list[str], NDArray[np.int64], NDArray[np.int64]]:
        """Its labels as text, the scores by voter, answer and class, and each class's offset."""
        model = self.parameter("dawid_skene")
        complete = isinstance(model, dict) and set(model) == {"labels", "scores", "offsets"}
        require(complete, "dawid_skene must hold labels, scores and offsets")
        require("unlabelled_rows" in self.parameters, "its vote was not fitted on unlabelled rows")
        labels = list(map(str, sequence(model["labels"], "the labels of dawid_skene")))
        require(len(set(labels)) == len(labels), "dawid_skene names a label twice")
        scores, offsets = (np.array(model[name], object) for name in ("scores", "offsets"))
        shape = self.weights.size, len(labels), len(labels)
        require(
            (scores.shape, offsets.shape) == (shape, shape[2:]), "its tables have another shape"
        )
        whole = all(type(x) is int and -(10**9) < x <= 1000 for x in (*scores.flat, *offsets.flat))
        require(whole, "its tables must hold logarithms in whole thousandths")
        return labels, scores.astype(np.int64), offsets.astype(np.int64)

    @cached_property
    def chosen(self) -> str | None:
        """The best of several candidates, if each of them had an equal share of δ."""
        if "chosen" not in self.parameters:
            return None
        names = sequence(self.parameter("candidates"), "candidates")
        chosen = self.parameter("chosen")
        named = all(type(name) is str for name in names) and len(set(names)) == len(names)
        require(named and chosen in names, "what it chose is not one of its distinct candidates")
        require(self.method == "holdout", f"{self.method} cannot choose among models")
        spent, split = self.certificate.spent, self.certificate.delta_split
        require(spent == chosen or spent.startswith(f"{chosen}/"), "it spends another's share of δ")
        own = [name for name in split if name == chosen or name not in names]
        shares = [mp.fsum(map(self.share, own)), *(self.share(n) for n in names if n != chosen)]
        equal = all(
            abs(share * len(names) / self.certificate.delta - 1) < 1e-12 for share in shares
        )
        require(equal, "its candidates do not have equal shares of δ")
        if self.certificate.covers != "model":
            alone = self.voters == tuple(names) and self.weights[names.index(chosen)] == 1
            require(alone, "its vote is not the voter that it chose among all")
        return str(chosen)

    def second_tallies(self, n_tallies: int) -> list[Any]:
        """The tallies of the distinct rows, if it was certified both ways; else one None each."""
        stated = self.certificate.distinct_rows
        if stated == {}:
            return [None] * n_tallies
        complete = isinstance(stated, dict) and set(stated) == {"n_rows", "n_units", "tallies"}
        require(complete, "distinct_rows must hold n_rows, n_units and tallies")
        count(stated["n_units"], "the distinct rows", most=count(stated["n_rows"], "their n_rows"))
        return sequence(stated["tallies"], "the tallies of the distinct rows", n_tallies)

    @property
    def seed(self) -> int:
        seed = self.parameter("seed")
        require(type(seed) is int and seed >= 0, "its seed must be a whole number")
        return int(seed)

    @cached_property
    def fitted_rows(self) -> int:
        """How many rows, beside the certifying ones, gave the weights or the first class."""
        may_split = self.method == "holdout" and self.certificate.abstention
        if self.method != "stacked" and not (may_split and "fitted_rows" in self.parameters):
            return 0
        _ = self.seed
        return count(self.parameter("fitted_rows"), "fitted_rows")

    @cached_property
    def prior(self) -> NDArray[np.float64]:
        """As it was given: the Dirichlet parameters, or else in proportion to the prior."""
        if self.certificate.prior is None:
            return np.ones(self.weights.size)
        return numbers(self.certificate.prior, "prior", self.weights.size, 1e-100, 1e8)

    @cached_property
    def alpha(self) -> NDArray[np.float64]:
        """The Dirichlet parameters, of which the margin bound on one sample records the sum."""
        if self.method == "dirichlet_margin" and not self.halves:
            total = number(self.parameter("concentration"), "concentration", 1e-100, 1e9)
            return total * self.weights
        alpha = numbers(self.parameter("alpha"), "alpha", self.weights.size, most=1e9)
        for part in self.parts:
            require(0 < alpha[part.voters].sum() <= 1e9, "the sum of alpha is out of range")
        return alpha

    @cached_property
    def margin(self) -> float:
        return number(self.parameter("margin"), "margin", most=nextafter(0.5, 0))

    @property
    def draws(self) -> int:
        return count(self.parameter("draws"), "draws")

    @cached_property
    def parts(self) -> list[Part]:
        if not self.halves:
            return [Part(self.m, slice(None))]
        sizes, voters = (
            [count(value, name) for value in sequence(self.parameter(name), name, 2)]
            for name in ("half_sizes", "half_voters")
        )
        require(sum(sizes) == self.m, "its halves do not add up to n_samples")
        require(sum(voters) == self.weights.size, "its halves do not add up to its voters")
        parts = [Part(sizes[0], slice(voters[0])), Part(sizes[1], slice(voters[0], None))]
        share = fsum(self.weights[parts[0].voters])
        agree("the first half's weight", share, sizes[0] / self.m)
        require(all(self.weights[p.voters].any() for p in parts), "one half has no weight")
        return parts

    def of_each_part(self, whole: str, halves: str) -> list[Any]:
        return sequence(self.stated(halves), halves, 2) if self.halves else [self.stated(whole)]

    @cached_property
    def losses(self) -> list[float]:
        stated = self.of_each_part("empirical_loss", "half_losses")
        return [number(loss, "the empirical loss", most=1 + 1e-9) for loss in stated]

    @cached_property
    def tested(self) -> tuple[int, int]:
        """The fewest rows that any voter, and any pair of voters, was tested on."""
        if not self.out_of_bag:
            return self.m, self.m
        single = count(self.stated("single_rows"), "single_rows", 0, self.m)
        return single, count(self.stated("paired_rows"), "paired_rows", 0, single)


def is_rounded_up(stated: float, exact: Real) -> bool:
    # The library pads by 1e-10; its tolerance on ties adds up to 1e-7 to a steep Beta tail.
    return bool(stated >= min(exact, 1) and abs(stated - exact) <= 2e-7 * exact + 1e-12)


def check_rounding(name: str, stated: Any, exact: Real) -> None:
    require(
        is_rounded_up(number(stated, name, most=LARGEST), exact),
        f"it states {name} as {stated:.12g}, but its ingredients give {float(exact):.12g}",
    )


def binomial_or_chernoff(stated: float, errors: int, m: int, delta: Real) -> Real:
    """At an extreme δ the library settles for Chernoff's limit, which is valid and looser."""
    if errors == m:
        return mp.one
    chernoff = upper(mp.mpf(errors) / m, -mp.log(delta) / m)
    return chernoff if is_rounded_up(stated, chernoff) else binomial_limit(errors, m, delta)
