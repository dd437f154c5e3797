"""Test error and certificate for each data set and method, as mean ± s.d. over the seeds."""

from collections.abc import Iterator

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.followups.fits import named_fits, over_seeds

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
    "‡ An upper limit on the test error, and the quantity that is certified: how often the voters "
    "who err draw half of the weight."
)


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
        notes += [_MANY_CLASSES] * any("‡" in row[2] for row in rows)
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
    digits = 4 if mean < 0.01 else 3
    spread = "" if pd.isna(sd) else f" ± {sd:.{digits}f}"
    return Cell(None) if pd.isna(mean) else Cell(mean, f"{mean:.{digits}f}{spread}")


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
        "test_risk": ["", "", "test error" + "‡" * bool(drawn and first["n_classes"] > 2)],
    }
    for column, heading in headings.items():
        yield [*heading, *map(mean_and_sd, method[column], method[f"{column}_sd"])]


def _covers(row: pd.Series | dict) -> str:
    return "stochastic" if row["stochastic"] else "deterministic"


def _figure(value: float) -> Cell:
    return Cell(value, None if pd.isna(value) else f"{value:.4f}")
