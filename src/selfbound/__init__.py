"""Majority votes that come with a certificate on their own error.

The names in ``__all__`` and the module ``selfbound.torch`` are the public interface. Everything
else is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from selfbound._version import __version__

if TYPE_CHECKING:
    from selfbound.core.api import certify, learn, learn_halves
    from selfbound.core.certificate import Certificate
    from selfbound.core.claims.monitoring import monitor
    from selfbound.core.planning import rows_needed
    from selfbound.core.vote import Vote
    from selfbound.errors import NoCertificate
    from selfbound.tool.classifier import SelfBoundingClassifier
    from selfbound.tool.model_file.storage import load, save
    from selfbound.tool.models import certify_model, voter_predictions
    from selfbound.tool.verifying import verify

# Loaded on first use: importing scikit-learn alone takes longer than most fits.
_HOMES = {
    "Certificate": "core.certificate",
    "NoCertificate": "errors",
    "SelfBoundingClassifier": "tool.classifier",
    "Vote": "core.vote",
    "certify": "core.api",
    "certify_model": "tool.models",
    "learn": "core.api",
    "learn_halves": "core.api",
    "load": "tool.model_file.storage",
    "monitor": "core.claims.monitoring",
    "rows_needed": "core.planning",
    "save": "tool.model_file.storage",
    "verify": "tool.verifying",
    "voter_predictions": "tool.models",
}

__all__ = [
    "Certificate",
    "NoCertificate",
    "SelfBoundingClassifier",
    "Vote",
    "__version__",
    "certify",
    "certify_model",
    "learn",
    "learn_halves",
    "load",
    "monitor",
    "rows_needed",
    "save",
    "verify",
    "voter_predictions",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selfbound' has no attribute {name!r}")
    return getattr(import_module(f"selfbound.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
