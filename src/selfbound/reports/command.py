"""``selfbound report``: tables, figures and a page from the folder of a sweep."""

import argparse
from pathlib import Path

from selfbound.errors import require_extra


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="selfbound report",
        description="Turn the results of `selfbound run -m` into tables, figures and report.html, "
        "with the swept settings as columns. Prints the path of the page.",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the sweep's folder")
    parser.add_argument("--out", type=Path, help="where to write (default: FOLDER)")
    arguments = parser.parse_args(argv)
    require_extra("selfbound report", "matplotlib")

    from selfbound.experiments.results import Results
    from selfbound.reports.sweep import write_sweep_report

    print(write_sweep_report(Results.read(arguments.folder), arguments.out or arguments.folder))
    return 0
