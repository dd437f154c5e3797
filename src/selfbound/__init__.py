"""Majority votes that come with a certificate on their own error.

The names in ``__all__`` and the module ``selfbound.torch`` are the public interface. Everything
else is private and may change.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from selfbound._version import __version__

if TYPE_CHECKING:
    from selfbound.core.api import certify, learn, learn_halves
    from selfbound.core.certificate import Certificate
    from selfbound.core.claims.monitoring import monitor
    from selfbound.core.planning import plan, rows_needed
    from selfbound.core.vote import Vote
    from selfbound.errors import NoCertificate
    from selfbound.tool.classifier import SelfBoundingClassifier
    from selfbound.tool.model_file.released_pickles import migrate
    from selfbound.tool.model_file.storage import load, save
    from selfbound.tool.models import certify_model, voter_predictions
    from selfbound.tool.rule import certified_rule
    from selfbound.tool.verifying import verify

# Loaded on first use: importing scikit-learn alone takes longer than most fits.
_HOMES = {
    "Certificate": "core.certificate",
    "NoCertificate": "errors",
    "SelfBoundingClassifier": "tool.classifier",
    "Vote": "core.vote",
    "certified_rule": "tool.rule",
    "certify": "core.api",
    "certify_model": "tool.models",
    "learn": "core.api",
    "learn_halves": "core.api",
    "load": "tool.model_file.storage",
    "migrate": "tool.model_file.released_pickles",
    "monitor": "core.claims.monitoring",
    "plan": "core.planning",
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
    "certified_rule",
    "certify",
    "certify_model",
    "learn",
    "learn_halves",
    "load",
    "migrate",
    "monitor",
    "plan",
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


class _MigrationHint:
    """The pickles of releases 0.1.0 and 0.2.0 start by importing one of these modules."""

    GONE = ("selfbound.certificate", "selfbound.estimator", "selfbound.vote")

    def find_spec(self, name: str, *_: Any) -> None:
        if name not in self.GONE:
            return
        from traceback import extract_stack

        # Whoever only asks importlib.util.find_spec whether the module exists must get None.
        if extract_stack(limit=3)[0].name != "find_spec":
            raise ModuleNotFoundError(
                f"No module named {name!r}. If this is a pickle from selfbound 0.1.0 or 0.2.0, "
                "open it with sb.migrate(path), after `import selfbound as sb`.",
                name=name,
            )


sys.meta_path.append(_MigrationHint())
