"""Table 1 as printed, as published and valid, and what this run shows of each gap's cause."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from selfbound.experiments.fits.published.slips import Slips
from selfbound.experiments.results.folder import Results
from selfbound.files import write_text
from selfbound.rendering.escaping import markdown_text
from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.provenance import caveats, grid_rows

PINNED_SCIKIT_LEARN = "1.9.1"
VALID, AS_PUBLISHED = "table1", "table1_as_published"

_CELL = ["dataset", "algorithm"]
_PROTOCOL = {
    "seed": 0,
    "delta": 0.05,
    "use": {"rows": None, "voters": None},
    "voters": {
        "name": "trees",
        "family": "trees",
        "split": "one_way",
        "n_trees": 100,
        "share": 0.5,
    },
}
# Overrides that choose what runs, and so change no cell.
_SUBSETS = {"dataset", "datasets", "algorithm", "algorithms", "grids", "without"}
_SUSPECTS = {
    ("glass", "cb_boost"): "rounding",
    ("usvotes", "first_order"): "rounding",
    ("mnist_1_7", "first_order"): "rounding",
    ("mnist_5_6", "lacasse"): "their solver",
}
_EXPLANATIONS = {
    "previous_kl": "The authors' code takes the Gibbs risk, joint error and disagreement from the "
    "final weights, but KL from those of the step before.",
    "bisection": "The authors' search for the worst case stops short of it, so their bound is a "
    "little too low.",
    "sign_steps": "The authors' optimiser for the tandem bound stops short of the minimum.",
    "rounding": "Voters tie, or the descent has not settled, so the result changes with the order "
    "of the voters and with the machine.",
    "their solver": "The authors find the worst case by a coarse bisection. Ours moves the joint "
    "error to theirs, but not the one test row that differs.",
    "many solutions": "MinCq's quadratic program has many solutions, so the weights depend on the "
    "solver, and so does the margin that cross-validation picks.",
    "other 400 rows": "On the large tasks the paper runs MinCq on 400 rows. The stated recipe does "
    "not give the printed cells.",
}


def write_comparison(results: Results, files: list[Path]) -> None:
    notices = "".join(f"> {markdown_text(text)}\n\n" for text in warnings(results))
    write_text(files[0], notices + comparison(results).markdown())


def comparison(results: Results) -> Table:
    found = cells(results)
    title = (
        f"Table 1 beside the printed one. Of {len(found)} pairs, {found['agrees'].sum()} as "
        f"published and {found['valid_agrees'].sum()} valid ones agree to the printed digits"
    )
    rows = [
        [
            cell["dataset_title"],
            method_name(cell["algorithm"]),
            *(
                Cell(value, None if pd.isna(value) else f"{value:.3f}")
                for number in ("test_risk", "bound")
                for value in (cell[f"{number}_printed"], cell[number], cell[f"{number}_valid"])
            ),
        ]
        for cell in found.to_dict("records")
    ]
    columns = ["Task", "Algorithm", *["printed", "as published", "valid"] * 2]
    groups = ["", "", *["Risk"] * 3, *["Bound"] * 3]
    if _changed(results):
        note = (
            "This run's settings are not the paper's, so no causes are named. Where a cell has "
            "several fits, the first is listed."
        )
        return Table("comparison", title, columns, rows, groups, [note])
    verdicts = [_verdict(results, cell) for cell in found.to_dict("records")]
    for row, (verdict, causes) in zip(rows, verdicts, strict=True):
        text = f"{verdict}: {', '.join(causes)}" if causes else verdict
        row.append(Cell(text, bold=verdict == "unexplained"))
    count = [verdict for verdict, _ in verdicts].count
    title += (
        f". Of the gaps, {count('shown')} have a cause that this run shows, {count('suspected')} "
        f"a suspected one, and {count('unexplained')} are unexplained"
    )
    named = dict.fromkeys(cause for _, causes in verdicts for cause in causes)
    notes = ["A cause is shown where the valid pair differs and its switch gives the printed one."]
    notes += [f"{cause}: {_EXPLANATIONS[cause]}" for cause in named if cause in _EXPLANATIONS]
    return Table("comparison", title, [*columns, "Cause"], rows, [*groups, ""], notes)


def cells(results: Results) -> pd.DataFrame:
    """A row for each printed pair that was run. Plain columns are those of the published grid."""
    with files(__package__).joinpath("table1_as_printed.csv").open(encoding="utf-8") as stream:
        printed = pd.read_csv(stream)
    valid, published = (
        grid_rows(results, grid)
        .replace({"dataset": {"wdbc_sklearn": "wdbc"}})
        .drop_duplicates(_CELL)
        .reset_index(names="record")[[*_CELL, "dataset_title", "record", "test_risk", "bound"]]
        for grid in (VALID, AS_PUBLISHED)
    )
    ours = published.merge(valid, "outer", [*_CELL, "dataset_title"], suffixes=("", "_valid"))
    found = printed.merge(ours, on=_CELL, suffixes=("_printed", ""))
    order = found["record_valid"].fillna(found["record"]).argsort(kind="stable")
    agrees = {"agrees": _as_printed(found, ""), "valid_agrees": _as_printed(found, "_valid")}
    return found.assign(**agrees).iloc[order]


def warnings(results: Results) -> list[str]:
    """Why this run may differ from the paper for reasons of its own."""
    used = {record["versions"]["scikit-learn"] for record in results.records}
    others = ", ".join(sorted(used - {PINNED_SCIKIT_LEARN}))
    trees = (
        f"This run used scikit-learn {others}. The paper's trees are reproduced with "
        f"{PINNED_SCIKIT_LEARN}; here the trees may differ, and with them any cell."
    )
    return [*caveats(results), *([trees] if others else [])]


def _as_printed(found: pd.DataFrame, suffix: str) -> pd.Series:
    bound, printed = found[f"bound{suffix}"], found["bound_printed"]
    # The paper prints three digits, so 1.19 has one decimal fewer than .323.
    rounding = ((bound >= 1) & (printed >= 1)).map({True: 5e-3, False: 5e-4})
    risk_gap = (found[f"test_risk{suffix}"] - found["test_risk_printed"]).abs()
    return ((bound - printed).abs() <= rounding) & (risk_gap <= 5e-4 + 1e-12)


def _verdict(results: Results, cell: dict[Any, Any]) -> tuple[str, list[str]]:
    if pd.isna(cell["record"]) or pd.isna(cell["record_valid"]):
        return "" if cell["agrees"] or cell["valid_agrees"] else "not tried", []
    settings = results.records[int(cell["record"])]["settings"]
    if cell["agrees"]:
        slips = Slips(**settings["algorithm"].get("slips", {})).names
        return ("", []) if cell["valid_agrees"] else ("shown", slips)
    suspect = _SUSPECTS.get((cell["dataset"], cell["algorithm"]))
    if cell["algorithm"] == "mincq":
        suspect = "other 400 rows" if settings["dataset"]["large"] else "many solutions"
    return ("suspected", [suspect]) if suspect else ("unexplained", [])


def _changed(results: Results) -> bool:
    """Whether an override, or an edited file, takes the run off the paper's protocol."""
    if {word.partition("=")[0] for word in results.changes} - _SUBSETS:
        return True
    for grid in VALID, AS_PUBLISHED:
        for index in grid_rows(results, grid).index:
            settings = results.records[index]["settings"]
            algorithm, steps = settings["algorithm"], 200 if settings["dataset"]["large"] else 2000
            ran = {key: settings.get(key) for key in _PROTOCOL}, algorithm.get("solver")
            if ran != (_PROTOCOL, "paper") or algorithm["paper"].get("steps", steps) != steps:
                return True
    return False
