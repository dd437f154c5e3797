"""What every learner returns, and the threads that it runs on."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from selfbound.bounds.values import Array

# Below this many voters, waking BLAS threads costs more than they save.
_THREADED_VOTERS = 600


class Fit(NamedTuple):
    """``converged`` is None for a protocol that runs a set number of steps."""

    weights: Array
    converged: bool | None
    details: dict[str, Any]


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def few_threads(n_voters: int = 0) -> AbstractContextManager[Any]:
    if n_voters >= _THREADED_VOTERS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")
