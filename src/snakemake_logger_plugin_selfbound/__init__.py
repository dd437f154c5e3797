"""`snakemake --logger selfbound`. Snakemake finds a plug-in by the name of its package."""

from selfbound.experiments.workflow.progress import Progress as LogHandler

__all__ = ["LogHandler"]
