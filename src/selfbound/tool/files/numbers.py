"""A column of bare numbers, read at once. Cell by cell, it would take fifty times as long."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selfbound.tool.files.cells import AMBIGUOUS_NUMBER, MISSING_WORDS

_GAPS = pa.array(sorted(MISSING_WORDS), pa.large_string())
_LONGEST_AMBIGUOUS = len("-123.456")


class PlainNumbers(NamedTuple):
    values: np.ndarray  # NaN for a gap
    mark: str  # "point", "comma", or "" if no cell has either
    n_telling: int  # the cells that can be read with that mark only
    doubtful: str  # a cell that can be read with both


def plain_numbers(cells: pa.Array) -> PlainNumbers | None:
    """None unless the cells are gaps, and bare numbers with one decimal mark."""
    mark, character = "point", "."
    if (values := _parsed(cells)) is None:
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), _GAPS), None, cells)
        if (values := _parsed(cells)) is None:
            mark, character = "comma", ","
            if pc.match_substring(cells, ".").true_count:
                return None
            if (values := _parsed(pc.replace_substring(cells, ",", "."))) is None:
                return None
    n_marked = pc.match_substring(cells, character).true_count
    if not n_marked:
        return PlainNumbers(values, "", 0, "")
    # Only a number from 1 to 999 with three decimals reads both ways, which few are.
    size, lengths = np.abs(values), pc.binary_length(cells).to_numpy(zero_copy_only=False)
    suspects = np.flatnonzero(
        (size >= 1) & (size < 1000) & (lengths >= 5) & (lengths <= _LONGEST_AMBIGUOUS)
    )
    doubts = cells.take(suspects)
    if len(doubts):
        doubts = doubts.filter(pc.match_substring_regex(doubts, f"^{AMBIGUOUS_NUMBER.pattern}$"))
    return PlainNumbers(values, mark, n_marked - len(doubts), str(doubts[0]) if len(doubts) else "")


def _parsed(cells: pa.Array) -> np.ndarray | None:
    try:
        if len(cells) > 2_000:
            cells[:20].cast(pa.float64())  # a failing cast is slow, so fail early
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).sum() == len(cells) - cells.null_count else None
