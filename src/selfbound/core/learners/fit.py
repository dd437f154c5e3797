"""What every learner returns, and the threads that it runs on."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from selfbound.core.bounds.values import Array
from selfbound.core.learners.trace import Entry, Iterate

# Below this many voters, waking BLAS threads costs more than they save.
_THREADED_VOTERS = 600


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


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def few_threads(n_voters: int = 0) -> AbstractContextManager[Any]:
    if n_voters >= _THREADED_VOTERS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")
