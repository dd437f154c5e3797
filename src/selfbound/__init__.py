"""Majority votes that come with a certificate on their own error.

The names in ``__all__`` and the module ``selfbound.torch`` are the public interface. Everything
else is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from selfbound._version import __version__

if TYPE_CHECKING:
    from selfbound.api import certify, learn, learn_halves
    from selfbound.certificate import Certificate
    from selfbound.vote import Vote

# Loaded on first use: importing scikit-learn alone takes longer than most fits.
_HOMES = {
    "Certificate": "certificate",
    "Vote": "vote",
    "certify": "api",
    "learn": "api",
    "learn_halves": "api",
}

__all__ = [
    "Certificate",
    "Vote",
    "__version__",
    "certify",
    "learn",
    "learn_halves",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selfbound' has no attribute {name!r}")
    return getattr(import_module(f"selfbound.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
