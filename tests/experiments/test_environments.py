"""The conda environments hold what pyproject.toml asks for."""

import re
import tomllib

import pytest
import yaml
from support.pipeline import ROOT

CONDA_NAMES = {"matplotlib": "matplotlib-base", "torch": "pytorch-cpu"}
# They start jobs, and pip installs them beside selfbound.
LAUNCHERS = {"snakemake", "hydra-joblib-launcher"}


def names(requirements):
    return {re.match(r"[\w-]+", each)[0] for each in requirements if isinstance(each, str)}


@pytest.mark.parametrize("file", ["environment.yml", "envs/selfbound.yaml"])
def test_an_environment_lists_the_projects_libraries_and_no_others(file):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needed = names(project["dependencies"] + project["optional-dependencies"]["experiments"])
    listed = names(yaml.safe_load((ROOT / file).read_bytes())["dependencies"])
    expected = {CONDA_NAMES.get(name, name) for name in needed - LAUNCHERS}
    assert listed - {"python", "pip", "pytest"} == expected
