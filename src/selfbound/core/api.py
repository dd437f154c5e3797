"""From a matrix of votes to weights and certificates."""

from typing import Any

from selfbound.core.certificate import Certificate
from selfbound.core.methods import drafting
from selfbound.core.vote import Vote
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError


def learn(
    votes: Any,
    y: Any = None,
    algorithm: str = "auto",
    *,
    solver: str = "auto",
    random_state: Any = None,
    delta: float = 0.05,
    prior: Any = None,
    classes: Any = None,
    oob_mask: Any = None,
    abstain: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    by_values: Any = None,
    positive: Any = None,
    against: Any = None,
    unlabelled: Any = None,
    assume_independent: bool = False,
    **options: Any,
) -> Vote:
    """Learn the weights of a majority vote, and certify it on the same rows.

    The rows must be independent draws from the source of the cases to come, and must not have
    trained the voters, except where ``oob_mask`` is False.

    Parameters
    ----------
    votes : array-like, table or iterator of chunks
        A row for each example, a column for each voter, and a label in each cell: an array, a
        memory map, or a pandas, polars or Arrow table, whose columns name the voters.
    y : array-like of shape (n_rows,)
        The true labels. Leave it out if the iterator yields ``(votes, y)`` pairs.
    algorithm : str, default="auto"
        The bound to minimise. ``"auto"`` shares ``delta`` among equal weights and three learners,
        and keeps the lowest certificate. With ``unlabelled``, the candidates are equal weights,
        ``"stacked"``, and a Dawid–Skene model that is fitted on those rows alone.
    solver : str, default="auto"
        One of the algorithm's solvers; ``"paper"`` is the published protocol.
    random_state : int or Generator, optional
        Seeds a split or a draw. None takes fresh entropy, and the certificate records the seed.
    delta : float, default=0.05
        The chance that the certificate fails.
    prior : array-like of shape (n_voters,), optional
        Positive weights that were chosen without these rows. For the Dirichlet methods it is the
        prior's parameters, and is not rescaled.
    classes : list, optional
        Every label that can occur. The first in sorted order takes the rows on which all voters
        abstain. Without the list, ``"auto"`` sets a few rows aside to name that class, and most
        other algorithms count such rows as errors.
    oob_mask : array-like of bool, shape (n_rows, n_voters), optional
        True where the row did not train the voter.
    abstain : str or number, optional
        The marker of no answer. Missing cells then abstain too; if only they do, give ``""``.
    groups : array-like of shape (n_rows,), optional
        Each row's subject. Only the subjects need be independent, and each counts once.
    time : array-like of shape (n_rows,), optional
        When each row was recorded. The certificate names the period.
    by : array-like, DataFrame or dict, optional
        Each column repeats the claims for each of its values.
    by_values : dict, optional
        With ``groups``: for columns of ``by``, the values that they can take, listed beforehand.
    positive : label, optional
        Also certify the sensitivity, specificity and precision for this class.
    against : array-like of shape (n_rows,), optional
        Another model's predictions. Adds a bound on the difference between the two errors.
    unlabelled : array-like, table or iterator of chunks, optional
        The votes on further rows, of which the labelled ones are a random sample. The certificate
        is withheld if they plainly are not. With ``abstain=0`` it may be a SciPy sparse array.
    assume_independent : bool, default=False
        State that the rows, or subjects, are independent draws, whatever signs the data shows.
        The certificate records the statement, and the sign that it overrode.
    **options
        The algorithm's own. One that the solver would ignore is refused.

    Returns
    -------
    Vote
        With its ``weights``, ``predict`` and ``certificate``.

    Raises
    ------
    NoCertificate
        If the errors of successive rows or subjects are correlated, or the labelled rows plainly
        differ from the unlabelled ones.
    ValueError
        If an argument is bad, or the algorithm cannot cover what was asked.

    Examples
    --------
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
        metadata=_metadata(sample, votes, y, groups, time, by, by_values, against),
        positive=positive,
        unlabelled=unlabelled,
        assume_independent=assume_independent,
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
    by_values: Any = None,
    positive: Any = None,
    against: Any = None,
    unlabelled: Any = None,
    assume_independent: bool = False,
    **options: Any,
) -> Certificate:
    """Certify the majority vote with the given weights, which may depend on these rows.

    Parameters
    ----------
    votes, y
        As for ``learn``.
    weights : array-like, Series or dict, optional
        One for each voter, scaled to sum to 1; equal if None. For ``"dirichlet"`` they are the
        parameters of the Dirichlet law.
    method : str, default="auto"
        The bound. ``"auto"`` is the hold-out bound for equal or fixed weights, and else the lowest
        of four bounds that share ``delta``.
    delta, prior, classes, oob_mask, abstain
        As for ``learn``.
    groups, time, by, by_values, positive, against, unlabelled, assume_independent
        As for ``learn``.
    **options
        The method's own. ``weights_fixed=True`` states that the weights were fixed before these
        rows were seen, which allows the tighter hold-out bound and further claims.

    Returns
    -------
    Certificate

    Raises
    ------
    NoCertificate
        As for ``learn``.
    ValueError
        If an argument is bad, or the method cannot cover what was asked.

    Examples
    --------
    >>> import numpy as np, selfbound as sb
    >>> round(sb.certify(np.zeros((100, 3)), np.zeros(100)).bound, 4)
    0.0295
    """
    sample = _sample(votes, y, classes, oob_mask, abstain)
    return drafting.certify(
        sample,
        weights,
        method=method,
        delta=delta,
        prior=prior,
        metadata=_metadata(sample, votes, y, groups, time, by, by_values, against),
        positive=positive,
        unlabelled=unlabelled,
        assume_independent=assume_independent,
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

    Parameters
    ----------
    first, second : tuple
        Each is a pair ``(votes, y)`` in which the voters were trained on the *other* half.
    algorithm : str, default="tandem"
        ``"first_order"`` and ``"tandem"`` cover the merged vote. ``"binomial"``, ``"dirichlet"``,
        ``"dirichlet_mc"`` and ``"dirichlet_margin"`` cover a random choice of half.
    delta, solver, random_state, classes, **options
        As for ``learn``.

    Returns
    -------
    Vote
        It predicts from the voters of ``first``, followed by those of ``second``.

    Raises
    ------
    ValueError
        If an argument is bad, or the algorithm cannot cover two halves.

    Examples
    --------
    >>> import numpy as np, selfbound as sb
    >>> votes, y = np.random.default_rng(0).random((2, 1000, 5)) < 0.9, np.ones(1000, bool)
    >>> vote = sb.learn_halves((votes[0], y), (votes[1], y))
    >>> vote.weights.shape, vote.certificate.n_samples
    ((10,), 2000)
    """
    if not all(isinstance(half, tuple | list) and len(half) == 2 for half in (first, second)):
        raise InputError("Give each half as a pair (votes, y).")
    samples = [_sample(votes, y, classes) for votes, y in (first, second)]
    return drafting.learn_halves(
        samples, algorithm, delta=delta, solver=solver, random_state=random_state, **options
    ).issue()


def _metadata(
    sample: Sample,
    votes: Any,
    y: Any,
    groups: Any,
    time: Any,
    by: Any,
    by_values: Any,
    against: Any,
) -> Metadata | None:
    # Counting the rows would hold a stream of them in memory.
    if all(given is None for given in (groups, time, by, by_values, against)):
        return None
    index = row_index(y) if row_index(votes) is None else row_index(votes)
    require_same_order(index, row_index(against), "the table", "against")
    metadata = Metadata.read(sample.n_rows, groups, time, by, index=index, by_values=by_values)
    return metadata.comparing(against)


def _sample(votes: Any, y: Any, classes: Any, oob_mask: Any = None, abstain: Any = None) -> Sample:
    # The pipeline passes a Sample, so that methods share its statistics.
    if isinstance(votes, Sample):
        return votes
    return Sample(votes, y, classes, oob_mask, abstain=abstain, ask=True)
