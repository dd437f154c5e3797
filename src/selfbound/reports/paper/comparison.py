"""Table 1 as printed, as published and valid, and what this run shows of each gap's cause."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from selfbound.experiments.fits.published.slips import Slips
from selfbound.experiments.results.folder import Results
from selfbound.files import write_text
from selfbound.rendering.escaping import markdown_text
from selfbound.rendering.formulas import as_typed
from selfbound.rendering.names import footnotes, method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.averages import over_tasks
from selfbound.reports.fits import Fits
from selfbound.reports.provenance import caveats, grid_rows

SAME_TREES = ("1.9", "1.10")  # the releases of scikit-learn that grow the paper's trees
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
# MinCq's mean margin on the bound sample of fashion_co_sh, in the authors' file of results.
_THEIR_MARGIN = {"fashion_co_sh": 0.421}
_EXPLANATIONS = {
    "previous_kl": "The authors' code takes the Gibbs risk, joint error and disagreement from the "
    "final weights, but KL from those of the step before.",
    "bisection": "The authors' search for the worst case stops short of it, so their bound is a "
    "little too low.",
    "sign_steps": "The authors' optimiser for the tandem bound stops short of the minimum.",
    "rounding": "Voters tie, or the descent has not settled, so the result changes with the order "
    "of the voters and with the machine. The target `rounding` refits these cells in other orders.",
    "their solver": "The authors find the worst case by a coarse bisection. Ours moves the joint "
    "error to theirs, but not the one test row that differs.",
    "other 400 rows": "On the large tasks the paper runs MinCq on 400 rows. The stated recipe does "
    "not give the printed cells.",
}


def write_comparison(results: Results, files: list[Path]) -> None:
    """Write each cell of Table 1 beside the printed one, with the cause of any gap.

    Parameters
    ----------
    results : Results
        With the grids ``table1`` and ``table1_as_published``.
    files : list of path
        A Markdown file, and optionally a text file for a summary of a few lines.

    Examples
    --------
    Under ``reports`` in a target's file::

        comparison:
          function: selfbound.reports.paper.comparison.write_comparison
          files: [comparison.md, summary.txt]
    """
    notices = "".join(f"> {markdown_text(text)}\n\n" for text in warnings(results))
    write_text(files[0], notices + comparison(results).markdown())
    for file in files[1:]:
        write_text(file, summary(results))


def write_orders(results: Results, files: list[Path]) -> None:
    """Write whether the printed pairs are among the results of other orders of the voters.

    Parameters
    ----------
    results : Results
        Those of the target ``rounding``.
    files : list of path
        A Markdown file, and optionally a text file for a summary of a few lines.
    """
    found = results.table.merge(_printed(), on=_CELL, suffixes=("", "_printed"))
    rows, lines = [], []
    for (task, algorithm), cell in found.groupby(_CELL, sort=False):
        printed = cell[["test_risk_printed", "bound_printed"]].iloc[0].tolist()
        spans = [(cell[name].min(), cell[name].max()) for name in ("test_risk", "bound")]
        ends = zip(printed, spans, strict=True)
        within = all(low - 5e-4 <= value <= high + 5e-4 for value, (low, high) in ends)
        same, name = int(_as_printed(cell, "").sum()), method_name(str(algorithm))
        verdict = "shown" if same else "suspected" if within else "not the cause"
        pair = ", ".join(f"{value:.3f}" for value in printed)
        risks, bounds = (f"{low:.4f} to {high:.4f}" for low, high in spans)
        rows.append([task, name, pair, risks, bounds, f"{same} of {len(cell)}", verdict])
        lines.append(f"{name} on {task}: {same} of {len(cell)} orders give the printed {pair}")
    columns = ["Task", "Algorithm", "Printed", "Risks", "Bounds", "Orders as printed", "Rounding"]
    note = (
        "Rounding is shown as the cause if some order gives the printed pair to its last digit. It "
        "stays suspected if the printed numbers only lie within the ranges."
    )
    title = "Cells of Table 1 as published, with the voters reordered"
    table = Table("orders", title, columns, rows, notes=[note], caveats=caveats(results))
    write_text(files[0], table.markdown())
    for file in files[1:]:
        write_text(file, "".join(f"{line}\n" for line in lines))


def summary(results: Results) -> str:
    """Table 1's means and the number of pairs that agree, for a terminal."""
    fits, found, lines = Fits.of(results, grid_rows(results, VALID)), cells(results), []
    rows = fits.named(task=fits.keys("dataset"), label=fits.keys("algorithm", "shared"))
    if not rows.empty:
        means = over_tasks(rows, ["label", "algorithm"]).reset_index("algorithm")
        shown = {"Test risk": means["test_risk"], "Bound": means["bound"]}
        if not _changed(results) and set(rows["dataset"]) <= {*found["dataset"], "wdbc_sklearn"}:
            printed = found.groupby("algorithm")["bound_printed"].mean()
            shown["Bound in the paper"] = means["algorithm"].map(printed)
        table = pd.DataFrame(shown).rename(index=as_typed).rename_axis(None)
        count = rows["task"].nunique()
        lines.append(f"Table 1, means over {count} task{'s' * (count > 1)}:")
        lines.append(table.T.to_string(float_format="{:.3f}".format, na_rep=""))
        lines += footnotes(means.index)
    if count := found["record"].notna().sum():
        lines.append(
            f"\nWith the authors' procedure, {found['agrees'].sum()} of {count} pairs of risk and "
            "bound agree with the paper.\nThe page sets each one beside the printed pair."
        )
    return "".join(f"{line}\n" for line in [*warnings(results), *lines])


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
    notes = ["A slip is shown where the valid pair differs and its switch gives the printed one."]
    notes += [f"{cause}: {_EXPLANATIONS[cause]}" for cause in named if cause in _EXPLANATIONS]
    notes += filter(None, (_out_of_reach(results, cell) for cell in found.to_dict("records")))
    return Table("comparison", title, [*columns, "Cause"], rows, [*groups, ""], notes)


def cells(results: Results) -> pd.DataFrame:
    """A row for each printed pair that was run. Plain columns are those of the published grid."""
    valid, published = (
        grid_rows(results, grid)
        .replace({"dataset": {"wdbc_sklearn": "wdbc"}})
        .drop_duplicates(_CELL)
        .reset_index(names="record")[[*_CELL, "dataset_title", "record", "test_risk", "bound"]]
        for grid in (VALID, AS_PUBLISHED)
    )
    ours = published.merge(valid, "outer", [*_CELL, "dataset_title"], suffixes=("", "_valid"))
    found = _printed().merge(ours, on=_CELL, suffixes=("_printed", ""))
    order = found["record_valid"].fillna(found["record"]).argsort(kind="stable")
    agrees = {"agrees": _as_printed(found, ""), "valid_agrees": _as_printed(found, "_valid")}
    return found.assign(**agrees).iloc[order]


def warnings(results: Results) -> list[str]:
    """Why this run may differ from the paper for reasons of its own."""
    used = {record["versions"]["scikit-learn"] for record in results.records}
    others = ", ".join(sorted(v for v in used if ".".join(v.split(".")[:2]) not in SAME_TREES))
    trees = (
        f"This run used scikit-learn {others}. The paper's trees are reproduced with "
        f"{' and '.join(SAME_TREES)}; here the trees may differ, and with them any cell."
    )
    return [*caveats(results), *([trees] if others else [])]


def _printed() -> pd.DataFrame:
    with files(__package__).joinpath("table1_as_printed.csv").open(encoding="utf-8") as stream:
        return pd.read_csv(stream)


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
    if cell["algorithm"] == "mincq" and settings["dataset"]["large"]:
        return "shown" if _out_of_reach(results, cell) else "suspected", ["other 400 rows"]
    return ("suspected", [suspect]) if suspect else ("unexplained", [])


def _out_of_reach(results: Results, cell: dict[Any, Any]) -> str | None:
    """The proof that the stated recipe cannot give a cell of MinCq, if this run holds one."""
    theirs = _THEIR_MARGIN.get(cell["dataset"])
    if cell["algorithm"] != "mincq" or theirs is None or pd.isna(cell["record"]):
        return None
    vote = results.records[int(cell["record"])].get("vote") or {}
    if (reach := vote.get("details", {}).get("reach", 1.0)) >= theirs:
        return None
    return (
        f"On {cell['dataset_title']} the authors' MinCq has a mean margin of {theirs:.3f} on its "
        f"bound sample. With the stated recipe's rows, no weights that MinCq allows reach more "
        f"than {reach:.3f}. So the printed cell comes from other rows or voters."
    )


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
