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
from selfbound.files import write_text

Record = dict[str, Any]

FORMAT_VERSION = 1
RECORDS_FILE = "result.json"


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
    for package in ("numpy", "scipy", "scikit-learn", "pandas", "torch", "cvxpy"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def write_records(records: list[Record], path: Path) -> None:
    write_text(path, json.dumps(records, allow_nan=False) + "\n")


def read_records(path: Path) -> list[Record]:
    try:
        records: list[Record] = json.loads(path.read_bytes())
        formats = {record["format_version"] for record in records}
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{path} is damaged or holds no results. Run its fits again.") from None
    if newer := formats - {FORMAT_VERSION}:
        raise InputError(
            f"{path} has format version {newer.pop()!r}. Upgrade selfbound to read it."
        )
    return records


def _plain(value: Any) -> Any:
    """NumPy's types as Python's, and None for what is not a finite number, as JSON requires."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
