"""Decide what each column holds, and which to leave out. This is preprocessing, so it looks only at
the ``rows`` that will not carry the certificate."""

import re
import warnings
from collections import Counter

import numpy as np
import pyarrow as pa

from selfbound.errors import InputError
from selfbound.tool.columns.labels import commonest, spelling_counts
from selfbound.tool.columns.schema import Column
from selfbound.tool.files.cells import (
    MISSING_WORDS,
    SERIAL_DAYS,
    amount,
    is_date,
    is_number,
    loose,
    tidy,
)
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing
from selfbound.tool.files.options import MAX_CATEGORIES, ReadOptions

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|index|nr|no|row)\.?|unnamed: \d+|__index_level_\d+__|\(column \d+\))"
    r"|.*[a-z]I[dD]"
)
DATE_NAME = re.compile(r"(.*[ _.-])?(date|datetime|timestamp)([ _.-].*)?", re.IGNORECASE)
# Numbers of the right size under such a name are a spreadsheet's dates.
_DAY_WORD = re.compile(
    r"(birth|start|end|order|due)?date|.*datum|fecha|timestamp|dob|born|birth(day)?|joined|created"
)
_RECENT_DAYS = 36_526, 49_675  # the years 2000 to 2035, which few measurements stay within
_INDEX_NAME = re.compile(r"unnamed: 0(\.\d+)?|__index_level_\d+__|\(column 1\)", re.IGNORECASE)
SAMPLE_SIZE = 1_000
NEARLY_ALL = 0.9
_NEIGHBOURS = 20
MIN_ID_ROWS = 8  # fewer values may differ, or rise, by chance

_LEFT_OUT = {
    "id": "as ids or free text, which say nothing about new rows; --keep COLUMN uses one",
    "date": "as dates, since new rows will have later ones; --keep COLUMN uses one",
    "serial": "as numbers that look like a spreadsheet's dates; --keep COLUMN uses one",
    "index": "as the names or numbers of the rows; --keep COLUMN uses one",
    "empty": "as empty",
}


def choose_columns(
    grid: Grid, rows: np.ndarray, names: list[str], options: ReadOptions
) -> tuple[list[Column], dict[str, str]]:
    """The features, and the reason for leaving out each other column."""
    as_text = {grid.find(name, "given to --text") for name in options.text}
    kept = {grid.find(name, "given to --keep") for name in options.keep} | as_text
    columns = []
    left_out: dict[str, list[str]] = {reason: [] for reason in _LEFT_OUT}
    for name in names:
        column, reason = _describe(
            grid, rows, name, options, name in as_text or name in grid.nominal
        )
        reason = "index" if name in grid.row_names else reason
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
    return columns, {name: reason for reason, own in left_out.items() for name in own}


def _describe(
    grid: Grid, rows: np.ndarray, name: str, options: ReadOptions, as_text: bool
) -> tuple[Column, str]:
    """The column, and the reason for leaving it out, if there is one."""
    if not as_text and name in grid.types and pa.types.is_duration(grid.types[name]):
        return Column(name, "duration"), ""
    quick = not as_text and not any(map(is_number, options.missing))
    # The whole column is needed later anyway; the values of ``rows`` are the same either way.
    if quick and (plain := grid.plain_numbers(name)):
        values = plain.values[rows]
        if not (gaps := np.isnan(values)).all():
            return _numbers(name, "", values[~gaps])
    grid = grid.renamed({name: name}).take(rows)
    if quick and (plain := grid.plain_numbers(name)) and not (gaps := np.isnan(plain.values)).all():
        return _numbers(name, "", plain.values[~gaps])
    cells, codes = grid.distinct(name)
    absent = {"", *map(loose, options.missing)}
    folded = [loose(cell) for cell in cells]
    present = np.array([cell not in absent and cell not in MISSING_WORDS for cell in folded])
    filled = codes[present[codes]]
    sample = [tidy(cells[code]) for code in filled[:: max(len(filled) // SAMPLE_SIZE, 1)]]

    if sample and not as_text:
        parsed = {cell: amount(cell, "point") or amount(cell, "comma") for cell in set(sample)}
        amounts = [found for cell in sample if (found := parsed[cell])]
        units = Counter(unit for _, unit in amounts)
        unit, n_numbers = units.most_common(1)[0] if units else ("", 0)
        if n_numbers >= NEARLY_ALL * len(sample):
            values = np.array([value for value, _ in amounts])
            return _numbers(name, unit, values, _all_differ(int(present.sum()), len(filled)))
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
    free = is_free_text(cells, np.bincount(filled, minlength=len(cells)))
    return Column(name, "text", categories=sorted(categories)), (
        "empty" if empty else "id" if free else ""
    )


def _numbers(
    name: str, unit: str, values: np.ndarray, all_differ: bool | None = None
) -> tuple[Column, str]:
    low, high = values.min(), values.max()
    dated = not unit and SERIAL_DAYS[0] < low <= high < SERIAL_DAYS[1] and high > 20_000
    if dated and (DATE_NAME.fullmatch(name) or any(map(_DAY_WORD.fullmatch, _words(name)))):
        return Column(name, "date"), "date"
    if is_id(name, values, all_differ):
        return Column(name, "number", unit), "id"
    serial = (
        dated and len(values) >= MIN_ID_ROWS and _RECENT_DAYS[0] <= low < high <= _RECENT_DAYS[1]
    )
    return Column(name, "number", unit), "serial" if serial else ""


def is_serial(name: str, values: np.ndarray) -> bool:
    """Whether these numbers look like dates that a spreadsheet saved without their format."""
    recent = _RECENT_DAYS[0] <= values.min() and values.max() <= _RECENT_DAYS[1]
    return bool(recent) or _numbers(name, "", values)[1] == "date"


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_id(name: str, values: np.ndarray, all_differ: bool | None = None) -> bool:
    """In a table sorted by class, a running number would give the label away."""
    if len(values) < MIN_ID_ROWS or values[0] % 1 or (values != values.round()).any():
        return False
    steps, named = np.diff(values), ID_NAME.fullmatch(name)
    # Tables that were joined end to end each bring their own count.
    if _INDEX_NAME.fullmatch(name) or (named and np.mean(steps > 0) > NEARLY_ALL):
        return True
    if not (named or (steps > 0).all() or (steps < 0).all()):
        return False
    return _all_differ(len(np.unique(values)), len(values)) if all_differ is None else all_differ


def is_record_number(values: np.ndarray) -> bool:
    """Whether these are whole numbers that all differ, though many lie side by side.

    Two independent draws are equal at least half as often as they are neighbours. So k pairs of
    neighbours without one repeat have a chance of about (2/3)^k, whatever the distribution.
    """
    if len(values) <= _NEIGHBOURS or (values[:20] % 1).any() or not np.isfinite(values).all():
        return False
    steps = np.diff(np.sort(values))
    if (values % 1).any() or not steps.all():
        return False
    return bool(np.count_nonzero(steps == steps.min()) >= _NEIGHBOURS)


def is_free_text(cells: list[str], counts: np.ndarray) -> bool:
    """Whether nearly all rows differ, also once a few stock answers are set aside."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    rest = order[5:]
    if _all_differ(len(order), counts.sum()):
        return True
    if len(rest) < 20 or not _all_differ(len(rest), counts[rest].sum()):
        return False
    words = np.mean([len(cells[code].split()) for code in rest[:SAMPLE_SIZE]])
    return bool(words >= 3 or 2 * len(rest) > counts.sum())


def _all_differ(n_distinct: int, n_filled: int) -> bool:
    return bool(n_filled >= MIN_ID_ROWS and n_distinct > NEARLY_ALL * n_filled)
