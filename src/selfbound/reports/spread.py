"""What follows ±: a standard deviation, or half of a Student interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from selfbound.experiments.results.report_options import ReportOptions


@dataclass(frozen=True)
class Spread:
    kind: str = "interval"
    level: float = 0.05

    @classmethod
    def of(cls, options: ReportOptions, default: str = "interval") -> "Spread":
        return cls(options.spread or default, options.level)

    def __str__(self) -> str:
        return (
            "s.d."
            if self.kind == "sd"
            else f"half the {100 * (1 - self.level):g}% Student interval"
        )

    @property
    def plural(self) -> str:
        return "standard deviations" if self.kind == "sd" else "intervals"

    def width(self, sd: ArrayLike, count: ArrayLike) -> np.ndarray:
        """From the standard deviation of ``count`` values, which is NaN for one value."""
        sds, counts = np.asarray(sd, dtype=float), np.asarray(count, dtype=float)
        if self.kind == "sd" or np.isnan(sds).all():
            return sds
        from scipy.special import stdtrit  # the paper's own run has one seed, and is spared SciPy

        return np.asarray(stdtrit(counts - 1, 1 - self.level / 2) * sds / np.sqrt(counts))
