"""Copies of any scikit-learn classifier as voters, each on its own sample of rows and features."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.config.settings import Tree, targets_in
from selfbound.experiments.voters.families import Array, Voters
from selfbound.experiments.voters.foreign import checked, from_members, seeded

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
    with seeded(seed):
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
        with seeded(int(random.integers(2**31))):
            model.fit(X[np.ix_(rows, kept)], y[rows].astype(np.int64))
        members.append(lambda X, model=model, kept=kept: model.predict(X[:, kept]))
    voters = Voters(from_members(members), None if bootstrap is None else out_of_bag)
    return checked(voters, estimator["_target_"], X, classes, seed)


def build(settings: Tree) -> Any:
    from hydra.utils import instantiate

    for target in targets_in(settings):
        import_function(target)  # Hydra would import it from bytecode that may be stale
    return instantiate(settings, _convert_="all")
