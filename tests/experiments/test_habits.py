"""Snakemake's own flags, on the real Snakefile."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest
from support.pipeline import SELFBOUND, run
from support.small_target import Project

pytestmark = pytest.mark.slow

NOTHING = "Nothing to be done"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("finished") / "my project")
    subprocess.run(["git", "init", "-q"], cwd=project.folder, check=True)
    commit = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "A"]
    subprocess.run([*commit, "--allow-empty"], cwd=project.folder, check=True)
    project.snakemake("small", "--no-hooks")
    assert project.calls() == 2
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "copy", symlinks=True))


def ran(output):
    return sorted(re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", output, re.M))


def test_the_stages_of_the_paper_are_rules_with_docstrings(finished):
    listed = finished.snakemake("--list-rules")
    stages = "download prepare grow fit aggregate table1 table2 figure1 figure2 figure3"
    assert all(re.search(rf"^{name} \(\w+ .*\)", listed, re.M) for name in stages.split())


def test_every_file_is_a_real_output_with_a_log_and_a_benchmark(finished):
    summary = finished.snakemake("small", "--summary")
    for pattern in (
        r"tasks/table-\w+\.npz",
        r"votes/table/stumps-\w+/seed1\.npz",
        r"main/few-\w+\.json",
    ):
        assert re.search(rf"{pattern}\t.*\tno update", summary)
    assert all((finished.folder / name).stat().st_size for name in finished.times("small/[!.]*"))
    assert len(finished.times("benchmarks/**/*.tsv")) == len(finished.times("logs/**/*.log")) == 7
    head = (finished.folder / ".git/HEAD").read_text().split()[1]
    commit = json.loads((finished.folder / "results/small/run.json").read_text())["commit"]
    assert commit == (finished.folder / ".git" / head).read_text().strip()


def test_looking_changes_nothing_and_touching_loses_nothing(project):
    before = project.times()
    assert "fit" in project.snakemake("small", "-n", config=["delta=0.2"])
    assert "grow" in project.snakemake("small", "--dag")
    project.snakemake("small", "--report", "supplement.zip")
    assert project.times() == before
    with zipfile.ZipFile(project.folder / "supplement.zip") as supplement:
        assert {"count.txt", "results.csv", "records.zip"} <= {
            n.split("/")[-1] for n in supplement.namelist()
        }
        assert b"*counted*" in supplement.read("supplement/report.html")
    before = project.stored(), set(project.times("cache/**/*"))
    project.snakemake("small", "--touch", "--forceall")
    assert NOTHING in project.snakemake("small", "--logger", "selfbound", "--no-hooks")
    assert (project.stored(), set(project.times("cache/**/*"))) == before


def test_what_was_deleted_is_computed_again(project):
    before = project.stored()
    project.snakemake("small", "--delete-all-output")
    assert not project.times("cache/**/*.npz") and not project.times("small/[!.]*")
    assert ran(project.snakemake("small", "--until", "grow")) == ["grow", "prepare"]
    project.snakemake("small")
    assert project.stored().keys() == before.keys()
    assert not project.stored().items() & before.items()


def test_forcing_or_deleting_a_batch_reaches_its_fits_and_no_others(project):
    [batch] = project.times("cache/fits/small/main/few-*.json")
    others = {item for item in project.stored().items() if item[0].startswith("holdout")}
    project.snakemake(batch, "--forcerun", batch)
    assert project.calls() == 2
    (project.folder / batch).unlink()
    project.snakemake(batch)
    assert project.calls() == 2
    project.write(batch, '{"format_ver')
    project.snakemake(batch)
    assert project.calls() == 2 and others <= project.stored().items()


def test_forcing_the_voters_reaches_all_that_follows(project):
    before = project.times("cache/votes/**/*.npz")
    project.snakemake("small", "-R", "grow", "--until", "fit")
    assert all(time > before[name] for name, time in project.times("cache/votes/**/*.npz").items())
    assert (len(before), project.calls()) == (2, 2)


def test_a_file_asked_for_by_its_path_is_current_and_never_lies_beside_another_runs(project):
    bounds, first = project.folder / "results/small/bounds.txt", project.table()
    shutil.rmtree(project.folder / ".snakemake")
    project.snakemake("results/small/bounds.txt", config=["delta=0.2"])
    assert bounds.read_text() == str(project.table()["bound"].round(3).tolist())
    assert set(project.table()["delta"]) == {0.2} and not bounds.with_name("count.txt").exists()
    assert ran(project.snakemake("results/small/bounds.txt")) == ["aggregate", "plot_small_bounds"]
    assert project.table().equals(first)
    digits = ["overrides=reports.bounds.options.digits=1"]
    assert ran(project.snakemake("results/small/bounds.txt", config=digits)) == [
        "plot_small_bounds"
    ]
    [votes] = project.times("cache/votes/*/*/seed1.npz")
    (project.folder / votes).unlink()
    assert ran(project.snakemake(votes)) == ["grow"]
    unknown = votes.replace("seed1", "seed7")
    assert "no target makes" in project.snakemake(unknown, "-n", succeeds=False)


def test_a_sweep_shares_the_fits_and_its_newer_files_rerun_nothing(project):
    for name in project.times("cache/**/*.npz"):
        (project.folder / name).unlink()
    sweep = "run -m --config-dir mine dataset=table voters=stumps voters.thresholds=3 algorithm=few"
    run([*SELFBOUND, *sweep.split(), "delta=0.05,0.2", "hydra/launcher=basic"], project.folder)
    assert project.calls() == 1
    assert NOTHING in project.snakemake("small")


def test_every_way_of_giving_an_override_applies(project):
    project.write("changes.yaml", "voters: {thresholds: 2}\noverrides: [use.rows=50]\n")
    words = "reproduce small delta=0.01 -C draw=3 --config-dir mine --configfile changes.yaml"
    run([*SELFBOUND, *words.split()], project.folder)
    settings = json.loads((project.folder / "results/small/result.json").read_text())[0]["settings"]
    assert (settings["delta"], settings["draw"], settings["use"]["rows"]) == (0.01, 3, 50)
    assert settings["voters"]["thresholds"] == 2


def test_a_fit_that_fails_in_any_way_fails_its_job_after_the_others(project):
    project.write("more.txt", "1")
    once = "if len(open('calls.txt').read()) == 1: raise SystemExit(0)"
    assert "few on table, seed 0" in project.snakemake("small", succeeds=False, MEANWHILE=once)
    assert project.calls() == 2
    words, fault = ["small", "--logger", "selfbound", "--no-hooks"], "raise KeyError('planted')"
    lines = project.snakemake(*words, succeeds=False, MEANWHILE=fault).splitlines()
    assert "jobs to run" in lines[1] and len(lines) < 12 and project.calls() == 1
    assert lines[2] == "selfbound: error: few on table, seed 0: KeyError('planted')"
    assert project.snakemake(*words).endswith("results/small\n")


def test_data_that_are_optional_are_left_out_until_they_come(project):
    source = "{name: late, fingerprint: null, files: [t.svm], layout: {format: libsvm}}"
    split = "split: {kind: shuffled, test_share: 0.5}, categories: one_hot, scale: none"
    project.write(
        "mine/dataset/late.yaml",
        f"{{name: late, large: false, classes: null, {split}, source: {source}}}",
    )
    config = ["overrides=+datasets=[late] +experiment.optional=[late] data.routes=[local]"]
    project.snakemake("small", config=config)
    left_out = json.loads((project.folder / "results/small/run.json").read_text())["left_out"]
    assert (left_out["datasets"], len(project.table())) == (["late"], 4)
    project.write("data/late/t.svm", (project.folder / "t.svm").read_text())
    project.snakemake("small", config=config)
    assert len(project.table()) == 8
