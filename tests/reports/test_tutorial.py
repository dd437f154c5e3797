import doctest
import re
import subprocess

import pandas as pd
import pytest
from support.latex import needs_latex
from support.pipeline import ROOT, environment, run

PAGE = (ROOT / "docs/tutorials/researcher.md").read_text("utf-8")


@pytest.mark.slow
@needs_latex
def test_the_researchers_tutorial_leads_from_a_bound_to_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    statuses, files = [], {}
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S):
        if kind == "sh":
            # One process, so that torch is imported once.
            run(["bash", "-ec", block.replace(" seed=", " hydra/launcher=basic seed=")], tmp_path)
        elif kind == "console":
            command, _, expected = block.removeprefix("$ ").partition("\n")
            done = subprocess.run(
                command.split(), env=environment(), capture_output=True, text=True
            )
            assert doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS), (
                done
            )
            statuses.append(done.returncode)
        elif kind == "pycon":
            session = doctest.DocTestParser().get_doctest(block, {}, "tutorial", None, 0)
            assert doctest.DocTestRunner().run(session).failed == 0
        else:
            path, files[kind] = tmp_path / block.split()[1], block
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block, "utf-8")

    assert statuses == [0, 0, 3]
    assert len(list(tmp_path.glob("mine/**/*.*"))) == 2 and files["python"].count("\n") < 15
    text = subprocess.check_output(["pdftotext", "-layout", "table1.pdf", "-"], text=True)
    fits = pd.read_csv("sweep/results.csv")
    bounds = fits.groupby(["dataset", "algorithm"])["bound"].agg(["mean", "std"])
    assert len(bounds) == 6
    for mean, sd in bounds.to_numpy():
        assert f"{mean:.3f}±{sd:.3f}" in text.replace(" ", "")
    assert "TND-λ‡" in text.replace(" ", "")
    by_algorithm = fits.pivot(index=["dataset", "seed"], columns="algorithm", values="bound")
    assert (by_algorithm["tnd_lambda"] > by_algorithm["tandem"]).all()
