"""The certificate that users hold: a bound, and every ingredient needed to recompute it."""

import json
from copy import copy
from dataclasses import MISSING, dataclass, field, fields, replace
from math import fsum
from typing import Any, Self

import numpy as np
import scipy

from selfbound._version import __version__
from selfbound.core.certificate import wording
from selfbound.core.certificate.formats import CERTIFICATE, FORMAT, sealed
from selfbound.errors import InputError

INDEPENDENT = (
    "The rows are independent draws from the same distribution as the cases it will meet in use."
)
UNSEEN = "The rows played no part in training, tuning or choosing the voters or their prior."
CHOSEN_BEFORE = (
    "The method and its settings were chosen before any certificate on these rows was seen."
)


def _versions() -> dict[str, str]:
    return {"selfbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__}


@dataclass(frozen=True, kw_only=True, repr=False)
class Ingredients:
    """A new field is empty by default, and is stored once ``codec.CERTIFICATE`` names it."""

    raw_bound: float
    method: str
    delta: float
    n_samples: int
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

    def __post_init__(self) -> None:
        if not 0 <= self.raw_bound < np.inf:
            raise InputError(f"{self.method} gave {self.raw_bound}, which is no certificate.")
        known = self.covers in ("vote", "stochastic vote", "model")
        if not 0 < self.delta < 1 or self.n_samples < 1 or not known:
            raise InputError("A certificate needs 0 < delta < 1, rows, and a known predictor.")
        if not self.delta_split:
            object.__setattr__(self, "delta_split", {self.method: self.delta})
        if not self.spent:
            object.__setattr__(self, "spent", self.method)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle lacks the newer fields."""
        factories = {item.name: item.default_factory for item in fields(self)}
        empty = {name: make() for name, make in factories.items() if make is not MISSING}
        vars(self).update(empty | state)

    @property
    def bound(self) -> float:
        return min(1.0, self.raw_bound)

    @property
    def vacuous(self) -> bool:
        """Whether the bound is 1, which is true of any predictor."""
        return self.raw_bound >= 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate(Ingredients):
    """With probability at least ``1 - delta``, the error of ``covers`` is at most ``bound``.

    The probability is over the draw of the ``n_samples`` certifying rows. ``delta_split`` lists
    everything that shares ``delta``, and ``spent`` names the share that this bound used.
    ``alternatives`` are other values, for information only.
    """

    def __str__(self) -> str:
        return wording.sentence(self)

    def __repr__(self) -> str:
        return f"<Certificate: {self}>"

    def to_dict(self) -> dict[str, Any]:
        stored = CERTIFICATE.write(vars(self))
        head = {"format": FORMAT, "format_version": stored["format_version"]}
        return sealed(head | {"bound": self.bound, "vacuous": self.vacuous} | stored)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Certificate":
        """Read a certificate and check that it is unaltered; ``verify`` checks that it is right."""
        try:
            content = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"This is not a certificate: it is not JSON ({error}).") from None
        return cls.from_dict(content)

    @classmethod
    def from_dict(cls, content: Any) -> "Certificate":
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(f"This is not a certificate: its 'format' is not {FORMAT!r}.")
        values = CERTIFICATE.read(content, derived=("format", "bound", "vacuous", "checksum"))
        try:
            certificate = cls(**values)
            # Rendering touches every field, so it fails on one of the wrong type.
            intact = certificate.to_dict() == content and bool(certificate.to_html())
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
            raise InputError("The certificate was altered or damaged. Get the original again.")
        return certificate

    def to_html(self) -> str:
        """A fragment for a page or a notebook."""
        return wording.html(self)

    _repr_html_ = to_html


def round_up(value: float) -> float:
    """Move a bound past float64 rounding and the tolerance on ties. Exactly 1 needs neither."""
    return 1.0 if value == 1 else float(value) * (1 + 1e-10) + 1e-13


@dataclass(frozen=True, kw_only=True)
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

    def adding(self, **additions: Any) -> Self:
        """Extend fields that are lists or dicts. What is there already cannot be overwritten."""
        extended: dict[str, Any] = {}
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

    def issue(self) -> Certificate:
        if fsum(self.delta_split.values()) > self.delta * (1 + 1e-14):
            raise RuntimeError(
                f"The shares {self.delta_split} add up to more than delta = {self.delta}."
            )
        return Certificate(**{name: copy(value) for name, value in vars(self).items()})


def lowest(delta: float, candidates: dict[str, Draft]) -> tuple[str, Draft]:
    """Each candidate must have been drafted at a share of ``delta`` that was fixed in advance."""
    split = {
        name if len(candidate.delta_split) == 1 else f"{name}/{inner}": share
        for name, candidate in candidates.items()
        for inner, share in candidate.delta_split.items()
    }
    if fsum(split.values()) > delta * (1 + 1e-14):
        raise RuntimeError(f"The shares {split} add up to more than delta = {delta}.")
    name = min(candidates, key=lambda name: candidates[name].raw_bound)
    winner = candidates[name]
    return name, replace(
        winner,
        delta=delta,
        delta_split=split,
        spent=name if len(winner.delta_split) == 1 else f"{name}/{winner.spent}",
        alternatives={other: c.raw_bound for other, c in candidates.items() if other != name},
    )
