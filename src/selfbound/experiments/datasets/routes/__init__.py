"""The ways to a source. Each module's ``attempts`` names the places that it can try."""

from collections.abc import Callable, Mapping
from typing import Any

from selfbound.experiments.datasets.rows import Rows

Settings = Mapping[str, Any]
Attempts = dict[str, Callable[[], Rows]]
