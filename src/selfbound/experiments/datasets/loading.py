"""The entry points: ``dataset`` and ``data`` are the resolved config groups of those names."""

import glob
import hashlib
import os
import re
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from selfbound.errors import InputError, require_extra
from selfbound.experiments.cache.cache import digest, locked
from selfbound.experiments.datasets import builtin
from selfbound.experiments.datasets.preparation import check_split, choose, prepare
from selfbound.experiments.datasets.routes import DownloadError, fetch, files_at_hand
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.settings import Data, Dataset, Source
from selfbound.experiments.datasets.task import Task
from selfbound.files import write_text

_PUBLISHED_KEYS = ("fingerprint", "urls", "files", "folder", "layout", "openml", "package")
_COMPRESSED = r"(?i:\.(gz|bz2|xz|zip))?$"
_TABLE = re.compile(rf"(?i:\.(csv|tsv|xls[xm]|parquet|pq|arff|npz|svm|libsvm)){_COMPRESSED}")


def load_task(dataset: Dataset, seed: int, data: Data) -> Task:
    """The split of ``dataset`` for this seed, downloading its source if need be."""
    return prepare(load_rows(dataset, seed, data), dataset, seed)


def load_rows(dataset: Dataset, seed: int, data: Data) -> Rows:
    """All rows of the source, in its own order. Only generated data depend on the seed."""
    source = dataset["source"]
    if path := downloaded_file(dataset, data):
        return _stored_or_fetched(path, source, data)
    return builtin.READERS[source["reader"]](source, seed)


def table_files(path: str | os.PathLike[str]) -> list[Path]:
    """The tables in a folder, or the files that match a pattern; none for any other path."""
    place = Path(path).expanduser()
    if place.is_dir():
        inside = sorted(file for file in place.iterdir() if not file.name.startswith((".", "~$")))
        files = [file for file in inside if file.is_file() and _TABLE.search(file.name)]
        if files and (others := [file.name for file in inside if file not in files]):
            warnings.warn(f"left out of {place}: {', '.join(others[:10])}.", stacklevel=2)
    elif not place.exists() and re.search(r"[*?[]", str(path)):
        matches = glob.glob(str(place), recursive=True)  # noqa: PTH207
        files = sorted(filter(Path.is_file, map(Path, matches)))
    else:
        return []
    if not files:
        raise InputError(
            f"dataset.path is {path}, which leads to no table. In a folder, their names must end "
            "as in .csv, .xlsx, .parquet, .arff or .npz; for others give a pattern, as in "
            "'glob(data/*.txt)'."
        )
    name, count = Counter(map(table_name, files)).most_common(1)[0]
    if count > 1:
        alike = " and ".join(str(file) for file in files if table_name(file) == name)
        raise InputError(f"{alike} would share the task's name {name!r}. Rename or move one.")
    return files


def table_name(path: str | os.PathLike[str]) -> str:
    """A file's name without the endings of its format and its compression."""
    return Path(re.sub(_COMPRESSED, "", Path(path).name)).stem


def check_dataset(dataset: Dataset) -> None:
    """Refuse what can be refused without reading a row."""
    source = dataset["source"]
    check_split(dataset["split"])
    if "reader" in source:
        choose(source, "reader", builtin.READERS, "dataset.source")
        needed = builtin.READER_KEYS[source["reader"]]
        taken = ("reader", *needed, *(("labels", "array") if source["reader"] == "votes" else ()))
    else:
        needed = ("fingerprint", *(("layout",) if "files" in source else ()))
        taken = _PUBLISHED_KEYS
        if not re.fullmatch(r"\w[\w-]*", str(source["name"])):
            raise InputError(
                f"A source cannot be called {source['name']!r}; use letters, digits, '_' and '-'."
            )
        if "openml" in source and (number := source["openml"]["id"]) < 1:
            raise InputError(f"The OpenML id is {number}; give the number on the data set's page.")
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
    source: Any = dataset["source"]
    keys = [key for key in ("path", "labels") if source.get(key) is not None]
    return [builtin.user_file(source, key) for key in keys]


def deciding_files(dataset: Dataset, data: Data) -> list[Path]:
    """The files whose content decides the rows: the user's own, and those that nothing pins."""
    source = dataset["source"]
    if "reader" in source or source["fingerprint"]:
        return user_files(dataset)
    files, note = _raw_files(source, data), _download_note(source, data)
    # What we downloaded ourselves is what the settings alone stood for before it came.
    return [] if note.exists() and note.read_text() == _hashes(files) else files


def _raw_files(source: Source, data: Data) -> list[Path]:
    return files_at_hand(source, data) if "local" in data["routes"] else []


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
    require_extra("Getting a data set", "rdata", "requests")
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
