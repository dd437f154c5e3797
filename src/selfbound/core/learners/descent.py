"""Gradient descent as Viallard et al. (2021) run it: softmax weights, full batch, COCOB."""

import numpy as np
import torch

from selfbound.core.bounds.values import Array, MomentBound
from selfbound.core.learners.cocob import cocob_state, cocob_step
from selfbound.core.learners.fit import Fit
from selfbound.core.learners.trace import spaced_steps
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
    m = pairs.fewest_single
    errors, joint, log_prior = map(torch.from_numpy, (pairs.errors, pairs.joint, np.log(prior)))
    shift = torch.zeros_like(errors, requires_grad=True)
    state = cocob_state(shift)
    traced = spaced_steps(steps)
    trace, kl = [], 0.0
    with torch.enable_grad():
        for step in range(steps + 1):
            log_weights = torch.log_softmax(log_prior + shift, 0)
            weights = log_weights.exp()
            moments = torch.stack([errors, joint @ weights, log_weights - log_prior]) @ weights
            previous_kl, (r, e, kl) = kl, moments.tolist()
            if step in traced:
                trace.append((step, bound(r, e, kl, m, delta).value, r, e, kl))
            if step < steps:
                slopes = torch.from_numpy(np.array(objective(r, e, kl, m, delta).slopes, float))
                (gradient,) = torch.autograd.grad(moments, shift, slopes)
                cocob_step(shift.detach(), gradient, state, alpha=100.0)
    return Fit(weights.detach().numpy(), None, {"previous_kl": previous_kl}, trace.copy)
