"""``selfbound monitor``: does a certificate still hold on later rows?"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import selfbound as sb
from selfbound import progress
from selfbound.errors import InputError
from selfbound.tool.cli.arguments import (
    TABLE_HELP,
    add_reading_flags,
    add_role_flags,
    command_parser,
    read_options,
    share,
)
from selfbound.tool.cli.output import emit

ALARM = 3


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    if not arguments.model.exists():
        raise InputError(f"{arguments.model} does not exist.")

    from selfbound.core.claims.monitoring import watch
    from selfbound.tool.columns import Roles
    from selfbound.tool.files.messages import naming_file

    with progress.stage(f"reading the model and {arguments.table}"):
        read = _of_model if arguments.model.is_dir() else _of_certificate
        certificate, grid, labels, predictions, answers = read(arguments)
        roles = Roles.of_certificate(certificate, arguments.group, None)
        # A subgroup's column may be gone from later files; the verdict then names its claims.
        roles = replace(roles, time=None, by=[name for name in roles.by if grid.match(name)])
        with naming_file(arguments.table):
            cases = roles.read(grid, read_options(arguments), names=roles)
    result = watch(certificate, labels, predictions, cases, arguments.alpha, answers)
    emit(f"{json.dumps(asdict(result)) if arguments.json else result}\n")
    return ALARM if result.alarm else 0


def _of_model(arguments: argparse.Namespace) -> tuple[Any, ...]:
    from selfbound.tool.model_file.storage import read_model

    if arguments.prediction:
        raise InputError("--prediction is for a certificate's file. A model makes its own.")
    predictor = read_model(arguments.model)
    table = predictor.reader.labelled_file(
        arguments.table, read_options(arguments), predictor.classes, arguments.target
    )
    answers = predictor.answers(table.features) if "referral" in predictor.thresholds else None
    labels, predictions = table.labels, predictor.predict(table.features)
    if (labels.dtype.kind == "U") != (predictions.dtype.kind == "U"):  # a new label, among numbers
        labels, predictions = labels.astype(str), predictions.astype(str)
    return predictor.certificate, table.grid, labels, predictions, answers


def _of_certificate(arguments: argparse.Namespace) -> tuple[Any, ...]:
    from selfbound.core.claims.outputs import Outputs
    from selfbound.core.votes.labels import distinct, merge
    from selfbound.tool.columns.votes import read_predictions, read_scores

    certificate, options = sb.verify(arguments.model).certificate, read_options(arguments)
    question, scored = certificate.question, "scores" in certificate.fingerprints
    if not (arguments.target and (scored or arguments.prediction)):
        raise InputError(
            "with a certificate's file, name the true labels with --target, and the predicted ones "
            "with --prediction unless it is of a score. For a saved model, give its folder."
        )
    if arguments.prediction:
        table = read_predictions(arguments.table, arguments.target, arguments.prediction, options)
        return certificate, table.grid, table.labels, table.said, None
    table = read_scores(arguments.table, arguments.target, question["score"], options)
    positive = table.named(question["positive"])
    labels = merge(distinct(table.labels, "the labels"), [positive])
    outputs = Outputs.of_score(table.said, labels, positive, "")
    outputs = outputs.operating(question | {"positive": positive})
    return certificate, table.grid, table.labels, outputs.labels, outputs.answered


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "monitor",
        "The table holds later rows with their true labels, in the order in which they came. Add\n"
        "to its end and check as often as you like: the chance of ever getting a false alarm\n"
        "stays under --alpha plus the certificate's delta. With subjects, add only finished ones.\n"
        f"The exit status is {ALARM} on an alarm.",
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
    add_role_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_reading_flags(parser)
    return parser
