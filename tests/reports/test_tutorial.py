import doctest
import re
import subprocess

import pandas as pd
import pytest
from support.latex import needs_latex
from support.pipeline import ROOT, run

PAGE = (ROOT / "docs/tutorials/researcher.md").read_text("utf-8")


@pytest.mark.slow
@needs_latex
def test_the_researchers_tutorial_ends_in_a_paper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S):
        if kind == "sh":
            run(["bash", "-ec", block], tmp_path)
        elif kind == "pycon":
            session = doctest.DocTestParser().get_doctest(block, {}, "tutorial", None, 0)
            assert doctest.DocTestRunner().run(session).failed == 0
        else:
            (tmp_path / block.split()[1]).write_text(block, "utf-8")

    assert "Overfull" not in (tmp_path / "paper.log").read_text("latin-1")
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    fits = pd.concat(pd.read_csv(f"{name}/results.csv") for name in ("first", "second"))
    keys = ["dataset", "algorithm", "n_voters", "delta"]
    bounds = fits.drop_duplicates([*keys, "seed"]).groupby(keys)["bound"].agg(["mean", "std"])
    assert len(bounds) == 24
    for mean, sd in bounds.to_numpy():
        assert f"{mean:.3f}±{sd:.3f}" in text.replace(" ", "")
    assert "Masegosa bound" in text
    assert b"STIXGeneral" in (tmp_path / "figure/figure1.pdf").read_bytes()
