"""A weighted majority vote: its predictions, and the certificate that covers them."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from selfbound.core.bounds.dirichlet import draw_log_gammas, tail
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate, Draft, Ingredients, lowest
from selfbound.core.certificate.formats import VOTE
from selfbound.core.limits import require_memory
from selfbound.core.votes.abstention import (
    Marker,
    answered,
    encode_answers,
    require_no_label,
    unmasked,
)
from selfbound.core.votes.blocks import row_slices
from selfbound.core.votes.labels import (
    Codes,
    Labels,
    as_labels,
    distinct,
    fractions,
    merge,
    scores_error,
)
from selfbound.core.votes.names import by_voter, column_names, require_same_order, row_index
from selfbound.core.votes.pairs import Moments
from selfbound.core.votes.sample import Sample
from selfbound.core.votes.tally import class_weights, winners
from selfbound.errors import InputError


@dataclass(frozen=True, kw_only=True, eq=False)
class Vote:
    """What ``learn`` returns. ``predict`` is exactly the predictor that ``certificate`` covers.

    With ``negations``, the second half of ``weights`` belongs to the negated voters. With
    ``alpha``, each prediction draws its weights from that Dirichlet law. With ``first_half``, each
    prediction first picks one of two votes: the first ``first_half`` voters, or the rest. With
    ``abstain``, a voter whose cell holds that marker, or nothing, gives its weight to no class.
    """

    weights: Array = field(repr=False)
    classes: Labels
    certificate: Certificate | None = None
    negations: bool = False
    alpha: Array | None = field(default=None, repr=False)
    first_half: int | None = field(default=None, repr=False)
    voter_names: tuple[str, ...] | None = field(default=None, repr=False)
    solver: str | None = None
    converged: bool | None = None
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    abstain: Marker | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Read-only copies: weights changed in place would part the vote from its certificate.
        for name, dtype in (("weights", float), ("alpha", float), ("classes", None)):
            if (value := getattr(self, name)) is not None:
                array = np.array(value, dtype=dtype)
                array.flags.writeable = False
                object.__setattr__(self, name, array)

    @property
    def stochastic(self) -> bool:
        return self.alpha is not None or self.first_half is not None

    def predict(self, votes: Any, random_state: Any = None) -> Labels:
        """The winning label of each row; a tie goes to the first in sorted order."""
        if self.certificate and "cutoff" in self.certificate.question:
            raise InputError(
                "The certificate is of a threshold on this vote, which the vote alone does not "
                "apply. Call the classifier's predict."
            )
        codes, classes = self._encode(votes)
        rng = np.random.default_rng(random_state) if self.stochastic else None
        chosen = np.empty(len(codes), dtype=np.intp)
        for rows in row_slices(len(codes), max(codes.shape[1], len(classes))):
            if rng is None:
                shares = self._shares(codes[rows], len(classes))
                chosen[rows] = winners(shares, self.abstain is not None)
            else:
                chosen[rows] = self._draw_winners(codes[rows], len(classes), rng)
            if self.abstain is not None and classes[0] != self.classes[0]:
                # A label met only now must not take the rows on which all abstain.
                silent = (codes[rows] != len(classes)) @ self.weights == 0
                chosen[rows][silent] = classes.tolist().index(self.classes[0])
        return classes[chosen]

    def shares(self, votes: Any) -> Array:
        """The mean weight that each row gives to each of ``classes``."""
        codes, classes = self._encode(votes)
        if len(classes) != len(self.classes):
            raise InputError("votes holds a label that the vote has not met; learn with classes=.")
        require_memory(8 * len(codes) * len(classes), "These shares", "Ask for fewer rows at once.")
        return self._shares(codes, len(classes))

    def risk(self, votes: Any, y: Any) -> float:
        """The error rate on these rows, averaged over the draws of a stochastic vote.

        Past two classes or with abstention, a Dirichlet vote's is an upper limit: the rate that
        was certified.
        """
        require_same_order(row_index(votes), row_index(y), "votes", "y")
        votes = self._aligned(votes)
        sample = Sample(votes, y, abstain=self.abstain)
        merge(distinct(sample.classes, "y"), distinct(self.classes, "classes"))
        if not self.stochastic:
            return float(np.mean(self.predict(votes) != as_labels(y, "y", 1)))
        risk = 0.0
        for member in self._members():
            share = float(self.weights @ member)
            if self.alpha is None:
                risk += share * sample.count_errors(self.weights * member / share) / sample.n_rows
            else:
                tails = tail(*sample.rows.masses(self.alpha * member), 0)
                risk += share * float(sample.rows.shares @ tails)
        return risk

    def moments(self, sample: Sample) -> Moments:
        """Gibbs risk, joint error, disagreement, and KL to the uniform prior."""
        if self.negations:
            return sample.pairs.moments_with_negations(self.weights)
        uniform = np.full(self.weights.size, 1 / self.weights.size)
        source = sample.rows if sample.oob_mask is None else sample.pairs
        return source.moments(self.weights, uniform)

    def mean_vote(self) -> "Vote":
        """The deterministic vote with the mean weights, certified on the same event."""
        return _mean_vote(self, self.certificate).issue() if self.stochastic else self

    def to_dict(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        values |= {k: v.tolist() for k, v in values.items() if isinstance(v, np.ndarray)}
        values["certificate"] = self.certificate and self.certificate.to_dict()
        return VOTE.write(values)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Vote":
        if not isinstance(content, dict):
            raise InputError("This is not a stored vote: give what to_dict returned.")
        values = VOTE.read(content)
        if values["certificate"] is not None:
            values["certificate"] = Certificate.from_dict(values["certificate"])
        try:
            values["voter_names"] = values["voter_names"] and tuple(values["voter_names"])
            vote = cls(**values)
        except (TypeError, ValueError) as error:
            raise InputError(f"The stored vote is damaged ({error!r}).") from None
        if vote.certificate is not None:
            _require_covered(vote, vote.certificate)
        return vote

    def _aligned(self, votes: Any) -> Labels:
        names, given = self.voter_names, column_names(votes)
        if names and given and len(set(names)) < len(names) and set(names).isdisjoint(given):
            # Two halves often share their names, and whoever joins them must choose new ones.
            names = None
        array = by_voter(votes if self.abstain is None else unmasked(votes), names, "votes")
        n_voters = self.weights.size // (1 + self.negations)
        if array.shape[1] != n_voters:
            raise InputError(f"votes has {array.shape[1]} columns; the vote has {n_voters} voters.")
        return array

    def _encode(self, votes: Any) -> tuple[Codes, Labels]:
        """Voters may cast a label that the certifying rows never drew from them."""
        array, known = self._aligned(votes), distinct(self.classes, "classes")
        blocks = [
            (array[rows], None if self.abstain is None else answered(array[rows], self.abstain))
            for rows in list(row_slices(*array.shape)) or [slice(0)]
        ]
        answers = (block if cast is None else block[cast] for block, cast in blocks)
        labels = merge(known, *(distinct(block, "votes") for block in answers))
        if self.abstain is not None:
            require_no_label(self.abstain, labels, "votes")
        if stray := fractions(labels) - set(known):
            raise scores_error("votes", stray)
        classes = self.classes if len(labels) == len(known) else np.array(labels)
        if self.negations and len(classes) > 2:
            raise InputError(f"This vote negates voters, so it knows the two classes {known} only.")
        return np.concatenate([encode_answers(b, classes, cast) for b, cast in blocks]), classes

    def _shares(self, codes: Codes, n_classes: int) -> Array:
        if not self.negations:
            return class_weights(codes, self.weights, n_classes)
        plain, negated = (class_weights(codes, half, 2) for half in np.split(self.weights, 2))
        shares = plain + negated[:, ::-1]
        if n_classes == 1 and winners(shares).any():
            raise InputError("The vote picks a class that it has not met; learn with classes=.")
        return shares[:, :n_classes]

    def _members(self) -> list[Array]:
        """Masks of the voters that may be asked together."""
        first = (np.arange(self.weights.size) < (self.first_half or self.weights.size)) * 1.0
        return [first] if self.first_half is None else [first, 1 - first]

    def _draw_winners(self, codes: Codes, n_classes: int, rng: np.random.Generator) -> Any:
        members = self._members()
        asks_first = rng.random((len(codes), 1)) < self.weights @ members[0]
        masses = [
            class_weights(codes, member * self.weights / (member @ self.weights), n_classes)
            if self.alpha is None
            else class_weights(codes, member * self.alpha, n_classes)
            for member in members
        ]
        mass = np.where(asks_first, masses[0], masses[-1])
        # The weights of the classes under a Dirichlet law are independent Gamma draws, rescaled.
        return winners(mass) if self.alpha is None else draw_log_gammas(mass, rng).argmax(axis=1)


def _require_covered(vote: Vote, certificate: Certificate) -> None:
    """The certificate has a checksum and the vote has none, so the vote must agree with it."""
    recorded, drawn = certificate.parameters, certificate.covers == "stochastic vote"
    redraws = drawn and certificate.method in ("dirichlet", "dirichlet_mc")
    found: dict[str, tuple[Any, Any]] = {
        "weights": (vote.weights.tolist(), certificate.weights),
        "negations": (vote.negations, recorded.get("negations", False)),
        "Dirichlet parameters": (
            None if vote.alpha is None else vote.alpha.tolist(),
            recorded.get("alpha") if redraws else None,
        ),
        "abstentions": (vote.abstain, certificate.abstention.get("marker")),
        "halves": (vote.first_half, recorded.get("half_voters", [None])[0] if drawn else None),
    }
    if vote.abstain is not None:
        first = certificate.abstention.get("first_class")
        found["classes"] = str(vote.classes.tolist()[0]), str(first)
    for name, (own, certified) in found.items():
        if own != certified:
            raise InputError(f"The stored vote's {name} are not those of its certificate.")


class DraftVote(NamedTuple):
    """A vote that has no certificate yet, and the draft of one, if its method gives any."""

    vote: Vote
    draft: Draft | None

    def mean_vote(self) -> "DraftVote":
        return _mean_vote(self.vote, self.draft) if self.vote.stochastic else self

    def issue(self, **additions: Any) -> Vote:
        """The vote with its certificate, after ``Draft.adding(**additions)``."""
        certificate = self.draft.adding(**additions).issue() if self.draft else None
        return replace(self.vote, certificate=certificate)


def _mean_vote(stochastic: Vote, premise: Ingredients | None) -> DraftVote:
    vote = replace(stochastic, certificate=None, alpha=None, first_half=None)
    if premise is None:
        return DraftVote(vote, None)
    alpha = stochastic.alpha
    factor = 1.0 if alpha is None else 2.0
    if stochastic.first_half is not None:
        factor *= premise.n_samples / min(premise.parameters["half_sizes"])
    # The tolerance on ties moves a Beta tail by up to 1e-12·√K.
    factor *= 1 + 2e-12 * np.sqrt(0.0 if alpha is None else alpha.sum())
    return DraftVote(vote, Draft.corollary(premise, factor, covers="vote"))


def lowest_vote(delta: float, candidates: dict[str, DraftVote]) -> DraftVote:
    name, draft = lowest(delta, {name: c.draft for name, c in candidates.items() if c.draft})
    return DraftVote(candidates[name].vote, draft)
