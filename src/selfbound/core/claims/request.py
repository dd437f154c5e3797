"""What the caller asks to have certified, and how the claims that follow from it share δ."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError

MAX_THRESHOLDS = 40


@dataclass(frozen=True)
class Request:
    """``thresholds`` replace the usual grid for ``min_sensitivity``."""

    positive: Any = None
    min_sensitivity: float | None = None
    max_error: float | None = None
    thresholds: tuple[float, ...] | None = None

    @classmethod
    def read(
        cls,
        positive: Any = None,
        min_sensitivity: Any = None,
        max_error: Any = None,
        thresholds: Any = None,
    ) -> Self:
        positive = positive.item() if isinstance(positive, np.generic) else positive
        if not isinstance(positive, str | int | float | None):
            raise InputError(f"positive must be one of the labels; got {positive!r}.")
        if min_sensitivity is not None and positive is None:
            raise InputError(
                "min_sensitivity needs positive= (in the shell, --positive): the label to be found."
            )
        if thresholds is not None and min_sensitivity is None:
            raise InputError("thresholds are the candidates for min_sensitivity; give that too.")
        return cls(
            positive,
            _share(min_sensitivity, "min_sensitivity", "0.9 for 90%"),
            _share(max_error, "max_error", "0.05 for 5%"),
            None if thresholds is None else _grid(thresholds),
        )

    @property
    def needs_scores(self) -> bool:
        return self.min_sensitivity is not None or self.max_error is not None

    def quantities(self, metadata: Metadata) -> list[str]:
        return [
            "error",
            *(() if self.positive is None else ("sensitivity", "specificity", "precision")),
            *(() if self.max_error is None else ("coverage", "answered_error")),
            *(() if metadata.against is None else ("error_difference",)),
        ]

    def needs_claims(self, metadata: Metadata) -> bool:
        """Whether a bound on the error among rows is not enough, so the predictor must be fixed."""
        return (
            len(self.quantities(metadata)) > 1
            or metadata.subjects is not None
            or bool(metadata.subgroups)
        )

    def positive_among(self, classes: Array) -> int | None:
        if self.positive is None:
            return None
        if self.positive not in (labels := classes.tolist()):
            raise InputError(f"positive={self.positive!r} is not among the labels {labels[:10]}.")
        return int(labels.index(self.positive))

    def shares(self, metadata: Metadata, delta: float) -> dict[str, float]:
        """Each family's share of δ: a quantity, overall or by one column. No row decides it."""
        names = [
            family(q, column)
            for column in (None, *metadata.subgroups)
            for q in self.quantities(metadata)
        ]
        return dict.fromkeys(names, delta / len(names))


def family(quantity: str, column: str | None) -> str:
    return quantity if column is None else f"{quantity} by {column}"


def _share(value: Any, name: str, example: str) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must lie strictly between 0 and 1, as {example}; got {value!r}.")
    return None if value is None else float(value)


def _grid(thresholds: Any) -> tuple[float, ...]:
    try:
        grid = np.unique(np.array(thresholds, dtype=float))
    except (TypeError, ValueError):
        grid = np.zeros(0)
    if not 0 < len(grid) <= MAX_THRESHOLDS or not np.isfinite(grid).all():
        raise InputError(f"thresholds must be a list of 1 to {MAX_THRESHOLDS} finite numbers.")
    return tuple(grid.tolist())
