"""The options of tables and figures: the same in a target's file and as flags of `report`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.config.schema import check_names
from selfbound.rendering.names import FIGURE_FORMATS

SPREADS = ("interval", "sd")
AXES = ("sqrt", "linear")
_MOST_DIGITS = 12
_INCHES = (1, 40)


@dataclass(frozen=True)
class ReportOptions:
    """None leaves the choice to each table or figure. docs/reference/reports.md describes them."""

    grid: str | None = None
    where: tuple[dict[str, list[Any]], ...] = ()
    title: str | None = None
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()
    axes: str = "sqrt"
    spread: str | None = None
    level: float = 0.05
    digits: int | None = None
    size: tuple[float, ...] = ()
    style: Path | None = None
    format: tuple[str, ...] = ()
    banner: bool = True

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "ReportOptions":
        check_names("option of a report", given, NAMES)
        parsed = {}
        for name, value in given.items():
            read, expected = _READERS[name]
            try:
                if value is not None:
                    parsed[name] = read(value)
            except (TypeError, ValueError, AttributeError):
                raise InputError(f"The option {name} must be {expected}, not {value!r}.") from None
        options = cls(**parsed)
        if both := set(options.rows) & set(options.columns):
            raise InputError(f"{both.pop()} is in both rows and columns. Name it in one of them.")
        return options

    def file_names(self, declared: list[str]) -> list[str]:
        """A report's files, with the figures in ``format``. A PNG stays, for the page."""
        names = []
        for name in declared:
            stem, _, suffix = name.rpartition(".")
            if self.format and suffix in FIGURE_FORMATS:
                names += [f"{stem}.{wanted}" for wanted in self.format] + [name] * (suffix == "png")
            else:
                names.append(name)
        return list(dict.fromkeys(names))


NAMES = tuple(each.name for each in fields(ReportOptions))
_CHOICE, _NUMBERS = ("grid", "where"), ("spread", "level", "digits")
_GROUPS = {
    "choice": _CHOICE,
    "numbers": _NUMBERS,
    "layout": (*_CHOICE, *_NUMBERS, "rows", "columns", "title"),
    "figures": ("size", "style", "format", "banner"),
}


def named_options(words: Iterable[str]) -> list[str]:
    """The options that these names of options and of their groups stand for."""
    return [name for word in words for name in _GROUPS.get(word, [word])]


def checked_options(given: Mapping[str, Any], honoured: list[str], whose: str) -> ReportOptions:
    options = ReportOptions.parse(given)
    if unused := sorted(set(given) - set(honoured)):
        taken = ", ".join(honoured) or "none of the common ones"
        raise InputError(f"{whose} has no use for the option {unused[0]}. It takes {taken}.")
    return options


def _required(value: Any, holds: bool) -> Any:
    if not holds:
        raise ValueError
    return value


def _text(value: Any) -> str:
    return str(_required(value, isinstance(value, str) and bool(value.strip()))).strip()


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _words(value: Any) -> tuple[str, ...]:
    """From a list, from words with commas between them, or from both."""
    words = (_text(word) for item in _listed(value) for word in _text(item).split(","))
    return tuple(dict.fromkeys(words))


def _choice(value: Any, known: tuple[str, ...]) -> str:
    word = _text(value).lower().replace(".", "")
    return str(_required(word, word in known))


def _number(value: Any, low: float, high: float) -> float:
    number = float(_required(value, not isinstance(value, bool)))
    return float(_required(number, low <= number <= high))


def _digits(value: Any) -> int:
    number = _number(value, 1, _MOST_DIGITS)
    return int(_required(number, number.is_integer()))


def _size(value: Any) -> tuple[float, ...]:
    parts = [p for item in _listed(value) for p in str(item).lower().replace("x", ",").split(",")]
    return tuple(_number(part, *_INCHES) for part in _required(parts, len(parts) in (1, 2)))


def _pairs(value: Any) -> tuple[tuple[str, str], ...]:
    listed = [
        p for item in _listed(value) for p in (_words(item) if isinstance(item, str) else [item])
    ]
    split = (pair.split(":") if isinstance(pair, str) else pair for pair in listed)
    return tuple((_text(across), _text(up)) for across, up in split)


def _where(value: Any) -> tuple[dict[str, list[Any]], ...]:
    return tuple({str(key): _listed(v) for key, v in each.items()} for each in _listed(value))


def _style(value: Any) -> Path:
    path = Path(value).expanduser()
    return Path(_required(path, path.is_file()))


_KEYS = "a list of settings, such as [dataset, delta]"
_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "grid": (_text, "the name of a grid"),
    "where": (_where, "a mapping from settings to the values to keep, or a list of such mappings"),
    "title": (_text, "text"),
    "rows": (_words, _KEYS),
    "columns": (_words, _KEYS),
    "pairs": (_pairs, "a list of pairs of algorithms, such as [lacasse:tandem]"),
    "axes": (lambda value: _choice(value, AXES), " or ".join(AXES)),
    "spread": (lambda value: _choice(value, SPREADS), " or ".join(SPREADS)),
    "level": (lambda value: _number(value, 1e-12, math.nextafter(1, 0)), "between 0 and 1"),
    "digits": (_digits, f"a whole number from 1 to {_MOST_DIGITS}"),
    "size": (_size, "a width, or a width and a height, of {} to {} inches".format(*_INCHES)),
    "style": (_style, "the path of a matplotlib style file that exists"),
    "banner": (lambda value: _required(value, isinstance(value, bool)), "true or false"),
    "format": (
        lambda value: tuple(_choice(word, FIGURE_FORMATS) for word in _words(value)),
        f"one or more of {', '.join(FIGURE_FORMATS)}",
    ),
}
