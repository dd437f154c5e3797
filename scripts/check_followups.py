"""Hold runs of the follow-ups to their targets, and set them beside the published results.

Run it in the folder where the workflow ran: it reads the cached votes.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.files import write_text
from selfbound.reports.followups import comparison, ladder
from selfbound.reports.followups.means import KEYS, NOTEBOOKS, means
from selfbound.reports.provenance import grid_rows

# (what is measured, its value, the most that it may be); NaN is a missing result, and fails.
Check = tuple[str, float, float]

MARKER = "<!-- scripts/check_followups.py writes the rest of this page. -->\n"
LADDER = {"dirichlet_margin": 0.175, "dirichlet_draw": 0.125, "holdout": 0.094}
MOST_NOT_SHOWN = 28  # a third of the means that differ


def checks(results: Results, ours: pd.DataFrame, published: pd.DataFrame) -> list[Check]:
    fits = ladder.ladder_fits(results)
    whole = fits[fits.groupby("certifier")["task"].transform("nunique") == 16]
    rungs = ladder.rungs(whole).reindex(list(LADDER))
    found = []
    for method, most in LADDER.items():
        found.append((f"ladder, {method}: certificate", rungs.loc[method, "bound"], most))
        found.append((f"ladder, {method}: test risk", rungs.loc[method, "test_risk"], 0.063))
    moons = grid_rows(results, "moons").query("n_voters >= 16")
    for method in "dirichlet", "dirichlet_mc", "binomial":
        worst = moons.loc[moons["algorithm"] == method, "test_risk"].max()
        found.append((f"two moons, {method}: worst test error from 16 stumps on", worst, 0.01))
    held = published[published["source"] == NOTEBOOKS].query(
        "metric == 'bound' "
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


def write_page(page: Path, ours: pd.DataFrame, published: pd.DataFrame) -> None:
    opening, marker, _ = page.read_text("utf-8").partition(MARKER)
    if not marker:
        sys.exit(f"{page} lacks the line {MARKER}")
    rows = comparison.compare(ours, published)
    parts = [
        opening + MARKER,
        comparison.summary(rows, comparison.switched(ours, published)) + "\n",
        comparison.causes_table(rows).markdown(),
        comparison.gaps_table(rows).markdown(),
        "## Every mean\n\nOurs, with no switch on, is bold where it differs.\n",
        *(table.markdown() for table in comparison.protocol_tables(rows)),
    ]
    write_text(page, "\n".join(parts))
    compared = ours.merge(published[KEYS], on=KEYS).round(6)
    write_text(page.with_suffix(".csv"), compared.to_csv(index=False, lineterminator="\n"))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", type=Path, nargs="+", help="results/followups, results/followups_as_published"
    )
    parser.add_argument("published", type=Path, help="the published means, a row for each")
    parser.add_argument(
        "--page", type=Path, help="rewrite docs/appendix/followups.md, and the means beside it"
    )
    arguments = parser.parse_args(argv)
    runs, published = list(map(Results.read, arguments.folders)), pd.read_csv(arguments.published)
    published["voters"] = published["voters"].replace(
        {"stumps": "stumps_10_per_feature", "trees": "two_forests_100_trees_each"}
    )
    each = list(map(means, runs))
    ours = pd.concat(each, ignore_index=True)
    if (ours["switches"] != "").all() and not ours.empty:
        sys.exit("A cause needs the means without switches too: add results/followups.")
    if arguments.page:
        write_page(arguments.page, ours, published)
    found = []
    for results, own in zip(runs, each, strict=True):
        if (own["switches"] == "").any() or own.empty:
            found += checks(results, own, published)
    if (ours["switches"] != "").any():
        rows = comparison.compare(ours, published)
        print(comparison.summary(rows, comparison.switched(ours, published)))
        open_gaps = rows["verdict"].isin([comparison.SUSPECTED, comparison.UNEXPLAINED]).sum()
        found.append(("differing means whose cause is not shown", open_gaps, MOST_NOT_SHOWN))
    passed = []
    for name, value, most in found:
        passed.append(value <= most)
        print(f"{'ok  ' if passed[-1] else 'FAIL'} {name}: {value:.4g} (at most {most:.4g})")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
