"""What every learner returns, the trace of its steps, and the threads that it runs on."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from selfbound.core.bounds.values import Array

# Below this many voters, waking BLAS threads costs more than they save.
_THREADED_VOTERS = 600

# A step, the bound there, and the Gibbs risk, the joint error and KL.
Entry = tuple[int, float, float, float, float]


class Iterate(NamedTuple):
    step: int
    bound: float
    parameters: Array


class Fit(NamedTuple):
    """``converged`` is None for a protocol that runs a set number of steps.

    Of several runs only one becomes a vote, so ``trace`` is computed on demand. A learner that
    knows only parameters leaves its ``iterates`` to the caller, who knows what vote they stand for.
    """

    weights: Array
    converged: bool | None
    details: dict[str, Any]
    trace: Callable[[], list[Entry]] = list
    iterates: Sequence[Iterate] = ()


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


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def few_threads(n_voters: int = 0) -> AbstractContextManager[Any]:
    if n_voters >= _THREADED_VOTERS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")
