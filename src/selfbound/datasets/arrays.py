"""Hashing and storing a dataclass whose fields are plain arrays."""

import hashlib
import os
import zipfile
from typing import Any, Self

import numpy as np

from selfbound.errors import InputError
from selfbound.files import replacing

FORMAT_VERSION = 1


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
        try:
            with zipfile.ZipFile(path) as archive:
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                }
            if arrays.pop("format_version") != FORMAT_VERSION:
                raise ValueError("another format version")
            return cls(**arrays)
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Delete it, and it will be made again."
            ) from error
