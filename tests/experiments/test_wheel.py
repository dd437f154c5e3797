"""The commands from an installed wheel, away from the checkout, in paths with a space."""

import re
import shutil
import sys
import sysconfig
import venv

import pytest
from support.pipeline import ROOT, numbers, run

# One group, so that parallel workers do not each build the wheel.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wheel")]

LIBRARIES = {"LD_LIBRARY_PATH": f"{sys.prefix}/lib"}  # where conda's torch keeps its BLAS


def listing(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the wheel, which first shows what it says without the extra."""
    folder = tmp_path_factory.mktemp("wheel")
    # This builds the sdist, and the wheel from the sdist.
    run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], folder)
    installed, work = folder / "my env", folder / "empty"
    venv.create(installed)
    python, selfbound = installed / "bin" / "python", installed / "bin" / "selfbound"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps"]
    run([*pip, *folder.glob("*.whl")], folder)
    assert "'experiments' extra" in run([selfbound, "reproduce"], work, succeeds=False)
    assert "'experiments' extra" in run([selfbound, "run"], work, succeeds=False)

    # Borrow the dependencies. A folder named in a .pth file does not bring its editable installs.
    [site] = installed.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in run([python, "-c", "import selfbound; print(selfbound.__file__)"], work)
    return installed


def test_the_wheel_runs_the_workflow_and_a_sweep_in_an_empty_folder(installed, tmp_path):
    selfbound, home, work = installed / "bin/selfbound", tmp_path / "my home", tmp_path / "my work"
    home.mkdir()
    before, variables = listing(installed), {"HOME": str(home), "XDG_CACHE_HOME": f"{home}/.cache"}
    variables |= LIBRARIES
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


def test_the_example_project_runs_and_an_edit_reruns_its_own_voters_only(installed, tmp_path):
    work, ignored = tmp_path / "my project", shutil.ignore_patterns("results", ".snakemake")
    shutil.copytree(ROOT / "examples/spirals", work, ignore=ignored)
    [line] = re.findall(r"^selfbound (.*)", (ROOT / "examples/README.md").read_text(), re.M)

    def bounds():
        run([installed / "bin/selfbound", *line.split()], work, **LIBRARIES)
        table = numbers(work / "results/spirals/results.csv")
        assert table["certified"].tolist() == [True] * 27
        return table.set_index(["voters", "algorithm", "seed"])["bound"]

    before = bounds()
    assert before["kernels", "holdout"].max() < 0.2
    assert "prototypes" in (work / "results/spirals/table.tex").read_text(encoding="utf-8")
    assert (work / "results/spirals/figure.pdf").read_bytes().startswith(b"%PDF")

    source = work / "prototypes.py"
    source.write_text(source.read_text().replace("argmin", "argmax"))
    changed = (bounds() != before).groupby("voters")
    assert changed.all()["prototypes"] and changed.any().sum() == 1
    grown = [path.name.partition("-")[0] for path in work.glob("results/cache/votes/spirals/*")]
    assert sorted(grown) == ["kernels", "prototypes", "prototypes", "trees"]
