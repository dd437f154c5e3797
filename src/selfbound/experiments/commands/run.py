"""`selfbound run`: one fit, or a sweep, configured by Hydra."""

import os
import re
import sys

from selfbound.errors import require_extra

_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")


def main(argv: list[str]) -> int:
    require_extra("`selfbound run`", "hydra", "hydra_plugins", "filelock")
    # One thread, as in the workflow: jobs do not fight for cores, and sums round the same way.
    # NumPy reads these when it is imported, here and in the processes that a launcher starts.
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS})
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # lets errors reach our own handler
    from selfbound.experiments.commands.sweep import run_from_command_line

    sys.argv = ["selfbound run", *argv]
    if any(word.startswith(("install=", "uninstall=")) for word in argv):
        sys.argv[0] = "selfbound"  # the program that the shell is to complete
    if any(word.startswith("query=") for word in argv) and "COMP_LINE" in os.environ:
        # Hydra expects the overrides straight after the program's name.
        os.environ["COMP_LINE"], found = re.subn(r"^\S+\s+run\s", "run ", os.environ["COMP_LINE"])
        if not found:
            return 0
    run_from_command_line()
    return 0
