"""Decide what each column holds, and which to leave out. This is preprocessing: the caller passes
only rows that will not carry the certificate."""

import re
import warnings
from collections import Counter

import numpy as np

from selfbound.errors import InputError
from selfbound.tables.cells import MISSING_WORDS, amount, is_date, loose, tidy
from selfbound.tables.grid import Grid
from selfbound.tables.labels import commonest, spelling_counts
from selfbound.tables.messages import listing
from selfbound.tables.options import MAX_CATEGORIES, ReadOptions
from selfbound.tables.schema import Column

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|index|nr|no|row)\.?|unnamed: \d+|__index_level_\d+__|\(column \d+\))"
    r"|.*[a-z]I[dD]"
)
DATE_NAME = re.compile(r"(.*[ _.-])?(date|datetime|timestamp)([ _.-].*)?", re.IGNORECASE)
SAMPLE_SIZE = 1_000
NEARLY_ALL = 0.9
MIN_ID_ROWS = 8  # fewer values may differ, or rise, by chance

_LEFT_OUT = {
    "id": "as ids or free text, which say nothing about new rows; --keep COLUMN uses one",
    "date": "as dates, since new rows will have later ones; --keep COLUMN uses one",
    "empty": "as empty",
}


def choose_columns(grid: Grid, names: list[str], options: ReadOptions) -> list[Column]:
    as_text = {grid.find(name, "given to --text") for name in options.text}
    kept = {grid.find(name, "given to --keep") for name in options.keep} | as_text
    columns = []
    left_out: dict[str, list[str]] = {reason: [] for reason in _LEFT_OUT}
    for name in names:
        column, reason = _describe(grid, name, options, name in as_text)
        if reason and name not in kept:
            left_out[reason].append(name)
        elif len(column.categories) > MAX_CATEGORIES:
            raise InputError(
                f"column {name!r} has more than {MAX_CATEGORIES:,} different texts, which is the "
                "limit. Leave it out with --ignore."
            )
        else:
            columns.append(column)
    for reason, dropped in left_out.items():
        if dropped:
            warnings.warn(f"left out {listing(dropped, 10)} {_LEFT_OUT[reason]}.", stacklevel=2)
    if not columns:
        raise InputError("no column is left to learn from, beside the target.")
    return columns


def _describe(grid: Grid, name: str, options: ReadOptions, as_text: bool) -> tuple[Column, str]:
    """The column, and the reason for leaving it out, if there is one."""
    cells, codes = grid.distinct(name)
    absent = {"", *map(loose, options.missing)}
    folded = [loose(cell) for cell in cells]
    present = np.array([cell not in absent and cell not in MISSING_WORDS for cell in folded])
    filled = codes[present[codes]]
    sample = [tidy(cells[code]) for code in filled[:: max(len(filled) // SAMPLE_SIZE, 1)]]
    all_differ = len(filled) >= MIN_ID_ROWS and present.sum() > NEARLY_ALL * len(filled)

    if sample and not as_text:
        parsed = {cell: amount(cell, "point") or amount(cell, "comma") for cell in set(sample)}
        amounts = [found for cell in sample if (found := parsed[cell])]
        units = Counter(unit for _, unit in amounts)
        unit, n_numbers = units.most_common(1)[0] if units else ("", 0)
        if n_numbers >= NEARLY_ALL * len(sample):
            values = np.array([value for value, _ in amounts])
            return Column(name, "number", unit), _number_reason(name, values, all_differ)
        if sum(map(is_date, sample)) >= NEARLY_ALL * len(sample):
            return Column(name, "date"), "date"
        if 2 * n_numbers > len(sample):
            others = (cell for cell, found in parsed.items() if not found or found[1] != unit)
            warnings.warn(
                f"column {name!r} is read as text, because beside numbers it holds "
                f"{listing(sorted(others))}. If that means no value, pass it to --missing.",
                stacklevel=2,
            )

    variants = spelling_counts(grid, [name], fold=options.spellings != "keep")
    categories = [
        commonest(found) for key, found in variants.items() if key.casefold() not in absent
    ]
    if any(len(set(map(tidy, found))) > 1 for found in variants.values()):
        warnings.warn(
            f"in column {name!r}, values that differ only in letter case or in how a number is "
            "written count as one; --spellings keep tells them apart.",
            stacklevel=2,
        )
    empty = not sample and len(set(folded)) < 2
    return Column(name, "text", categories=sorted(categories)), (
        "empty" if empty else "id" if all_differ else ""
    )


def _number_reason(name: str, values: np.ndarray, all_differ: bool) -> str:
    # Spreadsheets write dates as day counts: these are the years 1954 to 2118.
    if DATE_NAME.fullmatch(name) and ((values > 20_000) & (values < 80_000)).all():
        return "date"
    # In a file sorted by class, a running number would give the label away.
    running = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
    whole = (values == values.round()).all()
    return "id" if all_differ and whole and (running or ID_NAME.fullmatch(name)) else ""
