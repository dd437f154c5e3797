"""Results on standard output or in a file, and progress on standard error."""

import errno
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.files import write_text
from selfbound.rendering.escaping import visible_text
from selfbound.tool.cli import say

FIRST_PROGRESS_SECONDS, PROGRESS_SECONDS = 2, 15


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """Say what is going on, and for how long, unless it is over at once."""
    finished, start = threading.Event(), time.monotonic()

    def report() -> None:
        pause = FIRST_PROGRESS_SECONDS
        while not finished.wait(pause):
            say(f"{activity} ({time.monotonic() - start:.0f} s so far)")
            pause = PROGRESS_SECONDS

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Show warnings as usual, and keep their text: the report's reader has not seen them."""
    remarks: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def note(message: Any, *details: Any, **more: Any) -> None:
            remarks.append(str(message))
            show(message, *details, **more)

        warnings.showwarning = note
        yield remarks


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Blame a failure on the place that the user named, not on a scratch file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write: {error.strerror or error}", str(path)) from None


def check_new_file(path: Path | None, *, overwrite: bool, flag: str = "--out") -> None:
    if path is not None and path.exists():
        if not path.is_file():
            raise InputError(f"{flag} {path} is not a file. Name a file, or leave {flag} away.")
        if not overwrite:
            raise InputError(f"{path} exists. Choose another {flag}, or pass --overwrite.")


def emit(text: str, path: Path | None = None) -> None:
    """As UTF-8, whatever the locale, since other programs read it."""
    if path is not None:
        with writing_to(path):
            write_text(path, text)
        return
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
