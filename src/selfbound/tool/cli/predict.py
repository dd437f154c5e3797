"""``selfbound predict``: label a new table with the very predictor that was certified."""

import argparse
import json
from pathlib import Path

from selfbound import progress
from selfbound.errors import InputError
from selfbound.rendering.escaping import visible_text
from selfbound.tool.cli import say
from selfbound.tool.cli.arguments import TABLE_HELP, add_reading_flags, command_parser, read_options
from selfbound.tool.cli.output import OutputFiles, as_csv, emit

PREDICTION, ANSWERED = "prediction", "answered"


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    inputs = [arguments.table, *arguments.folder.glob("*.npz")]
    files = OutputFiles({"--out": arguments.out}, inputs, overwrite=arguments.overwrite)
    if PREDICTION in arguments.copy:
        raise InputError(f"--copy {PREDICTION} would clash with the new column. Rename it.")

    from selfbound.tool.model_file.storage import read_model

    with progress.stage(f"reading the model and {arguments.table}"):
        predictor = read_model(arguments.folder)
        reader = predictor.reader
        rows = reader.file(arguments.table, read_options(arguments), arguments.copy)
        features, columns = rows.features, rows.copies
    with progress.stage(f"labelling {len(features):,} rows"):
        columns[PREDICTION] = reader.spelled(predictor.predict(features))
        if "referral" in predictor.thresholds:
            if ANSWERED in columns:
                raise InputError(f"--copy {ANSWERED} would clash with the new column. Rename it.")
            columns[ANSWERED] = ["yes" if sure else "no" for sure in predictor.answers(features)]
    text = json.dumps(columns) + "\n" if arguments.json else as_csv(columns)
    if not arguments.out and visible_text(text) != text:
        say("warning: control characters are spelled out. --json and --out give them unchanged.")
    files.write({"--out": text}) if arguments.out else emit(text)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "predict",
        f"Prints CSV with the column '{PREDICTION}', a row for each of the table's, in order.\n"
        "Columns are matched by name, and those that the model does not use are ignored.\n"
        f"After --max-error, the column '{ANSWERED}' says no for the cases to refer.",
        "selfbound predict model new.csv --copy id --out labelled.csv",
    )
    parser.add_argument("folder", type=Path, help="the folder that `selfbound fit` or `save` wrote")
    parser.add_argument("table", help=TABLE_HELP)
    parser.add_argument(
        "--copy",
        action="append",
        default=[],
        metavar="COLUMN",
        help="repeat a column of the table, such as an id, beside the prediction (repeatable)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON: a list for each column")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write there instead of printing")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_reading_flags(parser)
    return parser
