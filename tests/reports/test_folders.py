"""A report loses no file of the user's, and hides nothing that its folders disagree on or lack."""

import json
import zipfile
from dataclasses import replace

import pytest
from support.commands import run
from support.made_up_results import record, results, sweep

from selfbound.errors import InputError
from selfbound.experiments import load_results
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.results.supplement import own_sources, write_supplement
from selfbound.rendering import plots
from selfbound.reports.paper import tables


@pytest.fixture(autouse=True)
def quick_figures(monkeypatch):
    """These tests are about files, so every figure is an empty one."""
    write = plots.write_figure
    empty = plots.Figure((0.1, 0.1))
    monkeypatch.setattr(plots, "write_figure", lambda _, path, *__: write(empty, path))
    monkeypatch.setattr(plots, "_fix_layout", lambda figure: None)


@pytest.fixture
def fits(tmp_path):
    return sweep(tmp_path / "sweep", [record("t", "x", 0.1, None, certified=False)])


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["report.html", "table1.tex", "results.csv", "contents.json"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, fits, name):
    (out := tmp_path / "paper").mkdir()
    (out / name).write_text("my own work")
    (out / "notes.txt").write_text("more of it")
    before = files_in(tmp_path)
    outcome = run("report", fits, "--out", out)
    assert (outcome.status, f"{name} would be lost" in outcome.err) == (2, True)
    assert files_in(tmp_path) == before


def test_a_report_replaces_its_own_files_but_none_that_was_edited_since(tmp_path, fits):
    assert run("report", fits, "--supplement").status == 0
    (fits / "supplement.zip").write_text("edited")
    assert run("report", fits, "--digits", 1).status == 0
    assert "| 0.1 |" in (fits / "table1.md").read_text("utf-8")
    assert (fits / "supplement.zip").read_text() == "edited"

    (fits / "table1.tex").write_text("tuned by hand")
    before = files_in(tmp_path)
    assert "edited since" in run("report", fits).err
    assert files_in(tmp_path) == before
    assert "is a file" in run("report", fits, "--out", fits / "table1.tex").err


@pytest.mark.parametrize(("column", "value"), [("bound", 0.2001), ("test_risk", 0.3)])
def test_two_folders_that_disagree_on_a_fit_are_refused(tmp_path, column, value):
    fit, other = record("wdbc", "noisy", 0.1, 0.2, seed=3), record("wdbc", "x", 0.1, 0.2)
    a = sweep(tmp_path / "a", [other, fit])
    b = sweep(tmp_path / "b", [other, fit | {"row": fit["row"] | {column: value}}])
    copy = sweep(tmp_path / "c", [fit | {"row": fit["row"] | {"seconds": 9, "bound": 0.2 + 1e-12}}])
    assert len(load_results(a, copy).table) == 2
    for folders in (a, b), (b, a), (tmp_path,):
        outcome = run("report", *folders, "--out", tmp_path.parent / f"{tmp_path.name}-merged")
        assert outcome.status == 2
        assert f"noisy on wdbc, seed 3. Its {column} is" in outcome.err
    with pytest.raises(InputError, match=f"in {a} and {b}"):
        load_results(a, b)


def test_a_stopped_sweep_is_partial_until_another_folder_has_the_rest(tmp_path):
    def jobs(*seeds):
        return [record("t", "x", 0.1, 0.2, seed=n) | {"overrides": {"seed": n}} for n in seeds]

    stopped, rest = sweep(tmp_path / "a", jobs(0, 1)), sweep(tmp_path / "b", jobs(2, 3))
    results(stopped, [], jobs=list("0123"), left_out={"jobs": ["seed=2", "seed=3"]}).write_run()
    outcome = run("report", stopped, "--format", "svg")
    for text in (
        outcome.err,
        *((stopped / n).read_text("utf-8") for n in ("means.csv", "table1.tex")),
    ):
        assert "2 jobs of a sweep that was stopped" in text
    assert load_results(stopped).warning == "Partial run"
    assert not load_results(stopped, rest).partial

    (rest / "multirun.yaml").touch()  # killed before it could write its table
    assert "Partial run" in tables.table1(load_results(rest)).markdown()


def test_the_supplement_holds_the_records_and_the_users_code_but_no_data(tmp_path):
    texts = {
        "algorithm/mine.yaml": "bound: supplemented.f\n",
        "supplemented.py": "import numpy, selfbound\nfrom supplemented_parts import g\nf = g\n",
        "supplemented_parts/__init__.py": "g = 1  # kept\n",
    }
    for name, text in {**texts, "patients.csv": "secret", "unused.py": "secret"}.items():
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text(text)
    use_folders([tmp_path / "mine"])
    fits = [record("t", "mine", 0.1, 0.2, settings={"algorithm": {"bound": "supplemented.f"}})]
    made = results(tmp_path / "run", fits, sources=own_sources(fits, [tmp_path / "mine"]))
    assert made.sources == texts
    made.write()

    assert run("report", made.folder, "--out", tmp_path / "out", "--supplement").status == 0
    with zipfile.ZipFile(tmp_path / "out/supplement.zip") as archive:
        archive.extractall(tmp_path / "opened")
    opened = tmp_path / "opened"
    assert {name: (opened / "config" / name).read_text() for name in texts} == texts
    assert (opened / "report/table1.tex").exists()
    assert json.loads((opened / "results/result.json").read_bytes()) == fits

    write_supplement(replace(made, sources={"../../x.py": ""}), tmp_path / "s.zip")
    assert "config/x.py" in zipfile.ZipFile(tmp_path / "s.zip").namelist()
