"""The flags that several commands share."""

import argparse
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from selfbound.tool.cli import COMMANDS

if TYPE_CHECKING:
    from selfbound.tool.columns import ReadOptions

TABLE_HELP = "a CSV, TSV, Excel (.xlsx) or Parquet file; - for standard input"


def _separator(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 or mark in '"\r\n':
        raise argparse.ArgumentTypeError("must be one character, 'tab' or 'space'")
    return mark


def whole_number(low: int, high: int) -> Any:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}")
        return int(text)

    return parse


def share(example: str) -> Any:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if 0 < float(text) < 1:
                return float(text)
        raise argparse.ArgumentTypeError(f"must lie strictly between 0 and 1: {example}")

    return parse


def _repeated(metavar: str, meaning: str) -> dict[str, Any]:
    return {"action": "append", "metavar": metavar, "help": f"{meaning} (repeatable)"}


_READING: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "such as utf-8, cp1250 or shift_jis"},
    "separator": {"type": _separator, "metavar": "CHAR", "help": "one character, tab or space"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "header-row": {
        "type": whole_number(1, 10**6),
        "metavar": "LINE",
        "help": "the line with the column names, counting from 1",
    },
    "no-header": {"action": "store_true", "help": "the columns have no names: call them 1, 2, ..."},
    "decimal": {"choices": ["point", "comma"], "help": "the decimal mark"},
    "missing": _repeated("TEXT", "a cell that means no value"),
    "date-order": {"choices": ["dmy", "mdy"], "help": "for dates like 01/02/2024"},
    "spellings": {"choices": ["merge", "keep"], "help": "whether Yes and yes are one value"},
    "ignore": _repeated("COLUMN", "leave a column out"),
    "keep": _repeated("COLUMN", "use a column that looks like an id or a date"),
    "text": _repeated("COLUMN", "read a column as categories, even if it holds numbers"),
}


def command_parser(name: str, details: str, example: str) -> argparse.ArgumentParser:
    summary = COMMANDS[name]
    return argparse.ArgumentParser(
        prog=f"selfbound {name}",
        description=f"{summary[0].upper()}{summary[1:]}.\n\n{details}",
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation in a script would break when a flag is added
    )


def add_certifying_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the true labels")
    parser.add_argument(
        "--delta",
        type=share("0.05 is 95% confidence"),
        default=0.05,
        help="the chance that the certificate is wrong (default: 0.05)",
    )
    parser.add_argument("--json", action="store_true", help="print the certificate alone, as JSON")


def add_reading_flags(parser: argparse.ArgumentParser, *, without: tuple[str, ...] = ()) -> None:
    group = parser.add_argument_group("reading the table (seldom needed: a message will ask)")
    for flag, settings in _READING.items():
        if flag not in without:
            group.add_argument(f"--{flag}", **settings)


def read_options(arguments: argparse.Namespace) -> "ReadOptions":
    from selfbound.tool.columns import ReadOptions

    given = {item.name: getattr(arguments, item.name, None) for item in fields(ReadOptions)}
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})
