"""What each rule of the Snakefile does. A job is handed to a process of its own, the worker."""

import os
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from selfbound.errors import InputError, MissingExtraError
from selfbound.experiments.cache import store
from selfbound.experiments.cache.hashing import Inputs, Watch
from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.cache.steps import CachedVotes, Step
from selfbound.experiments.config.targets import Report
from selfbound.experiments.datasets.errors import DownloadError
from selfbound.experiments.datasets.settings import Data, Dataset
from selfbound.experiments.results.contents import note_drawn, remove_drawn, start_contents
from selfbound.experiments.results.records import Record
from selfbound.rendering.look import Look, using


@dataclass(kw_only=True)
class Job:
    inputs: list[str] = field(default_factory=list)

    def run(self, data: Data) -> None:
        raise NotImplementedError


@dataclass
class Download(Job):
    dataset: Dataset

    def run(self, data: Data) -> None:
        from selfbound.experiments.datasets.loading import download

        download(self.dataset, data)


@dataclass
class Prepare(Job):
    votes: CachedVotes

    def run(self, data: Data) -> None:
        self.votes.load_task(data)


@dataclass
class Grow(Job):
    votes: CachedVotes

    def run(self, data: Data) -> None:
        self.votes.load_votes(data)


@dataclass
class Batch(Job):
    path: Path
    steps: list[Step]
    optional: str | None = None  # the data set that all its steps need, if it may be missing
    forced_at: float | None = None  # fits that were stored before then are made again

    def run(self, data: Data) -> None:
        """A step that fails does not cost the others."""
        fits: dict[Path, list[Record]] = {}
        missing: list[str] = []
        for step in self.steps:
            stored = step.stored.path
            if self.forced_at and stored.exists() and stored.stat().st_mtime < self.forced_at:
                stored.unlink(missing_ok=True)
            try:
                fits[stored] = step.load_records(data)
            except (Exception, SystemExit) as error:
                if self.optional and isinstance(error, DownloadError):
                    print(f"selfbound: warning: going on without {self.optional}. {error}")
                    missing = [self.optional]
                    break
                complain(error, f"{step}: ")
        if len(fits) < len(self.steps) and not missing:
            raise InputError(f"{len(self.steps) - len(fits)} of {len(self.steps)} fits failed.")
        store.write_batch(self.path, fits, missing)


@dataclass
class Aggregate(Job):
    folder: Path
    key: str
    rows: list[tuple[str, str]]  # each step's grid, and the name of its file in the store
    run_fields: dict[str, Any]
    earlier_reports: list[str]

    def run(self, data: Data) -> None:
        from selfbound.experiments.results.folder import Results, current_commit

        remove_drawn(self.folder, self.earlier_reports)
        fits: dict[str, list[Record]] = {}
        left_out = self.run_fields["left_out"]
        for batch in self.inputs:
            its_fits, missing = store.read_batch(Path(batch))
            fits |= its_fits
            left_out["datasets"] += [name for name in missing if name not in left_out["datasets"]]
        records = [
            {**record, "row": {"grid": grid, **record["row"]}}
            for grid, name in self.rows
            for record in fits.get(name, [])
        ]
        if not records:
            raise InputError("No fit is left: none of the data sets could be had.")
        Results(self.folder, records, **self.run_fields, commit=current_commit()).write()
        start_contents(self.folder, self.key)


@dataclass
class Draw(Job):
    folder: Path
    report: Report
    key: Inputs

    def run(self, data: Data) -> None:
        from platformdirs import user_cache_path

        from selfbound.experiments.results.folder import Results

        # Otherwise matplotlib makes a folder among the user's settings, and takes their style.
        os.environ.setdefault("MPLCONFIGDIR", str(user_cache_path("selfbound") / "matplotlib"))
        os.environ.pop("MPLBACKEND", None)  # a notebook's, which a job does not have
        watch, files = Watch(self.key.files), [self.folder / name for name in self.report.files]
        draw = import_function(self.report.function)
        results = Results.read(self.folder)
        with using(Look.of(files, results.warning)):
            draw(results, files, **self.report.options)
        watch.confirm()
        note_drawn(self.folder, self.report.files, self.key.hash)


def complain(error: BaseException, about: str = "") -> None:
    """A message for what a user can mend, and a traceback for what a programmer must."""
    message = str(error)
    if not isinstance(error, InputError | OSError | MissingExtraError):
        traceback.print_exception(error)
        message = repr(error)
    print(f"selfbound: error: {about}{message}", file=sys.stderr, flush=True)
