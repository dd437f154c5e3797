"""The course of an iterative learner: the bound and the vote's moments at some of its steps."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from selfbound.core.bounds.values import Array

# A step, the bound there, and the Gibbs risk, the joint error and KL.
Entry = tuple[int, float, float, float, float]


class Iterate(NamedTuple):
    step: int
    bound: float
    parameters: Array


def spaced_steps(last: int, count: int = 60) -> set[int]:
    """Evenly spaced on a log scale, since learners move most at the start."""
    return {0, last, *np.geomspace(1, last, count).astype(int).tolist()}


class Path:
    """Keeps the iterates of `spaced_steps`, and always the latest."""

    def __init__(self, most_steps: int) -> None:
        self._kept = spaced_steps(most_steps, 30)
        self.iterates: list[Iterate] = []

    def add(self, bound: float, parameters: Array) -> None:
        step = self.iterates[-1].step + 1 if self.iterates else 0
        if self.iterates and step - 1 not in self._kept:
            self.iterates.pop()
        self.iterates.append(Iterate(step, float(bound), parameters.copy()))


def entries(iterates: Iterable[Iterate], moments: Callable[[Array], Any]) -> list[Entry]:
    """``moments`` gives the `Moments` of the vote with these parameters."""
    measured = ((each, moments(each.parameters)) for each in iterates)
    return [(i.step, i.bound, m.gibbs_risk, m.joint_error, m.kl) for i, m in measured]


def as_details(trace: list[Entry]) -> dict[str, Any]:
    """What a vote stores: pairs of step and bound, and the three moments of each."""
    if not trace:
        return {}
    return {
        "trace": [[step, float(bound)] for step, bound, *_ in trace],
        "trace_moments": [list(map(float, entry[2:])) for entry in trace],
    }
