"""Progress on standard error: a bar on a terminal, and a few plain lines anywhere else.

Long work names its stages with ``stage`` or ``track``. Nothing is shown unless a command, or a
caller who asked for ``verbose``, has entered ``shown``.
"""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")

_REDRAW_SECONDS, _LINE_SECONDS = 0.25, 15


@dataclass(eq=False)
class Stage:
    """A step of the work, ``done`` of ``total`` units far. Any thread may update it."""

    activity: str
    total: float | None = None
    unit: str = "it"
    done: float = 0
    started: float = field(default_factory=time.monotonic)

    def update(self, amount: float = 1) -> None:
        self.done += amount

    def describe(self, activity: str) -> None:
        self.activity = activity


class _Display:
    """Shows the innermost stage, once the outermost has lasted ``after`` seconds."""

    def __init__(self, after: float) -> None:
        self.after = after
        self.stages: list[Stage] = []
        self.lock = threading.RLock()
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._width = 0
        self._last_line = -float("inf")

    def draw(self, *, starting: bool = False) -> None:
        with self.lock:
            now = time.monotonic()
            if not self.stages or now - self.stages[0].started < self.after:
                return
            current = self.stages[-1]
            # A stage may be named after a file, whose name must not steer the terminal.
            name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in current.activity)
            if self._on_terminal:
                bar = _bar(name, current, now - current.started)
                _write(f"\r{bar.ljust(self._width)}")
                self._width = len(bar)
            elif (starting and not self.after) or now - self._last_line >= _LINE_SECONDS:
                facts = [f"{current.done / current.total:.0%}"] if current.total else []
                facts.append(f"{now - self.stages[0].started:.0f} s so far")
                _write(f"selfbound: {name} ({', '.join(facts)})\n")
                self._last_line = now

    def clear(self) -> None:
        with self.lock:
            if self._width:
                _write(f"\r{' ' * self._width}\r")
            self._width = 0


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


def _bar(name: str, current: Stage, elapsed: float) -> str:
    from shutil import get_terminal_size

    from tqdm import tqdm

    return str(
        tqdm.format_meter(
            min(current.done, current.total or current.done),
            current.total,
            elapsed,
            ncols=get_terminal_size().columns - 1,
            prefix=name,
            unit=current.unit,
            unit_scale=current.unit == "B",
            bar_format=None if current.total or current.done else "{desc} [{elapsed}]",
        )
    )


def _write(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError, ValueError):  # Nobody listens.
            sys.stderr.write(text)
            sys.stderr.flush()


@contextmanager
def shown(on: bool = True, *, after: float = 0) -> Iterator[None]:
    """Show the stages of the work inside, once they have lasted ``after`` seconds.

    Inside another ``shown``, that one decides.
    """
    if not on or _display.get() is not None:
        yield
        return
    display, finished = _Display(after), threading.Event()

    def redraw() -> None:
        while not finished.wait(_REDRAW_SECONDS):
            display.draw()

    token = _display.set(display)
    threading.Thread(target=redraw, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        _display.reset(token)


@contextmanager
def stage(activity: str, total: float | None = None, unit: str = "it") -> Iterator[Stage]:
    """Name a step of the work. With a ``total``, report what is done through ``update``."""
    current, display = Stage(activity, total, unit), _display.get()
    if display is None:
        yield current
        return
    with display.lock:
        display.stages.append(current)
        display.draw(starting=True)
    try:
        yield current
    finally:
        with display.lock:
            display.stages.remove(current)
            display.clear()


def track(items: Collection[Item], activity: str, unit: str = "it") -> Iterator[Item]:
    """Yield ``items`` as the steps of a stage."""
    with stage(activity, len(items), unit) as current:
        for item in items:
            yield item
            current.update()


@contextmanager
def paused() -> Iterator[None]:
    """Take the bar off the terminal while something else is printed."""
    if (display := _display.get()) is None:
        yield
        return
    with display.lock:
        display.clear()
        yield
