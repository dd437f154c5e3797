"""The errors that users are meant to read. The command line prints them without a traceback."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad arguments or bad data. The message names the cause and the remedy."""


class NoCertificate(InputError, AttributeError):
    """No certificate is given, because the data shows that it would probably be false.

    The message names the sign, and the argument that settles it. It is a ``ValueError``, and also
    an ``AttributeError``, so that ``hasattr(classifier, "certificate_")`` is False.

    Examples
    --------
    Errors that come in spells are no independent draws:

    >>> import numpy as np, selfbound as sb
    >>> wrong = np.arange(1000) // 50 % 5 == 0
    >>> try:
    ...     sb.certify(wrong[:, None], np.zeros(1000, bool), time=np.arange(1000))
    ... except sb.NoCertificate as refusal:
    ...     print(str(refusal)[:60])
    no certificate. The errors of successive rows are correlated
    """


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
