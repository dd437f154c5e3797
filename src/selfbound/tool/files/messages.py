"""Parts of what the readers tell the user."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from selfbound.core.certificate.wording import counted
from selfbound.errors import InputError


def listing(values: Iterable[object], limit: int = 5) -> str:
    """Users' text for a message: quoted, short, and with no control characters."""
    shown = [
        repr(value[:60] if isinstance(value, str) else value) for value in islice(values, limit + 1)
    ]
    return ", ".join(shown[:limit] + ["..."] * (len(shown) > limit))


def report_dropped(lines: Collection[int], reason: str) -> None:
    if len(lines):
        rows = counted(len(lines), "row")
        warnings.warn(f"left out {rows} {reason} (line {listing(map(int, lines))}).", stacklevel=2)


@contextmanager
def naming_file(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
