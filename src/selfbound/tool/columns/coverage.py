"""Whether later rows are plainly unlike those that the certificate is about.

Each test is of a whole column, and asks for far more than chance or a few outliers could give.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from selfbound.core.certificate.wording import counted
from selfbound.errors import InputError
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.files.cells import loose
from selfbound.tool.files.messages import listing

_BROKEN = frozenset({"#ref!", "#name?", "#value!", "#null!", "#spill!"})  # formulas
_EXCESS = 0.35  # in the share of gaps, or of unknown values
_CHANCE = 1e-6
_QUANTILES = np.array([0.001, 0.05, 0.95, 0.999])
_FAR = 4  # times beyond the middle nine tenths
_FEWEST_NUMBERS, _MOST_ROWS = 10, 20_000
_NOT_COVERED = "The certificate does not cover such rows."


class NotCovered(InputError):
    """The refusal of such rows."""


def summarised(
    schema: Schema, features: pd.DataFrame, rows: np.ndarray, subjects: np.ndarray | None
) -> Schema:
    """With what the tests need to know of the training ``rows``. No cell is among it."""
    shares = features.isna().to_numpy()[rows].mean(axis=0).round(4).tolist()
    numeric = [j for j, column in enumerate(schema.columns) if column.kind == "number"]
    sizes = _sizes(features, rows[:: len(rows) // _MOST_ROWS + 1], numeric)
    sizes.sort(axis=1)
    magnitudes = dict(zip(numeric, map(_magnitudes, sizes), strict=True))
    columns = [
        replace(column, gaps=shares[j], magnitudes=magnitudes.get(j, []))
        for j, column in enumerate(schema.columns)
    ]
    n_subjects = len(rows if subjects is None else np.unique(subjects[rows]))
    return replace(schema, columns=columns, rows_per_subject=round(len(rows) / n_subjects))


def _sizes(features: pd.DataFrame, rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """A row of absolute values for each column. Zero is the same in any unit, and becomes NaN."""
    block = features if len(columns) == features.shape[1] else features.iloc[:, columns]
    block = block if len(rows) == len(block) else block.iloc[rows]
    sizes = np.abs(block.to_numpy(float, na_value=np.nan).T, order="C")
    sizes[(sizes == 0) | (sizes == np.inf)] = np.nan
    return np.asarray(sizes)


def _magnitudes(ordered: np.ndarray) -> list[int]:
    """Four quantiles of the sizes, each rounded outwards to a power of two."""
    if (n_known := int(np.searchsorted(ordered, np.inf))) < _FEWEST_NUMBERS:
        return []
    least, low, high, most = np.log2(ordered[(_QUANTILES * (n_known - 1)).round().astype(int)])
    return [int(np.floor(least)), int(np.floor(low)), int(np.ceil(high)), int(np.ceil(most))]


def require_covered(features: pd.DataFrame, schema: Schema) -> None:
    """Refuse rows in which a column is lost, has other values or has another unit."""
    n_rows = len(features)
    for j, column in enumerate(schema.columns):
        if column.kind == "text":
            _require_known_values(features.iloc[:, j], column, schema)
    if n_rows < 3 * schema.rows_per_subject:  # a row or two can be anything
        return
    shares = features.isna().to_numpy().mean(axis=0).tolist()
    pairs = zip(schema.columns, shares, strict=True)
    if lost := [(c, share) for c, share in pairs if _exceeds(share, c.gaps, n_rows, schema)]:
        raise NotCovered(
            f"column {listing((column.name for column, _ in lost), 10)} has no value in "
            f"{lost[0][1]:.0%} of these rows, against {lost[0][0].gaps:.0%} in training: cells are "
            f"blank, hold errors, or are formulas without a saved value. {_NOT_COVERED} Fill the "
            "column, or fit a model without it."
        )
    _require_same_units(features, schema)


def _exceeds(share: float, usual: float, n_rows: int, schema: Schema) -> bool:
    if share <= usual + _EXCESS:
        return False
    n_units = n_rows // schema.rows_per_subject
    return bool(bdtrc(int(share * n_units + 1e-9) - 1, n_units, usual + 0.02) < _CHANCE)


def require_unbroken(name: str, cells: Sequence[object], codes: np.ndarray) -> None:
    """Refuse a column that is mostly errors of formulas, however few the rows."""
    broken = [
        at
        for at, cell in enumerate(cells)
        if isinstance(cell, str) and "#" in cell and loose(cell) in _BROKEN
    ]
    if broken and 2 * np.isin(codes, broken).sum() > len(codes):
        raise NotCovered(
            f"column {name!r} holds {str(cells[broken[0]]).upper()!r} in place of its values. "
            f"{_NOT_COVERED} Mend the formula, and save the table again."
        )


def _require_known_values(values: pd.Series, column: Column, schema: Schema) -> None:
    codes, found = pd.factorize(values)
    cells, known = found.tolist(), set(column.categories)
    new = [
        code
        for code, cell in enumerate(cells)
        if str(cell) not in known and not _among(cell, known)
    ]
    if not new:
        return
    require_unbroken(column.name, cells, codes)
    n_new = int(np.isin(codes, new).sum())
    fact = (
        f"column {column.name!r} has values that the model did not learn from, in {n_new:,} of "
        f"{counted(len(codes), 'row')}: {listing(cells[code] for code in new)}."
    )
    enough = len(codes) >= 20 * schema.rows_per_subject
    if enough and _exceeds(n_new / len(codes), column.rare, len(codes), schema):
        raise NotCovered(
            f"{fact} {_NOT_COVERED} Write them as in training ({listing(column.categories)}), or "
            "fit a model without that column."
        )
    if not column.rare:  # else they may just be too rare to be kept
        warnings.warn(fact, stacklevel=2)


def _among(cell: object, known: set[str]) -> bool:
    """A gap turns a column's whole numbers into floats."""
    return isinstance(cell, float) and cell.is_integer() and str(int(cell)) in known


def _require_same_units(features: pd.DataFrame, schema: Schema) -> None:
    """Most numbers must lie far from the usual ones, and some beyond nearly all that were seen.

    The second keeps the rows of one class, however large their numbers, from being refused.
    """
    kinds = zip(schema.columns, features.dtypes, strict=True)
    numeric = [j for j, (c, dtype) in enumerate(kinds) if c.magnitudes and dtype.kind in "iuf"]
    if not numeric:
        return
    rows = np.arange(0, len(features), len(features) // 2_000 + 1)
    sizes, limits = _sizes(features, rows, numeric), [schema.columns[j].magnitudes for j in numeric]
    least, low, high, most = np.exp2(np.clip(limits, -1000, 1000)).T[:, :, None]
    n_known = (sizes > 0).sum(axis=1)
    for far, beyond, how in (
        (sizes > _FAR * high, sizes > most, "larger"),
        (sizes < low / _FAR, sizes < least, "smaller"),
    ):
        for at in np.flatnonzero(2 * far.sum(axis=1) > n_known):
            own = sizes[at, beyond[at] & far[at]]
            # One odd value may be repeated, as when a plot sets a whole column to it.
            n_odd = max(len(np.unique(own)), len(own) // 7 * (how == "larger"))
            enough = max(n_known[at] / 10, min(10, 0.75 * n_known[at]))
            if n_odd >= 3 * schema.rows_per_subject and len(own) >= enough:
                raise NotCovered(
                    f"the numbers in column {schema.columns[numeric[at]].name!r} are far {how} "
                    f"than in training: typically {np.nanmedian(sizes[at]):.3g} in size, against "
                    f"{low[at, 0]:.3g} to {high[at, 0]:.3g}. {_NOT_COVERED} Give them in the same "
                    "unit, or fit again on rows like these."
                )
