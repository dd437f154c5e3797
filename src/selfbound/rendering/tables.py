"""One table, written as Markdown, LaTeX, CSV and HTML."""

import csv
import html
import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from selfbound.files import write_text
from selfbound.rendering.escaping import markdown_text, spreadsheet_text
from selfbound.rendering.latex import breakable_text, fitting_table

# On screen, a longer table scrolls in its own box.
_ROWS_IN_VIEW = 22


@dataclass(frozen=True)
class Cell:
    """A value, the text that is printed for it, and its emphasis. CSV files get the value.

    ``more`` holds the other numbers of the text, such as a spread. Each is a column of the CSV.
    """

    value: Any
    text: str | None = None
    bold: bool = False
    italic: bool = False
    underline: bool = False
    more: Mapping[str, Any] = field(default_factory=dict)

    @property
    def missing(self) -> bool:
        return self.value is None or (isinstance(self.value, Real) and math.isnan(self.value))

    @property
    def numeric(self) -> bool:
        return isinstance(self.value, Real) and not isinstance(self.value, bool)

    def __str__(self) -> str:
        if self.text is not None:
            return self.text
        if self.missing:
            return "–"
        if isinstance(self.value, bool):
            return "yes" if self.value else "no"
        if self.numeric and not isinstance(self.value, Integral):
            return format(self.value, ".1e" if 0 < abs(self.value) < 5e-4 else ".3f")
        return str(self.value)

    def styled(self, escape: Callable[[str], str], bold: str, italic: str, underline: str) -> str:
        """The escaped text inside each ``%s`` pattern that applies."""
        text = escape(str(self))
        for wanted, pattern in (
            (self.bold, bold),
            (self.italic, italic),
            (self.underline, underline),
        ):
            if wanted:
                text = pattern % text
        return text


@dataclass(frozen=True)
class Table:
    """Rows of values or cells. ``groups`` optionally gives a heading above each column.

    The first ``stub`` columns name the rows; by default, the leading columns of text do.
    ``caveats`` come before the notes, and are the one text that a CSV file keeps too.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    groups: Sequence[str] = ()
    notes: Sequence[str] = ()
    stub: int | None = None
    caveats: Sequence[str] = ()

    @classmethod
    def from_frame(cls, name: str, title: str, frame: Any, notes: Sequence[str] = ()) -> "Table":
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        return cls(name, title, [str(column) for column in frame.columns], rows, notes=notes)

    def write(self, folder: Path, *suffixes: str) -> None:
        writers = {"md": self.markdown, "tex": self.latex, "csv": self.csv}
        for suffix in suffixes or writers:
            write_text(Path(folder) / f"{self.name}.{suffix}", writers[suffix]())

    def markdown(self) -> str:
        rows = [
            [markdown_text(heading) for heading in self._headings()],
            ["--:" if right else ":--" for right in self._right_aligned()],
            *self._styled(markdown_text, "**%s**", "*%s*", "<ins>%s</ins>"),
        ]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts = [f"**{markdown_text(self.title)}**", grid, *map(markdown_text, self._notes())]
        return "\n\n".join(parts) + "\n"

    def latex(self) -> str:
        numeric = self._right_aligned()
        leading_text = len(list(takewhile(lambda right: not right, numeric[:-1])))
        stub = max(leading_text * any(numeric), 1) if self.stub is None else self.stub
        body = self._styled(breakable_text, r"\textbf{%s}", r"\textit{%s}", r"\underline{%s}")
        return fitting_table(
            self.title, self.columns, self.groups, numeric, stub, body, self._notes()
        )

    def csv(self) -> str:
        def entry(value: Any) -> Any:
            if (cell := Cell(value)).missing:
                return ""
            return value if cell.numeric else spreadsheet_text(str(value))

        rows, columns = self._cells(), []
        if self.caveats and not rows:
            rows = [[Cell(None)] * len(self.columns)]
        for index, heading in enumerate(self._headings()):
            cells = [row[index] for row in rows]
            columns.append([heading, *(cell.value for cell in cells)])
            for name in dict.fromkeys(name for cell in cells for name in cell.more):
                columns.append([f"{heading} {name}", *(cell.more.get(name) for cell in cells)])
        if self.caveats:
            columns.append(["Note", *[" ".join(self.caveats)] * len(rows)])
        stream = io.StringIO()
        lines = (map(entry, line) for line in zip(*columns, strict=True))
        csv.writer(stream, lineterminator="\n").writerows(lines)
        return stream.getvalue()

    def html(self) -> str:
        alignment = [' class="number"' if right else "" for right in self._right_aligned()]

        def line(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(alignment, cells, strict=True)
            return f"<tr>{''.join(f'<{tag}{a}>{text}</{tag}>' for a, text in pairs)}</tr>"

        spans = "".join(f'<th colspan="{n}">{html.escape(text)}</th>' for text, n in self._spans())
        body = self._styled(html.escape, "<b>%s</b>", "<i>%s</i>", "<u>%s</u>")
        length = f" <small>({len(body)} rows)</small>" if len(body) > _ROWS_IN_VIEW else ""
        lines = [
            f'<figure id="{html.escape(self.name)}">',
            f"<figcaption>{html.escape(self.title)}{length}</figcaption>",
            '<div class="scroll" tabindex="0"><table><thead>',
            f'<tr class="groups">{spans}</tr>' if spans else "",
            line("th", [html.escape(column) for column in self.columns]),
            "</thead><tbody>",
            *(line("td", row) for row in body),
            "</tbody></table></div>",
            *(f'<p class="note">{html.escape(note)}</p>' for note in self._notes()),
            "</figure>",
        ]
        return "\n".join(lines)

    def _notes(self) -> list[str]:
        return [*self.caveats, *self.notes]

    def _cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]

    def _styled(self, escape: Callable[[str], str], *patterns: str) -> list[list[str]]:
        return [[cell.styled(escape, *patterns) for cell in row] for row in self._cells()]

    def _right_aligned(self) -> list[bool]:
        cells = self._cells()
        return [any(row[i].numeric for row in cells) for i in range(len(self.columns))]

    def _headings(self) -> list[str]:
        groups = self.groups or [""] * len(self.columns)
        return [" ".join(pair).strip() for pair in zip(groups, self.columns, strict=True)]

    def _spans(self) -> list[tuple[str, int]]:
        return [(text, len(list(run))) for text, run in groupby(self.groups)]
