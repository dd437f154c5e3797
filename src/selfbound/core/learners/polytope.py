"""A polytope in three dimensions that shrinks by cuts and yields a concave function's minimum."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import inf

from selfbound.core.bounds.values import Bound

Triple = tuple[float, float, float]


@dataclass(eq=False)
class Vertex:
    """``level`` is a lower limit on the function here, and its value once ``bound`` is known."""

    position: Triple
    faces: tuple[int, int, int]
    level: float = -inf
    bound: Bound | None = None


class Polytope:
    def __init__(
        self, base: list[tuple[float, float]], height: float, function: Callable[..., Bound]
    ) -> None:
        """Start from the prism over the convex polygon ``base``."""
        sides = len(base)
        self._function = function
        self._next_face = sides + 2
        self._vertices = [
            Vertex((x, y, z), (*sorted((side, (side + 1) % sides)), cap))  # type: ignore[arg-type]
            for side, (x, y) in enumerate(base)
            for cap, z in ((sides, 0.0), (sides + 1, height))
        ]

    def lowest(self) -> tuple[Triple, Bound]:
        """The vertex where the function is least; vertices that cannot be are never evaluated."""
        while True:
            vertex = min(self._vertices, key=lambda vertex: vertex.level)
            if vertex.bound is not None:
                return vertex.position, vertex.bound
            vertex.bound = self._function(*vertex.position)
            vertex.level = vertex.bound.value

    def cut(self, normal: Triple, least: float) -> None:
        """Keep the points x with normal·x ≥ least."""
        a, b, c = normal
        heights = {
            v: a * v.position[0] + b * v.position[1] + c * v.position[2] - least
            for v in self._vertices
        }
        kept = [vertex for vertex, height in heights.items() if height >= 0]
        if not kept:
            return
        # Three faces meet at each vertex, and the two ends of an edge share two of them.
        lost_ends: dict[tuple[int, int], list[Vertex]] = {}
        for vertex, height in heights.items():
            if height < 0:
                for edge in combinations(vertex.faces, 2):
                    lost_ends.setdefault(edge, []).append(vertex)
        self._vertices = kept + [
            self._between(vertex, lost, heights[vertex] / (heights[vertex] - heights[lost]), edge)
            for vertex in kept
            for edge in combinations(vertex.faces, 2)
            for lost in lost_ends.get(edge, ())
        ]
        self._next_face += 1

    def _between(self, start: Vertex, end: Vertex, share: float, edge: tuple[int, int]) -> Vertex:
        x, y, z = (p + share * (q - p) for p, q in zip(start.position, end.position, strict=True))
        # A concave function lies above its chords.
        known = min(start.level, end.level) > -inf
        level = start.level + share * (end.level - start.level) if known else -inf
        return Vertex((x, y, z), (*edge, self._next_face), level)
