"""Run each fit of a batch that the cache lacks, and gather their records in one file."""

from pathlib import Path

from selfbound.experiments.cache.steps import Step
from selfbound.experiments.workflow.jobs import fit_batch, running

with running(snakemake) as watched:
    params = snakemake.params
    fits = [Step.from_dict(each, watched) for each in params.fits]
    fit_batch(fits, Path(snakemake.output.fits), params.data, params.optional, params.forced_at)
