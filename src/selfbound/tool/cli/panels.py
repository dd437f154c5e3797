"""A panel's answers from the shell: as the library takes them, and for a vote that was saved."""

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.vote import Vote
from selfbound.core.votes.sparse import SparseVotes
from selfbound.errors import InputError
from selfbound.tool.cli import PREDICTION
from selfbound.tool.cli.arguments import read_options
from selfbound.tool.columns import Answers, Roles, read_answers, same_label
from selfbound.tool.columns.labels import has_label
from selfbound.tool.files.cells import tidy
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing
from selfbound.tool.files.options import ReadOptions

# Later items need this share of the answers that the certified ones had, or luck to explain it.
_FEWEST_ANSWERS, _STANDARD_ERRORS = 0.75, 4


def votes_of(answers: Answers) -> SparseVotes:
    """Judges who are named in cells go by their position, so that no certificate names them."""
    names = None if answers.item_column else tuple(answers.voters)
    return SparseVotes(answers.codes, answers.classes, names)


def judges_file(certificate: Path) -> Path:
    return certificate.with_name(f"{certificate.name.removesuffix('.json')}.judges.json")


def judges_digest(names: list[str]) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()


def answers_per_item(answers: Answers) -> dict[str, float]:
    counts = np.diff(answers.codes.indptr)
    return {"mean": round(float(counts.mean()), 3), "deviation": round(float(counts.std()), 3)}


def read_later(
    certificate: Certificate, path: Path, arguments: argparse.Namespace, **labels: Any
) -> tuple[Vote, Answers]:
    """The vote of the certificate at ``path``, and the table's answers by that vote's voters."""
    vote = Vote.of(certificate)
    answers = read_answers(
        arguments.table,
        read_options(arguments, certificate=certificate),
        long=arguments.long,
        abstain=None if vote.abstain is None else str(vote.abstain),
        voters=_voters(certificate, path),
        classes=[*vote.classes.tolist(), *getattr(arguments, "new_class", [])],
        **labels,
    )
    return vote, answers


def _voters(certificate: Certificate, path: Path) -> list[str]:
    if "voters" in certificate.parameters:
        return list(certificate.parameters["voters"])
    if "judges" not in certificate.fingerprints:
        raise InputError(
            "this certificate does not name its voters, so no column can be matched to them. In "
            "Python, selfbound.certified_rule(certificate) takes them by position."
        )
    try:
        names = json.loads(judges_file(path).read_bytes())
    except (FileNotFoundError, ValueError):
        names = None
    if names is None or judges_digest(names) != certificate.fingerprints["judges"]:
        raise InputError(
            f"{judges_file(path)} is missing, or does not list the judges of {path}. Put the file "
            "that `selfbound certify` wrote with this certificate there."
        )
    return list(names)


def require_as_many_answers(certificate: Certificate, answers: Answers) -> None:
    """A vote of two judges an item errs more often than the certified one of five."""
    if certified := certificate.parameters.get("table", {}).get("answers_per_item"):
        later, n_items = answers_per_item(answers), answers.codes.shape[0]
        spread = max(later["deviation"], certified["deviation"], certified["mean"] ** 0.5)
        at_most = later["mean"] + _STANDARD_ERRORS * spread / n_items**0.5
        if at_most < _FEWEST_ANSWERS * certified["mean"]:
            raise InputError(
                f"these items have {later['mean']:.3g} answers on average, and the certified ones "
                f"had {certified['mean']:.3g}, so the certificate does not cover them. Collect "
                "more answers, or certify again with some true labels of these items."
            )


def labels_table(vote: Vote, answers: Answers, not_copied: set[str | None]) -> dict[str, list[Any]]:
    """The vote's label for each item without a true one, beside what names the item."""
    rows = np.flatnonzero(answers.truth < 0)
    grid = answers.all_items.take(rows)
    columns: dict[str, list[Any]]
    if item := answers.item_column:
        columns = {item: grid.written(item)}
    else:
        others = [name for name in grid.columns if name not in {*answers.voters, *not_copied}]
        columns = {"line": grid.lines.tolist()}
        columns |= {name: cells for name in others if any(cells := grid.written(name))}
    if PREDICTION in columns:
        raise InputError(f"the column {PREDICTION!r} would clash with the new labels. Rename it.")
    return columns | {PREDICTION: vote.predict(votes_of(answers).take(rows)).tolist()}


def other_model(
    grid: Grid, column: str, classes: list[Any], options: ReadOptions
) -> tuple[np.ndarray, str]:
    """The predicted labels in the column of ``--against``, and its name.

    What is no class would count as that model's error, and flatter the new one.
    """
    name = grid.find(column, "the model to compare with")
    if (gaps := ~has_label(grid, name, options.missing)).any():
        raise InputError(
            f"line {grid.lines[gaps][0]} has no prediction in {name!r}. The comparison needs one "
            "for every labelled row: fill it in."
        )
    cells, codes = grid.distinct(name)
    labels = []
    for at, cell in enumerate(cells):
        labels.append(same_label(tidy(cell), classes))
        if labels[-1] is None:
            raise InputError(
                f"line {grid.lines[codes == at][0]} has {listing([cell])} in {name!r}, but the "
                f"classes are {listing(classes, 10)}. --against takes predicted labels, not "
                "scores. If this is a rare class, list all of them with --classes."
            )
    return np.array(labels, dtype=object)[codes], name


def with_against(roles: Roles, column: str | None) -> Roles:
    """For ``read_answers``, which lets no column of a role vote."""
    return Roles(roles.group, roles.time, [*roles.by, *filter(None, [column])])
