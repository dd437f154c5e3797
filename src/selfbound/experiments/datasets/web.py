"""Downloads that are repeated while the host is busy, and that name why they failed."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

import requests
import tenacity
from urllib3.exceptions import InvalidHeader, ProtocolError
from urllib3.util import Retry

from selfbound import progress
from selfbound.experiments.datasets import unpacking

Settings = Mapping[str, Any]

PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
FIRST_PAUSE = 1.0


class _PassingError(OSError):
    """The host answers, so another attempt may succeed, after the pause that it asked for."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


class Description(NamedTuple):
    """What OpenML says about a data set: where its files are, and what its columns mean."""

    arff: str
    md5: str | None
    parquet: str | None
    target: str | None
    ignored: list[str]


def download(url: str, target: Path, data: Settings) -> Path:
    _retrying(data)(_download_once, url, target, data)
    return target


def openml_description(number: int, scratch: Path, data: Settings) -> Description:
    """One request to OpenML's REST API."""
    url = f"{data['openml_server'].rstrip('/')}/data/{number}"
    content = download(url, scratch / "description.xml", data).read_bytes()
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError:
        root = ElementTree.Element("nothing")

    def texts(tag: str) -> list[str]:
        return [each.text.strip() for each in root.iterfind(f"{{*}}{tag}") if each.text]

    def text(tag: str) -> str | None:
        return next(iter(texts(tag)), None)

    if not (arff := text("url")):
        raise OSError(text("message") or f"{url} gave no description of a data set")
    # A sparse file's absent cells are zeros, which only its ARFF is sure to say.
    parquet = None if str(text("format")).lower() == "sparse_arff" else text("parquet_url")
    listed = ",".join([*texts("ignore_attribute"), *texts("row_id_attribute")]).split(",")
    ignored = [name.strip(' "') for name in listed if name]
    target = text("default_target_attribute")
    return Description(arff, text("md5_checksum"), parquet, target, ignored)


def _retrying(data: Settings) -> tenacity.Retrying:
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


def _answer(url: str, name: str, timeout: float) -> requests.Response:
    """The response to one request for ``name``, unless the host is out of reach or busy."""
    try:
        response = requests.get(url, stream=True, timeout=timeout)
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
        raise OSError(f"cannot connect to {urlsplit(url).hostname}: {_cause(error)}") from error
    if response.status_code in PASSING_STATUSES:
        response.close()
        pause = 0.0
        with suppress(InvalidHeader):
            pause = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        wish = f"; the host asks for a pause of {pause:,.0f} s" if pause else ""
        raise _PassingError(f"HTTP {response.status_code} for {name}{wish}", pause)
    return response


def _download_once(url: str, target: Path, data: Settings) -> None:
    deadline = time.monotonic() + data["time_limit"]
    with _answer(url, target.name, data["timeout"]) as response:
        if not response.ok:
            # OpenML says why in the body, as for an unknown id.
            said = re.search(rb"<oml:message>([^<]*)", next(response.iter_content(4096), b""))
            why = f": {said[1].decode(errors='replace')}" if said else ""
            raise OSError(f"HTTP {response.status_code} for {target.name}{why}")
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else None
        with (
            progress.shown(after=1),
            progress.stage(f"downloading {target.name}", size, "B") as bar,
            target.open("wb") as file,
        ):
            try:
                for chunk in response.iter_content(1 << 14):
                    bar.update(file.write(chunk))
                    if file.tell() > unpacking.MAX_BYTES:
                        raise OSError(f"{target.name} exceeds {unpacking.MAX_BYTES:,} bytes")
                    if time.monotonic() > deadline:
                        raise OSError(f"not done within data.time_limit={data['time_limit']} s")
            except requests.RequestException as error:
                raise _PassingError(f"the transfer of {target.name} broke off") from error


def _cause(error: BaseException) -> BaseException:
    """What the system said, which requests and urllib3 wrap in several layers."""
    while type(error).__module__.startswith(("requests", "urllib3")):
        if not (inner := error.__cause__ or error.__context__):
            break
        error = inner
    return error
