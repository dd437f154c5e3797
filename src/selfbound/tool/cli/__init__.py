"""The command line: pick a command's module, and turn its failures into one message each."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import TextIO

from selfbound import progress
from selfbound._version import __version__
from selfbound.errors import MissingExtraError
from selfbound.rendering.escaping import visible_text

# Each is a module with `main(argv) -> int`, imported only when it is asked for.
COMMANDS = {
    "fit": "learn a classifier from a table, with a certificate on its error",
    "predict": "label the rows of a table with what `fit` or `certify` saved",
    "certify": "certify predictions from any tool: a model, several, or a panel of judges",
    "verify": "recompute a certificate from its ingredients, in high precision",
    "monitor": "test whether a certificate still holds on later rows",
    "plan": "say how many rows it takes to certify an error or a sensitivity",
    "run": "run one experiment, or a sweep with -m (Hydra)",
    "reproduce": "run the published experiments in the current folder (Snakemake)",
    "report": "turn a sweep's folder into tables and plots",
    "compare": "list the cells in which two folders of results differ",
    "audit": "try to refute an algorithm, or a bound of your own",
}
_OF_THE_PIPELINE = {
    "run": "experiments.commands.run",
    "reproduce": "experiments.commands.reproduce",
    "report": "reports.command",
    "compare": "reports.compare",
    "audit": "experiments.commands.audit",
}
_IN_RESULTS = ("run.json", "result.json", "*/result.json")

FAILED, BAD_INPUT, FALLS_SHORT, INTERRUPTED, BROKEN_PIPE = 1, 2, 3, 130, 141
# The columns that `predict` writes, and that other commands know again.
PREDICTION, ANSWERED, SEEN = "prediction", "answered", "seen"
_QUIET_SECONDS = 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``selfbound COMMAND ...`` and return its exit status."""
    _occupy_closed_streams()
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["-sc"]:  # how Hydra's tab completion calls back
        words.insert(0, "run")
    if not words:
        _parser().print_help(sys.stderr)
        return BAD_INPUT
    command = _parser().parse_args(words[:1]).command
    try:
        shown = progress.shown(command not in _OF_THE_PIPELINE, after=_QUIET_SECONDS)
        with warnings.catch_warnings(), shown:
            warnings.simplefilter("default", UserWarning)  # dropped rows are always said aloud
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            module = _OF_THE_PIPELINE.get(command, f"tool.cli.{command}")
            if command == "verify" and _names_results(words):
                module = "reports.verify"
            status: int = import_module(f"selfbound.{module}").main(words[1:])
        if sys.stdout is not None:
            sys.stdout.flush()
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _discard(sys.stdout)
        return BROKEN_PIPE
    except ValueError as error:
        say(f"error: {error}")
        return BAD_INPUT
    except MissingExtraError as error:
        say(f"error: {error}")
        return FAILED
    except MemoryError:
        say("error: out of memory. Use fewer rows or columns, or a larger machine.")
        return FAILED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        _discard(sys.stdout)
        return FAILED
    return status


def say(message: str) -> None:
    """Tell the user something, on standard error: standard output is for results."""
    try:
        with progress.paused():
            print(f"selfbound: {visible_text(message)}", file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _names_results(words: list[str]) -> bool:
    """Whether what is to be verified is the pipeline's results, and no single certificate."""
    for before, word in pairwise(words):
        if not before.startswith("-") or before in ("--json", "--votes") or "=" in before:
            path = Path(word).parent if Path(word).name == "results.csv" else Path(word)
            found = path.is_dir() and any(any(path.glob(name)) for name in _IN_RESULTS)
            if found and not (path / "certificate.json").exists():
                return True
    return "--votes" in words


def _occupy_closed_streams() -> None:
    """Else the next file to be opened takes a closed stream's number, and gets its output."""
    while (number := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(number)
    # Libraries write there without asking whether it is open.
    sys.stderr = sys.stderr or open(2, "w", encoding="utf-8", closefd=False)  # noqa: SIM115


def _discard(stream: TextIO | None) -> None:
    """Keep Python from failing a second time on exit, if this stream is what failed."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="selfbound",
        usage="selfbound [-h] [--version] COMMAND ...",
        description="Majority votes that come with a certificate on their own error.\n\n"
        f"commands:\n{listing}",
        epilog="Start with:  selfbound fit table.csv --target COLUMN --out FOLDER\n"
        "`selfbound COMMAND --help` describes a command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"selfbound {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    return parser
