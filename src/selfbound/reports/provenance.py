"""What every report says about its run: whether it is whole, its settings, versions and timings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.rendering.nested import flatten
from selfbound.rendering.page import Section, write_page
from selfbound.rendering.tables import Cell, Table


def write_report(
    results: Results,
    path: Path,
    summary: str,
    sections: Sequence[Section],
    notices: Sequence[str] | None = None,
) -> None:
    """Write ``report.html`` for a run. ``notices`` head the page, and default to `caveats`."""
    title = results.experiment.get("title", f"Results in {results.name}")
    records = results.records
    write_page(
        path,
        f"{title} (partial)" if results.partial else title,
        summary,
        sections,
        notices=caveats(results) if notices is None else notices,
        settings=_distinct_values(_without_recipes(record["settings"]) for record in records),
        versions=_distinct_values(record["versions"] | record["machine"] for record in records),
        timings=_timings(results.table),
    )


def write_tables(results: Results, sections: Sequence[Section], folder: Path) -> None:
    """Write the tables of a page as files too, each with the run's `caveats`."""
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table):
            replace(block, caveats=caveats(results)).write(folder)


def caveats(results: Results) -> list[str]:
    """Sentences on how this run departs from its experiment file, and on what it assumes."""
    left_out = "; ".join(", ".join(names) for names in results.left_out.values() if names)
    sentences = []
    if results.partial:
        sentences.append(f"Partial run: means cover only what was run. Left out: {left_out}.")
    if results.changes:
        sentences.append(f"Settings changed for this run: {' '.join(results.changes)}")
    stated = {(r["row"].get("voters"), r["row"].get("assumption")): None for r in results.records}
    return sentences + [
        f"The certificates of the voters {name} rest on this, which nothing here checks: {text}"
        for name, text in stated
        if name and text
    ]


def grid_rows(results: Results, grid: str) -> pd.DataFrame:
    return results.table[results.table["grid"] == grid]


def _without_recipes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with the data set's name in place of its recipe, and options under their owner."""
    shown = dict(settings)
    if isinstance(dataset := shown.get("dataset"), Mapping):
        shown["dataset"] = dataset["name"]
    for group in "voters", "algorithm":
        if isinstance(shown.get(group), Mapping):
            options = dict(shown.pop(group))
            shown[group] = options.pop("name")
            shown[f"{group}.{shown[group]}"] = options
    return shown


def _distinct_values(records: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        for key, value in flatten(record):
            if value is not None:
                values[key][str(value)] = None
    return {key: list(values[key]) for key in sorted(values)}


def _timings(table: pd.DataFrame) -> Table:
    keys = [key for key in ("grid", "algorithm") if key in table and table[key].notna().any()]
    rows = [
        [*names, len(seconds), seconds.median(), Cell(seconds.sum(), f"{seconds.sum():.1f}")]
        for names, seconds in table.groupby(keys, sort=False, dropna=False)["seconds"]
    ]
    columns = [*map(str.capitalize, keys), "Results", "Median", "Total"]
    note = "Downloads, growing the voters and starting processes are not included."
    return Table("timings", "Seconds spent learning and certifying", columns, rows, notes=[note])
