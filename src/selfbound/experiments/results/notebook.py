"""The pipeline's votes, for a notebook or a report. They are made if the cache lacks them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import Configs
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.parsing import parse_data, parse_fit, parse_stored
from selfbound.experiments.config.settings import Tree
from selfbound.experiments.voters.families import Array
from selfbound.experiments.voters.growing import grow_voters
from selfbound.experiments.voters.votes import Votes, read_votes


def load_votes(
    dataset: str,
    voters: str = "trees",
    seed: int = 0,
    *,
    overrides: Sequence[str] = (),
    config_dir: str | os.PathLike[str] | None = None,
) -> Votes:
    """The vote matrices that the pipeline's fits meet, from `results/cache/` in this folder.

    ``.votes`` and ``.y`` are the certifying rows, and ``.test_votes`` and ``.test_y`` the test
    rows. ``overrides`` are words as on the command line, such as ``"voters.n_trees=10"``.
    """
    if isinstance(overrides, str):
        raise InputError(f"overrides is a list of words: write [{overrides!r}].")
    folders = [] if config_dir is None else [Path(config_dir).resolve()]
    use_folders(folders)
    tree = Configs(folders).tree(dataset=dataset, voters=voters, algorithm="auto")
    changes = Overrides(list(overrides))
    for given in changes.apply(tree, ["dataset", "voters", "data", "use"], {}):
        changes.note(given)
    changes.refuse_unused(["the settings of votes"])
    fit = parse_fit({**tree, "seed": seed.item() if isinstance(seed, np.generic) else seed})
    data = parse_data(tree)
    cached = Keys(data).votes(fit)
    cached.load_votes(data)
    # Read anew, so that the caller may change the arrays.
    return read_votes(cached.file.path).cut(fit.use.rows, fit.use.voters)


def votes_of(settings: Tree, data: Any) -> Votes:
    """The votes of a stored record's ``settings``. ``data`` is the run's, or empty."""
    fit, keys = parse_stored(settings), _keys(data)
    cached = keys.votes(fit)
    cached.load_votes(keys.data)
    return read_votes(cached.file.path).cut(fit.use.rows, fit.use.voters)


def votes_on(settings: Tree, data: Any, X: Array) -> Array:
    """Grow a stored record's voters again, and return their votes on any rows."""
    fit, keys = parse_stored(settings), _keys(data)
    voters, _ = grow_voters(fit, keys.votes(fit).load_task(keys.data))
    return voters.vote(np.asarray(X, dtype=np.float32))[:, : fit.use.voters]


def _keys(data: Any) -> Keys:
    return Keys(data or parse_data(Configs([]).base))
