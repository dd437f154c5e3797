"""The paper's ``report.html``."""

from pathlib import Path

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering.page import Figure, Section
from selfbound.reports.jobs import report
from selfbound.reports.layout import PAIRS_CAPTION
from selfbound.reports.paper.comparison import comparison, warnings
from selfbound.reports.paper.tables import table1, table1_as_published, table1_exact, table2
from selfbound.reports.provenance import write_report

_MAP = (
    "the C-bound over joint error and disagreement, and where each algorithm ends, on the {} "
    "tasks. It is blank where no vote can lie or the Gibbs risk is at least ½."
)


@report("layout")
def write_html(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write the paper's page, with its tables and the figures that lie beside it.

    Parameters
    ----------
    results : Results
        Those of ``paper`` or ``quick``.
    files : list of path
        One HTML file, in the folder of ``figure1.png``, ``figure2.png`` and ``figure3.png``.
    **options
        Those of ``write_table1``.
    """
    folder = files[0].parent
    figure1 = Figure(folder / "figure1.png", f"Figure 1: {PAIRS_CAPTION}")
    figure2 = Figure(folder / "figure2.png", f"Figure 2: {_MAP.format('large')}")
    figure3 = Figure(folder / "figure3.png", f"Figure 3: {_MAP.format('small')}")
    sections = [
        Section("Risks and bounds", [table1(results, options), figure1]),
        Section("Exact solver", [table1_exact(results, options)]),
        Section("The C-bound", [figure2, figure3]),
        Section("Tasks", [table2(results)]),
        Section("Against the paper", [table1_as_published(results, options), comparison(results)]),
    ]
    summary = (
        "A reproduction of Viallard, Germain, Habrard and Morvant, “Self-Bounding Majority Vote "
        "Learning Algorithms by the Direct Minimization of a Tight PAC-Bayesian C-Bound” (2021)."
    )
    write_report(results, files[0], summary, sections, notices=warnings(results))
