"""Hashing and storing a dataclass whose fields are plain arrays."""

import hashlib
import io
import os
import zipfile
from pathlib import Path
from typing import Any, Self

import numpy as np

from selfbound.errors import InputError
from selfbound.files import replacing

FORMAT_VERSION = 1
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


def fingerprint(*arrays: np.ndarray) -> str:
    """SHA-256 of the arrays' types, shapes and values, the same on every platform."""
    digest = hashlib.sha256()
    for array in arrays:
        portable = np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<"))
        digest.update(f"{portable.dtype.str}{portable.shape}".encode())
        digest.update(portable.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


class Stored:
    """Saves the fields of a dataclass as ``.npz``, whose checksums reveal a damaged file."""

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays: dict[str, Any] = {"format_version": FORMAT_VERSION, **vars(self)}
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    # Members are read whole: only then does zipfile compare their checksums.
                    arrays = {
                        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                        for name in archive.namelist()
                    }
                if arrays.pop("format_version") != FORMAT_VERSION:
                    raise ValueError("another format version")
                return cls(**arrays)
            except _DAMAGE as error:
                raise InputError(
                    f"{path} is damaged ({error}). Delete it, and it will be made again."
                ) from error
