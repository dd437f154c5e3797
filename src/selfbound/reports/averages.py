"""The one place where fits are averaged: over their repeats, and then over the tasks.

The functions take the rows of a `Fits` table, in which ``repeat`` is equal for exactly those fits
that may be averaged.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from selfbound.errors import InputError
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering.tables import Cell

METRICS = {"bound": "Certificate", "test_risk": "Test risk"}
MEAN_AND_SD = "Means over the seeds, ± their standard deviation."


@dataclass(frozen=True)
class Spread:
    """What follows ±: a standard deviation, or half of a Student interval."""

    kind: str = "interval"
    level: float = 0.05

    @classmethod
    def of(cls, options: ReportOptions) -> "Spread":
        return cls(options.spread or "interval", options.level)

    def __str__(self) -> str:
        if self.kind == "sd":
            return "s.d."
        return f"half the {100 * (1 - self.level):g}% Student interval"

    @property
    def plural(self) -> str:
        return "standard deviations" if self.kind == "sd" else "intervals"

    @property
    def heading(self) -> str:
        return "s.d." if self.kind == "sd" else "±"

    def width(self, sd: ArrayLike, count: ArrayLike) -> np.ndarray:
        """From the standard deviation of ``count`` values, which is NaN for one value."""
        sds, counts = np.asarray(sd, dtype=float), np.asarray(count, dtype=float)
        if self.kind == "sd" or np.isnan(sds).all():
            return sds
        from scipy.special import stdtrit  # the paper's own run has one seed, and is spared SciPy

        return np.asarray(stdtrit(counts - 1, 1 - self.level / 2) * sds / np.sqrt(counts))

    def added_to(self, means: pd.DataFrame) -> pd.DataFrame:
        """Means of `over_repeats` or `over_tasks`, with a ``METRIC_width`` for each metric."""
        metrics = [name.removesuffix("_sd") for name in means if str(name).endswith("_sd")]
        widths = {f"{m}_width": self.width(means[f"{m}_sd"], means["count"]) for m in metrics}
        return means.assign(**widths)


def over_repeats(
    fits: pd.DataFrame, by: Sequence[str], metrics: Sequence[str] = tuple(METRICS)
) -> pd.DataFrame:
    """The means of each group of ``by``, in order of appearance. Unlike fits are refused.

    Draws are averaged within their seed. ``METRIC_sd`` is the standard deviation over ``count`` of
    the ``unit``: seeds, or draws where there is one seed. Put `seed` in ``by`` for a mean of each.
    """
    by, metrics = list(by), list(metrics)
    groups = fits.groupby(by, sort=False, dropna=False)
    if (mixed := groups["repeat"].transform("nunique") > 1).any():
        where = ", ".join(map(str, fits.loc[mixed, by].iloc[0]))
        raise InputError(
            f"The fits of {where} differ in more than their seed and draw, and this report has no "
            "place for the difference. Put them in separate grids, or use `selfbound report`."
        )
    one_seed = groups["seed"].transform("nunique") == 1
    units = fits[list(dict.fromkeys([*by, *metrics]))].assign(
        unit=one_seed.map({True: "draws", False: "seeds"}),
        each=fits["draw"].where(one_seed, fits["seed"]),
    )
    keys = [*by, "unit"]
    within = _means(_groups(units, [*keys, "each"])[metrics])
    return _with_spread(_groups(within, keys)).reset_index("unit")


def over_tasks(
    fits: pd.DataFrame, by: Sequence[str], metrics: Sequence[str] = tuple(METRICS)
) -> pd.DataFrame:
    """The means of each group of ``by`` over its ``tasks``, which count equally.

    ``METRIC_sd`` is the standard deviation of the ``count`` seeds' means. Both are empty unless
    every task has every seed.
    """
    by, metrics = list(by), list(metrics)
    tasks = _groups(over_repeats(fits, [*by, "task"], metrics)[metrics], by)
    means, spreads = _means(tasks), [*(f"{metric}_sd" for metric in metrics), "count"]
    means = means.reindex(columns=[*metrics, *spreads]).assign(tasks=tasks.size())
    if fits["seed"].nunique() > 1:
        each = over_repeats(fits, [*by, "task", "seed"], metrics)[metrics]
        seeds = _with_spread(_groups(_means(_groups(each, [*by, "seed"])), by))
        whole = _groups(each, by).size() == means["tasks"] * seeds["count"]
        means[spreads] = seeds[spreads].where(whole, axis="index")
    return means


def by_seed(fits: pd.DataFrame, columns: str, metric: str) -> pd.DataFrame:
    """A row for each seed that has a fit for every value in ``columns``."""
    return over_repeats(fits, ["seed", columns], [metric])[metric].unstack().dropna()


def paired(fits: pd.DataFrame, across: str, within: Sequence[str] = ()) -> pd.DataFrame:
    """Only the tasks and seeds that every value of ``across`` has: like is compared with like.

    With ``within``, each group of those columns is paired on its own.
    """
    by = list(within)
    met = _groups(fits, list(dict.fromkeys([*by, "task", "seed"])))[across].transform("nunique")
    every = _groups(fits, by)[across].transform("nunique") if by else fits[across].nunique()
    return fits[met == every]


def mean_cell(mean: float, width: float, digits: int, heading: str = "s.d.") -> Cell:
    """Such as ``0.200 ± 0.014``. In a CSV file the spread has a column with this heading."""
    if pd.isna(mean):
        return Cell(None)
    if pd.isna(width):
        return Cell(mean, f"{mean:.{digits}f}")
    return Cell(mean, f"{mean:.{digits}f} ± {width:.{digits}f}", more={heading: width})


def mean_cells(
    fits: pd.DataFrame, by: Sequence[str], digits: int, metrics: Sequence[str] = tuple(METRICS)
) -> dict[Any, dict[str, Cell]]:
    """For each group of ``by``, each metric's mean ± s.d. An absent group has empty cells."""
    cells: dict[Any, dict[str, Cell]] = defaultdict(lambda: dict.fromkeys(metrics, Cell(None)))
    for names, mean in over_repeats(fits, by, metrics).to_dict("index").items():
        cells[names] = {name: mean_cell(mean[name], mean[f"{name}_sd"], digits) for name in metrics}
    return cells


def clipping_notes(fits: pd.DataFrame) -> list[str]:
    """For the rows of a table that `Fits.clipped` gave."""
    if not (count := fits["clipped"].sum()):
        return []
    return [
        f"Bounds are clipped at 1, where they are vacuous: this lowers {count:,} of "
        f"{fits['bound'].count():,}."
    ]


def _groups(rows: pd.DataFrame, by: list[str]) -> Any:
    return rows.groupby(by, sort=False, dropna=False)


def _means(groups: Any) -> pd.DataFrame:
    """A mean that lacks one of its values is no number."""
    return groups.mean().where(groups.count().eq(groups.size(), axis="index"))


def _with_spread(groups: Any) -> pd.DataFrame:
    means = _means(groups)
    spreads = groups.std().where(means.notna()).add_suffix("_sd")
    return pd.concat([means, spreads], axis=1).assign(count=groups.size())
