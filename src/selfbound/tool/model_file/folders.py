"""The files of a model's folder, and whether they belong together. This needs no scikit-learn."""

import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.errors import InputError
from selfbound.files import finish_replacing

MODEL, CERTIFICATE, TABLE, REPORT = "model.npz", "certificate.json", "table.json", "report.html"
FILES = (MODEL, CERTIFICATE, TABLE, REPORT)


def settle(folder: Path) -> None:
    """Complete a replacement that was cut short. Where that fails, the files will not match."""
    with suppress(OSError):
        finish_replacing(folder, FILES)


def certificate_in_model(folder: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(folder / MODEL) as archive:
            if archive.getinfo("manifest.npy").file_size > (folder / MODEL).stat().st_size:
                raise ValueError("it unpacks to more than its size")
            with archive.open("manifest.npy") as entry:
                manifest = np.lib.format.read_array(entry, allow_pickle=False)
        return dict(json.loads(manifest.tobytes())["vote"]["certificate"])
    # A damaged file fails in zipfile, NumPy or json, each with errors of its own.
    except Exception as error:
        raise InputError(f"Cannot load {MODEL}: it is damaged ({error!r:.200}).") from None


def require_own_certificate(folder: Path, in_model: Certificate) -> None:
    """People read ``certificate.json``, while the model carries its own copy."""
    if not (folder / CERTIFICATE).is_file():
        return
    with suppress(InputError):
        if Certificate.from_json((folder / CERTIFICATE).read_bytes()) == in_model:
            return
    raise InputError(
        f"{folder / CERTIFICATE} is not the certificate of the {MODEL} beside it: it was changed, "
        "or belongs to another model. Get the whole folder again."
    )
