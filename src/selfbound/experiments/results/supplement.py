"""What a reviewer needs beside a paper: the records, and the user's own configs and code."""

import tokenize
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.cache.hashing import hash_code
from selfbound.experiments.cache.importing import is_ours
from selfbound.experiments.locations import CONF, PACKAGE
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import Record
from selfbound.files import replacing

# The settings whose value may be `module.function`.
_NAMING_CODE = ("learn", "bound", "family", "_target_", "function")
_README = """\
The results of {name}, made with selfbound.

results/  results.csv has a row for each fit, and result.json its settings, weights and certificate.
          `selfbound verify results` recomputes the certificates.
          `selfbound report results --out tables` draws tables and figures.
          `selfbound compare results FOLDER` sets them beside a run of your own.
"""
_ABOUT_SOURCES = """\
config/   The authors' own configs and code, as they were in that run. To use them, add
          `--config-dir config` to `selfbound run` or `selfbound reproduce`.
"""
_ABOUT_REPORT = "report/   The tables and figures.\n"


def own_sources(
    records: Iterable[Record], config_folders: Iterable[str | Path], functions: Iterable[str] = ()
) -> dict[str, str]:
    """The user's config files, and the modules behind these records and further ``functions``.

    Each text is under its path from the config folder. No data file is among them.
    """
    folders = [Path(folder).resolve() for folder in config_folders]
    groups = sorted(path.name for path in CONF.iterdir() if path.is_dir())
    sources = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8-sig", errors="replace")
        for folder in folders
        for group in groups
        for path in sorted((folder / group).rglob("*.yaml"))
    }
    named = {*functions, *(name for record in records for name in _code_in(record["settings"]))}
    for module in sorted({name.rpartition(".")[0] for name in named if not is_ours(name)}):
        with suppress(InputError):  # a module that cannot be parsed made no result
            for path in sorted(seen.path for seen in hash_code(module).files):
                if not path.resolve().is_relative_to(PACKAGE):
                    with tokenize.open(path) as file:
                        sources[_importable_name(path.resolve(), folders)] = file.read()
    return sources


def write_supplement(results: Results, path: Path, report: Iterable[Path] = ()) -> None:
    """Write a ZIP archive of the results and their sources, and of the files in ``report``."""
    files = {f"report/{file.name}": file.read_bytes() for file in report}
    readme = _README.format(name=results.name)
    readme += _ABOUT_SOURCES * bool(results.sources) + _ABOUT_REPORT * bool(files)
    with TemporaryDirectory() as scratch:
        replace(results, folder=Path(scratch)).write()
        files |= {f"results/{file.name}": file.read_bytes() for file in Path(scratch).iterdir()}
    for name, text in results.sources.items():
        inside = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part.strip("./")]
        files["/".join(["config", *inside])] = text.encode()
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in sorted({"README.txt": readme.encode(), **files}.items()):
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the bytes are too
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _code_in(settings: Any) -> Iterator[str]:
    if isinstance(settings, list):
        settings = dict(enumerate(settings))
    for key, value in settings.items() if isinstance(settings, dict) else ():
        if key in _NAMING_CODE and isinstance(value, str) and "." in value:
            yield value
        elif isinstance(value, dict | list):
            yield from _code_in(value)


def _importable_name(path: Path, folders: list[Path]) -> str:
    """A module from elsewhere goes where the config folder would hold it."""
    root = next((folder for folder in folders if path.is_relative_to(folder)), None)
    root = root or next(up for up in path.parents if not (up / "__init__.py").exists())
    return path.relative_to(root).as_posix()
