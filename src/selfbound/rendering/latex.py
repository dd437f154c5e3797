"""A table as LaTeX that fits the line it is set in, with no package but booktabs.

Only TeX knows that width. The file holds the rows once, and a list of ways to set them: as they
are, smaller, with long text wrapped, and with the columns dealt into blocks that each repeat the
names of the rows. TeX takes the first way that fits.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from selfbound.rendering.escaping import latex_text

# Inside a document LaTeX gives these two commands the same meaning, so one file serves both uses.
_OPENING = r"""% Compile this file alone, or \input it with booktabs loaded. It adapts to the line.
\ifx\documentclass\usepackage \def\endtablefile{}\else
\documentclass{article}\usepackage{booktabs}
\usepackage[a4paper,landscape,margin=15mm]{geometry}\pagestyle{empty}
\def\endtablefile{\end{document}}\begin{document}\fi
\par\begingroup\footnotesize"""

# \sbset{size}{gap}{widest text}{blocks} leaves the table in box 2, unless an earlier way fitted.
# \sbblock{first}{last} shows part 0, which names the rows, and the parts from first to last.
# \sbtext wraps long text, and \sblines gives its lines their own widths, which may be greater.
_MACROS = r"""\def\sbcell#1#2{\ifnum#1=0 \sbpad{#2}\else\ifnum#1<\sbfirst\else
  \ifnum#1>\sblast\else\sbpad{#2}\fi\fi\fi}
\def\sbpad#1{\kern\tabcolsep\strut#1\kern\tabcolsep}
\def\sbtext#1{\setbox0\hbox{\ignorespaces#1\unskip}\ifdim\wd0>\sbwidest\linewidth
  \setbox0\vbox{\hsize\sbwidest\linewidth\hfuzz\maxdimen\parshape0 \everypar{}\raggedright
  \noindent\hskip0pt\unhbox0 \par\global\setbox1\vbox{}\sblines}\vtop{\unvbox1}\else\box0 \fi}
\def\sblines{\setbox0\lastbox\ifvoid0 \else\unskip\unpenalty
  \global\setbox1\vbox{\hbox{\strut\unhbox0}\unvbox1}\expandafter\sblines\fi}
\def\sbblock#1#2{\def\sbfirst{#1 }\def\sblast{#2 }\ifnum#1>1 \medskip\fi\sbrows}
\def\sbset#1#2#3#4{\ifdim\wd2>\linewidth\setbox2\vbox{#1\tabcolsep#2\def\sbwidest{#3}\let\\\cr
  \offinterlineskip\tabskip0pt\everycr{}#4}\ifdim\ht2>\sbtallest\sbreject\fi\fi}
\def\sbreject{\setbox2\hbox to2\linewidth{\hss}}\sbreject"""

# In a float the author writes the caption, so the title joins the notes.
_CLOSING = r"""\ifcsname @captype\endcsname\else\medskip{\centering\sbtitle\par}\nopagebreak\fi
\smallskip\ifdim\ht2>.5\textheight \unvbox2 \else\hbox to\linewidth{\hss\box2\hss}\fi
\nopagebreak\smallskip\raggedright\ifcsname @captype\endcsname\sbunnumbered\par\fi"""

_LONG_WORD = 18
_PIECES = re.compile(r"[^/_.,=:-]{1,9}[/_.,=:-]*|[/_.,=:-]+")


def breakable_text(text: str) -> str:
    """As `latex_text`, but a line may break inside a long word, such as an address."""
    words = (_PIECES.findall(w) if len(w) > _LONG_WORD else [w] for w in text.split())
    return " ".join(r"\allowbreak{}".join(map(latex_text, pieces)) for pieces in words)


def fitting_table(
    title: str,
    columns: Sequence[str],
    groups: Sequence[str],
    numeric: Sequence[bool],
    stub: int,
    body: Sequence[Sequence[str]],
    notes: Sequence[str],
) -> str:
    """``body`` is LaTeX already. The first ``stub`` columns name the rows."""
    parts = _parts(groups or [""] * len(columns), stub)
    templates = [
        rf"\hfil\sbcell{{{part}}}{{\ignorespaces##\unskip}}"
        if right
        else rf"\sbcell{{{part}}}{{\sbtext{{##}}}}\hfil"
        for part, right in zip(parts, numeric, strict=True)
    ]
    spans = [
        rf"\multispan{{{len(list(run))}}}\hfil\sbcell{{{part}}}{{{_wrapped(text)}}}\hfil"
        for (part, text), run in groupby(zip(parts, groups, strict=False))
    ]
    headings = [
        _wrapped(text) if right and len(text) > _LONG_WORD else breakable_text(text)
        for text, right in zip(columns, numeric, strict=True)
    ]
    unnumbered = re.sub(r"^Table \d+: ", "", title)
    lines = [
        _OPENING,
        rf"\def\sbtitle{{{breakable_text(title)}}}",
        rf"\def\sbunnumbered{{{breakable_text(unnumbered[:1].upper() + unnumbered[1:])}.}}",
        r"\def\sbrows{\halign{" + "&%\n  ".join(templates) + r"\cr",
        r"\toprule",
        *([_line(spans)] if spans else []),
        _line(headings) + r" \noalign{\nobreak}\midrule\noalign{\nobreak}",
        *map(_line, body),
        r"\noalign{\nobreak}\bottomrule}}",
        _MACROS,
        *_ways(max(parts), stub),
        _CLOSING,
        *(rf"{breakable_text(note)}\par" for note in notes),
        r"\endgroup\endtablefile",
    ]
    return "\n".join(lines) + "\n"


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _wrapped(text: str) -> str:
    return rf"\sbtext{{{breakable_text(text)}}}"


def _parts(groups: Sequence[str], stub: int) -> list[int]:
    """A number for each column. Columns under one heading share it, and so stay together."""
    parts = [0] * stub
    for index in range(stub, len(groups)):
        continues = index > stub and groups[index] and groups[index] == groups[index - 1]
        parts.append(max(parts, default=0) + (not continues))
    return parts


def _ways(n_parts: int, stub: int) -> Iterator[str]:
    def way(font: str, gap: float, widest: float, per_block: int) -> str:
        starts = range(1, max(n_parts, 1) + 1, per_block)
        blocks = "".join(rf"\sbblock{{{first}}}{{{first + per_block - 1}}}" for first in starts)
        return rf"\sbset{{\{font}}}{{{gap}pt}}{{{widest:.2f}}}{{{blocks}}}%"

    sizes = list(dict.fromkeys(-(-n_parts // count) for count in range(1, n_parts + 1))) or [1]
    narrow = 0.7 / (stub + 1)
    widths = dict.fromkeys([0.6, 0.45, max(narrow, 0.25)])
    yield r"\def\sbways{" + way("footnotesize", 4, 1, sizes[0])
    for per_block in sizes:
        yield way("footnotesize", 3, 0.6, per_block)
        yield from (way("scriptsize", 2, widest, per_block) for widest in widths)
    # A float cannot break across pages, so there smaller type is better than more height.
    yield r"}\ifcsname @captype\endcsname\def\sbtallest{.85\textheight}\sbways"
    yield from (way("tiny", 1.5, widest, size) for size in sizes for widest in (0.6, 0.45))
    yield r"\fi\def\sbtallest{\maxdimen}\sbways"
    for widest in narrow, narrow / 2:
        yield way("scriptsize", 2, widest, 1)
        yield way("tiny", 1, widest, 1)
