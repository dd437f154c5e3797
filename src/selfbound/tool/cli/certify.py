"""``selfbound certify``: a certificate for the vote of predictions that any tool made."""

import argparse
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfbound.errors import InputError
from selfbound.tool.cli import say
from selfbound.tool.cli.arguments import (
    TABLE_HELP,
    add_certifying_flags,
    add_reading_flags,
    command_parser,
    read_options,
    whole_number,
)
from selfbound.tool.cli.output import check_new_file, emit, noting_warnings, progress
from selfbound.tool.cli.questions import (
    add_question_flags,
    metadata_of,
    positive_of,
    roles_of,
    warn_of_other_columns,
)

if TYPE_CHECKING:
    from selfbound.core.certificate import Certificate, Draft
    from selfbound.core.votes.metadata import Metadata
    from selfbound.core.votes.sample import Sample
    from selfbound.tool.columns.votes import VoteTable


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    _check(arguments)
    if arguments.score is not None:
        from selfbound.tool.cli.score import certified

        _emit(*certified(arguments, _settings(arguments)), arguments)
        return 0

    from selfbound.tool.cli import panel
    from selfbound.tool.columns import read_votes, read_weights
    from selfbound.tool.files.messages import listing

    options = read_options(arguments)
    with noting_warnings() as remarks:
        with progress(f"reading {arguments.votes}"):
            table = read_votes(
                arguments.votes, arguments.target, options, arguments.abstain, roles_of(arguments)
            )
            metadata = metadata_of(arguments, table.grid, table.target)
        warn_of_other_columns(table.grid, [table.target, *table.voters], table.labels, metadata)
        weights = arguments.weights and read_weights(arguments.weights, table.voters, options)
        with progress(f"certifying on {len(table.labels):,} rows"):
            sample = _sample(table, arguments)
            draft = _draft(sample, weights, metadata, arguments)
        if arguments.positive is None:
            _warn_of_rare_class(table, sample, draft)
    # Without the names, nobody could tell which vote the weights describe.
    certificate = draft.adding(parameters={"voters": table.voters}).issue()
    say(f"voters ({len(table.voters):,}): {listing(table.voters, 10)}")
    page = ""
    if arguments.report:
        origin = "learned" if arguments.learn else "given" if arguments.weights else "equal"
        settings = _settings(arguments)
        page = panel.page(certificate, sample, origin, remarks, settings)
    _emit(certificate, page, arguments)
    if not arguments.json and (arguments.learn or arguments.abstain is not None):
        emit("\n" + panel.as_text(panel.voters_table(certificate, sample)))
    return 0


def _emit(certificate: "Certificate", page: str, arguments: argparse.Namespace) -> None:
    if arguments.out:
        emit(certificate.to_json() + "\n", arguments.out)
    if arguments.report:
        emit(page, arguments.report)
    emit(f"{certificate.to_json() if arguments.json else certificate}\n")


def _warn_of_rare_class(table: "VoteTable", sample: "Sample", draft: "Draft") -> None:
    import numpy as np

    from selfbound.core.claims.drafts import warn_of_rare_class

    wrong = None
    if draft.covers == "vote" and len(draft.weights or []) == sample.n_voters:
        wrong = np.not_equal(*sample.predictions(np.array(draft.weights)))
    warn_of_rare_class(table.labels, np.arange(sample.n_rows), wrong)


def _check(arguments: argparse.Namespace) -> None:
    check_new_file(arguments.out, overwrite=arguments.overwrite)
    check_new_file(arguments.report, overwrite=arguments.overwrite, flag="--report")
    given = (arguments.votes, arguments.weights, arguments.out, arguments.report)
    paths = [Path(path).resolve() for path in given if path]
    if len(set(paths)) < len(paths):
        raise InputError("the table, --weights, --out and --report must be different files.")
    of_votes = {"method": "auto", "learn": False, "weights": None, "abstain": None, "classes": None}
    of_score = dict.fromkeys(("min_sensitivity", "max_error", "thresholds"))
    for name, default in (of_score if arguments.score is None else of_votes).items():
        if getattr(arguments, name) != default:
            fault = "needs --score" if arguments.score is None else "is for votes, not for --score"
            raise InputError(f"--{name.replace('_', '-')} {fault}.")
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
    if arguments.method == "holdout" and arguments.weights and not arguments.weights_fixed:
        raise InputError(
            "holdout is valid only for weights that were chosen without these rows. If they were, "
            "pass --weights-fixed; if not, leave --method away."
        )


def _sample(table: "VoteTable", arguments: argparse.Namespace) -> "Sample":
    from selfbound.core.votes.sample import Sample
    from selfbound.tool.columns.votes import listed_order, tie_order

    labels = table.classes
    sample = Sample(table.votes, table.labels, labels, abstain=arguments.abstain)
    if not arguments.classes:
        return sample.in_order(tie_order(labels))
    order = listed_order(arguments.classes, labels, read_options(arguments))
    return sample.in_order(order, complete=True)


def _draft(
    sample: "Sample", weights: Any, metadata: "Metadata", arguments: argparse.Namespace
) -> "Draft":
    from selfbound.core.methods import drafting

    method, positive = arguments.method, positive_of(arguments, sample.tie_order)
    asked: dict[str, Any] = {"delta": arguments.delta, "metadata": metadata, "positive": positive}
    if not arguments.learn:
        asked |= {"weights_fixed": True} if arguments.weights_fixed else {}
        return drafting.certify(sample, weights, method=method, **asked)
    if arguments.seed is None:
        # A draw's guarantee is also over its seed, so only a split may take a constant one.
        arguments.seed = 0 if method == "stacked" else secrets.randbits(32)
    draft = drafting.learn(sample, method, random_state=arguments.seed, **asked).draft
    if draft is None:
        raise InputError(f"{method} cannot certify these voters. Leave --method away.")
    return draft


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("target", "method", "delta", "abstain", "classes", "weights", "seed", "score")
    asked = ("group", "time", "by", "by_values", "positive", "min_sensitivity", "max_error")
    given = {name: getattr(arguments, name) for name in (*names, *asked, "thresholds")}
    return {"table": arguments.votes} | {k: v for k, v in given.items() if v is not None}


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
    add_question_flags(parser, time="when each row was recorded; the certificate names the period")
    add_reading_flags(parser)
    return parser
