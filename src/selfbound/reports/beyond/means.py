"""The fits of one grid, and their means as cells of a table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.rendering.names import method_name
from selfbound.rendering.tables import Cell
from selfbound.reports.fits import Fits, over_repeats

SPREAD = "Means over the seeds, ± their standard deviation."


def fits_of(results: Results, *grids: str) -> pd.DataFrame:
    """With columns for the ``task``, the marked name of the ``learner``, ``K`` and the ``loss``."""
    rows = results.table[results.table["grid"].isin(grids)]
    fits = Fits.of(results, rows).clipped()
    table = fits.table
    voters = [results.records[row]["settings"]["voters"] for row in table.index]
    marks = [text[len(text.rstrip("†*")) :] for text in fits.texts["algorithm"]]
    return table.assign(
        task=fits.texts["dataset"],
        learner=[
            method_name(name) + mark for name, mark in zip(table["algorithm"], marks, strict=True)
        ],
        K=[each.get("regions", 1) for each in voters],
        loss=[each.get("loss") for each in voters],
    )[table["certificate"] == "own"]


def means_of(fits: pd.DataFrame, by: Sequence[str], *metrics: str) -> dict[Any, dict[Any, Any]]:
    means = over_repeats(fits, by, metrics or ("bound", "test_risk"))
    return dict(zip(means.index, means.to_dict("records"), strict=True))


def cell(mean: dict[Any, Any] | None, metric: str, digits: int) -> Cell:
    if mean is None or pd.isna(mean[metric]):
        return Cell(None)
    value, spread = mean[metric], mean[f"{metric}_sd"]
    text = f"{value:.{digits}f}" + ("" if pd.isna(spread) else f" ± {spread:.{digits}f}")
    return Cell(value, text, more={"s.d.": spread})


def by_seed(fits: pd.DataFrame, columns: str, metric: str) -> pd.DataFrame:
    """A row for each seed that has a fit for every value in ``columns``."""
    return over_repeats(fits, ["seed", columns], [metric])[metric].unstack().dropna()


def on_seeds(holds: pd.Series) -> str:
    return f"on {holds.sum()} of {len(holds)} seeds"
