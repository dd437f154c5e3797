"""Running a program that downloads, within a time limit."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path


def run(command: Sequence[str], folder: Path, time_limit: float, **environment: str) -> str:
    """The program's output; an OSError with its last complaint if it fails."""
    if shutil.which(command[0]) is None:
        raise OSError(f"{command[0]} is not installed")
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=time_limit,
        )
    except subprocess.TimeoutExpired as error:
        raise OSError(f"not done within data.time_limit={time_limit} s") from error
    if done.returncode:
        # npm ends on the path of its log, so the last line alone would say nothing.
        complaint = " ".join(done.stderr.strip().splitlines()[-3:])
        raise OSError(complaint[:500] or f"exit status {done.returncode}")
    return done.stdout
