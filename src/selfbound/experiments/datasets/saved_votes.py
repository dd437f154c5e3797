"""Votes that were saved with NumPy: predicted labels, or scores such as softmax outputs."""

import warnings
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.datasets.rows import MAX_CELLS, Rows, check_size

SUFFIXES = (".npy", ".npz")
_NAMES_OF_LABELS = ("y", "y_true", "label", "labels", "target", "targets", "truth")
_SHAPES = (
    "Give labels as rows × voters, or scores as rows × voters × classes; the voters may come first."
)


def read_saved_votes(path: Path, labels_path: Path | None, source: Mapping[str, Any]) -> Rows:
    """The same rows as a table of these votes would give."""
    if source["options"]:
        raise InputError(f"dataset.options are for tables, and {path} holds arrays. Delete them.")
    arrays, target = _load(path), source["target"]
    if labels_path:
        labels = _named(_load(labels_path), target, labels_path)[1]
    elif path.suffix.lower() == ".npz" and len(arrays) > 1:
        name, labels = _named(arrays, target, path)
        del arrays[name]
    else:
        raise InputError(
            f"{path} holds one array, and so no true labels. Save those too, and add "
            "dataset.labels=FILE.npy."
        )
    truth = _as_text(_one_label_a_row(labels), "The true labels")
    votes = _votes(_voters_array(arrays, source.get("array"), path), truth, path)
    if source["abstain"] is not None:
        marker = str(source["abstain"])
        if marker in truth:
            raise InputError(f"dataset.abstain is {marker!r}, which is a true label too.")
        votes = np.where(votes == marker, "", votes)
    elif "" in votes:
        raise InputError(f"{path} has empty votes. If they mean no answer, add dataset.abstain=''.")
    if "" in truth:
        raise InputError("Some true labels are empty. Leave those rows out.")
    words, codes = np.unique(np.column_stack([truth, votes]), return_inverse=True)
    if strangers := sorted(set(words.tolist()) - {"", *truth.tolist()}):
        warnings.warn(
            f"voters predict {', '.join(strangers[:5])}, which no row has as its label; such votes "
            "count as wrong. If one means no answer, give it as dataset.abstain.",
            stacklevel=2,
        )
    codes = codes.reshape(len(truth), -1).astype(np.int32)
    no_numbers = np.empty((len(truth), 0), np.uint8)
    return Rows(no_numbers, codes[:, 1:], codes[:, 0], np.array(words.tolist()))


def _load(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} must be a .npy or .npz file. Save it with numpy.save.")
    try:
        if not zipfile.is_zipfile(path):
            return {path.stem: np.load(path, mmap_mode="r")}
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 8 * MAX_CELLS:
                raise ValueError(f"it holds more than the limit of {8 * MAX_CELLS:,} bytes")
        with np.load(path) as saved:
            return {name: np.asarray(saved[name]) for name in saved.files}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it is no array of numbers or text" if _about_pickles(error) else error
        raise InputError(
            f"Cannot read {path}: {cause}. Save it again with numpy.save or numpy.savez, as "
            "numbers or with .astype(str)."
        ) from None


def _about_pickles(error: Exception) -> bool:
    return "pickle" in str(error) or "Python objects" in str(error)


def _named(arrays: dict[str, np.ndarray], target: Any, path: Path) -> tuple[str, np.ndarray]:
    """The array of true labels, under its name."""
    if target is None:
        names = [n for n in arrays if n.lower() in _NAMES_OF_LABELS or len(arrays) == 1]
    else:
        names = [name for name in arrays if name == str(target)]
    if len(names) != 1:
        raise InputError(
            f"Set dataset.target to the array of true labels in {path}, which holds "
            f"{', '.join(arrays)}; or give dataset.labels=FILE.npy."
        )
    return names[0], arrays[names[0]]


def _one_label_a_row(labels: np.ndarray) -> np.ndarray:
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        return labels.argmax(axis=1)
    if labels.ndim != 1:
        raise InputError(f"The true labels have the shape {labels.shape}. Give one for each row.")
    return labels


def _voters_array(arrays: dict[str, np.ndarray], chosen: Any, path: Path) -> list[np.ndarray]:
    """One array for all voters, or one for each."""
    if chosen is not None:
        arrays = {name: array for name, array in arrays.items() if name == str(chosen)} or arrays
    shapes = {array.shape for array in arrays.values()}
    each_a_voter = len(shapes) == 1 and all(
        array.ndim == 1 or (array.ndim == 2 and _has_fractions(array)) for array in arrays.values()
    )
    if (chosen is not None and str(chosen) not in arrays) or not (len(arrays) == 1 or each_a_voter):
        held = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"Set dataset.array to the array of votes in {path}, which holds {held}.")
    return list(arrays.values())


def _votes(arrays: list[np.ndarray], truth: np.ndarray, path: Path) -> np.ndarray:
    """Labels as text, rows × voters."""
    array, rows = arrays[0], len(truth)
    if len(arrays) > 1 or array.ndim == 1:
        array = np.stack(arrays, axis=1)
    elif array.ndim == 3 and array.shape[0] == array.shape[1] == rows:
        raise InputError(
            f"{path} has as many voters as rows, so its axes cannot be told apart. Save an array "
            "for each voter in one .npz file."
        )
    elif array.ndim in (2, 3) and array.shape[0] != rows:
        array = array.swapaxes(0, 1)
    if array.ndim not in (2, 3) or array.shape[0] != rows or not array.size:
        raise InputError(
            f"{path} has the shape {arrays[0].shape}, and there are {rows:,} true labels. {_SHAPES}"
        )
    check_size(*array.shape[:2])
    if array.ndim == 2 and _has_fractions(array):
        if not np.allclose(array.sum(axis=1, dtype=float), 1, atol=0.01):
            raise InputError(f"{path} holds fractions that do not sum to 1 in each row. {_SHAPES}")
        array = array[:, None]  # the probabilities of one model
    if array.ndim == 2:
        return _as_text(array, f"The votes in {path}")
    # A log-probability of −∞ is fine.
    if array.dtype.kind not in "biuf" or array.shape[2] < 2 or np.isnan(array).any():
        raise InputError(f"{path} must hold a number for each of two or more classes. {_SHAPES}")
    return _classes(truth, array.shape[2])[array.argmax(axis=2)]


def _classes(truth: np.ndarray, count: int) -> np.ndarray:
    """The class of each score: its position, or else the labels in scikit-learn's order."""
    labels, positions = np.unique(truth), np.arange(count).astype(str)
    if np.isin(labels, positions).all():
        return positions
    if len(labels) != count:
        raise InputError(
            f"There are scores for {count} classes, and the true labels are "
            f"{', '.join(labels[:10])}. Number the labels from 0 to {count - 1}."
        )
    numbers = all(label.removeprefix("-").isdecimal() for label in labels)
    return labels[labels.astype(np.int64).argsort()] if numbers else labels


def _has_fractions(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" and bool((array[np.isfinite(array)] % 1).any())


def _as_text(labels: np.ndarray, what: str) -> np.ndarray:
    """1, 1.0 and True are one label."""
    values, inverse = np.unique(labels, return_inverse=True)
    if values.dtype.kind in "bf":
        if not np.isfinite(values).all() or _has_fractions(values):
            raise InputError(
                f"{what} must be whole numbers or text, without NaN. Code a missing vote as a "
                "number, and give that as dataset.abstain."
            )
        values = values.astype(np.int64)
    return np.array(values.astype(str).tolist(), dtype=str)[inverse].reshape(labels.shape)
