"""What all formulas share: a value with its slopes, and the tolerance on ties."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]

# Weights closer than this are tied. Every bound counts such a tie as an error.
TIE = 1e-12


class Bound(NamedTuple):
    """A value, and its partial derivatives in the leading arguments of the formula."""

    value: Any  # a float, or an array for an elementwise formula
    slopes: tuple[Any, ...]


# (Gibbs risk, joint error, KL, number of rows, delta); the slopes are in the first three.
MomentBound = Callable[[float, float, float, int, float], Bound]


def unit(value: float) -> float:
    """Clip rounding errors to [0, 1]. Unlike ``max(0, value)``, this keeps a NaN."""
    return 0.0 if value < 0 else 1.0 if value > 1 else value
