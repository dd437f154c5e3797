"""The errors of a data set that could not be had, or not be used."""

from selfbound.errors import InputError


class DownloadError(OSError):
    """Every allowed route failed. The message says what was tried and what to do."""


class TargetError(InputError):
    """The data came, but without a column of classes. No other file or route would help."""
