"""The content of a source, in one form whatever file it came from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.datasets.arrays import Stored, fingerprint

if TYPE_CHECKING:
    import pandas as pd

MISSING = "?"
MAX_CELLS = 200_000_000


class TargetError(InputError):
    """The data came, but without a column of classes."""


class AbsentTargetError(TargetError):
    """The file has no column of that name, though another copy may."""


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"{n_rows:,} rows of {n_columns:,} features exceed the limit of {MAX_CELLS:,} cells. "
            "Use fewer rows, or drop columns of identifiers and free text."
        )


@dataclass(frozen=True, eq=False)
class Rows(Stored):
    """All rows in upstream order. ``categories`` and ``labels`` index the sorted ``words``."""

    STORED = ("numbers", "categories", "labels", "words")

    numbers: np.ndarray
    categories: np.ndarray
    labels: np.ndarray
    words: np.ndarray

    @classmethod
    def build(
        cls, numbers: np.ndarray, labels: np.ndarray, categories: np.ndarray | None = None
    ) -> Self:
        text = np.column_stack([labels] if categories is None else [labels, categories])
        if len(numbers) != len(text) or not len(text):
            raise InputError(f"found {len(numbers)} rows of features and {len(text)} labels")
        cells = text.ravel().tolist()
        # A table's labels may be numbers, which keep their own order.
        words = sorted(set(cells), key=lambda cell: (isinstance(cell, str), cell))
        index = {word: code for code, word in enumerate(words)}
        codes = np.array([index[cell] for cell in cells], dtype=np.int32).reshape(text.shape)
        return cls(_compact(numbers), codes[:, 1:], codes[:, 0], np.array(list(index), dtype=str))

    @classmethod
    def from_frame(cls, features: "pd.DataFrame", labels: np.ndarray) -> Self:
        """Numeric columns are numbers, and all others categories."""
        numeric = features.select_dtypes("number")
        text = features.drop(columns=numeric.columns).astype(object)
        return cls.build(numeric.to_numpy(), labels, text.where(text.notna(), MISSING).to_numpy())

    def to_frame(self) -> "pd.DataFrame":
        """The numeric columns, the categorical ones as text, and last the column `label`."""
        import pandas as pd

        features = [*self.numbers.T.astype(float), *self.words[self.categories.T]]
        columns = {f"x{number}": column for number, column in enumerate(features, 1)}
        return pd.DataFrame(columns | {"label": self.words[self.labels]})

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.numbers, self.categories, self.labels, self.words)


def _compact(numbers: np.ndarray) -> np.ndarray:
    """Bytes where they hold the values, as for pixels, and float32 otherwise."""
    if numbers.dtype == np.uint8:
        return numbers
    with np.errstate(over="ignore", invalid="ignore"):
        single = numbers.astype(np.float32, copy=False)
        small = single.astype(np.uint8)
    if np.isinf(single).any():
        raise InputError("a feature is infinite or beyond 3e38; rescale it or drop its rows")
    return small if np.array_equal(small, single) else single + 0  # + 0 turns −0 into 0
