"""Making a task, a vote matrix or a fit once, and keeping it in the cache under its key.

Single fits lie in a store that sweeps and targets share, and a job of the workflow gathers some of
them in a batch file. A stored fit remembers the batches that hold it, and is made again once one of
them is gone. So deleting a batch, which is all that Snakemake knows of, reaches its fits.

Each function imports only what it needs, because imports cost more than most of the work.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import cached, locked
from selfbound.experiments.cache.hashing import HashedFile, Watch
from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.config.settings import Call, Fit
from selfbound.experiments.results.records import Record, new_record
from selfbound.files import write_text

if TYPE_CHECKING:
    from selfbound.experiments.datasets.settings import Data, Dataset
    from selfbound.experiments.datasets.task import Task
    from selfbound.experiments.voters.votes import Votes

T = TypeVar("T")

_FORMAT_VERSION = 1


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


def cached_task(file: CachedFile, dataset: "Dataset", data: "Data", seed: int = 0) -> "Task":
    """Only seed 0 is kept on disk: a split is quick to make, and MNIST is large."""
    from selfbound.experiments.datasets.loading import load_task
    from selfbound.experiments.datasets.task import Task

    make = partial(load_task, dataset, seed, data)
    return make() if seed else file.get(Task.load, make, Task.save)


@dataclass(frozen=True)
class CachedVotes:
    """The votes that a fit meets, and the task that they are grown on."""

    fit: Fit
    task: CachedFile
    file: CachedFile

    def load_task(self, data: "Data") -> "Task":
        return cached_task(self.task, self.fit.dataset, data, self.fit.seed)

    def load_votes(self, data: "Data") -> "Votes":
        from selfbound.experiments.voters.growing import grow_votes
        from selfbound.experiments.voters.votes import shared_votes, write_votes

        return self.file.get(
            shared_votes, lambda: grow_votes(self.fit, self.load_task(data)), write_votes
        )


@dataclass(frozen=True)
class Step:
    """One fit, or one call of a grid's function."""

    work: Fit | Call
    votes: CachedVotes | None
    stored: CachedFile
    key: str
    inputs: dict[str, str]  # hashes of the data, the code and the versions, for all seeds alike
    valid: "Step | None" = None  # the fit whose weights this one only restates
    candidates: "tuple[Step, ...]" = ()  # the fits of which this one selects the best

    @property
    def takes_task(self) -> bool:
        """Whether it needs the task of ``votes``, and not the votes themselves."""
        return isinstance(self.work, Call) and self.work.takes_task

    @property
    def stored_files(self) -> list[Path]:
        return [step.stored.path for step in (self, *self.candidates)]

    @property
    def made_from(self) -> frozenset[HashedFile]:
        """The files behind its key, and behind those of its candidates."""
        return self.stored.made_from.union(*(each.made_from for each in self.candidates))

    def to_dict(self) -> dict[str, Any]:
        """As plain data, without ``made_from``, which the steps of a job share."""
        votes = self.votes
        return {
            "call" if isinstance(self.work, Call) else "fit": self.work.to_dict(),
            "votes": votes and [votes.fit.to_dict(), str(votes.task.path), str(votes.file.path)],
            "stored": str(self.stored.path),
            "key": self.key,
            "inputs": self.inputs,
            "valid": self.valid and self.valid.to_dict(),
            "candidates": [each.to_dict() for each in self.candidates],
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any], made_from: frozenset[HashedFile]) -> "Step":
        votes = None
        if plain["votes"]:
            fit, *paths = plain["votes"]
            votes = CachedVotes(
                Fit.from_dict(fit), *(CachedFile(Path(p), made_from) for p in paths)
            )
        return cls(
            Call.from_dict(plain["call"]) if "call" in plain else Fit.from_dict(plain["fit"]),
            votes,
            CachedFile(Path(plain["stored"]), made_from),
            plain["key"],
            plain["inputs"],
            plain["valid"] and cls.from_dict(plain["valid"], made_from),
            tuple(cls.from_dict(each, made_from) for each in plain["candidates"]),
        )

    def load_records(self, data: "Data") -> list[Record]:
        """A step that raises leaves nothing in the cache."""
        return self.stored.get(_read_stored, partial(self._compute, data), _write_stored)

    def _compute(self, data: "Data") -> list[Record]:
        if isinstance(self.work, Call):
            records = self._call(self.work, data)
        elif self.candidates:
            from selfbound.experiments.fits.selection import lowest

            records = lowest(self.work, [each.load_records(data) for each in self.candidates])
        elif self.valid:
            from selfbound.experiments.fits.published.bounds import restated

            records = [restated(self.valid.load_records(data)[0], self.work.as_stored())]
        else:
            from selfbound.experiments.fits.fitting import fit

            assert self.votes is not None
            records = fit(self.work, self.votes.load_votes(data))
        return [{**record, "key": self.key, "inputs": self.inputs} for record in records]

    def _call(self, call: Call, data: "Data") -> list[Record]:
        function, arguments = import_function(call.function), dict(call.arguments)
        scalars = {key: v for key, v in arguments.items() if not isinstance(v, dict | list)}
        if self.votes and call.takes_task:
            dataset = self.votes.fit.dataset
            arguments["task"], scalars["dataset"] = self.votes.load_task(data), dataset["name"]
            if "source" in signature(function).parameters and "source" not in arguments:
                from selfbound.experiments.datasets.loading import load_rows

                arguments["source"] = load_rows(dataset, self.votes.fit.seed, data).to_frame()
        elif self.votes:
            arguments["votes"] = self.votes.load_votes(data)
        start = time.perf_counter()
        rows = list(function(**arguments))
        scalars["seconds"] = time.perf_counter() - start
        return [new_record(call.as_stored(), scalars | row) for row in rows]

    def __str__(self) -> str:
        return str(self.work)


def write_batch(path: Path, done: list[tuple[Step, list[Record]]], missing: list[str]) -> None:
    """``missing`` names the optional data sets that could not be had."""
    _write(path, fits={step.stored.path.name: records for step, records in done}, missing=missing)
    for stored in (file for step, _ in done for file in step.stored_files):
        with locked(stored), suppress(FileNotFoundError, InputError):
            entry = _read(stored, "records", "batches")
            batches = {*entry["batches"], os.path.relpath(path.resolve(), stored.parent.resolve())}
            _write(stored, records=entry["records"], batches=sorted(batches))


def read_batch(path: Path) -> tuple[dict[str, list[Record]], list[str]]:
    """The records under the names of their files in the store, and the missing data sets."""
    batch = _read(path, "fits", "missing")
    return batch["fits"], batch["missing"]


def is_cut_short(batch: Path) -> bool:
    """A check that is quick enough for a dry run."""
    with suppress(FileNotFoundError), batch.open("rb") as file:
        file.seek(max(0, batch.stat().st_size - 1))
        return file.read() != b"\n"
    return False


def _read_stored(path: Path) -> list[Record]:
    entry = _read(path, "records", "batches")
    if not all((path.parent / batch).resolve().is_file() for batch in entry["batches"]):
        raise FileNotFoundError(path)
    records: list[Record] = entry["records"]
    return records


def _write_stored(records: list[Record], path: Path) -> None:
    _write(path, records=records, batches=[])


def _write(path: Path, **content: Any) -> None:
    text = json.dumps({"format_version": _FORMAT_VERSION, **content}, allow_nan=False)
    write_text(path, f"{text}\n")


def _read(path: Path, *keys: str) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        content = json.loads(path.read_bytes())
        if content.pop("format_version") == _FORMAT_VERSION and content.keys() == set(keys):
            return dict(content)
    raise InputError(f"{path} is damaged. Delete it, and it will be made again.")
