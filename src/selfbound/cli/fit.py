"""``selfbound fit``: from a table to a saved model, its certificate and a report."""

import argparse
import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import selfbound as sb
from selfbound.cli import say
from selfbound.cli.arguments import (
    TABLE_HELP,
    add_certifying_flags,
    add_reading_flags,
    command_parser,
    read_options,
    whole_number,
)
from selfbound.cli.output import emit, progress, writing_to


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    if arguments.seed is None:
        arguments.seed = _default_seed(arguments.algorithm)

    from selfbound.cli.folder import REPORT, save_model, staged
    from selfbound.estimator.page import write_fit_report
    from selfbound.estimator.splitting import split_rows
    from selfbound.tables import read_labelled

    def voter_rows(n_rows: int) -> Any:
        return split_rows(n_rows, random_state=arguments.seed)[0]

    with staged(arguments.out, overwrite=arguments.overwrite) as scratch:
        with progress(f"reading {arguments.table}"), _noting_warnings() as remarks:
            options = read_options(arguments)
            table = read_labelled(arguments.table, arguments.target, options, voter_rows)
        n_rows, n_columns = table.features.shape
        with progress(f"learning from {n_rows:,} rows and {n_columns:,} columns"):
            classifier = sb.SelfBoundingClassifier(
                algorithm=arguments.algorithm,
                delta=arguments.delta,
                n_jobs=arguments.jobs,
                random_state=arguments.seed,
            ).fit(table.features, table.labels)
        settings = {
            name: value
            for name, value in vars(arguments).items()
            if name not in ("out", "json", "overwrite", "jobs")
            and value is not None
            and value is not False
        } | {"table": Path(arguments.table).name}
        with progress("writing the model and the report"), writing_to(arguments.out):
            save_model(classifier, table.schema, scratch)
            write_fit_report(scratch / REPORT, classifier, table, remarks, settings)

    say(
        f"{classifier.n_voter_rows_:,} rows grew the voters and {classifier.n_certifying_rows_:,} "
        f"others certified them. The model and {REPORT} are in {arguments.out}"
    )
    certificate = classifier.certificate_
    emit(f"{certificate.to_json() if arguments.json else certificate}\n")
    return 0


def _default_seed(algorithm: str) -> int:
    if algorithm != "dirichlet_draw":
        return 0
    # Its guarantee is also over the draw of the weights, so that draw must be random.
    seed = secrets.randbits(32)
    say(f"drew the seed {seed}; --seed {seed} repeats this run")
    return seed


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Show warnings as usual, and keep their text: the report's reader has not seen them."""
    remarks: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def note(message: Any, *details: Any, **more: Any) -> None:
            remarks.append(str(message))
            show(message, *details, **more)

        warnings.showwarning = note
        yield remarks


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
    add_reading_flags(parser)
    return parser
