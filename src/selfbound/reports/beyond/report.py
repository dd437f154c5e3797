"""The tables, figures and page of the target ``beyond``."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.page import Block, Section
from selfbound.rendering.tables import Table
from selfbound.reports.beyond import networks, regions
from selfbound.reports.fits import Fits
from selfbound.reports.jobs import report
from selfbound.reports.provenance import grid_rows, write_report, write_tables

_NOT_RUN = "This part was not run."


@report("digits", "figures")
def write_beyond(
    results: Results, files: list[Path], options: ReportOptions, published: networks.Published
) -> None:
    """Write the tables, figures and page on regions and on networks.

    Parameters
    ----------
    results : Results
        With any of the grids ``regions``, ``pairs``, ``ten_classes`` and ``losses``.
    files : list of path
        The names are fixed: see ``conf/experiment/beyond.yaml``.
    published : dict
        For each publication, its certificate on each data set.
    **options
        ``digits``, ``size``, ``style``, ``format`` and ``banner``.
    """
    folder, digits = files[0].parent, options.digits

    def part(name: str, fits: pd.DataFrame, blocks: Callable[[], list[Block]]) -> list[Block]:
        """A partial run writes every file too, as the workflow expects."""
        if len(fits):
            return blocks()
        plots.save(plots.placeholder(_NOT_RUN), folder, name)
        return [Table(name, _NOT_RUN, ["Task"], [])]

    local, losses = fits_of(results, "regions"), fits_of(results, "losses")
    heads = fits_of(results, "pairs", "ten_classes")
    sections = [
        Section(
            "When do regions pay?",
            part("regions", local, lambda: regions.blocks(local, folder, digits or 3)),
        ),
        Section(
            "Networks as voters",
            part("networks", heads, lambda: networks.blocks(heads, published, folder, digits or 4)),
        ),
        Section(
            "Does the C-bound make the heads usefully diverse?",
            part("diversity", losses, lambda: networks.loss_blocks(losses, folder, digits or 4)),
        ),
    ]
    write_tables(results, sections, folder)
    summary = f"{regions.answer(local)} {networks.answer(losses)}".strip()
    write_report(results, folder / "report.html", summary, sections)


def fits_of(results: Results, *grids: str) -> pd.DataFrame:
    """With columns for the ``task``, the marked name of the ``learner``, ``K`` and the ``loss``."""
    fits = Fits.of(results, grid_rows(results, *grids)).clipped()
    voters = [results.records[row]["settings"]["voters"] for row in fits.table.index]
    return fits.table.assign(
        task=fits.texts["dataset"],
        learner=fits.texts["algorithm"],
        K=[each.get("regions", 1) for each in voters],
        loss=[each.get("loss") for each in voters],
    )[fits.table["certificate"] == "own"]
