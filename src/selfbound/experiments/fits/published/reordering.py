"""A cell of Table 1 again with its voters in other orders, which changes nothing but rounding."""

from typing import Any

import numpy as np

from selfbound.core.api import learn
from selfbound.experiments.fits.published.bounds import with_kl
from selfbound.experiments.voters.votes import Votes


def refit(
    *, votes: Votes, dataset: str, algorithm: str, steps: int, orders: int, delta: float
) -> list[dict[str, Any]]:
    """A row for each order, as `table1_as_published` would have it. Order 0 is the voters' own."""
    rows, n_voters = [], votes.votes.shape[1]
    for order in range(orders):
        columns = np.random.default_rng(order).permutation(n_voters) if order else range(n_voters)
        sample, test = votes.votes[:, columns], votes.test_votes[:, columns]
        vote = learn(sample, votes.y, algorithm, solver="paper", delta=delta, steps=steps)
        assert vote.certificate is not None
        bound = vote.certificate.raw_bound
        if (kl := vote.details.get("previous_kl")) is not None:
            moments = vote.certificate.statistics | {"m": len(votes.y), "delta": delta}
            bound = with_kl(algorithm, moments, kl)["bound"]
        rows.append({"order": order, "test_risk": vote.risk(test, votes.test_y), "bound": bound})
    return rows
