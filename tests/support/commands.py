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
    screen: str  # both, in the order in which they were written


class _Stream(io.StringIO):
    def __init__(self, screen):
        super().__init__()
        self.screen = screen

    def write(self, text):
        self.screen.append(text)
        return super().write(text)


def run(*words):
    screen = []
    out, err = _Stream(screen), _Stream(screen)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue(), "".join(screen))


def refused(*words):
    """The message of a command that must end with status 2, and leave the current folder alone."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before, outcome = contents(), run(*words)
    assert (outcome.status, outcome.out) == (2, ""), outcome.err
    assert contents() == before
    return outcome.err


def check_console_examples(page, namespace=None):
    """Run each ``$`` line of the page's console blocks, in the current folder. ``...`` in the
    output stands for any text. Given a ``namespace``, the Python blocks run in it, in their turn.
    Returns the number of commands."""
    blocks = re.findall(r"^```(console|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    n_commands = 0
    for language, block in blocks:
        if language == "console":
            for example in re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", block, re.M):
                _check_command(*example)
                n_commands += 1
        elif namespace is not None:
            exec(compile(block, str(page), "exec"), namespace)
    return n_commands


def _check_command(command, expected):
    command = command.replace("\\\n> ", "").replace("\n> ", "\n")
    if command.startswith("selfbound "):
        outcome = run(*shlex.split(command)[1:])
        fails = re.search("error:|not verified|Alarm after|NOT met", expected)
        assert (outcome.status != 0) == bool(fails), outcome.err
        printed = "".join(line for line in outcome.screen.splitlines(True) if "so far)" not in line)
    else:
        command = re.sub(r"^python ", lambda _: shlex.quote(sys.executable) + " ", command)
        printed = subprocess.check_output(command, shell=True, text=True)
    assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed
