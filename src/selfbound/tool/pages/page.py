"""The page that `selfbound fit` writes, for a reader who knows no learning theory."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import selfbound as sb
from selfbound.core.certificate import Certificate, percent
from selfbound.core.claims.thresholds import trade_offs
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.files import write_text
from selfbound.rendering.escaping import visible_text
from selfbound.rendering.page import Notice, Section, render_page
from selfbound.rendering.svg_charts import bar_chart
from selfbound.rendering.tables import Cell, Table
from selfbound.tool.columns import Table as TypedTable
from selfbound.tool.ensembles.blend import Blend
from selfbound.tool.pages.claims import drawn_claims, statement
from selfbound.tool.predictor import Predictor

BASES = {
    "holdout": "the count of errors on the certifying rows",
    "first_order": "the voters' mean error",
    "tandem": "how often pairs of voters err together",
    "lacasse": "the voters' errors and disagreement (C-bound)",
    "dirichlet_margin": "the margins of the vote",
}
COMPARED = ("first_order", "tandem", "lacasse", "dirichlet_margin")
MAX_COMPARED_VOTES = 20_000_000  # past this the comparison would take longer than it is worth
MARGIN_BINS = 20


def write_fit_report(
    path: Path,
    predictor: Predictor,
    table: TypedTable,
    metadata: Metadata,
    remarks: Sequence[str],
    settings: Mapping[str, Any],
) -> None:
    certificate = predictor.certificate
    rows = predictor.split.certifying_rows
    # The voters are asked once. Votes and truth are positions in the classes.
    votes, labels = (
        predictor.votes(table.features.iloc[rows]),
        table.labels[rows].astype(predictor.classes.dtype),
    )
    truth = predictor.positions(labels)
    if predictor.thresholds:
        outputs = predictor.outputs(table.features.iloc[rows])
        wrong = outputs.operating(predictor.thresholds).predicted != truth
        curves = trade_offs(certificate, outputs, truth, metadata.take(rows).subjects)
    else:
        wrong, curves = predictor.vote.predict(votes, random_state=0) != truth, []
    blend = predictor.panel.blend
    grown = "the model" if blend else f"{len(predictor.voter_names):,} voters"
    shares = predictor.scores(table.features.iloc[rows]) if blend else predictor.vote.shares(votes)
    page = render_page(
        f"Certificate for predicting “{table.schema.target}”",
        f"From {settings['table']}: {len(predictor.split.voter_rows):,} rows grew "
        f"{grown}, and {len(rows):,} others certified {'it' if blend else 'their vote'}.",
        [
            _guarantee(certificate, table.labels, wrong),
            *drawn_claims(certificate, curves),
            *(
                [_members(blend)]
                if blend
                # The other bounds are about the plain error among independent rows.
                else [_weights(predictor)]
                if certificate.claims
                else [_methods(predictor, votes, truth), _weights(predictor)]
            ),
            *([] if "cutoff" in predictor.thresholds else [_margins(shares, truth)]),
            _data(table, labels, wrong, remarks),
        ],
        settings={**settings, "fingerprint": certificate.fingerprints},
        versions=certificate.versions,
        notices=[remark for remark in remarks if "too low" in remark],
    )
    write_text(path, visible_text(page))


def _guarantee(certificate: Certificate, labels: np.ndarray, wrong: np.ndarray) -> Section:
    baseline = 1 - np.unique(labels, return_counts=True)[1].max() / len(labels)
    comparison = f"Always answering the commonest class is wrong on {baseline:.1%} of the table."
    draw = " in one draw" if certificate.covers == "stochastic vote" else ""
    if fitted := certificate.parameters.get("fitted_rows"):
        draw = f", of which {fitted:,} fitted the weights and only the rest carry the certificate"
    return Section(
        "The guarantee",
        [
            *statement(certificate),
            "It holds if:",
            list(certificate.assumptions),
            f"The model was wrong on {wrong.sum():,} of the {len(wrong):,} certifying rows "
            f"({wrong.mean():.1%}){draw}. The certificate adds what chance could hide. "
            + (
                "It is about rates over many cases, not about any one case."
                if certificate.claims
                else "It is about the error rate over many cases, not about any one case or class."
            ),
            comparison
            # Whoever asks for a sensitivity accepts more errors.
            if certificate.bound < baseline or "cutoff" in certificate.question
            else Notice(f"{comparison} The certificate does not show that the model does better."),
            "To check it, run “selfbound verify certificate.json” in this folder. With “--data "
            "TABLE”, the errors are counted again too.",
        ],
    )


def _methods(predictor: Predictor, votes: np.ndarray, truth: np.ndarray) -> Section:
    certificate = predictor.certificate
    values = dict(certificate.alternatives)
    notes = [
        "Only the first row is the certificate. The others are not covered by this δ: the lowest "
        "of several bounds does not hold at the confidence of each."
    ]
    if votes.size > MAX_COMPARED_VOTES:
        notes.append("Other bounds were not computed, as the table is large.")
    else:
        sample = Sample(votes, truth, range(len(predictor.classes)))
        for method in COMPARED:
            try:
                other = sb.certify(
                    sample, None, predictor.vote.weights, method=method, delta=certificate.delta
                )
            except InputError:
                notes.append(f"{method} does not apply to this vote.")
            else:
                values[method] = other.bound
    values.pop(certificate.method, None)
    named = [name for name in (certificate.method, *values) if name in BASES]
    notes.append("What each rests on. " + "; ".join(f"{n}: {BASES[n]}" for n in named) + ".")
    rows = [
        [Cell(certificate.method, bold=True), _bound(certificate.bound, bold=True), "certified"],
        *(
            [name, _bound(values[name]), "not covered"]
            for name in sorted(values, key=values.__getitem__)
        ),
    ]
    title = f"Bounds on the error, at δ = {certificate.delta:g}"
    columns = ["Method", "Error at most", "Status"]
    return Section("Methods compared", [Table("methods", title, columns, rows, notes=notes)])


def _bound(value: float, bold: bool = False) -> Cell:
    return Cell(value, percent(value) if value < 1 else "100% (vacuous)", bold=bold)


def _weights(predictor: Predictor) -> Section:
    weights, names = np.asarray(predictor.vote.weights), list(predictor.voter_names)
    if len(weights) > len(names):
        names += [f"negated {name}" for name in names]
    kinds = np.array([name.partition("[")[0] for name in names])
    rows = [
        [kind, int((kinds == kind).sum()), _share(weights[kinds == kind].sum())]
        for kind in dict.fromkeys(kinds.tolist())
    ]
    chart = bar_chart(
        "The weight of each voter",
        sorted(weights.tolist(), reverse=True),
        x_label="voters, heaviest first",
        y_label="weight",
        ticks={0: "1", 1: str(len(weights))},
        y_format=".2%",
    )
    return Section(
        "Weights",
        [
            "Each voter names a class, and the class with the most weight wins.",
            Table("weights", "Weight by kind of voter", ["Kind", "Voters", "Weight"], rows),
            chart if np.ptp(weights) > 1e-12 else "All voters have the same weight.",
        ],
    )


def _members(blend: Blend) -> Section:
    weights = np.ones(1) if blend.weights is None else blend.weights / blend.weights.sum()
    rows = [[name, _share(weight)] for name, weight in zip(blend.names, weights, strict=True)]
    return Section(
        "Weights",
        [
            "Each member scores every class, and the class with the most weight wins. The members "
            "and their weights were settled without the certifying rows.",
            Table("weights", "Weight of each member", ["Member", "Weight"], rows),
        ],
    )


def _margins(shares: np.ndarray, truth: np.ndarray) -> Section:
    is_true = np.arange(shares.shape[1]) == truth[:, None]
    margins = (shares * is_true).sum(axis=1) - (shares * ~is_true).max(axis=1)
    # Bins are closed on the right, so that a tie falls among the lost rows.
    bins = np.ceil(((margins + 1) * MARGIN_BINS / 2).round(9)).clip(1, MARGIN_BINS).astype(int) - 1
    return Section(
        "Margins",
        [
            "A row's margin is the weight of its true class, less that of the strongest other. At "
            "1 all voters were right. The orange bars, up to 0, are rows lost or tied.",
            bar_chart(
                "Margins of the certifying rows",
                np.bincount(bins, minlength=MARGIN_BINS).tolist(),
                x_label="margin",
                y_label="rows",
                ticks={0: "−1", 0.25: "−0.5", 0.5: "0", 0.75: "0.5", 1: "1"},
                y_format=",",
                n_warning=MARGIN_BINS // 2,
            ),
        ],
    )


def _data(
    table: TypedTable, labels: np.ndarray, wrong: np.ndarray, remarks: Sequence[str]
) -> Section:
    classes = [
        [table.schema.spelled(label), int(count), int(own.sum()), int(wrong[own].sum())]
        for label, count in zip(*np.unique(table.labels, return_counts=True), strict=True)
        for own in [labels == label]
    ]
    gaps = table.features.isna().mean()
    columns = [[c.name, f"{c.kind} {c.unit}", _share(gaps[c.name])] for c in table.schema.columns]
    return Section(
        "The table",
        [
            *(Notice(remark[0].upper() + remark[1:]) for remark in remarks),
            Table(
                "classes",
                "Classes",
                ["Class", "Rows", "Certifying", "Wrong"],
                classes,
                notes=["Counts only: a rare class can be wrong far more often than the whole."],
            ),
            Table("columns", "Columns that the model uses", ["Name", "Read as", "Empty"], columns),
        ],
    )


def _share(fraction: float) -> Cell:
    return Cell(float(fraction), f"{fraction:.1%}")
