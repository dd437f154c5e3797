"""Tables 1 and 2, and Table 1 again with the exact solver."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from selfbound.experiments.results import Results
from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.provenance import caveats, grid_rows

_EMPHASIS = "In each row, bold: lowest test risk; italic: lowest bound; underlined: second lowest."
_MINCQ = (
    "† MinCq follows the published protocol and gives no certificates: it takes KL = 0, for which "
    "no proof is known, and on the large tasks it uses a class-balanced sample of 400 rows. "
    "The library's mincq pays the true KL on all rows."
)


def write_table1(results: Results, files: list[Path]) -> None:
    for table in table1(results), table1_exact(results):
        table.write(files[0].parent)


def write_table2(results: Results, files: list[Path]) -> None:
    table2(results).write(files[0].parent)


def table1(results: Results) -> Table:
    fits = grid_rows(results, "table1")
    notes = [_MINCQ] if "mincq" in set(fits["algorithm"]) else []
    return _risks_and_bounds("table1", "Table 1: test risks and bounds", fits, results, notes)


def table1_exact(results: Results) -> Table:
    fits = grid_rows(results, "table1_exact")
    keys = ["dataset_title", "algorithm"]
    published = grid_rows(results, "table1").groupby(keys)["bound"].mean()
    gains = (published - fits.groupby(keys)["bound"].mean()).dropna()
    notes = []
    if len(gains):
        task, algorithm = gains.idxmax()
        notes.append(
            f"Against the published solver, {(gains > 1e-4).sum()} of {len(gains)} bounds are "
            f"lower by more than 0.0001 and {(gains < -1e-6).sum()} are higher. The largest gain "
            f"is {gains.max():.4f} ({method_name(algorithm)} on {task})."
        )
    title = "Table 1 at the global optimum of each bound"
    return _risks_and_bounds("table1_exact", title, fits, results, notes)


def table2(results: Results) -> Table:
    rows = []
    for index, fit in results.table.drop_duplicates("dataset").iterrows():
        source = results.records[index]["settings"]["dataset"]["source"]
        sizes = [int(fit[column]) for column in ("n_train", "n_test", "n_features")]
        rows.append([fit["dataset_title"], *sizes, source.get("urls", [source["name"]])[0]])
    columns = ["Task", "Training rows", "Test rows", "Features", "Source"]
    title = _marked("Table 2: the tasks", results)
    return Table("table2", title, columns, rows, notes=caveats(results))


def _risks_and_bounds(
    name: str, title: str, fits: pd.DataFrame, results: Results, notes: Sequence[str]
) -> Table:
    algorithms = list(fits["algorithm"].unique())
    cells = fits.groupby(["dataset_title", "algorithm"], sort=False)[["test_risk", "bound"]].mean()
    rows = [
        [task, *_pairs(cells.loc[task].reindex(algorithms))]
        for task in fits["dataset_title"].unique()
    ]
    if rows:
        means = cells.groupby("algorithm").mean().reindex(algorithms)
        rows.append([_marked("Mean", results), *_pairs(means)])
    uncertified = set(fits.loc[~fits["certified"], "algorithm"])
    names = [method_name(a) + ("†" if a in uncertified else "") for a in algorithms]
    deltas = ", ".join(f"{delta:g}" for delta in results.table["delta"].unique())
    return Table(
        name,
        _marked(f"{title}, δ = {deltas}", results),
        ["Task", *["risk", "bound"] * len(names)],
        rows,
        groups=["", *(name for name in names for _ in range(2))],
        notes=[*caveats(results), f"{_EMPHASIS} A bound of 1 or more is vacuous.", *notes],
    )


def _pairs(row: pd.DataFrame) -> list[Cell]:
    """The risk and the bound of each algorithm, emphasised together. Ties share a place."""
    places = row.round(12).rank(method="dense")
    return [
        Cell(value, f"{value:.3f}" if pd.notna(value) else None, risk == 1, bound == 1, bound == 2)
        for pair, (risk, bound) in zip(row.to_numpy(), places.to_numpy(), strict=True)
        for value in pair
    ]


def _marked(text: str, results: Results) -> str:
    return f"{text} (partial)" if results.partial else text


def table1_fits(results: Results) -> pd.DataFrame:
    """The rows behind Table 1, with a column that says whether the task is a large one."""
    fits = grid_rows(results, "table1")
    large = [results.records[index]["settings"]["dataset"]["large"] for index in fits.index]
    return fits.assign(large=pd.Series(large, fits.index, dtype=bool))
