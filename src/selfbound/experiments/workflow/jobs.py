"""What the scripts of scripts/stages/ call. Each job is a process, so imports here are few."""

import gc
import os
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfbound.errors import InputError, MissingExtraError
from selfbound.experiments.cache.hashing import HashedFile
from selfbound.experiments.cache.importing import import_function, use_folders
from selfbound.experiments.results.records import Record, versions
from selfbound.experiments.workflow import LOG_ONLY

if TYPE_CHECKING:
    from selfbound.experiments.cache.steps import Step
    from selfbound.experiments.datasets.settings import Data
    from selfbound.experiments.results.folder import Results


@contextmanager
def running(snakemake: Any) -> Iterator[frozenset[HashedFile]]:
    """Send a job's output to its log, and end a failure with a message and status 1.

    It yields the files that the job's key was taken from.
    """
    context = snakemake.params.context
    _log_to(snakemake.log[0])
    # Collecting garbage during the imports and at exit would take a fifth of a short job.
    gc.set_threshold(50_000)
    sys.path[:] = [entry for entry in sys.path if entry not in context["foreign_libraries"]]
    use_folders(context["folders"])
    try:
        if context["versions"] and context["versions"] != versions():
            raise InputError("The installed libraries are not those that the run began with.")
        yield frozenset(HashedFile(Path(path), *hashes) for path, *hashes in context["watched"])
    except KeyboardInterrupt:
        sys.exit(130)
    except (Exception, SystemExit) as error:
        complain(error)
        sys.exit(1)
    finally:
        gc.freeze()


def _log_to(log: str) -> None:
    """By file descriptor, which also catches what compiled libraries and subprocesses print."""
    if os.environ.get(LOG_ONLY):
        stream: Any = Path(log).open("wb")  # noqa: SIM115
    else:
        stream = subprocess.Popen(["tee", log], stdin=subprocess.PIPE).stdin
    with stream:
        for standard in (sys.stdout, sys.stderr):
            os.dup2(stream.fileno(), standard.fileno())


def complain(error: BaseException, about: str = "") -> None:
    """A message for what a user can mend, and a traceback for what a programmer must."""
    message = str(error)
    if not isinstance(error, InputError | OSError | MissingExtraError):
        traceback.print_exception(error)
        message = repr(error)
    print(f"selfbound: error: {about}{message}", file=sys.stderr, flush=True)


def fit_batch(
    steps: "list[Step]", path: Path, data: "Data", optional: str | None, forced_at: float | None
) -> None:
    """A step that fails does not cost the others.

    ``optional`` names the data set that all steps need, if it may be missing. Fits that were stored
    before the time ``forced_at`` are made again.
    """
    from selfbound.experiments.cache.steps import write_batch
    from selfbound.experiments.datasets.routes import DownloadError

    done: list[tuple[Step, list[Record]]] = []
    for step in steps:
        for stored in step.stored_files:
            if forced_at and stored.exists() and stored.stat().st_mtime < forced_at:
                stored.unlink(missing_ok=True)
        try:
            done.append((step, step.load_records(data)))
        except (Exception, SystemExit) as error:
            if optional and isinstance(error, DownloadError):
                print(f"selfbound: warning: going on without {optional}. {error}")
                write_batch(path, done, missing=[optional])
                return
            complain(error, f"{step}: ")
    if len(done) < len(steps):
        raise InputError(f"{len(steps) - len(done)} of {len(steps)} fits failed.")
    write_batch(path, done, missing=[])


def gather(
    folder: Path,
    batches: Iterable[str],
    rows: Iterable[list[str]],
    run: dict[str, Any],
    config_folders: list[str],
) -> "Results":
    """``rows`` gives each step's grid, and the name of its file in the store."""
    from selfbound.experiments.cache.steps import read_batch
    from selfbound.experiments.results.folder import Results, current_commit
    from selfbound.experiments.results.supplement import own_sources

    fits: dict[str, list[Record]] = {}
    left_out = run["left_out"]["datasets"]
    for batch in batches:
        its_fits, missing = read_batch(Path(batch))
        fits |= its_fits
        left_out += [name for name in missing if name not in left_out]
    records = [
        {**record, "row": {"grid": grid, **record["row"]}}
        for grid, name in rows
        for record in fits.get(name, [])
    ]
    if not records:
        raise InputError("No fit is left: none of the data sets could be had.")
    fields = {key: value for key, value in run.items() if key != "functions"}
    sources = own_sources(records, config_folders, run["functions"])
    return Results(folder, records, **fields, commit=current_commit(), sources=sources)


def draw(folder: Path, function: str, names: list[str], options: dict[str, Any]) -> None:
    from platformdirs import user_cache_path

    from selfbound.experiments.results.folder import Results
    from selfbound.rendering.look import Look, using

    # Otherwise matplotlib makes a folder among the user's settings, and takes their style.
    os.environ.setdefault("MPLCONFIGDIR", str(user_cache_path("selfbound") / "matplotlib"))
    os.environ.pop("MPLBACKEND", None)  # a notebook's, which a job does not have
    write, files = import_function(function), [folder / name for name in names]
    results = Results.read(folder)
    with using(Look.of(files, results.warning)):
        write(results, files, **options)
