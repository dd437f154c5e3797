"""HTTP requests that are repeated while the host is busy, and that name why they failed."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import requests
import tenacity
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader, ProtocolError
from urllib3.util import Retry

from selfbound.experiments.datasets import unpacking
from selfbound.experiments.datasets.routes import Settings

PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
FIRST_PAUSE = 1.0


class _PassingError(OSError):
    """The host answers, so another attempt may succeed, after the pause that it asked for."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


def retrying(data: Settings) -> tenacity.Retrying:
    doubling = tenacity.wait_exponential(FIRST_PAUSE, max=30)

    def pause(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        return max(doubling(state), getattr(error, "pause", 0))

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_PassingError),
        wait=pause,
        stop=tenacity.stop_after_attempt(int(data["attempts"]))
        | tenacity.stop_before_delay(data["time_limit"]),
        reraise=True,
    )


def answer(send: Callable[..., requests.Response], name: str, timeout: float) -> requests.Response:
    """The response to one request for ``name``, unless the host is out of reach or busy."""
    try:
        response = send(timeout=timeout)
    except requests.Timeout as error:
        raise OSError(f"no answer within {timeout} s") from error
    except requests.exceptions.SSLError as error:
        raise OSError(
            f"TLS failed: {_cause(error)}. If a proxy signs your traffic, set REQUESTS_CA_BUNDLE "
            "to its certificate"
        ) from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise _PassingError(f"the transfer of {name} broke off") from error
    except requests.ConnectionError as error:
        if error.args and isinstance(error.args[0], ProtocolError):
            raise _PassingError(f"the host hung up before it sent {name}") from error
        raise OSError(f"cannot connect: {_cause(error)}") from error
    if response.status_code in PASSING_STATUSES:
        response.close()
        pause = 0.0
        with suppress(InvalidHeader):
            pause = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        wish = f"; the host asks for a pause of {pause:,.0f} s" if pause else ""
        raise _PassingError(f"HTTP {response.status_code} for {name}{wish}", pause)
    return response


def download(url: str, target: Path, data: Settings) -> None:
    retrying(data)(_download_once, url, target, data)


def _download_once(url: str, target: Path, data: Settings) -> None:
    deadline = time.monotonic() + data["time_limit"]
    with answer(partial(requests.get, url, stream=True), target.name, data["timeout"]) as response:
        if not response.ok:
            raise OSError(f"HTTP {response.status_code} for {target.name}")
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


def _cause(error: BaseException) -> BaseException:
    """requests and urllib3 wrap what the system said in several layers."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
