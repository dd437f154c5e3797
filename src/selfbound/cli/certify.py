"""``selfbound certify``: a certificate for the vote of predictions that any tool made."""

import argparse
from pathlib import Path

from selfbound.cli import say
from selfbound.cli.arguments import (
    TABLE_HELP,
    add_certifying_flags,
    add_reading_flags,
    command_parser,
    read_options,
)
from selfbound.cli.output import check_new_file, emit, progress
from selfbound.errors import InputError


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    check_new_file(arguments.out, overwrite=arguments.overwrite)
    if arguments.weights_fixed and not arguments.weights:
        raise InputError("--weights-fixed needs --weights. Equal weights need neither.")
    if arguments.method == "holdout" and arguments.weights and not arguments.weights_fixed:
        raise InputError(
            "holdout is valid only for weights that were chosen without these rows. If they were, "
            "pass --weights-fixed; if not, leave --method away."
        )

    from selfbound.methods import drafting
    from selfbound.tables import read_votes, read_weights
    from selfbound.tables.messages import listing
    from selfbound.tables.votes import tie_order
    from selfbound.votes.sample import Sample

    options = read_options(arguments)
    with progress(f"reading {arguments.votes}"):
        table = read_votes(arguments.votes, arguments.target, options)
    weights = read_weights(arguments.weights, table.voters, options) if arguments.weights else None
    with progress(f"certifying on {len(table.labels):,} rows"):
        sample = Sample(table.votes, table.labels)
        draft = drafting.certify(
            sample.in_order(tie_order(sample.classes.tolist())),
            weights,
            method=arguments.method,
            delta=arguments.delta,
            **({"weights_fixed": True} if arguments.weights_fixed else {}),
        )
    # Without the names, nobody could tell which vote the weights describe.
    certificate = draft.adding(parameters={"voters": table.voters}).issue()
    say(f"voters ({len(table.voters):,}): {listing(table.voters, 10)}")
    if arguments.out:
        emit(certificate.to_json() + "\n", arguments.out)
    emit(f"{certificate.to_json() if arguments.json else certificate}\n")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "certify",
        "The table has the true labels in one column and a voter's predicted labels in each\n"
        "other. Its rows must have played no part in training or choosing the voters. A tie\n"
        "goes to the first label: numbers by value, then text in alphabetical order.",
        "selfbound certify votes.csv --target truth --out certificate.json",
    )
    parser.add_argument("votes", help=TABLE_HELP)
    add_certifying_flags(parser)
    parser.add_argument(
        "--method",
        default="auto",
        metavar="NAME",
        help="the bound, such as holdout, tandem or lacasse (default: auto)",
    )
    parser.add_argument(
        "--weights",
        metavar="FILE",
        help="a table with the columns voter and weight (default: equal weights)",
    )
    parser.add_argument(
        "--weights-fixed",
        action="store_true",
        help="state that the weights were chosen before these rows were seen, which allows the "
        "tighter hold-out bound; the certificate records the statement",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="also save the certificate there")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_reading_flags(parser, without=("date-order",))
    return parser
