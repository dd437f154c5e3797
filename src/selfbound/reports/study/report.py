"""The workflow's job that writes everything that the study reports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering.page import Section
from selfbound.reports import charts
from selfbound.reports.fits import Fits, over_repeats
from selfbound.reports.jobs import report
from selfbound.reports.provenance import grid_rows, write_report, write_tables
from selfbound.reports.scores import Scores
from selfbound.reports.spread import Spread
from selfbound.reports.study import claims as verdicts
from selfbound.reports.study.ablations import ablations as draw_ablations
from selfbound.reports.study.convergence import convergence

_PROTOCOLS = {"As published": "published", "Exact solver, valid MinCq": "methods"}


@report("numbers", "figures")
def write_study(
    results: Results,
    files: list[Path],
    options: ReportOptions,
    claims: Sequence[Mapping[str, Any]],
    ablations: Mapping[str, str],
) -> None:
    folder, level = files[0].parent, options.level
    methods = Fits.of(results, grid_rows(results, "methods"))
    scores = Scores(methods, Spread.of(options), options.digits or 4)
    tests = {}
    for protocol, grid in _PROTOCOLS.items():
        fits = Fits.of(results, grid_rows(results, grid)).clipped()
        own = fits.only(fits.table["certificate"] == "own").named(task=fits.keys("dataset"))
        named = {name for claim in claims for name in [claim["algorithm"], *claim["against"]]}
        means = over_repeats(own[own["algorithm"].isin(named)], ["task", "algorithm"])
        tests[protocol] = verdicts.compare(means.reset_index(), claims, level)
    sections = [
        Section(
            "The paper's claims",
            [
                "The claims are about the algorithms as published: gradient descent, and MinCq "
                "with KL = 0 and 400 rows on the large tasks, which gives no certificate. They "
                "are tested again with each bound at its optimum and a valid MinCq on all rows.",
                verdicts.verdicts_table(tests),
                verdicts.evidence_table(tests, level),
            ],
        ),
        *charts.comparison_sections(scores, folder),
        Section("Each task", [scores.by_task_table()]),
        Section("Ablations", draw_ablations(results, ablations, scores, folder)),
        Section("Convergence", [convergence(results, folder)]),
    ]
    summary = (
        "Every method that certifies one deterministic vote, on the same splits and trees. Seed 0 "
        "is the paper's split; other seeds reshuffle the rows and reseed the trees."
    )
    write_tables(results, sections, folder)
    write_report(results, folder / "report.html", summary, sections)
