"""The bounds as functions of an error matrix and weights."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from selfbound.core.bounds import cantelli, cbound, markov
from selfbound.core.bounds import dirichlet as dirichlet_law
from selfbound.core.bounds.barrier import c_bound_objective
from selfbound.core.bounds.kl import kl_lower, kl_upper, upper_limit
from selfbound.core.bounds.values import Array, Bound, MomentBound
from selfbound.core.learners.adam import smoothed_errors
from selfbound.core.limits import MAX_DRAWS
from selfbound.core.methods import arguments
from selfbound.errors import InputError

_LOSS = """{summary}

Parameters
----------
errors : Tensor of shape (n_rows, n_voters)
    1 where a voter is wrong and 0 where it is right, or soft values between.
{weights} : Tensor of shape (n_voters,)
    {meaning}
delta : float, default=0.05
    The chance that the bound fails.
prior : array-like of shape (n_voters,), optional
    As for ``selfbound.learn``; uniform by default.
n_samples : int, optional
    The size of the whole sample, if ``errors`` is a mini-batch.{option}

Returns
-------
Tensor
    A scalar, with the type and the device of ``{weights}``.

Raises
------
ValueError
    If the shapes do not fit, or a value is out of range.

Examples
--------
>>> import torch, selfbound.torch as sbt
>>> {weights} = torch.ones(5, requires_grad=True)
>>> sbt.{name}(torch.eye(5).repeat(400, 1), {weights}).backward()
>>> {weights}.grad.shape
torch.Size([5])
"""
_OPTIONS = {
    "barrier": "bool, default=False\n    Add a log-barrier, which gives a vacuous bound a slope.",
    "draws": "int, default=100\n    The number of voters that are drawn.",
    "samples": "int, default=10\n    The number of draws of the weights.",
    "margin": "float, default=0.05\n    From 0 up to, but not including, 0.5.",
}
_WEIGHTS = {
    "weights": "Not negative. They are scaled to sum to 1.",
    "alpha": "The parameters of the Dirichlet law, all positive.",
}

Loss = TypeVar("Loss", bound=Callable[..., Tensor])


def _documented(loss: Loss) -> Loss:
    """Complete a docstring of one line with what all losses share."""
    _, weights, *_, last = inspect.signature(loss).parameters
    loss.__doc__ = _LOSS.format(
        summary=loss.__doc__,
        name=loss.__name__,
        weights=weights,
        meaning=_WEIGHTS[weights],
        option=f"\n{last} : {_OPTIONS[last]}" if last in _OPTIONS else "",
    )
    return loss


def kl_inverse(q: Tensor, budget: Tensor | float, *, lower: bool = False) -> Tensor:
    """Give the largest p with kl(q‖p) ≤ budget, elementwise and with gradients.

    Parameters
    ----------
    q : Tensor
        Empirical rates, from 0 to 1.
    budget : Tensor or float
        Not negative. It is broadcast with ``q``.
    lower : bool, default=False
        Give the smallest such p.

    Returns
    -------
    Tensor

    Raises
    ------
    ValueError
        If a value is out of range.

    Examples
    --------
    >>> import torch, selfbound.torch as sbt
    >>> round(sbt.kl_inverse(torch.tensor(0.0), 0.1).item(), 4)
    0.0952
    """
    q, budgets = torch.broadcast_tensors(q, torch.as_tensor(budget, dtype=q.dtype, device=q.device))
    if ((q < 0) | (q > 1) | (budgets < 0)).any():
        raise InputError("kl_inverse needs q in [0, 1] and a budget that is not negative.")

    def scalar(q: float, budget: float) -> tuple[float, ...]:
        value, slopes = (kl_lower if lower else kl_upper)(q, budget)
        return value, *slopes

    def formula(q: Array, budget: Array) -> Bound:
        value, *slopes = np.vectorize(scalar, otypes=[float] * 3)(q, budget)
        return Bound(value, tuple(slopes))

    return differentiable(formula, q, budgets)


class _Batch:
    """The arguments that all losses share, checked."""

    def __init__(
        self, errors: Tensor, weights: Tensor, delta: float, prior: Any, n_samples: int | None
    ) -> None:
        if errors.ndim != 2 or not errors.numel() or weights.shape != errors.shape[1:]:
            raise InputError(
                "errors must have the shape (rows, voters) and the weights (voters,); "
                f"got {tuple(errors.shape)} and {tuple(weights.shape)}."
            )
        self.errors = errors.to(weights.dtype)
        # The allowance lets finite differences step over the edge.
        if ((self.errors - 0.5).abs() > 0.5 + 1e-4).any() or weights.min() < -1e-4:
            raise InputError("errors must lie in [0, 1], and no weight may be negative.")
        self.delta = arguments.checked_delta(delta)
        self.m = (
            len(errors) if n_samples is None else arguments.checked_count(n_samples, "n_samples")
        )
        given = torch.ones(len(weights)) if prior is None else torch.as_tensor(prior)
        self.beta = arguments.checked_prior(given.tolist(), None, len(weights))
        self.weights = weights / weights.sum()

    def wrong_mass(self) -> Tensor:
        return (self.errors @ self.weights).clamp(0, 1)

    def kl(self) -> Tensor:
        safe = self.weights.clamp(min=torch.finfo(self.weights.dtype).tiny)
        return self.weights @ (safe.log() - safe.new_tensor(np.log(self.beta / self.beta.sum())))

    def limit(self, loss: Tensor, divergence: Tensor) -> Tensor:
        return differentiable(partial(upper_limit, m=self.m, delta=self.delta), loss, divergence)

    def dirichlet_limit(self, loss: Tensor, alpha: Tensor) -> Tensor:
        if alpha.sum() > dirichlet_law.MAX_CONCENTRATION:
            raise InputError(f"alpha must sum to at most {dirichlet_law.MAX_CONCENTRATION:g}.")
        divergence = differentiable(partial(dirichlet_law.divergence, prior=self.beta), alpha)
        return self.limit(loss, divergence)

    def tail(self, alpha: Tensor, margin: float) -> Tensor:
        def formula(right: Array, wrong: Array) -> Bound:
            masses = right, wrong, margin
            return Bound(dirichlet_law.tail(*masses), dirichlet_law.tail_slopes(*masses))

        return differentiable(formula, (1 - self.errors) @ alpha, self.errors @ alpha).mean()


def _moment_loss(bound: MomentBound, batch: _Batch) -> Tensor:
    mass = batch.wrong_mass()
    moments = mass.mean(), mass.square().mean(), batch.kl()
    return differentiable(lambda r, e, kl: bound(r, e, kl, batch.m, batch.delta), *moments)


def _cantelli_loss(bound: cantelli.CantelliBound, batch: _Batch) -> Tensor:
    rows, weights = len(batch.errors), batch.weights
    if batch.m < 2:
        raise InputError("This bound needs at least two rows.")
    single, t = batch.errors.mean(dim=0), batch.errors.T @ batch.errors / rows
    forms = cantelli.pair_forms(t, single[:, None] + single - 2 * t, rows / max(1, rows - 1))
    statistics = torch.stack([single, *(form @ weights for form in forms)]) @ weights
    sizes = batch.m, batch.m, batch.delta
    return differentiable(lambda s, kl: bound(s, kl, *sizes).bound, statistics, batch.kl())


def _loss(name: str, evaluate: Callable[[_Batch], Tensor]) -> Callable[..., Tensor]:
    def loss(
        errors: Tensor,
        weights: Tensor,
        *,
        delta: float = 0.05,
        prior: Any = None,
        n_samples: int | None = None,
    ) -> Tensor:
        return evaluate(_Batch(errors, weights, delta, prior, n_samples))

    loss.__name__ = loss.__qualname__ = name
    loss.__doc__ = f"The ``{name}`` bound on the error of the weighted vote."
    return _documented(loss)


def _c_bound_loss(name: str, limits: Callable[..., cbound.Limits]) -> Callable[..., Tensor]:
    def loss(
        errors: Tensor,
        weights: Tensor,
        *,
        delta: float = 0.05,
        prior: Any = None,
        n_samples: int | None = None,
        barrier: bool = False,
    ) -> Tensor:
        finish = c_bound_objective if barrier else cbound.c_bound
        batch = _Batch(errors, weights, delta, prior, n_samples)
        return _moment_loss(lambda *moments: finish(limits(*moments)), batch)

    loss.__name__ = loss.__qualname__ = name
    loss.__doc__ = f"The ``{name}`` bound. It is flat where vacuous, unless ``barrier`` is added."
    return _documented(loss)


mcallester = _c_bound_loss("mcallester", cbound.mcallester_limits)
seeger = _c_bound_loss("seeger", cbound.seeger_limits)
lacasse = _loss("lacasse", partial(_moment_loss, cbound.lacasse))
first_order = _loss("first_order", partial(_moment_loss, markov.first_order))
tandem = _loss("tandem", partial(_moment_loss, markov.tandem))
cctnd = _loss("cctnd", partial(_cantelli_loss, cantelli.cctnd))
split_kl = _loss("split_kl", partial(_cantelli_loss, cantelli.split_kl))
ccpbb = _loss("ccpbb", partial(_cantelli_loss, cantelli.ccpbb))


@_documented
def binomial(
    errors: Tensor,
    weights: Tensor,
    *,
    delta: float = 0.05,
    prior: Any = None,
    n_samples: int | None = None,
    draws: int = 100,
) -> Tensor:
    """The binomial bound with ``draws`` voters."""
    batch = _Batch(errors, weights, delta, prior, n_samples)
    arguments.checked_count(draws, "draws", most=MAX_DRAWS)

    def formula(mass: Array) -> Bound:
        losses, slopes = markov.binomial_loss(mass, draws)
        return Bound(losses, (slopes,))

    return 2 * batch.limit(differentiable(formula, batch.wrong_mass()).mean(), draws * batch.kl())


@_documented
def dirichlet(
    errors: Tensor,
    alpha: Tensor,
    *,
    delta: float = 0.05,
    prior: Any = None,
    n_samples: int | None = None,
) -> Tensor:
    """The bound on the stochastic vote whose weights follow Dir(``alpha``)."""
    batch = _Batch(errors, alpha, delta, prior, n_samples)
    return batch.dirichlet_limit(batch.tail(alpha, 0.0), alpha)


@_documented
def dirichlet_mc(
    errors: Tensor,
    alpha: Tensor,
    *,
    delta: float = 0.05,
    prior: Any = None,
    n_samples: int | None = None,
    samples: int = 10,
) -> Tensor:
    """A Monte Carlo estimate of ``dirichlet`` from ``samples`` draws; never itself a bound."""
    batch = _Batch(errors, alpha, delta, prior, n_samples)
    count = arguments.checked_count(samples, "samples", most=MAX_DRAWS)
    draws = torch.distributions.Dirichlet(alpha).rsample((count,))
    return batch.dirichlet_limit(smoothed_errors(draws @ batch.errors.T).mean(), alpha)


@_documented
def dirichlet_margin(
    errors: Tensor,
    alpha: Tensor,
    *,
    delta: float = 0.05,
    prior: Any = None,
    n_samples: int | None = None,
    margin: float = 0.05,
) -> Tensor:
    """The ratio form of the margin bound on the vote ``alpha / alpha.sum()``, at one margin."""
    batch = _Batch(errors, alpha, delta, prior, n_samples)
    (margin,) = arguments.checked_margins(margin)
    floor = differentiable(partial(dirichlet_law.margin_floor, margin=margin), alpha.sum())
    return batch.dirichlet_limit(batch.tail(alpha, margin), alpha) / floor


class _Formula(torch.autograd.Function):
    """The one bridge from the NumPy formulas to torch."""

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
