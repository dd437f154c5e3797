"""Stored files: a reader sees the old content or the new, never a part, and only known keys."""

import hashlib
import operator
import os
import pkgutil
import platform
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from selfbound.errors import InputError

_PARTIAL, _COMPLETE, _REMOVED = ".partial-", ".complete", ".removed"


@contextmanager
def replacing(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch path beside ``path`` with the same suffix; rename it on success.

    A ``private`` file is for its owner alone. What a killed writer of ``path`` left is removed.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A process id means something only on its own machine.
    owner = hashlib.sha256(os.fsencode(f"{platform.node()}/{target.name}")).hexdigest()[:12]
    prefix = f"{_PARTIAL}{owner}-"
    _remove_orphans(target.parent, prefix)
    scratch = target.with_name(f"{prefix}{os.getpid()}-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        if private:
            scratch.touch(0o600, exist_ok=False)
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def _remove_orphans(folder: Path, prefix: str) -> None:
    for scratch in folder.glob(f"{prefix}*"):
        import psutil

        with suppress(OSError, OverflowError, ValueError):
            if not psutil.pid_exists(int(scratch.name.removeprefix(prefix).partition("-")[0])):
                scratch.unlink()


def write_text(path: str | os.PathLike[str], text: str, *, private: bool = False) -> None:
    with replacing(path, private=private) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def replacing_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a scratch folder. On success its files replace ``names`` in ``folder``, as a set.

    One rename, to ``.complete``, decides between the old set and the new. If the process dies
    while the files move from there, ``finish_replacing`` moves the rest.
    """
    from filelock import FileLock

    created = [path for path in (folder, *folder.parents) if not path.exists()]
    scratch = folder / f"{_PARTIAL}{uuid.uuid4().hex}"
    try:
        _remove_abandoned(folder)
        (files := scratch / "files").mkdir(parents=True)
        with FileLock(scratch / "lock"):
            yield files
            for name in names:
                if not (files / name).exists():
                    (files / f"{name}{_REMOVED}").touch()
            finish_replacing(folder, names)
            try:
                files.replace(folder / _COMPLETE)
                finish_replacing(folder, names)
            finally:
                finish_replacing(folder, names)  # what an interrupt left
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for path in created:
            with suppress(OSError):
                path.rmdir()  # succeeds only where nothing was written


def finish_replacing(folder: Path, names: Sequence[str]) -> None:
    complete = folder / _COMPLETE
    if complete.is_symlink() or not complete.is_dir():
        return
    for name in names:
        with suppress(FileNotFoundError):  # it has moved already
            if (marker := complete / f"{name}{_REMOVED}").exists():
                (folder / name).unlink(missing_ok=True)
                marker.unlink()
            else:
                (complete / name).replace(folder / name)
    with suppress(FileNotFoundError):
        complete.rmdir()


def _remove_abandoned(folder: Path) -> None:
    """A living writer holds the lock of its scratch folder."""
    from filelock import FileLock

    for scratch in folder.glob(f"{_PARTIAL}*"):
        if scratch.is_dir() and not scratch.is_symlink():
            with suppress(OSError):
                FileLock(scratch / "lock").acquire(blocking=False).lock.release()
                shutil.rmtree(scratch)


def picked(source: Any, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def require_keys(
    stored: dict[str, Any], keys: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    """An unknown key could change what the known ones mean."""
    if unknown := stored.keys() - {*keys, *optional}:
        raise InputError(f"it has the unknown key {min(unknown)!r:.60}")
    if absent := set(keys) - stored.keys():
        raise InputError(f"it lacks the key {min(absent)!r}")
    return stored


class _PublicName:
    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"selfbound:{self.name}",)

    def __call__(self, *arguments: Any) -> Any:
        return pkgutil.resolve_name(f"selfbound:{self.name}")(*arguments)


def reduced(reader: str, *content: Any) -> tuple[Any, ...]:
    """For ``__reduce__``: a pickle that calls the public ``selfbound.<reader>`` on ``content``.

    It names none of our modules, so they are free to move.
    """
    return operator.call, (_PublicName(reader), *content)
