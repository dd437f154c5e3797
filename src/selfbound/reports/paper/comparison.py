"""Each cell of our Table 1 beside the printed one, with the cause of every difference."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import pandas as pd

from selfbound.experiments.results import Results
from selfbound.files import write_text
from selfbound.rendering.escaping import markdown_text
from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.paper.tables import table1_fits
from selfbound.reports.provenance import caveats

PINNED_SCIKIT_LEARN = "1.9.1"
_UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Cause:
    """A known reason to differ, and the largest gaps (ours minus theirs) that it accounts for."""

    name: str
    bound_gap: tuple[float, float]
    risk_gap: float
    explanation: str


_LAST_STEP = Cause(
    "last step",
    (-2e-3, 2e-3),
    0.005,
    "The authors' code takes the Gibbs risk, joint error and disagreement from the weights after "
    "the last step, but the KL from those of the step before. We certify the final weights. "
    "Where the descent has not settled, its end point also depends on rounding.",
)
_TIED_VOTERS = Cause(
    "tied voters",
    (-2e-3, 2e-3),
    0,
    "Several voters lower the C-bound equally, and rounding decides which one CB-Boost adds.",
)
_STOPPED_SHORT = Cause(
    "stopped short",
    (-0.022, 0),
    0.021,
    "The authors' optimiser for the tandem bound stops short of the minimum; ours reaches it.",
)
_MANY_SOLUTIONS = Cause(
    "many solutions",
    (-1, 1),
    0.05,
    "MinCq's quadratic program has many solutions, so the weights depend on the solver, and so "
    "does the margin that cross-validation picks.",
)
_OTHER_ROWS = Cause(
    "other 400 rows",
    (-0.27, 0.27),
    0.04,
    "On the large tasks the paper runs MinCq on 400 rows, which could not be recovered. "
    "We follow the stated recipe and get different ones.",
)
_CAUSES = {
    "seeger": _LAST_STEP,
    "lacasse": _LAST_STEP,
    "first_order": _LAST_STEP,
    "cb_boost": _TIED_VOTERS,
    "tandem": _STOPPED_SHORT,
    "mincq": _MANY_SOLUTIONS,
}


def write_comparison(results: Results, files: list[Path]) -> None:
    notices = "".join(f"> {markdown_text(text)}\n\n" for text in warnings(results))
    write_text(files[0], notices + comparison(results).markdown())


def comparison(results: Results) -> Table:
    with files(__package__).joinpath("table1_as_printed.csv").open(encoding="utf-8") as stream:
        printed = pd.read_csv(stream)
    ours = table1_fits(results).replace({"dataset": {"wdbc_sklearn": "wdbc"}})
    cells = ours.merge(printed, on=["dataset", "algorithm"], suffixes=("", "_printed"))
    rows, causes = [], []
    for _, cell in cells.iterrows():
        cause = _cause(cell)
        causes.append(cause)
        numbers = cell[["test_risk", "test_risk_printed", "bound", "bound_printed"]]
        label = cause.name if isinstance(cause, Cause) else cause
        rows.append(
            [
                cell["dataset_title"],
                method_name(cell["algorithm"]),
                *(Cell(number, f"{number:.3f}") for number in numbers),
                Cell(label, bold=label == _UNEXPLAINED),
            ]
        )
    differing, unexplained = sum(map(bool, causes)), causes.count(_UNEXPLAINED)
    return Table(
        "comparison",
        f"Our Table 1 beside the printed one: {len(rows) - differing} of {len(rows)} pairs agree "
        f"to the printed digits, {differing - unexplained} differ by no more than a known cause "
        f"accounts for, and {unexplained} are unexplained",
        ["Task", "Algorithm", "ours", "printed", "ours", "printed", "Cause of the difference"],
        rows,
        groups=["", "", "Risk", "Risk", "Bound", "Bound", ""],
        notes=[
            f"{cause.name.capitalize()}. {cause.explanation}"
            for cause in dict.fromkeys(causes)
            if isinstance(cause, Cause)
        ],
    )


def warnings(results: Results) -> list[str]:
    """Why this run may differ from the paper for reasons of its own."""
    used = {record["versions"]["scikit-learn"] for record in results.records}
    others = ", ".join(sorted(used - {PINNED_SCIKIT_LEARN}))
    trees = (
        f"This run used scikit-learn {others}. The paper's trees are reproduced with "
        f"{PINNED_SCIKIT_LEARN}; here the trees may differ, and with them any cell."
    )
    return [*caveats(results), *([trees] if others else [])]


def _cause(cell: pd.Series) -> Cause | str:
    """The cause of a difference; an empty string if there is none to the printed digits."""
    # The paper prints three digits, so 1.19 has one decimal fewer than .323.
    rounding = 5e-3 if min(cell["bound"], cell["bound_printed"]) >= 1 else 5e-4
    bound_gap = cell["bound"] - cell["bound_printed"]
    risk_gap = abs(cell["test_risk"] - cell["test_risk_printed"]) - 5e-4 - 1e-12
    if abs(bound_gap) <= rounding and risk_gap <= 0:
        return ""
    short_sample = cell["algorithm"] == "mincq" and cell["large"]
    cause = _OTHER_ROWS if short_sample else _CAUSES.get(cell["algorithm"])
    if cause is None:
        return _UNEXPLAINED
    low, high = cause.bound_gap
    within = low - rounding <= bound_gap <= high + rounding and risk_gap <= cause.risk_gap
    return cause if within else _UNEXPLAINED
