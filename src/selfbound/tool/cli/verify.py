"""``selfbound verify``: an auditor's check of a certificate, and of the rows behind it."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from selfbound import progress
from selfbound.errors import InputError
from selfbound.tool.cli import FAILED, gate, say
from selfbound.tool.cli.arguments import (
    READING_FLAGS,
    add_long_flag,
    add_reading_flags,
    add_role_flags,
    against_column,
    certified_metadata,
    command_parser,
    read_options,
    refuse,
)
from selfbound.tool.cli.output import emit

if TYPE_CHECKING:
    from selfbound.tool.verifying import Verification


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)

    from selfbound.core.verification import VerificationError
    from selfbound.tool.model_file.folders import CERTIFICATE, settle
    from selfbound.tool.verifying import verify

    path = arguments.certificate
    if path.is_dir():
        settle(path)
        path /= CERTIFICATE
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not arguments.data:
        of_rows = "model", "target", "group", "time", "against", "long", "truth", *READING_FLAGS
        refuse(arguments, of_rows, "is for rechecking rows. Name those with --data.")
    try:
        with progress.stage("recomputing the certificate"):
            result = verify(path)
            if arguments.data:
                result = _rechecked(result, path.parent, arguments)
    except VerificationError as error:
        say(f"not verified: {error}")
        if arguments.json:
            emit(json.dumps({"verified": False, "reason": str(error)}) + "\n")
        return FAILED
    certificate = result.certificate
    verdicts = gate.judge(certificate, arguments.require)
    summary = {
        "verified": True,
        "bound": certificate.bound,
        "checked": result.checked,
        "unchecked": result.unchecked,
        "statements": result.statements,
        "requirements": verdicts,
    }
    emit(f"{json.dumps(summary) if arguments.json else result}\n")
    return gate.announce(certificate, verdicts)


def _rechecked(
    alone: "Verification", folder: Path, arguments: argparse.Namespace
) -> "Verification":
    kind = alone.certificate.kind
    if kind == "model":
        raise InputError("recheck this one in Python: verify(certificate, X, y, model=model).")
    if kind != "panel":
        refuse(arguments, ("long", "truth"), "is for the certificate of a panel.")
    if kind == "fit":
        return _with_model(alone, arguments.model or folder, arguments)
    refuse(arguments, ["model"], "is for a certificate from `selfbound fit`.")
    if not arguments.target:
        raise InputError("name the column of true labels in --data, with --target.")
    return (_with_votes if kind == "panel" else _with_scores)(alone, arguments)


def _with_model(
    alone: "Verification", folder: Path, arguments: argparse.Namespace
) -> "Verification":
    from selfbound.tool.columns import Roles
    from selfbound.tool.model_file.storage import read_model
    from selfbound.tool.recheck import recheck_predictor

    refuse(arguments, ["against"], "is for a certificate that compares with another model.")
    certificate, predictor = alone.certificate, read_model(folder)
    table = predictor.reader.labelled_file(
        arguments.data,
        read_options(arguments, predictor.reader.schema),
        predictor.classes,
        arguments.target,
        roles=Roles.of_certificate(certificate, arguments.group, arguments.time),
        certified=True,
    )
    rows = table.features, table.labels, table.metadata
    same_model = recheck_predictor(certificate, predictor, *rows, resaved=True)
    return alone.against_rows(same_model=same_model)


def _with_scores(alone: "Verification", arguments: argparse.Namespace) -> "Verification":
    from selfbound.tool.columns import read_scores
    from selfbound.tool.verifying import with_rows_rechecked

    certificate = alone.certificate
    options = read_options(arguments, certificate=certificate)
    table = read_scores(arguments.data, arguments.target, certificate.question["score"], options)
    metadata = certified_metadata(certificate, table.grid, arguments.data, arguments)
    return with_rows_rechecked(alone, table.said, table.labels, metadata)


def _with_votes(alone: "Verification", arguments: argparse.Namespace) -> "Verification":
    import pandas as pd

    from selfbound.core.verification import OtherRowsError
    from selfbound.tool.cli import panels
    from selfbound.tool.columns import Roles, read_answers
    from selfbound.tool.verifying import with_rows_rechecked

    certificate = alone.certificate
    judges, marker = certificate.fingerprints.get("judges"), certificate.abstention.get("marker")
    if judges and not arguments.long:
        raise InputError("these answers came one to a row. Pass --long as `certify` got it.")
    roles = Roles.of_certificate(certificate, arguments.group, arguments.time)
    answers = read_answers(
        arguments.data,
        read_options(arguments, certificate=certificate),
        target=arguments.target,
        long=arguments.long,
        truth=arguments.truth,
        abstain=None if marker is None else str(marker),
        roles=panels.with_against(roles, against_column(certificate, arguments)),
        voters=certificate.parameters.get("voters"),
    )
    if judges and judges != panels.judges_digest(answers.voters):
        raise OtherRowsError("those had other judges")
    if certificate.tie_order:
        votes = panels.votes_of(answers).take(answers.labelled)
    else:  # from Python, where the labels' own order decides ties
        votes = pd.DataFrame(answers.votes(answers.labelled), columns=answers.voters)
    metadata = certified_metadata(certificate, answers.grid, arguments.data, arguments)
    return with_rows_rechecked(alone, votes, answers.labels, metadata)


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
    add_long_flag(parser, truth=True)
    gate.add_flag(parser)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_reading_flags(parser)
    return parser
