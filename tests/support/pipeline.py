"""Composing settings, and running the pipeline's commands in a scratch folder."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pandas as pd

from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import GROUPS, Configs, assign, parse_fit, resolve
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.plan import Plan
from selfbound.experiments.config.settings import FIT_KEYS
from selfbound.experiments.config.targets import parse_target, read_target

ROOT = Path(__file__).parents[2]
SELFBOUND = [sys.executable, "-m", "selfbound"]
TIMINGS = ["seconds", "grow_seconds"]


@cache
def configs():
    loaded = Configs([])
    loaded.load((group, name) for group in GROUPS for name in loaded.files.names(group))
    return loaded


def tree(dataset="wdbc_sklearn", voters="trees", algorithm="holdout", changes=None):
    composed = configs().tree(dataset=dataset, voters=voters, algorithm=algorithm)
    for key, value in (changes or {}).items():
        assert assign(composed, key, value, add=key.startswith("algorithm.options.")), key
    return composed


def settings(*choices, **more):
    """As a record stores them."""
    return resolve(tree(*choices, **more), FIT_KEYS)


def fit(*choices, **more):
    return parse_fit(tree(*choices, **more))


def step(data, *choices, **more):
    parsed = fit(*choices, **more)
    return Keys(data).steps(parsed, [parsed.seed])[0]


def plan(experiment, *words):
    overrides, loaded = Overrides(list(words)), configs()
    named = isinstance(experiment, str)
    target = read_target(experiment, loaded, overrides) if named else parse_target(experiment)
    planned = Plan(None, target, loaded, overrides, Keys(loaded.base["data"]))
    overrides.refuse_unused(["the test"])
    return planned


def data(folder):
    places = {"folder": str(folder / "data"), "cache": str(folder / "cache"), "routes": ["local"]}
    return configs().base["data"] | places


def environment(**changes):
    inherited = {key: value for key, value in os.environ.items() if key != "SELFBOUND_DATA"}
    return inherited | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"} | changes


def run(command, folder, succeeds=True, **variables):
    """Standard output and error together."""
    folder.mkdir(exist_ok=True)
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def numbers(path):
    return pd.read_csv(path).drop(columns=TIMINGS)
