"""The errors that users are meant to read. The command line prints them without a traceback."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad arguments or bad data. The message names the cause and the remedy."""


class MissingExtraError(ImportError):
    """A feature needs packages that a plain install leaves out."""


def require_extra(feature: str, *modules: str, extra: str = "experiments") -> None:
    """Say what to install if one of ``modules``, which ``feature`` needs, is absent."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise MissingExtraError(
            f"{feature} needs {', '.join(missing)}, from the '{extra}' extra. "
            f'In the selfbound source folder, run: pip install ".[{extra}]"'
        )
