"""What ``selfbound certify`` does with a table of votes, or with a column of scores."""

import argparse
import secrets
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from selfbound import progress
from selfbound.core.certificate import Certificate, Draft
from selfbound.core.claims.joint import warn_of_rare_class
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.methods import drafting
from selfbound.core.vote import Vote
from selfbound.core.votes.labels import distinct, encode
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.tool.cli import SEEN, panels, say
from selfbound.tool.cli.arguments import REMEMBERED, given, positive_of, read_options, roles_of
from selfbound.tool.cli.output import aligned
from selfbound.tool.cli.predict import marks
from selfbound.tool.columns import Answers, other_columns, read_answers, read_scores, read_weights
from selfbound.tool.columns.votes import listed_order
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.guards.dependence import require_independent
from selfbound.tool.pages.page import Observations
from selfbound.tool.pages.voters import voters_table
from selfbound.tool.scores import draft_of_scores

_VOTERS_SHOWN = 20


@dataclass(frozen=True)
class Certified:
    certificate: Certificate
    observed: Observations
    voters: str = ""  # their record, for the console
    judges: list[str] = field(default_factory=list)  # where the certificate only numbers them
    labels: dict[str, list[Any]] = field(default_factory=dict)  # the columns of --labels-out


def of_score(arguments: argparse.Namespace) -> Certified:
    with progress.stage(f"reading {arguments.table}"):
        options = read_options(arguments)
        table = read_scores(arguments.table, arguments.target, arguments.score, options)
        y = np.array(table.labels.tolist())
        labels = distinct(y, "y")
        metadata = _metadata(arguments, table.grid, table.target, labels)
    asked = arguments.min_sensitivity, arguments.max_error, arguments.thresholds
    request = Request.read(positive_of(arguments, labels), *asked)
    outputs = Outputs.of_score(table.said, labels, request.positive, table.column)
    truth = encode(y, outputs.classes)
    draft = draft_of_scores(
        table.said, outputs, truth, metadata, request, arguments.delta, arguments.assume_independent
    )
    wrong = outputs.operating(draft.question).predicted != truth
    used = [table.target, table.column, metadata.against_name]
    draft = draft.adding(_independence(arguments, table.grid, used, truth, wrong, metadata))
    observed = Observations.of_rows(table.target, truth, outputs, subjects=metadata.subjects)
    return Certified(_issued(draft, arguments), observed)


def of_votes(arguments: argparse.Namespace) -> Certified:
    options = read_options(arguments)
    with progress.stage(f"reading {arguments.table}"):
        answers = read_answers(
            arguments.table,
            options,
            target=arguments.target,
            long=arguments.long,
            truth=arguments.truth,
            abstain=arguments.abstain,
            roles=panels.with_against(roles_of(arguments), arguments.against),
        )
        classes, grid, target = answers.classes, answers.grid, str(answers.target)
        if arguments.classes:
            classes = listed_order(arguments.classes, classes, options)
        else:
            answers.require_no_marker()
        if len(set(map(type, classes))) > 1:  # a word that is listed among numbers
            classes = list(map(str, classes))
            answers = replace(answers, classes=list(map(str, answers.classes)))
        metadata = _metadata(arguments, grid, target, classes)
    _describe(answers, arguments)
    weights = arguments.weights and read_weights(arguments.weights, answers.voters, options)
    with progress.stage(f"certifying on {len(grid.lines):,} rows"):
        votes = panels.votes_of(answers).over(classes)
        truth = np.array([*map(classes.index, answers.classes)])[answers.truth[answers.labelled]]
        # Answers that come one to a row leave gaps wherever a judge was not asked.
        marker = arguments.abstain or "" if arguments.long else arguments.abstain
        sample = Sample.of_sparse(
            votes.take(answers.labelled), truth, marker, complete=bool(arguments.classes)
        )
        # Unlabelled rows may be of the certifying subjects, so nothing may be fitted on them.
        others = None if arguments.group else votes.take(np.flatnonzero(answers.truth < 0))
        draft = _draft(sample, weights, metadata, others, arguments)
        predicted = Vote.of(draft).on(sample)[1]
        used = [target, metadata.against_name, *([] if arguments.long else answers.voters)]
        statements = _independence(arguments, grid, used, truth, predicted != truth, metadata)
    if arguments.positive is None:
        warn_of_rare_class(answers.labels, np.arange(len(truth)), predicted != truth)
    certificate = _issued(_naming_voters(draft.adding(statements), answers), arguments, answers)
    outputs = Outputs(np.array(classes, object), predicted)
    labels = {}
    if arguments.labels_out:
        labels = panels.labels_table(Vote.of(certificate), answers, {target, metadata.against_name})
    return Certified(
        certificate,
        Observations.of_rows(target, truth, outputs, sample=sample),
        _record(certificate, sample, answers.voters, arguments),
        answers.voters if arguments.long else [],
        labels,
    )


def _metadata(
    arguments: argparse.Namespace, grid: Grid, target: str, classes: list[Any]
) -> Metadata:
    options = read_options(arguments)
    with naming_file(arguments.table):
        _require_unseen(grid, [target, *options.keep])
        metadata = roles_of(arguments).beside(target, grid, options).read(grid, options)
        if arguments.against is None:
            return metadata
        if grid.match(arguments.against) == target:
            raise InputError("--against names the true labels. Name the old model's column.")
        return metadata.comparing(*panels.other_model(grid, arguments.against, classes, options))


def _require_unseen(grid: Grid, own_columns: list[str]) -> None:
    """Refuse the rows that `selfbound predict` has marked."""
    if (seen := marks(grid, SEEN, own_columns)) is not None and seen.any():
        lines = grid.lines[seen]
        raise InputError(
            f"no certificate. The column {SEEN!r} says that the model was fitted on {len(lines):,} "
            f"of these rows, or on their subjects (line {listing(lines.tolist())}). Certify on new "
            "rows only. If `selfbound predict` did not write that column, rename it."
        )


def _independence(
    arguments: argparse.Namespace,
    grid: Grid,
    used: list[Any],
    truth: np.ndarray,
    wrong: np.ndarray,
    metadata: Metadata,
) -> dict[str, Any]:
    """The table's other columns may show subjects or a series."""
    others = other_columns(grid, used, read_options(arguments))
    assumed = arguments.assume_independent
    return require_independent(
        None, truth, metadata, assumed, shell=True, others=others, wrong=wrong
    )


def _describe(answers: Answers, arguments: argparse.Namespace) -> None:
    n_labelled, n_items = len(answers.labelled), len(answers.truth)
    if arguments.labels_out and n_labelled == n_items:
        raise InputError("--labels-out is for items without a true label, and every item has one.")
    if arguments.best and len(answers.voters) < 2:
        raise InputError(f"--best needs several models, and there is only {answers.voters[0]!r}.")
    kind = "models" if arguments.best else "voters"
    say(f"{kind} ({len(answers.voters):,}): {listing(answers.voters, 10)}")
    if n_labelled < n_items:
        say(f"{n_labelled:,} of the {n_items:,} items have a true label.")
    if arguments.against and len(answers.voters) > 1 and not (arguments.best or arguments.learn):
        say("their vote is what is compared. To compare one of them, --ignore the others.")


def _draft(
    sample: Sample, weights: Any, metadata: Metadata, unlabelled: Any, arguments: argparse.Namespace
) -> Draft:
    method = arguments.method or "auto"
    asked: dict[str, Any] = {
        "delta": arguments.delta,
        "metadata": metadata,
        "positive": positive_of(arguments, sample.tie_order),
        "unlabelled": unlabelled,
        "assume_independent": arguments.assume_independent,
    }
    if arguments.best:
        return drafting.best_voter(sample, **asked)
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


def _naming_voters(draft: Draft, answers: Answers) -> Draft:
    """Without the names, nobody could tell which vote the weights describe."""
    if answers.item_column:
        return draft.adding(fingerprints={"judges": panels.judges_digest(answers.voters)})
    named = "voters" in draft.parameters
    return draft if named else draft.adding(parameters={"voters": answers.voters})


def _issued(
    draft: Draft, arguments: argparse.Namespace, answers: Answers | None = None
) -> Certificate:
    """With what `verify` and `predict` must know of the table."""
    table = given(arguments, *REMEMBERED)
    if answers and draft.abstention:
        table["answers_per_item"] = panels.answers_per_item(answers)
    return draft.adding(parameters={"table": table} if table else {}).issue()


def _record(
    certificate: Certificate, sample: Sample, names: list[str], arguments: argparse.Namespace
) -> str:
    if not (arguments.learn or arguments.best or sample.allows_abstention):
        return ""
    table = voters_table(certificate, sample, names)
    shown = aligned(table, _VOTERS_SHOWN)
    if (more := len(names) - _VOTERS_SHOWN) > 0:
        shown += f"and {more:,} more, which the page of --report lists\n"
    return shown
