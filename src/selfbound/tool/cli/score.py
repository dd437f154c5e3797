"""``selfbound certify --score``: a threshold and its certificate for any model's scores."""

import argparse
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.claims.thresholds import trade_offs
from selfbound.core.votes.labels import distinct, encode
from selfbound.rendering.escaping import visible_text
from selfbound.rendering.page import Section, render_page
from selfbound.tool.cli.arguments import read_options
from selfbound.tool.cli.output import noting_warnings, progress
from selfbound.tool.cli.questions import metadata_of, positive_of, warn_of_other_columns
from selfbound.tool.columns.votes import read_scores
from selfbound.tool.pages.claims import drawn_claims, statement
from selfbound.tool.scores import certify_scores


def certified(arguments: argparse.Namespace, settings: dict[str, Any]) -> tuple[Certificate, str]:
    """The certificate, and its page if ``--report`` asks for one."""
    with noting_warnings() as remarks, progress(f"reading and certifying {arguments.votes}"):
        options = read_options(arguments)
        table = read_scores(arguments.votes, arguments.target, arguments.score, options)
        y = np.array(table.labels.tolist())
        labels, metadata = distinct(y, "y"), metadata_of(arguments, table.grid, table.target)
        warn_of_other_columns(table.grid, [table.target, table.column], y, metadata)
        asked = arguments.min_sensitivity, arguments.max_error, arguments.thresholds
        request = Request.read(positive_of(arguments, labels), *asked)
        certificate = certify_scores(
            table.said, y, table.column, metadata, request, arguments.delta
        )
    if not arguments.report:
        return certificate, ""
    outputs = Outputs.of_score(table.said, labels, request.positive, table.column)
    curves = trade_offs(certificate, outputs, encode(y, outputs.classes), metadata.subjects)
    check = (
        "To check it, save it with “--out FILE” and run “selfbound verify FILE --data TABLE "
        "--target COLUMN”."
    )
    guarantee = [*statement(certificate), "It holds if:", list(certificate.assumptions), check]
    page = render_page(
        f"Certificate for predicting “{table.target}” from “{table.column}”",
        f"From {settings['table']}: {len(y):,} rows.",
        [Section("The guarantee", guarantee), *drawn_claims(certificate, curves)],
        settings={**settings, "fingerprint": certificate.fingerprints},
        versions=certificate.versions,
        notices=remarks,
    )
    return certificate, visible_text(page)
