"""Labels of any type: arrays of them, their distinct values, and their codes."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.core.limits import MAX_CLASSES, require_memory
from selfbound.errors import InputError

Labels = NDArray[Any]
Codes = NDArray[np.unsignedinteger[Any]]

# Labels such as 0.5 and 1.5 exist, but more fractions than this are scores.
_MAX_FRACTIONS = 20
_WHOLE = re.compile(r"([+-]?[0-9]{1,99})(\.0*)?")
# How other programs write a missing value.
NO_LABEL = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
NO_ANSWER = NO_LABEL | {"-1", "none", "skip", "skipped", "abstain", "unknown"}


def as_labels(values: Any, name: str, ndim: int) -> Labels:
    """View ``values`` as an array of ``ndim`` axes, without copying one that already is."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries; drop those rows first.")
    if hasattr(values, "toarray"):
        remedy = "Give it as an iterator of chunks to 'tandem' or 'lacasse', or use fewer rows."
        require_memory(prod(values.shape) * values.dtype.itemsize, f"Unpacking {name}", remedy)
        values = values.toarray()
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length; make them equal.") from None
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        # NumPy would have turned a NaN or a number among strings into text.
        array = np.asarray(values, dtype=object)
    if ndim == 1 and array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != ndim:
        wanted = "one label for each row" if ndim == 1 else "the shape (rows, voters)"
        raise InputError(f"{name} must have {wanted}, but its shape is {array.shape}.")
    return array


def distinct(array: Labels, name: str) -> list[Any]:
    """The labels in ``array``, sorted. Missing values and scores are refused."""
    if array.size == 0:
        return []
    try:
        found = set(array.ravel().tolist()) if array.dtype == object else _distinct_typed(array)
    except TypeError:
        raise InputError(f"{name} must hold one label, a number or a text, in each cell.") from None
    if any(map(_is_missing, found)):
        hint = " If voters abstain there, learn or certify with abstain=''." * (name == "votes")
        raise InputError(
            f"{name} holds missing or infinite values; drop or relabel those rows.{hint}"
        )
    if len(fractions(found)) > _MAX_FRACTIONS:
        raise scores_error(name, fractions(found))
    return merge(found)


def _distinct_typed(array: Labels) -> set[Any]:
    if array.dtype.kind in "biuf":
        # Two labels are the common case, and need no sorting.
        low, high = array.min(), array.max()
        adjacent = array.dtype.kind != "f" and int(high) - int(low) <= 1
        if (
            adjacent
            or np.count_nonzero(array == low) + np.count_nonzero(array == high) >= array.size
        ):
            return {low.item(), high.item()}
    unique = np.unique(array)
    return set(unique) if array.dtype.kind in "mM" else set(unique.tolist())


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label) or label in (np.inf, -np.inf)
    except TypeError:  # pandas.NA has no truth value.
        return True


def fractions(labels: Iterable[Any]) -> set[Any]:
    return {label for label in labels if isinstance(label, float | np.floating) and label % 1}


def scores_error(name: str, examples: set[Any]) -> InputError:
    return InputError(
        f"{name} holds scores such as {min(examples):.6g} where class labels belong. "
        "Use predicted labels, not probabilities or regression values."
    )


def merge(*groups: Iterable[Any]) -> list[Any]:
    """The sorted union of groups of labels."""
    union = set().union(*groups)
    if len(union) > MAX_CLASSES:
        raise InputError(
            f"There are more than {MAX_CLASSES:,} distinct labels, which is the limit. "
            "Check that these are classes, not scores or ids."
        )
    try:
        return sorted(union)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in union}))
        raise InputError(
            f"The labels mix {kinds}. Give the votes and the true labels one type. A word for "
            "abstaining turns a column of numbers into text; read it as a gap, with na_values=."
        ) from None


def settle_classes(voted: list[Any], true: list[Any], declared: list[Any] | None) -> Labels:
    """All classes, sorted, after checking that votes and truth speak the same language."""
    seen = merge(voted, true)
    if declared is not None:
        if unknown := set(seen) - set(declared):
            raise InputError(
                f"The label {min(unknown)!r} is not among classes={declared[:10]}. "
                "List every label that a voter or y can take."
            )
        return np.array(declared)
    if stray := fractions(voted) - set(true):
        raise scores_error("votes", stray)
    if min(len(voted), len(true)) > 1 and set(voted) - set(true) and set(true) - set(voted):
        message = (
            f"The voters use the labels {voted[:10]} but y uses {true[:10]}. Code both the same "
            "way, or pass classes= if these really are all classes."
        )
        if set(voted).isdisjoint(true) or _is_recoding(voted, true):
            raise InputError(message)
        warnings.warn(message, stacklevel=2)
    return np.array(seen)


def _is_recoding(voted: list[Any], true: list[Any]) -> bool:
    """As 0 and 1 for −1 and 1, or classes counted from 1. Errors could then count as right."""
    if len(voted) != len(true):
        return False
    numbers = all(isinstance(label, int | float) for label in (*voted, *true))
    return len(true) == 2 or (numbers and len(set(np.subtract(voted, true))) == 1)


def encode(array: Labels, classes: Labels) -> Codes:
    """The position of each label in the sorted ``classes``, which must hold them all."""
    dtype = np.uint8 if len(classes) <= 256 else np.uint16
    if array.dtype == object:
        position = {label: code for code, label in enumerate(classes.tolist())}
        flat = np.fromiter(map(position.__getitem__, array.flat), dtype, array.size)
        return np.asarray(flat.reshape(array.shape))
    if len(classes) <= 2:
        return np.asarray(array != classes[0]).view(np.uint8)
    return np.asarray(np.searchsorted(classes, array), dtype)


def factorized(array: Labels) -> tuple[NDArray[np.intp], list[Any]]:
    """Each entry's position among the distinct values, which need not be sortable."""
    if array.dtype != object:
        values, codes = np.unique(array, return_inverse=True)
        return codes, list(values.tolist())
    position: dict[Any, int] = {}
    found = (position.setdefault(value, len(position)) for value in array.tolist())
    return np.fromiter(found, np.intp, len(array)), list(position)


def spelled(value: Any) -> str:
    """One text for all spellings of a value: P7 and p7, or 17, 17.0 and "017"; not 1.1 and 1.10."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    text = "" if value is None else " ".join(unicodedata.normalize("NFC", str(value)).split())
    return str(int(whole[1])) if (whole := _WHOLE.fullmatch(text)) else text.casefold()


def matching(value: Any, known: Sequence[Any]) -> int:
    """The position of an equal value in ``known``, or else of another spelling of it, or −1."""
    with suppress(ValueError):
        return known.index(value)
    text = spelled(value)
    alike = [at for at, own in enumerate(known) if spelled(own) == text or _same_number(value, own)]
    if len(alike) > 1:
        raise InputError(
            f"{value!r:.40} could be {known[alike[0]]!r:.40} or {known[alike[1]]!r:.40}. Write it "
            "as it was when it was certified, as text."
        )
    return alike[0] if alike else -1


def _same_number(one: Any, other: Any) -> bool:
    """A number that was read from "1.50" has lost its spelling."""
    with suppress(TypeError, ValueError):
        return (isinstance(one, float) or isinstance(other, float)) and float(one) == float(other)
    return False


def ask_about_markers(voted: list[Any], true: list[Any]) -> None:
    """A marker of no answer, or of no label, would count as one more class."""
    # Voters that give only ±1 may have met just one of the two classes.
    for label in set(voted) - set(true) if {*voted, *true} - {-1, 1} else ():
        if spelled(label) in NO_ANSWER:
            raise InputError(
                f"Voters give {label!r}, which y never holds. If it means no answer, pass "
                f"abstain={label!r}; if it is a class, list all classes with classes=."
            )
    for label in set(true) - set(voted):
        if spelled(label) in NO_LABEL or (label == -1 and len(true) > 2):
            raise InputError(
                f"y holds {label!r}, which no voter gives. If it means that the label is missing, "
                "drop those rows; if it is a class, list all classes with classes=."
            )
