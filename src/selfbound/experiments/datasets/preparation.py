"""From a source's rows to a task: choose the classes, split, encode and scale."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from selfbound.core.limits import MAX_CLASSES
from selfbound.errors import InputError
from selfbound.experiments.datasets.rows import Rows, check_size
from selfbound.experiments.datasets.task import ABSTAIN, Task, class_codes

PAPER_SEED = 42
BY_ROWS = ("official", "fixed", "training_file")  # the splits that take `train_rows`

Settings = Mapping[str, Any]
Split = tuple[np.ndarray, np.ndarray]


def prepare(rows: Rows, dataset: Settings, seed: int) -> Task:
    are_votes = dataset["categories"] == "votes"
    names, class_of_word = _assign_classes(rows, dataset["classes"], are_votes)
    classes = class_of_word[rows.labels]
    train, test = _SPLITS[dataset["split"]["kind"]](classes, dataset["split"], seed)
    if len(train) < 2 or not len(test):
        raise InputError(
            f"The split leaves {len(train)} training and {len(test)} test rows. "
            "Give more rows, or change dataset.split."
        )
    everything = (
        _as_votes(rows, class_of_word, len(names))
        if are_votes
        else _encode(rows, dataset["categories"])
    )
    features = everything[np.concatenate([train, test])].astype(np.float32, copy=False)
    offset, spread = _SCALES[dataset["scale"]](everything, features[: len(train)])
    features -= np.float32(offset)
    features /= np.where(spread > 0, spread, 1).astype(np.float32)
    labels = class_codes(len(names))[classes]
    return Task(features[: len(train)], labels[train], features[len(train) :], labels[test], names)


def check_split(split: Settings) -> None:
    choose(split, "kind", _SPLITS, "dataset.split")
    if split["kind"] in BY_ROWS:
        if split.get("train_rows") is None:
            raise InputError("An official split needs dataset.split.train_rows, a number of rows.")
    elif not 0 < ((share := split.get("test_share")) or 0) < 1:
        raise InputError(f"dataset.split.test_share is {share!r}; give a number between 0 and 1.")


def choose(settings: Settings, key: str, options: Mapping[str, Any], group: str = "dataset") -> Any:
    if settings.get(key) not in list(options):
        raise InputError(
            f"{group}.{key} is {settings.get(key)!r}; use one of {', '.join(options)}."
        )
    return options[settings[key]]


def _assign_classes(
    rows: Rows, groups: list[Any] | None, are_votes: bool
) -> tuple[tuple[str, ...], np.ndarray]:
    """The classes' names, and each word's class: −1 for one that the task leaves out."""
    labels = np.flatnonzero(rows.words != "") if are_votes else np.unique(rows.labels)
    present = {str(rows.words[code]): code for code in labels}
    listed = [np.ravel(group).astype(str).tolist() for group in groups or present]
    if not 2 <= len(listed) <= MAX_CLASSES:
        raise InputError(
            f"A task needs 2 to {MAX_CLASSES} classes, and this one has {len(listed)}. "
            "Check the target column and dataset.classes."
        )
    classes = np.full(len(rows.words), -1)
    for position, group in enumerate(listed):
        for label in group:
            if label not in present or classes[present[label]] >= 0:
                raise InputError(
                    f"dataset.classes names {label!r}, which no row has or which comes twice. "
                    f"The labels are {', '.join(list(present)[:30])}."
                )
            classes[present[label]] = position
    return tuple("/".join(group) for group in listed), classes


def _as_votes(rows: Rows, class_of_word: np.ndarray, n_classes: int) -> np.ndarray:
    """Each voter's label in the task's own codes."""
    if stray := [str(word) for word in rows.words[class_of_word < 0] if word]:
        raise InputError(
            f"The file of votes holds {stray[0]!r}, which dataset.classes leaves out. List it, or "
            "correct the cell."
        )
    return np.append(class_codes(n_classes), ABSTAIN)[class_of_word][rows.categories]


def _shuffled(classes: np.ndarray, split: Settings, seed: int) -> Split:
    order = np.random.RandomState(PAPER_SEED).permutation(len(classes))
    test, train = np.split(order, [int(split["test_share"] * len(order))])
    return _reshuffled(train[classes[train] >= 0], test[classes[test] >= 0], seed)


def _official(classes: np.ndarray, split: Settings, seed: int) -> Split:
    return _reshuffled(*_fixed(classes, split, seed), seed)


def _training_file(classes: np.ndarray, split: Settings, seed: int) -> Split:
    """The official training rows serve as the test rows too."""
    train, _ = _fixed(classes, split, seed)
    return train, train


def _fixed(classes: np.ndarray, split: Settings, seed: int) -> Split:
    """The official split, whatever the seed."""
    boundary, kept = split["train_rows"], np.flatnonzero(classes >= 0)
    return kept[kept < boundary], kept[kept >= boundary]


def _reshuffled(train: np.ndarray, test: np.ndarray, seed: int) -> Split:
    """Seed 0 keeps the split; other seeds pool its rows and deal them into the same sizes."""
    if seed == 0:
        return train, test
    # RandomState, because NumPy promises that its stream never changes.
    pooled = np.random.RandomState(_stream(seed)).permutation(np.concatenate([train, test]))
    return pooled[: len(train)], pooled[len(train) :]


def _stratified(classes: np.ndarray, split: Settings, seed: int) -> Split:
    """Each class gives the same share of its rows to the test set; both sets end up shuffled."""
    kept = np.random.RandomState(_stream(seed)).permutation(np.flatnonzero(classes >= 0))
    in_test = np.zeros(len(kept), dtype=bool)
    for position in range(classes.max() + 1):
        members = np.flatnonzero(classes[kept] == position)
        in_test[members[: round(split["test_share"] * len(members))]] = True
    # Taking each class's first rows leaves the front of the rest unbalanced, so shuffle again.
    reorder = np.random.RandomState(_stream(seed, 1)).permutation
    return reorder(kept[~in_test]), reorder(kept[in_test])


def _stream(*entropy: int) -> np.ndarray:
    """Seeds of the splits' own, so that trees seeded 0, 1, 2, … share no draws with them."""
    return np.random.SeedSequence([PAPER_SEED, *entropy]).generate_state(4)


def _encode(rows: Rows, coding: Any) -> np.ndarray:
    """Numeric columns, a flag for each that has gaps, then the categorical columns."""
    blocks = [rows.numbers]
    if rows.numbers.dtype.kind == "f" and (gaps := np.isnan(rows.numbers)).any():
        # A constant, since a mean or a median would carry the certifying rows into the voters.
        blocks = [np.where(gaps, np.float32(0), rows.numbers), gaps[:, gaps.any(axis=0)]]
    if isinstance(coding, Mapping):
        values = np.array([coding.get(word, np.nan) for word in rows.words], dtype=np.float32)
        blocks.append(values[rows.categories])
        if np.isnan(blocks[-1]).any():
            raise InputError("dataset.categories must give a number for every category.")
    else:
        code = _CODINGS[coding]
        for column in rows.categories.T:
            blocks.append(code(column))
            check_size(len(column), sum(block.shape[1] for block in blocks))
    encoded = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
    if not encoded.shape[1]:
        raise InputError("The data has no feature besides its label. Add a column.")
    return encoded


def _one_hot(column: np.ndarray) -> np.ndarray:
    values = np.unique(column)
    check_size(len(column), len(values))
    return column[:, None] == values


def _first_seen(column: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(column, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse, None].astype(np.float32)


_SPLITS = {
    "shuffled": _shuffled,
    "official": _official,
    "stratified": _stratified,
    "fixed": _fixed,
    "training_file": _training_file,
}
_CODINGS = {"one_hot": _one_hot, "first_seen": _first_seen}
# Each gives an offset and a spread, from all rows of the source and the training rows.
_SCALES: dict[str, Callable[[np.ndarray, np.ndarray], tuple[Any, Any]]] = {
    "none": lambda everything, train: (0, 1),
    "pixels": lambda everything, train: (0, 255),
    "range": lambda everything, train: (everything.min(axis=0), np.ptp(everything, axis=0)),
    "standard": lambda everything, train: (
        train.mean(axis=0, dtype=np.float64),
        train.std(axis=0, dtype=np.float64),
    ),
}
