"""Our means beside the published ones, and what a run shows of each gap's cause."""

import numpy as np
import pandas as pd

from selfbound.rendering.tables import Cell, Table
from selfbound.reports.followups.means import KEYS, NOTEBOOKS, THESIS
from selfbound.reports.followups.table import mean_and_sd

VERDICTS = SHOWN, SUSPECTED, UNEXPLAINED = "shown", "suspected", "unexplained"
AUTHORS = {NOTEBOOKS: "Zantedeschi et al.", THESIS: "Viallard's thesis"}
_PUBLISHED_RUNS = 10
_LEAST_GAP = 0.002


def differs(rows: pd.DataFrame) -> pd.Series:
    """Whether ``ours`` and ``mean`` lie more than three standard errors and 0.002 apart."""
    # A few seeds say little about their own spread, so it is taken as at least the published one.
    spread = rows[["std", "our_std"]].max(axis="columns")
    error = np.sqrt(rows["std"] ** 2 / _PUBLISHED_RUNS + spread**2 / rows["seeds"])
    return (rows["ours"] - rows["mean"]).abs() > np.maximum(3 * error, _LEAST_GAP)


def compare(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Each published mean on data that we ran, with ours and, where they differ, a verdict."""
    # Where both ran, the stumps with the published thresholds are the closer.
    plain = ours[ours["switches"] == ""].sort_values("grid", key=lambda grid: grid == "stumps")
    rows = published[published["dataset"].isin(plain["dataset"])]
    rows = rows.merge(plain.drop_duplicates(KEYS).drop(columns="switches"), "left", KEYS)
    runs = switched(ours, published)
    found = [
        _verdict(rows.loc[[index]], runs.merge(rows.loc[[index], KEYS])) if apart else {}
        for index, apart in differs(rows).items()
    ]
    columns = ["verdict", "switches", "switched", "switched_std", "switched_seeds"]
    blank = {"verdict": "", "switches": ""}
    return rows.join(pd.DataFrame([blank | each for each in found], rows.index, columns))


def switched(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Our runs with switches beside the published means, those with the fewest switches first."""
    runs = ours[ours["switches"] != ""].merge(published, on=KEYS)
    runs = runs.sort_values("switches", key=lambda names: names.str.count(","), kind="stable")
    return runs.assign(agrees=~differs(runs))


def _verdict(plain: pd.DataFrame, runs: pd.DataFrame) -> dict[str, object]:
    if runs.empty:
        return {"verdict": UNEXPLAINED}
    # Fewer seeds widen the tolerance. That alone must not show a cause.
    still_apart = [
        differs(plain.assign(seeds=plain["seeds"].clip(upper=seeds))).item()
        for seeds in runs["seeds"]
    ]
    gaps = (runs["ours"] - runs["mean"]).abs()
    closer = gaps < (plain["ours"] - plain["mean"]).abs().item()
    showing = runs["agrees"] & closer & np.array(still_apart)
    run = runs.loc[showing.idxmax() if showing.any() else gaps.idxmin()]
    return {
        "verdict": SHOWN if showing.any() else SUSPECTED if closer.any() else UNEXPLAINED,
        "switches": run["switches"],
        "switched": run["ours"],
        "switched_std": run["our_std"],
        "switched_seeds": run["seeds"],
    }


def summary(rows: pd.DataFrame, runs: pd.DataFrame) -> str:
    compared, counts = rows.dropna(subset="ours"), rows["verdict"].value_counts()
    shown, suspected, unexplained = (counts.get(verdict, 0) for verdict in VERDICTS)
    apart, fullest = shown + suspected + unexplained, runs.drop_duplicates(KEYS, keep="last")
    return (
        f"Of {len(compared)} published means, {len(compared) - apart} agree with ours and {apart} "
        f"differ. For {shown} of those a run shows the cause, for {suspected} it is suspected, and "
        f"for {unexplained} it is unexplained. Runs with switches cover {len(fullest)} means; "
        f"taking for each the run with the most switches, {fullest['agrees'].sum()} agree."
    )


def causes_table(rows: pd.DataFrame) -> Table:
    apart = rows[rows["verdict"] != ""]
    counts = pd.crosstab(apart["switches"].replace("", "none run"), apart["verdict"])
    counts = counts.reindex(columns=VERDICTS, fill_value=0)
    lines = [[name, *map(int, row)] for name, row in counts.iterrows()]
    columns = ["Switches", *map(str.capitalize, VERDICTS)]
    return Table("causes", "Differing means, by the switches that come closest", columns, lines)


def gaps_table(rows: pd.DataFrame) -> Table:
    lines = [
        [
            *(AUTHORS[row["source"]], row["task"], row["method"], row["quantity"]),
            mean_and_sd(row["mean"], row["std"]),
            mean_and_sd(row["ours"], row["our_std"]),
            mean_and_sd(row["switched"], row["switched_std"]),
            None if pd.isna(row["switched_seeds"]) else int(row["switched_seeds"]),
            row["switches"],
            Cell(row["verdict"], bold=row["verdict"] != SHOWN),
        ]
        for row in named(rows[rows["verdict"] != ""]).to_dict("records")
    ]
    columns = ["Source", "Data set", "Method", "Mean of", "Published", "Ours", "With switches"]
    columns += ["Seeds", "Switches", "Cause"]
    return Table("gaps", "The means that differ", columns, lines)


def protocol_tables(rows: pd.DataFrame) -> list[Table]:
    tables = []
    for (source, protocol), part in named(rows).groupby(["source", "protocol"], sort=False):
        lines = []
        for task, methods in part.groupby("task", sort=False):
            for method, pair in methods.groupby("method", sort=False):
                cells: dict[str, list[object]] = {"bound": ["", ""], "test error": ["", ""]}
                for row in pair.to_dict("records"):
                    ours = mean_and_sd(row["ours"], row["our_std"])
                    cells[row["quantity"]] = [
                        mean_and_sd(row["mean"], row["std"]),
                        Cell(ours.value, ours.text, bold=bool(row["verdict"])),
                    ]
                lines.append([task, method, *cells["bound"], *cells["test error"]])
        columns = ["Data set", "Method", "Published bound", "Ours", "Published test error", "Ours"]
        tables.append(Table("", f"{AUTHORS[source]}: {protocol}", columns, lines))
    return tables


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the words that tables print: ``protocol``, ``task`` and ``quantity``."""
    moons = rows["dataset"].str.startswith("moons")
    sizes = rows["dataset"].str.replace(r".*_m", "moons, m = ", regex=True)
    cuts = rows["voters"].str.replace(r"stumps_(\d+).*", r", k = \1", regex=True)
    return rows.assign(
        protocol=rows["voters"].str.replace("_", " ").mask(moons, "two moons"),
        task=rows["dataset"].mask(moons, sizes + cuts),
        quantity=np.where(rows["metric"] == "bound", "bound", "test error"),
    )
