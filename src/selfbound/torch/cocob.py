"""The optimiser of the C-bound paper, for any torch model."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from selfbound.core.learners.cocob import cocob_state, cocob_step
from selfbound.core.methods import arguments


class COCOB(torch.optim.Optimizer):
    """COCOB-Backprop (Orabona and Tommasi 2017), an optimiser without a learning rate.

    ``alpha`` limits the size of the first steps.
    """

    def __init__(self, params: Iterable[Any], alpha: float = 100.0) -> None:
        super().__init__(params, {"alpha": arguments.checked_positive(alpha, "alpha")})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    state = self.state[parameter]
                    state.update(state or cocob_state(parameter))
                    cocob_step(parameter, parameter.grad.to_dense(), state, group["alpha"])
        return loss
