"""How the figures of one report are drawn: their style, size and formats, and a warning on each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from selfbound.rendering.names import FIGURE_FORMATS


@dataclass(frozen=True)
class Look:
    """``formats`` holds the suffixes for a figure's name; other figures get ``default_formats``."""

    style: Path | None = None
    size: Sequence[float] = ()
    formats: Mapping[str, Sequence[str]] = field(default_factory=dict)
    default_formats: Sequence[str] = ("pdf",)
    warning: str = ""
    banner: bool = True  # whether the warning stands above each figure, or only in its metadata

    @classmethod
    def of(cls, files: Iterable[Path], warning: str) -> "Look":
        """The look that writes the figures among ``files``."""
        formats: dict[str, list[str]] = {}
        for file in files:
            if file.suffix[1:] in FIGURE_FORMATS:
                formats.setdefault(file.stem, []).append(file.suffix[1:])
        return cls(formats=formats, warning=warning)

    def sized(self, width: float, height: float) -> tuple[float, float]:
        """A width alone leaves the figure its height."""
        given = [*self.size, *(width, height)[len(self.size) :]]
        return given[0], given[1]


_current: ContextVar[Look | None] = ContextVar("look", default=None)


def current_look() -> Look:
    return _current.get() or Look()


@contextmanager
def using(look: Look) -> Iterator[None]:
    token = _current.set(look)
    try:
        yield
    finally:
        _current.reset(token)
