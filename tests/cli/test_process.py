"""What only a real process shows."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import run
from support.tables import as_csv, records

COMMAND = [sys.executable, "-m", "selfbound"]
VOTES = "truth,a\né,é\nb,b\n".encode()


def test_help_imports_nothing_heavy():
    script = """
import contextlib, sys
from selfbound.tool.cli import main
for command in ([], ["fit"], ["predict"], ["certify"], ["verify"], ["monitor"], ["plan"]):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
sys.exit(" ".join({"torch", "cvxpy", "sklearn", "pandas"} & set(sys.modules)) or 0)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).count(b"usage:") == 7


def test_unknown_or_absent_command():
    assert run("fitt").status == run().status == 2


def test_pipe_in_and_out_under_an_ascii_locale(fitted):
    rows = records(5, seed=2)
    printed = subprocess.check_output(
        [*COMMAND, "predict", fitted / "model", "-", "--copy", "city"],
        input=as_csv(rows).encode(),
        env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )
    assert printed.decode() == as_csv([row[2:] for row in rows], ["city", "prediction"])


def certify_into(stdout):
    words = [*COMMAND, "certify", "-", "--target", "truth"]
    done = subprocess.run(words, input=VOTES, stdout=stdout, stderr=subprocess.PIPE, check=False)
    assert all(line.startswith(b"selfbound: ") for line in done.stderr.splitlines())
    return done


def test_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as stream:
        done = certify_into(stream)
    assert done.returncode == 141
    assert b"error" not in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_behind_standard_output():
    with Path("/dev/full").open("wb") as stream:
        done = certify_into(stream)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="closes streams with the shell")
def test_closed_streams(fitted):
    def predict(redirection):
        words = [*COMMAND, "predict", fitted / "model", "-"]
        script = ["sh", "-c", f'"$@" {redirection}', "sh", *words]
        table = as_csv([[2500, 1, "Oslo", "yes"]]).encode()
        return subprocess.run(script, input=table, capture_output=True, check=False)

    done = predict(">&-")
    assert done.returncode == 1
    assert done.stderr.endswith(b"standard output is closed, so the result cannot be printed\n")
    done = predict("2>&-")
    assert (done.returncode, done.stdout) == (0, b"prediction\nyes\n")
