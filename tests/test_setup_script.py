"""scripts/setup, run with a stand-in for Python that installs nothing."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

STAND_IN = """#!/bin/sh
echo "$*" >>calls
case "$*" in
  --version) echo "Python ${VERSION:-3.12.1}" ;;
  *realpath*) echo "$0" ;;
  "-m venv"*) [ -e no-venv ] && exit 1; touch .venv/has-pip ;;
  "-m pip"*) [ -e .venv/has-pip ] ;;
esac
"""


@pytest.fixture
def setup(tmp_path):
    """A checkout whose .venv has a python but no pip."""
    for name in ("scripts", ".venv/bin"):
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "scripts/setup", tmp_path / "scripts")
    for name in ("pyproject.toml", "constraints.txt", "python", ".venv/bin/python"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)

    def run(**variables):
        variables = {"PATH": os.environ["PATH"], "PYTHON": str(tmp_path / "python"), **variables}
        done = subprocess.run(
            [tmp_path / "scripts/setup"], env=variables, capture_output=True, text=True
        )
        return done, (tmp_path / "calls").read_text()

    return run


def test_a_venv_without_pip_names_the_remedy_and_is_rebuilt_after_it(setup, tmp_path):
    (tmp_path / "no-venv").touch()
    done, calls = setup()
    assert done.returncode == 1
    assert "python3-venv" in done.stderr
    assert "pip install" not in calls
    (tmp_path / "no-venv").unlink()
    done, calls = setup()
    assert done.returncode == 0
    assert "--editable" in calls


def test_pytorch_can_come_first_from_another_index(setup):
    _, calls = setup(TORCH_INDEX="file:///wheels")
    assert calls.index("--index-url file:///wheels torch") < calls.index("--editable")


@pytest.mark.parametrize("version", ["2.7.18", "3.1.5", "3.10.13", "3.15.0"])
def test_a_python_without_the_pinned_pytorch_is_told_which_have_it(setup, version):
    done, calls = setup(VERSION=version)
    assert done.returncode == 1
    assert "3.11, 3.12, 3.13 or 3.14" in done.stderr and f"is Python {version}" in done.stderr
    assert "-m venv" not in calls


@pytest.mark.parametrize("version", ["3.11.0", "3.14.2"])
def test_the_oldest_and_the_newest_python_are_set_up(setup, version):
    assert setup(VERSION=version)[0].returncode == 0
