"""OpenML's copy of a source, through the openml package."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from selfbound.errors import InputError
from selfbound.experiments.datasets.formats import parse
from selfbound.experiments.datasets.routes import Attempts, Settings
from selfbound.experiments.datasets.routes.programs import run
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.unpacking import read_file


def attempts(source: Settings, data: Settings) -> Attempts:
    if "openml" not in source:
        return {}
    number = source["openml"]["id"]
    if not isinstance(number, int) or number < 1:
        raise InputError(f"The OpenML id is {number!r}; give the number on the data set's page.")
    return {f"OpenML data set {number}": partial(_fetch, source, data)}


def _fetch(source: Settings, data: Settings) -> Rows:
    mirror = source["openml"]
    parent = (data["folder"] / source["name"]).absolute()
    with tempfile.TemporaryDirectory(dir=parent, prefix=".partial-") as scratch:
        arguments = [mirror["id"], data["openml_server"], data["timeout"], int(data["attempts"])]
        answer = run(
            [sys.executable, "-P", str(Path(__file__).with_name("openml_client.py"))]
            + [str(argument) for argument in arguments],
            Path(scratch),
            data["time_limit"],
            # Its cache is not safe between processes, and only its ARFF files have a checksum.
            OPENML_CACHE_DIR=scratch,
            XDG_CONFIG_HOME=scratch,
            OPENML_SKIP_PARQUET="true",
        )
        description = json.loads(answer)
        content = read_file(Path(description["file"]))
    if "layout" in source:
        layout = {**source["layout"], "format": "arff", **mirror.get("layout", {})}
    else:
        layout = {"format": "OpenML data", **description}
    return parse([content], layout, source["fingerprint"])
