"""The Beta tail of many rows at once, interpolated. For searching only, never for certifying."""

from math import sqrt

import numpy as np

from selfbound.core.bounds.dirichlet import tail, tail_slopes
from selfbound.core.bounds.values import Array

_INTERVALS = 96
# The Lagrange cubics through four nodes at −1, 0, 1, 2; a row for each power.
_CUBICS = np.linalg.inv(np.vander([-1.0, 0.0, 1.0, 2.0], increasing=True))


class TailTable:
    """At one concentration the tail depends on the wrong mass alone, and is flat away from ½."""

    def __init__(self, wrong_mass: Array, concentration: float, margin: float) -> None:
        reach = sqrt(14 / (concentration + 1))
        low, high = max(1e-9, 0.5 - margin - reach), min(1 - 1e-9, 0.5 - margin + reach)
        self._direct = len(wrong_mass) <= _INTERVALS
        nodes = np.clip(wrong_mass, low, high)
        if not self._direct:
            place = (nodes - low) * (_INTERVALS / (high - low))
            self._cell = np.clip(place.astype(np.intp) - 1, 0, _INTERVALS - 3)
            self._offset = place - self._cell - 1
            nodes = np.linspace(low, high, _INTERVALS + 1)
        self._arguments = (concentration * (1 - nodes), concentration * nodes, margin)

    def values(self) -> Array:
        return np.clip(self._at_rows(tail(*self._arguments)), 0, 1)

    def slopes(self) -> tuple[Array, Array]:
        by_right, by_wrong = tail_slopes(*self._arguments)
        return self._at_rows(by_right), self._at_rows(by_wrong)

    def _at_rows(self, at_nodes: Array) -> Array:
        if self._direct:
            return at_nodes
        windows = np.stack([at_nodes[:-3], at_nodes[1:-2], at_nodes[2:-1], at_nodes[3:]])
        c0, c1, c2, c3 = (row.take(self._cell) for row in _CUBICS @ windows)
        return c0 + self._offset * (c1 + self._offset * (c2 + self._offset * c3))
