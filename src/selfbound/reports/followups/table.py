"""The follow-ups' fits under their papers' names, and their tables of mean ± s.d."""

from collections.abc import Iterator, Sequence

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.averages import mean_cell, over_repeats
from selfbound.reports.fits import Fits
from selfbound.reports.provenance import grid_rows

# The later papers call two of the first paper's methods by other names.
_NAMES = {
    "first_order": "First order",
    "tandem": "Second order",
    "factor_two": "Dirichlet mean",
    "factor_two_mc": "Dirichlet MC mean",
    "plurality": "Plurality margin",
}
_WEIGHTS = {"holdout": "Uniform", "dirichlet_margin": "Margin"}
VOTERS = {
    "moons": "Stumps on two moons",
    "stumps": "Stumps",
    "stumps_published": "Stumps with the published thresholds",
    "halves": "Two forests, each certified on the other's half",
    "forest": "One of those forests, certified on the other half",
    "margins": "A small forest, certified on the other half",
    "out_of_bag": "A forest on all rows, certified out of bag",
}
_GENERAL = (
    "Certificates are clipped at 1. Each has a δ of its own, so the lowest of several is a "
    "certificate only at the sum of their δ."
)
_UNCERTIFIED = "† Not a certificate: {}."
_MANY_CLASSES = (
    "§ An upper limit on the test error, and the quantity that is certified: how often the voters "
    "who err draw half of the weight."
)


def name(algorithm: str) -> str:
    return _NAMES.get(algorithm, method_name(algorithm))


def named_fits(results: Results, grid: str) -> pd.DataFrame:
    """A grid's rows, with bounds clipped at 1 as users get them, and these columns:

    ``certifier``, the key of what gave the bound; ``weights``, the name of what trained the vote;
    ``label``, a name for the two together; ``stochastic``. ``dataset_title`` names the task and
    the settings that differ on it.
    """
    described = Fits.of(results, grid_rows(results, grid))
    fits = described.table
    # Other data, another δ, or a second setting of one method get a column or panel of their own.
    cells = [described.texts["dataset"], fits["algorithm"], fits["certificate"]]
    varied = [
        key
        for key in described.settings()
        if key in [*described.settings("dataset"), "delta"]
        or (described.texts[key].groupby(cells).nunique() > 1).any()
    ]
    own = fits["certificate"] == "own"
    certifier = fits["algorithm"].where(own, fits["certificate"])
    weights = fits["algorithm"].map(lambda key: _WEIGHTS.get(key, name(key)))
    labels = [
        name(key)
        if is_own
        else f"{name(key)} on {trainer.replace('Dirichlet ', '').lower()} weights"
        for key, trainer, is_own in zip(certifier, weights, own, strict=True)
    ]
    # A bound of the user's keeps its title, and the mark that says what it is.
    titles = zip(described.texts["algorithm"], fits["own_bound"], labels, strict=True)
    labels = [title if is_own else label for title, is_own, label in titles]
    return described.clipped().table.assign(
        dataset_title=described.labels(["dataset", *varied]),
        certifier=certifier,
        weights=weights,
        label=labels,
        stochastic=fits["covers"] == "stochastic vote",
    )


def over_seeds(fits: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A row for each group, in order of appearance; one seed leaves the ``_sd`` columns NaN."""
    means = over_repeats(fits, by, ["bound", "test_risk", "train_risk"])
    facts = fits.groupby(list(by), sort=False).agg(
        seeds=("seed", "nunique"), stochastic=("stochastic", "any"), certified=("certified", "all")
    )
    return means.join(facts).reset_index()


def long_table(results: Results) -> Table:
    """Every result in one table, for programs and for LaTeX."""
    means = pd.concat(_means(results, grid).assign(voters=grid) for grid in VOTERS)
    rows = [
        [
            *(row["voters"], row["task"], row["label"], _covers(row), bool(row["certified"])),
            *(_figure(row[key]) for key in ("test_risk", "test_risk_sd", "bound", "bound_sd")),
            row["seeds"],
        ]
        for row in means.to_dict("records")
    ]
    columns = ["Experiment", "Data set", "Method", "Covers", "Certified"]
    return Table(
        "table",
        "Test error and certificate over the seeds",
        [*columns, *["mean", "s.d."] * 2, "Seeds"],
        rows,
        groups=[""] * len(columns) + ["Test error"] * 2 + ["Certificate"] * 2 + [""],
        notes=[_GENERAL, "Where Certified is no, the bound is not a certificate."],
    )


def wide_tables(results: Results, grid: str) -> list[Table]:
    """A column for each data set; those with two classes and those with more stand apart."""
    means = _means(results, grid)
    parts = means.groupby(means["n_classes"] > 2)
    tables = []
    for many, part in parts:
        kind = ("many classes" if many else "two classes") if parts.ngroups > 1 else ""
        tasks = part.drop_duplicates("task").set_index("task")
        rows = [
            row
            for _, method in part.groupby("label", sort=False)
            for row in _two_rows(method.set_index("task"), tasks.index)
        ]
        reasons = named_fits(results, grid)["protocol"].dropna().unique()
        notes = [_GENERAL, *map(_UNCERTIFIED.format, reasons)]
        notes += [_MANY_CLASSES] * any("§" in row[2] for row in rows)
        tables.append(
            Table(
                f"{grid}_{int(bool(many))}",
                f"{', '.join(filter(None, [VOTERS[grid], kind]))}: mean ± s.d. over the seeds",
                ["Method", "Covers", "", *tasks.index],
                [*rows, ["Seeds", "", "", *tasks["seeds"]]],
                notes=notes,
            )
        )
    return tables


def mean_and_sd(mean: float, sd: float) -> Cell:
    """Small rates get a fourth decimal."""
    return mean_cell(mean, sd, 4 if mean < 0.01 else 3)


def _means(results: Results, grid: str) -> pd.DataFrame:
    fits = named_fits(results, grid)
    tasks = fits["dataset_title"]
    if grid == "moons":
        tasks = fits["n_voters"].map("{} stumps".format)
    return over_seeds(fits.assign(task=tasks), ["task", "n_classes", "label", "algorithm"])


def _two_rows(method: pd.DataFrame, tasks: pd.Index) -> Iterator[list]:
    first, method = method.iloc[0], method.reindex(tasks)
    drawn = first["stochastic"] and first["algorithm"].startswith("dirichlet")
    headings = {
        "bound": [
            first["label"],
            _covers(first),
            "certificate" if first["certified"] else "bound†",
        ],
        "test_risk": ["", "", "test error" + "§" * bool(drawn and first["n_classes"] > 2)],
    }
    for column, heading in headings.items():
        yield [*heading, *map(mean_and_sd, method[column], method[f"{column}_sd"])]


def _covers(row: pd.Series | dict) -> str:
    return "stochastic" if row["stochastic"] else "deterministic"


def _figure(value: float) -> Cell:
    return Cell(value, None if pd.isna(value) else f"{value:.4f}")
