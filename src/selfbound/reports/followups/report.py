"""The report of the target ``followups``."""

from itertools import count
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure as Plot

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.files import write_text
from selfbound.rendering import plots
from selfbound.rendering.page import Figure, Section
from selfbound.reports.followups import ladder, moons, table
from selfbound.reports.followups.figures import bar_panels, dirichlet_densities, surrogate_losses
from selfbound.reports.followups.table import named_fits
from selfbound.reports.jobs import report
from selfbound.reports.provenance import annotated, caveats, write_report, write_table, write_tables

_SUMMARY = (
    "Certificates from the work that followed the C-bound paper. Some cover one deterministic "
    "vote, others a stochastic vote that is drawn anew for each prediction: compare like with like."
)
_SURROGATES = ["first_order", "tandem", "binomial"]
_TALK = [*_SURROGATES, "dirichlet", "dirichlet_mc"]
_TRAININGS = [*_SURROGATES, "factor_two"]
_MARGIN_BOUNDS = ["gao_zhou", "biggs_guedj_plus", "dirichlet_margin"]
_BARS = (
    "Pale bars are certificates, clipped at 1, and solid bars test errors, as mean ± s.d. over the "
    "seeds."
)


@report("figures")
def write_followups(results: Results, files: list[Path], options: ReportOptions) -> None:
    """Write the ten figures, the tables and the page of the follow-up papers.

    Parameters
    ----------
    results : Results
        Those of ``followups``.
    files : list of path
        The names are fixed: see ``conf/experiment/followups.yaml``.
    **options
        ``size``, ``style``, ``format`` and ``banner``.
    """
    folder = files[0].parent
    figures = {
        number: Figure(plots.save(plot, folder, f"figure{number}"), f"Figure {number}. {caption}")
        for number, (plot, caption) in zip(count(1), _figures(results), strict=False)
    }
    tables = {grid: table.wide_tables(results, grid) for grid in table.VOTERS}
    steps = _ladder(results, folder)
    write_tables(results, [steps], folder)
    everything = table.long_table(results)
    write_table(results, everything, folder, "csv", "tex")
    parts = [annotated(each).markdown() for own in tables.values() for each in own]
    write_text(folder / "table.md", "\n".join([*(f"{c}\n" for c in caveats(results)), *parts]))
    sections = [
        steps,
        Section("Two moons", [*(figures[n] for n in (1, 2, 3)), *tables["moons"]]),
        Section(
            "Stochastic votes",
            [figures[4], figures[5], *tables["stumps"], *tables["stumps_published"]],
        ),
        Section("Many classes", [figures[6], *tables["halves"], *tables["forest"]]),
        Section("Margins", [*(figures[n] for n in (7, 8, 9)), *tables["margins"]]),
        Section("Out of bag", tables["out_of_bag"]),
        Section("Naive Bayes", [figures[10]]),
    ]
    write_report(results, folder / "report.html", _SUMMARY, [s for s in sections if s.blocks])


def _ladder(results: Results, folder: Path) -> Section:
    fits = ladder.ladder_fits(results)
    picture = plots.save(ladder.ladder_figure(fits), folder, "ladder")
    caption = "Every certificate for one deterministic vote, on the C-bound paper's trees."
    return Section(
        "The ladder",
        [Figure(picture, caption), ladder.ladder_table(fits), ladder.by_task_table(fits)],
    )


def _figures(results: Results) -> list[tuple[Plot, str]]:
    """The ten figures in their order, with their captions."""

    def chosen(grid: str, **wanted: list) -> pd.DataFrame:
        fits = named_fits(results, grid)
        return fits[fits[list(wanted)].isin(wanted).all(axis="columns")]

    own, uniform = ["own"], {"certifier": ["holdout"]}
    holdout = chosen("margins", **uniform)
    same_weights = chosen(
        "margins", algorithm=["holdout", "dirichlet_margin"], certifier=_MARGIN_BOUNDS
    ).sort_values("certifier", key=lambda keys: keys.map(_MARGIN_BOUNDS.index), kind="stable")
    return [
        (surrogate_losses(), "The vote's error, and three losses that lie above it."),
        (
            moons.regions(results, chosen("moons", n_voters=[32])),
            "Decision regions of votes of 32 stumps, with the training points of the first seed.",
        ),
        (
            moons.against_stumps(chosen("moons", algorithm=_TALK)),
            "Two moons against the number of stumps, as mean ± s.d. over the seeds. "
            "Certificates are clipped at 1.",
        ),
        (
            dirichlet_densities(),
            "Dirichlet densities over the weights of three voters. The vote errs in the hatched "
            "corner, where the voter who errs holds a weight W of at least ½.",
        ),
        (
            bar_panels(chosen("stumps", algorithm=_TALK)),
            f"Stumps on two classes. {_BARS} Hatched bars cover a stochastic vote.",
        ),
        (
            bar_panels(chosen("halves", algorithm=_TALK), chosen("forest", **uniform)),
            f"Two forests on many classes. {_BARS} Hatched bars cover a stochastic vote; for "
            "Binomial, a coin picks the forest. Dirichlet's test error is an upper limit. The "
            "hold-out bound is for one of the two forests.",
        ),
        (
            bar_panels(
                same_weights.sort_values("weights", ascending=False, kind="stable"), holdout
            ),
            "Three margin bounds on the same weights of a small forest: uniform ones, and those "
            f"trained on the Dirichlet margin bound. {_BARS}",
        ),
        (
            bar_panels(chosen("margins", algorithm=_TRAININGS), holdout),
            "Weights from four trainings, each with its own certificate and with the Dirichlet "
            "margin bound, which is loose or vacuous where first-order training leaves weights "
            f"near 0. {_BARS}",
        ),
        (
            bar_panels(
                chosen("margins", algorithm=[*_TRAININGS, "dirichlet_margin"], certificate=own),
                holdout,
            ),
            f"Training on the Dirichlet margin bound against those four trainings. {_BARS}",
        ),
        (
            moons.regions(results, chosen("moons", algorithm=["naive_bayes"], n_voters=[16, 128])),
            "Naive Bayes weights treat the stumps as independent, so more stumps do not help.",
        ),
    ]
