"""Mini-batch Adam as Zantedeschi et al. (2021) run it, and their Monte Carlo loss."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from selfbound.core.bounds.values import Array, Bound
from selfbound.core.learners.fit import Fit, Path, few_threads
from selfbound.core.learners.surrogates import DirichletVote, Part, Surrogate, objective
from selfbound.core.votes.rows import ErrorRows

_EPOCHS_WITHOUT_GAIN = 25
_SIGMOID_STEEPNESS = 100.0


def train(
    surrogate: Surrogate,
    parts: Sequence[Part],
    delta: float,
    rng: np.random.Generator,
    start: Array | None = None,
    *,
    epochs: int,
    batch_size: int | None,
    learning_rate: float,
    patience: int | None,
) -> Fit:
    """Return the parameters of the epoch with the lowest mean objective."""
    limits = surrogate.limits(max(part.prior.size for part in parts))
    if start is None:
        start = np.log(2 - rng.uniform(0, 2, sum(part.prior.size for part in parts)))
    parameters = torch.tensor(start).clamp_(*limits).requires_grad_()
    optimiser = torch.optim.Adam([parameters], lr=learning_rate)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.1, patience=epochs if patience is None else patience
    )
    fewest_rows = min(part.rows.n_rows for part in parts)
    n_batches = -(-fewest_rows // (batch_size or fewest_rows))
    current = parameters.detach().numpy()
    best, lowest, best_epoch = current.copy(), np.inf, 0
    path = Path(epochs)
    with few_threads():
        for epoch in range(epochs):
            values = []
            for batch in zip(*(part.rows.batches(n_batches, rng) for part in parts), strict=True):
                batched = [Part(rows, part.prior) for rows, part in zip(batch, parts, strict=True)]
                value, (gradient,) = objective(surrogate, current, batched, delta)
                values.append(value)
                if not path.iterates:
                    path.add(value, current)
                parameters.grad = torch.from_numpy(gradient)
                optimiser.step()
                np.clip(current, *limits, out=current)
            mean = float(np.mean(values))
            path.add(mean, current)
            schedule.step(mean)
            if mean < lowest:
                best, lowest, best_epoch = current.copy(), mean, epoch
            if patience is not None and epoch - best_epoch >= _EPOCHS_WITHOUT_GAIN:
                break
    return Fit(best, None, {"objective": lowest, "epochs": epoch + 1}, iterates=path.iterates)


def smoothed_errors(wrong_mass: Tensor) -> Tensor:
    return torch.sigmoid(_SIGMOID_STEEPNESS * (wrong_mass - 0.5))


@dataclass(frozen=True)
class MonteCarloVote(DirichletVote):
    """Replaces the Beta tail by a sigmoid on reparameterised draws, fresh at each step."""

    samples: int = 10
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def loss(self, alpha: Array, rows: ErrorRows) -> Bound:
        # Voters who share a column need one draw: sums of Dirichlet weights are Dirichlet.
        merged = torch.from_numpy(np.bincount(rows.column, alpha)).requires_grad_()
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(2**63)))
            draws = torch.distributions.Dirichlet(merged).rsample((self.samples,))
            errors = smoothed_errors(draws @ torch.from_numpy(rows.patterns).T)
            loss = errors.mean(dim=0) @ torch.from_numpy(rows.shares)
            (gradient,) = torch.autograd.grad(loss, merged)
        return Bound(loss.item(), (gradient.numpy()[rows.column],))
