"""Choose a few voters, repeats allowed, for an unweighted vote: greedy additions and swaps."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from selfbound.core.bounds.counting import sparse
from selfbound.core.bounds.values import Array
from selfbound.core.learners.fit import Fit, Iterate, entries, few_threads
from selfbound.core.votes.answers import AnswerRows
from selfbound.core.votes.rows import ErrorRows

# Sizes tried past the best one before giving up.
_PATIENCE = 5
_MAX_SWAPS = 12
_SEARCHED_ROWS = 40_000
_SEARCHED_ANSWERS = 2_000_000
# Slopes of the logistic losses, per voter of lead, that guide the search between error counts.
_STEEPNESS = (1.0, 3.0)

Loss = Callable[[Array], Array]


class _Errors:
    """A member's ``marks`` are 1 where it is wrong. The wrong side leads by their sum − size/2."""

    def __init__(self, rows: ErrorRows) -> None:
        self._wrong, self._shares = rows.patterns.astype(np.float32), rows.shares.astype(np.float32)

    def marks(self, members: list[int]) -> Array:
        return self._wrong[:, members]

    def errs(self, members: list[int]) -> Array:
        return self.marks(members).sum(axis=1) > len(members) / 2

    def best_alone(self) -> int:
        return int((self._shares @ self._wrong).argmin())

    def costs(self, others: Array, size: int, loss: Loss) -> Array:
        """The loss with each voter as the last of ``size`` members, up to a constant.

        ``others`` is the sum of the other members' marks, or a column of them for each case.
        """
        rises = np.diff(loss(np.arange(size + 1) - size / 2)).astype(np.float32)
        return (self._shares * rises[others.astype(np.intp)].T) @ self._wrong


class _Answers:
    """As ``_Errors``, with marks of ½ for a wrong answer, −½ for a right one and 0 for none."""

    def __init__(self, rows: AnswerRows) -> None:
        self._wrong, self._right = (
            m.tocsc().astype(np.float32) for m in (rows.patterns, rows.right)
        )
        self._shares = rows.shares.astype(np.float32)
        self._handicap = np.where(rows.wins_ties, -0.25, 0.25)

    def marks(self, members: list[int]) -> Array:
        return (self._wrong[:, members] - self._right[:, members]).toarray() / 2

    def errs(self, members: list[int]) -> Array:
        return self.marks(members).sum(axis=1) + self._handicap > 0

    def best_alone(self) -> int:
        return int(self.costs(np.zeros(len(self._shares)), 1, lambda lead: lead > 0).argmin())

    def costs(self, others: Array, size: int, loss: Loss) -> Array:
        # Leads are multiples of ¼, so the loss is looked up.
        table = loss(np.arange(-2 * size - 1, 2 * size + 2) / 4).astype(np.float32)
        place = np.rint(4 * (others.T + self._handicap)).astype(np.intp) + 2 * size + 1
        silent, wrong, right = (self._shares * table[place + mark] for mark in (0, 2, -2))
        answers = (wrong - silent) @ self._wrong + (right - silent) @ self._right
        return answers + silent.sum(axis=-1, keepdims=True)


def choose(rows: ErrorRows, delta: float, max_size: int = 99) -> Fit:
    """The weights are counts. The search takes a vote as wrong when most of its voters are."""
    table, n_voters, m = rows.for_training.thinned(_SEARCHED_ROWS), len(rows.column), rows.n_rows
    if isinstance(table, AnswerRows):
        table = table.with_at_most(_SEARCHED_ANSWERS)
    ballots = _Answers(table) if isinstance(table, AnswerRows) else _Errors(table)
    best, lowest = [0], np.inf
    _, first_voter = np.unique(rows.column, return_index=True)
    iterates: list[Iterate] = []

    def counts(members: list[int]) -> Array:
        return np.bincount(first_voter[members], minlength=n_voters).astype(float)

    with few_threads():
        for steepness in _STEEPNESS:
            own_lowest, stale = np.inf, 0
            for members in islice(_grow(ballots, steepness), (max_size + 1) // 2):
                wrong = ballots.errs(members)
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


def _grow(ballots: _Errors | _Answers, steepness: float) -> Iterator[list[int]]:
    """Yield a vote of each odd size."""

    def logistic(lead: Array) -> Array:
        return np.logaddexp(0, steepness * lead)

    def nearly_counting(lead: Array) -> Array:
        return (lead > 0) + 0.01 * np.tanh(lead / 2)

    members = [ballots.best_alone()]
    yield members
    while True:
        for _ in range(2):
            others = ballots.marks(members).sum(axis=1)
            members = [*members, int(ballots.costs(others, len(members) + 1, logistic).argmin())]
        members = _swap(ballots, members, logistic)
        yield _swap(ballots, members, nearly_counting)


def _swap(ballots: _Errors | _Answers, members: list[int], loss: Loss) -> list[int]:
    """Make the best exchange of one member for one voter, until none lowers the loss."""
    members, size = list(members), len(members)
    for _ in range(_MAX_SWAPS):
        own = ballots.marks(members)
        costs = ballots.costs(own.sum(axis=1, keepdims=True) - own, size, loss)
        changes = costs - costs[np.arange(size), members][:, None]
        place, voter = np.unravel_index(changes.argmin(), changes.shape)
        if changes[place, voter] >= -1e-5 * abs(costs[place, members[place]]):
            break
        members[place] = int(voter)
    return members
