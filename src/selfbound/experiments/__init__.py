"""The pipeline: conf/ in, results out. Only the names in ``__all__`` are public."""

from importlib import import_module
from typing import Any

# Loaded on first use, as every job imports this package.
_HOMES = {
    "load_results": "results.merging",
    "load_votes": "results.notebook",
    "Voters": "voters.families",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
