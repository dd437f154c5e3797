"""Hold a run of `snakemake followups` to its targets, and set it beside the published results.

Run it in the folder where the workflow ran: it reads the cached votes.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from selfbound.bounds.values import TIE
from selfbound.experiments.notebook import votes_of
from selfbound.experiments.results import Results
from selfbound.files import write_text
from selfbound.rendering.tables import Table
from selfbound.reports.followups import ladder
from selfbound.reports.followups.table import mean_and_sd
from selfbound.reports.provenance import grid_rows

# (what is measured, its value, the most that it may be); NaN is a missing result, and fails.
Check = tuple[str, float, float]

NOTEBOOKS, THESIS = "zantedeschi2021_notebooks", "viallard_thesis_results"
PUBLISHED_RUNS = 10
MARKER = "<!-- scripts/check_followups.py writes the rest of this page. -->\n"
KEYS = ["source", "voters", "dataset", "method"]

LADDER = {"dirichlet_margin": 0.175, "dirichlet_draw": 0.125, "holdout": 0.094}
DATASETS = {"a1a": "adult", "svmguide1": "svmguide", "tictactoe_ordinal": "tictactoe"}
METHODS = {"tandem": "second_order", "dirichlet": "dirichlet_exact"}
MOONS_METHODS = {
    "dirichlet": "dirichlet_exact",
    "dirichlet_mc_1": "dirichlet_mc_1_draws",
    "dirichlet_mc": "dirichlet_mc_10_draws",
    "dirichlet_mc_100": "dirichlet_mc_100_draws",
}
# Our grid and voters, and the source and voters of the published rows that they stand beside.
PROTOCOLS = pd.DataFrame(
    [
        ("stumps_published", "stumps_published", NOTEBOOKS, "stumps_10_per_feature"),
        ("stumps", "stumps", NOTEBOOKS, "stumps_10_per_feature"),
        ("halves", "forest_halves", NOTEBOOKS, "two_forests_100_trees_each"),
        ("thesis", "stumps_published", THESIS, "stumps_10_per_feature"),
        ("thesis", "trees", THESIS, "forest_100_trees"),
        ("thesis", "trees_halves", THESIS, "two_forests_50_trees_each"),
        ("thesis_moons", "stumps_published", THESIS, None),
    ],
    columns=["grid", "our_voters", "source", "voters"],
)
# The gaps that each cause accounts for, as a query. `bound_gap` is our bound minus theirs.
CAUSES = {
    "tie": "source == @NOTEBOOKS and method == 'binomial' and bound_gap > 0",
    "file": "source == @NOTEBOOKS and dataset == 'svmguide'",
    "split": "source == @NOTEBOOKS and table == 'multiclass'",
    "δ²": "source == @NOTEBOOKS and dataset == 'pendigits' and metric == 'bound' and gap > 0",
    "MC": "method.str.startswith('dirichlet_mc')",
    "minimum": "bound_gap < 0 and ("
    "method == 'dirichlet_exact' and (dataset in ['mushrooms', 'adult'] or table == 'moons') "
    "or source == @THESIS and method == 'second_order' and dataset in ['mnist', 'fashion'])",
    "gradient": "voters == 'two_forests_50_trees_each' and bound_gap < 0",
    "moons": "table == 'moons' and method == 'dirichlet_exact' and 0 < bound_gap < 0.005",
}


def in_published_terms(results: Results) -> pd.DataFrame:
    """Our means over the seeds, a row for each grid and each published row that it matches."""
    fits = results.table.assign(test_half_error=_half_errors(results))
    fits = PROTOCOLS.merge(fits.rename(columns={"voters": "our_voters"}))
    fits["method"] = fits["algorithm"].replace(METHODS)
    fits["dataset"] = fits["dataset"].replace(DATASETS)
    moons = fits[fits["grid"] == "thesis_moons"]
    fits.loc[moons.index, "method"] = moons["algorithm"].map(MOONS_METHODS)
    fits.loc[moons.index, "dataset"] = moons["m"].map("moons_noise0.02_m{}".format)
    fits.loc[moons.index, "voters"] = (moons["n_voters"] // 4 - 1).map(
        "stumps_{}_per_feature".format
    )
    fits["test_error"] = fits["test_stochastic_risk"] = fits["test_risk"]
    metrics = ["bound", "test_error", "test_half_error", "test_stochastic_risk"]
    values = fits.melt(["grid", *KEYS], metrics, "metric")
    groups = values.groupby(["grid", *KEYS, "metric"], sort=False)["value"]
    return groups.agg(ours="mean", our_std="std", seeds="size").reset_index()


def _half_errors(results: Results) -> pd.Series:
    """The notebooks average the two forests' half-errors; results.csv has the merged vote's."""
    errors = {}
    for index in grid_rows(results, "halves").index:
        record = results.records[index]
        votes = votes_of(record["settings"], results.data)
        wrong = np.hsplit(votes.test_votes != votes.test_y[:, None], 2)
        halves = np.split(np.array(record["vote"]["weights"]), 2)
        errors[index] = sum(
            weights.sum() * np.mean(errs @ weights / weights.sum() >= 0.5 - TIE)
            for errs, weights in zip(wrong, halves, strict=True)
        )
    return pd.Series(errors, dtype=float)


def checks(results: Results, ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    by_task = ladder.task_means(results)
    whole = by_task.groupby("certifier").filter(lambda tasks: len(tasks) == 16)
    rungs = ladder.rungs(whole).reindex(list(LADDER))
    found = []
    for method, most in LADDER.items():
        found.append((f"ladder, {method}: certificate", rungs.loc[method, "bound"], most))
        found.append((f"ladder, {method}: test risk", rungs.loc[method, "test_risk"], 0.063))
    moons = grid_rows(results, "moons").query("n_voters >= 16")
    for method in "dirichlet", "dirichlet_mc", "binomial":
        worst = moons.loc[moons["algorithm"] == method, "test_risk"].max()
        found.append((f"two moons, {method}: worst test error from 16 stumps on", worst, 0.01))
    held = published.query(
        "source == @NOTEBOOKS and metric == 'bound' "
        "and dataset in ['haberman', 'tictactoe', 'mushrooms', 'phishing', 'adult'] "
        "and method in ['first_order', 'second_order', 'dirichlet_exact']"
    )
    if len(held) != 15:
        sys.exit(f"The published file has {len(held)} of the notebooks' 15 bounds on stumps.")
    for grid in "stumps", "stumps_published":
        for row in held.merge(ours[ours["grid"] == grid], "left").itertuples():
            most = row.mean + max(0.02, 2 * row.std)
            found.append((f"{grid}, {row.dataset}, {row.method}: bound", row.ours, most))
    return found


def compare(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Each published row on data that we have, with our closest result and the gap's causes."""
    closest = ours.drop_duplicates([*KEYS, "metric"])
    rows = published[published["dataset"].isin(ours["dataset"])].merge(closest, "left")
    rows["gap"] = rows["ours"] - rows["mean"]
    bound_gaps = rows["gap"].where(rows["metric"] == "bound")
    rows["bound_gap"] = bound_gaps.groupby([rows[key] for key in KEYS]).transform("max")
    # A few seeds say little about their own spread, so it is taken as at least the published one.
    spread = rows[["std", "our_std"]].max(axis="columns")
    error = np.sqrt(rows["std"] ** 2 / PUBLISHED_RUNS + spread**2 / rows["seeds"])
    rows["differs"] = rows["gap"].abs() > np.maximum(3 * error, 0.002)
    applies = pd.DataFrame({cause: rows.eval(query) for cause, query in CAUSES.items()})
    causes = applies.apply(lambda row: ", ".join(row.index[row]) or "unexplained", axis="columns")
    return rows.assign(cause=causes.where(rows["differs"], ""))


def comparison_tables(rows: pd.DataFrame) -> list[Table]:
    rows = rows.assign(
        published=list(map(mean_and_sd, rows["mean"], rows["std"])),
        ours=list(map(mean_and_sd, rows["ours"], rows["our_std"])),
        protocol=rows["voters"].where(rows["table"] != "moons", "two moons"),
        task=rows["dataset"].where(
            rows["table"] != "moons",
            rows["dataset"].str.replace(r".*_m", "m = ", regex=True)
            + rows["voters"].str.replace(r"stumps_(\d+).*", r", k = \1", regex=True),
        ),
        quantity=np.where(rows["metric"] == "bound", "Bound", "Test"),
    )
    tables = []
    for (source, protocol), part in rows.groupby(["source", "protocol"], sort=False):
        lines = []
        for task, methods in part.groupby("task", sort=False):
            for method, pair in methods.groupby("method", sort=False):
                shown = pair.set_index("quantity")[["published", "ours", "cause"]]
                lines.append(
                    [task, method, *shown.reindex(["Bound", "Test"], fill_value="").stack()]
                )
        author = {NOTEBOOKS: "Zantedeschi et al.", THESIS: "Viallard's thesis"}[source]
        columns = ["Data set", "Method", "Published bound", "Ours", "Gap"]
        columns += ["Published test error", "Ours", "Gap"]
        tables.append(Table("", f"{author}: {protocol.replace('_', ' ')}", columns, lines))
    return tables


def write_comparison(page: Path, rows: pd.DataFrame) -> None:
    opening, marker, _ = page.read_text("utf-8").partition(MARKER)
    if not marker:
        sys.exit(f"{page} lacks the line {MARKER}")
    compared = rows.dropna(subset="ours")
    count = (
        f"Of {len(compared)} published means, {(~compared['differs']).sum()} agree with ours and "
        f"{compared['differs'].sum()} differ, {(compared['cause'] == 'unexplained').sum()} of them "
        "with no known cause.\n"
    )
    tables = [table.markdown() for table in comparison_tables(rows)]
    write_text(page, "\n".join([opening + MARKER, count, *tables]))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="results/followups")
    parser.add_argument("published", type=Path, help="the published means, a row for each")
    parser.add_argument(
        "--page", type=Path, help="rewrite the comparison in docs/background/followups.md"
    )
    arguments = parser.parse_args(argv)
    results, published = Results.read(arguments.folder), pd.read_csv(arguments.published)
    published["voters"] = published["voters"].replace(
        {"stumps": "stumps_10_per_feature", "trees": "two_forests_100_trees_each"}
    )
    ours = in_published_terms(results)
    if arguments.page:
        write_comparison(arguments.page, compare(ours, published))
    passed = []
    for name, value, most in checks(results, ours, published):
        passed.append(value <= most)
        print(f"{'ok  ' if passed[-1] else 'FAIL'} {name}: {value:.4f} (at most {most:.4f})")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
