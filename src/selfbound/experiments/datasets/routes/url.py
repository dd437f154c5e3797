"""Upstream's files, from upstream."""

import tempfile
from functools import partial
from pathlib import Path

from selfbound.experiments.datasets.routes import Attempts, Settings
from selfbound.experiments.datasets.routes.local import read_folder
from selfbound.experiments.datasets.routes.web import download
from selfbound.experiments.datasets.rows import Rows


def attempts(source: Settings, data: Settings) -> Attempts:
    return {base: partial(_fetch, base, source, data) for base in source.get("urls", [])}


def _fetch(base: str, source: Settings, data: Settings) -> Rows:
    """Keep the files only once they have proved right, so that no error page stays behind."""
    folder = data["folder"] / source["name"]
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        for name in source["files"]:
            download(base + name, Path(scratch, name), data)
        rows = read_folder(Path(scratch), source)
        for name in source["files"]:
            # A file that the user put there is theirs, even if it is wrong.
            if not (folder / name).exists():
                Path(scratch, name).replace(folder / name)
    return rows
