"""Cheap signs that rows come in units: subjects, runs of a series, or clumps of near-copies.

A sign only proposes units. Whether they do harm is measured in ``dependence``.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtr

from selfbound.tool.guards.numeric import MOST_ROWS, N_FOLDS, Column, Points

FEWEST_VALUES = 10
MANY_VALUES = 30  # with fewer, a column's own effect on the label is taken for a real category's
_MOST_COLUMNS, _MOST_PAIRS = 200, 1000
_SUFFIX = re.compile(r"([\W_])[^\W_]*$")

_FEWEST_IN_CLASS, _QUERIES, _STRETCHES, _RUNS = 20, 600, 30, 20
# (reach as a share of the class, least excess): for a few rows of each subject, and for many.
_REACHES = ((0.01, 0.15), (0.08, 0.25))
# A table of categories is often a list of combinations, in which neighbours differ least.
_REACH_OF_CATEGORIES = ((0.01, 0.35),)

_NEIGHBOURS, _ANCHORS, _FEWEST_CLUMPS = 40, 12, 15


@dataclass(frozen=True)
class Repeats:
    """A column whose repeated values may be subjects."""

    column: Column
    strength: float  # 0 if only its counts are too even for chance
    by_prefix: bool = False
    in_outcome_alone: bool = False  # neither the other columns nor the counts show anything


def repeating_columns(
    columns: list[Column], points: Points, outcomes: list[np.ndarray]
) -> list[Repeats]:
    """Those in which equal values mark rows that are alike, and the next value does not.

    That tells an id from a measurement, whose next value is nearly as alike. Rows are compared in
    their other columns and in each of ``outcomes``. The strongest sign comes first.
    """
    n_rows, rng = len(outcomes[0]), np.random.default_rng(0)
    # Enough to hold hundreds of pairs, even if each subject has two rows.
    rows = rng.permutation(n_rows)[: max(5000, int(40 * np.sqrt(n_rows)))]
    if len(columns) > _MOST_COLUMNS:
        columns = [column for column in columns if column.is_whole]
        columns = [
            column
            for j, column in enumerate(columns)
            if column.kind == "text" or min(j, len(columns) - j) <= _MOST_COLUMNS // 2
        ]
    located, found = None, []
    for column in columns:
        prefixes = prefixes_of(column)
        if (pairs := _pairs((prefixes or column).values[rows], rng)) is None:
            continue
        located = points.of(rows).astype(np.float32) if located is None else located
        own, same, following = pairs
        axes = points.axes_without(column)
        near, far = ((located[own] - located[other]) ** 2 @ axes for other in (same, following))
        gains = [np.sign(far - near)]
        for outcome in (outcome[rows] for outcome in outcomes):
            agrees = outcome[own] == outcome[[same, following]]
            gains.append(1.0 * agrees[0] - agrees[1])
        strength = sum(map(_clear_mean, gains))
        shows = _clear_mean(gains[0]) or (
            column.is_whole and _is_too_even((prefixes or column).values)
        )
        if strength or shows:
            found.append(Repeats(prefixes or column, strength, prefixes is not None, not shows))
    return sorted(found, key=lambda repeats: -repeats.strength - 0.3 * repeats.column.is_whole)


def prefixes_of(column: Column) -> Column | None:
    """For ids that all differ, such as S07_1 and S07_2: what stands before the last separator."""
    if column.texts is None or not column.names_rows or np.isnan(column.values).any():
        return None
    texts = column.texts[column.values.astype(int)]
    for part in (texts[: int(40 * np.sqrt(len(texts)))], texts):
        codes, found = pd.factorize(np.array([_SUFFIX.sub("", str(text)) for text in part], object))
        if not 1 < len(found) < len(part):
            return None
    return Column(column.name, codes.astype(float), "text")


def _pairs(values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...] | None:
    """Positions of some rows; for each, of a row with the same value, and of one with the next."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(values == values)]
    starts = np.flatnonzero(np.append(True, values[order[1:]] != values[order[:-1]]))
    counts = np.diff(starts, append=len(order))
    usable = (counts > 1) & (counts <= len(values) / 5)
    commonest = 0.5 if usable.sum() >= MANY_VALUES else 0.2  # the most rows that one value may have
    if usable.sum() < FEWEST_VALUES or counts.max() > commonest * len(values):
        return None
    value = np.repeat(np.arange(len(starts)), counts)
    place = np.arange(len(order)) - starts[value]
    at = np.flatnonzero(usable[value] & (place % 2 == 0) & (place + 1 < counts[value]))
    at = at[:: len(at) // _MOST_PAIRS + 1]
    following = np.where(value[at] + 1 < len(starts), value[at] + 1, value[at] - 1)
    return order[at], order[at + 1], order[starts[following] + rng.integers(counts[following])]


def _clear_mean(gains: np.ndarray) -> float:
    mean = float(gains.mean())
    return mean if mean > max(0.05, 3.5 * np.sqrt(np.mean(gains**2) / len(gains))) else 0.0


def _is_too_even(values: np.ndarray) -> bool:
    for part in (values[:5000], values):  # Most columns are too uneven already at the start.
        counts = pd.Series(part).value_counts(sort=False).to_numpy()
        if counts.var() > counts.mean() * (2 if len(part) < len(values) else 1):
            return False
    spread = counts.var() * len(counts) / counts.mean()
    return bool(counts.mean() > 1.9 and chdtr(len(counts) - 1, spread) < 1e-6)


@dataclass(frozen=True)
class Runs:
    """A sample of the rows, cut into periods of a date, or else into runs within each class."""

    rows: np.ndarray
    units: np.ndarray
    folds: np.ndarray
    clock: Column | None


def series(
    features: list[Column], others: list[Column], points: Points, classes: np.ndarray
) -> Iterator[Runs]:
    """One for each order of the rows that is by date, or in which neighbours are alike."""
    dates = [column for column in (*others, *features) if column.kind == "date"]
    ends = features if len(features) <= _MOST_COLUMNS else features[:20] + features[-20:]
    counters = [column for column in (*others, *ends) if _is_counter(column)]
    tried: list[np.ndarray] = []
    for clock in (*dates[:2], None, *counters[:2]):
        order = clock.values.argsort(kind="stable") if clock else np.arange(len(classes))
        if len(order) > MOST_ROWS:  # in stretches, which keep neighbours together
            starts = np.linspace(0, len(order) - MOST_ROWS // _STRETCHES, _STRETCHES).astype(int)
            order = order[np.unique(starts[:, None] + np.arange(MOST_ROWS // _STRETCHES))]
        if any(np.array_equal(order, earlier) for earlier in tried):
            continue
        if clock in dates:
            period = np.arange(len(order)) * _RUNS // len(order)
            yield Runs(order, period, period * N_FOLDS // _RUNS, clock)
            continue
        tried.append(order)
        rows = order[np.argsort(classes[order], kind="stable")]
        own = classes[rows]
        keys = _sort_keys(points.columns, rows, own)
        # Sorting by a measurement makes distant rows differ, but does not tie neighbours.
        is_sorted = any(key not in (*dates, *counters) for key in keys[:1])
        reaches = _REACHES[:1] if is_sorted else _REACHES
        if all(len(pd.unique(c.values[rows])) < FEWEST_VALUES for c in points.numbers):
            reaches = _REACH_OF_CATEGORIES
        if _stand_close(points.of(rows)[:, points.axes_without(*keys)], own, reaches):
            place = np.arange(len(own)) - np.searchsorted(own, own)
            run = place * _RUNS // np.bincount(own)[own]
            folds = run % N_FOLDS if is_sorted else run * N_FOLDS // _RUNS
            yield Runs(rows, own * _RUNS + run, folds, clock)


def _is_counter(column: Column) -> bool:
    """Numbers that advance in equal steps, or seconds since 1970: they may tell the time."""
    head = column.values[:200].astype(float)
    if column.kind != "number" or len(pd.unique(head)) < 0.5 * len(head):
        return False
    if any(1e9 * unit < head.min() and head.max() < 2.2e9 * unit for unit in (1, 1e3)):
        return True
    sample = column.values[:: len(column.values) // 20_000 + 1]
    if not column.is_whole and len(sample) < len(column.values):
        return False
    steps = np.diff(np.unique(column.values).astype(float))
    if len(steps) < 0.5 * len(column.values):
        return False
    return bool(np.mean(np.abs(steps - steps[len(steps) // 2]) < 0.01 * steps) > 0.8)


def _sort_keys(columns: list[Column], rows: np.ndarray, classes: np.ndarray) -> list[Column]:
    """The columns by which the rows of each class are sorted, the leading one first."""
    steps = np.array([np.diff(column.values[rows].astype(float)) for column in columns])
    tied, keys = np.diff(classes) == 0, list[Column]()
    while len(columns) and tied.sum() >= _FEWEST_IN_CLASS:
        up, down = (steps[:, tied] > 0).sum(axis=1), (steps[:, tied] < 0).sum(axis=1)
        changes = np.where(np.minimum(up, down) <= 0.01 * (up + down), up + down, 0)
        if not changes.any():
            break
        key = int(np.where(changes > 0, changes, np.inf).argmin())
        keys.append(columns[key])
        tied &= steps[key] == 0
    return keys


def _stand_close(located: np.ndarray, classes: np.ndarray, reaches: tuple) -> bool:
    """Whether rows stand near their nearest neighbours in the class, far beyond chance."""
    rng, found = np.random.default_rng(0), []
    for code in np.flatnonzero(np.bincount(classes) >= _FEWEST_IN_CLASS):
        size = int(np.sum(classes == code))
        places = rng.permutation(size)  # so that ties fall anywhere
        own, asked = located[classes == code][places], -(-_QUERIES * size // len(classes))
        queries = rng.permutation(size)[:asked]
        distances = (own**2).sum(axis=1) - 2 * own[queries] @ own.T
        distances[np.arange(len(queries)), queries] = np.inf
        at = places[queries]
        found.append((at, np.abs(places[distances.round(9).argmin(axis=1)] - at), 0 * at + size))
    if not found:
        return False
    at, apart, sizes = np.hstack(found)
    for share, least in reaches:
        reach = np.maximum(3, (share * sizes).astype(int))
        chance = (np.minimum(at, reach) + np.minimum(sizes - 1 - at, reach)) / (sizes - 1)
        noise = np.sqrt(np.sum(chance * (1 - chance))) / len(chance)
        if np.mean((apart <= reach) - chance) > max(least, 5 * noise):
            return True
    return False


@dataclass(frozen=True)
class Clumps:
    """A sample of the rows, their clumps, and the classes that consist mostly of clumps."""

    rows: np.ndarray
    units: np.ndarray
    classes: list[int]


def clumps(points: Points, classes: np.ndarray) -> Clumps | None:
    """Near-copies, found by a jump in the distance from one neighbour to the next.

    Under a smooth density in D dimensions, j·ln(dⱼ₊₁/dⱼ) is exponential with mean 1/D for every
    j. So a jump is measured against the row's other steps, whatever D and the scale are.
    """
    from sklearn.neighbors import NearestNeighbors

    rng = np.random.default_rng(0)
    rows = _neighbourhoods(points, len(classes), rng)
    located = _dithered(points, rows, rng)
    if located.shape[1] < 2 or len(rows) < 2 * _FEWEST_CLUMPS:
        return None
    k = min(_NEIGHBOURS, len(rows) // 4)
    distances, nearest = (
        NearestNeighbors(n_neighbors=k + 1, algorithm="brute").fit(located).kneighbors()
    )
    j = np.arange(1, k + 1)
    steps = j * np.diff(np.log(distances + 1e-7), axis=1)
    usual = np.sort(steps, axis=1)[:, :-1].mean(axis=1, keepdims=True) + 1e-9
    # By chance, the largest of these exceeds t with probability about exp(−t).
    jumps = steps / usual - np.log(j * (j + 1))
    for least_jump, least_share in ((3, 0.25), (8, 0.1)):
        size = np.where(jumps.max(axis=1) > least_jump, jumps.argmax(axis=1) + 1, 0)
        row, rank = np.nonzero(np.arange(k) < size[:, None])
        links = sparse.csr_array((np.ones(len(row)), (row, nearest[row, rank])), (len(rows),) * 2)
        units = connected_components(links.multiply(links.T), directed=False)[1]
        clumped, own = np.bincount(units)[units] > 1, classes[rows]
        mostly = [
            int(code)
            for code in np.unique(own[clumped])
            if clumped[own == code].mean() > 0.6
            and len(np.unique(units[clumped & (own == code)])) >= FEWEST_VALUES
        ]
        if mostly or (
            clumped.mean() > least_share and len(np.unique(units[clumped])) >= _FEWEST_CLUMPS
        ):
            return Clumps(rows, units, mostly)
    return None


def _neighbourhoods(points: Points, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """The rows around a few random ones: a random sample would part the near-copies."""
    if n_rows <= MOST_ROWS or not points.numbers:
        return np.arange(min(n_rows, MOST_ROWS))
    few = Points(points.numbers, width=16)
    anchors = few.linear(rng.integers(n_rows, size=_ANCHORS))
    distances = np.empty((_ANCHORS, n_rows), np.float32)
    for block in np.array_split(np.arange(n_rows), n_rows // 20_000 + 1):
        own = few.linear(block)
        distances[:, block] = (own**2).sum(axis=1) - 2 * anchors @ own.T
    size = MOST_ROWS // _ANCHORS
    return np.unique([np.argpartition(own, size)[:size].copy() for own in distances])


def _dithered(points: Points, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The measurements, each spread over its step of rounding, so that no grid shows as jumps."""
    located, kept = points.of(rows)[:, : len(points.numbers)], []
    for values in located.T:
        if len(distinct := np.unique(values)) >= FEWEST_VALUES:
            kept.append(values + np.median(np.diff(distinct)) * rng.random(len(values)))
    return np.array(kept).reshape(-1, len(rows)).T


def interpolated_class(points: Points, classes: np.ndarray) -> int | None:
    """A class in which, unlike another, many rows lie exactly between two, as after SMOTE."""
    sizes = np.bincount(classes)
    if len(points.numbers) < 3:
        return None
    codes = [code for code in np.argsort(-sizes)[:10] if sizes[code] >= _FEWEST_IN_CLASS]
    shares = [_share_in_line(points, np.flatnonzero(classes == code)) for code in codes]
    return (
        int(codes[np.argmax(shares)]) if codes and min(shares) < 0.02 < 0.15 < max(shares) else None
    )


def _share_in_line(points: Points, rows: np.ndarray) -> float:
    located = points.linear(rows[-20_000:])  # new rows are added at the end
    asked = located[:: len(located) // 60 + 1]
    distances = (located**2).sum(axis=1) - 2 * asked @ located.T
    offsets = located[np.argpartition(distances, 12, axis=1)[:, :12]] - asked[:, None]
    # Whole numbers line up by chance, and so do rows that differ in a column or two.
    fractional = ~np.array([column.take(rows[::-1]).is_whole for column in points.numbers])
    offsets *= (np.count_nonzero(offsets[:, :, fractional], axis=2) >= 3)[:, :, None]
    offsets /= np.abs(offsets).max(axis=1, keepdims=True) + 1e-300  # no axis may outweigh the rest
    offsets /= np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-300
    cosines = np.triu(offsets @ offsets.transpose(0, 2, 1), 1)
    in_line = np.flatnonzero(cosines.min(axis=(1, 2)) < -1 + 1e-5)
    # Columns that are computed from each other give lines too, but along the same few axes.
    axes = offsets[in_line, cosines.min(axis=2).argmin(axis=1)[in_line]][:, fractional] != 0
    return float(np.sum(axes.mean(axis=1) > 0.75) / len(asked)) if len(in_line) else 0.0
