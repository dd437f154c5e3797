"""What a panel of judges said about some items, of which few may have a true label.

The answers come one judge to a column, or one to a row. Either way they end in a sparse matrix.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from selfbound.core.certificate.wording import counted
from selfbound.core.limits import MAX_CLASSES, MAX_VOTERS
from selfbound.core.votes.labels import NO_ANSWER
from selfbound.errors import InputError
from selfbound.tool.columns.kinds import DATE_NAME, ID_NAME
from selfbound.tool.columns.labels import (
    check_classes,
    commonest,
    has_label,
    label_of,
    same_label,
    settled_spellings,
    spelling_counts,
    tie_order,
)
from selfbound.tool.columns.roles import Roles
from selfbound.tool.files.cells import amount, canonical, code, loose, tidy
from selfbound.tool.files.grid import Grid, read_grid
from selfbound.tool.files.messages import listing, naming_file, report_dropped
from selfbound.tool.files.options import ReadOptions

_WHOLE = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True, eq=False)
class Answers:
    """A row for each item, and a column for each voter."""

    voters: list[str]
    classes: list[Any]  # in the order that breaks ties
    codes: sparse.csr_array  # 1 + the position of the answer in ``classes``; no entry for none
    truth: np.ndarray  # the position of the true label, or −1 for an item without one
    all_items: Grid  # their further columns, as text
    target: str | None
    item_column: str | None = None  # where the answers came one to a row

    @property
    def labelled(self) -> np.ndarray:
        """The rows of the items that have a true label."""
        return np.flatnonzero(self.truth >= 0)

    @property
    def labels(self) -> np.ndarray:
        """The true labels of those."""
        return self._classes[self.truth[self.labelled]]

    @property
    def grid(self) -> Grid:
        """The further columns of those."""
        return self.all_items.take(self.labelled)

    @property
    def items(self) -> list[str] | None:
        """The ids, where the answers came one to a row."""
        return self.all_items.written(self.item_column) if self.item_column else None

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """The answers to a few items as labels, and None for no answer."""
        codes = self.codes[rows].toarray()
        if codes.all():
            return self._classes[codes - 1]
        return np.array([None, *self.classes], dtype=object)[codes]

    def require_no_marker(self) -> None:
        """Ask about an answer such as −1, which would count as one more class."""
        true = set(self.labels.tolist())
        for label in self.classes if set(self.classes) - {-1, 1} else ():
            if label not in true and loose(str(label)) in NO_ANSWER:
                raise InputError(
                    f"voters give {label!r}, which {self.target!r} never holds. If it means no "
                    "answer, pass it to --abstain, or to --missing if that has another text. If it "
                    "is a class, list all classes with --classes."
                )

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """The items' ``values``, with None in the place of each blank row of the file."""
        return self.all_items.spread(values)

    @property
    def _classes(self) -> np.ndarray:
        return np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)


class _Column(NamedTuple):
    """The filled cells of a column of answers."""

    name: str
    cells: list[str]  # the different ones
    which: np.ndarray  # of those, for each answer
    items: np.ndarray
    voters: np.ndarray
    lines: np.ndarray  # on which each of the ``cells`` first stands


def read_answers(
    path: str | Path,
    options: ReadOptions,
    *,
    target: str | None = None,
    long: Sequence[str] | None = None,
    truth: str | Path | None = None,
    abstain: str | None = None,
    roles: Roles | None = None,
    voters: Sequence[str] | None = None,
    classes: Sequence[Any] | None = None,
) -> Answers:
    """Read a panel's answers.

    ``long`` names the columns of item, judge and answer; items and judges are then sorted. The true
    labels are in the column ``target`` of the file ``truth``, or else of this file. With
    ``abstain``, a cell that holds that text, or nothing, is no answer. A saved vote gives its
    ``voters`` and ``classes``.
    """
    if truth is not None and target is None:
        raise InputError("--truth needs --target, which names its column of true labels.")
    own_target = [] if target is None or truth is not None else [target]
    with naming_file(path):
        grid = read_grid(path, options, [*(long or voters or ()), *own_target]).without_total()
        if own_target:
            target = grid.find(own_target[0], "given to --target")
        if long:
            items, names, columns = _one_to_a_row(
                grid, long, target if own_target else None, abstain, options, voters
            )
            key = next(iter(items.columns))
        else:
            items, key = grid, None
    if truth is not None:
        with naming_file(truth):
            items, target, key = _with_truth(items, key, truth, str(target), options)
    with naming_file(path):
        if not long:
            further = [
                *items.columns.keys() - grid.columns.keys(),
                *(roles or Roles()).found(items).names,
            ]
            names, found = _voter_columns(items, [target, key, *further], options, voters)
            items = _complete_rows(items, target, found, abstain, options)
            columns = [
                _answers_in(items, name, abstain, options, j) for j, name in enumerate(found)
            ]
        answers = _coded(items, target, names, columns, abstain, options, classes)
    return replace(answers, item_column=key if long else None)


def _voter_columns(
    grid: Grid, others: list[str | None], options: ReadOptions, saved: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """By name alone: picking voters by their votes on these rows would void the certificate."""
    if saved is not None:
        return list(saved), [grid.find(name, "a voter of the saved vote") for name in saved]
    ignored = {*others, *(grid.find(name, "given to --ignore") for name in options.ignore)}
    kept = {grid.find(name, "given to --keep") for name in options.keep}
    names = [
        n for n in grid.columns if n not in ignored and (n in kept or not _predict_added(grid, n))
    ]
    ids = [n for n in names if n not in kept and (ID_NAME.fullmatch(n) or DATE_NAME.fullmatch(n))]
    if ids:
        warnings.warn(
            f"left out {listing(ids, 10)}, named like ids or dates; --keep COLUMN lets one vote.",
            stacklevel=2,
        )
    if len(ids) == len(names):
        raise InputError("the table has no column of votes, beside the target.")
    names = [name for name in names if name not in ids]
    return names, names


def _predict_added(grid: Grid, name: str) -> bool:
    """Whether `selfbound predict` wrote the column beside its predictions."""
    if name == "seen" or (name == "answered" and "prediction" in grid.columns):
        return set(map(loose, grid.distinct(name)[0][:9])) <= {"yes", "no", ""}
    return name.startswith("probability_") and "prediction" in grid.columns


def _complete_rows(
    grid: Grid, target: str | None, voters: list[str], abstain: str | None, options: ReadOptions
) -> Grid:
    """Unless voters may abstain, a row with a gap is no item, and an error if it has a label."""
    if abstain is not None:
        return grid
    needed = (
        np.ones(len(grid.lines), bool)
        if target is None
        else has_label(grid, target, options.missing)
    )
    complete = np.ones(len(grid.lines), bool)
    for name in voters:
        complete &= has_label(grid, name, options.missing)
        if (gaps := needed & ~complete).any():
            raise InputError(
                f"line {grid.lines[gaps][0]} has no vote in column {name!r}. If voters may "
                "abstain, pass --abstain '' or the text that they then give; if not, fill the "
                "cell, or leave the column out with --ignore."
            )
    report_dropped(grid.lines[~complete], "without a label and without some votes")
    return grid.keeping(complete)


def _no_answer(abstain: str | None, options: ReadOptions) -> set[str]:
    return {canonical(text, fold=True) for text in ("", abstain or "", *options.missing)}


def _answers_in(
    grid: Grid, name: str, abstain: str | None, options: ReadOptions, voter: int = 0
) -> _Column:
    (cells, codes), markers = grid.distinct(name), _no_answer(abstain, options)
    if len(cells) > 3 * MAX_CLASSES:
        raise _no_votes(name, cells, None)
    filled = np.array([canonical(cell, fold=True) not in markers for cell in cells], dtype=bool)
    rows = np.flatnonzero(filled[codes]).astype(np.int32)
    kept, first, which = np.unique(codes[rows], return_index=True, return_inverse=True)
    voters = np.full(len(rows), voter, np.int32)
    cells = [cells[at] for at in kept]
    return _Column(name, cells, which.astype(np.uint16), rows, voters, grid.lines[rows[first]])


def _one_to_a_row(
    grid: Grid,
    long: Sequence[str],
    target: str | None,
    abstain: str | None,
    options: ReadOptions,
    saved: Sequence[str] | None,
) -> tuple[Grid, list[str], list[_Column]]:
    """A row for each item with its id first, the judges, and their answers."""
    item, judge, answer = (grid.find(name, "given to --long") for name in long)
    if len({item, judge, answer, target}) < 4:
        raise InputError("--long ITEM JUDGE ANSWER and --target must name different columns.")
    ids, item_of = _sorted_ids(grid, item, fold=False)
    names, judge_of = _sorted_ids(grid, judge, fold=options.spellings != "keep")
    if len(names) > MAX_VOTERS:
        raise InputError(
            f"column {judge!r} names more than {MAX_VOTERS:,} judges, which is the limit. "
            "The order is --long ITEM JUDGE ANSWER."
        )
    column = _answers_in(grid, answer, abstain, options)
    rows = column.items
    if saved is not None:
        places, names = _places(names, saved), list(saved)
        judge_of = places[judge_of]
        _require_known_judges(judge_of[rows] < 0, grid.take(rows), judge)
    once = _once_each(
        grid.take(rows),
        item_of[rows] * len(names) + judge_of[rows],
        column,
        judge_of[rows] >= 0,
        options,
    )
    rows = rows[once]
    column = column._replace(which=column.which[once], items=item_of[rows], voters=judge_of[rows])

    further = [name for name in grid.columns if name not in (item, judge, answer)]
    items = grid.renamed({name: name for name in (item, *further)})
    speaks = (
        np.ones(len(item_of), bool) if target is None else has_label(grid, target, options.missing)
    )
    chosen = _row_of_each(items, item_of, speaks, target, len(ids))
    # What differs from answer to answer, such as the time taken, says nothing of the item.
    steady = [n for n in further if n == target or _is_steady(grid.distinct(n)[1], chosen[item_of])]
    items = items.renamed({name: name for name in (item, *steady)}).take(chosen)
    return replace(items, skipped=()), names, [column]


def _is_steady(codes: np.ndarray, chosen: np.ndarray) -> bool:
    return bool((codes == codes[chosen]).all())


def _key(cell: str, *, fold: bool) -> str:
    """Ids of items can differ in letter case alone. A spreadsheet may write 17 as 17.0."""
    cell = tidy(cell)
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell.casefold() if fold else cell


def _sorted_ids(grid: Grid, name: str, *, fold: bool) -> tuple[list[str], np.ndarray]:
    """In the order of pandas' pivot, so that the order of the rows changes nothing."""
    cells, codes = grid.distinct(name)
    keys = [_key(cell, fold=fold) for cell in cells]
    if "" in keys:
        line = grid.lines[codes == keys.index("")][0]
        raise InputError(
            f"line {line} has nothing in column {name!r}. Fill it in, or remove the row."
        )
    spelled: dict[str, str] = {}
    for at in np.argsort(-np.bincount(codes), kind="stable").tolist():
        spelled.setdefault(keys[at], _key(cells[at], fold=False) if fold else keys[at])
    order = sorted(spelled, key=spelled.__getitem__)
    if all(len(key) < 30 and key.removeprefix("-").isdecimal() for key in order):
        order.sort(key=int)
    place = {key: at for at, key in enumerate(order)}
    return [spelled[key] for key in order], np.array([place[key] for key in keys])[codes]


def _places(ids: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each id stands among the ``known`` ones, or −1. Failing all else, 007 is 7."""
    exact = {_key(str(own), fold=False): at for at, own in enumerate(known)}
    places = np.array([exact.get(own, -1) for own in ids], dtype=int)
    if (places < 0).any():
        alike: dict[str, int] = {}
        for at in np.setdiff1d(np.arange(len(known)), places).tolist():
            key = code(str(known[at]), fold=True)
            alike[key] = -1 if key in alike else at
        for at in np.flatnonzero(places < 0).tolist():
            places[at] = alike.pop(code(ids[at], fold=True), -1)
    return places


def _require_known_judges(is_stranger: np.ndarray, grid: Grid, judge: str) -> None:
    if not is_stranger.any():
        return
    strangers = listing(map(tidy, grid.take(np.flatnonzero(is_stranger)).distinct(judge)[0]))
    fact = (
        f"judges that the saved vote does not know ({strangers}) gave {is_stranger.sum():,} of "
        f"{counted(len(is_stranger), 'answer')}"
    )
    if is_stranger.mean() > 0.05:
        raise InputError(
            f"{fact}, so its certificate does not cover this file. Certify again, with some true "
            "labels of these items."
        )
    warnings.warn(f"{fact}; they are left out.", stacklevel=2)


def _once_each(
    grid: Grid, pairs: np.ndarray, column: _Column, known: np.ndarray, options: ReadOptions
) -> np.ndarray:
    """The answers that count: one for each of the ``pairs`` of item and judge."""
    keys = [canonical(cell, fold=options.spellings != "keep") for cell in column.cells]
    said = np.unique(np.array(keys, dtype=object), return_inverse=True)[1][column.which]
    order = np.flatnonzero(known)[np.argsort(pairs[known], kind="stable")]
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    if (differing := again[said[order[again]] != said[order[again + 1]]]).size:
        first, second = grid.lines[order[differing[0] : differing[0] + 2]]
        raise InputError(
            f"on lines {first} and {second}, one judge gives one item two different answers "
            f"({counted(len(differing), 'such line')} in all). Keep one of them. The order of "
            "the columns is --long ITEM JUDGE ANSWER."
        )
    report_dropped(np.sort(grid.lines[order[again + 1]]), "repeating an answer")
    return np.delete(order, again + 1)


def _row_of_each(
    grid: Grid, item_of: np.ndarray, labelled: np.ndarray, target: str | None, n_items: int
) -> np.ndarray:
    """For each item its first row, a ``labelled`` one if it has any. All those must agree."""
    order = np.lexsort((~labelled, item_of))
    chosen = order[np.searchsorted(item_of[order], np.arange(n_items))]
    if target is not None:
        cells, codes = grid.distinct(target)
        keys = np.array([canonical(cell, fold=True) for cell in cells], dtype=object)
        said = np.unique(keys, return_inverse=True)[1][codes]
        if (rows := np.flatnonzero(labelled & (said != said[chosen[item_of]]))).size:
            raise InputError(
                f"lines {grid.lines[chosen[item_of[rows[0]]]]} and {grid.lines[rows[0]]} give one "
                f"item two different true labels in {target!r}. Keep one of them."
            )
    return chosen


def _with_truth(
    items: Grid, key: str | None, path: str | Path, target: str, options: ReadOptions
) -> tuple[Grid, str, str]:
    """The ``items`` with the columns of the file of true labels, matched on the column ``key``."""
    # How the other file is laid out says nothing of this one.
    own = ReadOptions(encoding=options.encoding, no_header=options.no_header)
    gold = read_grid(path, own, [target]).without_total()
    target = gold.find(target, "given to --target")
    gold = gold.keeping(has_label(gold, target, options.missing, required=True))
    check_classes(gold, target, options)
    rest = [name for name in gold.columns if name != target]
    if key is None:
        if len(shared := [name for name in rest if items.match(name)]) != 1:
            raise InputError(
                "this file and the answers must have just one column in common, which names the "
                f"items; they have {listing(shared) or 'none'}. Rename columns, or pass --long."
            )
        key = str(items.match(shared[0]))
    own_key = rest[0] if len(rest) == 1 else gold.find(key, "the item")
    ids, id_of = _sorted_ids(gold, own_key, fold=False)
    gold = gold.take(_row_of_each(gold, id_of, np.ones(len(id_of), bool), target, len(ids)))
    known = [_key(cell, fold=False) for cell in items.columns[key].to_pylist()]
    if len(set(known)) < len(known):
        raise InputError(
            f"in the file of answers, {key!r} repeats. If it has one answer to a row, pass --long "
            "ITEM JUDGE ANSWER."
        )
    places = _places(ids, known)
    if 2 * np.sum(places >= 0) < len(places):
        unknown = listing(np.array(ids, dtype=object)[places < 0], 3)
        raise InputError(
            f"most items in {own_key!r}, such as {unknown}, have no answers. Those that have are "
            f"called {listing(known, 3)}. Give both files the same ids."
        )
    report_dropped(np.sort(gold.lines[places < 0]), "of true labels for items without answers")
    rows = np.full(len(known), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    taken, added = pa.array(rows, mask=rows < 0), {target, *rest} - {own_key}
    if target == key:
        raise InputError(f"--target and the items' column are both called {key!r}. Rename one.")
    joined = {
        n: own.take(taken).fill_null("") for n, own in gold.columns.items() if n in added - {key}
    }
    types = {name: kind for name, kind in gold.types.items() if name in joined}
    return replace(items, columns=items.columns | joined, types=items.types | types), target, key


def _coded(
    items: Grid,
    target: str | None,
    voters: list[str],
    columns: list[_Column],
    abstain: str | None,
    options: ReadOptions,
    saved: Sequence[Any] | None,
) -> Answers:
    fold, truth = options.spellings != "keep", np.full(len(items.lines), -1)
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    if target is not None:
        labelled = has_label(items, target, options.missing, required=True)
        gold = items.renamed({target: target}).keeping(labelled)
        _check_votes(gold, target, columns, abstain, options, set(map(items.match, options.keep)))
        variants = spelling_counts(gold, [target], fold=fold)
    for column in columns:
        for cell, count in zip(column.cells, np.bincount(column.which).tolist(), strict=True):
            variants[canonical(cell, fold=fold)][cell] += count
    if saved is None:
        spellings = settled_spellings(variants, options)
        if len(spellings) < 2:
            raise InputError(f"the table has only one class, {listing(spellings.values())}.")
        labels = label_of(list(spellings), spellings)
        classes = tie_order(labels)
    else:
        spellings, classes = {key: commonest(own) for key, own in variants.items()}, list(saved)
        labels = [_saved_label(text, classes, columns) for text in spellings.values()]
    place = {label: at for at, label in enumerate(classes)}
    position = {key: place[label] for key, label in zip(spellings, labels, strict=True)}

    def positions(cells: list[str]) -> np.ndarray:
        return np.array([position[canonical(cell, fold=fold)] for cell in cells], dtype=np.int16)

    if target is not None:
        cells, which = gold.distinct(target)
        truth[labelled] = positions(cells)[which]
    entries = np.concatenate([positions(column.cells)[column.which] + 1 for column in columns])
    where = tuple(
        np.concatenate(own) for own in zip(*((c.items, c.voters) for c in columns), strict=True)
    )
    codes = sparse.csr_array((entries, where), shape=(len(truth), len(voters)))
    return Answers(voters, classes, codes, truth, items, target)


def _saved_label(text: str, classes: list[Any], columns: list[_Column]) -> Any:
    if (label := same_label(text, classes)) is not None:
        return label
    lines = (
        n for c in columns for cell, n in zip(c.cells, c.lines, strict=True) if tidy(cell) == text
    )
    place = f"line {line} has" if (line := next(lines, None)) else "the true labels hold"
    raise InputError(
        f"{place} {listing([text])}, but the vote's classes are {listing(classes, 10)}. Mend it, "
        "or pass it to --missing if it means no answer."
    )


def _check_votes(
    gold: Grid,
    target: str,
    columns: list[_Column],
    abstain: str | None,
    options: ReadOptions,
    kept: set[str | None],
) -> None:
    """Refuse a column that is not votes, and tell of answers that are no true label."""
    cells, codes = gold.distinct(target)
    keys = [canonical(cell, fold=True) for cell in cells]
    if abstain is not None and (marker := canonical(abstain, fold=True)) in keys:
        raise InputError(
            f"line {gold.lines[codes == keys.index(marker)][0]} has {abstain!r} as its true label, "
            "and an abstention is never a label. If those rows have none, pass it to --missing too."
        )
    check_classes(gold, target, options)
    classes, strangers = set(keys), set()
    for column in columns:
        foreign = [canonical(cell, fold=True) not in classes for cell in column.cells]
        own = [
            tidy(cell) for cell, is_foreign in zip(column.cells, foreign, strict=True) if is_foreign
        ]
        amounts = (amount(cell, "point") or amount(cell, "comma") for cell in own)
        scores = any(found and not found[0].is_integer() for found in amounts)
        mostly = 2 * np.bincount(column.which)[foreign].sum() > len(column.which) if own else False
        if (scores or mostly or len(own) > MAX_CLASSES) and column.name not in kept:
            raise _no_votes(column.name, own, classes)
        strangers.update(own)
    if odd := sorted(own for own in strangers if canonical(own, fold=True) not in NO_ANSWER):
        warnings.warn(
            f"voters predict {listing(odd)}, which {target!r} never holds; such "
            "votes count as wrong. If one means no answer, pass it to "
            f"{'--abstain' if abstain is None else '--missing'}.",
            stacklevel=2,
        )


def _no_votes(name: str, cells: list[str], classes: set[str] | None) -> InputError:
    against = (
        f"but the target's labels are {listing(sorted(classes))}"
        if classes
        else "and thousands more"
    )
    return InputError(
        f"column {name!r} holds {listing(cells)}, {against}. Votes must be labels, not scores or "
        "other codes. Leave the column out with --ignore, or pass it to --keep if it is a voter "
        "all the same; --abstain names a text that means no answer."
    )
