"""One table, written as Markdown, LaTeX, CSV and HTML."""

import csv
import html
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from selfbound.files import write_text
from selfbound.rendering.escaping import html_text, latex_text, markdown_text, spreadsheet_text
from selfbound.rendering.formulas import as_typed, printed_length

# On screen, a longer table scrolls in its own box.
_ROWS_IN_VIEW = 22
# In LaTeX, a longer table is set in parts, so that a page can break between them.
_LINES_IN_A_PART = 40
_LONGEST_LINE = 48  # characters in a cell
# Inside a document LaTeX gives the first two commands one meaning, so a file serves both uses.
_LATEX_OPENING = r"""% Compile this file alone, or \input it with booktabs and graphicx loaded.
\ifx\documentclass\usepackage \def\endtablefile{}\else
\documentclass{article}\usepackage{booktabs,graphicx,amsfonts}
\usepackage[a4paper,landscape,margin=15mm]{geometry}\pagestyle{empty}
\def\endtablefile{\end{document}}\begin{document}\fi
\par\begingroup\footnotesize\setlength{\tabcolsep}{4pt}\providecommand{\mathbb}{\mathbf}"""
_LATEX_PART = r"""{\centering\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%s}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}}\par}\smallskip"""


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

    ``caveats`` come before the notes, and are the one text that a CSV file keeps too.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    groups: Sequence[str] = ()
    notes: Sequence[str] = ()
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
        def line(cells: Iterable[str]) -> str:
            return " & ".join(cells) + r" \\"

        spans = [rf"\multicolumn{{{n}}}{{c}}{{{_latex_cell(text)}}}" for text, n in self._spans()]
        head = "\n".join(map(line, filter(None, [spans, list(map(_latex_cell, self.columns))])))
        parts: list[list[str]] = [[]]
        height = 0
        body = self._styled(_latex_cell, r"\textbf{%s}", r"\textit{%s}", r"\underline{%s}")
        for row, cells in zip(body, self._cells(), strict=True):
            lines = 1 + max(printed_length(str(cell)) for cell in cells) // (_LONGEST_LINE + 1)
            if parts[-1] and height + lines > _LINES_IN_A_PART:
                parts, height = [*parts, []], 0
            parts[-1].append(line(row))
            height += lines
        columns = "".join("r" if right else "l" for right in self._right_aligned())
        unnumbered = re.sub(r"^Table \d+: ", "", self.title)
        # In a float the author writes the caption, so the title joins the notes.
        in_float = r"\ifcsname @captype\endcsname "
        title = rf"\medskip{{\centering {_breakable(self.title)}\par}}\nopagebreak\smallskip"
        return "\n".join(
            [
                _LATEX_OPENING,
                rf"{in_float}\else{title}\fi",
                *(_LATEX_PART % (columns, head, "\n".join(part)) for part in parts),
                r"\nopagebreak\raggedright",
                rf"{in_float}{_breakable(unnumbered[:1].upper() + unnumbered[1:])}.\par\fi",
                *(rf"{_breakable(note)}\par" for note in self._notes()),
                "\\endgroup\\endtablefile\n",
            ]
        )

    def csv(self) -> str:
        def entry(value: Any) -> Any:
            if (cell := Cell(value)).missing:
                return ""
            return value if cell.numeric else spreadsheet_text(as_typed(str(value)))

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

        spans = "".join(f'<th colspan="{n}">{html_text(text)}</th>' for text, n in self._spans())
        body = self._styled(html_text, "<b>%s</b>", "<i>%s</i>", "<u>%s</u>")
        length = f" <small>({len(body)} rows)</small>" if len(body) > _ROWS_IN_VIEW else ""
        lines = [
            f'<figure id="{html.escape(self.name)}">',
            f"<figcaption>{html_text(self.title)}{length}</figcaption>",
            '<div class="scroll" tabindex="0"><table><thead>',
            f'<tr class="groups">{spans}</tr>' if spans else "",
            line("th", [html_text(column) for column in self.columns]),
            "</thead><tbody>",
            *(line("td", row) for row in body),
            "</tbody></table></div>",
            *(f'<p class="note">{html_text(note)}</p>' for note in self._notes()),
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


def _latex_cell(text: str) -> str:
    if printed_length(text) <= _LONGEST_LINE:
        return latex_text(text)
    return rf"\parbox[t]{{{_LONGEST_LINE // 2}em}}{{\raggedright {_breakable(text)}\strut}}"


def _breakable(text: str) -> str:
    """As `latex_text`, but a line may break inside a long word, such as an address."""
    words = (
        re.findall(r".{1,12}", word) if len(word) > 24 and word == as_typed(word) else [word]
        for word in text.split()
    )
    return " ".join(r"\allowbreak{}".join(map(latex_text, pieces)) for pieces in words)
