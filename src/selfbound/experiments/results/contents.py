"""`contents.json`: which run a folder of results holds, and which settings drew each file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from selfbound.experiments.cache.cache import locked
from selfbound.files import write_text

CONTENTS_FILE = "contents.json"
RESULT_FILES = ("results.csv", "result.json", "run.json", CONTENTS_FILE)
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Contents:
    run: str | None = None
    drawn: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Contents":
        """Empty if the file is absent or unreadable: the folder is then out of date."""
        try:
            content = json.loads((folder / CONTENTS_FILE).read_bytes())
            if content["format_version"] == _FORMAT_VERSION:
                return cls(content["run"], dict(content["drawn"]))
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return cls()

    def write(self, folder: Path) -> None:
        content = {"format_version": _FORMAT_VERSION, "run": self.run, "drawn": self.drawn}
        write_text(folder / CONTENTS_FILE, json.dumps(content, indent=1) + "\n")


def note_drawn(folder: Path, files: list[str], key: str) -> None:
    """Record files that were made from the folder's results, so that they go when those do."""
    with locked(folder / CONTENTS_FILE):
        contents = Contents.read(folder)
        Contents(contents.run, contents.drawn | dict.fromkeys(files, key)).write(folder)


def remove_drawn(folder: Path, files: list[str]) -> None:
    for path in (folder / name for name in files):
        if path.resolve().is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
