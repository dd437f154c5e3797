"""Upstream's files, from upstream."""

import tempfile
import time
from functools import partial
from pathlib import Path

import requests
from tqdm import tqdm

from selfbound.experiments.datasets import unpacking
from selfbound.experiments.datasets.routes import Attempts, Settings
from selfbound.experiments.datasets.routes.local import read_folder
from selfbound.experiments.datasets.rows import Rows

PASSING_STATUSES = {429, 500, 502, 503, 504}
FIRST_PAUSE = 1.0


class _PassingError(OSError):
    """The host answers, so another attempt may succeed."""


def attempts(source: Settings, data: Settings) -> Attempts:
    return {base: partial(_fetch, base, source, data) for base in source.get("urls", [])}


def _fetch(base: str, source: Settings, data: Settings) -> Rows:
    """Keep the files only once they have proved right, so that no error page stays behind."""
    folder = data["folder"] / source["name"]
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        for name in source["files"]:
            _download_with_retries(base + name, Path(scratch, name), data)
        rows = read_folder(Path(scratch), source)
        for name in source["files"]:
            # A file that the user put there is theirs, even if it is wrong.
            if not (folder / name).exists():
                Path(scratch, name).replace(folder / name)
    return rows


def _download_with_retries(url: str, target: Path, data: Settings) -> None:
    for retry in range(int(data["attempts"]) - 1):
        try:
            return _download(url, target, data)
        except _PassingError:
            time.sleep(min(FIRST_PAUSE * 2**retry, 30))
    return _download(url, target, data)


def _download(url: str, target: Path, data: Settings) -> None:
    deadline = time.monotonic() + data["time_limit"]
    try:
        response = requests.get(url, stream=True, timeout=data["timeout"])
    except requests.Timeout as error:
        raise OSError(f"no answer within {data['timeout']} s") from error
    except requests.ConnectionError as error:
        raise OSError(f"cannot connect ({type(error).__name__})") from error
    with response:
        if not response.ok:
            kind = _PassingError if response.status_code in PASSING_STATUSES else OSError
            raise kind(f"HTTP {response.status_code} for {target.name}")
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else None
        progress = tqdm(desc=target.name, total=size, unit="B", unit_scale=True, delay=1)
        with progress, target.open("wb") as file:
            try:
                for chunk in response.iter_content(1 << 14):
                    progress.update(file.write(chunk))
                    if file.tell() > unpacking.MAX_BYTES:
                        raise OSError(f"{target.name} exceeds {unpacking.MAX_BYTES:,} bytes")
                    if time.monotonic() > deadline:
                        raise OSError(f"not done within data.time_limit={data['time_limit']} s")
            except requests.RequestException as error:
                raise _PassingError(f"the transfer of {target.name} broke off") from error
