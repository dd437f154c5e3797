"""``selfbound predict``: label a new table with the very predictor that was certified."""

import argparse
import csv
import io
import json
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.rendering.escaping import spreadsheet_text, visible_text
from selfbound.tool.cli import say
from selfbound.tool.cli.arguments import TABLE_HELP, add_reading_flags, command_parser, read_options
from selfbound.tool.cli.output import check_new_file, emit, progress

PREDICTION, ANSWERED = "prediction", "answered"
# The model's table settled these.
FIXED_BY_FIT = ("spellings", "ignore", "keep", "text")


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    check_new_file(arguments.out, overwrite=arguments.overwrite)
    if PREDICTION in arguments.copy:
        raise InputError(f"--copy {PREDICTION} would clash with the new column. Rename it.")

    from selfbound.tool.model_file.storage import read_model

    with progress(f"reading the model and {arguments.table}"):
        predictor = read_model(arguments.folder)
        reader = predictor.reader
        rows = reader.file(arguments.table, read_options(arguments), arguments.copy)
        features, columns = rows.features, rows.copies
    with progress(f"labelling {len(features):,} rows"):
        columns[PREDICTION] = reader.spelled(predictor.predict(features))
        if "referral" in predictor.thresholds:
            if ANSWERED in columns:
                raise InputError(f"--copy {ANSWERED} would clash with the new column. Rename it.")
            columns[ANSWERED] = ["yes" if sure else "no" for sure in predictor.answers(features)]
    text = json.dumps(columns) + "\n" if arguments.json else _csv(columns)
    if not arguments.out and visible_text(text) != text:
        say("warning: control characters are spelled out. --json and --out give them unchanged.")
    emit(text, arguments.out)
    return 0


def _csv(columns: dict[str, list[str]]) -> str:
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    safe = {cell: spreadsheet_text(cell) for cell in {cell for row in rows for cell in row}}
    if changed := sorted(cell for cell in safe if safe[cell] != cell):
        say(
            f"warning: text like {changed[0][:60]!r} gets an apostrophe before it, or spreadsheets "
            "would run it as a formula. --json gives it unchanged."
        )
    stream = io.StringIO()
    # The writer quotes only the line ends that it writes itself.
    quoting: Any = csv.QUOTE_ALL if any("\r" in cell for cell in safe) else csv.QUOTE_MINIMAL
    writer = csv.writer(stream, lineterminator="\n", quoting=quoting)
    writer.writerows(map(safe.get, row) for row in rows)
    return stream.getvalue()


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
    add_reading_flags(parser, without=FIXED_BY_FIT)
    return parser
