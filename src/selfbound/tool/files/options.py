"""What a user can say about a table when the file alone does not settle it, and the limits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from selfbound.errors import InputError

T = TypeVar("T")

MAX_BYTES = 500_000_000  # of the file, and of what it unpacks to
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_CATEGORIES = 100_000  # distinct values in a text column


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line flag of that name. None leaves the matter to detection."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    no_header: bool = False
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    spellings: Literal["merge", "keep"] | None = None
    missing: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()

    def stated(self) -> dict[str, Any]:
        """The flags that were given, as plain values."""
        given = {name: value for name, value in asdict(self).items() if value}
        return {name: list(own) if isinstance(own, tuple) else own for name, own in given.items()}


def read_as_certified(
    read: Callable[[ReadOptions], T], options: ReadOptions, stated: Mapping[str, Any]
) -> T:
    """Read a certified table again, with the flags that were ``stated`` then, and the ``options``.

    If those flags do not fit, the table may have been saved anew, and is read without them.
    """
    known = {name: value for name, value in stated.items() if name in asdict(options)}
    both = ReadOptions(**(known | options.stated()))
    if both.stated() != options.stated():
        with suppress(InputError):
            return read(both)
    return read(options)


def check_size(*, n_bytes: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    for count, limit, what in (
        (n_bytes, MAX_BYTES, "bytes (unpacked)"),
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (max(cells, rows * columns), MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"the table has more than {limit:,} {what}, which is the limit. "
                "Use a part of it, or the Python interface."
            )
