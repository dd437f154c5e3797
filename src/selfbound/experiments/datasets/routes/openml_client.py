"""A program that downloads one OpenML data set and prints where it is.

The openml package keeps its settings in globals, writes to the home folder on import and sends
its requests without a time-out. In a process of its own it can be configured and stopped.
"""

import json
import sys
from typing import Any


def main(number: str, server: str, timeout: str, attempts: str) -> None:
    import requests

    send = requests.Session.send

    def send_or_give_up(session: Any, request: Any, **options: Any) -> Any:
        # Exit instead of raising: openml would go on retrying a host that is not there.
        try:
            return send(session, request, **{**options, "timeout": float(timeout)})
        except requests.Timeout:
            sys.exit(f"no answer within {timeout} s")
        except requests.ConnectionError as error:
            sys.exit(f"cannot connect ({type(error).__name__})")

    requests.Session.send = send_or_give_up  # type: ignore[method-assign, assignment]

    import openml

    openml.config.server = server
    openml.config.set_retry_policy("human", max(1, int(attempts)))
    try:
        dataset = openml.datasets.get_dataset(int(number), download_data=True)
    except Exception as error:  # a wrong answer surfaces as whatever its parser raises
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
    ignored = [*(dataset.ignore_attribute or []), dataset.row_id_attribute]
    description = {
        "file": dataset.data_file,
        "target": dataset.default_target_attribute,
        "ignore": [name for names in ignored if names for name in names.split(",")],
    }
    print(json.dumps(description))


if __name__ == "__main__":
    main(*sys.argv[1:])
