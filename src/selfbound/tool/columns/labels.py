"""Columns of labels: one spelling for each class, and a refusal of what is not classes."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.limits import MAX_CLASSES
from selfbound.errors import InputError
from selfbound.tool.files.cells import MISSING_WORDS, amount, canonical, code, loose, tidy
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing, report_dropped
from selfbound.tool.files.options import ReadOptions

# More different numbers than these are taken for measurements, unless they number the classes.
MAX_WHOLE_NUMBERS, MAX_FRACTIONS = 30, 10
_NO_LABEL = MISSING_WORDS - {"none"} | {
    *("missing", "pending", "tbd", "unknown", "unlabeled", "unlabelled", "no label", "-99", "-999"),
    *("-9999", "not available", "not applicable", "not known", "not recorded", "not tested"),
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def is_integer(label: str) -> bool:
    return _INTEGER.fullmatch(canonical(label, fold=True)) is not None


def has_label(
    grid: Grid, target: str, missing: Sequence[str], *, required: bool = False
) -> np.ndarray:
    """For each row, whether its cell is neither empty nor one of ``missing``."""
    cells, codes = grid.distinct(target)
    absent = {canonical(text, fold=True) for text in ("", *missing)}
    labelled = np.array([canonical(cell, fold=True) not in absent for cell in cells])[codes]
    if required and not labelled.any():
        raise InputError(f"the target column {target!r} is empty.")
    return np.asarray(labelled)


def labelled_rows(grid: Grid, target: str, missing: Sequence[str]) -> Grid:
    labelled = has_label(grid, target, missing, required=True)
    report_dropped(grid.lines[~labelled], f"with no label in {target!r}")
    return grid.keeping(labelled)


def check_classes(grid: Grid, target: str, options: ReadOptions) -> None:
    """Refuse a target that does not hold classes, unless the user or the file says that it does."""
    cells, codes = grid.distinct(target)
    classes = sorted({canonical(cell, fold=options.spellings != "keep") for cell in cells[:10_000]})
    stated = target in grid.nominal or any(grid.match(name) == target for name in options.text)
    if not stated and (doubtful := no_labels(cells[:10_000])):
        n_rows = np.bincount(codes)[[tidy(cell) in doubtful for cell in cells]].sum()
        raise InputError(
            f"the target {target!r} has {listing(doubtful)} in {n_rows:,} of {len(codes):,} rows. "
            f"If that means no label, pass --missing {doubtful[0]!r}. If it is a class, pass "
            f"--text {target!r}."
        )
    amounts = [amount(label, "point") or amount(label, "comma") for label in classes]
    numbers = [found[0] for found in amounts if found]
    whole = all(map(float.is_integer, numbers))
    many = len(numbers) > max(MAX_WHOLE_NUMBERS if whole else MAX_FRACTIONS, len(classes) / 2)
    described = f"the target {target!r} has {len(cells):,} different values ({listing(classes)})"
    if many and not (stated or (whole and _numbers_classes(numbers, grid, target))):
        raise InputError(
            f"{described} and looks continuous, but selfbound predicts classes. Group the values "
            "into classes; if each is a class already, pass the target to --text too."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{described}. The limit is {MAX_CLASSES:,} classes.")
    if len(classes) > max(len(grid.lines) / 2, MAX_FRACTIONS) and not stated:
        raise InputError(
            f"{described} in {len(grid.lines):,} rows, so it looks like an id. If each is a "
            "class, pass the target to --text too."
        )
    _report_lone(grid, target)


def _numbers_classes(numbers: list[float], grid: Grid, target: str) -> bool:
    """A measurement thins out towards its ends, and its counts vary at least as chance has it."""
    counts = np.array([own.total() for own in spelling_counts(grid, [target], fold=True).values()])
    counted_off = min(numbers) in (0, 1) and np.ptp(numbers) < 1.05 * len(numbers)
    too_even = counts.var() < counts.mean() / 4
    return bool(np.quantile(counts, 0.1) >= 3 and (counted_off or too_even))


def no_labels(labels: Iterable[str]) -> list[str]:
    """Those that stand for a missing label. Python writes None, whereas none is a word."""
    labels = list(map(tidy, labels))
    words = _NO_LABEL - {"-", "–"} if "+" in labels else _NO_LABEL
    return [label for label in labels if canonical(label, fold=True) in words or label == "None"]


def require_classes(y: np.ndarray) -> None:
    """Refuse labels in memory, such as "NA", that stand for no label."""
    if doubtful := no_labels(map(str, pd.unique(y))):
        raise InputError(
            f"y holds {listing(doubtful)}, which usually means that a row has no label. As a class "
            "it would make the certificate too low for the rows that have one. Drop those rows; "
            "if it is a class, give it another name. The command line has --missing and --text."
        )


def _report_lone(grid: Grid, target: str) -> None:
    cells, codes = grid.distinct(target)
    variants = spelling_counts(grid, [target], fold=True)
    lone = [next(iter(found)) for found in variants.values() if found.total() == 1]
    if lone and len(lone) < len(variants) / 2:
        line = grid.lines[codes == cells.index(lone[0])][0]
        warnings.warn(
            f"in {target!r}, {listing(lone)} counts as a class but occurs only once (line {line}). "
            "If it is a typing error, mend it, or pass it to --missing.",
            stacklevel=2,
        )


def spelling_counts(grid: Grid, names: Sequence[str], *, fold: bool) -> dict[str, Counter[str]]:
    """For each canonical value in these columns, how often it is written in each way."""
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        cells, codes = grid.distinct(name)
        for cell, count in zip(cells, np.bincount(codes).tolist(), strict=True):
            variants[canonical(cell, fold=fold)][cell] += count
    return variants


def commonest(counts: Counter[str]) -> str:
    return tidy(counts.most_common(1)[0][0])


def label_spellings(grid: Grid, names: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The commonest spelling of each label in these columns."""
    return settled_spellings(
        spelling_counts(grid, names, fold=options.spellings != "keep"), options
    )


def settled_spellings(variants: dict[str, Counter[str]], options: ReadOptions) -> dict[str, str]:
    """Merged classes lower the error, so spellings that may be two classes are asked about."""
    if len(variants) > MAX_CLASSES:
        raise InputError(f"the table has more than {MAX_CLASSES:,} labels, which is the limit.")
    groups = [
        sorted(found, key=tidy, reverse=True) for found in variants.values() if len(found) > 1
    ]
    for cells in groups if options.spellings is None else ():
        tidied = set(map(tidy, cells))
        by_case = len(set(map(loose, tidied))) < len(tidied)
        if by_case or len({code(cell, fold=True) for cell in cells}) > 1:
            raise InputError(
                f"the labels {listing(cells)} differ only in "
                f"{'letter case' if by_case else 'how a number is written'}. Pass --spellings "
                "merge if they are one class, or --spellings keep if they are not."
            )
    report_merged(groups, "label")
    return {key: commonest(found) for key, found in variants.items()}


def report_merged(groups: list[list[str]], what: str) -> None:
    if groups:
        warnings.warn(
            f"these spellings count as one {what}: "
            + "; ".join(map(listing, groups[:5]))
            + (f"; and {len(groups) - 5} more." if len(groups) > 5 else "."),
            stacklevel=2,
        )


def label_of(keys: list[str], spellings: dict[str, str]) -> list[Any]:
    """Canonical labels as ``spellings`` has them, or as integers if all are, to sort as numbers."""
    if all(_INTEGER.fullmatch(key) for key in {*keys, *spellings}):
        return list(map(int, keys))
    return [spellings.get(key, key) for key in keys]


def label_column(grid: Grid, name: str, spellings: dict[str, str], *, fold: bool) -> np.ndarray:
    cells, codes = grid.distinct(name)
    labels = label_of([canonical(cell, fold=fold) for cell in cells], spellings)
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)[codes]


def same_label(text: str, labels: Sequence[Any]) -> Any:
    """The label that ``text`` is a spelling of, or None."""
    for fold, quotes in ((False, ""), (True, ""), (True, "'\"")):
        for label in labels:
            if canonical(str(label).strip(quotes), fold=fold) == canonical(text, fold=fold):
                return label
    return None


def tie_order(labels: Iterable[Any]) -> list[Any]:
    """Numbers by value, then text without regard to case.

    Two labels compare alike whatever else the table holds, so no row can change who wins a tie.
    """

    def rank(label: Any) -> tuple[float, str, str]:
        key = canonical(str(label), fold=True)
        number, unit = amount(key, "point") or (0.0, "none")
        return np.inf if unit else number, key, str(label)

    return sorted(labels, key=rank)
