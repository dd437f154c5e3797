"""Running the command line in this process, and the examples in a page of the docs."""

import contextlib
import doctest
import io
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from selfbound.tool.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue())


def refused(*words):
    """The message of a command that must end with status 2, and leave the current folder alone."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before, outcome = contents(), run(*words)
    assert (outcome.status, outcome.out) == (2, ""), outcome.err
    assert contents() == before
    return outcome.err


def check_console_examples(page):
    """Run each ``$`` line of the page's console blocks, in the current folder. ``...`` in the
    output stands for any text. Returns the number of commands."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    examples = re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    for command, expected in examples:
        command = command.replace("\n> ", "\n")
        if command.startswith("selfbound "):
            outcome = run(*shlex.split(command)[1:])
            assert (outcome.status != 0) == bool(
                re.search("error:|not verified|Alarm after", expected)
            )
            lines = outcome.err.splitlines(keepends=True)
            printed = "".join(line for line in lines if "so far)" not in line) + outcome.out
        else:
            command = re.sub(r"^python ", lambda _: shlex.quote(sys.executable) + " ", command)
            printed = subprocess.check_output(command, shell=True, text=True)
        assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed
    return len(examples)
