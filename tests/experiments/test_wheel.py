"""The commands from an installed wheel, away from the checkout, in paths with a space."""

import sys
import sysconfig
import venv

import pytest
from support.pipeline import ROOT, numbers, run

pytestmark = pytest.mark.slow


def listing(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


def test_the_wheel_runs_the_workflow_and_a_sweep_in_an_empty_folder(tmp_path):
    # This builds the sdist, and the wheel from the sdist.
    run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], tmp_path)
    home, installed, work = (tmp_path / name for name in ("my home", "my env", "my work"))
    home.mkdir()
    venv.create(installed)
    python, selfbound = installed / "bin" / "python", installed / "bin" / "selfbound"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps"]
    run([*pip, *tmp_path.glob("*.whl")], tmp_path)
    assert "'experiments' extra" in run([selfbound, "reproduce"], work, succeeds=False)
    assert "'experiments' extra" in run([selfbound, "run"], work, succeeds=False)

    # Borrow the dependencies. A folder named in a .pth file does not bring its editable installs.
    [site] = installed.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in run([python, "-c", "import selfbound; print(selfbound.__file__)"], work)
    before, variables = listing(installed), {"HOME": str(home), "XDG_CACHE_HOME": f"{home}/.cache"}
    variables["LD_LIBRARY_PATH"] = f"{sys.prefix}/lib"  # where conda's torch keeps its BLAS
    run([selfbound, "reproduce", "quick", "--cores", "2"], work, **variables)
    sweep = ["dataset=wdbc_sklearn", "algorithm=seeger,lacasse", "hydra.sweep.dir=sweep"]
    run([selfbound, "run", "-m", *sweep, "data.cache=other"], work, **variables)

    table = numbers(work / "results/quick/results.csv").query("grid == 'table1'")
    bounds = table.set_index("algorithm").loc[["seeger", "lacasse"], "bound"].tolist()
    assert bounds == pytest.approx([0.603, 0.523], abs=2e-3)  # Table 1, wdbc
    assert numbers(work / "sweep/results.csv")["bound"].tolist() == bounds
    assert (work / "results/quick/figure1.pdf").read_bytes().startswith(b"%PDF")
    assert listing(installed) == before
    assert {path.name for path in home.iterdir()} <= {".cache"}
