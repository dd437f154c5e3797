"""The guard for dependent rows: a sign proposes units, and cross-validation measures their harm.

Withholding a certificate costs no δ, whichever rows the decision has read.
"""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.claims.independence import Sign, settled
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import NoCertificate
from selfbound.tool.guards import copies, signs
from selfbound.tool.guards.numeric import (
    MOST_ROWS,
    N_FOLDS,
    Column,
    Points,
    deal,
    harm,
    numeric_columns,
    quick_errors,
)

_FEWEST_ROWS = 30
_COLUMNS_TRIED = 3
# It is harm too if the errors within a unit are so correlated that the rows count for far fewer.
_LEAST_CORRELATION, _LEAST_DESIGN_EFFECT = 0.15, 1.4


@dataclass(frozen=True)
class Finding:
    """Why rows get no certificate. ``text`` is stored in certificates, so it quotes no cell."""

    kind: str  # "subjects", "prefix", "series", "copies", "near_copies" or "unique_groups"
    text: str
    column: str | int | None = None
    errors: tuple[float, float] | None = None  # of the quick model: rows at random, units whole
    has_groups: bool = False

    def message(self, *, shell: bool = False) -> str:
        unit = "group" if self.has_groups and self.kind != "unique_groups" else "row"
        assume = "add --assume-independent" if shell else "set assume_independent=True"
        return (
            f"no certificate. {self.text} {self._remedy(shell)} If each {unit} is an independent "
            f"case, {assume}."
        )

    @property
    def clause(self) -> str:
        """As a certificate records it."""
        return self.text[0].lower() + self.text[1:].removesuffix(".")

    def _remedy(self, shell: bool) -> str:
        def naming(role: str, column: str | int | None) -> str:
            if shell:
                flag = role.removesuffix("s")
                return f"--{flag} {'COLUMN' if column is None else shlex.quote(str(column))}"
            cells = f"X[{column!r}]" if isinstance(column, str) else f"X[:, {column}]"
            return f"{role}={'' if column is None else cells}"

        groups, add = naming("groups", None), "add" if shell and not self.has_groups else "pass"
        if self.kind == "subjects":
            return f"If new cases are new subjects, {add} {naming('groups', self.column)}."
        if self.kind == "prefix":
            return f"If that part names the subject, make a column of it and pass that as {groups}."
        if self.kind == "unique_groups":
            return (
                "If the id is a subject's followed by a visit's, as in S07_2, pass only its prefix "
                f"as {groups}. If every subject has one row, leave {groups.split()[0]} out."
            )
        if self.kind == "series":
            blocks = "longer blocks" if self.has_groups else "subjects, or blocks such as weeks,"
            return (
                f"If new cases come later, {add} {naming('time', self.column)}. If they are new "
                f"subjects or batches, pass {blocks} as {groups}."
            )
        return (
            "If they come from oversampling or augmentation, use the original rows alone. If they "
            f"are repeated measurements, pass their subject as {groups}."
        )


def require_independent(
    X: Any,
    y: Any,
    metadata: Metadata,
    assume_independent: bool,
    *,
    shell: bool = False,
    trains: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Raise ``NoCertificate``, or return the caller's statement with the sign that it overrode.

    ``options`` go to ``find_dependence``. ``trains`` tells that some of the rows train a model.
    """
    found = _unique_groups(metadata, trains) or find_dependence(X, y, metadata, **options)
    if found and not assume_independent:
        raise NoCertificate(found.message(shell=shell))
    return settled(Sign(found.clause, "") if found else None, assume_independent)


def _unique_groups(metadata: Metadata, trains: bool) -> Finding | None:
    """Groups of one row keep nothing together, so they were probably meant to be other ones."""
    if metadata.subject_ids is None or metadata.n_units < metadata.n_rows:
        return None
    ids = Column("", np.arange(metadata.n_units), "text", np.array(metadata.subject_ids, object))
    if signs.prefixes_of(ids):
        return Finding("unique_groups", "No group has a second row, but the ids' prefixes repeat.")
    return Finding("unique_groups", "No group has a second row.") if trains else None


def find_dependence(
    X: Any,
    y: Any,
    metadata: Metadata | None = None,
    *,
    others: Any = None,
    wrong: np.ndarray | None = None,
    both_ways: bool = True,
) -> Finding | None:
    """The reason to think that a certificate on these rows would be too low, if there is one.

    ``others`` is a frame of the columns that are no features, and ``wrong`` marks the errors of a
    model that is at hand. Exact copies are no reason if the caller certifies them ``both_ways``.
    """
    classes = pd.factorize(np.asarray(y))[0]
    metadata = metadata or Metadata(len(classes))
    table = _Table(numeric_columns(X), numeric_columns(others), classes, metadata.times, wrong)
    if has_groups := metadata.subjects is not None and metadata.n_units < metadata.n_rows:
        # Groups must be independent of each other as rows must, so each sends its first row.
        if wrong is not None:
            table = replace(table, wrong=_means(wrong, metadata.units)[metadata.units])
        table = replace(table.take(copies.first_rows(metadata.units)), noun="groups")
    found = next(table.findings(both_ways), None) if len(table.classes) >= _FEWEST_ROWS else None
    return found and replace(found, has_groups=has_groups)


@dataclass(frozen=True)
class _Table:
    features: list[Column]
    others: list[Column]
    classes: np.ndarray
    times: np.ndarray | None
    wrong: np.ndarray | None
    noun: str = "rows"
    _errors: dict[bytes, np.ndarray] = field(default_factory=dict, init=False)

    def take(self, rows: np.ndarray) -> "_Table":
        return replace(
            self,
            features=[column.take(rows) for column in self.features],
            others=[column.take(rows) for column in self.others],
            classes=self.classes[rows],
            times=None if self.times is None else self.times[rows],
            wrong=None if self.wrong is None else self.wrong[rows],
        )

    @cached_property
    def points(self) -> Points:
        return Points(self.features)

    def findings(self, both_ways: bool) -> Iterator[Finding]:
        table = self
        if copies.are_copied(self.features, self.classes):
            units = copies.distinct_rows(self.features)
            if not both_ways:
                yield from self.of_copies("copies", *_whole_units(units), [*range(10)])
            table = self.take(copies.first_rows(units))
        if len(table.classes) < _FEWEST_ROWS:
            return
        yield from table.of_subjects()
        if table.times is None and len(table.classes) >= 2 * _FEWEST_ROWS:
            yield from table.of_series()
        if (code := signs.interpolated_class(table.points, table.classes)) is not None:
            share = np.mean(table.classes == code)
            yield Finding(
                "near_copies",
                f"In a class with {share:.0%} of the {self.noun}, many lie exactly on the line "
                "between two others, as after SMOTE.",
            )
        if clumps := signs.clumps(table.points, table.classes):
            yield from table.of_copies("near_copies", clumps.rows, clumps.units, clumps.classes)

    def of_subjects(self) -> Iterator[Finding]:
        outcomes = [self.classes, *([] if self.wrong is None else [self.wrong > 0.5])]
        found, tried = [], list[np.ndarray]()
        for repeats in signs.repeating_columns(self.others + self.features, self.points, outcomes):
            if len(tried) == _COLUMNS_TRIED:
                break
            units = pd.factorize(repeats.column.values)[0] + 1
            # A gap, or a value that stands for "unknown", names no subject.
            unknown = (units == 0) | (np.bincount(units)[units] > len(units) / 5)
            units = np.where(unknown, len(units) + 1 + np.arange(len(units)), units)
            is_new = not any(np.array_equal(units, earlier) for earlier in tried)
            if is_new and np.mean(np.bincount(units)[units] > 1) >= 0.25:
                tried.append(units)
                found.append(self.of_column(repeats, *_whole_units(units)))
        if harmful := [finding for finding in found if finding]:
            # A subject's age does about as much harm as its id, which has the stronger sign.
            gaps = np.array([np.ptp(finding.errors or 0) for finding in harmful])
            yield harmful[int(np.argmax(gaps >= 0.7 * gaps.max()))]

    def of_column(self, repeats: signs.Repeats, rows: np.ndarray, units: np.ndarray) -> Any:
        column, classes = repeats.column, self.classes[rows]
        n_units = len(np.unique(units))
        is_pure = len(np.unique(units * (classes.max() + 1) + classes)) == n_units
        if is_pure and n_units < 2 * len(np.unique(classes)):  # another spelling of the label
            return None
        # A column with few values may have any effect on the label, unless it settles it.
        is_id = is_pure or (n_units >= signs.MANY_VALUES and repeats.strength > 0)
        if repeats.in_outcome_alone and not is_id:
            return None  # holding out whole values would only shift the classes' shares
        name = column.title
        kind, alike = "subjects", f"{self.noun.capitalize()} with the same {name} are alike"
        if column.kind == "date" and self.times is None:
            kind = "series"
        if repeats.by_prefix:
            kind = "prefix"
            alike = f"{self.noun.capitalize()} are alike where {name} differs in its last part only"
        errors = [] if self.wrong is None else [self.wrong[rows]]
        if self.points.axes_without(column).any():
            # Subjects are often numbered class by class, which says nothing of new ones.
            whole = self._quick(rows, deal(units, classes), None if is_id > is_pure else column)
            at_random = self._quick(rows, None, None if is_id else column)
            if is_id and column in self.features:  # other models make more of an id than ours
                recalled = _recalled(at_random, units, classes, self._folds(rows))
                at_random = min(at_random, recalled, key=np.nansum)
            if rates := harm(at_random, whole, units):
                text = (
                    f"{alike}: a quick model errs on {rates[0]:.0%} of {self.noun} of known "
                    f"values, and on {rates[1]:.0%} for new ones."
                )
                return Finding(kind, text, column.name, rates)
            errors = errors or [whole]
        is_id = is_id and column.is_whole and repeats.strength > 0
        if is_id and errors and (worth := _worth(errors[0], units)):
            text = f"{alike}: their errors come together, so 100 {self.noun} count as {worth:.0f}."
            return Finding(kind, text, column.name)
        return None

    def of_series(self) -> Iterator[Finding]:
        for runs in signs.series(self.features, self.others, self.points, self.classes):
            name = runs.clock.name if runs.clock else None
            where = runs.clock.title if runs.clock else "the table"
            alike = f"{self.noun.capitalize()} that are close together in {where} are alike"
            if self.wrong is not None and runs.clock and runs.clock.kind == "date":
                wrong, classes = self.wrong[runs.rows], self.classes[runs.rows]
                if _worth(wrong - _means(wrong, classes)[classes], np.arange(len(wrong)) // 5):
                    yield Finding("series", f"{alike}: their errors come in spells.", name)
            if not self.points.columns:
                continue
            order = np.argsort(runs.rows)
            rows, units, folds = runs.rows[order], runs.units[order], runs.folds[order]
            if rates := harm(self._quick(rows), self._quick(rows, folds), units):
                text = (
                    f"{alike}: a quick model errs on {rates[0]:.1%} of {self.noun} drawn at "
                    f"random, and on {rates[1]:.1%} of whole runs."
                )
                yield Finding("series", text, name, rates)

    def of_copies(
        self, kind: str, rows: np.ndarray, units: np.ndarray, classes: list[int]
    ) -> Iterator[Finding]:
        """The harm to all rows, or else to one of ``classes``."""
        own = self.classes[rows]
        at_random, whole = self._quick(rows), self._quick(rows, deal(units, own))
        for code in (None, *classes):
            among = np.full(len(rows), True) if code is None else own == code
            if rates := harm(at_random[among], whole[among], units[among]):
                what = "copies" if kind == "copies" else "near-copies"
                text = (
                    f"Many {self.noun}{'' if code is None else ' of one class'} are {what} of each "
                    f"other: a quick model errs on {rates[0]:.1%} of them when it knows their "
                    f"{what}, and on {rates[1]:.1%} when it does not."
                )
                yield Finding(kind, text, None, rates)

    def _folds(self, rows: np.ndarray) -> np.ndarray:
        """As the fit holds rows out: at random, or by their time."""
        if self.times is None:
            return deal(rows, self.classes[rows])
        return self.times[rows].argsort(kind="stable").argsort() * N_FOLDS // len(rows)

    def _quick(
        self, rows: np.ndarray, folds: np.ndarray | None = None, without: Column | None = None
    ) -> np.ndarray:
        folds = self._folds(rows) if folds is None else folds
        axes = self.points.axes_without(*([without] if without else []))
        if (key := b"".join(part.tobytes() for part in (rows, folds, axes))) not in self._errors:
            located = self.points.of(rows)[:, axes].astype(np.float32)
            self._errors[key] = quick_errors(located, self.classes[rows], folds)
        return self._errors[key]


def _whole_units(units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the rows that takes units whole, or many rows of each, and those rows' units."""
    if len(units) <= MOST_ROWS:
        return np.arange(len(units)), units
    rng = np.random.default_rng(0)
    place = rng.permutation(units.max() + 1)[units]
    rows = np.argsort(place + rng.random(len(units)) / 2)
    rank = np.arange(len(rows)) - np.searchsorted(place[rows], place[rows])
    rows = np.sort(rows[rank < max(30, MOST_ROWS // len(np.unique(units)))][:MOST_ROWS])
    return rows, units[rows]


def _recalled(
    errors: np.ndarray, units: np.ndarray, classes: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """The ``errors``, had each row got the commonest class of its unit in the other folds."""
    errors, units = errors.copy(), np.unique(units, return_inverse=True)[1]
    for fold in range(N_FOLDS):
        counts = np.zeros((units.max() + 1, classes.max() + 1), np.int32)
        np.add.at(counts, (units[folds != fold], classes[folds != fold]), 1)
        known = (folds == fold) & (counts.sum(axis=1) > 0)[units]
        errors[known] = counts.argmax(axis=1)[units[known]] != classes[known]
    return errors


def _worth(errors: np.ndarray, units: np.ndarray) -> float | None:
    """How many independent rows 100 of these are worth, if that is clearly far fewer."""
    known = ~np.isnan(errors)
    if not known.any():
        return None
    residuals, units = errors[known] - errors[known].mean(), units[known]
    sizes, squares = np.bincount(units), float(residuals @ residuals)
    n_pairs = float(sizes @ (sizes - 1))
    if not n_pairs or squares < 5:
        return None
    design_effect = float(np.sum(np.bincount(units, residuals) ** 2)) / squares
    correlation = (design_effect - 1) * len(units) / n_pairs
    is_clear = correlation > max(_LEAST_CORRELATION, 5 * np.sqrt(2 / n_pairs))
    return 100 / design_effect if is_clear and design_effect > _LEAST_DESIGN_EFFECT else None


def _means(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.asarray(np.bincount(units, values) / np.bincount(units).clip(1))
