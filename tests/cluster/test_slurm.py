"""The SLURM profile and launcher, against a real SLURM where one can be started."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

WITH_SLURM = Path(__file__).with_name("with-slurm")
PROFILE = Path(__file__).parents[2] / "profiles" / "slurm"
SELFBOUND = [sys.executable, "-m", "selfbound"]
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
LIST_JOBS = '"$@" && squeue --noheader --array --states=all --format="%T %m %l" >jobs.txt'
NUMBERS = ["algorithm", "delta", "test_risk", "bound", "kl", "fingerprint"]


def run(command, folder):
    folder.mkdir(exist_ok=True)
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=900
    )
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr


def run_on_slurm(command, folder):
    """Each job's state, memory and time limit."""
    run([WITH_SLURM, "bash", "-c", LIST_JOBS, "-", *command], folder)
    return sorted(tuple(line.split()) for line in (folder / "jobs.txt").read_text().splitlines())


def numbers(folder, file):
    return pd.read_csv(folder / file)[NUMBERS].to_dict("records")


def test_the_profile_submits_the_heavy_rules_and_changes_no_number(tmp_path):
    command = [*SELFBOUND, "reproduce", "results/quick/results.csv"]
    command += ["grids=[table1_exact]", "algorithms=[tandem]", "delta=0.01"]
    # This SLURM keeps no accounts, so sacct has nothing to say.
    polling = ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=2"]
    jobs = run_on_slurm([*command, "--profile", PROFILE, *polling], tmp_path / "on slurm")
    assert [job[0] for job in jobs] == ["COMPLETED"] * 3
    assert ("COMPLETED", "1500M", "5:00") in jobs
    run([*command, "--cores", "1"], tmp_path / "here")
    expected = numbers(tmp_path / "here", "results/quick/results.csv")
    assert [row["delta"] for row in expected] == [0.01]
    assert numbers(tmp_path / "on slurm", "results/quick/results.csv") == expected


def test_the_launcher_submits_a_task_for_each_fit_and_changes_no_number(tmp_path):
    command = [*SELFBOUND, "run", "-m", "dataset=wdbc_sklearn", "algorithm=tandem"]
    command += ["algorithm.solver=exact", "delta=0.05,0.01", "hydra.sweep.dir=sweep"]
    jobs = run_on_slurm([*command, "hydra/launcher=slurm"], tmp_path / "on slurm")
    assert jobs == [("COMPLETED", "2G", "30:00")] * 2
    run([*command, "hydra/launcher=basic"], tmp_path / "here")
    expected = numbers(tmp_path / "here", "sweep/results.csv")
    assert len(expected) == 2
    assert numbers(tmp_path / "on slurm", "sweep/results.csv") == expected
