"""What a forked process runs. It is apart from the other helpers, whose imports are slow."""

import os


def run_snakemake(arguments, log, environment):
    from snakemake.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(log.parent)
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    main(arguments)
