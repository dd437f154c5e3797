"""``selfbound certify``: a certificate for predictions or scores that any tool made."""

import argparse
import json
from pathlib import Path

from selfbound.errors import InputError
from selfbound.tool.cli import gate, say
from selfbound.tool.cli.arguments import (
    SHARED_SETTINGS,
    TABLE_HELP,
    add_certifying_flags,
    add_claim_flags,
    add_long_flag,
    add_reading_flags,
    command_parser,
    given,
    refuse,
    whole_number,
)
from selfbound.tool.cli.output import OutputFiles, as_csv, emit, emit_certificate, require_csv_name

_JUDGES = "the list of judges beside --out"


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    _check(arguments)

    from selfbound.tool.cli import panels, predictions
    from selfbound.tool.pages.page import certificate_page

    paths = {"--out": arguments.out, "--report": arguments.report}
    paths["--labels-out"] = arguments.labels_out
    if arguments.long and arguments.out and arguments.out.name:
        paths[_JUDGES] = panels.judges_file(arguments.out)
    inputs = [arguments.table, arguments.weights, arguments.truth]
    files = OutputFiles(paths, inputs, overwrite=arguments.overwrite)

    found = (predictions.of_score if arguments.score else predictions.of_votes)(arguments)
    certificate = found.certificate
    verdicts = gate.judge(certificate, arguments.require)
    texts = {"--out": certificate.to_json() + "\n", _JUDGES: json.dumps(found.judges) + "\n"}
    if arguments.report:
        own = "method", "learn", "best", "against", "score", "thresholds"
        settings = given(arguments, *SHARED_SETTINGS, *own)
        texts["--report"] = certificate_page(certificate, found.observed, settings)
    if arguments.labels_out:
        texts["--labels-out"] = as_csv(found.labels)
    files.write(texts, private=[_JUDGES])
    if _JUDGES in paths:
        say(
            f"{arguments.out} is for sharing, and only numbers the judges. Their names are in "
            f"{paths[_JUDGES]}, which `selfbound predict` needs beside it."
        )
    emit_certificate(certificate, found.observed.baseline, as_json=arguments.json)
    if found.voters and not arguments.json:
        emit(f"\n{found.voters}")
    return gate.announce(certificate, verdicts)


def _check(arguments: argparse.Namespace) -> None:
    gate.check_asked(arguments)
    require_csv_name(arguments.labels_out, "--labels-out")
    weighing = "method", "learn", "weights"
    if arguments.score is None:
        refuse(arguments, ("min_sensitivity", "max_error", "thresholds"), "needs --score.")
    else:
        of_votes = *weighing, "abstain", "classes", "best", "long", "truth"
        refuse(arguments, of_votes, "is for votes, not for --score.")
        refuse(arguments, ["labels_out"], "is for votes. For a score, use `selfbound predict`.")
        if (arguments.against or "").casefold() == arguments.score.casefold():
            raise InputError("--against names the score itself. Name the old model's labels.")
    if arguments.best:
        refuse(arguments, weighing, "is for a vote, but --best picks one column. Leave one away.")
        refuse(arguments, ["long"], "does not go with --best, which needs a model to each column.")
    if arguments.learn and arguments.weights:
        raise InputError("--learn finds the weights itself. Leave it or --weights away.")
    if arguments.abstain and arguments.abstain.casefold() in map(
        str.casefold, arguments.classes or []
    ):
        raise InputError("an abstention is never a label. Leave it out of --classes.")
    if arguments.seed is not None and not arguments.learn:
        raise InputError("--seed is for --learn. Nothing else here is random.")
    if arguments.method in ("stacked", "dirichlet_draw") and not arguments.learn:
        raise InputError(f"{arguments.method} covers only weights of its own. Pass --learn.")
    if arguments.weights_fixed and not arguments.weights:
        raise InputError("--weights-fixed needs --weights. Equal weights need neither.")
    if arguments.weights and not arguments.weights_fixed:
        remedy = "weights that were chosen without these rows. If they were, pass --weights-fixed"
        if arguments.method == "holdout":
            raise InputError(f"holdout is valid only for {remedy}; if not, leave --method away.")
        claims = "group", "by", "positive", "against"
        refuse(arguments, claims, f"needs {remedy}; if not, pass --learn in their place.")


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "certify",
        "The table has the true labels in one column and a voter's predicted labels in each\n"
        "other, or with --long one answer to a row. The labelled rows must be drawn at random,\n"
        "and have played no part in training or choosing the voters. A tie goes to the first\n"
        "label: numbers by value, then text in alphabetical order.",
        "selfbound certify votes.csv --target truth --out certificate.json",
    )
    parser.add_argument("table", help=TABLE_HELP)
    add_certifying_flags(parser)
    add_long_flag(parser, truth=True)
    parser.add_argument(
        "--against",
        metavar="COLUMN",
        help="another model's predicted labels; also bound the difference of the two errors",
    )
    parser.add_argument(
        "--best",
        action="store_true",
        help="certify the best single column in place of the vote, with delta shared among all",
    )
    parser.add_argument(
        "--method",
        metavar="NAME",
        help="such as holdout, tandem or lacasse; with --learn also stacked (default: auto)",
    )
    parser.add_argument(
        "--abstain",
        metavar="TEXT",
        help="what a voter gives when it has no answer, such as skip; empty cells then abstain too",
    )
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="LABEL",
        help="every class, in the order in which they win ties; the first also takes the rows on "
        "which all voters abstain",
    )
    parser.add_argument("--learn", action="store_true", help="learn the weights on these rows")
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**32 - 1),
        metavar="N",
        help="for --learn; trying several voids the certificate (default: a fresh one; 0 for "
        "stacked)",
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
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML page")
    parser.add_argument(
        "--labels-out",
        type=Path,
        metavar="FILE",
        help="write the vote's label for each item that has no true one, as CSV",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace those files")
    parser.add_argument(
        "--score",
        metavar="COLUMN",
        help="certify one model's scores, which are high for --positive, in place of a vote",
    )
    parser.add_argument(
        "--thresholds",
        nargs="+",
        type=float,
        metavar="SCORE",
        help="your own candidates for --min-sensitivity, at most 40",
    )
    add_claim_flags(parser, time="when each row was recorded; the certificate names the period")
    add_reading_flags(parser)
    return parser
