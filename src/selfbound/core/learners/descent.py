"""Gradient descent as Viallard et al. (2021) run it: softmax weights, full batch, COCOB.

Where the descent has not settled, rounding decides its result. So sums, exponentials and fused
products are torch's, like the authors'. Plain arithmetic rounds alike in NumPy, and costs less.
"""

import numpy as np
import torch

from selfbound.core.bounds.values import Array, MomentBound
from selfbound.core.learners.fit import Fit, spaced_steps
from selfbound.core.votes.pairs import PairRates


def descend(
    objective: MomentBound,
    bound: MomentBound,
    pairs: PairRates,
    prior: Array,
    delta: float,
    steps: int,
) -> Fit:
    """Minimise ``objective`` from the prior, tracing ``bound`` along the way."""
    m, log_prior, traced = pairs.fewest_single, np.log(prior), spaced_steps(steps)
    # The products of its rows with the weights are the Gibbs risk, the joint error and KL.
    terms = np.stack([pairs.errors] * 3)
    joint, by_row = torch.from_numpy(pairs.joint), torch.from_numpy(terms)
    joint_transposed, by_column = joint.T, by_row.T
    optimiser, trace, kl = _Cocob(prior.size), [], 0.0
    with torch.enable_grad():
        for step in range(steps + 1):
            scores = torch.from_numpy(log_prior + optimiser.shift).requires_grad_()
            log_softmax = torch.log_softmax(scores, 0)
            log_weights = log_softmax.detach()
            weights = log_weights.exp().numpy()
            terms[1], terms[2] = _product(joint, weights), log_weights.numpy() - log_prior
            previous_kl, (r, e, kl) = kl, _product(by_row, weights).tolist()
            if step in traced:
                trace.append((step, bound(r, e, kl, m, delta).value, r, e, kl))
            if step < steps:
                slopes = np.array(objective(r, e, kl, m, delta).slopes, float)
                # The chain rule as far as the softmax, by hand: autograd takes twice as long.
                by_weight = _product(by_column, slopes)
                by_weight += _product(joint_transposed, slopes[1] * weights)
                by_log_weight = torch.from_numpy(by_weight * weights + slopes[2] * weights)
                optimiser.step(*torch.autograd.grad(log_softmax, scores, by_log_weight))
    return Fit(weights, None, {"previous_kl": previous_kl}, trace.copy)


def _product(matrix: torch.Tensor, vector: Array) -> Array:
    return matrix.mv(torch.from_numpy(vector)).numpy()


class _Cocob:
    """`cocob.cocob_step` with α = 100 from a start at 0, to the last bit."""

    def __init__(self, size: int) -> None:
        self.shift, self._sum, self._absolute_sum, self._reward = np.zeros((4, size))
        self._largest, self._same_reward = np.full(size, 1e-9), torch.from_numpy(self._reward)

    def step(self, gradient: torch.Tensor) -> None:
        self._same_reward.addcmul_(torch.from_numpy(-self.shift), gradient)
        reward, slope = np.maximum(self._reward, 0, out=self._reward), gradient.numpy()
        size = np.abs(slope)
        largest = np.maximum(self._largest, size, out=self._largest)
        self._absolute_sum += size
        self._sum -= slope
        fraction = self._sum / np.maximum(self._absolute_sum + largest, 100 * largest)
        self.shift = fraction * ((largest + reward) / largest)
