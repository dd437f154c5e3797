"""Making a task, a vote matrix or a fit once, and keeping it in the cache under its key.

Each imports only what it needs, because imports cost more than most of the work.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from selfbound.experiments.cache import store
from selfbound.experiments.cache.cache import cached
from selfbound.experiments.cache.hashing import HashedFile, Watch
from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.config.settings import Call, Fit
from selfbound.experiments.results.records import Record, new_record

if TYPE_CHECKING:
    from selfbound.experiments.datasets.settings import Data
    from selfbound.experiments.datasets.task import Task
    from selfbound.experiments.voters.votes import Votes

T = TypeVar("T")


@dataclass(frozen=True)
class CachedFile:
    """A file of the cache, and the files that the key in its name was taken from."""

    path: Path
    made_from: frozenset[HashedFile]

    def get(
        self, read: Callable[[Path], T], make: Callable[[], T], write: Callable[[T, Path], None]
    ) -> T:
        def make_from_unchanged_files() -> T:
            watch = Watch(self.made_from)
            value = make()
            watch.confirm()
            return value

        return cached(self.path, read, make_from_unchanged_files, write)


@dataclass(frozen=True)
class CachedVotes:
    """The task and the votes of a fit."""

    fit: Fit
    task: CachedFile
    file: CachedFile

    def load_task(self, data: "Data") -> "Task":
        """Only seed 0 is kept on disk: a split is quick to make, and MNIST is large."""
        from selfbound.experiments.datasets.loading import load_task
        from selfbound.experiments.datasets.task import Task

        make = partial(load_task, self.fit.dataset, self.fit.seed, data)
        return make() if self.fit.seed else self.task.get(Task.load, make, Task.save)

    def load_votes(self, data: "Data") -> "Votes":
        from selfbound.experiments.voters.growing import grow_votes
        from selfbound.experiments.voters.votes import shared_votes, write_votes

        return self.file.get(
            shared_votes, lambda: grow_votes(self.fit, self.load_task(data)), write_votes
        )

    def __str__(self) -> str:
        return f"{self.fit.dataset['name']}, seed {self.fit.seed}"


@dataclass(frozen=True)
class Step:
    """One fit, or one call of a grid's function."""

    work: Fit | Call
    votes: CachedVotes | None
    stored: CachedFile
    key: str
    inputs: dict[str, str]  # hashes of the data, the code and the versions, for all seeds alike
    valid: "Step | None" = None  # the fit whose weights this one only restates

    @property
    def takes_task(self) -> bool:
        """Whether it needs the task of ``votes`` and no votes."""
        return isinstance(self.work, Call) and self.work.takes_task

    def load_records(self, data: "Data") -> list[Record]:
        """A step that raises leaves nothing in the cache."""
        return self.stored.get(store.read, partial(self._compute, data), store.write)

    def _compute(self, data: "Data") -> list[Record]:
        if isinstance(self.work, Call):
            given: dict[str, Any] = {}
            if self.votes and self.takes_task:
                given["task"] = self.votes.load_task(data)
            elif self.votes:
                given["votes"] = self.votes.load_votes(data)
            records = _call(self.work, given)
        elif self.valid:
            from selfbound.experiments.fits.published.bounds import restated

            records = [restated(self.valid.load_records(data)[0], self.work.as_stored())]
        else:
            from selfbound.experiments.fits.fitting import fit

            assert self.votes is not None
            records = fit(self.work, self.votes.load_votes(data))
        return [{**record, "key": self.key, "inputs": self.inputs} for record in records]

    def __str__(self) -> str:
        return str(self.work)


def _call(call: Call, given: dict[str, Any]) -> list[Record]:
    function = import_function(call.function)
    start = time.perf_counter()
    rows = list(function(**call.arguments, **given))
    seconds = time.perf_counter() - start
    scalars = {key: v for key, v in call.arguments.items() if not isinstance(v, dict | list)}
    if call.votes and call.takes_task:
        scalars["dataset"] = call.votes.dataset["name"]
    return [new_record(call.as_stored(), {**scalars, "seconds": seconds, **row}) for row in rows]
