"""Grow the voters of one task and seed, and keep their votes."""

from pathlib import Path

from selfbound.experiments.cache.steps import CachedFile, CachedVotes
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.workflow.jobs import running

with running(snakemake) as watched:
    settings = Fit.from_dict(snakemake.params.settings)
    task = CachedFile(Path(snakemake.params.task), watched)
    votes = CachedFile(Path(snakemake.output.votes), watched)
    CachedVotes(settings, task, votes).load_votes(snakemake.params.data)
