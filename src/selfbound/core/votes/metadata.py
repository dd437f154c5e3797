"""What is known of each row beside its features and label: its subject, time and subgroups."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any, Self

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.limits import MAX_SUBGROUPS
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.errors import InputError

_SCOUTED_SHARE = 0.2


@dataclass(frozen=True)
class Subgroups:
    """One column of ``by``. A row with the code −1 is in no subgroup.

    ``source`` tells who named the ``values``: these "rows", the "caller", the "voters" by their
    rows, or "scouts", which are subjects that were set aside for it.
    """

    values: list[Any]
    codes: Array
    source: str = "rows"

    def among(self, codes: Array, source: str) -> "Subgroups":
        """Only the values that occur in ``codes``."""
        kept = np.unique(codes[codes >= 0])
        renumbered = np.full(len(self.values) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        return Subgroups([self.values[code] for code in kept], renumbered[self.codes], source)

    def rows_of(self, value: Any) -> Array:
        """Failing an equal value, one with the same text: a file's "true" is Python's True."""
        same = [code for code, own in enumerate(self.values) if own == value] or [
            code for code, own in enumerate(self.values) if _spelled(own) == _spelled(value)
        ]
        return np.isin(self.codes, same)


@dataclass(frozen=True)
class Metadata:
    """``subjects`` are numbered in the order of their ids. ``times`` are numbers or dates."""

    n_rows: int
    subjects: Array | None = None
    times: Array | None = None
    subgroups: dict[str, Subgroups] = field(default_factory=dict)
    subject_column: str | None = None
    time_column: str | None = None

    @classmethod
    def read(
        cls, n_rows: int, groups: Any = None, time: Any = None, by: Any = None, *, index: Any = None
    ) -> Self:
        """Each has an entry for each row, and goes by position whatever the rows' ``index``."""
        for name, given in (("groups", groups), ("time", time), ("by", by)):
            require_same_order(index, row_index(given), "the table", name)
        return cls(
            n_rows,
            None if groups is None else _subjects(groups, n_rows),
            None if time is None else _times(time, n_rows),
            {name: _subgroups(name, column, n_rows) for name, column in _columns(by).items()},
            _name(groups),
            _name(time),
        )

    @property
    def declared(self) -> bool:
        """Whether the caller said how rows depend on each other."""
        return self.subjects is not None or self.times is not None

    @property
    def units(self) -> Array:
        """Each row's independent unit: its subject, or else itself."""
        return np.arange(self.n_rows) if self.subjects is None else self.subjects

    @property
    def n_units(self) -> int:
        return self.n_rows if self.subjects is None else int(self.subjects.max(initial=-1)) + 1

    def take(self, rows: Array, voter_rows: Array | None = None) -> Self:
        """The cases of ``rows``. With subjects, ``voter_rows`` name the values of subgroups."""
        subgroups = {}
        for name, column in self.subgroups.items():
            listed = voter_rows is not None and len(voter_rows) and column.source == "rows"
            if listed and self.subjects is not None:
                column = column.among(column.codes[voter_rows], "voters")
            subgroups[name] = replace(column, codes=column.codes[rows])
        subjects = self.subjects
        return replace(
            self,
            n_rows=len(rows),
            subjects=None
            if subjects is None
            else np.unique(subjects[rows], return_inverse=True)[1],
            times=None if self.times is None else self.times[rows],
            subgroups=subgroups,
        )

    def claimed_subgroups(self) -> dict[str, Subgroups]:
        """The subgroups that share δ.

        A subject can have several values, so with subjects their number must not come from the
        subjects that carry the claims: it would tell something of their errors.
        """
        claimed = {}
        for name, column in self.subgroups.items():
            if self.subjects is None:
                column = column.among(column.codes, "rows")
            elif column.source == "rows":
                scouts = self.scouts()
                column = column.among(column.codes[scouts], "scouts")
                column = replace(column, codes=np.where(scouts, -1, column.codes))
            claimed[name] = column
        return claimed

    def scouts(self) -> Array:
        """The rows of a fifth of the subjects, picked by their number alone."""
        places = self.shuffled(np.random.default_rng(list(b"scouts")))
        return np.asarray(places < np.ceil(_SCOUTED_SHARE * self.n_units))

    def parted(self, n_certifying: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The rows to learn from, shuffled by unit, and those of about that many units, sorted.

        Which units certify depends on their number and ``rng``, or else on first times alone.
        """
        if self.n_units < 2:
            raise InputError("groups holds one subject, and it takes two to learn and to certify.")
        places = self.shuffled(rng)
        certifies = places < n_certifying
        if self.times is not None:
            certifies = _latest(self.spans()[0], n_certifying)[self.units]
        order = np.argsort(places, kind="stable")
        return order[~certifies[order]], np.flatnonzero(certifies)

    def shuffled(self, rng: np.random.Generator) -> Array:
        """For each row, its unit's place in a random order of the units."""
        places = np.empty(self.n_units, dtype=np.intp)
        places[rng.permutation(self.n_units)] = np.arange(self.n_units)
        # With one row each, subjects are drawn just as those rows would be.
        return places if self.n_units == self.n_rows else places[self.units]

    def spans(self) -> tuple[Array, Array]:
        """The first and the last time of each unit."""
        assert self.times is not None
        order = np.lexsort((self.times, self.units))
        ends = np.cumsum(np.bincount(self.units))
        return self.times[order[np.append(0, ends[:-1])]], self.times[order[ends - 1]]


def _latest(times: np.ndarray, n_wanted: int) -> np.ndarray:
    """About that many of the latest, cut so that equal times stay together."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise InputError(
            "All rows, or all subjects' first rows, are of the same time, so none is later than "
            "the others. Leave time out, or give a finer one."
        )
    from_each = counts[::-1].cumsum()[::-1]
    return np.asarray(times >= moments[1 + np.abs(from_each[1:] - n_wanted).argmin()])


def _name(column: Any) -> str | None:
    names = _column_names(column) or [getattr(column, "name", None)]
    return None if names[0] in (None, "") else str(names[0])


def _column_names(table: Any) -> list[Any]:
    return list(getattr(table, "column_names", getattr(table, "columns", [])))


def _columns(by: Any) -> dict[str, Any]:
    if by is None:
        return {}
    if isinstance(by, Mapping) or hasattr(by, "columns"):
        names = list(by) if isinstance(by, Mapping) else _column_names(by)
        columns = {str(name): by[name] for name in names}
        if not names or len(columns) < len(names):
            raise InputError("by must have one or more columns, each with a name of its own.")
        return columns
    if getattr(by, "ndim", 1) == 2:
        return {f"column {j}": column for j, column in enumerate(np.asarray(by).T)}
    return {_name(by) or "subgroup": by}


def _series(column: Any, name: str, n_rows: int) -> Any:
    import pandas as pd

    if not isinstance(column, pd.Series | pd.Categorical):
        column = np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)
        column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.shape != (n_rows,):
        raise InputError(
            f"{name} must hold one value for each of the {n_rows:,} rows, such as a column of the "
            f"table itself (not its name), but its shape is {column.shape}."
        )
    return pd.Series(column).infer_objects()


def _complete(column: Any, name: str, n_rows: int) -> Any:
    series = _series(column, name, n_rows)
    if (gaps := series.isna().to_numpy()).any():
        raise InputError(
            f"{name} is missing in {gaps.sum():,} of the rows, first in row {gaps.argmax() + 1:,}. "
            "Fill it in, or drop those rows."
        )
    return series


def _spelled(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value).casefold()


def _coded(series: Any, name: str) -> tuple[list[Any], Array]:
    """The distinct values, and each row's position among them, −1 for a gap.

    Numbers come first, by size even where they are text, as in a file; the rest by their letters.
    """
    import pandas as pd

    try:
        codes, found = series.factorize(sort=series.dtype.kind in "biufM")
    except TypeError:
        raise InputError(f"{name} must hold a number, a text or a date in each row.") from None
    values = found.tolist()
    if series.dtype.kind in "biufM":
        return values, codes
    # The number 7 and the text "7" are one value.
    same, texts = pd.factorize(np.array([*map(str, values)], dtype=object))
    folded = np.array([text.casefold() for text in texts], dtype=object)
    numbers = np.nan_to_num(pd.to_numeric(texts, errors="coerce").astype(float), nan=np.inf)
    order = np.argsort(texts)
    for key in (folded, numbers):
        order = order[np.argsort(key[order], kind="stable")]
    firsts = np.unique(same, return_index=True)[1]
    return [values[at] for at in firsts[order]], np.append(order.argsort()[same], -1)[codes]


def _subjects(groups: Any, n_rows: int) -> Array:
    return _coded(_complete(groups, "groups", n_rows), "groups")[1]


def _times(time: Any, n_rows: int) -> Array:
    import pandas as pd

    series = _complete(time, "time", n_rows)
    if series.dtype == "category":
        series = series.astype(object).infer_objects()
    if series.dtype.kind in "iuf" and np.isfinite(series).all():
        return np.asarray(series.to_numpy(dtype=float if series.dtype.kind == "f" else np.int64))
    if series.dtype.kind not in "bfm":
        with suppress(TypeError, ValueError):
            series = series.dt.to_timestamp() if series.dtype.name.startswith("period") else series
            moments = pd.to_datetime(series, format="ISO8601", utc=True).dt.tz_localize(None)
            if moments.notna().all():
                return np.asarray(moments.to_numpy().astype("datetime64[us]"))
    raise InputError(
        "time must hold finite numbers, dates, or text like 2024-03-31 in every row; the first "
        f"has {series.iloc[0]!r}. Parse other spellings with pandas.to_datetime and their format."
    )


def _subgroups(name: str, column: Any, n_rows: int) -> Subgroups:
    series = _series(column, f"by[{name!r}]", n_rows)
    values, codes = _coded(series, f"by[{name!r}]")
    # ``astype("category")`` takes its categories from the rows, and leaves them unordered.
    if listed := series.dtype == "category" and series.cat.ordered:
        seen = set(map(str, values))
        values += [value for value in series.cat.categories.tolist() if str(value) not in seen]
    if len(values) > MAX_SUBGROUPS:
        raise InputError(
            f"{name!r} has {len(values):,} different values, and the limit for subgroups is "
            f"{MAX_SUBGROUPS}. Put them into bands that you fix in advance, such as decades of age."
        )
    values = list(map(_storable, values))
    if (codes < 0).any():
        # Gaps are a subgroup that no caller has listed.
        return Subgroups([*values, None], np.where(codes < 0, len(values), codes))
    return Subgroups(values, codes, "caller" if listed else "rows")


def _storable(value: Any) -> Any:
    if isinstance(value, float) and isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int | str) else str(value)
