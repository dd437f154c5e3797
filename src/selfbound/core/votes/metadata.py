"""What is known of each row beside its features and label: its subject, time and subgroups."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any, Self

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.limits import MAX_SUBGROUPS
from selfbound.core.votes.labels import (
    as_labels,
    distinct,
    factorized,
    fractions,
    matching,
    scores_error,
    spelled,
)
from selfbound.core.votes.names import require_same_order, row_index
from selfbound.errors import InputError

_SCOUTED_SHARE = 0.2


@dataclass(frozen=True)
class Subgroups:
    """One column of ``by``. A row with the code −1 is in no subgroup.

    ``source`` tells who names the values that get claims: these "rows", the "caller", the
    "voters" by their training rows, whose codes are ``trained``, or "scouts", which are subjects
    that were set aside for it.
    """

    values: list[Any]
    codes: Array
    source: str = "rows"
    trained: Array | None = None

    def among(self, codes: Array, source: str) -> "Subgroups":
        """Only the values that occur in ``codes``."""
        kept = np.unique(codes[codes >= 0])
        renumbered = np.full(len(self.values) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        return Subgroups([self.values[code] for code in kept], renumbered[self.codes], source)

    def rows_of(self, value: Any) -> Array:
        """Failing an equal value, one that is spelled alike: a file's "true" is Python's True."""
        same = [code for code, own in enumerate(self.values) if own == value] or [
            code for code, own in enumerate(self.values) if spelled(own) == spelled(value)
        ]
        return np.isin(self.codes, same)


@dataclass(frozen=True)
class Metadata:
    """``subjects`` are numbered in the order of ``subject_ids``. ``times`` are numbers or dates.

    ``against`` holds the predictions of the model to compare with.
    """

    n_rows: int
    subjects: Array | None = None
    times: Array | None = None
    subgroups: dict[str, Subgroups] = field(default_factory=dict)
    subject_column: str | None = None
    time_column: str | None = None
    subject_ids: list[str] | None = None
    against: Array | None = None
    against_name: str | None = None

    @classmethod
    def read(
        cls,
        n_rows: int,
        groups: Any = None,
        time: Any = None,
        by: Any = None,
        *,
        index: Any = None,
        by_values: Any = None,
        merge_spellings: bool = True,
    ) -> Self:
        """Each has an entry for each row. ``index`` is the rows' own, if they come from pandas."""
        columns = _columns(by)
        given = [("groups", groups), ("time", time), *(("by", own) for own in columns.values())]
        indexed = [(name, row_index(own)) for name, own in given if row_index(own) is not None]
        if index is not None:
            indexed.insert(0, ("the table", index))
        for name, own in indexed[1:]:
            require_same_order(indexed[0][1], own, indexed[0][0], name)
        listed = _listed(by_values, columns, groups is not None)
        ids, subjects = (
            (None, None) if groups is None else _subjects(groups, n_rows, merge_spellings)
        )
        return cls(
            n_rows,
            subjects,
            None if time is None else _times(time, n_rows),
            {
                name: _subgroups(name, own, n_rows, listed.get(name))
                for name, own in columns.items()
            },
            _name(groups),
            _name(time),
            ids,
        )

    def comparing(self, predictions: Any, name: str | None = None) -> Self:
        """With another model's ``predictions``, if there are any."""
        if predictions is None:
            return self
        name = name or _name(predictions) or "the other model"
        predictions = as_labels(predictions, "against", 1)
        if len(predictions) != self.n_rows:
            raise InputError(
                f"against must hold a prediction for each of the {self.n_rows:,} rows, and holds "
                f"{len(predictions):,}."
            )
        distinct(predictions, "against")
        return replace(self, against=predictions, against_name=name)

    def against_codes(self, classes: list[Any]) -> Array:
        """The other model's predictions as positions in ``classes``; −1 for any other label."""
        assert self.against is not None
        codes, labels = factorized(self.against)
        places = np.array([matching(label, classes) for label in labels])
        if strange := [label for label, at in zip(labels, places, strict=True) if at < 0]:
            # Labels in another coding would all count as errors, and flatter the new model.
            if fractions(strange):
                raise scores_error("against", fractions(strange))
            if len(set(places) - {-1}) < len(classes):
                raise InputError(
                    f"The model to compare with predicts {strange[0]!r:.40}, but the labels are "
                    f"{classes[:10]}. Code both the same way, and in place of an answer that is "
                    "no class, give a wrong label."
                )
        return np.asarray(places[codes])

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
        """That of ``rows``. With subjects, ``voter_rows`` name the values of subgroups."""
        subgroups, subjects, ids = {}, self.subjects, self.subject_ids
        for name, column in self.subgroups.items():
            listed = voter_rows is not None and len(voter_rows) and column.source == "rows"
            if listed and subjects is not None:
                column = replace(
                    column, source="voters", trained=np.unique(column.codes[voter_rows])
                )
            subgroups[name] = replace(column, codes=column.codes[rows])
        if subjects is not None:
            kept, subjects = np.unique(subjects[rows], return_inverse=True)
            ids = ids and [ids[at] for at in kept.tolist()]
        return replace(
            self,
            n_rows=len(rows),
            subjects=subjects,
            times=None if self.times is None else self.times[rows],
            subgroups=subgroups,
            subject_ids=ids,
            against=None if self.against is None else self.against[rows],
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
            elif column.trained is not None:
                column = column.among(column.trained, "voters")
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


def _coded(series: Any, name: str, text_of: Any = str) -> tuple[list[Any], Array]:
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
    same, texts = pd.factorize(np.array([*map(text_of, values)], dtype=object))
    folded = np.array([text.casefold() for text in texts], dtype=object)
    numbers = np.nan_to_num(pd.to_numeric(texts, errors="coerce").astype(float), nan=np.inf)
    order = np.argsort(texts)
    for key in (folded, numbers):
        order = order[np.argsort(key[order], kind="stable")]
    firsts = np.unique(same, return_index=True)[1]
    return [values[at] for at in firsts[order]], np.append(order.argsort()[same], -1)[codes]


def _subjects(groups: Any, n_rows: int, merge_spellings: bool) -> tuple[list[str], Array]:
    series, text_of = _complete(groups, "groups", n_rows), spelled if merge_spellings else str
    values, codes = _coded(series, "groups", text_of)
    return list(map(str if series.dtype.kind in "iu" else text_of, values)), codes


def _listed(by_values: Any, columns: dict[str, Any], has_subjects: bool) -> dict[str, list[Any]]:
    if by_values is None or (isinstance(by_values, Mapping) and not by_values):
        return {}
    if not has_subjects:
        raise InputError("by_values is for groups. Without them, the rows give the values.")
    if not isinstance(by_values, Mapping) and len(columns) == 1:
        by_values = dict.fromkeys(columns, by_values)
    if not isinstance(by_values, Mapping) or not set(map(str, by_values)) <= columns.keys():
        raise InputError(f"by_values must map columns of by, {list(columns)}, to lists of values.")
    return {
        str(name): list(np.atleast_1d(np.array(values, object)).tolist())
        for name, values in by_values.items()
    }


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


def _subgroups(name: str, column: Any, n_rows: int, listed: list[Any] | None) -> Subgroups:
    values, codes = _coded(_series(column, f"by[{name!r}]", n_rows), f"by[{name!r}]")
    if max(len(values), len(listed or ())) > MAX_SUBGROUPS:
        raise InputError(
            f"{name!r} has {max(len(values), len(listed or ())):,} different values, and the limit "
            f"for subgroups is {MAX_SUBGROUPS}. Put them into bands that you fix in advance, such "
            "as decades of age."
        )
    values = list(map(_storable, values))
    if (codes < 0).any():
        values, codes = [*values, None], np.where(codes < 0, len(values), codes)
    if listed is None:
        return Subgroups(values, codes)
    listed = list(dict.fromkeys(value if value is None else _storable(value) for value in listed))
    places = [matching(value, listed) for value in values]
    if -1 in places:
        lacking = values[places.index(-1)]
        raise InputError(
            f"{name!r} has {'a gap' if lacking is None else repr(lacking)}, which by_values (in "
            "the shell, --by-values) lacks. List every value that the column can take, and fill "
            "its gaps."
        )
    # Spellings of one listed value are one subgroup, so that the list alone sets their number.
    used = list(dict.fromkeys(places))
    unseen = [value for at, value in enumerate(listed) if at not in used]
    merged = np.array([used.index(at) for at in places])[codes]
    return Subgroups([*(values[places.index(at)] for at in used), *unseen], merged, "caller")


def _storable(value: Any) -> Any:
    if isinstance(value, float) and isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int | str) else str(value)
