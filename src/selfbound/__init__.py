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
    from selfbound.claims.monitoring import monitor
    from selfbound.estimator.classifier import SelfBoundingClassifier
    from selfbound.estimator.models import certify_model, voter_predictions
    from selfbound.estimator.storage import load, save
    from selfbound.estimator.verifying import verify
    from selfbound.sample_size import rows_needed
    from selfbound.vote import Vote

# Loaded on first use: importing scikit-learn alone takes longer than most fits.
_HOMES = {
    "Certificate": "certificate",
    "SelfBoundingClassifier": "estimator.classifier",
    "Vote": "vote",
    "certify": "api",
    "certify_model": "estimator.models",
    "learn": "api",
    "learn_halves": "api",
    "load": "estimator.storage",
    "monitor": "claims.monitoring",
    "rows_needed": "sample_size",
    "save": "estimator.storage",
    "verify": "estimator.verifying",
    "voter_predictions": "estimator.models",
}

__all__ = [
    "Certificate",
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
