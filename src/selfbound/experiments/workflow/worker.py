"""Runs one job of the workflow: `python -m selfbound.experiments.workflow.worker JOB`."""

import gc
import pickle
import sys
from pathlib import Path

from selfbound.errors import InputError
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.results.records import versions
from selfbound.experiments.workflow.jobs import Batch, Grow, complain


def main(description: str) -> int:
    job, data, folders, planned_versions = pickle.loads(Path(description).read_bytes())
    use_folders(folders)
    try:
        if isinstance(job, Grow | Batch) and planned_versions not in (None, versions()):
            raise InputError("The installed libraries are not those that the run began with.")
        job.run(data)
    except (Exception, SystemExit) as error:
        complain(error)
        return 1
    return 0


if __name__ == "__main__":
    # Collecting garbage during the imports and at exit would take a fifth of a short job.
    gc.set_threshold(50_000)
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
