"""The fields that a draft gathers and a certificate records."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any

import numpy as np
import scipy

from selfbound._version import __version__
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
