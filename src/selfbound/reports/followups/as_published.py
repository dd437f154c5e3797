"""The report of the target ``followups_as_published``."""

from pathlib import Path

from selfbound.experiments.results.folder import Results
from selfbound.rendering.page import Section
from selfbound.rendering.tables import Table
from selfbound.reports.followups.comparison import AUTHORS, named
from selfbound.reports.followups.means import means
from selfbound.reports.followups.table import mean_and_sd
from selfbound.reports.provenance import write_report, write_tables

_SUMMARY = (
    "The follow-ups with their authors' slips switched on. These numbers repeat published "
    "protocols, and none of them is a certificate."
)


def write_as_published(results: Results, files: list[Path]) -> None:
    """Write the means of the follow-ups' published protocols, and their page.

    Parameters
    ----------
    results : Results
        Those of ``followups_as_published``.
    files : list of path
        The names are fixed: see ``conf/experiment/followups_as_published.yaml``.
    """
    keys = ["source", "protocol", "task", "method", "switches"]
    lines = []
    for (source, *names), pair in named(means(results)).groupby(keys, sort=False):
        cells = {
            row["quantity"]: mean_and_sd(row["ours"], row["our_std"])
            for row in pair.to_dict("records")
        }
        seeds = int(pair["seeds"].max())
        lines.append([AUTHORS[source], *names, cells.get("bound"), cells.get("test error"), seeds])
    columns = ["Source", "Voters", "Data set", "Method", "Switches", "Bound", "Test error", "Seeds"]
    title = "The published protocols: mean ± s.d. over the seeds"
    table = Table("table", title, columns, lines, notes=["No bound here is a certificate."])
    sections = [Section("Means", [table])]
    write_tables(results, sections, files[0].parent)
    write_report(results, files[0].parent / "report.html", _SUMMARY, sections)
