"""Get a source's files, and keep its rows."""

from selfbound.experiments.datasets.loading import download
from selfbound.experiments.workflow.jobs import running

with running(snakemake):
    download(snakemake.params.dataset, snakemake.params.data)
