"""What the tool's guard finds in a benchmark's table, whose protocol deals the rows at random."""

from typing import Any

import pandas as pd

from selfbound.experiments.datasets.task import Task
from selfbound.tool.guards.copies import has_copies
from selfbound.tool.guards.dependence import find_dependence


def check(*, task: Task, seed: int, source: pd.DataFrame) -> list[dict[str, Any]]:
    """The function of the grid ``dependence``. ``source`` is the whole table, in its order."""
    X, y = source.iloc[:, :-1], source.iloc[:, -1]
    row: dict[str, Any] = {"copies": has_copies(X, y)}
    if found := find_dependence(X, y):
        row |= {"sign": found.kind, "finding": found.text}
    return [row]
