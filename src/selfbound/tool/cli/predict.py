"""``selfbound predict``: label a new table with the very predictor that was certified."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfbound import progress
from selfbound.errors import InputError
from selfbound.rendering.escaping import visible_text
from selfbound.tool.cli import ANSWERED, PREDICTION, SEEN, say
from selfbound.tool.cli.arguments import (
    TABLE_HELP,
    add_long_flag,
    add_reading_flags,
    command_parser,
    read_options,
    refuse,
    saved_certificate,
)
from selfbound.tool.cli.output import OutputFiles, as_csv, emit, require_csv_name

if TYPE_CHECKING:
    import numpy as np

    from selfbound.core.certificate import Certificate
    from selfbound.tool.files.grid import Grid

Columns = dict[str, list[Any]]


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)

    from selfbound.tool.cli.panels import judges_file
    from selfbound.tool.files.messages import naming_file
    from selfbound.tool.model_file.folders import FILES

    source = arguments.model
    own = [source / name for name in FILES] if source.is_dir() else [source, judges_file(source)]
    inputs = [arguments.table, *own]
    files = OutputFiles({"--out": arguments.out}, inputs, overwrite=arguments.overwrite)
    require_csv_name(arguments.out, "--out")
    with progress.stage(f"labelling {arguments.table}"):
        grid, added = _by_model(arguments) if source.is_dir() else _by_certificate(arguments)
    with naming_file(arguments.table):
        copies = {n: grid.written(grid.find(n, "given to --copy")) for n in arguments.copy}
    if clashes := copies.keys() & added.keys():
        raise InputError(f"the column {min(clashes)!r} would clash with a new one. Rename it.")
    columns = {name: grid.spread(cells) for name, cells in (copies | added).items()}
    text = json.dumps(columns) + "\n" if arguments.json else as_csv(columns)
    if not arguments.out and visible_text(text) != text:
        say("warning: control characters are spelled out. --json and --out give them unchanged.")
    files.write({"--out": text}) if arguments.out else emit(text)
    return 0


def _by_model(arguments: argparse.Namespace) -> "tuple[Grid, Columns]":
    from selfbound.tool.model_file.storage import read_model

    refuse(arguments, ["long"], "is for the certificate of a panel, not for a model's folder.")
    predictor = read_model(arguments.model)
    reader = predictor.reader
    rows = reader.file(arguments.table, read_options(arguments, reader.schema))
    features = rows.features
    added: Columns = {PREDICTION: reader.spelled(predictor.predict(features))}
    if "referral" in predictor.thresholds:
        added[ANSWERED] = _yes_or_no(predictor.answers(features))
    if arguments.proba:
        added |= _scores(reader.spelled(predictor.classes), predictor.outputs(features).scores)
    seen = predictor.seen(features) | _of_known_subjects(predictor, features, rows.grid, arguments)
    if seen.any():
        say(
            f"the model was fitted on {seen.sum():,} of these rows, or on their subjects. The "
            f"column {SEEN!r} marks them: they say nothing of its error on new cases."
        )
        added[SEEN] = _yes_or_no(seen)
    return rows.grid, added


def _of_known_subjects(
    predictor: Any, features: Any, grid: "Grid", arguments: argparse.Namespace
) -> "np.ndarray":
    """A prediction needs no subject, so the column may be absent or have gaps."""
    import numpy as np

    from selfbound.tool.columns import Roles
    from selfbound.tool.columns.inputs import take_rows
    from selfbound.tool.columns.labels import has_label

    known, options = np.zeros(len(grid.lines), bool), read_options(arguments)
    column = predictor.certificate.subjects.get("column")
    if column and (name := grid.match(column)):
        rows = np.flatnonzero(has_label(grid, name, options.missing))
        if len(rows):
            metadata = Roles(name).read(grid.take(rows), options)
            known[rows] = predictor.seen(take_rows(features, rows), metadata)
    return known


def _by_certificate(arguments: argparse.Namespace) -> "tuple[Grid, Columns]":
    certificate = saved_certificate(arguments.model)
    if certificate.kind == "panel":
        return _by_vote(certificate, arguments)
    if certificate.kind == "score":
        return _by_threshold(certificate, arguments)
    raise InputError(
        f"{arguments.model} holds no model. "
        + (
            "Give the folder that `selfbound fit` wrote."
            if certificate.kind == "fit"
            else "In Python, selfbound.certified_rule(certificate, model) joins the two."
        )
    )


def _by_vote(certificate: "Certificate", arguments: argparse.Namespace) -> "tuple[Grid, Columns]":
    from selfbound.tool.cli import panels

    vote, answers = panels.read_later(certificate, arguments.model, arguments)
    panels.require_as_many_answers(certificate, answers)
    if answers.item_column:
        arguments.copy = [answers.item_column, *arguments.copy]
    votes = panels.votes_of(answers)
    added: Columns = {PREDICTION: list(map(str, vote.predict(votes).tolist()))}
    if arguments.proba:
        shares = vote.shares(votes)
        totals = shares.sum(axis=1, keepdims=True)
        # Where nobody answers, nothing favours any class.
        shares = (shares + (totals == 0)) / (totals + (totals == 0) * len(vote.classes))
        added |= _scores(vote.classes.tolist(), shares)
    return answers.all_items, added


def _by_threshold(
    certificate: "Certificate", arguments: argparse.Namespace
) -> "tuple[Grid, Columns]":
    from selfbound.tool.columns import read_scores
    from selfbound.tool.rule import certified_rule

    refuse(arguments, ["long", "proba"], "is not for the certificate of a score.")
    options = read_options(arguments, certificate=certificate)
    table = read_scores(arguments.table, None, certificate.question["score"], options)
    rule = certified_rule(certificate)
    added: Columns = {PREDICTION: list(map(str, rule.predict(table.said).tolist()))}
    if "referral" in certificate.question:
        added[ANSWERED] = _yes_or_no(rule.answers(table.said))
    return table.grid, added


def _scores(classes: list[Any], scores: Any) -> Columns:
    columns = scores.round(10).T.tolist()
    return {f"probability_{label}": own for label, own in zip(classes, columns, strict=True)}


def _yes_or_no(flags: "np.ndarray") -> list[str]:
    return ["yes" if flag else "no" for flag in flags]


def marks(grid: "Grid", column: str, unless: Sequence[str | None]) -> "np.ndarray | None":
    """Read a column of ``_yes_or_no`` back, ``unless`` the user has given it another role."""
    import numpy as np

    name = grid.match(column)
    if name is None or name in map(grid.match, filter(None, unless)):
        return None
    cells, codes = grid.distinct(name)
    words = np.array([cell.strip().lower() for cell in cells[:10]])
    return (words == "yes")[codes] if set(words) <= {"yes", "no", ""} and len(cells) < 10 else None


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "predict",
        f"Prints CSV with the column '{PREDICTION}', a row for each of the table's, in order.\n"
        "Columns are matched by name, and those that the model does not use are ignored.\n"
        f"After --max-error, the column '{ANSWERED}' says no for the cases to refer. If the model\n"
        f"was fitted on some of the rows, the column '{SEEN}' marks them.",
        "selfbound predict model new.csv --copy id --out labelled.csv",
    )
    parser.add_argument(
        "model",
        type=Path,
        help="the folder that `selfbound fit` or `save` wrote, or the file of `certify --out`",
    )
    parser.add_argument("table", help=TABLE_HELP)
    parser.add_argument(
        "--copy",
        action="append",
        default=[],
        metavar="COLUMN",
        help="repeat a column of the table, such as an id, beside the prediction (repeatable)",
    )
    parser.add_argument(
        "--proba", action="store_true", help="add each class's score, which is not certified"
    )
    add_long_flag(parser)
    parser.add_argument("--json", action="store_true", help="print JSON: a list for each column")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write there instead of printing")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_reading_flags(parser)
    return parser
