"""The flags that say how rows depend on each other, and what to certify beside the error."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from selfbound.errors import InputError
from selfbound.tool.cli.arguments import read_options, share

if TYPE_CHECKING:
    from selfbound.core.certificate import Certificate
    from selfbound.core.votes.metadata import Metadata
    from selfbound.tool.columns.roles import Roles
    from selfbound.tool.files.grid import Grid


def add_question_flags(parser: argparse.ArgumentParser, *, time: str) -> None:
    flags = parser.add_argument_group("subjects, time and further claims")
    flags.add_argument(
        "--group",
        metavar="COLUMN",
        help="the subject of each row, such as a patient; each subject then counts once",
    )
    flags.add_argument("--time", metavar="COLUMN", help=time)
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


def roles_of(arguments: argparse.Namespace) -> "Roles":
    from selfbound.tool.columns.roles import Roles

    if arguments.by_values and arguments.group is None:
        raise InputError("--by-values is for --group. Without it, the rows give the values.")
    values = {column: typed for column, *typed in arguments.by_values or []}
    return Roles(arguments.group, arguments.time, arguments.by or (), values)


def metadata_of(arguments: argparse.Namespace, grid: "Grid", target: str) -> "Metadata":
    from selfbound.tool.files.messages import naming_file

    with naming_file(getattr(arguments, "table", None) or arguments.votes):
        options = read_options(arguments)
        return roles_of(arguments).beside(target, grid, options).read(grid, options)


def warn_of_other_columns(grid: "Grid", used: list[str], labels: Any, metadata: "Metadata") -> None:
    """For a table without features, where only an id or a date can show dependence."""
    from selfbound.tool.columns.roles import other_columns
    from selfbound.tool.guards.dependence import warn_of_dependence

    warn_of_dependence(None, labels, metadata, other_columns(grid, used))


def positive_of(arguments: argparse.Namespace, labels: Sequence[Any]) -> Any:
    from selfbound.tool.columns.roles import same_label
    from selfbound.tool.files.messages import listing

    if (typed := arguments.positive) is None:
        return None
    if (label := same_label(typed, labels)) is None:
        known = listing(map(str, labels), 10)
        raise InputError(f"--positive {typed!r} is not among the labels, which are {known}.")
    return label


def add_renaming_flags(parser: argparse.ArgumentParser, *flags: str) -> None:
    """For a certificate from Python, whose columns may have had no names."""
    for flag in flags:
        parser.add_argument(
            f"--{flag}",
            metavar="COLUMN",
            help="as it was certified, unless the certificate names it",
        )


def certified_roles(certificate: "Certificate", group: str | None, time: str | None) -> "Roles":
    """The columns that a certificate was made with."""
    from selfbound.tool.columns.roles import Roles

    return Roles.of_certificate(certificate, group, time)
