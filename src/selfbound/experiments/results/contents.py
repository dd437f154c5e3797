"""`contents.json`: which files in a folder of results were drawn from them, and so are ours.

``run`` is the key of a target's run. ``drawn`` gives each file the key of the report that made it,
which is empty for `selfbound report`. That command also keeps ``hashes`` of what it wrote, so that
a file which the user has edited or replaced since is theirs.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from selfbound.experiments.cache.cache import locked
from selfbound.files import write_text

CONTENTS_FILE = "contents.json"
RESULT_FILES = ("results.csv", "result.json", "run.json", CONTENTS_FILE)
_FORMAT_VERSION = 3


def run_key(folder: Path) -> str | None:
    key: str | None = _read(folder)["run"]
    return key


def drawn_files(folder: Path) -> dict[str, str]:
    """Each file that is still as it was drawn, with the key of its report."""
    contents = _read(folder)
    return {
        name: key
        for name, key in contents["drawn"].items()
        if not _edited(folder / name, contents["hashes"].get(name))
    }


def has_contents(folder: Path) -> bool:
    """Whether the folder has a `contents.json` of ours."""
    return "format_version" in _read(folder)


def start_contents(
    folder: Path, run: str | None, hashes: Mapping[str, list[str]] | None = None
) -> None:
    """Forget what was drawn. ``hashes`` lists the files of `selfbound report`."""
    _write(folder, {"run": run, "drawn": dict.fromkeys(hashes or (), ""), "hashes": hashes or {}})


def note_drawn(folder: Path, files: Iterable[str], key: str) -> None:
    """Record files that were made from the folder's results, so that they go when those do."""
    with locked(folder / CONTENTS_FILE):
        contents = _read(folder)
        _write(folder, contents | {"drawn": contents["drawn"] | dict.fromkeys(files, key)})


def remove_drawn(folder: Path, files: Iterable[str]) -> None:
    """Remove these files, except those that the user has edited."""
    hashes = _read(folder)["hashes"]
    for name in files:
        path = folder / name
        if path.resolve().is_relative_to(folder.resolve()) and not _edited(path, hashes.get(name)):
            path.unlink(missing_ok=True)


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _edited(path: Path, hashes: list[str] | None) -> bool:
    if hashes is None or not (path.is_symlink() or path.exists()):
        return False
    return path.is_symlink() or not path.is_file() or file_hash(path) not in hashes


def _read(folder: Path) -> dict[str, Any]:
    """Empty if the file is absent or unreadable: the folder is then out of date."""
    try:
        stored = json.loads((folder / CONTENTS_FILE).read_bytes())
        if stored["format_version"] == 1:  # there was no version 2
            stored |= {"format_version": 3, "hashes": {}}
        if stored["format_version"] == _FORMAT_VERSION:
            return {**stored, "run": stored["run"]} | {
                key: dict(stored[key]) for key in ("drawn", "hashes")
            }
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return {"run": None, "drawn": {}, "hashes": {}}


def _write(folder: Path, contents: dict[str, Any]) -> None:
    content = {"format_version": _FORMAT_VERSION, **contents}
    write_text(folder / CONTENTS_FILE, json.dumps(content, indent=1) + "\n")
