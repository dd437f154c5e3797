"""CB-Boost (Bauvin et al. 2020): greedy steps on the empirical C-bound."""

import numpy as np

from selfbound.core.learners.fit import Fit, Path
from selfbound.core.votes.pairs import PairRates


def boost(pairs: PairRates, steps: int) -> Fit:
    """Weights on the voters and their negations, after at most ``steps`` choices of a voter.

    It knows no bound, so its iterates have none.
    """
    own_margins, products = pairs.signed()
    n_voters = len(own_margins)
    margins = np.concatenate([own_margins, -own_margins])
    weights, overlaps = np.zeros_like(margins), np.zeros_like(margins)
    chosen, amount = int(margins.argmax()), 1.0
    path = Path(steps)
    for _ in range(steps):
        weights[chosen] += amount
        path.add(np.nan, weights / weights.sum())
        row = products[chosen % n_voters] * (amount if chosen < n_voters else -amount)
        overlaps += np.concatenate([row, -row])
        first, second = margins @ weights, overlaps @ weights
        slack = first - margins * overlaps
        with np.errstate(divide="ignore", invalid="ignore"):
            amounts = (margins * second - first * overlaps) / slack
            gains = (first + amounts * margins) ** 2 / (
                second + 2 * amounts * overlaps + amounts**2
            )
        eligible = (margins > 0) & (slack > 1e-12 * first) & (amounts >= 0) & np.isfinite(gains)
        if not eligible.any():
            return Fit(weights / weights.sum(), True, {}, iterates=path.iterates)
        chosen = int(np.where(eligible, gains, -np.inf).argmax())
        amount = float(amounts[chosen])
    return Fit(weights / weights.sum(), None, {}, iterates=path.iterates)
