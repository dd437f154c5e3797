"""Plant each fault of mutations.toml in a copy of the source, and require a test to fail.

The checkout is never edited. The exit status is 1 unless every fault is caught.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ProcessPoolExecutor
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = Path("src/selfbound")
COPIED = ("src", "tests", "conf")
# Each run forks from one process with these loaded, as they take longer than its tests.
PRELOADED = ["pytest", "hypothesis", "mpmath", "pandas", "scipy.stats", "sklearn.ensemble"]
# A fault that only breaks the code shows nothing about the tests.
CRASH = re.compile(r"\b(Name|Type|Attribute|Index|Key|Import|Syntax|UnboundLocal)Error\b")


class Fault(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    tests: list[str]

    def planted(self, source: str) -> str:
        if (count := source.count(self.old)) != 1:
            raise LookupError(
                f"{self.name}: {self.file} holds {self.old!r} {count} times, not once. Bring "
                "scripts/mutations.toml up to date."
            )
        return source.replace(self.old, self.new)


def read_faults() -> list[Fault]:
    listed = tomllib.loads((ROOT / "scripts/mutations.toml").read_text("utf-8"))
    return [Fault(name, **entry) for name, entry in listed.items()]


def run_tests(copy: Path, tests: list[str]) -> tuple[int, str]:
    """The exit status and the output of pytest, in a process that has yet to import selfbound."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(_pytest, copy, tests).result()


def _pytest(copy: Path, tests: list[str]) -> tuple[int, str]:
    import pytest

    os.chdir(copy)
    os.environ |= {"PYTHONPATH": str(copy / "src"), "COLUMNS": "500"}
    sys.path.insert(0, str(copy / "src"))
    options = ["-x", "-q", "--tb=no", "-rfE", "-p", "no:cacheprovider"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = pytest.main([*options, *(f"tests/{test}" for test in tests)])
    return int(status), output.getvalue()


def rewrite(path: Path, source: str) -> None:
    path.write_text(source, "utf-8")
    # Python would take an edit of the same length, in the same second, for no edit.
    Path(cache_from_source(str(path))).unlink(missing_ok=True)


def verdict(copy: Path, fault: Fault) -> tuple[str, str]:
    """Whether the fault was caught, survived or broke the code, and the test that failed."""
    path = copy / PACKAGE / fault.file
    source = path.read_text("utf-8")
    rewrite(path, fault.planted(source))
    status, output = run_tests(copy, fault.tests)
    rewrite(path, source)
    if status == 0:
        return "SURVIVED", ""
    failure = re.search(r"^FAILED tests/(.*)", output, re.M)
    if status != 1 or not failure or CRASH.search(failure[1]):
        return "BROKEN", failure[1] if failure else output[-500:]
    return "caught", failure[1].split(" - ")[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the faults whose name holds one of these")
    words = parser.parse_args().words
    faults = [fault for fault in read_faults() if any(w in fault.name for w in words or [""])]
    if not faults:
        parser.error("no fault has such a name")
    for fault in faults:
        fault.planted((ROOT / PACKAGE / fault.file).read_text("utf-8"))

    os.environ["OMP_NUM_THREADS"] = "1"
    started, caught = time.monotonic(), 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in COPIED:
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        status, output = run_tests(copy, sorted({test for fault in faults for test in fault.tests}))
        if status:
            print(f"The tests fail without any fault:\n{output}")
            return 1
        for fault in faults:
            outcome, detail = verdict(copy, fault)
            caught += outcome == "caught"
            print(f"{outcome:9}{fault.name:58}{detail}", flush=True)
    print(f"{caught} of {len(faults)} faults caught, in {time.monotonic() - started:.0f} s.")
    return int(caught < len(faults))


if __name__ == "__main__":
    sys.exit(main())
