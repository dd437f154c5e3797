"""Sizes past which the library refuses at once instead of running out of memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from selfbound.errors import InputError

MAX_CLASSES = 1_000
MAX_VOTERS = 200_000
# One float64 matrix over pairs of this many voters takes 800 MB, and a solver holds a few.
MAX_PAIRED_VOTERS = 10_000
# Past ten classes: each node of the classifier's default trees holds a float64 for every class.
MAX_ROWS_BY_CLASSES = 20_000_000
# Past this, rounding errors in the weights decide a binomial tail near a tie.
MAX_DRAWS = 100_000_000
# The values of one column of ``by``. Each gets claims of its own, and a share of δ.
MAX_SUBGROUPS = 200

# A container's limit on memory, under versions 2 and 1 of Linux's control groups.
_CGROUP_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def free_memory() -> int:
    """In bytes, also within the limits of a container and of ``ulimit -v``."""
    free = [psutil.virtual_memory().available]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, the file is absent or says "max".
            free.append(int(path.read_text()))
    with suppress(AttributeError):  # Linux only
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            free.append(limit - process.memory_info().vms)
    return min(free)


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Refuse ``work`` that needs more memory than is free."""
    if n_bytes > 1e7 and n_bytes > (free := free_memory()):
        raise InputError(
            f"{work} would take about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"are free. {remedy}"
        )
