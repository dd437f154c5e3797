"""``selfbound monitor``: does a certificate still hold on later rows?"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfbound import progress
from selfbound.errors import InputError
from selfbound.tool.cli import ANSWERED, FALLS_SHORT, SEEN
from selfbound.tool.cli.arguments import (
    TABLE_HELP,
    add_long_flag,
    add_reading_flags,
    add_role_flags,
    certified_metadata,
    command_parser,
    read_options,
    refuse,
    saved_certificate,
    share,
)
from selfbound.tool.cli.output import emit
from selfbound.tool.cli.predict import marks

if TYPE_CHECKING:
    from selfbound.core.certificate import Certificate
    from selfbound.tool.files.grid import Grid

Rows = dict[str, Any]  # the arguments of ``watch`` that the table gives


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)

    from selfbound.core.claims.monitoring import watch

    with progress.stage(f"reading {arguments.model} and {arguments.table}"):
        read = _of_model if arguments.model.is_dir() else _of_certificate
        certificate, rows = read(arguments)
    result = watch(certificate, alpha=arguments.alpha, new_classes=arguments.new_class, **rows)
    emit(f"{json.dumps(asdict(result)) if arguments.json else result}\n")
    return FALLS_SHORT if result.alarm else 0


def _of_model(arguments: argparse.Namespace) -> "tuple[Certificate, Rows]":
    from selfbound.tool.columns import Roles
    from selfbound.tool.model_file.storage import read_model

    of_files = "prediction", "against", "long", "truth"
    refuse(arguments, of_files, "is for a certificate's file. A model makes its own predictions.")
    predictor = read_model(arguments.model)
    certificate, reader = predictor.certificate, predictor.reader
    table = reader.labelled_file(
        arguments.table,
        read_options(arguments, reader.schema),
        predictor.classes,
        arguments.target,
        roles=Roles.of_certificate(certificate, arguments.group, arguments.time),
    )
    refers = "referral" in predictor.thresholds
    return certificate, {
        "y_true": table.labels,
        "y_pred": predictor.predict(table.features),
        "metadata": table.metadata,
        "answers": predictor.answers(table.features) if refers else None,
        "seen": predictor.seen(table.features, table.metadata),
        "classes": predictor.classes.tolist(),
    }


def _of_certificate(arguments: argparse.Namespace) -> "tuple[Certificate, Rows]":
    certificate = saved_certificate(arguments.model)
    own = None if arguments.prediction else {"panel": _voted, "score": _cut}.get(certificate.kind)
    if not (arguments.target and (own or arguments.prediction)):
        raise InputError(
            "with a certificate's file, name the true labels with --target, and the predicted ones "
            "with --prediction unless it is of a vote or a score. For a saved model, give its "
            "folder."
        )
    if own is not _voted:
        refuse(arguments, ("long", "truth"), "is for a panel's answers, without --prediction.")
    grid, rows = (own or _predicted)(certificate, arguments)
    seen = marks(grid, SEEN, [arguments.target, arguments.prediction, *(arguments.keep or [])])
    metadata = certified_metadata(certificate, grid, arguments.table, arguments)
    rows |= {"metadata": metadata, "against": metadata.against, "seen": seen}
    return certificate, rows


def _predicted(certificate: "Certificate", arguments: argparse.Namespace) -> "tuple[Grid, Rows]":
    from selfbound.tool.columns import read_predictions

    options = read_options(arguments, certificate=certificate)
    table = read_predictions(arguments.table, arguments.target, arguments.prediction, options)
    rows = {"y_true": table.labels, "y_pred": table.said}
    if "referral" in certificate.question:
        if (answers := marks(table.grid, ANSWERED, [table.target])) is None:
            raise InputError(
                "the claims on the answered cases cannot be watched. Add a column "
                f"{ANSWERED!r} that holds yes or no, as `selfbound predict` writes it."
            )
        rows["answers"] = answers
    return table.grid, rows


def _cut(certificate: "Certificate", arguments: argparse.Namespace) -> "tuple[Grid, Rows]":
    from selfbound.core.claims.monitoring import of_scores
    from selfbound.tool.columns import read_scores

    options = read_options(arguments, certificate=certificate)
    table = read_scores(arguments.table, arguments.target, certificate.question["score"], options)
    predictions, answers = of_scores(certificate, table.said, table.labels)
    return table.grid, {"y_true": table.labels, "y_pred": predictions, "answers": answers}


def _voted(certificate: "Certificate", arguments: argparse.Namespace) -> "tuple[Grid, Rows]":
    from selfbound.tool.cli import panels

    vote, answers = panels.read_later(
        certificate, arguments.model, arguments, target=arguments.target, truth=arguments.truth
    )
    # Items that come one answer to a row are sorted by their ids, and the test needs their turn.
    order = answers.grid.lines.argsort(kind="stable")
    predictions = vote.predict(panels.votes_of(answers).take(answers.labelled[order]))
    return answers.grid.take(order), {"y_true": answers.labels[order], "y_pred": predictions}


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "monitor",
        "The table holds later rows with their true labels, in the order in which they came. Add\n"
        "to its end and check as often as you like: the chance of ever getting a false alarm\n"
        "stays under --alpha plus the certificate's delta. With subjects, add only finished ones.\n"
        f"The exit status is {FALLS_SHORT} on an alarm.",
        "selfbound monitor model later.csv",
    )
    parser.add_argument("model", type=Path, help="a model's folder, or the file of a certificate")
    parser.add_argument("table", help=TABLE_HELP)
    parser.add_argument(
        "--alpha",
        type=share("0.05 is 5%"),
        default=0.05,
        help="the chance of a false alarm (default: 0.05)",
    )
    parser.add_argument(
        "--prediction", metavar="COLUMN", help="with a certificate's file, the predicted labels"
    )
    parser.add_argument(
        "--new-class",
        action="append",
        default=[],
        metavar="LABEL",
        help="a true label that the certificate has not met; it counts as an error (repeatable)",
    )
    add_role_flags(parser)
    add_long_flag(parser, truth=True)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_reading_flags(parser)
    return parser
