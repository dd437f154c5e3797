"""From a matrix of votes to weights and certificates."""

from typing import Any

from selfbound.core.certificate import Certificate
from selfbound.core.methods import drafting
from selfbound.core.vote import Vote
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.names import row_index
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError


def learn(
    votes: Any,
    y: Any = None,
    algorithm: str = "auto",
    *,
    delta: float = 0.05,
    solver: str = "auto",
    random_state: Any = None,
    prior: Any = None,
    classes: Any = None,
    oob_mask: Any = None,
    abstain: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    positive: Any = None,
    **options: Any,
) -> Vote:
    """Learn the weights of a majority vote, and certify it on the same rows.

    ``votes`` has a row for each example, a column for each voter, and a label in each cell. It may
    be an array, a DataFrame, a memory map, or an iterator of chunks (of ``(votes, y)`` pairs if
    ``y`` is None). The voters must not have been trained on these rows, except where ``oob_mask``
    is False. With ``abstain``, a cell that holds that marker, or nothing, is no vote. ``groups``,
    ``time``, ``by`` and ``positive`` are as for ``SelfBoundingClassifier``. ``options`` are the
    algorithm's own.

    >>> import numpy as np, selfbound as sb
    >>> votes = np.random.default_rng(0).random((2000, 9)) < 0.8
    >>> vote = sb.learn(votes, np.ones(2000, dtype=bool), "tandem")
    >>> round(vote.certificate.bound, 2)
    0.32
    """
    sample = _sample(votes, y, classes, oob_mask, abstain)
    return drafting.learn(
        sample,
        algorithm,
        delta=delta,
        solver=solver,
        random_state=random_state,
        prior=prior,
        metadata=_metadata(sample, row_index(votes), groups, time, by),
        positive=positive,
        **options,
    ).issue()


def certify(
    votes: Any,
    y: Any = None,
    weights: Any = None,
    *,
    method: str = "auto",
    delta: float = 0.05,
    prior: Any = None,
    classes: Any = None,
    oob_mask: Any = None,
    abstain: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    positive: Any = None,
    **options: Any,
) -> Certificate:
    """Certify the majority vote with the given weights, which may depend on these rows.

    ``weights`` are uniform if None, and are scaled to sum to 1; for ``dirichlet`` they are the
    parameters of the Dirichlet law. The other arguments are as for ``learn``.

    >>> import numpy as np, selfbound as sb
    >>> round(sb.certify(np.zeros((100, 3)), np.zeros(100)).bound, 4)
    0.0295
    """
    sample = _sample(votes, y, classes, oob_mask, abstain)
    metadata = _metadata(sample, row_index(votes), groups, time, by)
    return drafting.certify(
        sample,
        weights,
        method=method,
        delta=delta,
        prior=prior,
        metadata=metadata,
        positive=positive,
        **options,
    ).issue()


def learn_halves(
    first: tuple[Any, Any],
    second: tuple[Any, Any],
    algorithm: str = "tandem",
    *,
    delta: float = 0.05,
    solver: str = "auto",
    random_state: Any = None,
    classes: Any = None,
    **options: Any,
) -> Vote:
    """Learn on two halves of a sample, so that every row both trains voters and certifies.

    Each half is a pair ``(votes, y)`` in which the voters were trained on the *other* half. The
    vote predicts from the voters of ``first`` followed by those of ``second``.
    """
    if not all(isinstance(half, tuple | list) and len(half) == 2 for half in (first, second)):
        raise InputError("Give each half as a pair (votes, y).")
    samples = [_sample(votes, y, classes) for votes, y in (first, second)]
    return drafting.learn_halves(
        samples, algorithm, delta=delta, solver=solver, random_state=random_state, **options
    ).issue()


def _metadata(sample: Sample, index: Any, *given: Any) -> Metadata | None:
    # Counting the rows would hold a stream of them in memory.
    if all(column is None for column in given):
        return None
    return Metadata.read(sample.n_rows, *given, index=index)


def _sample(votes: Any, y: Any, classes: Any, oob_mask: Any = None, abstain: Any = None) -> Sample:
    # The pipeline passes a Sample, so that methods share its statistics.
    if isinstance(votes, Sample):
        return votes
    return Sample(votes, y, classes, oob_mask, abstain=abstain)
