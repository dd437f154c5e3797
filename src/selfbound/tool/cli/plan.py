"""``selfbound plan``: how many rows a study needs."""

import argparse
import json
from dataclasses import asdict

from selfbound.tool.cli.arguments import add_delta_flag, command_parser, share
from selfbound.tool.cli.output import emit


def main(argv: list[str]) -> int:
    asked = vars(_parser().parse_args(argv))
    as_json = asked.pop("json")

    from selfbound.core.planning import plan

    study = plan(**asked)
    emit(f"{json.dumps(asdict(study)) if as_json else study}\n")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "plan",
        "The rows are those that certify one fixed model; rows to train on come on top. The\n"
        "answer also holds for every larger number of rows.",
        "selfbound plan --error 0.05 --expected 0.03",
    )
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument(
        "--error", type=share("0.05 is 5%"), metavar="SHARE", help="the error to certify"
    )
    goal.add_argument(
        "--sensitivity", type=share("0.9 is 90%"), metavar="SHARE", help="or the sensitivity"
    )
    parser.add_argument(
        "--expected",
        required=True,
        type=share("0.03 is 3%", closed=True),
        metavar="SHARE",
        help="what you believe that rate truly is",
    )
    parser.add_argument(
        "--prevalence",
        type=share("0.1 is 10%", closed=True),
        metavar="SHARE",
        help="the share of positive rows, which turns a number of positives into one of rows",
    )
    parser.add_argument(
        "--chance",
        type=share("0.8 is 80%"),
        default=0.8,
        help="the chance that the study reaches its goal (default: 0.8)",
    )
    add_delta_flag(parser)
    parser.add_argument("--json", action="store_true", help="print the plan as JSON")
    return parser
