"""Upstream's files, already in the data folder or in a folder of ``SELFBOUND_DATA``."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from selfbound.experiments.datasets.formats import parse
from selfbound.experiments.datasets.routes import Attempts, Settings
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.unpacking import read_file


def attempts(source: Settings, data: Settings) -> Attempts:
    if "files" not in source:
        return {}
    folders = _folders(source, data)
    return {f"the folder {folder}": partial(read_folder, folder, source) for folder in folders}


def files_at_hand(source: Settings, data: Settings) -> list[Path]:
    """The source's files in the first folder that has them all."""
    for folder in _folders(source, data):
        with suppress(FileNotFoundError):
            return [_find(folder, name) for name in source.get("files", [])]
    return []


def _folders(source: Settings, data: Settings) -> list[Path]:
    listed = filter(None, os.environ.get("SELFBOUND_DATA", "").split(os.pathsep))
    names = [source["name"], *([source["folder"]] if "folder" in source else [])]
    return [Path(root).expanduser() / name for root in [data["folder"], *listed] for name in names]


def read_folder(folder: Path, source: Settings) -> Rows:
    package, layout = source.get("package", {}), source["layout"]
    try:
        paths = [_find(folder, name) for name in source["files"]]
    except FileNotFoundError:
        # The files may have been taken out of the package, and kept their names there.
        paths = [folder / Path(member).name for member in package.get("members", [])]
        if not paths or not all(path.is_file() for path in paths):
            raise
        layout = {**layout, **package.get("layout", {})}
    return parse([read_file(path) for path in paths], layout, source["fingerprint"])


def _find(folder: Path, name: str) -> Path:
    """Browsers unpack files and people repack them, so the compression may have changed."""
    bare = re.sub(r"\.(gz|Z|bz2|xz)$", "", name)
    for candidate in (name, bare, f"{bare}.gz"):
        if (folder / candidate).is_file():
            return folder / candidate
    raise FileNotFoundError(f"no file {name}")
