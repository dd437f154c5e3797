"""Hold a run of `snakemake paper` to the printed table, the optima and the authors' results."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.reports.paper.comparison import AS_PUBLISHED, VALID, cells

# (what is measured, its value, the least and the most that it may be)
Check = tuple[str, float, float, float]

SMALL_MINCQ = "mincq, small tasks"
OPTIMA = Path(__file__).parents[1] / "tests" / "fixtures" / "optima.csv"
ROUNDING = [("first_order", "usvotes"), ("first_order", "mnist_1_7"), ("cb_boost", "glass")]
# The largest gaps as published: in the bound, and in the joint error or the disagreement.
LIMITS = {
    "mcallester": (1e-8, 1e-8),
    "seeger": (2e-5, 5e-5),
    "lacasse": (2e-5, 3e-3),
    "first_order": (3e-4, 1e-3),
    "tandem": (1e-7, 1e-7),
    "cb_boost": (5e-5, 1e-8),
    SMALL_MINCQ: (1e-5, 1e-6),
}


def optimum_check(exact: pd.DataFrame) -> Check:
    known = pd.read_csv(OPTIMA).merge(exact, "left", ["dataset", "algorithm"])
    gaps = (known["bound_x"] - known["bound_y"]).to_numpy()
    return f"exact solver: gap to the {len(gaps)} optima", float(np.abs(gaps).max()), 0, 2e-6


def printed_checks(results: Results) -> list[Check]:
    found = cells(results)
    tandem = found.loc[found["algorithm"] == "tandem", "agrees"]
    return [
        ("as published: pairs that agree with the printed ones", found["agrees"].sum(), 101, 112),
        ("as published: Masegosa's among them", tandem.sum(), 16, 16),
    ]


def as_published_checks(ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    """The bounds in full precision, and the points of Figures 2 and 3."""
    gaps = _gaps(ours, published, ["bound", "joint_error", "disagreement"]).abs()
    groups = {name: gaps.loc[[name]].drop(ROUNDING, errors="ignore") for name in LIMITS}
    groups["where rounding decides"] = gaps.loc[ROUNDING]
    found = []
    for name, own in groups.items():
        of_bound, of_point = LIMITS.get(name, (1e-2, 5e-3))
        bounds, points = np.hsplit(own.to_numpy(), [1])
        found.append((f"as published, {name}: bound gap", bounds.max(), 0, of_bound))
        found.append((f"as published, {name}: gap in Figures 2 and 3", points.max(), 0, of_point))
    return found


def _gaps(ours: pd.DataFrame, published: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """A cell that is missing from ``ours`` is NaN, and fails every check on it."""
    ours, published = (t.set_index(["algorithm", "dataset"]) for t in (ours, published))
    gaps = ours[columns].reindex(published.index) - published[columns]
    # The authors' file gives MinCq's margin on the large tasks only.
    small = gaps[published["mu"].isna()].loc[["mincq"]]
    return pd.concat([gaps, small.rename(index={"mincq": SMALL_MINCQ})])


def checks(ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    gaps = _gaps(ours, published, ["bound", "test_risk", "gibbs_risk"])
    bound, risk, same_risk = gaps["bound"], gaps["test_risk"], gaps["test_risk"].abs() < 1e-9
    descent, small = ["seeger", "lacasse", "first_order"], list(bound[SMALL_MINCQ].index)
    # MinCq's margin is 1 − 2·gibbs_risk, on a grid with steps of 0.026.
    same_margin = gaps["gibbs_risk"]["mincq"][small].abs() < 1e-3

    def largest(values: pd.Series) -> float:
        return float(np.abs(values.to_numpy()).max())

    return [
        ("mcallester: bound gap", largest(bound["mcallester"]), 0, 1e-6),
        ("mcallester: equal risks", same_risk["mcallester"].sum(), 16, 16),
        ("seeger, lacasse, first_order: bound gap", largest(bound[descent]), 0, 2e-3),
        ("seeger, lacasse, first_order: equal risks", same_risk[descent].sum(), 40, 48),
        ("cb_boost: bound gap, glass aside", largest(bound["cb_boost"].drop("glass")), 0, 5e-5),
        ("cb_boost: bound gap on glass", abs(bound["cb_boost", "glass"]), 0, 1.7e-3),
        ("cb_boost: equal risks", same_risk["cb_boost"].sum(), 16, 16),
        ("tandem: least gain, to 4 decimals", round(-bound["tandem"].to_numpy().max(), 4), 1e-4, 1),
        ("tandem: bound gap", largest(bound["tandem"]), 0, 0.022),
        ("tandem: risk gap", largest(risk["tandem"]), 0, 0.021),
        (f"{SMALL_MINCQ}: bound gap", largest(bound[SMALL_MINCQ]), 0, 9e-4),
        (f"{SMALL_MINCQ}: equal risks", same_risk[SMALL_MINCQ].sum(), 9, 9),
        ("mincq, small tasks: equal margins", same_margin.sum(), 9, 9),
        ("mincq, large tasks: bound gap", largest(bound["mincq"].drop(small)), 0, 0.27),
        ("mincq, large tasks: risk gap", largest(risk["mincq"].drop(small)), 0, 0.04),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="results/paper")
    parser.add_argument("published", type=Path, nargs="?", help="the authors' results, by cell")
    arguments = parser.parse_args()
    results, ours = Results.read(arguments.folder), pd.read_csv(arguments.folder / "results.csv")
    found = [*printed_checks(results), optimum_check(ours.query("grid == 'table1_exact'"))]
    if arguments.published:
        published = pd.read_csv(arguments.published)
        for grid, check in (VALID, checks), (AS_PUBLISHED, as_published_checks):
            found += check(ours[ours["grid"] == grid], published)
    passed = []
    for name, value, least, most in found:
        passed.append(least <= value <= most)
        print(f"{'ok  ' if passed[-1] else 'FAIL'} {name}: {value:.3g} ({least:g} to {most:g})")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
