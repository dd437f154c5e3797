"""Columns of labels: one spelling for each class, and a refusal of what is not classes."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from selfbound.core.limits import MAX_CLASSES
from selfbound.errors import InputError
from selfbound.tool.files.cells import MISSING_WORDS, amount, canonical, loose, tidy
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing, report_dropped
from selfbound.tool.files.options import ReadOptions

# More different numbers than these are taken for measurements, unless --text says otherwise.
MAX_WHOLE_NUMBERS, MAX_FRACTIONS = 30, 10
_NO_LABEL = MISSING_WORDS - {"none"} | {"missing", "pending", "tbd", "unlabeled", "unlabelled"}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def is_integer(label: str) -> bool:
    return _INTEGER.fullmatch(canonical(label, fold=True)) is not None


def labelled_rows(grid: Grid, target: str, missing: Sequence[str]) -> Grid:
    cells, codes = grid.distinct(target)
    absent = {"", *map(loose, missing)}
    labelled = np.array([loose(cell) not in absent for cell in cells])[codes]
    if not labelled.any():
        raise InputError(f"the target column {target!r} is empty.")
    report_dropped(grid.lines[~labelled].tolist(), f"with no label in {target!r}")
    return grid if labelled.all() else grid.take(np.flatnonzero(labelled))


def check_classes(grid: Grid, target: str, options: ReadOptions) -> None:
    cells = grid.distinct(target)[0]
    classes = sorted({canonical(cell, fold=options.spellings != "keep") for cell in cells[:10_000]})
    amounts = [amount(label, "point") or amount(label, "comma") for label in classes]
    numbers = [found[0] for found in amounts if found]
    most = MAX_WHOLE_NUMBERS if all(map(float.is_integer, numbers)) else MAX_FRACTIONS
    stated = any(grid.match(name) == target for name in options.text)
    described = f"the target {target!r} has {len(cells):,} different values ({listing(classes)})"
    if len(numbers) > max(most, len(classes) / 2) and not stated:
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
    _report_doubtful(grid, target, classes)


def require_classes(y: np.ndarray) -> None:
    """Refuse labels in memory, such as "NA", that stand for no label."""
    if y.dtype.kind not in "UO":
        return
    if doubtful := no_labels(map(str, pd.unique(y))):
        raise InputError(
            f"y holds {listing(doubtful)}, which usually means that a row has no label. As a class "
            "it would make the certificate too low for the rows that have one. Drop those rows; "
            "if it is a class, give it another name. The command line has --missing and --text."
        )


def no_labels(labels: Iterable[str]) -> list[str]:
    """Those that stand for a missing label. Python writes None, whereas none is a word."""
    labels = list(map(tidy, labels))
    words = _NO_LABEL - {"-", "–"} if "+" in labels else _NO_LABEL
    return [label for label in labels if label.casefold() in words or label == "None"]


def _report_doubtful(grid: Grid, target: str, classes: list[str]) -> None:
    cells, codes = grid.distinct(target)
    no_value = MISSING_WORDS - ({"-"} if "+" in classes else set())
    if doubtful := [tidy(cell) for cell in cells if loose(cell) in no_value]:
        warnings.warn(
            f"in {target!r}, {listing(doubtful)} counts as a class. If it means no label, pass it "
            "to --missing.",
            stacklevel=2,
        )
    variants = spelling_counts(grid, [target], fold=True)
    lone = [next(iter(found)) for found in variants.values() if found.total() == 1]
    if lone and len(lone) < len(variants) / 2:
        line = grid.lines[codes == cells.index(lone[0])][0]
        warnings.warn(
            f"in {target!r}, {listing(lone)} counts as a class but occurs only once (line {line}). "
            "If it is a slip or a row of units, mend it, or pass it to --missing.",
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
    """The commonest spelling of each label. Spellings are never merged silently."""
    variants = spelling_counts(grid, names, fold=options.spellings != "keep")
    if len(variants) > MAX_CLASSES:
        raise InputError(f"the table has more than {MAX_CLASSES:,} labels, which is the limit.")
    _report_variants([list(found) for found in variants.values() if len(found) > 1], options)
    return {key: commonest(found) for key, found in variants.items()}


def label_column(grid: Grid, name: str, spellings: dict[str, str], *, fold: bool) -> np.ndarray:
    """Each row's label as ``spellings`` has it, or as an integer if all are, to sort as numbers."""
    cells, codes = grid.distinct(name)
    keys = [canonical(cell, fold=fold) for cell in cells]
    if all(_INTEGER.fullmatch(key) for key in {*keys, *spellings}):
        return np.array([int(key) for key in keys])[codes]
    return np.array([spellings.get(key, key) for key in keys], dtype=object)[codes]


def _report_variants(groups: list[list[str]], options: ReadOptions) -> None:
    for cells in groups:
        tidied = set(map(tidy, cells))
        if options.spellings is None and len(set(map(loose, tidied))) < len(tidied):
            raise InputError(
                f"the labels {listing(cells)} differ only in letter case. Pass --spellings merge "
                "if they are one class, or --spellings keep if they are not."
            )
    if groups:
        warnings.warn(
            "these spellings count as one label: "
            + "; ".join(map(listing, groups[:5]))
            + (f"; and {len(groups) - 5} more." if len(groups) > 5 else "."),
            stacklevel=2,
        )
