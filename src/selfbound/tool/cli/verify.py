"""``selfbound verify``: an auditor's check of a certificate, and of the rows behind it."""

import argparse
import json
from pathlib import Path
from typing import Any

import selfbound as sb
from selfbound import progress
from selfbound.errors import InputError
from selfbound.tool.cli import FAILED, say
from selfbound.tool.cli.arguments import (
    add_reading_flags,
    add_role_flags,
    command_parser,
    read_options,
)
from selfbound.tool.cli.output import emit


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    path = arguments.certificate
    if path.is_dir():
        from selfbound.tool.model_file.folders import CERTIFICATE, settle

        settle(path)
        path /= CERTIFICATE
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not arguments.data and any(
        vars(arguments)[flag] for flag in ("model", "target", "group", "time")
    ):
        raise InputError(
            "--model, --target, --group and --time are for rechecking rows. Name those with --data."
        )

    from selfbound.core.verification import VerificationError

    try:
        with progress.stage("recomputing the certificate"):
            result = sb.verify(path)
            if arguments.data:
                result = _recheck(result, path.parent, arguments)
    except VerificationError as error:
        say(f"not verified: {error}")
        if arguments.json:
            emit(json.dumps({"verified": False, "reason": str(error)}) + "\n")
        return FAILED
    summary = {"verified": True, "bound": result.certificate.bound, "checked": result.checked}
    emit(f"{json.dumps(summary) if arguments.json else result}\n")
    return 0


def _recheck(alone: Any, folder: Path, arguments: argparse.Namespace) -> Any:
    from selfbound.tool.columns import Roles, read_votes
    from selfbound.tool.columns.votes import read_scores
    from selfbound.tool.verifying import with_rows_rechecked

    certificate, options = alone.certificate, read_options(arguments)
    if "model" in certificate.fingerprints:
        from selfbound.tool.model_file.storage import read_model
        from selfbound.tool.recheck import recheck_predictor

        if certificate.covers == "model":
            raise InputError("recheck this one in Python: verify(certificate, X, y, model=model).")
        predictor = read_model(arguments.model or folder)
        table = predictor.reader.labelled_file(
            arguments.data, options, predictor.classes, arguments.target, certified=True
        )
        cases = _cases(certificate, table.grid, arguments)
        recheck_predictor(certificate, predictor, table.features, table.labels, cases, resaved=True)
        return alone.against_rows()
    if not arguments.target:
        raise InputError("this certificate is about a table of votes. Name its --target.")
    if "scores" in certificate.fingerprints:
        scored = read_scores(
            arguments.data, arguments.target, certificate.question["score"], options
        )
        return with_rows_rechecked(
            alone, scored.said, scored.labels, _cases(certificate, scored.grid, arguments)
        )
    marker = certificate.abstention.get("marker")
    abstain = None if marker is None else str(marker)
    votes = read_votes(
        arguments.data,
        arguments.target,
        options,
        abstain,
        Roles.of_certificate(certificate, arguments.group, arguments.time),
    )
    cases = _cases(certificate, votes.grid, arguments)
    return with_rows_rechecked(alone, votes.frame(), votes.labels, cases)


def _cases(certificate: Any, grid: Any, arguments: argparse.Namespace) -> Any:
    from selfbound.tool.columns import Roles
    from selfbound.tool.files.messages import naming_file

    roles = Roles.of_certificate(certificate, arguments.group, arguments.time)
    with naming_file(arguments.data):
        return roles.read(grid, read_options(arguments), names=roles)


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "verify",
        "Alone, this checks that the bound follows from the statistics in the certificate. With\n"
        "--data it also checks those statistics against the rows. The exit status is 1 if\n"
        "anything disagrees.",
        "selfbound verify model/certificate.json --data patients.csv",
    )
    parser.add_argument(
        "certificate",
        type=Path,
        help="a certificate.json or its folder; or a folder of results, "
        "which has a --help of its own",
    )
    parser.add_argument("--data", metavar="TABLE", help="the table that fit or certify was given")
    parser.add_argument(
        "--model", type=Path, metavar="FOLDER", help="from fit (default: the certificate's folder)"
    )
    add_role_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_reading_flags(parser)
    return parser
