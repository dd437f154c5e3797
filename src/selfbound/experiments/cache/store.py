"""The store of single fits, which sweeps and targets share, and the batches that gather them.

A stored fit remembers the batch files that hold it, and is made again once one of them is gone.
So deleting or forcing a batch, which is all that Snakemake knows of, reaches its fits.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import locked
from selfbound.experiments.results.records import Record
from selfbound.files import write_text

_FORMAT_VERSION = 1


def read(path: Path) -> list[Record]:
    entry = _read(path, "records", "batches")
    if not all((path.parent / batch).resolve().is_file() for batch in entry["batches"]):
        raise FileNotFoundError(path)
    records: list[Record] = entry["records"]
    return records


def write(records: list[Record], path: Path) -> None:
    _write(path, records=records, batches=[])


def write_batch(path: Path, fits: dict[Path, list[Record]], missing: list[str]) -> None:
    """``fits`` maps the files of the store to their records; ``missing`` names absent data sets."""
    _write(path, fits={stored.name: records for stored, records in fits.items()}, missing=missing)
    for stored in fits:
        with locked(stored), suppress(FileNotFoundError, InputError):
            entry = _read(stored, "records", "batches")
            batches = {*entry["batches"], os.path.relpath(path.resolve(), stored.parent.resolve())}
            _write(stored, records=entry["records"], batches=sorted(batches))


def read_batch(path: Path) -> tuple[dict[str, list[Record]], list[str]]:
    batch = _read(path, "fits", "missing")
    return batch["fits"], batch["missing"]


def is_cut_short(path: Path) -> bool:
    """A check that is quick enough for a dry run."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        return file.read() != b"\n"
    return False


def _write(path: Path, **content: Any) -> None:
    write_text(
        path, json.dumps({"format_version": _FORMAT_VERSION, **content}, allow_nan=False) + "\n"
    )


def _read(path: Path, *keys: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        if content.pop("format_version") == _FORMAT_VERSION and content.keys() == set(keys):
            return dict(content)
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is damaged. Delete it, and it will be made again.")
