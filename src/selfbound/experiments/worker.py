"""One job of the workflow: `python -m selfbound.experiments.worker JOB.json OUTPUT ...`.

Each stage imports only what it needs, because imports cost more than most of the work.
"""

import gc
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from selfbound.errors import MissingExtraError
from selfbound.experiments import code
from selfbound.files import write_text

Work = dict[str, Any]


def download(dataset: Work, data: Work) -> None:
    from selfbound.experiments.datasets import loading

    loading.download(dataset, data)


def prepare(settings: Work, data: Work) -> None:
    from selfbound.experiments.votes import prepared_task

    prepared_task(settings, data)


def grow(settings: Work, data: Work) -> None:
    from selfbound.experiments.votes import load_votes

    load_votes(settings, data)


def fit(step: Work, data: Work) -> None:
    from selfbound.experiments.steps import step_records

    step_records(step["key"], step["function"], step["settings"], data)


def aggregate(target: Work, data: Work) -> None:
    from selfbound.experiments.results import Results
    from selfbound.experiments.steps import step_records

    records = [
        {**record, "row": {"grid": step["grid"], **record["row"]}}
        for step in target["steps"]
        for record in step_records(step["key"], step["function"], step["settings"], data)
    ]
    Results(Path(target["folder"]), records, **target["run"]).write()


def plot(report: Work, data: Work) -> None:
    from platformdirs import user_cache_path

    from selfbound.experiments.results import Results

    # Otherwise matplotlib makes a folder among the user's settings, and takes their style from it.
    os.environ.setdefault("MPLCONFIGDIR", str(user_cache_path("selfbound") / "matplotlib"))
    results, files = Results.read(report["folder"]), [Path(file) for file in report["files"]]
    code.import_function(report["function"])(results, files, **report["options"])


STAGES: dict[str, Callable[[Work, Work], None]] = {
    stage.__name__: stage for stage in (download, prepare, grow, fit, aggregate, plot)
}


def main(description: str, *outputs: str) -> int:
    """Do all of a job's work; what fails does not cost the rest."""
    job = json.loads(Path(description).read_bytes())
    code.use_folders(job["folders"])
    code.known_hashes.update(job["code"])
    failures = 0
    for work in job["work"]:
        try:
            STAGES[job["stage"]](work, job["data"])
        except (ValueError, OSError, MissingExtraError) as error:
            if job["stage"] == "plot" and not isinstance(error, OSError | ImportError):
                raise  # a report has no user input to blame, so its author needs the traceback
            print(f"selfbound: error: {_describe(work)}{error}", file=sys.stderr, flush=True)
            failures += 1
    if "keys" in job and not failures:
        write_text(outputs[0], "".join(f"{key}\n" for key in job["keys"]))
    return int(failures > 0)


def _describe(work: Work) -> str:
    settings = work.get("settings", work)
    if work.get("function") or "dataset" not in settings:
        return f"{settings['case']}: " if "case" in settings else ""
    algorithm = f"{settings['algorithm']['name']} on " if "settings" in work else ""
    return f"{algorithm}{settings['dataset']['name']}, seed {settings['seed']}: "


if __name__ == "__main__":
    # Collecting garbage during the imports and at exit would take a fifth of a short job.
    gc.set_threshold(50_000)
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
