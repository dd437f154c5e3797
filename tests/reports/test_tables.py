import csv
import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from selfbound.rendering.tables import Cell, Table

AWKWARD = ["<script>", "=1+1", "$(x)", "${x}", "50%_a&b", "[a]", "*b*", "a|b", r"\input{x}", "#^~"]

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and poppler"
)


def awkward_table() -> Table:
    rows = [[text, Cell(0.25, bold=True, italic=True, underline=True)] for text in AWKWARD]
    rows.append(["δ ± é 中\nline", None])
    return Table("t", "<script> 50%", ["=name", "a_b"], rows, ["", "$x"], notes=["† 50%_a&b"])


def typeset(folder, name) -> str:
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", f"{name}.tex"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return subprocess.check_output(["pdftotext", f"{name}.pdf", "-"], cwd=folder, text=True)


def test_csv_keeps_full_precision_and_disarms_formulas():
    table = Table("t", "", ["=a", "b"], [["=1+1", 1 / 3], ["-1", -0.5], ["@x", np.nan]])
    assert list(csv.reader(io.StringIO(table.csv()))) == [
        ["'=a", "b"],
        ["'=1+1", repr(1 / 3)],
        ["-1", "-0.5"],
        ["'@x", ""],
    ]


def test_markdown_keeps_text_inside_its_cell():
    text = awkward_table().markdown()
    assert "<script>" not in text
    assert r"| a\|b | <ins>***0.250***</ins> |" in text
    assert r"| 50%\_a&amp;b |" in text
    assert r"| \*b\* |" in text


def test_html_escapes_cells_headings_and_notes():
    text = awkward_table().html()
    assert "<script>" not in text
    assert text.count("&lt;script&gt;") == 2
    assert "<u><i><b>0.250</b></i></u>" in text


def test_a_frame_keeps_integers_flags_and_gaps():
    frame = pd.DataFrame({"m": [3, 4], "risk": [1e-5, np.nan], "certified": [True, False]})
    text = Table.from_frame("t", "T", frame).markdown()
    assert "| 3 | 1.0e-05 | yes |\n| 4 | – | no |" in text


@needs_latex
def test_latex_compiles_alone_and_shows_the_text(tmp_path):
    awkward_table().write(tmp_path)
    text = typeset(tmp_path, "t").replace(" ", "")
    for expected in ["<script>", "=1+1", "$(x)", "${x}", "a&b", "[a]", "*b*", "(U+4E2D)"]:
        assert expected in text


@needs_latex
def test_latex_can_be_input_into_a_paper(tmp_path):
    awkward_table().write(tmp_path, "tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}"
        r"\begin{document}\input{t} Afterwards\end{document}"
    )
    text = typeset(tmp_path, "paper")
    assert "=1+1" in text
    assert "Afterwards" in text
