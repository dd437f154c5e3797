"""OpenML's copy of a source: Parquet where the server has it, and else ARFF."""

import hashlib
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.datasets.errors import TargetError
from selfbound.experiments.datasets.formats import parse
from selfbound.experiments.datasets.routes import Attempts, Settings
from selfbound.experiments.datasets.routes.programs import run
from selfbound.experiments.datasets.routes.web import download
from selfbound.experiments.datasets.rows import Rows

_CLIENT_SETTINGS = ("openml_server", "timeout", "attempts", "time_limit")


def attempts(source: Settings, data: Settings) -> Attempts:
    if "openml" not in source:
        return {}
    number = source["openml"]["id"]
    if not isinstance(number, int) or number < 1:
        raise InputError(f"The OpenML id is {number!r}; give the number on the data set's page.")
    return {f"OpenML data set {number}": partial(_fetch, source, data)}


def _fetch(source: Settings, data: Settings) -> Rows:
    parent = (data["folder"] / source["name"]).absolute()
    with tempfile.TemporaryDirectory(dir=parent, prefix=".partial-") as scratch:
        description = _description(source["openml"]["id"], data, scratch)
        read = partial(
            parse, layout=_layout(source, description), fingerprint=source["fingerprint"]
        )
        if description["parquet"]:
            try:
                download(description["parquet"], file := Path(scratch, "dataset.parquet"), data)
                return read([file.read_bytes()])
            except TargetError:
                raise
            except (OSError, InputError) as error:
                print(f"{source['name']}: trying ARFF, as Parquet failed: {error}", file=sys.stderr)
        download(description["arff"], file := Path(scratch, "dataset.arff"), data)
        content = file.read_bytes()
    if description["md5"] not in (None, hashlib.md5(content, usedforsecurity=False).hexdigest()):
        raise OSError("the ARFF file does not have the checksum that OpenML gives")
    return read([content])


def _description(number: int, data: Settings, scratch: str) -> Any:
    client = str(Path(__file__).with_name("openml_client.py"))
    settings = json.dumps({key: data[key] for key in _CLIENT_SETTINGS})
    command = [sys.executable, "-P", client, str(number), settings]
    # Its cache is not safe between processes.
    places = {"OPENML_CACHE_DIR": scratch, "XDG_CONFIG_HOME": scratch}
    return json.loads(run(command, Path(scratch), data["time_limit"], **places))


def _layout(source: Settings, description: Settings) -> Settings:
    mirror = source["openml"]
    if "layout" in source:
        return {**source["layout"], "format": "arff", **mirror.get("layout", {})}
    target = description["target"] if mirror.get("target") is None else str(mirror["target"])
    return {"format": "OpenML data", "target": target, "ignore": description["ignore"]}
