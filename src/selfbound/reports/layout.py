"""The layout of Table 1 for any fits: a test risk and a bound in each cell of rows and columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.repeats import owner
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering.tables import Cell, Table
from selfbound.reports.averages import Spread, mean_cell, over_repeats, over_tasks
from selfbound.reports.fits import Fits, input_notes, known_key, unmarked
from selfbound.reports.provenance import annotated

PAIRS_CAPTION = (
    "One method against another, with a point for each task. Above the diagonal, the method along "
    "the bottom is the better."
)

_PAIR = {"test_risk": "risk", "bound": "bound"}
_HEADINGS = {"dataset": "Task", "algorithm": "Method"}
_EMPHASIS = "{}, bold: lowest test risk; italic: lowest bound; underlined: second lowest."
_MINCQ = (
    "† MinCq follows the published protocol and gives no certificates: it takes KL = 0, for which "
    "no proof is known, and on the large tasks it uses a class-balanced sample of 400 rows. "
    "The library's mincq pays the true KL on all rows."
)


def risks_and_bounds(
    results: Results,
    rows: pd.DataFrame,
    name: str,
    title: str,
    notes: Sequence[str] = (),
    options: ReportOptions | None = None,
) -> Table:
    """``rows`` are any rows of ``results.table``."""
    options = options or ReportOptions()
    fits = Fits.of(results, rows, [*options.rows, *options.columns])
    down, across = _sides(fits, results, options)
    spread, digits = Spread.of(options), options.digits or 3
    cells = spread.added_to(_cells(fits, down, across, _partial("Mean", results)))
    repeated = cells[~cells["over_tasks"] & (cells["count"] > 1)]
    counts = cells.loc[~cells["over_tasks"], "count"].astype(int).unique()
    # Where the cells are means of different numbers of fits, each says of how many.
    pairs = {
        (cell["down_place"], cell["across_place"]): _pair(cell, spread, digits, len(counts) > 1)
        for cell in cells.to_dict("records")
    }
    lines, heads = (
        cells.sort_values(place).drop_duplicates(place) for place in ("down_place", "across_place")
    )
    body = []
    for line in lines.to_dict("records"):
        found = (pairs.get((line["down_place"], place)) for place in heads["across_place"])
        numbers = [cell for pair in found for cell in pair or [Cell(None)] * 2]
        body.append([*(line[key] for key in down), *numbers])
    deltas = (fits.table if len(fits.table) else results.table)["delta"].unique()
    title = f"{options.title or title}, δ = {', '.join(f'{delta:g}' for delta in deltas)}"
    if len(repeated):
        units = " or ".join(repeated["unit"].unique())
        title += f"; mean ± {spread} over {counts[0] if len(counts) == 1 else 'the'} {units}"
    table = Table(
        name,
        _partial(title, results),
        [*(_HEADINGS.get(key, key) for key in down), *[*_PAIR.values()] * len(heads)],
        body,
        groups=[*[""] * len(down), *(head for head in heads["across"] for _ in _PAIR)],
        notes=[
            *_legend(cells, across, len(counts) > 1),
            *_on_note(fits),
            *_why_uncertified(fits, results),
            *input_notes(fits),
            *notes,
        ],
    )
    return annotated(table, results)


def _sides(fits: Fits, results: Results, options: ReportOptions) -> tuple[list[str], list[str]]:
    """Each key goes where it is asked for. Otherwise the algorithm's go across, the rest down."""
    asked = [[known_key(key, results) for key in side] for side in (options.rows, options.columns)]
    down, across = ([key for key in side if key in fits.texts] for side in asked)
    methods = down if "algorithm" in down else across
    tasks = across if "dataset" in across else down
    # With one of the two moved, the other takes the side that it left empty.
    if methods is down and not across and "dataset" not in down:
        tasks = across
    elif tasks is across and not down and "algorithm" not in across:
        methods = down
    for side, whose in (tasks, "dataset"), (down, "shared"), (methods, "algorithm"):
        for key in fits.keys(whose):
            if key not in down + across:
                side.insert(0 if key == whose else len(side), key)
    return down, across


def _cells(fits: Fits, down: list[str], across: list[str], mean: str) -> pd.DataFrame:
    """A row for each cell: the texts of its keys, its numbers, and its place in the table."""
    keys = [*down, *across]
    table = fits.table.drop(columns=keys, errors="ignore").join(fits.texts)
    for side, own in ("down", down), ("across", across):
        table[side] = fits.labels(own)
        ordered = fits.in_order(own).labels(own)
        table[f"{side}_place"] = pd.Series(pd.factorize(ordered)[0], ordered.index)
    by = [*keys, "down", "across", "down_place", "across_place"]
    cells = over_repeats(table, by, list(_PAIR)).reset_index().assign(over_tasks=False)
    side, own = ("down", down) if "dataset" in down else ("across", across)
    tasks = [key for key in fits.keys("dataset") if key in own]
    kept = [key for key in own if key not in tasks]
    table["task"] = fits.labels(tasks)
    table[side] = (f"{mean}, " + fits.labels(kept)).str.removesuffix(", ")
    table[f"{side}_place"] = len(table) + table.groupby(side)[f"{side}_place"].transform("min")
    table[tasks] = [mean if key == "dataset" else "" for key in tasks]
    if len(table) and (not kept or table.groupby(side)["task"].nunique().max() > 1):
        means = over_tasks(table, by, list(_PAIR)).reset_index().assign(over_tasks=True)
        # A method that lacks one of its line's tasks gets no mean.
        lacking = means.pop("tasks") < means[side].map(table.groupby(side)["task"].nunique())
        means.loc[lacking, [*_PAIR, *(f"{metric}_sd" for metric in _PAIR), "count"]] = float("nan")
        cells = pd.concat([cells, means], ignore_index=True)
    rivals = [cells[key] for key in [*fits.keys("dataset", "shared"), "over_tasks"]]
    contested = cells["bound"].groupby(rivals).transform("size") > 1
    places = cells[list(_PAIR)].round(12).groupby(rivals).rank(method="dense")
    return cells.join(places[contested].add_suffix("_place"))


def _pair(cell: dict[Any, Any], spread: Spread, digits: int, counted: bool) -> list[Cell]:
    """The risk and the bound, emphasised together. Ties share a place."""
    risk, bound = cell["test_risk_place"], cell["bound_place"]
    emphasis = {"bold": risk == 1, "italic": bound == 1, "underline": bound == 2}
    pair = []
    for metric in _PAIR:
        made = mean_cell(cell[metric], cell[f"{metric}_width"], digits, spread.heading)
        if made.missing:
            pair.append(made)
            continue
        if (made.more or counted) and metric == "bound" and pd.notna(cell["count"]):
            count = int(cell["count"])
            text = f"{made} ({count})" if counted else made.text
            made = replace(made, text=text, more={**made.more, "repeats": count})
        pair.append(replace(made, **emphasis))
    return pair


def _legend(cells: pd.DataFrame, across: list[str], counted: bool) -> list[str]:
    plain = "algorithm" in across and {owner(key) for key in across} == {"algorithm"}
    scope = "In each row" if plain else "Among the methods on one task and setting"
    sentences = [_EMPHASIS.format(scope)] * bool(cells["test_risk_place"].notna().any())
    sentences.append("A bound of 1 or more is vacuous.")
    sentences += ["Mean is the mean over the tasks."] * bool(cells["over_tasks"].any())
    sentences += ["In brackets: the number of repeats."] * counted
    return [" ".join(sentences)]


def _on_note(fits: Fits) -> list[str]:
    named = fits.texts["algorithm"].str.contains(" on ").any()
    return ["A on B: the bound is that of A, for the weights that B learned."] * bool(named)


def _why_uncertified(fits: Fits, results: Results) -> list[str]:
    """Why each † is there."""
    notes: list[str] = []
    affected: dict[str, dict[str, None]] = defaultdict(dict)
    daggered = ~fits.table["certified"] & ~fits.table["own_bound"].astype(bool)
    for index, protocol in fits.table.loc[daggered, "protocol"].items():
        if results.records[index]["settings"]["algorithm"].get("published_bound"):
            notes = [_MINCQ]
        elif pd.notna(protocol):
            for reason in protocol.split("; "):
                affected[reason][unmarked(fits.texts.at[index, "algorithm"])] = None
    notes += [f"† No certificate for {', '.join(names)}: {why}." for why, names in affected.items()]
    return notes


def _partial(text: str, results: Results) -> str:
    return f"{text} (partial)" if results.partial else text
