"""The self-contained ``report.html`` that every report shares."""

import base64
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from selfbound.rendering.escaping import html_text
from selfbound.rendering.formulas import as_typed
from selfbound.rendering.names import flatten
from selfbound.rendering.tables import Table

# Figures are saved at 200 dots an inch; this shows their type at about the size of the page's.
_SCREEN_SCALE = 0.7


@dataclass(frozen=True)
class Figure:
    """A PNG file, which is embedded in the page."""

    path: Path
    caption: str

    def html(self) -> str:
        png = Path(self.path).read_bytes()
        (pixels,) = struct.unpack(">I", png[16:20])
        return Markup(
            '<figure><figcaption>{0}</figcaption><div class="scroll" tabindex="0">'
            '<img alt="{0}" style="--width:{1}px" src="data:image/png;base64,{2}"></div></figure>'
        ).format(self.caption, round(pixels * _SCREEN_SCALE), base64.b64encode(png).decode())


@dataclass(frozen=True)
class Notice:
    """A warning that stands out from the text."""

    text: str

    def html(self) -> str:
        return Markup('<p class="notice">{}</p>').format(self.text)


# A string is a paragraph and a list is bullets. Only `Markup` reaches the page unescaped.
Block = str | list[str] | Table | Figure | Notice


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def render_page(
    title: str,
    summary: str,
    sections: Sequence[Section],
    settings: Mapping[str, Any] | None = None,
    versions: Mapping[str, Any] | None = None,
    timings: Table | None = None,
    notices: Sequence[str] = (),
) -> str:
    template = files("selfbound.rendering").joinpath("report.html.jinja").read_text("utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_with_formulas
    )
    return environment.from_string(template).render(
        title=title,
        summary=summary,
        notices=notices,
        sections=[*sections, *([Section("Timings", [timings])] if timings else [])],
        records={
            "Settings": dict(flatten(settings or {})),
            "Versions": dict(flatten(versions or {})),
        },
    )


def _with_formulas(value: Any) -> Any:
    marked = type(value) is str and as_typed(value) != value
    return Markup(html_text(value)) if marked else value
