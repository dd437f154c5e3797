"""Cells in which a voter gave no answer: those that hold the caller's marker, and missing ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfbound.core.votes.labels import Codes, Labels, encode
from selfbound.errors import InputError

Marker = str | int | float


def checked_marker(abstain: Any) -> Marker | None:
    """None if nobody may abstain. Every way to say "missing" becomes the empty text."""
    if abstain is None:
        return None
    marker = abstain.item() if isinstance(abstain, np.generic) else abstain
    if np.ndim(marker) == 0 and _is_gap(marker):
        return ""
    if type(marker) not in (str, int, float) or marker in (np.inf, -np.inf):
        raise InputError(
            "abstain must be the one text or number that stands for no answer, such as 'skip' or "
            f"-1; got {abstain!r}. If only empty cells do, pass abstain=''."
        )
    return marker


def _is_gap(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell) or cell == ""
    except TypeError:  # pandas.NA has no truth value.
        return True


def unmasked(votes: Any) -> Any:
    return np.where(votes.mask, None, votes.data) if np.ma.is_masked(votes) else votes


def answered(votes: Labels, marker: Marker) -> NDArray[np.bool_]:
    """True where a voter gave a label."""
    if votes.dtype == object:
        try:
            counts = {cell: not (_is_gap(cell) or cell == marker) for cell in set(votes.flat)}
        except TypeError:
            raise InputError("votes must hold one label, or none, in each cell.") from None
        flat = np.fromiter(map(counts.__getitem__, votes.flat), bool, votes.size)
        return flat.reshape(votes.shape)
    cast = np.asarray(votes != marker)
    if votes.dtype.kind in "fmM":
        return cast & (votes == votes)
    return cast & (votes != "") if votes.dtype.kind in "UT" else cast


def encode_answers(votes: Labels, classes: Labels, cast: NDArray[np.bool_] | None) -> Codes:
    """Positions in ``classes``. An abstention gets the position after the last."""
    if cast is None or cast.all():
        return encode(votes, classes)
    codes = np.full(votes.shape, len(classes), np.uint8 if len(classes) < 256 else np.uint16)
    codes[cast] = encode(votes[cast], classes)
    return codes


def require_no_label(marker: Marker, labels: list[Any], name: str) -> None:
    """An abstention is never a label. That also catches -1 in the votes and "-1" as the marker."""
    for label in labels:
        if label in (marker, "") or str(label) == str(marker):
            raise InputError(
                f"{label!r} is a label in {name}, and abstain={marker!r}. Give the marker just as "
                "the votes hold it, and drop the rows that have no true label."
            )
