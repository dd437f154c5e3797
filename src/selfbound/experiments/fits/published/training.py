"""Training as the papers on stochastic votes ran it, with their losses and their optimisers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import betainc, betaln, xlog1py, xlogy

from selfbound.core.bounds.values import Array, Bound
from selfbound.core.learners.adam import smoothed_errors
from selfbound.core.learners.fit import few_threads
from selfbound.core.learners.surrogates import DirichletVote, Part, Surrogate, Terms, objective
from selfbound.core.votes.rows import ErrorRows
from selfbound.torch.cocob import cocob_state, cocob_step

_ADAM_RATE = 0.1


def loss_without_tie(wrong_mass: Array, draws: int) -> tuple[Array, Array]:
    """The chance that more than half of the drawn voters err, and its slope."""
    needed = draws // 2 + 1
    spare = draws - needed + 1
    log_density = xlogy(needed - 1, wrong_mass) + xlog1py(spare - 1, -wrong_mass)
    return betainc(needed, spare, wrong_mass), np.exp(log_density - betaln(needed, spare))


@dataclass(frozen=True, kw_only=True)
class SampledVote(DirichletVote):
    """The Monte Carlo loss with a draw for each voter.

    The library draws once for all voters who err alike. That has the same mean and less noise,
    and the published results depend on the noise.
    """

    samples: int
    rng: np.random.Generator

    def loss(self, alpha: Array, rows: ErrorRows) -> Bound:
        parameters = torch.from_numpy(alpha).requires_grad_()
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(2**63)))
            law = torch.distributions.Dirichlet(parameters, validate_args=False)
            draws = law.rsample((self.samples,))
            merged = draws.new_zeros(self.samples, rows.patterns.shape[1])
            merged = merged.index_add(1, torch.from_numpy(rows.column), draws)
            errors = smoothed_errors(merged @ torch.from_numpy(rows.patterns).T)
            loss = errors.mean(dim=0) @ torch.from_numpy(rows.shares)
            (gradient,) = torch.autograd.grad(loss, parameters)
        return Bound(loss.item(), (gradient.numpy(),))


@dataclass(frozen=True)
class LostGradient:
    """A surrogate whose divergence counts in the value, but not in the gradient."""

    surrogate: Surrogate

    def terms(self, parameters: Array, part: Part) -> Terms:
        terms = self.surrogate.terms(parameters, part)
        return terms._replace(divergence=Bound(terms.divergence.value, (0.0,)))

    def limits(self, n_voters: int) -> tuple[float, float]:
        return self.surrogate.limits(n_voters)


def adam(
    surrogate: Surrogate,
    judge: Surrogate,
    parts: Sequence[Part],
    delta: float,
    rng: np.random.Generator,
    epochs: int,
    batch_size: int | None,
) -> Array:
    """The parameters of the epoch that ``judge`` rates best on the whole sample.

    Unlike the library's Adam it leaves the last batch short, which can make that one very noisy.
    """
    limits = surrogate.limits(parts[0].prior.size)
    start = np.log(2 - rng.uniform(0, 2, sum(part.prior.size for part in parts)))
    parameters = torch.from_numpy(start)
    optimiser = torch.optim.Adam([parameters], lr=_ADAM_RATE)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.1, patience=2)
    # The halves fill one batch together.
    size = batch_size and max(1, batch_size // len(parts))
    best, lowest, best_epoch = start.copy(), np.inf, 0
    with few_threads():
        for epoch in range(epochs):
            for batch in _batches(parts, size, rng):
                _, (gradient,) = objective(surrogate, parameters.numpy(), batch, delta)
                parameters.grad = torch.from_numpy(gradient)
                optimiser.step()
                parameters.clamp_(*limits)
            value = objective(judge, parameters.numpy(), parts, delta).value
            schedule.step(value)
            if value < lowest:
                best, lowest, best_epoch = parameters.numpy().copy(), value, epoch
            if epoch - best_epoch >= epochs / 4:
                break
    return best


def cocob(
    surrogate: Surrogate,
    parts: Sequence[Part],
    delta: float,
    rng: np.random.Generator,
    epochs: int,
    batch_size: int | None,
) -> Array:
    """The parameters after the last step, from the prior and with the same batches each epoch."""
    limits = surrogate.limits(parts[0].prior.size)
    parameters = torch.from_numpy(np.log(np.concatenate([part.prior for part in parts])))
    state, batches = cocob_state(parameters), list(_batches(parts, batch_size, rng))
    with few_threads():
        for batch in batches * epochs:
            _, (gradient,) = objective(surrogate, parameters.numpy(), batch, delta)
            cocob_step(parameters, torch.from_numpy(gradient), state, alpha=100.0)
            parameters.clamp_(*limits)
    return parameters.numpy()


def _batches(
    parts: Sequence[Part], size: int | None, rng: np.random.Generator
) -> Iterator[Sequence[Part]]:
    """The shuffled rows of each part, ``size`` at a time. A batch stands for its whole part."""

    def of(part: Part, size: int) -> Iterator[Part]:
        rows = part.rows
        repeats = np.rint(rows.shares * rows.n_rows).astype(int)
        order = rng.permutation(np.repeat(np.arange(len(repeats)), repeats))
        for chosen in np.split(order, range(size, len(order), size)):
            kept, counts = np.unique(chosen, return_counts=True)
            batch = replace(rows, patterns=rows.patterns[kept], shares=counts / len(chosen))
            yield Part(batch, part.prior)

    if size is None:
        return iter([parts])
    return zip(*(of(part, size) for part in parts), strict=False)
