"""`run.json`: what a folder of results was asked for with."""

import json
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.files import write_text

RUN_FILE = "run.json"

_VERSION_1 = ("name", "experiment", "overrides", "left_out", "swept", "data")
# `jobs` lists the folders that hold a sweep's records; a target's lie beside this file.
_KEYS = {1: _VERSION_1, 2: (*_VERSION_1, "commit", "jobs")}
RUN_KEYS = _KEYS[2]


def write_run(folder: Path, run: dict[str, Any]) -> None:
    content = {"format_version": 2, **{key: run[key] for key in RUN_KEYS}}
    write_text(folder / RUN_FILE, json.dumps(content, indent=1) + "\n")


def read_run(folder: Path) -> dict[str, Any]:
    path = folder / RUN_FILE
    try:
        run = dict(json.loads(path.read_bytes()))
        version = run.pop("format_version")
        known = version in _KEYS
    except (ValueError, TypeError, KeyError):
        version, known, run = 1, True, {}
    if not known:
        raise InputError(f"{path} has format version {version!r}. Upgrade selfbound to read it.")
    if run.keys() != set(_KEYS[version]):
        raise InputError(f"{path} is damaged. Delete it and run its target again.")
    return run
