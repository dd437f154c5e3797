"""Choose a few voters, repeats allowed, for an unweighted vote: greedy additions and swaps."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from selfbound.bounds.counting import sparse
from selfbound.bounds.values import Array
from selfbound.learners.fit import Fit, few_threads
from selfbound.learners.trace import Iterate, entries
from selfbound.votes.rows import ErrorRows

# Sizes tried past the best one before giving up.
_PATIENCE = 5
_MAX_SWAPS = 12
_SEARCHED_ROWS = 40_000
# Slopes of the logistic losses, per voter of lead, that guide the search between error counts.
_STEEPNESS = (1.0, 3.0)

Loss = Callable[[Array], Array]


def choose(rows: ErrorRows, delta: float, max_size: int = 99) -> Fit:
    """The weights are counts. The search takes a vote as wrong when most of its voters are."""
    table, n_voters, m = rows.for_training.thinned(_SEARCHED_ROWS), len(rows.column), rows.n_rows
    patterns, shares = table.patterns.astype(np.float32), table.shares.astype(np.float32)
    best, lowest = [0], np.inf
    _, first_voter = np.unique(rows.column, return_index=True)
    iterates: list[Iterate] = []

    def counts(members: list[int]) -> Array:
        return np.bincount(first_voter[members], minlength=n_voters).astype(float)

    with few_threads():
        for steepness in _STEEPNESS:
            own_lowest, stale = np.inf, 0
            for members in islice(_grow(patterns, shares, steepness), (max_size + 1) // 2):
                wrong = patterns[:, members].sum(axis=1) > len(members) / 2
                value = sparse(round(m * table.shares @ wrong), len(members), n_voters, m, delta)
                own_lowest, stale = min(own_lowest, value), 0 if value < own_lowest else stale + 1
                if value < lowest:
                    best, lowest = members, value
                    iterates.append(Iterate(len(iterates), value, counts(members) / len(members)))
                if stale >= _PATIENCE or sparse(0, len(members) + 2, n_voters, m, delta) >= lowest:
                    break
    uniform = np.full(n_voters, 1 / n_voters)
    trace = partial(entries, iterates, lambda weights: rows.moments(weights, uniform))
    return Fit(counts(best), None, {}, trace)


def _grow(patterns: Array, shares: Array, steepness: float) -> Iterator[list[int]]:
    """Yield a vote of each odd size."""

    def logistic(lead: Array) -> Array:
        return np.logaddexp(0, steepness * lead)

    def nearly_counting(lead: Array) -> Array:
        return (lead > 0) + 0.01 * np.tanh(lead / 2)

    members = [int((shares @ patterns).argmin())]
    yield members
    while True:
        for _ in range(2):
            size = len(members) + 1
            rises = np.diff(logistic(np.arange(size + 1) - size / 2)).astype(np.float32)
            wrong = patterns[:, members].sum(axis=1).astype(int)
            members = [*members, int(((shares * rises[wrong]) @ patterns).argmin())]
        members = _swap(patterns, shares, members, logistic)
        yield _swap(patterns, shares, members, nearly_counting)


def _swap(patterns: Array, shares: Array, members: list[int], loss: Loss) -> list[int]:
    """Make the best exchange of one member for one voter, until none lowers the loss."""
    members, size = list(members), len(members)
    rises = np.diff(loss(np.arange(size + 1) - size / 2)).astype(np.float32)
    for _ in range(_MAX_SWAPS):
        own = patterns[:, members]
        others = (own.sum(axis=1, keepdims=True) - own).astype(np.intp)
        costs = (shares[:, None] * rises[others]).T @ patterns
        changes = costs - costs[np.arange(size), members][:, None]
        place, voter = np.unravel_index(changes.argmin(), changes.shape)
        if changes[place, voter] >= -1e-5 * costs[place, members[place]]:
            break
        members[place] = int(voter)
    return members
