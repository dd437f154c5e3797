"""The COCOB update on tensors."""

import torch
from torch import Tensor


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
