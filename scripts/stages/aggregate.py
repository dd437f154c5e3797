"""Put the fits of all batches in the target's order, and write its folder of results."""

from pathlib import Path

from selfbound.experiments.results.contents import remove_drawn, start_contents
from selfbound.experiments.results.supplement import write_supplement
from selfbound.experiments.workflow.jobs import gather, running

with running(snakemake):
    params, folder = snakemake.params, Path("results", snakemake.wildcards.target)
    remove_drawn(folder, params.drawn)
    results = gather(
        folder, snakemake.input.fits, params.rows, params.run, params.context["folders"]
    )
    results.write()
    write_supplement(results, folder / "records.zip")
    start_contents(folder, params.key)
