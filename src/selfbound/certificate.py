"""The certificate: a bound, and every ingredient needed to recompute it."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from html import escape
from typing import Any

import numpy as np
import scipy

from selfbound._version import __version__
from selfbound.errors import InputError

FORMAT = "selfbound.certificate"
FORMAT_VERSION = 1

INDEPENDENT = (
    "The rows are independent draws from the same distribution as the cases it will meet in use."
)
UNSEEN = "The rows played no part in training, tuning or choosing the voters or their prior."
CHOSEN_BEFORE = (
    "The method and its settings were chosen before any certificate on these rows was seen."
)

_SUBJECTS = {
    "vote": "this majority vote",
    "stochastic vote": "this stochastic vote, which redraws its weights for every prediction,",
    "model": "this model",
}


def round_up(value: float) -> float:
    """Move a bound past float64 rounding and the tolerance on ties. Exactly 1 needs neither."""
    return 1.0 if value == 1 else float(value) * (1 + 1e-10) + 1e-13


def percent(fraction: float, rounding: str = ROUND_CEILING, digits: int = 3) -> str:
    """A percentage that is rounded up unless told otherwise, so that print never flatters."""
    rounded = Context(prec=digits, rounding=rounding).create_decimal(repr(float(fraction)))
    return f"{(rounded * 100).normalize():f}%"


def _versions() -> dict[str, str]:
    return {"selfbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__}


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate:
    """With probability at least ``1 - delta``, the error of ``covers`` is at most ``bound``.

    The probability is over the draw of the ``n_samples`` certifying rows. ``delta_split`` lists
    everything that shares ``delta``, and ``spent`` names the share that this bound used.
    ``alternatives`` are other values, for information only.
    """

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

    def __post_init__(self) -> None:
        if not 0 <= self.raw_bound < np.inf:
            raise InputError(f"{self.method} gave {self.raw_bound}, which is no certificate.")
        if not 0 < self.delta < 1 or self.n_samples < 1 or self.covers not in _SUBJECTS:
            raise InputError("A certificate needs 0 < delta < 1, rows, and a known predictor.")
        if not self.delta_split:
            object.__setattr__(self, "delta_split", {self.method: self.delta})
        if not self.spent:
            object.__setattr__(self, "spent", self.method)

    @property
    def bound(self) -> float:
        return min(1.0, self.raw_bound)

    @property
    def vacuous(self) -> bool:
        """Whether the bound is 1, which is true of any predictor."""
        return self.raw_bound >= 1

    def __str__(self) -> str:
        basis = f"{self.n_samples:,} row{'s' * (self.n_samples != 1)}, method {self.method}"
        if self.vacuous:
            return (
                f"Nothing is guaranteed: the bound on the error of {_SUBJECTS[self.covers]} is "
                f"vacuous, at 100% ({basis}). More rows or better voters may help."
            )
        tested = "it was" if self.covers == "model" else "each voter was"
        exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(repr(self.delta)))
        return (
            f"With {percent(float(exact), ROUND_FLOOR, 6)} confidence, {_SUBJECTS[self.covers]} "
            f"is wrong on at most {percent(self.bound)} of new cases ({basis}). This assumes "
            f"that {tested} tested on rows unseen in training, drawn independently from the same "
            "source as the new cases."
        )

    def __repr__(self) -> str:
        return f"<Certificate: {self}>"

    def to_dict(self) -> dict[str, Any]:
        content = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "bound": self.bound,
            "vacuous": self.vacuous,
            **{item.name: getattr(self, item.name) for item in fields(self)},
        }
        plain = json.loads(json.dumps(content, default=_plain, allow_nan=False))
        return {**plain, "checksum": checksum(plain)}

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
        if content.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"The certificate has format version {content.get('format_version')!r}, and this "
                f"selfbound reads {FORMAT_VERSION}. Upgrade selfbound."
            )
        try:
            certificate = cls(**{item.name: content[item.name] for item in fields(cls)})
            # Rendering touches every field, so it fails on one of the wrong type.
            intact = certificate.to_dict() == content and bool(certificate.to_html())
        except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
            intact = False
        if not intact:
            raise InputError("The certificate was altered or damaged. Get the original again.")
        return certificate

    def to_html(self) -> str:
        """A fragment for a page or a notebook."""
        facts = {"method": self.method, "covers": self.covers, "rows": f"{self.n_samples:,}"}
        facts |= {f"δ for {name}": f"{share:.4g}" for name, share in self.delta_split.items()}
        for name, value in {**self.statistics, **self.statements}.items():
            facts[name.replace("_", " ")] = f"{value:.6g}" if type(value) is float else str(value)
        for entry in self.class_bounds:
            facts[f"error on class {entry['label']}"] = f"at most {percent(entry['bound'])}"
        for name, value in self.alternatives.items():
            facts[f"{name} (not covered by this δ)"] = percent(min(1.0, value))
        rows = "".join(
            f'<tr><th scope="row" style="text-align:left">{escape(name)}</th>'
            f"<td>{escape(value)}</td></tr>"
            for name, value in facts.items()
        )
        assumptions = "".join(f"<li>{escape(sentence)}</li>" for sentence in self.assumptions)
        return (
            f'<div class="selfbound-certificate"><p><strong>{escape(str(self))}</strong></p>'
            f"<ul>{assumptions}</ul><table>{rows}</table></div>"
        )

    _repr_html_ = to_html


def checksum(content: dict[str, Any]) -> str:
    """Reveals a changed field. It is no signature: anyone can recompute it."""
    signed = {key: value for key, value in content.items() if key != "checksum"}
    # Other JSON tools write 1.0 as 1, which is no change.
    signed = json.loads(json.dumps(signed), parse_int=float)
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
