"""Hold a run of `snakemake paper` to the known optima, and to the authors' results if given.

Run it in the folder where the workflow ran: it refits MinCq from the cached votes.
"""

import argparse
import copy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from selfbound.experiments.fitting import fit
from selfbound.experiments.notebook import votes_of
from selfbound.experiments.parsing import parse_stored
from selfbound.experiments.results import Results
from selfbound.reports.paper.tables import table1_fits

# (what is measured, its value, the least and the most that it may be)
Check = tuple[str, float, float, float]

REFITTED = "mincq at the published margin"
OPTIMA = Path(__file__).parents[1] / "tests" / "fixtures" / "optima.csv"


def optimum_check(exact: pd.DataFrame) -> Check:
    cells = pd.read_csv(OPTIMA).merge(exact, "left", ["dataset", "algorithm"])
    gaps = (cells["bound_x"] - cells["bound_y"]).to_numpy()
    return f"exact solver: gap to the {len(gaps)} optima", float(np.abs(gaps).max()), 0, 2e-6


def checks(ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    """A cell that is missing from ``ours`` is NaN, and fails every check on its bound."""
    mincq = published[(published["algorithm"] == "mincq") & published["mu"].isna()]
    published = pd.concat([published, mincq.assign(algorithm=REFITTED)])
    ours, published = (t.set_index(["algorithm", "dataset"]) for t in (ours, published))
    columns = ["bound", "test_risk", "gibbs_risk"]
    gaps = ours[columns].reindex(published.index) - published[columns]
    bound, risk, same_risk = gaps["bound"], gaps["test_risk"], gaps["test_risk"].abs() < 1e-9
    descent, small = ["seeger", "lacasse", "first_order"], list(mincq["dataset"])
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


def refit_mincq(results: Results, published: pd.DataFrame) -> pd.DataFrame:
    """MinCq on the small tasks at the authors' margin, which takes cross-validation out."""
    gibbs_risks = published[published["algorithm"] == "mincq"].set_index("dataset")["gibbs_risk"]
    rows = []
    for index, task in table1_fits(results).query("algorithm == 'mincq' and not large").iterrows():
        settings = copy.deepcopy(results.records[index]["settings"])
        settings["algorithm"]["options"]["margin"] = 1 - 2 * float(gibbs_risks[task["dataset"]])
        (record,) = fit(parse_stored(settings), votes_of(settings, results.data))
        rows.append({**record["row"], "algorithm": REFITTED})
    return pd.DataFrame(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="results/paper")
    parser.add_argument("published", type=Path, nargs="?", help="the authors' results, by cell")
    arguments = parser.parse_args()
    ours = pd.read_csv(arguments.folder / "results.csv")
    found = [optimum_check(ours.query("grid == 'table1_exact'"))]
    if arguments.published:
        published = pd.read_csv(arguments.published)
        refitted = refit_mincq(Results.read(arguments.folder), published)
        found += checks(pd.concat([ours.query("grid == 'table1'"), refitted]), published)
    passed = []
    for name, value, least, most in found:
        passed.append(least <= value <= most)
        print(f"{'ok  ' if passed[-1] else 'FAIL'} {name}: {value:.3g} ({least:g} to {most:g})")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
