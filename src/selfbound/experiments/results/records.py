"""The result record: one row of results, with the settings and versions that gave it."""

import json
import math
import os
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from selfbound._version import __version__
from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.files import write_text

Record = dict[str, Any]

FORMAT_VERSION = 3
RECORDS_FILE = "result.json"

_VERSION_1 = {"format_version", "settings", "row", "versions", "machine"}
_VERSION_1 |= {"vote", "certificate", "overrides"}
_KEYS = {1: _VERSION_1} | dict.fromkeys([2, 3], _VERSION_1 | {"key", "inputs"})
_NEEDED = {"settings", "row", "versions"}


def new_record(settings: dict[str, Any], row: dict[str, Any], **more: Any) -> Record:
    machine = {
        "system": platform.system(),
        "processor": platform.machine(),
        "cores": os.cpu_count(),
    }
    record = {"format_version": FORMAT_VERSION, "settings": settings, "row": row, **more}
    plain: Record = _plain({**record, "versions": versions(), "machine": machine})
    return plain


@cache
def versions() -> dict[str, str]:
    found = {"selfbound": __version__, "python": platform.python_version()}
    for package in ("numpy", "scipy", "scikit-learn", "pandas", "torch", "cvxpy", "cvxopt"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def write_records(records: list[Record], path: Path) -> None:
    write_text(path, json.dumps(records, allow_nan=False) + "\n")


def read_records(path: Path) -> list[Record]:
    """The records of a file of any release, in today's version."""
    try:
        return [_migrated(record, path) for record in json.loads(path.read_bytes())]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{path} is damaged or holds no results. Run its fits again.") from None


def _migrated(record: Record, path: Path) -> Record:
    _check_keys(record, path)
    for version in range(record["format_version"], FORMAT_VERSION):
        record = _MIGRATIONS[version](record) | {"format_version": version + 1}
    return record


def _to_version_2(record: Record) -> Record:
    """Of a fit's inputs, version 1 knows the libraries' versions, but not the data or the code."""
    return record | {"inputs": {"versions": digest(record["versions"])}}


def _to_version_3(record: Record) -> Record:
    """Version 3 only adds settings and columns, and an absent one is the same as an empty one."""
    return record


_MIGRATIONS = {1: _to_version_2, 2: _to_version_3}


def _check_keys(record: Record, path: Path) -> None:
    if (version := record["format_version"]) not in _KEYS:
        raise InputError(f"{path} has format version {version!r}. Upgrade selfbound to read it.")
    if unknown := record.keys() - _KEYS[version]:
        raise InputError(
            f"{path} holds the key {min(unknown)!r}, which format version {version} does not "
            "have. Get the original again."
        )
    if not all(isinstance(record[key], dict) for key in _NEEDED):
        raise TypeError


def _plain(value: Any) -> Any:
    """NumPy's types as Python's, and None for what is not a finite number, as JSON requires."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
