"""Decide what each column holds, and which to leave out. This is preprocessing, so it looks only at
the training rows, which do not carry the certificate."""

import re
import warnings
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from selfbound.errors import InputError
from selfbound.tool.columns.inputs import time_kind
from selfbound.tool.columns.labels import commonest
from selfbound.tool.columns.schema import Column
from selfbound.tool.columns.text import is_prose, is_shared
from selfbound.tool.files.cells import (
    MISSING_WORDS,
    SERIAL_DAYS,
    amount,
    code,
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
_NEIGHBOURS = _MANY_VALUES = 20
MIN_ID_ROWS = 8  # fewer values may differ, or rise, by chance

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_LEFT_OUT = {
    "id": "as ids or names, which say nothing about new rows",
    "record number": "as numbers that count the records, and can give the label away",
    "date": "as dates, since new rows will have later ones",
    "serial": "as numbers that look like a spreadsheet's dates",
    "index": "as the names or numbers of the rows",
    "empty": "as empty",
}


class TrainingRows(NamedTuple):
    """Their positions in order, their subjects if any, and how many rows the whole table has."""

    rows: np.ndarray
    subjects: np.ndarray | None
    n_all: int


def choose_columns(
    grid: Grid, training: TrainingRows, names: list[str], options: ReadOptions
) -> tuple[list[Column], dict[Any, str]]:
    """The features of a file, and the reason for leaving out each other column."""
    as_text = {grid.find(name, "given to --text") for name in options.text}
    kept = as_text | {grid.find(name, "given to --keep") for name in options.keep}
    columns, left_out = [], {}
    for name in names:
        column, reason = _describe(
            grid, training, name, options, name in as_text or name in grid.nominal
        )
        reason = "index" if name in grid.row_names else reason
        if name in kept and reason == "id" and column.kind == "text":
            column = Column(name, "words")  # as categories, none of its values could be kept
        if reason and name not in kept:
            left_out[name] = reason
        else:
            columns.append(column)
    report_left_out(left_out, "; --keep COLUMN uses one")
    if not columns:
        raise InputError("no column is left to learn from, beside the target.")
    return columns, left_out


def report_left_out(left_out: dict[Any, str], remedy: str = "") -> None:
    for reason, wording in _LEFT_OUT.items():
        if names := [name for name, own in left_out.items() if own == reason]:
            ending = remedy * (reason != "empty")
            warnings.warn(f"left out {listing(names, 10)} {wording}{ending}.", stacklevel=2)


def _describe(
    grid: Grid, training: TrainingRows, name: str, options: ReadOptions, as_text: bool
) -> tuple[Column, str]:
    """The column, and the reason for leaving it out, if there is one."""
    if not as_text and name in grid.types and pa.types.is_duration(grid.types[name]):
        return Column(name, "duration"), ""
    quick = not as_text and not any(map(is_number, options.missing))
    # The whole column is needed later anyway; the values of the rows are the same either way.
    mark = options.decimal or ("comma" if grid.separator == ";" else "point")
    mark = "point" if name in grid.types else mark
    if quick and len(values := _plain_values(grid, name, mark, training.rows)):
        return _numbers(name, "", values, training.n_all)
    grid = grid.renamed({name: name}).take(training.rows)
    if quick and len(values := _plain_values(grid, name, mark, slice(None))):
        return _numbers(name, "", values, training.n_all)
    cells, codes = grid.distinct(name)
    absent = {"", *map(loose, options.missing)}
    folded = [loose(cell) for cell in cells]
    present = np.array([cell not in absent and cell not in MISSING_WORDS for cell in folded])
    filled = codes[present[codes]]
    sample = [tidy(cells[at]) for at in filled[:: max(len(filled) // SAMPLE_SIZE, 1)]]

    is_measured = False
    if sample and not as_text:
        other = "comma" if mark == "point" else "point"
        parsed = {cell: amount(cell, mark) or amount(cell, other) for cell in set(sample)}
        amounts = [found for cell in sample if (found := parsed[cell])]
        units = Counter(unit for _, unit in amounts)
        unit, n_numbers = units.most_common(1)[0] if units else ("", 0)
        values = np.array([value for value, _ in amounts])
        if n_numbers >= NEARLY_ALL * len(sample):
            differ = _all_differ(int(present.sum()), len(filled))
            return _numbers(name, unit, values, training.n_all, differ)
        if sum(map(is_date, sample)) >= NEARLY_ALL * len(sample):
            return Column(name, "date"), "date"
        if 2 * n_numbers > len(sample):
            if is_record_number(values, training.n_all):
                return Column(name, "text", rare=1.0), "record number"
            is_measured = (values % 1).any() or not _all_differ(int(present.sum()), len(filled))
            others = (cell for cell, found in parsed.items() if not found or found[1] != unit)
            warnings.warn(
                f"column {name!r} is read as text, because beside numbers it holds "
                f"{listing(sorted(others))}. If that means no value, pass it to --missing.",
                stacklevel=2,
            )
    if not sample and len(set(folded)) < 2:
        return Column(name, "text"), "empty"

    variants: dict[str, Counter[str]] = defaultdict(Counter)
    keys = [code(cell, fold=options.spellings != "keep") for cell in cells]
    for key, cell, count in zip(keys, cells, np.bincount(codes).tolist(), strict=True):
        if loose(cell) not in absent:
            variants[key][tidy(cell)] += count
    place = {key: at for at, key in enumerate(variants)}
    codes = np.array([place.get(key, -1) for key in keys])[codes]
    texts = [commonest(found) for found in variants.values()]
    column, reason = _text(name, texts, codes, training, may_be_prose=name not in grid.nominal)
    if column.kind == "text" and not reason and any(len(own) > 1 for own in variants.values()):
        warnings.warn(
            f"in column {name!r}, values that differ only in letter case or in how a number is "
            "written count as one; --spellings keep tells them apart.",
            stacklevel=2,
        )
    return column, "" if is_measured else reason


def _plain_values(grid: Grid, name: str, mark: str, rows: np.ndarray | slice) -> np.ndarray:
    """The numbers in those rows; none unless all cells are bare, and 1,037 cannot be a thousand."""
    plain = grid.plain_numbers(name)
    if not plain or (plain.doubtful and not plain.n_telling and plain.mark != mark):
        return np.empty(0)
    values = plain.values[rows]
    return np.asarray(values[~np.isnan(values)])


def describe_series(name: str, values: pd.Series, training: TrainingRows) -> tuple[Column, str]:
    """As for a file, but by the cells' types. The kind "other" holds lists or the like."""
    if not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"):
        if kind := time_kind(values):
            return Column(name, kind), ""
        try:
            codes, found = pd.factorize(values)
        except TypeError:
            return Column(name, "other"), ""
        cells = pd.Series(found.tolist(), dtype=object)
        if pd.api.types.infer_dtype(cells) not in _NUMBERS:
            numbers = pd.to_numeric(cells.map(str), errors="coerce").to_numpy(float)
            words = cells[~np.isfinite(numbers)].map(str)
            is_category = isinstance(values.dtype, pd.CategoricalDtype)
            if (
                is_category
                or len(words) == len(cells)
                or not words.map(loose).isin(MISSING_WORDS).all()
                or _has_codes(cells, numbers)
            ):
                column, reason = _text(name, [*map(str, cells)], codes, training, may_be_prose=True)
                own = numbers[codes[codes >= 0]]
                if is_record_number(own[np.isfinite(own)], training.n_all):
                    return column, "record number"
                return column, "" if 2 * np.sum(numbers % 1 > 0) > len(cells) else reason
            cells = pd.Series(numbers)
        values = pd.Series(np.append(cells.to_numpy(float), np.nan)[codes])
    known = values.to_numpy(float)
    return Column(name, "number"), _id_reason(name, known[np.isfinite(known)], training.n_all)


def _has_codes(cells: pd.Series, numbers: np.ndarray) -> bool:
    """Whether two texts such as 1.1 and 1.10 would become one number."""
    fractions = np.isfinite(numbers) & (np.nan_to_num(numbers, posinf=0, neginf=0) % 1 > 0)
    texts = {tidy(str(cell)) for cell in cells[fractions]}
    return len(set(numbers[fractions])) < len(texts) <= 1_000


def _text(
    name: str, texts: list[str], codes: np.ndarray, training: TrainingRows, *, may_be_prose: bool
) -> tuple[Column, str]:
    """Categories, free text or ids. ``codes`` are positions among the ``texts``, −1 for a gap."""
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    shared = is_shared(codes, len(texts), training.subjects)
    rare = [texts[at] for at in np.flatnonzero(~shared)]
    n_rare, is_varied = int(counts[~shared].sum()), len(rare) >= _MANY_VALUES
    if may_be_prose and is_varied and 5 * n_rare >= counts.sum() and is_prose(name, rare):
        return Column(name, "words"), ""
    if shared.sum() > MAX_CATEGORIES:
        raise InputError(
            f"column {name!r} has more than {MAX_CATEGORIES:,} different texts, which is the "
            "limit. Leave it out (in the shell, with --ignore)."
        )
    categories = sorted({texts[at] for at in np.flatnonzero(shared)})
    column = Column(name, "text", categories=categories, rare=round(n_rare / len(codes), 4))
    is_id = _all_differ(len(texts), counts.sum()) or (is_varied and not categories)
    # A few stock answers, such as "unknown", do not make categories of ids.
    is_id |= (
        is_varied
        and len(categories) <= 5
        and _all_differ(len(rare), n_rare)
        and 2 * n_rare > counts.sum()
    )
    return column, "id" if is_id else ""


def _numbers(
    name: str, unit: str, values: np.ndarray, n_rows: int, all_differ: bool | None = None
) -> tuple[Column, str]:
    low, high = values.min(), values.max()
    dated = not unit and SERIAL_DAYS[0] < low <= high < SERIAL_DAYS[1] and high > 20_000
    if dated and (DATE_NAME.fullmatch(name) or any(map(_DAY_WORD.fullmatch, _words(name)))):
        return Column(name, "date"), "date"
    serial = (
        dated and len(values) >= MIN_ID_ROWS and _RECENT_DAYS[0] <= low < high <= _RECENT_DAYS[1]
    )
    reason = _id_reason(name, values, n_rows, all_differ)
    return Column(name, "number", unit), reason or ("serial" if serial else "")


def _id_reason(name: str, values: np.ndarray, n_rows: int, all_differ: bool | None = None) -> str:
    if len(values) < MIN_ID_ROWS or values[0] % 1:
        return ""
    if is_id(name, values, all_differ):
        return "id"
    return "record number" if all_differ is not False and is_record_number(values, n_rows) else ""


def is_serial(name: str, values: np.ndarray) -> bool:
    """Whether these numbers look like dates that a spreadsheet saved without their format."""
    recent = _RECENT_DAYS[0] <= values.min() and values.max() <= _RECENT_DAYS[1]
    return bool(recent) or _numbers(name, "", values, 0)[1] == "date"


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


def is_record_number(values: np.ndarray, n_rows: int = 0) -> bool:
    """Whether these are whole numbers that all differ, though they fill their range.

    Two independent draws are equal at least half as often as they are neighbours. So k pairs of
    neighbours without one repeat have a chance of about (2/3)^k, whatever the distribution. That
    also finds a count in steps, with holes, or in several runs. The ``values`` may be only some of
    ``n_rows``.
    """
    if len(values) < 16 or not np.isfinite(values).all() or (values[:20] % 1).any():
        return False
    if len(np.unique(values[:200])) < 0.8 * len(values[:200]) or (values % 1).any():
        return False
    steps = np.diff(np.sort(values))
    n_repeats = len(steps) - np.count_nonzero(steps)
    if not n_repeats and steps.sum() < n_rows:
        return True
    return bool(np.sum(steps == steps[steps > 0].min()) >= _NEIGHBOURS + 10 * n_repeats)


def _all_differ(n_distinct: int, n_filled: int) -> bool:
    return bool(n_filled >= MIN_ID_ROWS and n_distinct > NEARLY_ALL * n_filled)
