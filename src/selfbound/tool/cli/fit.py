"""``selfbound fit``: from a table to a saved model, its certificate and a report."""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from selfbound.errors import InputError
from selfbound.files import replacing_together
from selfbound.tool.cli import say
from selfbound.tool.cli.arguments import (
    TABLE_HELP,
    add_certifying_flags,
    add_reading_flags,
    command_parser,
    read_options,
    whole_number,
)
from selfbound.tool.cli.output import emit, noting_warnings, progress, writing_to
from selfbound.tool.cli.questions import add_question_flags, positive_of, roles_of


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    if arguments.seed is None:
        arguments.seed = _default_seed(arguments.algorithm)

    from selfbound.tool.columns import open_file
    from selfbound.tool.fitting import Plan
    from selfbound.tool.guards.dependence import warn_of_dependence
    from selfbound.tool.model_file.folders import REPORT
    from selfbound.tool.model_file.storage import write_model
    from selfbound.tool.pages.page import write_fit_report

    plan = Plan(
        voters=arguments.voters,
        algorithm=arguments.algorithm,
        delta=arguments.delta,
        n_jobs=arguments.jobs,
        random_state=arguments.seed,
        positive=arguments.positive,
        min_sensitivity=arguments.min_sensitivity,
        max_error=arguments.max_error,
    )
    with _staged(arguments.out, overwrite=arguments.overwrite) as scratch:
        with noting_warnings() as remarks:
            with progress(f"reading {arguments.table}"):
                options, roles = read_options(arguments), roles_of(arguments)
                source = open_file(arguments.table, arguments.target, options, roles)
                metadata = source.metadata
                split = plan.split(source.n_rows, metadata)
                table = source.read(split.voter_rows)
            labels = sorted(set(table.labels.tolist()))
            plan = replace(plan, positive=positive_of(arguments, labels))
            warn_of_dependence(table.frame, table.labels, metadata, table.others)
            n_rows, n_columns = table.features.shape
            with progress(f"learning from {n_rows:,} rows and {n_columns:,} columns"):
                predictor = plan.fit(table, split)
        settings = {
            name: value
            for name, value in vars(arguments).items()
            if name not in ("out", "json", "overwrite", "jobs")
            and value is not None
            and value is not False
        } | {"table": Path(arguments.table).name}
        with progress("writing the model and the report"), writing_to(arguments.out):
            write_model(predictor, scratch)
            write_fit_report(scratch / REPORT, predictor, table, metadata, remarks, settings)

    say(
        f"{len(split.voter_rows):,} rows grew the voters and {len(split.certifying_rows):,} "
        f"others certified them. The model and {REPORT} are in {arguments.out}"
    )
    certificate = predictor.certificate
    emit(f"{certificate.to_json() if arguments.json else certificate}\n")
    return 0


@contextmanager
def _staged(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Entering fails at once where nothing can be written, so enter before the long work."""
    from selfbound.tool.model_file.folders import FILES, settle

    def refuse_taken() -> None:
        settle(folder)
        if not overwrite and (taken := [name for name in FILES if (folder / name).exists()]):
            raise InputError(
                f"{folder} already holds {', '.join(taken)}. Choose another --out, or pass "
                "--overwrite."
            )

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file. Name a folder.")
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
        "Some rows grow the voters and the others certify their vote. FOLDER receives the model,\n"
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
    add_question_flags(parser, time="when each row was recorded; the latest rows then certify")
    add_reading_flags(parser)
    return parser
