"""``selfbound fit``: from a table to a saved model, its certificate and a report."""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING

from selfbound import progress
from selfbound.errors import InputError
from selfbound.files import replacing_together, write_text
from selfbound.tool.cli import gate, say
from selfbound.tool.cli.arguments import (
    SHARED_SETTINGS,
    TABLE_HELP,
    add_certifying_flags,
    add_claim_flags,
    add_reading_flags,
    command_parser,
    given,
    positive_of,
    read_options,
    roles_of,
    whole_number,
)
from selfbound.tool.cli.output import emit_certificate, refuse_inputs, writing_to

if TYPE_CHECKING:
    from selfbound.tool.columns import Table
    from selfbound.tool.predictor import Predictor


class _KeepOldModel(Exception):
    """The new model falls short of ``--require``, so it does not replace one."""


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    gate.check_asked(arguments)
    if arguments.seed is None:
        arguments.seed = _default_seed(arguments.algorithm)

    from selfbound.tool.model_file.folders import CERTIFICATE, MODEL, REPORT
    from selfbound.tool.model_file.storage import write_model
    from selfbound.tool.pages.page import Observations, certificate_page

    folder = arguments.out
    try:
        with _staged(folder, arguments.table, overwrite=arguments.overwrite) as scratch:
            predictor, table = _fitted(arguments)
            certificate, split = predictor.certificate, predictor.split
            verdicts = gate.judge(certificate, arguments.require)
            with progress.stage("writing the model and the report"), writing_to(folder):
                observed = Observations.of_fit(predictor, table)
                if gate.status(verdicts) and (folder / MODEL).exists():
                    raise _KeepOldModel
                write_model(predictor, scratch)
                settings = given(arguments, *SHARED_SETTINGS, "voters", "algorithm")
                write_text(scratch / REPORT, certificate_page(certificate, observed, settings))
    except _KeepOldModel:
        say(f"the new model falls short of --require, so {folder} still holds the old one.")
    else:
        say(
            f"{len(split.voter_rows):,} rows trained the model and {len(split.certifying_rows):,} "
            f"others certified it. It is in {folder}: share {CERTIFICATE} and {REPORT}, and keep "
            "the other files as private as the table."
        )
    emit_certificate(certificate, observed.baseline, as_json=arguments.json)
    return gate.announce(certificate, verdicts)


def _fitted(arguments: argparse.Namespace) -> "tuple[Predictor, Table]":
    from selfbound.tool.columns import open_file
    from selfbound.tool.fitting import Plan

    plan = Plan(
        voters=arguments.voters,
        algorithm=arguments.algorithm,
        delta=arguments.delta,
        n_jobs=arguments.jobs,
        random_state=arguments.seed,
        positive=arguments.positive,
        min_sensitivity=arguments.min_sensitivity,
        max_error=arguments.max_error,
        assume_independent=arguments.assume_independent,
    )
    with progress.stage(f"reading {arguments.table}"):
        options, roles = read_options(arguments), roles_of(arguments)
        source = open_file(arguments.table, arguments.target, options, roles)
        split = plan.split(source.n_rows, source.metadata)
        table = source.read(split.voter_rows)
    plan = replace(plan, positive=positive_of(arguments, sorted(set(table.labels.tolist()))))
    with progress.stage(f"learning from {source.n_rows:,} rows"):
        return plan.fit(table, split, shell=True), table


@contextmanager
def _staged(folder: Path, table: str, *, overwrite: bool) -> Iterator[Path]:
    """Entering fails at once where nothing can be written, so enter before the long work."""
    from selfbound.tool.model_file.folders import FILES, settle

    def refuse_taken() -> None:
        settle(folder)
        if not overwrite and (taken := [name for name in FILES if lexists(folder / name)]):
            raise InputError(
                f"{folder} already holds {', '.join(taken)}. Choose another --out, or pass "
                "--overwrite."
            )

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file. Name a folder.")
    refuse_inputs([folder / name for name in FILES], [table], "--out")
    refuse_taken()
    with ExitStack() as stack:
        with writing_to(folder):
            scratch = stack.enter_context(replacing_together(folder, FILES))
        yield scratch
        refuse_taken()  # another fit may have finished meanwhile
        with writing_to(folder):
            stack.close()


def _default_seed(algorithm: str) -> int:
    if algorithm != "dirichlet_draw":
        return 0
    # Its guarantee is also over the draw of the weights, so that draw must be random.
    seed = secrets.randbits(32)
    say(f"drew the seed {seed}; --seed {seed} repeats this run")
    return seed


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "fit",
        "Some rows train the model and the others certify it. FOLDER receives the model,\n"
        "certificate.json and report.html. Choose the flags once: the best certificate of\n"
        "several runs on the same rows does not hold at the stated confidence.",
        "selfbound fit patients.csv --target diagnosis --out model",
    )
    parser.add_argument("table", help=TABLE_HELP)
    add_certifying_flags(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="where to save")
    parser.add_argument("--overwrite", action="store_true", help="replace a model in FOLDER")
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**32 - 1),
        metavar="N",
        help="fixes the split and the voters (default: 0; a fresh one for dirichlet_draw)",
    )
    parser.add_argument(
        "--voters",
        type=str.lower,
        choices=("forest", "boosting", "strong"),
        help="strong blends unlike models, and usually certifies lowest (default: strong; forest "
        "for an --algorithm that weighs many voters)",
    )
    parser.add_argument(
        "--algorithm",
        default="auto",
        metavar="NAME",
        help="what learns the weights, such as tandem or lacasse (default: auto)",
    )
    parser.add_argument(
        "--jobs",
        type=whole_number(1, 1024),
        default=-1,
        metavar="N",
        help="cores to use; the result is the same (default: all)",
    )
    add_claim_flags(parser, time="when each row was recorded; the latest rows then certify")
    add_reading_flags(parser)
    return parser
