"""What ``selfbound certify`` does with a table of votes, or with a column of scores."""

import argparse
import secrets
from typing import Any, NamedTuple

import numpy as np

from selfbound import progress
from selfbound.core.certificate import Certificate, Draft
from selfbound.core.claims.joint import warn_of_rare_class
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.methods import drafting
from selfbound.core.votes.labels import distinct, encode
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.tool.cli import say
from selfbound.tool.cli.arguments import positive_of, read_options, roles_of
from selfbound.tool.cli.output import aligned
from selfbound.tool.columns import other_columns, read_scores, read_votes, read_weights, tie_order
from selfbound.tool.columns.votes import listed_order
from selfbound.tool.files.grid import Grid
from selfbound.tool.files.messages import listing, naming_file
from selfbound.tool.guards.dependence import require_independent
from selfbound.tool.pages.page import Observations
from selfbound.tool.pages.voters import voters_table
from selfbound.tool.scores import certify_scores


class Certified(NamedTuple):
    certificate: Certificate
    observed: Observations
    voters: str = ""  # their record, for the console


def of_score(arguments: argparse.Namespace) -> Certified:
    with progress.stage(f"reading {arguments.table}"):
        options = read_options(arguments)
        table = read_scores(arguments.table, arguments.target, arguments.score, options)
        metadata = _metadata(arguments, table.grid, table.target)
    y = np.array(table.labels.tolist())
    labels = distinct(y, "y")
    others = other_columns(table.grid, [table.target, table.column])
    require_independent(None, y, metadata, False, shell=True, others=others)
    asked = arguments.min_sensitivity, arguments.max_error, arguments.thresholds
    request = Request.read(positive_of(arguments, labels), *asked)
    certificate = certify_scores(table.said, y, table.column, metadata, request, arguments.delta)
    outputs = Outputs.of_score(table.said, labels, request.positive, table.column)
    truth = encode(y, outputs.classes)
    observed = Observations.of_rows(table.target, truth, outputs, subjects=metadata.subjects)
    return Certified(certificate, observed)


def of_votes(arguments: argparse.Namespace) -> Certified:
    options = read_options(arguments)
    with progress.stage(f"reading {arguments.table}"):
        table = read_votes(
            arguments.table, arguments.target, options, arguments.abstain, roles_of(arguments)
        )
        metadata = _metadata(arguments, table.grid, table.target)
    others = other_columns(table.grid, [table.target, *table.voters])
    require_independent(None, table.labels, metadata, False, shell=True, others=others)
    weights = arguments.weights and read_weights(arguments.weights, table.voters, options)
    with progress.stage(f"certifying on {len(table.labels):,} rows"):
        sample = Sample(table.votes, table.labels, table.classes, abstain=arguments.abstain)
        if arguments.classes:
            order = listed_order(arguments.classes, table.classes, options)
            sample = sample.in_order(order, complete=True)
        else:
            sample = sample.in_order(tie_order(table.classes))
        draft = _draft(sample, weights, metadata, arguments)
    # Without the names, nobody could tell which vote the weights describe.
    certificate = draft.adding(parameters={"voters": table.voters}).issue()
    predicted, truth = sample.predictions(np.array(certificate.weights)[: sample.n_voters])
    if arguments.positive is None:
        warn_of_rare_class(table.labels, np.arange(sample.n_rows), predicted != truth)
    say(f"voters ({len(table.voters):,}): {listing(table.voters, 10)}")
    outputs = Outputs(np.array(sample.tie_order, object), predicted)
    observed = Observations.of_rows(table.target, truth, outputs, sample=sample)
    shown = arguments.learn or arguments.abstain is not None
    record = aligned(voters_table(certificate, sample, table.voters)) if shown else ""
    return Certified(certificate, observed, record)


def _metadata(arguments: argparse.Namespace, grid: Grid, target: str) -> Metadata:
    with naming_file(arguments.table):
        options = read_options(arguments)
        return roles_of(arguments).beside(target, grid, options).read(grid, options)


def _draft(
    sample: Sample, weights: Any, metadata: Metadata, arguments: argparse.Namespace
) -> Draft:
    method, positive = arguments.method or "auto", positive_of(arguments, sample.tie_order)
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
