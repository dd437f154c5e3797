"""``selfbound compare``: the cells in which two folders of results differ."""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selfbound.experiments.results import repeats
from selfbound.experiments.results.folder import Results
from selfbound.rendering.escaping import visible_text

DIFFERENT = 3
_NAMES = ("dataset", "voters", "algorithm", "certificate", "seed", "draw")
_NOT_COMPARED = ("grid", "dataset_title")

Name = tuple[tuple[str, Any], ...]


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    first, second = map(Results.read, arguments.folders)
    lines, summary = differences(first, second, arguments.tolerance)
    print(visible_text("\n".join([*lines, *summary])))
    return DIFFERENT if lines else 0


def differences(first: Results, second: Results, tolerance: float) -> tuple[list[str], list[str]]:
    """A line for each cell that differs and each row without a partner, and a summary."""
    a, b = _named_rows(first, second)
    both = [name for name in a if name in b]
    columns = [
        dict.fromkeys(column for index in rows.values() for column in each.records[index]["row"])
        for each, rows in ((first, a), (second, b))
    ]
    compared = [c for c in columns[0] if c in columns[1] and _is_compared(c)]
    cells, largest = [], 0.0
    for name in both:
        rows = first.records[a[name]]["row"], second.records[b[name]]["row"]
        for column in compared:
            x, y = (row.get(column) for row in rows)
            gap = abs(x - y) if _is_number(x) and _is_number(y) else None
            largest = max(largest, gap or 0)
            if x != y if gap is None else gap > tolerance:
                by = "" if gap is None else f" ({y - x:+.3g})"
                cells.append(f"{_words(name)}: {column} {_shown(x)} -> {_shown(y)}{by}")
    alone = [
        f"{_words(name)}: only in {each.folder}"
        for each, own, other in ((first, a, b), (second, b, a))
        for name in own
        if name not in other
    ]
    summary = [
        f"Rows compared: {len(both):,}. Cells that differ by more than {tolerance:g}: "
        f"{len(cells):,}. Rows in one folder only: {len(alone):,}. The largest difference between "
        f"numbers is {largest:.3g}. Times are not compared."
    ]
    if unshared := sorted(filter(_is_compared, columns[0].keys() ^ columns[1].keys())):
        summary.append(f"Not compared, as one folder lacks the column: {', '.join(unshared)}.")
    pairs = [(first.identities[a[name]], second.identities[b[name]]) for name in both]
    if changed := sorted(
        {k for x, y in pairs for k in x.keys() | y.keys() if x.get(k) != y.get(k)}
    ):
        summary.append(f"Settings and inputs that differ in these rows: {', '.join(changed)}.")
    return [*cells, *alone], summary


def _named_rows(*folders: Results) -> Iterator[dict[Name, int]]:
    """For each folder, the index of each row under a name that its partner has too.

    A row goes by its names, and by those settings that either folder needs to tell rows apart.
    So rows meet although a release or an override has changed some other setting.
    """
    by_grid = all(any("grid" in record["row"] for record in each.records) for each in folders)
    described = [[_described(record, by_grid) for record in each.records] for each in folders]
    telling: dict[Name, set[str]] = defaultdict(set)
    for rows in described:
        first: dict[Name, repeats.Identity] = {}
        for name, settings in rows:
            known = first.setdefault(name, settings)
            telling[name] |= {k for k in {*known, *settings} if known.get(k) != settings.get(k)}
    for rows in described:
        seen: Counter[Name] = Counter()
        named = {}
        for index, (name, settings) in enumerate(rows):
            keys = [key for key in sorted(telling[name]) if key in settings]
            whole = (*name, *((key, repeats.value_of(settings, key)) for key in keys))
            whole = tuple((key, str(value)) for key, value in whole)
            seen[whole] += 1  # a grid's function may give several rows
            named[(*whole, ("row", seen[whole])) if seen[whole] > 1 else whole] = index
        yield named


def _described(record: dict[str, Any], by_grid: bool) -> tuple[Name, repeats.Identity]:
    row = record["row"] | {"draw": repeats.draw_of(record) or None}
    keys = [*["grid"] * by_grid, *_NAMES]
    name = tuple((key, str(row[key])) for key in keys if row.get(key) not in (None, "own"))
    identity = repeats.identity(record)
    return name, {key: value for key, value in identity.items() if not key.startswith("inputs.")}


def _is_compared(column: str) -> bool:
    return column not in _NOT_COMPARED and not column.endswith("seconds")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _words(name: Name) -> str:
    return " ".join(f"{key}={value}" for key, value in name)


def _shown(value: Any) -> str:
    return "(empty)" if value is None else repr(value)


def _tolerance(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number of at least 0, such as 1e-9, not {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfbound compare",
        description="List the cells in which two folders of results differ, and the rows that only "
        "one of them has. Times are not compared. The exit status is 3 if there is any.",
    )
    parser.add_argument(
        "folders", type=Path, nargs=2, metavar="FOLDER", help="of a sweep, a target or a merge"
    )
    parser.add_argument(
        "--tolerance",
        type=_tolerance,
        default=1e-9,
        metavar="GAP",
        help="the largest absolute difference at which two numbers agree (default: 1e-9)",
    )
    return parser
