"""The flags that several commands share, and what they stand for."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfbound.errors import InputError
from selfbound.tool.cli import COMMANDS, gate

if TYPE_CHECKING:
    from selfbound.core.certificate import Certificate
    from selfbound.core.votes.metadata import Metadata
    from selfbound.tool.columns import ReadOptions, Roles, Schema
    from selfbound.tool.files.grid import Grid

TABLE_HELP = "a CSV, TSV, Excel (.xlsx), Parquet or ARFF file; - for standard input"
# The flags that a page may repeat. Others can hold a path or a cell of the table.
SHARED_SETTINGS = (
    *("target", "delta", "seed", "group", "time", "by"),
    *("positive", "min_sensitivity", "max_error"),
)
# The flags that say what cells mean. A certificate keeps them, for the commands that read it.
REMEMBERED = ("date_order", "spellings")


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


def share(example: str, *, closed: bool = False) -> Any:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if 0 < float(text) < 1 or (closed and float(text) in (0, 1)):
                return float(text)
        strictly = "" if closed else "strictly "
        raise argparse.ArgumentTypeError(f"must lie {strictly}between 0 and 1: {example}")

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
    "date-order": {"choices": ["dmy", "mdy", "ymd"], "help": "for dates like 01/02/2024"},
    "spellings": {"choices": ["merge", "keep"], "help": "whether Yes and yes are one value"},
    "ignore": _repeated("COLUMN", "leave a column out"),
    "keep": _repeated("COLUMN", "use a column that looks like an id or a date"),
    "text": _repeated("COLUMN", "read a column as categories, even if it holds numbers"),
}
READING_FLAGS = tuple(flag.replace("-", "_") for flag in _READING)


def command_parser(name: str, details: str, example: str) -> argparse.ArgumentParser:
    summary = COMMANDS[name]
    return argparse.ArgumentParser(
        prog=f"selfbound {name}",
        description=f"{summary[0].upper()}{summary[1:]}.\n\n{details}",
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation in a script would break when a flag is added
    )


def add_delta_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--delta",
        type=share("0.05 is 95% confidence"),
        default=0.05,
        help="the chance that the certificate is wrong (default: 0.05)",
    )


def add_certifying_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the true labels")
    add_delta_flag(parser)
    gate.add_flag(parser)
    parser.add_argument("--json", action="store_true", help="print the certificate alone, as JSON")


def add_claim_flags(parser: argparse.ArgumentParser, *, time: str) -> None:
    flags = parser.add_argument_group("subjects, time and further claims")
    flags.add_argument(
        "--group",
        metavar="COLUMN",
        help="the subject of each row, such as a patient; each subject then counts once",
    )
    flags.add_argument("--time", metavar="COLUMN", help=time)
    flags.add_argument(
        "--assume-independent",
        action="store_true",
        help="state that the rows, or subjects, are independent draws whatever signs they show; "
        "the certificate records the statement",
    )
    flags.add_argument(
        "--positive",
        metavar="LABEL",
        help="also certify the sensitivity, specificity and precision for this class",
    )
    flags.add_argument(
        "--by",
        action="append",
        metavar="COLUMN",
        help="repeat the claims for each value of this column (repeatable)",
    )
    flags.add_argument(
        "--by-values",
        action="append",
        nargs="+",
        metavar=("COLUMN", "VALUE"),
        help="with --group, list the values that a column of --by can take (repeatable)",
    )
    flags.add_argument(
        "--min-sensitivity",
        type=share("0.9 is 90%"),
        metavar="SHARE",
        help="pick the threshold that certifiably finds this share of the positives",
    )
    flags.add_argument(
        "--max-error",
        type=share("0.05 is 5%"),
        metavar="SHARE",
        help="refer doubtful cases, so that the certified error on the others is at most this",
    )


def add_role_flags(parser: argparse.ArgumentParser) -> None:
    """For a certificate from Python, whose columns may have had no names."""
    roles = {"target": "true label", "group": "subject", "time": "time"}
    for flag, role in (roles | {"against": "label from the model to compare with"}).items():
        parser.add_argument(
            f"--{flag}",
            metavar="COLUMN",
            help=f"each row's {role}, unless the model or the certificate names its column",
        )


def add_long_flag(parser: argparse.ArgumentParser, *, truth: bool = False) -> None:
    parser.add_argument(
        "--long",
        nargs=3,
        metavar=("ITEM", "JUDGE", "ANSWER"),
        help="the table has one answer to a row, in these three columns",
    )
    if truth:
        parser.add_argument(
            "--truth",
            metavar="FILE",
            help="the column --target is in this file, beside the ids of the labelled items",
        )


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (seldom needed: a message will ask)")
    for flag, settings in _READING.items():
        group.add_argument(f"--{flag}", **settings)


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The values of those of these flags that the user passed."""
    values = {name: getattr(arguments, name, None) for name in names}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def refuse(arguments: argparse.Namespace, names: Sequence[str], fault: str) -> None:
    """A flag that does not apply is never ignored."""
    if passed := given(arguments, *names):
        raise InputError(f"{flag_of(next(iter(passed)))} {fault}")


def read_options(
    arguments: argparse.Namespace,
    schema: "Schema | None" = None,
    certificate: "Certificate | None" = None,
) -> "ReadOptions":
    """A model's ``schema`` has settled what its columns hold, so no flag may say otherwise."""
    from selfbound.tool.columns import ReadOptions

    table = certificate.parameters.get("table", {}) if certificate else {}
    stated = {name: table[name] for name in REMEMBERED if name in table}
    options = ReadOptions(**stated | given(arguments, *(item.name for item in fields(ReadOptions))))
    if schema is None:
        return options
    kinds = {column.name.casefold(): column.kind for column in schema.columns}
    contrary = [
        *(f"--ignore {name}" for name in options.ignore if name.casefold() in kinds),
        *(f"--keep {name}" for name in options.keep if name.casefold() not in kinds),
        *(f"--text {n}" for n in options.text if kinds.get(n.casefold(), "text") != "text"),
    ]
    if schema.origin == "file" and options.spellings == ("keep" if schema.fold else "merge"):
        contrary.append(f"--spellings {options.spellings}")
    if contrary:
        raise InputError(
            f"{contrary[0]} is not how the model's own table was read, and the certificate covers "
            "that reading only. Leave the flag away, or fit again with it."
        )
    return options


def roles_of(arguments: argparse.Namespace) -> "Roles":
    from selfbound.tool.columns import Roles

    if arguments.by_values and arguments.group is None:
        raise InputError("--by-values is for --group. Without it, the rows give the values.")
    values = {column: typed for column, *typed in arguments.by_values or []}
    return Roles(arguments.group, arguments.time, arguments.by or (), values)


def saved_certificate(path: Path) -> "Certificate":
    from selfbound.tool.verifying import verify

    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return verify(path).certificate


def against_column(certificate: "Certificate", arguments: argparse.Namespace) -> str | None:
    if "against" not in certificate.question:
        refuse(arguments, ["against"], "is for a certificate that compares with another model.")
    return arguments.against or certificate.question.get("against")


def certified_metadata(
    certificate: "Certificate", grid: "Grid", path: str, arguments: argparse.Namespace
) -> "Metadata":
    """The subjects, times, subgroups and other model that a certificate needs, from a table."""
    from selfbound.tool.cli.panels import other_model
    from selfbound.tool.columns import Roles
    from selfbound.tool.files.messages import naming_file

    roles = Roles.of_certificate(certificate, arguments.group, arguments.time)
    options = read_options(arguments, certificate=certificate)
    against = against_column(certificate, arguments)
    with naming_file(path):
        metadata = roles.read(grid, options, names=roles)
        if against is None:
            return metadata
        predictions, _ = other_model(grid, against, certificate.classes, options)
    return metadata.comparing(predictions, certificate.question["against"])


def positive_of(arguments: argparse.Namespace, labels: Sequence[Any]) -> Any:
    from selfbound.tool.columns import same_label
    from selfbound.tool.files.messages import listing

    if (typed := arguments.positive) is None:
        return None
    if (label := same_label(typed, labels)) is None:
        known = listing(map(str, labels), 10)
        raise InputError(f"--positive {typed!r} is not among the labels, which are {known}.")
    return label
