"""What a command prints, and the files that it writes."""

import errno
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from selfbound.errors import InputError
from selfbound.files import replacing
from selfbound.rendering.escaping import spreadsheet_text, visible_text
from selfbound.tool.cli import say

if TYPE_CHECKING:
    from selfbound.core.certificate import Certificate
    from selfbound.rendering.tables import Table

Source = str | Path | None  # a file that the command reads; "-" is standard input

_NOT_CSV = (".xlsx", ".xls", ".parquet", ".gz")


class OutputFiles:
    """The files of a command, by their flags. Making this refuses what would cost the user a file.

    Make it before the long work.
    """

    def __init__(
        self, paths: Mapping[str, Path | None], inputs: Sequence[Source], *, overwrite: bool
    ) -> None:
        self.paths = {flag: path for flag, path in paths.items() if path is not None}
        self.inputs, self.overwrite = inputs, overwrite
        if overwrite and not self.paths:
            raise InputError(f"--overwrite is for the file of {' or '.join(paths)}. Name one.")
        self._check()

    def write(self, texts: Mapping[str, str], private: Collection[str] = ()) -> None:
        """None of the files is replaced until all are written."""
        self._check()  # one may have appeared meanwhile
        with ExitStack() as stack:
            for flag, path in self.paths.items():
                stack.enter_context(writing_to(path))
                scratch = stack.enter_context(replacing(_real(path), private=flag in private))
                scratch.write_text(texts[flag], encoding="utf-8", newline="\n")

    def _check(self) -> None:
        earlier: dict[str, Path] = {}
        for flag, path in self.paths.items():
            if str(path) == "-" or (path.exists() and not path.is_file()):
                raise InputError(f"{flag} {path} is not a file. Name a file, or leave {flag} away.")
            refuse_inputs([path], self.inputs, flag)
            if same := [other for other, taken in earlier.items() if _is_same(path, taken)]:
                raise InputError(f"{same[0]} and {flag} must be different files.")
            earlier[flag] = path
        for flag, path in self.paths.items():
            if os.path.lexists(path) and not self.overwrite:
                raise InputError(f"{path} exists. Choose another {flag}, or pass --overwrite.")
            folder = next(parent for parent in _real(path).parents if parent.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
                cause = errno.EACCES if folder.is_dir() else errno.ENOTDIR
                raise OSError(cause, f"cannot write: {os.strerror(cause)}", str(path))


def refuse_inputs(paths: Iterable[Path], inputs: Sequence[Source], flag: str) -> None:
    """Not even ``--overwrite`` replaces what the command reads, under whatever name."""
    for path in paths:
        if any(source is not None and _is_same(path, source) for source in inputs):
            raise InputError(f"{path} is an input of this command. Choose another {flag}.")


def _is_same(path: Path, other: str | Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(0) if other == "-" else Path(other).stat())
    return _real(path) == _real(other)


def _real(path: str | Path) -> Path:
    """Where a link leads, since writing to it means writing there."""
    return Path(os.path.realpath(path))


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Blame a failure on the place that the user named, not on a scratch file."""
    try:
        yield
    except OSError as error:
        if str(error.strerror).startswith("cannot write"):
            raise
        raise OSError(error.errno, f"cannot write: {error.strerror or error}", str(path)) from None


def emit(text: str) -> None:
    """Print a result, as UTF-8 whatever the locale, since other programs read it."""
    text = visible_text(text)
    if sys.stdout is None:
        raise OSError(errno.EBADF, "standard output is closed, so the result cannot be printed")
    if hasattr(sys.stdout, "buffer"):
        # Under `python -u` a write may stop short, as on a full disk, and `print` would not tell.
        unwritten = memoryview(text.encode(errors="backslashreplace"))
        while unwritten:
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


def emit_certificate(certificate: "Certificate", baseline: float, *, as_json: bool) -> None:
    """``baseline`` is the error of always answering the commonest class."""
    from selfbound.tool.pages.claims import no_better_than, sensitivity_tables

    if remark := no_better_than(baseline, certificate):
        say(f"warning: {remark[0].lower()}{remark[1:]}")
    if as_json:
        return emit(f"{certificate.to_json()}\n")
    emit("\n".join([f"{certificate}\n", *map(aligned, sensitivity_tables(certificate))]))


def aligned(table: "Table", n_rows: int | None = None) -> str:
    """A table for a terminal."""
    rows = ([" ".join(visible_text(str(cell)).split()) for cell in row] for row in table.rows)
    lines = [list(table.columns), *islice(rows, n_rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    padded = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines)
    return "".join("  ".join(cells).rstrip() + "\n" for cells in padded)


def require_csv_name(path: Path | None, flag: str) -> None:
    if path is not None and path.suffix.lower() in _NOT_CSV:
        raise InputError(f"{flag} writes text, which no program opens as {path.suffix}. Use .csv.")


def as_csv(columns: Mapping[str, Sequence[object]]) -> str:
    """None is an empty cell. Text that a spreadsheet would run is made harmless."""
    import csv
    import io

    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    changed = {cell: safe for cell in texts if (safe := spreadsheet_text(cell)) != cell}
    if changed:
        say(
            f"warning: text like {min(changed)[:60]!r} gets an apostrophe before it, or "
            "spreadsheets would run it as a formula. `predict --json` gives it unchanged."
        )
        rows = [tuple(map(changed.get, row, row)) for row in rows]
    stream = io.StringIO()
    # The writer quotes only the line ends that it writes itself.
    if any("\r" in cell for cell in texts):
        writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    else:
        writer = csv.writer(stream, lineterminator="\n")
    writer.writerows(() if row == (None,) else row for row in rows)
    return stream.getvalue()
