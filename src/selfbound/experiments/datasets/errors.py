"""The error of a data set that could not be had."""


class DownloadError(OSError):
    """Every allowed route failed. The message says what was tried and what to do."""
