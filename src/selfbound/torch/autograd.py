"""The one bridge from the NumPy formulas to torch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from selfbound.core.bounds.values import Bound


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
