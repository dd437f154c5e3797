"""The real Snakefile and Hydra's launcher, on small grids."""

import json
import os
import re
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from support.pipeline import ROOT, SELFBOUND, environment, numbers, run

pytestmark = pytest.mark.slow

EXPERIMENT = """
grids:
  main:
    datasets: [wdbc_sklearn, moons]
    algorithms: [cctnd, dirichlet_draw]
    seeds: 2
    voters: [stumps]
    set: {voters.thresholds: 2}
    job_per: [algorithm]
reports:
  count: {function: counting.write, files: [count.txt]}
"""
REPORT = """
def write(results, files):
    files[0].write_text(f"{len(results.table)} {results.partial}")
"""
TABLE = "results/small/results.csv"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    configs = tmp_path_factory.mktemp("my configs")
    (configs / "experiment").mkdir()
    (configs / "experiment" / "small.yaml").write_text(EXPERIMENT)
    (configs / "counting.py").write_text(REPORT)
    return [*SELFBOUND, "reproduce", "small", "--config-dir", configs]


@pytest.fixture(scope="module")
def undisturbed(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one core")
    run([*command, "--cores", "1"], folder)
    return folder


def fits(folder):
    """A stored fit's time tells one computation of it from another."""
    paths = folder.glob("results/cache/store/*/*.json")
    return {p.name: json.loads(p.read_bytes())["records"][0]["row"]["seconds"] for p in paths}


def test_hydra_gives_the_workflows_numbers(undisturbed, tmp_path):
    sweep = ["dataset=wdbc_sklearn,moons", "algorithm=cctnd,dirichlet_draw", "seed=0,1"]
    options = [
        "voters=stumps",
        "voters.thresholds=2",
        "hydra.sweep.dir=out",
        "hydra.launcher.n_jobs=2",
    ]
    run([*SELFBOUND, "run", "-m", *sweep, *options], tmp_path)
    expected = numbers(undisturbed / TABLE).drop(columns="grid")
    assert len(expected) == 8
    pd.testing.assert_frame_equal(numbers(tmp_path / "out/results.csv"), expected, check_exact=True)


def test_a_run_killed_at_each_stage_resumes_on_two_cores(command, undisturbed, tmp_path):
    command = [*command, "--cores", "2"]
    for sign in ("cache/tasks/.*.lock", "cache/store/*/*.json", "small/*.json"):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment(), start_new_session=True, **quiet
        ) as process:
            while not any(tmp_path.glob(f"results/{sign}")):
                assert process.poll() is None
                time.sleep(0.005)
            os.killpg(process.pid, signal.SIGKILL)
    run(command, tmp_path)
    assert (tmp_path / "results/small/count.txt").read_text() == "8 False"
    expected = numbers(undisturbed / TABLE)
    pd.testing.assert_frame_equal(numbers(tmp_path / TABLE), expected, check_exact=True)


def test_only_what_changed_runs_again_even_without_snakemakes_memory(command, undisturbed):
    count, first = undisturbed / "results/small/count.txt", fits(undisturbed)
    run([*command, "datasets=[moons]", "algorithm.dirichlet_draw.name=drawn"], undisturbed)
    assert count.read_text() == "4 True"
    second = fits(undisturbed)
    assert first.items() < second.items() and len(second) == len(first) + 2
    run(["rm", "-r", ".snakemake"], undisturbed)
    run(command, undisturbed)
    assert (count.read_text(), fits(undisturbed)) == ("8 False", second)


def test_a_key_that_only_other_targets_have_stops_the_dry_run(tmp_path):
    snakemake = ["snakemake", "-s", ROOT / "Snakefile", "quick", "-n", "--config", "seeds=3"]
    output = run(snakemake, tmp_path, succeeds=False)
    assert "matches seeds" in output and "Traceback" not in output


def test_a_dead_download_leaves_the_other_rows(command, tmp_path):
    listed = "experiment.grids.main.datasets=[moons,glass]"
    command = [*command, listed, "data.routes=[local]", "algorithms=[cctnd]"]
    output = run(command, tmp_path, succeeds=False)
    assert "glass.data" in output and "'without=[glass]'" in output
    assert not (tmp_path / TABLE).exists()
    run([*command, "without=[glass]"], tmp_path)
    assert (tmp_path / "results/small/count.txt").read_text() == "2 True"


def test_a_failed_fit_leaves_the_rest_of_a_sweep(tmp_path):
    sweep = ["dataset=moons", "algorithm=holdout", "use.voters=500,5", "hydra.sweep.dir=out"]
    output = run([*SELFBOUND, "run", "-m", *sweep], tmp_path, succeeds=False)
    assert "only 100 were grown" in output and "Traceback" not in output
    table = numbers(tmp_path / "out/results.csv")
    assert table[["use.voters", "status"]].to_numpy().tolist() == [[500, "failed"], [5, "ok"]]
    assert table["bound"].isna().tolist() == [True, False]


def test_the_recipes_in_the_docs(tmp_path):
    text = (ROOT / "docs/how-to/sweeps.md").read_text().partition("## Your own configs")[2]
    for name, content in re.findall(r"```\w+\n# (mine/\S+)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["age", "${x}"])
    table["diagnosis"] = np.where(table["age"] > 0, "ill", "well")
    table.to_csv(tmp_path / "patients.csv", index=False)
    for script in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        run(["bash", "-ec", script], tmp_path)
    first, second = map(numbers, sorted(tmp_path.glob("results/runs/*/results.csv")))
    assert first["kl"].tolist() == pytest.approx(np.log([100 / 5, 100 / 15]))
    target = numbers(tmp_path / "results/mine/results.csv")
    assert target["certified"].tolist() == [True] * 8
    assert target.query("seed == 0")["bound"].tolist() == second["bound"].tolist()
