"""The commit of the project that a run belongs to."""

import subprocess
from pathlib import Path

from selfbound.experiments.locations import SNAKEFILE


def current_commit() -> str | None:
    """That of the working folder, or else of a checkout of selfbound; "-dirty" marks edits."""
    checkout = [SNAKEFILE.parent] if (SNAKEFILE.parent / ".git").exists() else []
    for folder in [Path(), *checkout]:
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return None
        if done.returncode == 0:
            return done.stdout.strip()
    return None
