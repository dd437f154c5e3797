"""Weights that depend on the input: a copy of each voter for each region, silent outside it."""

import numpy as np

from selfbound.core.limits import require_memory
from selfbound.experiments.datasets.task import ABSTAIN
from selfbound.experiments.voters.families import Array, Voters


def specialists(voters: Voters, X: Array, y: Array, seed: int, regions: int) -> Voters:
    """The regions are the leaves of a tree. It has fewer than ``regions`` if all are pure."""
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_leaf_nodes=regions, random_state=seed).fit(X, y)
    leaves = np.unique(tree.apply(X))

    def vote(rows: Array) -> Array:
        shared = voters.vote(rows)
        work = f"The votes of {len(leaves) * shared.shape[1]:,} specialists"
        require_memory(3 * len(leaves) * shared.nbytes, work, "Lower voters.regions.")
        votes = np.full((len(rows), len(leaves), shared.shape[1]), ABSTAIN, dtype=shared.dtype)
        votes[np.arange(len(rows)), np.searchsorted(leaves, tree.apply(rows))] = shared
        return votes.reshape(len(rows), -1)

    prior = None if voters.prior is None else np.tile(voters.prior, len(leaves))
    return Voters(vote, prior=prior, abstain=ABSTAIN)
