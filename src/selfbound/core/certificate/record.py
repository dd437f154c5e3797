"""The certificate that users hold, and the one way to build it: start a draft, add, and issue."""

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from math import fsum
from typing import Any, Self

import numpy as np
import scipy

from selfbound._version import __version__
from selfbound.core.certificate import wording
from selfbound.core.certificate.formats import CERTIFICATE, FORMAT, checksum, sealed
from selfbound.errors import InputError
from selfbound.files import reduced

KINDS = ("panel", "fit", "model", "score")

INDEPENDENT = (
    "The rows are independent draws from the same distribution as the cases it will meet in use."
)
UNSEEN = "The rows played no part in training or tuning the voters, or in setting their prior."
CHOSEN_BEFORE = (
    "No predictor, method, setting or seed was picked by its result on these rows, beyond what "
    "the shares of δ list. The exception is a pick among k runs that were planned beforehand, "
    "after which the chance of failure is up to k·δ."
)


def _versions() -> dict[str, str]:
    return {"selfbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__}


@dataclass(frozen=True, kw_only=True, repr=False)
class Ingredients:
    """A new field is empty by default, and is stored once ``formats.CERTIFICATE`` names it."""

    raw_bound: float
    method: str
    delta: float
    n_samples: int
    kind: str = "panel"
    covers: str = "vote"
    delta_split: dict[str, float] = field(default_factory=dict)
    spent: str = ""
    statistics: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    weights: list[float] | None = None
    prior: list[float] | None = None
    assumptions: list[str] = field(default_factory=lambda: [UNSEEN, INDEPENDENT, CHOSEN_BEFORE])
    statements: dict[str, Any] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    alternatives: dict[str, float] = field(default_factory=dict)
    class_bounds: list[dict[str, Any]] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=_versions)
    claims: list[dict[str, Any]] = field(default_factory=list)
    question: dict[str, Any] = field(default_factory=dict)
    subjects: dict[str, Any] = field(default_factory=dict)
    period: dict[str, Any] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)
    tie_order: list[Any] = field(default_factory=list)
    abstention: dict[str, Any] = field(default_factory=dict)
    # Renaming the labels changes no claim.
    classes: list[Any] = field(default_factory=list, compare=False)
    distinct_rows: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.raw_bound < np.inf:
            raise InputError(f"{self.method} gave {self.raw_bound}, which is no certificate.")
        known = self.covers in ("vote", "stochastic vote", "model") and self.kind in KINDS
        if not 0 < self.delta < 1 or self.n_samples < 1 or not known:
            raise InputError("A certificate needs 0 < delta < 1, rows, and a known predictor.")
        if not self.delta_split:
            object.__setattr__(self, "delta_split", {self.method: self.delta})
        if not self.spent:
            object.__setattr__(self, "spent", self.method)

    @property
    def bound(self) -> float:
        """The bound on the error, clipped at 1."""
        return min(1.0, self.raw_bound)

    @property
    def vacuous(self) -> bool:
        """Whether the bound is 1, which is true of any predictor."""
        return self.raw_bound >= 1


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Certificate(Ingredients):
    """An upper confidence bound on a predictor's error, with all that is needed to recompute it.

    With probability at least ``1 - delta`` over the draw of the certifying rows, the error on the
    distribution that they came from is at most ``bound``, and all ``claims`` hold. ``str`` gives
    this as a sentence, and a notebook shows it with its assumptions. Each key of the stored format
    is an attribute; the main ones follow.

    Attributes
    ----------
    bound : float
        The bound on the error.
    raw_bound : float
        The same, before it is clipped at 1.
    vacuous : bool
        Whether the bound is 1.
    delta : float
        The chance that the certificate fails.
    kind : {"panel", "fit", "model", "score"}
        What was certified: a table of votes, a classifier that selfbound fitted, a model that was
        fitted elsewhere, or a column of scores.
    covers : {"vote", "stochastic vote", "model"}
        The predictor. If ``question`` records a threshold, it is that predictor with the
        threshold, which ``certified_rule`` returns.
    method : str
        The inequality that gave the bound.
    n_samples : int
        The number of certifying rows.
    claims : list of dict
        Rates that hold together, such as the sensitivity or the error in a subgroup.
    assumptions : list of str
        What must be true for the bound to hold.
    statements : dict
        What the user asserted, such as ``assume_independent``, with the sign that it overrode.
    delta_split : dict
        The share of ``delta`` of each candidate or family of claims. ``spent`` names the bound's.
    alternatives : dict
        The bounds of the candidates that lost, for information.

    Examples
    --------
    >>> import selfbound as sb
    >>> certificate = sb.certify([[1]] * 95 + [[0]] * 5, [1] * 100)
    >>> round(certificate.bound, 3), certificate.kind, certificate.method
    (0.102, 'panel', 'holdout')
    >>> sb.Certificate.from_json(certificate.to_json()) == certificate
    True
    """

    def __str__(self) -> str:
        return wording.sentence(self)

    def __repr__(self) -> str:
        return f"<Certificate: {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("Certificate.from_dict", self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Give the certificate as plain JSON values.

        Returns
        -------
        dict
            Every field, in the newest version of the format, with a checksum.
        """
        stored = CERTIFICATE.write(vars(self))
        head = {"format": FORMAT, "format_version": stored["format_version"]}
        return sealed(head | {"bound": self.bound, "vacuous": self.vacuous} | stored)

    def to_json(self) -> str:
        """Give the certificate as text.

        Returns
        -------
        str
            What ``to_dict`` gives, as JSON.
        """
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Certificate":
        """Read a certificate and check that it is unaltered; ``verify`` checks that it is right.

        Parameters
        ----------
        text : str or bytes
            What ``to_json`` gave, in this release or an earlier one.

        Returns
        -------
        Certificate

        Raises
        ------
        ValueError
            If the text is no certificate, was altered, or is of a later format.
        """
        try:
            content = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"This is not a certificate: it is not JSON ({error}).") from None
        return cls.from_dict(content)

    @classmethod
    def from_dict(cls, content: Any) -> "Certificate":
        """Read a certificate from parsed JSON.

        Parameters
        ----------
        content : dict
            What ``to_dict`` gave, in this release or an earlier one.

        Returns
        -------
        Certificate

        Raises
        ------
        ValueError
            As for ``from_json``.
        """
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(f"This is not a certificate: its 'format' is not {FORMAT!r}.")
        values = CERTIFICATE.read(content, derived=("format", "bound", "vacuous", "checksum"))
        try:
            certificate = cls(**values)
            written = certificate.to_dict()
            intact = (
                content["checksum"] == checksum(content)
                and all(content[key] == written[key] for key in ("bound", "vacuous"))
                and all(value == written[key] for key, value in values.items())
                # Rendering touches every field, so it fails on one of the wrong type.
                and bool(certificate.to_html())
            )
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ):
            intact = False
        if not intact:
            raise CERTIFICATE.damaged()
        return certificate

    def to_html(self) -> str:
        """Give the certificate as a fragment for a page or a notebook.

        Returns
        -------
        str
            Its sentence, assumptions and main ingredients, in HTML.
        """
        return wording.html(self)

    _repr_html_ = to_html


def round_up(value: float) -> float:
    """Move a bound past float64 rounding and the tolerance on ties. Exactly 1 needs neither."""
    return 1.0 if value == 1 else float(value) * (1 + 1e-10) + 1e-13


@dataclass(frozen=True, kw_only=True, eq=False)
class Draft(Ingredients):
    """A certificate that is not complete yet, and so can be neither shown nor stored."""

    @classmethod
    def start(cls, bound: float, **ingredients: Any) -> Self:
        return cls(raw_bound=round_up(bound), **ingredients)

    @classmethod
    def corollary(cls, premise: Ingredients, factor: float, covers: str) -> Self:
        """For a predictor that errs at most ``factor`` times as often as that of ``premise``."""
        changed: dict[str, Any] = {
            "raw_bound": round_up(factor * premise.raw_bound),
            "covers": covers,
        }
        return cls(**vars(premise) | changed)

    def of_kind(self, kind: str) -> Self:
        return replace(self, kind=kind)

    def adding(self, statements: Mapping[str, Any] | None = None, **additions: Any) -> Self:
        """Extend fields that are lists or dicts. What is there already cannot be overwritten.

        A statement can be made again, and then lists each sign that it overrode.
        """
        extended: dict[str, Any] = {"statements": dict(self.statements)}
        for name, value in (statements or {}).items():
            held = self.statements.get(name, value)
            extended["statements"][name] = value if held == value else f"{held}; {value}"
        for name, more in additions.items():
            held = getattr(self, name)
            if isinstance(held, list):
                extended[name] = [*held, *more]
            elif taken := held.keys() & more.keys():
                raise RuntimeError(f"The draft has {name}[{min(taken)!r}] already.")
            else:
                extended[name] = held | more
        return replace(self, **extended)

    def assuming(self, sentence: str, instead_of: str) -> Self:
        sentences = list(self.assumptions)
        sentences[sentences.index(instead_of)] = sentence
        return replace(self, assumptions=sentences)

    def sharing(self, delta: float, others: dict[str, float]) -> Self:
        """As one part of a certificate at ``delta``, whose other parts have these shares."""
        return replace(self.adding(delta_split=others), delta=delta)

    def chosen_as(self, name: str, shares: Mapping[str, float], delta: float) -> Self:
        """As the candidate ``name``, among candidates with these ``shares`` of ``delta``."""
        if fsum(shares.values()) > delta * (1 + 1e-14):
            raise RuntimeError(f"The shares {shares} add up to more than delta = {delta}.")

        def within(inner: str) -> str:
            return f"{name}/{inner}" if self.claims or len(self.delta_split) > 1 else name

        split: dict[str, float] = {}
        for candidate, share in shares.items():
            own = {within(inner): part for inner, part in self.delta_split.items()}
            split |= own if candidate == name else {candidate: share}
        return replace(
            self,
            delta=delta,
            delta_split=split,
            spent=within(self.spent),
            class_bounds=[entry | {"spent": within(entry["spent"])} for entry in self.class_bounds],
        )

    def issue(self) -> Certificate:
        if fsum(self.delta_split.values()) > self.delta * (1 + 1e-14):
            raise RuntimeError(
                f"The shares {self.delta_split} add up to more than delta = {self.delta}."
            )
        return Certificate(**{name: copy(value) for name, value in vars(self).items()})


def lowest(delta: float, candidates: Mapping[str, Draft]) -> tuple[str, Draft]:
    """Each candidate must have been drafted at a share of ``delta`` that was fixed in advance."""
    name = min(candidates, key=lambda name: candidates[name].raw_bound)
    shares = {name: candidate.delta for name, candidate in candidates.items()}
    lost = {other: c.raw_bound for other, c in candidates.items() if other != name}
    return name, replace(candidates[name].chosen_as(name, shares, delta), alternatives=lost)
