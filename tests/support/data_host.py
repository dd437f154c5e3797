"""A data host on loopback, and a small source for it to serve."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from selfbound.experiments.datasets.formats import parse

ROOT = Path(__file__).parents[2]
SHARED_DATA = Path(os.environ.get("SELFBOUND_DATA") or ROOT.parent / "shared" / "data")
TOY_ROWS = [(row / 4, "abc"[row % 3], "yes" if row % 2 else "no") for row in range(40)]
TOY_FILE = "".join(f"{x},{word},{label}\n" for x, word, label in TOY_ROWS).encode()
ERROR_PAGE = b"<!DOCTYPE html>\n<html><body><h1>Sorry, we have moved</h1></body></html>\n"


def configured(group: str, name: str, *overrides: str) -> dict:
    with initialize_config_dir(str(ROOT / "conf"), version_base=None):
        return OmegaConf.to_container(compose(f"{group}/{name}", overrides), resolve=True)[group]


def toy_dataset(**routes) -> dict:
    layout = {"format": "text", "label": -1}
    fingerprint = parse([TOY_FILE], layout).fingerprint
    return {
        "classes": None,
        "split": {"kind": "shuffled", "test_share": 0.5},
        "categories": "one_hot",
        "scale": "none",
        "source": {"name": "toy", "files": ["toy.data"], "layout": layout}
        | {"fingerprint": fingerprint, **routes},
    }


def data_settings(folder: Path, *routes: str, **others) -> dict:
    limits = {"timeout": 30, "attempts": 2, "time_limit": 120}
    return {"folder": str(folder), "routes": list(routes), **limits, **others}


class Host(ThreadingHTTPServer):
    """Serves ``files``. ``faults[path]`` lists what goes wrong on successive requests for it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files: dict[str, bytes] = {}
        self.faults: dict[str, list[str]] = {}
        self.requests: list[str] = []
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        host = self.server
        host.requests.append(self.path)
        fault = host.faults[self.path].pop(0) if host.faults.get(self.path) else None
        if fault == "no answer":
            host.closing.wait()
            return
        if fault == "hang up":
            return
        if fault and fault.startswith("wait "):
            self.send_response(429)
            self.send_header("Retry-After", fault.removeprefix("wait "))
            self.end_headers()
            return
        if fault == "unknown id":
            self.send_response(412)
            self.end_headers()
            self.wfile.write(b"<oml:error><oml:message>Unknown dataset</oml:message></oml:error>")
            return
        if fault == "503" or self.path not in host.files:
            self.send_error(503 if fault else 404)
            return
        whole = host.files[self.path]
        half = whole[: whole.rfind(b"\n", 0, len(whole) // 2) + 1]
        body = {"error page": ERROR_PAGE, "half a file": half, "broken off": half}.get(fault, whole)
        self.send_response(200)
        self.send_header("Content-Length", str(len(whole if fault == "broken off" else body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args) -> None:
        pass


@contextmanager
def serving() -> Iterator[Host]:
    with Host() as host:
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield host
        finally:
            host.closing.set()
            host.shutdown()
