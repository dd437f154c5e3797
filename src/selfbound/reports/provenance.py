"""What every report says about its run: whether it is whole, its settings, versions and timings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from selfbound.experiments.results import repeats
from selfbound.experiments.results.folder import Results
from selfbound.files import write_text
from selfbound.rendering.names import MARKS, flatten, footnotes
from selfbound.rendering.page import Section, render_page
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
    # The page says its caveats once, at its head.
    sections = [
        replace(
            section, blocks=[annotated(b) if isinstance(b, Table) else b for b in section.blocks]
        )
        for section in sections
    ]
    page = render_page(
        f"{title} (partial)" if results.partial else title,
        summary,
        sections,
        notices=caveats(results) if notices is None else notices,
        settings=_distinct_values(_shown_settings(record["settings"]) for record in records),
        versions=_distinct_values(record["versions"] | record["machine"] for record in records),
        timings=_timings(results.table),
    )
    write_text(path, page)


def write_tables(results: Results, sections: Sequence[Section], folder: Path) -> None:
    """Write the tables of a page as files too, each with the run's `caveats`."""
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table):
            write_table(results, block, folder)


def write_table(results: Results, table: Table, folder: Path, *suffixes: str) -> None:
    annotated(table, results).write(folder, *suffixes)


def annotated(table: Table, results: Results | None = None) -> Table:
    """With the run's `caveats`, and the meaning of each mark that its notes do not explain."""
    texts = [*table.groups, *table.columns, *(str(cell) for row in table.rows for cell in row)]
    explained = {note[:1] for note in table.notes}
    marks = [note for note in footnotes(texts) if note[0] not in explained]
    # That a bound is unverified must reach the CSV file too.
    unverified = [note for note in marks if note == MARKS["‡"]]
    said = dict.fromkeys([*(caveats(results) if results else []), *table.caveats, *unverified])
    notes = [*table.notes, *(note for note in marks if note not in unverified)]
    return replace(table, caveats=list(said), notes=notes)


def caveats(results: Results) -> list[str]:
    """Sentences on how this run departs from its experiment file, and on what it assumes."""
    sentences = []
    if results.partial:
        left_out = "; ".join(
            _some(kind, names) for kind, names in results.left_out.items() if names
        )
        sentences.append(f"Partial run: means cover only what was run. Left out: {left_out}.")
    if results.changes:
        sentences.append(f"Settings changed for this run: {' '.join(results.changes)}")
    selections = (repeats.selected_keys(record) for record in results.records)
    for chosen in dict.fromkeys(
        " and ".join(f"{key} among {repeats.listed(values)}" for key, values in each.items())
        for each in filter(None, selections)
    ):
        sentences.append(
            f"Selected by the lowest bound, with δ shared by the candidates: {chosen}."
        )
    stated = {(r["row"].get("voters"), r["row"].get("assumption")): None for r in results.records}
    return sentences + [
        f"The certificates of the voters {name} rest on this, which nothing here checks: {text}"
        for name, text in stated
        if name and text
    ]


def grid_rows(results: Results, *grids: str) -> pd.DataFrame:
    """A sweep has no grids, and so none of these rows."""
    table = results.table
    return table[table["grid"].isin(grids)] if "grid" in table else table[:0]


def _some(kind: str, names: list[str]) -> str:
    if kind != "jobs" or len(names) == 1:
        return ", ".join(names)
    return f"{len(names):,} jobs of a sweep that was stopped, such as {names[0]}"


def _shown_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With a data set's name in place of its description, and options under their owner."""
    shown = dict(settings)
    if isinstance(dataset := shown.get("dataset"), Mapping):
        shown["dataset"] = dataset.get("name")
    for group in "voters", "algorithm":
        if isinstance(shown.get(group), Mapping):
            options = dict(shown.pop(group))
            shown[group] = options.pop("name", None)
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
