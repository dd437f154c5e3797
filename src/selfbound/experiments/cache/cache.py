"""A cache of files named after what they depend on, safe to share between processes."""

import hashlib
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from selfbound.errors import InputError

T = TypeVar("T")

_ABSENT_OR_DAMAGED = (FileNotFoundError, InputError)


def digest(*parts: object) -> str:
    """A hash of JSON-able values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def stable_seed(*parts: object) -> int:
    """A seed that depends on ``parts`` alone; below 2³¹, so that small offsets stay valid."""
    return int(digest(*parts), 16) % 2**31


def cached(
    path: Path, read: Callable[[Path], T], make: Callable[[], T], write: Callable[[T, Path], None]
) -> T:
    """Read ``path``; if it is absent or damaged, one process makes it while the others wait."""
    try:
        return read(path)
    except _ABSENT_OR_DAMAGED:
        pass

    with locked(path):
        try:
            return read(path)
        except _ABSENT_OR_DAMAGED:
            pass
        value = make()
        write(value, path)
        return value


def locked(path: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))
