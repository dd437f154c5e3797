"""The optimiser of the C-bound paper, for any torch model."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from selfbound.core.methods import arguments


class COCOB(torch.optim.Optimizer):
    """COCOB-Backprop (Orabona and Tommasi 2017), an optimiser without a learning rate.

    Parameters
    ----------
    params : iterable
        The tensors to optimise, or groups of them.
    alpha : float, default=100
        Larger values make the first steps smaller.

    Raises
    ------
    ValueError
        If ``alpha`` is not positive.

    Examples
    --------
    >>> import torch, selfbound.torch as sbt
    >>> x = torch.zeros(1, requires_grad=True)
    >>> optimiser = sbt.COCOB([x])
    >>> for _ in range(200):
    ...     optimiser.zero_grad()
    ...     (x - 3).square().sum().backward()
    ...     optimiser.step()
    >>> round(x.item(), 2)
    3.0
    """

    def __init__(self, params: Iterable[Any], alpha: float = 100.0) -> None:
        super().__init__(params, {"alpha": arguments.checked_positive(alpha, "alpha")})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one step, and return the loss from ``closure`` if one is given."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    state = self.state[parameter]
                    state.update(state or cocob_state(parameter))
                    cocob_step(parameter, parameter.grad.to_dense(), state, group["alpha"])
        return loss


def cocob_state(parameter: Tensor) -> dict[str, Tensor]:
    zeros = {name: torch.zeros_like(parameter) for name in ("absolute_sum", "sum", "reward")}
    largest = max(1e-9, torch.finfo(parameter.dtype).tiny)
    return {
        "start": parameter.detach().clone(),
        "largest": torch.full_like(parameter, largest),
        **zeros,
    }


def cocob_step(parameter: Tensor, gradient: Tensor, state: dict[str, Tensor], alpha: float) -> None:
    """One step of COCOB-Backprop (Orabona and Tommasi 2017), in place."""
    size = gradient.abs()
    largest = state["largest"].clamp_(min=size)
    absolute_sum, total = state["absolute_sum"].add_(size), state["sum"].sub_(gradient)
    reward = state["reward"].addcmul_(state["start"] - parameter, gradient).clamp_(min=0)
    fraction = total / torch.maximum(absolute_sum + largest, alpha * largest)
    torch.addcmul(state["start"], fraction, (largest + reward) / largest, out=parameter)
