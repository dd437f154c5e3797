"""The entry points: ``dataset`` and ``data`` are the resolved config groups of those names."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from selfbound.errors import InputError, require_extra
from selfbound.experiments.datasets import builtin
from selfbound.experiments.datasets.preparation import choose, prepare
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.task import Task

Settings = Mapping[str, Any]


def load_task(dataset: Settings, seed: int, data: Settings) -> Task:
    """The split of ``dataset`` for this seed, downloading its source if need be."""
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed is {seed!r}; give a whole number of at least 0.")
    source = dataset["source"]
    if path := downloaded_file(dataset, data):
        rows = _stored_or_fetched(path, source, data)
    else:
        rows = choose(source, "reader", builtin.READERS, "dataset.source")(source, seed)
    return prepare(rows, dataset, seed)


def download(dataset: Settings, data: Settings) -> None:
    """Make ``downloaded_file``, unless it is there and sound."""
    if path := downloaded_file(dataset, data):
        _stored_or_fetched(path, dataset["source"], data)


def downloaded_file(dataset: Settings, data: Settings) -> Path | None:
    """Where the parsed source is kept; None for a source that needs no download."""
    source = dataset["source"]
    if "reader" in source:
        return None
    if not re.fullmatch(r"\w[\w-]*", source["name"]):
        raise InputError(
            f"A source cannot be called {source['name']!r}; use letters, digits, '_' and '-'."
        )
    target = source.get("openml", {}).get("target")
    mark = "" if target is None else f"-{hashlib.sha256(str(target).encode()).hexdigest()[:8]}"
    return Path(data["folder"]).expanduser() / source["name"] / f"parsed{mark}.npz"


def user_files(dataset: Settings) -> list[Path]:
    """The user's own files that the task is read from."""
    return [builtin.user_file(dataset["source"])] if "path" in dataset["source"] else []


def _stored_or_fetched(path: Path, source: Settings, data: Settings) -> Rows:
    # Looking before locking lets many jobs read at once, and from a read-only folder.
    if rows := _stored(path, source):
        return rows
    require_extra("Getting a data set", "filelock", "openml", "rdata", "requests")
    from filelock import FileLock

    from selfbound.experiments.datasets.fetching import fetch

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        if not (rows := _stored(path, source)):
            rows = fetch(source, {**data, "folder": path.parent.parent})
            rows.save(path)
    return rows


def _stored(path: Path, source: Settings) -> Rows | None:
    """None if the file is absent, damaged or not the recorded content: it is then made again."""
    with suppress(FileNotFoundError, InputError):
        rows = Rows.load(path)
        if source["fingerprint"] in (None, rows.fingerprint):
            return rows
    return None
