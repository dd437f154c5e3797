"""A figure as PDF, PNG, SVG or PGF, with the same bytes each time."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, Formatter, FuncFormatter
from matplotlib.transforms import Bbox

from selfbound.errors import InputError
from selfbound.files import replacing
from selfbound.rendering.escaping import latex_text

_UNDATED: dict[str, Any] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
_FORMULA = re.compile(r"((?<!\\)\$.*?(?<!\\)\$)")
# Matplotlib sets the ticks of logarithmic axes in this command, and leaves it undefined.
_PGF_PRELUDE = b"\\providecommand{\\mathdefault}[1]{#1}%\n"


def write_figure(figure: Figure, path: Path, note: str = "", frame: Bbox | None = None) -> None:
    """``note`` goes into the file's metadata. ``frame``, in inches, may reach past the figure."""
    if path.suffix == ".pgf":
        return _write_pgf(figure, path, note, frame)
    described = {"Subject" if path.suffix == ".pdf" else "Description": note} if note else {}
    metadata = _UNDATED.get(path.suffix, {}) | described
    with replacing(path) as scratch:
        figure.savefig(scratch, metadata=metadata, bbox_inches=frame)


def _write_pgf(figure: Figure, path: Path, note: str, frame: Bbox | None) -> None:
    from matplotlib.backends.backend_pgf import LatexError

    program = matplotlib.rcParams["pgf.texsystem"]
    if not shutil.which(program):
        raise InputError(f"PGF needs {program} to measure text. Install it, or choose pdf or svg.")
    # Pictures inside the figure become further files, which it refers to by name.
    with TemporaryDirectory() as folder, _text_for_latex(figure):
        try:
            figure.savefig(Path(folder) / path.name, bbox_inches=frame)
        except (LatexError, RuntimeError) as error:
            raise InputError(f"{program} could not set the text of {path.name}: {error}") from None
        for made in Path(folder).iterdir():
            comment = f"% {latex_text(note)}\n".encode() if note else b""
            prelude = comment + _PGF_PRELUDE if made.name == path.name else b""
            with replacing(path.with_name(made.name)) as scratch:
                scratch.write_bytes(prelude + made.read_bytes())


@contextmanager
def _text_for_latex(figure: Figure) -> Iterator[None]:
    """Matplotlib hands text to LaTeX as it is, so a name could hold a command."""
    with ExitStack() as undo:
        for text in figure.findobj(Text):
            undo.callback(text.set_text, text.get_text())
            text.set_text(_escaped(text.get_text()))
        for axis in (each for axes in figure.axes for each in (axes.xaxis, axes.yaxis)):
            labels = axis.get_major_formatter()
            if isinstance(labels, FixedFormatter | FuncFormatter):
                undo.callback(axis.set_major_formatter, labels)
                axis.set_major_formatter(_Escaping(labels))
        yield


class _Escaping(Formatter):
    def __init__(self, labels: Callable[..., str]) -> None:
        self._labels = labels

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _escaped(self._labels(x, pos))


def _escaped(text: str) -> str:
    """Formulas are our own or checked: `plots.plain` leaves no other in a user's text."""

    def piece(part: str) -> str:
        if _FORMULA.fullmatch(part):
            return part.replace("½", "1/2").replace(r"\mathbb", r"\mathbf")
        return (
            " " * part.startswith(" ")
            + latex_text(part.replace(r"\$", "$"))
            + " " * part.endswith(" ")
        )

    return "\n".join("".join(map(piece, _FORMULA.split(line))) for line in text.split("\n"))
