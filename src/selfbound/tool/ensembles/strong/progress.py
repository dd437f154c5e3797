"""A line for each step of a long fit. Lines suit a log and a notebook as well as a terminal."""

import sys
import time
from contextlib import suppress

QUIET_SECONDS = 3


class Progress:
    def __init__(self) -> None:
        self._start = time.monotonic()

    def __call__(self, step: str) -> None:
        taken = time.monotonic() - self._start
        if taken >= QUIET_SECONDS and sys.stderr:
            with suppress(OSError, ValueError):  # Nobody listens.
                print(f"selfbound: {step} ({taken:.0f} s so far)", file=sys.stderr)
