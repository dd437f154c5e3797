import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from support.latex import needs_latex, typeset

from selfbound.rendering.tables import Cell, Table

AWKWARD = ["<script>", "=1+1", "$(x)", "${x}", "50%_a&b", "[a]", "*b*", "a|b", r"\input{x}", "#^~"]


def awkward_table() -> Table:
    rows = [[text, Cell(0.25, bold=True, italic=True, underline=True)] for text in AWKWARD]
    rows.append(["δ ± é 中\nline", None])
    return Table("t", "<script> 50%", ["=name", "a_b"], rows, ["", "$x"], notes=["† 50%_a&b"])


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


def hard_tables():
    pairs = [[f"task {n}", *[Cell(0.5, "0.523 ± 0.012", bold=True)] * 14] for n in range(17)]
    groups = ["", *(f"Dirichlet margin, steps={n}" for n in range(7) for _ in "ab")]
    address = "https://archive.ics.uci.edu/ml/machine-learning-databases/breast-cancer-wisconsin/"
    settings = ["Task", "Method", "algorithm.options.stochastic", "voters.n_trees", "dataset.path"]
    return [
        awkward_table(),
        Table("wide", "Wide", ["Task", *["risk", "bound"] * 7], pairs, groups),
        Table("text", "Text", ["A", "n", "B"], [["a claim " * 20, 1, address], ["x" * 99, 2, ""]]),
        Table("stubs", "Stubs", [*settings, "mean"], [[*["Biggs–Guedj+ on 2r"] * 5, 0.5]]),
        Table("empty", "Empty", ["Task"], [], notes=["Nothing was run."]),
    ]


@needs_latex
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_latex_fits_any_line_of_a_paper_and_loses_no_cell(tmp_path, columns):
    body = []
    for table in hard_tables():
        table.write(tmp_path, "tex")
        body.append(rf"Before \input{{{table.name}}} Afterwards")
        body.append(rf"\begin{{table}}\centering\input{{{table.name}}}\end{{table}}")
        body.append(rf"\begin{{table*}}\input{{{table.name}}}\end{{table*}}\clearpage")
    Table("long", "Long", ["n", "x"], [[n, 0.125] for n in range(200)]).write(tmp_path, "tex")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
        + "\n".join(body)
        + r"\input{long}\end{document}"
    )
    text = typeset(tmp_path, "paper")
    assert not re.findall(
        r"Overfull.*|Float too large.*", (tmp_path / "paper.log").read_text("latin-1")
    )
    assert text.count("Afterwards") == len(hard_tables())
    assert text.count("0.523") == 17 * 14 * 3
    assert (text.count("0.125"), text.count("=1+1")) == (200, 3)
