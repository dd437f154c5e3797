"""Make the task of seed 0 from its source's rows."""

from pathlib import Path

from selfbound.experiments.cache.steps import CachedFile, cached_task
from selfbound.experiments.workflow.jobs import running

with running(snakemake) as watched:
    task = CachedFile(Path(snakemake.output.task), watched)
    cached_task(task, snakemake.params.dataset, snakemake.params.data)
