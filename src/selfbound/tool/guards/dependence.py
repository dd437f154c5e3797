"""Signs that the rows of a table depend on each other. They warn, and change nothing."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selfbound.core.claims.independence import DependenceWarning
from selfbound.core.votes.metadata import Metadata
from selfbound.tool.columns.inputs import as_pandas, column_names, time_kind
from selfbound.tool.columns.kinds import DATE_NAME, ID_NAME, NEARLY_ALL, is_id
from selfbound.tool.files.cells import is_date, tidy
from selfbound.tool.files.messages import listing

_GROUP, _TIME = "groups= (in the shell, --group COLUMN)", "time= (in the shell, --time COLUMN)"
_SUBJECT_NAME = re.compile(
    r"(patient|subject|participant|person|user|customer|client|speaker|writer|author|animal|mouse"
    r"|household|account|device|session|student|employee)([ _.-]?(id|name|code|key|number))?",
    re.IGNORECASE,
)
_FEWEST_ROWS, _FEWEST_IDS = 20, 5
_WIDE = 200  # columns
_MANY = 0.1  # of the rows
# Tables with known subjects lie above 0.5, and tables that are merely sorted below 0.3.
_EXCESS = 0.35
_MOST_ROWS, _RUN, _MOST_COLUMNS, _QUERIES = 20_000, 200, 60, 600


def warn_of_dependence(X: Any, labels: np.ndarray, metadata: Metadata, others: Any = None) -> None:
    """``others`` is a frame of the table's further columns, which are no features."""
    is_table = column_names(X) is not None or (isinstance(X, np.ndarray) and X.ndim == 2)
    if metadata.subjects is not None or len(labels) < _FEWEST_ROWS or sparse.issparse(X):
        return
    frame = as_pandas(X) if is_table else pd.DataFrame()
    if frame.shape[1] > _WIDE:  # a part of the plain numbers shows as much as all of them
        plain = [
            j
            for j, (name, kind) in enumerate(frame.dtypes.items())
            if kind.kind in "biuf"
            and not (_is_id_name(str(name)) or DATE_NAME.fullmatch(str(name)))
        ]
        dropped = set(plain) - set(plain[:: len(plain) // _WIDE + 1])
        frame = frame.iloc[:, [j for j in range(frame.shape[1]) if j not in dropped]]
    features = [column for _, column in frame.items()]
    extra = [] if others is None else [column for _, column in others.items()]
    try:
        signs = list(_signs(features, extra, labels, timed=metadata.times is not None))
    except TypeError:  # cells that hold lists or the like
        return
    for sign in signs:
        warnings.warn(sign, DependenceWarning, stacklevel=2)


def _signs(
    features: list[pd.Series], others: list[pd.Series], labels: np.ndarray, *, timed: bool
) -> Iterator[str]:
    low = "The certificate assumes independent rows, and may be far too low."
    if ids := sorted(str(c.name) for c in (*features, *others) if _is_repeating_id(c)):
        yield (
            f"{listing(ids, 10)} looks like an id and repeats, as with several rows for each "
            f"subject. {low} Pass the subjects as {_GROUP}."
        )
    dates = sorted(str(c.name) for c in (*features, *others) if _holds_dates(c))
    if dates and not timed:
        yield (
            f"{listing(dates, 10)} looks like a date. If the rows were recorded over time, "
            f"drift can make the certificate too low. Pass it as {_TIME}."
        )
    measured = [c for c in features if not (str(c.name) in (*ids, *dates) or _names_rows(c))]
    if not measured:
        return
    if (copies := _count_copies(measured, labels)) > _MANY * len(labels):
        yield (
            f"{copies:,} of {len(labels):,} rows repeat an earlier row, which chance does not "
            f"explain. {low} If they are copies (oversampling, a join, a file appended twice), "
            f"remove them, or pass what they are copies of as {_GROUP}."
        )
    elif not timed and (excess := neighbour_excess(measured, labels)) > _EXCESS:
        yield (
            f"Rows that stand close together in the table are alike ({excess:.0%} more often than "
            f"by chance), as with several rows for each subject, or a series. {low} Pass the "
            f"subjects as {_GROUP}, or the time as {_TIME}. Mere sorting does no harm."
        )


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O"


def _is_id_name(name: str) -> bool:
    # A row's number repeats in tables that were joined end to end.
    counts_rows = re.match(r"(?i)unnamed|__index|\(column|index$|row$", name)
    return bool(_SUBJECT_NAME.fullmatch(name) or (ID_NAME.fullmatch(name) and not counts_rows))


def _is_repeating_id(column: pd.Series) -> bool:
    named = _is_id_name(str(column.name))
    if not (named or _is_text(column)):
        return False
    counts = column.value_counts()
    counts = counts[counts > 0]
    if len(counts) < _FEWEST_IDS or counts.sum() - len(counts) <= _MANY * len(column):
        return False
    if named:
        return _is_text(column) or bool((column.dropna() % 1 == 0).all())
    # Without a telling name: many values with a few rows each, and none that is common.
    many = len(counts) >= max(_FEWEST_ROWS, len(column) / 30) and counts.median() > 1
    numeric = pd.to_numeric(counts.index[:50].astype(str), errors="coerce").notna().any()
    return bool(many and counts.max() <= 10 * counts.median() and not (numeric or _dated(column)))


def _holds_dates(column: pd.Series) -> bool:
    return bool(DATE_NAME.fullmatch(str(column.name))) or _dated(column)


def _dated(column: pd.Series) -> bool:
    sample = column.iloc[:: max(1, len(column) // 100)].dropna()
    if sample.empty or column.dtype.kind not in "OM":
        return False
    share = np.mean([isinstance(cell, str) and is_date(tidy(cell)) for cell in sample])
    return bool(share >= NEARLY_ALL or time_kind(sample) == "moment")


def _names_rows(column: pd.Series) -> bool:
    sample = column.iloc[:_MOST_ROWS].dropna()
    if _is_text(column):
        return bool(sample.nunique() > NEARLY_ALL * len(sample)) and _numbers(column) is None
    return column.dtype.kind in "iuf" and is_id(str(column.name), sample.to_numpy(float))


def _numbers(column: pd.Series) -> np.ndarray | None:
    if column.dtype.kind not in "biuf":
        if pd.api.types.infer_dtype(column) not in ("integer", "floating", "mixed-integer-float"):
            return None
        column = pd.to_numeric(column)
    return np.asarray(column.to_numpy(float, na_value=np.nan))


def _count_copies(columns: list[pd.Series], labels: np.ndarray) -> int:
    """Repeats of rows that no other row nearly equals. Where chance repeats rows, some do."""

    def hashed(j: int) -> np.ndarray:
        values = pd.util.hash_pandas_object(columns[j], index=False).to_numpy()
        return np.asarray(pd.util.hash_array(values + np.uint64(j)))

    rows = pd.util.hash_array(pd.factorize(labels)[0])
    for j in range(len(columns)):
        rows = rows + hashed(j)
        if j == 2 and pd.Series(rows).duplicated().mean() <= _MANY:
            return 0  # three columns already tell the rows apart
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    alone = np.ones(len(first), dtype=bool)
    for j in range(len(columns)):
        if np.sum(counts[alone] - 1) <= _MANY * len(rows):
            return 0
        alone &= ~pd.Series((rows - hashed(j))[first]).duplicated(keep=False).to_numpy()
    # With so few columns that every row recurs often, there is nothing to tell copies by.
    return int(np.sum(counts[alone] - 1)) if alone.sum() >= _FEWEST_ROWS / 2 else 0


def neighbour_excess(columns: list[pd.Series], labels: np.ndarray) -> float:
    """How much more often than by chance a row's nearest neighbour in its class stands near it."""
    rng, rows = np.random.default_rng(0), np.arange(len(labels))
    if len(rows) > _MOST_ROWS:  # in runs, which keep a subject's rows together
        runs = rng.choice(len(rows) // _RUN, _MOST_ROWS // _RUN, replace=False)
        rows = (np.sort(runs)[:, None] * _RUN + np.arange(_RUN)).ravel()
    spread = columns[:: -(-len(columns) // _MOST_COLUMNS)]
    points = np.hstack([_standardised(column.iloc[rows], rng) for column in spread])
    classes, near, chances = pd.factorize(labels[rows])[0], [], []
    for code in np.flatnonzero(np.bincount(classes) >= _FEWEST_ROWS):
        size = int(np.sum(classes == code))
        places = rng.permutation(size)  # so that ties fall anywhere
        own = points[classes == code][places]
        asked = rng.permutation(size)[: -(-_QUERIES * size // len(rows))]
        distances = (own**2).sum(axis=1) - 2 * own[asked] @ own.T
        distances[np.arange(len(asked)), asked] = np.inf
        reach, at = max(3, size // 100), places[asked]
        near.append(np.abs(places[distances.argmin(axis=1)] - at) <= reach)
        chances.append((np.minimum(at, reach) + np.minimum(size - 1 - at, reach)) / (size - 1))
    if not near:
        return 0.0
    chance = np.concatenate(chances)
    excess = float(np.mean(np.concatenate(near) - chance))
    return excess if excess > 5 * np.sqrt(np.sum(chance * (1 - chance))) / len(chance) else 0.0


def _standardised(column: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Numbers with variance 1, and each category as a random point of about that spread."""
    values = _numbers(column)
    if values is None:
        codes, found = pd.factorize(column)
        return (rng.normal(size=(len(found) + 1, 4)) / 2)[codes].astype(np.float32)
    known = np.isfinite(values)
    scaled = np.zeros((len(values), 1), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        if known.any() and 0 < (spread := values[known].std()) < np.inf:
            scaled[known, 0] = (values[known] - values[known].mean()) / spread
    return scaled
