"""The folder that `fit` writes: the model, its certificate, how its table was read, a report."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import selfbound as sb
from selfbound.cli.output import writing_to
from selfbound.errors import InputError
from selfbound.tables import Schema
from selfbound.tables.messages import naming_file

CERTIFICATE, TABLE, REPORT = "certificate.json", "table.json", "report.html"
FILES = ("model.npz", CERTIFICATE, TABLE, REPORT)


@contextmanager
def staged(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder, whose files move to ``folder`` once all are written.

    Entering fails at once where nothing can be written, so enter before the long work.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file. Name a folder.")
    _refuse_taken(folder, overwrite)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=folder)
        with scratch:
            yield Path(scratch.name)
            _refuse_taken(folder, overwrite)  # another fit may have finished meanwhile
            with writing_to(folder):
                for name in FILES:
                    Path(scratch.name, name).replace(folder / name)
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()  # succeeds only where nothing was written


def _refuse_taken(folder: Path, overwrite: bool) -> None:
    if not overwrite and (taken := [name for name in FILES if (folder / name).exists()]):
        raise InputError(
            f"{folder} already holds {', '.join(taken)}. Choose another --out, or pass --overwrite."
        )


def save_model(classifier: Any, schema: Schema, folder: Path) -> None:
    """How cells become features is part of what was certified, so the certificate names it."""
    certificate = classifier.certificate_
    fingerprints = {**certificate.fingerprints, "table": schema.fingerprint()}
    certificate = replace(certificate, fingerprints=fingerprints)
    classifier.vote_ = replace(classifier.vote_, certificate=certificate)
    sb.save(classifier, folder)
    (folder / TABLE).write_text(schema.to_json(), encoding="utf-8", newline="\n")


def load_model(folder: Path) -> tuple[Any, Schema]:
    classifier = sb.load(folder)
    path = folder / TABLE
    if "table" not in classifier.certificate_.fingerprints:
        raise InputError(
            f"{folder} was saved from Python, so nothing says how a file's cells become its "
            "features. Use it from Python: selfbound.load(folder)."
        )
    with naming_file(path):
        if not path.is_file():
            raise InputError("the file is missing. Copy the whole folder that `fit` wrote.")
        schema = Schema.from_json(path.read_bytes())
        if schema.fingerprint() != classifier.certificate_.fingerprints["table"]:
            raise InputError("the file was changed, or belongs to another model. Fit again.")
    return classifier, schema
