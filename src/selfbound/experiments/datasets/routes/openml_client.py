"""A program that prints OpenML's description of one data set.

The openml package keeps its settings in globals, writes to the home folder on import and sends
its requests without a time-out. In a process of its own it can be configured and stopped.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import requests

from selfbound.experiments.datasets.routes.web import answer, retrying


def main(number: str, settings: str) -> None:
    data, send = json.loads(settings), requests.Session.send

    def send_or_give_up(session: Any, request: Any, **options: Any) -> Any:
        # Exit instead of raising: openml would go on retrying a host that is not there.
        try:
            once = partial(send, session, request, **options)
            return retrying(data)(answer, once, "the description", data["timeout"])
        except OSError as error:
            sys.exit(str(error))

    requests.Session.send = send_or_give_up  # type: ignore[method-assign, assignment]

    import openml

    openml.config.server = data["openml_server"]
    openml.config.set_retry_policy("human", max(1, int(data["attempts"])))
    try:
        dataset = openml.datasets.get_dataset(int(number), download_data=False)
    except Exception as error:  # a wrong answer surfaces as whatever its parser raises
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
    ignored = [*(dataset.ignore_attribute or []), dataset.row_id_attribute]
    # A sparse file's absent cells are zeros, which only its ARFF is sure to say.
    is_sparse = str(dataset.format).lower() == "sparse_arff"
    # The package would fetch Parquet without TLS or a time-out, and keeps its address private.
    stored = ElementTree.parse(next(Path().rglob("description.xml")))
    description = {
        "arff": dataset.url,
        "md5": dataset.md5_checksum,
        "parquet": None if is_sparse else stored.findtext("{*}parquet_url"),
        "target": dataset.default_target_attribute,
        "ignore": [name for names in ignored if names for name in names.split(",")],
    }
    print(json.dumps(description))


if __name__ == "__main__":
    main(*sys.argv[1:])
