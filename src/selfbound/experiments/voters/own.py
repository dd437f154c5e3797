"""A user's own voters, from a scikit-learn classifier or a function, and checks of their votes."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from inspect import signature
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from selfbound.core.methods.arguments import checked_prior
from selfbound.errors import InputError
from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.config.settings import targets_in
from selfbound.experiments.datasets.task import ABSTAIN
from selfbound.experiments.voters.families import Array, Voters

# So many rows are also voted on alone. Rounding may turn a near tie, so a few may differ.
_PROBED_ROWS, _MAY_DIFFER = 20, 2

Share = Annotated[float, Field(gt=0, le=1)]


def estimator(
    X: Array,
    y: Array,
    classes: Array,
    seed: int,
    *,
    estimator: dict[str, Any],
    n_voters: Annotated[int, Field(ge=1)] = 1,
    bootstrap: Share | None = None,
    features: Share = 1.0,
) -> Voters:
    """``bootstrap`` and ``features`` are the shares of rows and of features that a copy draws."""
    from sklearn.base import clone

    members, out_of_bag = [], np.ones((len(y), n_voters), dtype=bool)
    with _seeded(seed):
        template = build(estimator)
    for index in range(n_voters):
        random = np.random.default_rng([seed, index])
        rows = np.arange(len(y))
        if bootstrap is not None:
            rows = random.integers(len(y), size=max(1, round(bootstrap * len(y))))
        out_of_bag[rows, index] = False
        kept = random.permutation(X.shape[1])[: max(1, round(features * X.shape[1]))]
        kept.sort()
        model = clone(template)
        seeds = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
        model.set_params(**{name: int(random.integers(2**31)) for name in seeds})
        with _seeded(int(random.integers(2**31))):
            predict = _fitted(model, X[np.ix_(rows, kept)], y[rows].astype(np.int64))
        members.append(lambda X, predict=predict, kept=kept: predict(X[:, kept]))
    voters = Voters(_from_members(members), None if bootstrap is None else out_of_bag)
    return _checked(voters, estimator["_target_"], X, classes, seed)


def build(settings: dict[str, Any]) -> Any:
    from hydra.utils import instantiate

    for target in targets_in(settings):
        import_function(target)  # Hydra would import it from bytecode that may be stale
    model = instantiate(settings, _convert_="all")
    # YAML has no tuples, so a list becomes one where the parameter's default is one.
    for part in [model, *model.get_params().values()] if hasattr(model, "get_params") else []:
        if hasattr(part, "get_params") and not isinstance(part, type):
            defaults = {n: p.default for n, p in signature(type(part)).parameters.items()}
            for name, value in part.get_params(deep=False).items():
                if isinstance(value, list) and isinstance(defaults.get(name), tuple):
                    part.set_params(**{name: tuple(value)})
    return model


def _fitted(model: Any, X: Array, y: Array) -> Callable[[Array], Any]:
    """A model that refuses the task's labels, as XGBoost does −1, learns their positions.

    The labels come first, since a parameter such as ``class_weight`` may name them.
    """
    try:
        model.fit(X, y)
    except ValueError as refusal:
        labels, positions = np.unique(y, return_inverse=True)
        try:
            model.fit(X, positions)
        except ValueError:
            raise refusal from None
        return lambda rows: labels[np.asarray(model.predict(rows), dtype=np.intp)]
    return model.predict


def from_function(
    function: str, X: Array, y: Array, classes: Array, seed: int, /, **options: Any
) -> Voters:
    grow = import_function(function)
    with _seeded(seed):
        labels = {"classes": classes.astype(np.int64), "random_state": seed}
        grown = grow(X.copy(), y.astype(np.int64), **labels, **options)
    if isinstance(grown, list | tuple) and grown:
        members: list[Any] = [getattr(member, "predict", member) for member in grown]
        grown = _from_members(members) if all(map(callable, members)) else None
    elif hasattr(grown, "predict"):
        grown = _from_members([grown.predict])
    if callable(grown):
        grown = Voters(grown)
    if not isinstance(grown, Voters):
        raise InputError(
            f"{function} must return a list of fitted models, a function from rows to votes, or "
            "a selfbound.experiments.Voters."
        )
    if grown.out_of_bag is not None:
        raise InputError(f"The bags of {function} cannot be checked. Use family: estimator.")
    return _checked(grown, function, X, classes, seed)


def _from_members(members: Sequence[Callable[..., Any]]) -> Callable[[Array], Array]:
    def vote(rows: Array) -> Array:
        columns = [np.asarray(member(rows)) for member in members]
        if shapes := {column.shape for column in columns} - {(len(rows),)}:
            raise InputError(
                f"A voter gave the shape {min(shapes)} for {len(rows)} rows. Give one label a row."
            )
        return np.column_stack(columns)

    return vote


def _checked(voters: Voters, name: str, X: Array, classes: Array, seed: int) -> Voters:
    """Voters whose every answer is checked, and that abstain with the pipeline's marker."""
    if voters.abstain is not None and voters.abstain in classes.tolist():
        raise InputError(f"{name} abstains with {voters.abstain!r}, which is a class. Use another.")

    def ask(rows: Array) -> Array:
        with _seeded(seed):
            return _as_labels(voters.vote(rows.copy()), len(rows), voters.abstain, classes, name)

    n_voters = ask(X[:_PROBED_ROWS]).shape[1]

    def ask_all(rows: Array) -> Array:
        if (votes := ask(rows)).shape[1] != n_voters:
            raise InputError(
                f"{name} gave {n_voters} columns of votes, and then {votes.shape[1]}. Decide on "
                "the voters while growing them."
            )
        return votes

    def vote(rows: Array) -> Array:
        votes, differences = ask_all(rows), np.zeros(n_voters, dtype=int)
        for row in np.random.default_rng(0).permutation(len(rows))[:_PROBED_ROWS]:
            differences += ask_all(rows[[row]])[0] != votes[row]
        if differences.max() > _MAY_DIFFER:
            raise InputError(
                f"Voter {differences.argmax()} of {name} votes differently on a row when it sees "
                "it alone, so it is random or depends on the certifying rows. Fit all scaling "
                "while growing the voters, and predict in evaluation mode."
            )
        return votes

    prior = None if voters.prior is None else checked_prior(voters.prior, None, n_voters)
    abstain = None if voters.abstain is None else ABSTAIN
    return replace(voters, vote=vote, prior=prior, abstain=abstain)


def _as_labels(given: Any, n_rows: int, marker: Any, classes: Array, name: str) -> Array:
    votes = np.asarray(given)
    if votes.ndim != 2 or len(votes) != n_rows or not votes.shape[1]:
        raise InputError(
            f"{name} gave votes of the shape {votes.shape} for {n_rows} rows. Give a row for each "
            "example and a column for each voter."
        )
    labels = np.full(votes.shape, ABSTAIN, dtype=classes.dtype)
    known = np.zeros(votes.shape, dtype=bool)
    if marker is not None:
        known = (votes == marker) | (votes != votes)
    for label in classes.tolist():
        labels[chosen := votes == label] = label
        known |= chosen
    if not known.all():
        raise InputError(
            f"{name} voted {votes[~known].tolist()[0]!r}, but the classes are {classes.tolist()}. "
            "Return labels as they are in y, not scores or positions."
        )
    return labels


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators, for code that ignores its ``random_state``."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
        yield
