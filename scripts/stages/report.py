"""Call a report's function, which makes a table, a figure or a page from a folder of results."""

from pathlib import Path

from selfbound.experiments.cache.hashing import Watch
from selfbound.experiments.results.contents import note_drawn
from selfbound.experiments.workflow.jobs import draw, running

with running(snakemake) as watched:
    report, folder = snakemake.params.report, Path(snakemake.input[0]).parent
    watch = Watch(watched)
    draw(folder, report["function"], report["files"], report["options"])
    watch.confirm()
    note_drawn(folder, report["files"], report["key"])
