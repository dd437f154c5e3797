"""Hashing named arrays, and the one way in which the pipeline stores them."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from selfbound.errors import InputError
from selfbound.files import replacing

FORMAT_VERSION = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


def fingerprint(*arrays: np.ndarray) -> str:
    """SHA-256 of the arrays' types, shapes and values, the same on every platform."""
    digest = hashlib.sha256()
    for array in arrays:
        portable = np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<"))
        digest.update(f"{portable.dtype.str}{portable.shape}".encode())
        digest.update(portable.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def write_arrays(
    path: str | os.PathLike[str], arrays: dict[str, Any], compress: bool = False
) -> None:
    """As ``.npz``, whose checksums reveal a damaged file."""
    save = np.savez_compressed if compress else np.savez
    with replacing(path) as scratch, scratch.open("wb") as file:
        save(file, format_version=FORMAT_VERSION, **arrays)


def read_arrays(path: str | os.PathLike[str], keys: Collection[str]) -> dict[str, np.ndarray]:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # Members are read whole: only then does zipfile compare their checksums.
                arrays = {
                    name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                    for name in archive.namelist()
                }
            if arrays.pop("format_version") != FORMAT_VERSION or arrays.keys() != set(keys):
                raise ValueError("another format version")
        except _DAMAGE as error:
            raise InputError(
                f"{path} is damaged ({error}). Delete it, and it will be made again."
            ) from error
    return arrays


class Stored:
    """Saves and loads the attributes that ``STORED`` names."""

    STORED: ClassVar[tuple[str, ...]]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_arrays(path, {key: getattr(self, key) for key in self.STORED})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(**read_arrays(path, cls.STORED))
