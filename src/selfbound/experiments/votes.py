"""From a task to its vote matrices: which rows grow the voters, and which carry the bound."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.cache import cached, stable_seed
from selfbound.experiments.datasets.loading import load_task
from selfbound.experiments.datasets.task import Task
from selfbound.experiments.families import FAMILIES, Array, Voters
from selfbound.experiments.settings import Settings, cache_file, family_keys, task_key, votes_key
from selfbound.files import replacing


@dataclass(frozen=True, eq=False)
class Votes:
    votes: Array  # on the bound sample
    y: Array
    test_votes: Array
    test_y: Array
    classes: Array
    oob_mask: Array | None
    first_half: int | None  # the first half of the voters has not seen this many leading rows
    protocol: str  # why no bound on these votes is a certificate; empty if one can be
    columns: dict[str, Any]  # what results.csv says about the task and the growing

    def cut(self, rows: int | None, voters: int | None) -> "Votes":
        """The first ``rows`` of the bound sample and the first ``voters``; None keeps all."""
        if rows is None and voters is None:
            return self
        if self.first_half is not None:
            raise InputError("`use` cannot cut two halves. Set voters.n_trees instead.")
        if voters is not None and voters > self.votes.shape[1]:
            raise InputError(f"use.voters is {voters}, but only {self.votes.shape[1]} were grown.")
        return replace(
            self,
            votes=self.votes[:rows, :voters],
            y=self.y[:rows],
            test_votes=self.test_votes[:, :voters],
            oob_mask=None if self.oob_mask is None else self.oob_mask[:rows, :voters],
        )


def prepared_task(settings: Settings, data: Settings) -> Task:
    """Only seed 0 is kept on disk: a split is quick to make, and MNIST is large."""
    make = partial(load_task, settings["dataset"], settings["seed"], data)
    if settings["seed"] != 0:
        return make()
    return cached(task_file(settings, data), Task.load, make, Task.save)


def load_votes(settings: Settings, data: Settings) -> Votes:
    """The votes that a fit with these settings meets, grown unless the cache holds them."""
    return cached(votes_file(settings, data), _read, lambda: _make(settings, data), _write)


def votes_on(settings: Settings, data: Settings, X: Array) -> Array:
    """Grow a fit's voters again, and return their votes on any rows."""
    voters, _ = _grow(settings, prepared_task(settings, data))
    return voters.vote(np.asarray(X, dtype=np.float32))[:, : settings["use"]["voters"]]


def task_file(settings: Settings, data: Settings) -> Path:
    return cache_file(data, "prepare", f"{task_key(settings)}.npz")


def votes_file(settings: Settings, data: Settings) -> Path:
    return cache_file(data, "grow", f"{votes_key(settings)}.npz")


def _make(settings: Settings, data: Settings) -> Votes:
    task = prepared_task(settings, data)
    start = time.perf_counter()
    voters, sample = _grow(settings, task)
    split, protocol = settings["voters"]["split"], ""
    if split == "same_rows":
        protocol = "the voters were made from the rows that carry the bound"
    if balanced_rows := settings["algorithm"]["balanced_rows"]:
        protocol = f"{balanced_rows} training rows, as many of each class"
    return Votes(
        votes=voters.vote(task.X_train[sample]),
        y=_compact(task.y_train[sample], task),
        test_votes=voters.vote(task.X_test),
        test_y=_compact(task.y_test, task),
        classes=_compact(task.classes, task),
        oob_mask=voters.out_of_bag if split == "out_of_bag" else None,
        first_half=len(sample) // 2 if split == "halves" else None,
        protocol=protocol,
        columns={
            "n_train": len(task.y_train),
            "n_test": len(task.y_test),
            "n_features": task.X_train.shape[1],
            "n_classes": len(task.classes),
            "grow_seconds": time.perf_counter() - start,
            "fingerprint": task.fingerprint,
        },
    )


def _grow(settings: Settings, task: Task) -> tuple[Voters, Array]:
    """The voters, and the indices of the training rows that carry the bound."""
    voters, seed = settings["voters"], settings["seed"]

    def grow(rows: Array, half: int = 0) -> Voters:
        if not len(rows):
            raise InputError("No rows are left to grow the voters. Raise voters.share.")
        # The paper's trees are seeded 0, 1, 2, …
        first_seed = stable_seed(seed, half) if seed or half else 0
        X, y = task.X_train[rows], _compact(task.y_train[rows], task)
        classes = _compact(task.classes, task)
        options = {key: voters[key] for key in family_keys(voters["family"])}
        return FAMILIES[voters["family"]](X, y, classes, first_seed, **options)

    rows = _training_rows(task.y_train, settings["algorithm"]["balanced_rows"])
    if voters["split"] == "one_way":
        count = int(voters["share"] * len(rows))
        return grow(rows[:count]), rows[count:]
    if voters["split"] == "halves":
        return _both_halves(grow, rows), rows
    grown = grow(rows)
    if voters["split"] == "out_of_bag" and grown.out_of_bag is None:
        raise InputError("Out-of-bag bounds need bootstraps. Use voters=forest_oob.")
    return grown, rows


def _both_halves(grow: Callable[[Array, int], Voters], rows: Array) -> Voters:
    middle = len(rows) // 2
    for_first, for_second = grow(rows[middle:], 1), grow(rows[:middle], 0)
    return Voters(lambda X: np.hstack([for_first.vote(X), for_second.vote(X)]))


def _training_rows(y: Array, balanced_rows: int | None) -> Array:
    if balanced_rows is None:
        return np.arange(len(y))
    classes = np.unique(y)
    rows = np.concatenate(
        [np.flatnonzero(y == c)[: balanced_rows // len(classes)] for c in classes]
    )
    return rows[np.random.RandomState(42).permutation(len(rows))]


def _compact(labels: Array, task: Task) -> Array:
    return labels.astype(np.min_scalar_type(-len(task.classes)))


def _write(votes: Votes, path: Path) -> None:
    values = {field.name: getattr(votes, field.name) for field in fields(votes)}
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    rest = json.dumps({key: value for key, value in values.items() if key not in arrays})
    with replacing(path) as scratch:
        np.savez_compressed(scratch, rest=rest, **arrays)


@lru_cache(maxsize=1)  # neighbouring fits often share their votes
def _read(path: Path) -> Votes:
    with path.open("rb") as stream, np.load(stream) as stored:
        arrays = dict(stored)
    return Votes(**json.loads(str(arrays.pop("rest"))), **arrays)
