"""The entry points: ``dataset`` and ``data`` are the resolved config groups of those names."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from selfbound.errors import InputError, require_extra
from selfbound.experiments.cache.cache import digest, locked
from selfbound.experiments.datasets import builtin
from selfbound.experiments.datasets.errors import DownloadError
from selfbound.experiments.datasets.preparation import check_split, choose, prepare
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.settings import Data, Dataset, Source
from selfbound.experiments.datasets.task import Task
from selfbound.files import write_text

_PUBLISHED_KEYS = ("fingerprint", "urls", "files", "folder", "layout", "openml", "package")


def load_task(dataset: Dataset, seed: int, data: Data) -> Task:
    """The split of ``dataset`` for this seed, downloading its source if need be."""
    source = dataset["source"]
    if path := downloaded_file(dataset, data):
        rows = _stored_or_fetched(path, source, data)
    else:
        rows = builtin.READERS[source["reader"]](source, seed)
    return prepare(rows, dataset, seed)


def check_dataset(dataset: Dataset) -> None:
    """Refuse what can be refused without reading a row."""
    source = dataset["source"]
    check_split(dataset["split"])
    if "reader" in source:
        choose(source, "reader", builtin.READERS, "dataset.source")
        needed = builtin.READER_KEYS[source["reader"]]
        taken = ("reader", *needed)
    else:
        needed = ("fingerprint", *(("layout",) if "files" in source else ()))
        taken = _PUBLISHED_KEYS
        if not re.fullmatch(r"\w[\w-]*", str(source["name"])):
            raise InputError(
                f"A source cannot be called {source['name']!r}; use letters, digits, '_' and '-'."
            )
    if unread := source.keys() - {"name", *taken}:
        raise InputError(f"Nothing reads dataset.source.{min(unread)} for this kind of source.")
    if absent := [key for key in needed if key not in source]:
        raise InputError(f"dataset.source.{absent[0]} is missing. Give it a value.")


def download(dataset: Dataset, data: Data) -> None:
    """Make ``downloaded_file``, unless it is there and sound."""
    if path := downloaded_file(dataset, data):
        _stored_or_fetched(path, dataset["source"], data)


def downloaded_file(dataset: Dataset, data: Data) -> Path | None:
    """Where the parsed source is kept; None for a source that needs no download."""
    source = dataset["source"]
    if "reader" in source:
        return None
    # Without a fingerprint to hold the content against, the name must say what it was read from.
    key = (
        ""
        if source["fingerprint"]
        else f"-{digest(source, _hashes(deciding_files(dataset, data)))}"
    )
    return _folder(source, data) / f"parsed{key}.npz"


def can_keep(path: Path) -> bool:
    """Whether a parsed source is there, or can be written."""
    return path.exists() or _writable(path)


def _writable(path: Path) -> bool:
    return os.access(next(filter(Path.exists, path.absolute().parents)), os.W_OK)


def is_at_hand(dataset: Dataset, data: Data) -> bool:
    path = downloaded_file(dataset, data)
    return path is None or path.exists() or bool(_raw_files(dataset["source"], data))


def user_files(dataset: Dataset) -> list[Path]:
    """The user's own files that the task is read from."""
    return [builtin.user_file(dataset["source"])] if "path" in dataset["source"] else []


def deciding_files(dataset: Dataset, data: Data) -> list[Path]:
    """The files whose content decides the rows: the user's own, and those that nothing pins."""
    source = dataset["source"]
    if "reader" in source or source["fingerprint"]:
        return user_files(dataset)
    files, note = _raw_files(source, data), _download_note(source, data)
    # What we downloaded ourselves is what the settings alone stood for before it came.
    return [] if note.exists() and note.read_text() == _hashes(files) else files


def _raw_files(source: Source, data: Data) -> list[Path]:
    from selfbound.experiments.datasets.routes import local

    return local.files_at_hand(source, data) if "local" in data["routes"] else []


def _hashes(files: list[Path]) -> str:
    return " ".join(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)


def _folder(source: Source, data: Data) -> Path:
    return Path(data["folder"]).expanduser() / str(source["name"])


def _download_note(source: Source, data: Data) -> Path:
    return _folder(source, data) / "downloaded.sha256"


def _stored_or_fetched(path: Path, source: Source, data: Data) -> Rows:
    # Looking before locking lets many jobs read at once, and from a read-only folder.
    if rows := _stored(path, source):
        return rows
    require_extra("Getting a data set", "filelock", "openml", "rdata", "requests")
    from selfbound.experiments.datasets.fetching import fetch

    if not _writable(path):
        try:
            return fetch(source, {**data, "folder": path.parent.parent, "routes": ["local"]})
        except DownloadError as error:
            raise DownloadError(
                f"{error}\nNothing can be downloaded into {data['folder']}, which is read-only. "
                "Set data.folder to a folder of your own, and name that one in SELFBOUND_DATA."
            ) from None
    with locked(path):
        if not (rows := _stored(path, source)):
            unpinned_download = not source["fingerprint"] and not _raw_files(source, data)
            rows = fetch(source, {**data, "folder": path.parent.parent})
            if unpinned_download and (files := _raw_files(source, data)):
                write_text(_download_note(source, data), _hashes(files))
            rows.save(path)
    return rows


def _stored(path: Path, source: Source) -> Rows | None:
    """None if the file is absent, damaged or not the recorded content: it is then made again."""
    with suppress(FileNotFoundError, InputError):
        rows = Rows.load(path)
        if source["fingerprint"] in (None, rows.fingerprint):
            return rows
    return None
