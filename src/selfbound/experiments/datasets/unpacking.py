"""Reading compressed files and archives into memory, up to a limit.

Nothing is extracted to disk, so the paths and links in an archive lead nowhere.
"""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from selfbound.errors import InputError

MAX_BYTES = 500_000_000
_DAMAGE = (EOFError, OSError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


def read_file(path: Path) -> bytes:
    """The content of a file, decompressed if its first bytes say that it is compressed."""
    with path.open("rb") as file:
        return decompress(_read_limited(file))


def decompress(content: bytes) -> bytes:
    for magic, opener in _DECOMPRESSORS.items():
        if content.startswith(magic):
            try:
                with opener(io.BytesIO(content)) as stream:
                    return _read_limited(stream)
            except _DAMAGE as error:
                raise InputError(f"cannot decompress it: {error}") from error
    return content


def read_members(archive: Path, names: Sequence[str]) -> list[bytes]:
    """The named regular files of a wheel, an npm tarball or a Debian package, decompressed."""
    try:
        found = _ARCHIVES[archive.suffix](archive, names)
        return [decompress(found[name]) for name in names]
    except (*_DAMAGE, KeyError) as error:
        raise InputError(f"{archive.name} is damaged or lacks a file: {error}") from error


def _read_limited(stream: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(1 << 20):
        content.write(chunk)
        if content.tell() > MAX_BYTES:
            raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes")
    return content.getvalue()


@contextmanager
def _output_of(command: list[str], stdin: IO[bytes] | None = None) -> Iterator[Any]:
    with subprocess.Popen(
        command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        yield process.stdout
    if process.returncode:
        raise OSError(f"{command[0]} rejected it")


@contextmanager
def _open_lzw(stream: io.BytesIO) -> Iterator[IO[bytes]]:
    """UCI has ``.Z`` files, which the gzip program reads and Python's gzip module does not."""
    with tempfile.TemporaryFile() as file:
        file.write(stream.getvalue())
        file.seek(0)
        with _output_of(["gzip", "-dc"], file) as output:
            yield output


def _zip_members(archive: Path, names: Sequence[str]) -> dict[str, bytes]:
    with zipfile.ZipFile(archive) as files:
        return {name: _read_limited(files.open(name)) for name in names}


def _tar_members(archive: Path, names: Sequence[str]) -> dict[str, bytes]:
    with archive.open("rb") as file:
        return _read_tar(file, names)


def _deb_members(archive: Path, names: Sequence[str]) -> dict[str, bytes]:
    """dpkg-deb is there wherever apt is."""
    with _output_of(["dpkg-deb", "--fsys-tarfile", str(archive.absolute())]) as tar:
        found = _read_tar(tar, names)
        _read_limited(tar)  # its padding, so that dpkg-deb can finish
    return found


def _read_tar(file: IO[bytes], names: Sequence[str]) -> dict[str, bytes]:
    found = {}
    with tarfile.open(fileobj=file, mode="r|*") as members:
        for member in members:
            if member.offset_data + member.size > MAX_BYTES:
                raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes")
            name = member.name.removeprefix("./")
            if name in names and member.isfile() and (stream := members.extractfile(member)):
                found[name] = stream.read()
    return found


_DECOMPRESSORS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x1f\x9d": _open_lzw,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ARCHIVES: dict[str, Callable[[Path, Sequence[str]], dict[str, bytes]]] = {
    ".whl": _zip_members,
    ".tgz": _tar_members,
    ".deb": _deb_members,
}
