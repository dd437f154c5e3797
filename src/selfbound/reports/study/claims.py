"""Verdicts on claims, each of which is a set of comparisons between algorithms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell, Table
from selfbound.reports import statistics
from selfbound.reports.averages import over_repeats
from selfbound.reports.fits import Fits

Claim = Mapping[str, Any]

_UNTESTED = "one task: not tested"


def claim_tables(
    subsets: Mapping[str, Fits], claims: Sequence[Claim], level: float, heading: str
) -> tuple[Table, Table]:
    """The verdicts, with a column for each named set of fits, and the comparisons behind them."""
    named = {name for claim in claims for name in [claim["algorithm"], *claim["against"]]}
    tests = {}
    for name, fits in subsets.items():
        table = fits.clipped().named(task=fits.keys("dataset"))
        own = table[(table["certificate"] == "own") & table["algorithm"].isin(named)]
        tests[name] = compare(over_repeats(own, ["task", "algorithm"]).reset_index(), claims, level)
    return verdicts_table(tests), evidence_table(tests, level, heading)


def compare(fits: pd.DataFrame, claims: Sequence[Claim], level: float) -> pd.DataFrame:
    """Test every comparison over the task means, with Holm's correction over all of them.

    ``fits`` has one row for each task and algorithm.
    A claim says that, in ``metric``, ``algorithm`` minus each of ``against`` lies between ``low``
    and ``high``. An end that is not given is infinite.
    """
    rows = []
    for claim in claims:
        means = fits.pivot(index="task", columns="algorithm", values=claim["metric"])
        means = means.reindex(columns=[claim["algorithm"], *claim["against"]])
        low, high = claim.get("low", -np.inf), claim.get("high", np.inf)
        for rival in claim["against"]:
            gaps = (means[claim["algorithm"]] - means[rival]).dropna()
            holds, p = statistics.locate(gaps, low, high) if len(gaps) else (False, 1.0)
            row = {"rival": rival, "gap": gaps.mean(), "holds": holds, "p": p, "tasks": len(gaps)}
            row["agreeing"] = (
                gaps.round(statistics.TIE_DECIMALS).between(low, high, "neither").sum()
            )
            rows.append({**claim, **row, "low": low, "high": high})
    tests = pd.DataFrame(rows)
    tests["p_holm"] = statistics.holm(tests["p"])
    tests["outcome"] = np.select(
        [tests["tasks"] == 0, tests["tasks"] == 1, tests["p_holm"] >= level, tests["holds"]],
        ["not run", _UNTESTED, "inconclusive", "supported"],
        "contradicted",
    )
    return tests


def verdict(outcomes: pd.Series) -> str:
    """A claim needs all of its comparisons, so the worst outcome decides."""
    found = set(outcomes)
    if found == {"supported", "inconclusive"}:
        return "partly supported"
    return min(found, key=["contradicted", "not run", _UNTESTED, "inconclusive", "supported"].index)


def verdicts_table(tests: Mapping[str, pd.DataFrame]) -> Table:
    """A column of verdicts for each set of tests."""
    verdicts = pd.DataFrame(
        {
            name: one.groupby("text", sort=False)["outcome"].agg(verdict)
            for name, one in tests.items()
        }
    )
    note = (
        "Supported: every comparison of the claim is significant in its favour. Partly supported: "
        "some are, and none is against it. Contradicted: one is significant against it."
    )
    rows = verdicts.reset_index().to_numpy().tolist()
    return Table(
        "verdicts", "Verdicts on the paper's claims", ["Claim", *tests], rows, notes=[note]
    )


def evidence_table(tests: Mapping[str, pd.DataFrame], level: float, heading: str) -> Table:
    rows = [
        [
            protocol,
            test["metric"].replace("_", " "),
            _statement(test),
            Cell(test["gap"], f"{test['gap']:+.4f}") if test["tasks"] else None,
            f"{test['agreeing']} of {test['tasks']}",
            test["p_holm"] if test["tasks"] > 1 else None,
            test["outcome"],
        ]
        for protocol, one in tests.items()
        for _, test in one.iterrows()
    ]
    columns = [
        heading,
        "Quantity",
        "Comparison",
        "Mean difference",
        "Holds on",
        "Holm's p",
        "Outcome",
    ]
    note = (
        f"Exact two-sided signed-rank tests over the task means, at level {level:g} over all "
        "comparisons of a column of verdicts. Closeness is tested against both ends of its margin. "
        "Bounds above 1 are vacuous, and count as 1."
    )
    return Table("claims", "The comparisons behind the verdicts", columns, rows, notes=[note])


def _statement(test: pd.Series) -> str:
    """Such as ``Alg.3 − Alg.1 < 0``."""
    difference = f"{method_name(test['algorithm'])} − {method_name(test['rival'])}"
    low, high = test["low"], test["high"]
    if np.isfinite([low, high]).all():
        return f"{low:g} < {difference} < {high:g}"
    return f"{difference} < {high:g}" if np.isfinite(high) else f"{difference} > {low:g}"
