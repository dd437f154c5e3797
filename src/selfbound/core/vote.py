"""A weighted majority vote: its predictions, and the certificate that covers them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from selfbound.core.bounds.dirichlet import draw_log_gammas, tail
from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Certificate, Draft, Ingredients, lowest
from selfbound.core.certificate.formats import VOTE
from selfbound.core.learners.dawid_skene import DawidSkene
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
    Labels,
    as_labels,
    distinct,
    fractions,
    matching,
    merge,
    scores_error,
)
from selfbound.core.votes.names import by_voter, column_names, require_same_order, row_index
from selfbound.core.votes.pairs import Moments
from selfbound.core.votes.sample import Sample
from selfbound.core.votes.sparse import SparseVotes, as_sparse
from selfbound.core.votes.tally import class_weights, winners
from selfbound.errors import InputError, NoCertificate
from selfbound.files import reduced


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Vote:
    """A weighted majority vote, as ``learn`` returns it.

    ``predict`` is exactly the predictor that ``certificate`` covers.

    Attributes
    ----------
    weights : ndarray
        One for each voter, summing to 1; read-only.
    classes : ndarray
        The labels, in the order in which they win ties.
    certificate : Certificate or None
        None for ``naive_bayes`` on unpaired voters. If it was withheld, reading it raises
        ``NoCertificate``.
    voter_names : tuple of str or None
        The columns of a table of votes are matched to these.
    abstain : str, number or None
        A voter whose cell holds this marker, or nothing, gives its weight to no class.
    fallback : label or None
        What is predicted where all voters abstain. None is the first class.
    negations : bool
        Whether the second half of ``weights`` belongs to the negated voters.
    alpha : ndarray or None
        If set, each prediction draws its weights from this Dirichlet law.
    first_half : int or None
        If set, each prediction first picks one of two votes: that many voters, or the rest.
    dawid_skene : dict or None
        If set, the vote adds up each voter's log-likelihoods from these tables, and ``weights``
        only summarise them.
    solver : str or None
        What trained the weights.
    converged : bool or None
        Whether it converged; None for a set number of steps.
    details : dict
        More on the training, such as its ``trace``. The keys may change.

    Examples
    --------
    >>> import selfbound as sb
    >>> vote = sb.Vote(weights=[0.6, 0.2, 0.2], classes=["no", "yes"])
    >>> vote.predict([["yes", "no", "no"]]).tolist()
    ['yes']
    >>> vote.shares([["yes", "no", "no"]]).tolist()
    [[0.4, 0.6]]
    """

    weights: Array
    classes: Any
    # A plain default would be a class attribute, which would hide that it is withheld.
    certificate: Certificate | None = field(default_factory=lambda: None)
    negations: bool = False
    alpha: Array | None = None
    first_half: int | None = None
    voter_names: tuple[str, ...] | None = None
    solver: str | None = None
    converged: bool | None = None
    details: dict[str, Any] = field(default_factory=dict)
    abstain: Marker | None = None
    fallback: Any = None
    dawid_skene: dict[str, Any] | None = None
    withheld: str | None = None

    def __post_init__(self) -> None:
        # Read-only copies: weights changed in place would part the vote from its certificate.
        for name, dtype in (("weights", float), ("alpha", float), ("classes", None)):
            if (value := getattr(self, name)) is not None:
                array = np.array(value, dtype=dtype)
                array.flags.writeable = False
                object.__setattr__(self, name, array)
        if self.withheld:
            object.__delattr__(self, "certificate")

    def __getattr__(self, name: str) -> Any:
        if name == "certificate":
            raise NoCertificate(self.withheld)
        raise AttributeError(f"'Vote' object has no attribute {name!r}")

    def __repr__(self) -> str:
        shown = self.withheld or getattr(self, "certificate", None) or "no certificate."
        return f"<Vote of {self._n_voters:,} voters: {shown}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # As an array, the classes keep a type that JSON lacks, such as dates.
        return reduced("Vote.from_dict", self.to_dict() | {"classes": self.classes})

    @classmethod
    def of(cls, certificate: Ingredients) -> "Vote":
        """Rebuild the vote that a certificate covers.

        Parameters
        ----------
        certificate : Certificate
            From ``learn``, ``certify`` or ``selfbound certify``.

        Returns
        -------
        Vote
            It matches voters by name if the certificate names them, and else by position.

        Raises
        ------
        ValueError
            If the certificate is not of a table of votes, or is too old to list its classes.
        """
        recorded, classes = certificate.parameters, certificate.tie_order or certificate.classes
        if certificate.kind != "panel" or not classes:
            raise InputError(
                "Only the certificate of a table of votes holds its vote, and only if it lists "
                "the classes. Use the model or the stored vote that came with this one."
            )
        return cls(
            weights=np.array(certificate.weights),
            classes=classes,
            certificate=certificate if isinstance(certificate, Certificate) else None,
            voter_names=tuple(recorded["voters"]) if "voters" in recorded else None,
            fallback=certificate.abstention.get("first_class"),
            **_recorded_rule(certificate),
        )

    @property
    def stochastic(self) -> bool:
        """Whether predictions are drawn at random."""
        return self.alpha is not None or self.first_half is not None

    def predict(self, votes: Any, random_state: Any = None) -> Labels:
        """Give the winning label of each row.

        Parameters
        ----------
        votes : array-like or table of shape (n_rows, n_voters)
            The voters' labels. With ``abstain=0`` it may be a SciPy sparse array.
        random_state : int or Generator, optional
            Seeds the draws of a stochastic vote.

        Returns
        -------
        ndarray of shape (n_rows,)

        Raises
        ------
        ValueError
            If the voters are not this vote's, or the cells are no labels.
        """
        certificate = getattr(self, "certificate", None)
        if certificate and "cutoff" in certificate.question:
            raise InputError(
                "The certificate is of a threshold on this vote, which the vote alone does not "
                "apply. Call the classifier's predict."
            )
        blocks, classes = self._encode(votes)
        rng = np.random.default_rng(random_state) if self.stochastic else None
        labels = classes.tolist()
        return classes[np.concatenate([self._winners(codes, labels, rng) for codes in blocks])]

    def shares(self, votes: Any) -> Array:
        """Give the mean weight that each row gives to each class.

        Parameters
        ----------
        votes : array-like or table of shape (n_rows, n_voters)
            As for ``predict``.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of ``classes``. Weight that abstains is in none. For a Dawid–Skene vote
            these are the model's probabilities.

        Raises
        ------
        ValueError
            If a label is not among ``classes``.
        """
        blocks, classes = self._encode(votes)
        if len(classes) != len(self.classes):
            raise InputError("votes holds a label that the vote has not met; learn with classes=.")
        size = 16 * sum(codes.shape[0] for codes in blocks) * len(classes)
        require_memory(size, "These shares", "Ask for fewer rows at once.")
        return np.concatenate([self._shares(codes, classes.tolist()) for codes in blocks])

    def risk(self, votes: Any, y: Any) -> float:
        """Give the error rate on some rows.

        Parameters
        ----------
        votes : array-like or table of shape (n_rows, n_voters)
            As for ``predict``.
        y : array-like of shape (n_rows,)
            The true labels.

        Returns
        -------
        float
            For a stochastic vote, the mean over its draws. Past two classes or with abstention, a
            Dirichlet vote's is an upper limit: the rate that was certified.

        Raises
        ------
        ValueError
            If the rows do not fit the vote or each other.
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

    def mean_vote(self) -> "Vote":
        """Give the deterministic vote with the mean weights.

        Returns
        -------
        Vote
            With its own certificate, which holds on the same event. A vote that is not
            stochastic is returned as it is.
        """
        premise = getattr(self, "certificate", None)
        return _mean_vote(self, premise).issue() if self.stochastic else self

    def to_dict(self) -> dict[str, Any]:
        """Give the vote as plain values.

        Returns
        -------
        dict
            Fit for JSON, with a format version and the certificate.
        """
        values = {item.name: getattr(self, item.name, None) for item in fields(self)}
        values |= {k: v.tolist() for k, v in values.items() if isinstance(v, np.ndarray)}
        values["certificate"] = values["certificate"] and values["certificate"].to_dict()
        return VOTE.write(values)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Vote":
        """Read a stored vote.

        Parameters
        ----------
        content : dict
            What ``to_dict`` gave, in this release or an earlier one.

        Returns
        -------
        Vote

        Raises
        ------
        ValueError
            If it is damaged, or is not the vote that its certificate covers.
        """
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
        if values["certificate"] is not None:
            _require_covered(vote, values["certificate"])
        return vote

    def moments(self, sample: Sample) -> Moments:
        """Gibbs risk, joint error, disagreement, and KL to the uniform prior. For internal use."""
        if self.negations:
            return sample.pairs.moments_with_negations(self.weights)
        uniform = np.full(self.weights.size, 1 / self.weights.size)
        source = sample.rows if sample.oob_mask is None else sample.pairs
        return source.moments(self.weights, uniform)

    def on(self, sample: Sample) -> tuple[list[Any], Array, Array]:
        """All labels, and the mean vote's predictions and the truth in them. For internal use."""
        own = sample.labels
        labels = (
            own if set(self.classes.tolist()) <= set(own) else merge(own, self.classes.tolist())
        )
        table = np.array([*map(labels.index, own), len(labels)], np.int16)
        blocks = [(self._winners(table[c], labels), table[y]) for c, y in sample.coded_blocks()]
        predicted, truth = map(np.concatenate, zip(*blocks, strict=True))
        return labels, predicted, truth

    @property
    def _n_voters(self) -> int:
        return int(self.weights.size // (1 + self.negations))

    def _require_voters(self, n_columns: int) -> None:
        if n_columns != self._n_voters:
            raise InputError(
                f"votes has {n_columns} columns; the vote has {self._n_voters} voters."
            )

    def _aligned(self, votes: Any) -> Labels:
        names, given = self.voter_names, column_names(votes)
        if names and given and len(set(names)) < len(names) and set(names).isdisjoint(given):
            # Two halves often share their names, and whoever joins them must choose new ones.
            names = None
        array = by_voter(votes if self.abstain is None else unmasked(votes), names, "votes")
        self._require_voters(array.shape[1])
        return array

    def _encode(self, votes: Any) -> tuple[list[Any], Labels]:
        """Blocks of codes, dense or sparse, and the classes that they are positions in."""
        known = self.classes.tolist()
        if isinstance(votes, SparseVotes | Iterator) or (
            sparse.issparse(votes) and self.abstain == 0
        ):
            read = SparseVotes.read(votes, self.abstain, self.voter_names, "votes")
            self._require_voters(read.n_voters)
            if self.abstain is None and read.codes.nnz < read.n_rows * read.n_voters:
                raise InputError("Some voters give no answer, which this vote does not cover.")
            spelled = [x if (at := matching(x, known)) < 0 else known[at] for x in read.labels]
            classes = self._with((read := replace(read, labels=spelled)).voted)
            codes = read.over(classes.tolist()).codes
            return [codes[rows] for rows in _slices(read.n_rows, len(classes))], classes
        array = self._aligned(votes)
        blocks = [
            (array[rows], None if self.abstain is None else answered(array[rows], self.abstain))
            for rows in _slices(len(array), max(array.shape[1], len(known)))
        ]
        answers = (block if cast is None else block[cast] for block, cast in blocks)
        classes = self._with(merge(*(distinct(block, "votes") for block in answers)))
        order = np.argsort(classes, kind="stable")
        coded = [encode_answers(block, classes[order], cast) for block, cast in blocks]
        if (np.diff(order) < 0).any():
            coded = [np.append(order, len(order)).astype(np.uint16)[codes] for codes in coded]
        return coded, classes

    def _with(self, voted: list[Any]) -> Labels:
        """Voters may cast a label that the certifying rows never drew from them."""
        known = distinct(self.classes, "classes")
        labels = merge(known, voted)
        if self.abstain is not None:
            require_no_label(self.abstain, labels, "votes")
        if stray := fractions(labels) - set(known):
            raise scores_error("votes", stray)
        if self.negations and len(labels) > 2:
            raise InputError(f"This vote negates voters, so it knows the two classes {known} only.")
        if len(labels) == len(known):
            return np.asarray(self.classes)
        own = self.classes.tolist()
        return np.array(labels if own == known else [*own, *sorted(set(labels) - set(own))])

    def _shares(self, codes: Any, labels: list[Any]) -> Array:
        n_classes = len(labels)
        if self.dawid_skene:
            codes = as_sparse(codes, n_classes) if isinstance(codes, np.ndarray) else codes
            return self._model.posterior(SparseVotes(codes, labels))
        if not self.negations:
            return class_weights(codes, self.weights, n_classes)
        plain, negated = (class_weights(codes, half, 2) for half in np.split(self.weights, 2))
        shares = plain + negated[:, ::-1]
        if n_classes == 1 and winners(shares).any():
            raise InputError("The vote picks a class that it has not met; learn with classes=.")
        return shares[:, :n_classes]

    @cached_property
    def _model(self) -> DawidSkene:
        return DawidSkene.of(self.dawid_skene or {})

    def _winners(
        self, codes: Any, labels: list[Any], rng: np.random.Generator | None = None
    ) -> Any:
        shares = self._shares(codes, labels)
        if rng is None:
            chosen = winners(shares, self.abstain is not None)
        else:
            chosen = self._draw_winners(codes, len(labels), rng)
        if self.abstain is not None:
            # A label that is met only now must not take the rows on which all abstain.
            first = self.classes.tolist()[0] if self.fallback is None else self.fallback
            chosen[~shares.any(axis=1)] = labels.index(first)
        return chosen

    def _members(self) -> list[Array]:
        """Masks of the voters that may be asked together."""
        first = (np.arange(self.weights.size) < (self.first_half or self.weights.size)) * 1.0
        return [first] if self.first_half is None else [first, 1 - first]

    def _draw_winners(self, codes: Any, n_classes: int, rng: np.random.Generator) -> Any:
        members = self._members()
        asks_first = rng.random((codes.shape[0], 1)) < self.weights @ members[0]
        masses = [
            class_weights(codes, member * self.weights / (member @ self.weights), n_classes)
            if self.alpha is None
            else class_weights(codes, member * self.alpha, n_classes)
            for member in members
        ]
        mass = np.where(asks_first, masses[0], masses[-1])
        # The weights of the classes under a Dirichlet law are independent Gamma draws, rescaled.
        return winners(mass) if self.alpha is None else draw_log_gammas(mass, rng).argmax(axis=1)


def _slices(n_rows: int, width: int) -> list[slice]:
    return list(row_slices(n_rows, width)) or [slice(0)]


def _recorded_rule(certificate: Ingredients) -> dict[str, Any]:
    """The fields of a vote that its certificate settles, beside the weights."""
    recorded, drawn = certificate.parameters, certificate.covers == "stochastic vote"
    redraws = drawn and certificate.method in ("dirichlet", "dirichlet_mc")
    return {
        "negations": recorded.get("negations", False),
        "alpha": recorded.get("alpha") if redraws else None,
        "abstain": certificate.abstention.get("marker"),
        "first_half": recorded.get("half_voters", [None])[0] if drawn else None,
        "dawid_skene": recorded.get("dawid_skene"),
    }


def _require_covered(vote: Vote, certificate: Certificate) -> None:
    """The certificate has a checksum and the vote has none, so the vote must agree with it."""
    found = {
        name: (
            value.tolist() if isinstance(value := getattr(vote, name), np.ndarray) else value,
            own,
        )
        for name, own in (_recorded_rule(certificate) | {"weights": certificate.weights}).items()
    }
    classes = [str(label) for label in vote.classes.tolist()]
    if vote.abstain is not None:
        first = classes[0] if vote.fallback is None else str(vote.fallback)
        found["fallback"] = first, str(certificate.abstention.get("first_class"))
    if certificate.kind == "panel" and certificate.classes:
        found["classes"] = classes, [str(label) for label in certificate.classes]
    for name, (own, certified) in found.items():
        if own != certified:
            raise InputError(
                f"The stored vote's values of {name} are not those of its certificate."
            )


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
