"""Hold a run of `snakemake paper` to the printed table, the optima and the authors' results.

Run it in the folder where the workflow ran: it refits a few cells from the cached votes.
"""

import argparse
import copy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from selfbound.experiments.config.settings import Fit
from selfbound.experiments.fits.fitting import fit
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.notebook import votes_of
from selfbound.reports.paper.comparison import AS_PUBLISHED, VALID, cells
from selfbound.reports.paper.tables import table1_fits

# (what is measured, its value, the least and the most that it may be)
Check = tuple[str, float, float, float]

REFITTED = "mincq at the published margin"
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
    REFITTED: (1e-5, 1e-6),
}


def optimum_check(exact: pd.DataFrame) -> Check:
    known = pd.read_csv(OPTIMA).merge(exact, "left", ["dataset", "algorithm"])
    gaps = (known["bound_x"] - known["bound_y"]).to_numpy()
    return f"exact solver: gap to the {len(gaps)} optima", float(np.abs(gaps).max()), 0, 2e-6


def printed_checks(results: Results) -> list[Check]:
    found = cells(results)
    tandem = found.loc[found["algorithm"] == "tandem", "agrees"]
    return [
        ("as published: pairs that agree with the printed ones", found["agrees"].sum(), 98, 112),
        ("as published: Masegosa's among them", tandem.sum(), 16, 16),
    ]


def as_published_checks(ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    """The bounds in full precision, and the points of Figures 2 and 3.

    MinCq's point follows from its margin, so it is compared at the authors' margin.
    """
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
    small = published[(published["algorithm"] == "mincq") & published["mu"].isna()]
    published = pd.concat([published, small.assign(algorithm=REFITTED)])
    ours, published = (t.set_index(["algorithm", "dataset"]) for t in (ours, published))
    return ours[columns].reindex(published.index) - published[columns]


def checks(ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    gaps = _gaps(ours, published, ["bound", "test_risk", "gibbs_risk"])
    bound, risk, same_risk = gaps["bound"], gaps["test_risk"], gaps["test_risk"].abs() < 1e-9
    descent, small = ["seeger", "lacasse", "first_order"], list(bound[REFITTED].index)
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
        (f"{REFITTED}: bound gap", largest(bound[REFITTED]), 0, 9e-4),
        (f"{REFITTED}: equal risks", same_risk[REFITTED].sum(), 9, 9),
        ("mincq, small tasks: equal margins", same_margin.sum(), 6, 9),
        ("mincq, large tasks: bound gap", largest(bound["mincq"].drop(small)), 0, 0.27),
        ("mincq, large tasks: risk gap", largest(risk["mincq"].drop(small)), 0, 0.04),
    ]


def refit_mincq(results: Results, published: pd.DataFrame, grid: str) -> pd.DataFrame:
    """MinCq on the small tasks at the authors' margin, which takes cross-validation out."""
    gibbs_risks = published[published["algorithm"] == "mincq"].set_index("dataset")["gibbs_risk"]
    rows = []
    small = table1_fits(results, grid).query("algorithm == 'mincq' and not large")
    for index, task in small.iterrows():
        settings = copy.deepcopy(results.records[index]["settings"])
        settings["algorithm"]["options"]["margin"] = 1 - 2 * float(gibbs_risks[task["dataset"]])
        (record,) = fit(Fit.from_record({"settings": settings}), votes_of(settings, results.data))
        rows.append({**record["row"], "algorithm": REFITTED})
    return pd.DataFrame(rows)


def over_orders(results: Results, algorithm: str, task: str, count: int) -> str:
    """A cell's range with the voters in their own order and in shuffled ones."""
    fits = table1_fits(results, AS_PUBLISHED)
    [index] = fits.index[(fits["algorithm"] == algorithm) & (fits["dataset"] == task)]
    settings = results.records[index]["settings"]
    votes, rows = votes_of(settings, results.data), []
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(votes.votes.shape[1]) if seed else ...
        shuffled = replace(
            votes, votes=votes.votes[:, order], test_votes=votes.test_votes[:, order]
        )
        rows.append(fit(Fit.from_record({"settings": settings}), shuffled)[0]["row"])
    ranges = pd.DataFrame(rows)[["test_risk", "bound"]].agg(["min", "max"])
    spans = [f"{name} {low:.4f} to {high:.4f}" for name, (low, high) in ranges.items()]
    return f"{algorithm} on {task}, over {count} orders of the voters: {', '.join(spans)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="results/paper")
    parser.add_argument("published", type=Path, nargs="?", help="the authors' results, by cell")
    parser.add_argument(
        "--orders", type=int, default=0, help="refit the cells that depend on rounding this often"
    )
    arguments = parser.parse_args()
    results, ours = Results.read(arguments.folder), pd.read_csv(arguments.folder / "results.csv")
    found = [*printed_checks(results), optimum_check(ours.query("grid == 'table1_exact'"))]
    if arguments.published:
        published = pd.read_csv(arguments.published)
        for grid, check in (VALID, checks), (AS_PUBLISHED, as_published_checks):
            refitted = refit_mincq(results, published, grid)
            found += check(pd.concat([ours[ours["grid"] == grid], refitted]), published)
    for cell in ROUNDING if arguments.orders > 0 else ():
        print("    ", over_orders(results, *cell, arguments.orders))
    passed = []
    for name, value, least, most in found:
        passed.append(least <= value <= most)
        print(f"{'ok  ' if passed[-1] else 'FAIL'} {name}: {value:.3g} ({least:g} to {most:g})")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
