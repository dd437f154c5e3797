"""The one bridge from the NumPy formulas to torch, and the COCOB update on tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from selfbound.bounds.kl import Bound


class _Formula(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, formula: Callable[..., Bound], *inputs: Tensor) -> Tensor:
        numbers = [x.item() if x.ndim == 0 else x.detach().cpu().double().numpy() for x in inputs]
        value, slopes = formula(*numbers)
        ctx.slopes = [x.new_tensor(s) for x, s in zip(inputs, slopes, strict=True)]
        return inputs[0].new_tensor(value)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("selfbound's losses have first derivatives only.")
        return None, *(upstream * slope for slope in ctx.slopes)


def differentiable(formula: Callable[..., Bound], *inputs: Tensor) -> Tensor:
    """Evaluate in float64 a formula that is scalar, or elementwise on inputs of one shape."""
    return _Formula.apply(formula, *inputs)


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
