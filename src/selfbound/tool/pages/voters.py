"""The parts of a page that show who votes, and with what weight."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from selfbound.core.api import certify
from selfbound.core.certificate import Certificate, percent
from selfbound.core.claims.outputs import Outputs
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.rendering.page import Block, Section
from selfbound.rendering.svg_charts import bar_chart
from selfbound.rendering.tables import Cell, Table
from selfbound.tool.pages.claims import count, share

if TYPE_CHECKING:
    from selfbound.tool.predictor import Predictor

_BASES = {
    "holdout": "the count of errors on the certifying rows",
    "first_order": "the voters' mean error",
    "tandem": "how often pairs of voters err together",
    "lacasse": "the voters' errors and disagreement (C-bound)",
    "dirichlet_margin": "the margins of the vote",
}
_COMPARED = ("first_order", "tandem", "lacasse", "dirichlet_margin")
_MAX_COMPARED_VOTES = 20_000_000  # past this the comparison would take longer than it is worth
_MARGIN_BINS, _MOST_BARS = 20, 30


def of_model(
    predictor: "Predictor", sample: Sample | None, outputs: Outputs, truth: np.ndarray
) -> list[Section]:
    """``sample`` holds the votes on the certifying rows, unless the model is a blend."""
    certificate, sections = predictor.certificate, []
    # The other bounds are about the plain error among independent rows.
    if sample is not None and not certificate.claims:
        sections.append(_methods(certificate, predictor.vote.weights, sample))
    sections.append(Section("Weights", _weights(predictor)))
    if "cutoff" not in certificate.question:
        sections.append(_margins(np.asarray(outputs.scores), truth))
    return sections


def of_panel(certificate: Certificate, sample: Sample, settings: Mapping[str, Any]) -> Section:
    blocks: list[Block] = [_rule(certificate, settings)]
    if sample.allows_abstention:
        blocks.append(
            "A voter that abstains favours no class. The certificate also counts the rows on which "
            f"all do, where the vote says “{certificate.abstention['first_class']}”."
        )
    names = certificate.parameters.get("voters")
    if names is None:
        names = [f"judge {j + 1}" for j in range(sample.n_voters)]
        blocks.append("The judges are numbered in the order of their names, which stay private.")
    blocks.append(voters_table(certificate, sample, names))
    if sample.allows_abstention:
        blocks.append(_answers_chart(sample))
    return Section("The voters", blocks)


def voters_table(certificate: Certificate, sample: Sample, names: Sequence[str]) -> Table:
    """The heaviest voter first. Rates are as observed, on all labelled rows."""
    answers, errors = np.zeros((2, sample.n_voters), int)
    for codes, y in sample.coded_blocks():
        cast = codes < len(sample.classes)
        answers += cast.sum(axis=0)
        errors += (cast & (codes != y[:, None])).sum(axis=0)
    weights = np.reshape(certificate.weights or [], (-1, sample.n_voters))
    rows = [
        [
            names[j],
            *(Cell(weight, f"{weight:.3f}") for weight in weights[:, j]),
            share(answers[j] / sample.n_rows),
            share(errors[j] / answers[j] if answers[j] else None),
            count(answers[j]),
        ]
        for j in np.lexsort((errors, -answers, -weights.sum(axis=0).round(12)))
    ]
    weight_columns = ["weight", "weight of its opposite"][: len(weights)]
    return Table(
        "voters",
        "Each voter on the labelled rows",
        ["voter", *weight_columns, "coverage", "error", "answers"],
        rows,
        notes=[
            "Coverage is the share of rows that a voter answered, and error the share of its "
            "answers that were wrong. They are seen, not certified. The weights are rounded; the "
            "certificate holds them in full."
        ],
    )


def _rule(certificate: Certificate, settings: Mapping[str, Any]) -> str:
    if chosen := certificate.parameters.get("chosen"):
        return f"Each model got an equal share of δ. “{chosen}” had the lowest bound, and decides."
    if certificate.method == "dawid_skene":
        return (
            "A Dawid–Skene model learned how each voter confuses the classes, from the unlabelled "
            "rows alone. The likeliest class wins. The weights only summarise that model."
        )
    if certificate.method == "stacked":
        fitted = certificate.parameters["fitted_rows"]
        origin = f"The weights were learned on {fitted:,} rows, and the others certified them."
    elif np.ptp(certificate.weights or [0]) < 1e-12:
        origin = "Every voter has the same weight."
    elif "learn" in settings:
        origin = "The weights were learned on these rows, and the certificate allows for that."
    else:
        origin = "The weights were given."
    return (
        f"{origin} The class with the largest weight wins, and a tie goes to the earlier in the "
        "table of classes."
    )


def _answers_chart(sample: Sample) -> Markup:
    per_row = [(codes < len(sample.classes)).sum(axis=1) for codes, _ in sample.coded_blocks()]
    answers = np.concatenate(per_row)
    # Rows without any answer keep a bar of their own.
    width = -(-max(1, int(answers.max())) // _MOST_BARS)
    heights = np.bincount(-(-answers // width)).tolist()
    labelled = range(0, len(heights), -(-len(heights) // 11))
    return bar_chart(
        f"Voters who answered a row. On {heights[0]:,} row{'s' * (heights[0] != 1)}, none did.",
        heights,
        x_label="answers" if width == 1 else "answers, at most",
        y_label="rows",
        ticks={(bar + 0.5) / len(heights): str(bar * width) for bar in labelled},
        y_format=",",
        n_warning=1,
    )


def _methods(certificate: Certificate, weights: np.ndarray, sample: Sample) -> Section:
    values = dict(certificate.alternatives)
    notes = [
        "Only the first row is the certificate. The others are not covered by this δ: the lowest "
        "of several bounds does not hold at the confidence of each."
    ]
    if sample.n_rows * sample.n_voters > _MAX_COMPARED_VOTES:
        notes.append("Other bounds were not computed, as the table is large.")
    else:
        for method in _COMPARED:
            try:
                other = certify(sample, None, weights, method=method, delta=certificate.delta)
            except InputError:
                notes.append(f"{method} does not apply to this vote.")
            else:
                values[method] = other.bound
    values.pop(certificate.method, None)
    named = [name for name in (certificate.method, *values) if name in _BASES]
    notes.append("What each rests on. " + "; ".join(f"{n}: {_BASES[n]}" for n in named) + ".")
    rows = [
        [Cell(certificate.method, bold=True), _bound(certificate.bound, bold=True), "certified"],
        *(
            [name, _bound(values[name]), "not covered"]
            for name in sorted(values, key=values.__getitem__)
        ),
    ]
    title = f"Bounds on the error, at δ = {certificate.delta:g}"
    columns = ["method", "error at most", "status"]
    return Section("Methods compared", [Table("methods", title, columns, rows, notes=notes)])


def _bound(value: float, bold: bool = False) -> Cell:
    return Cell(value, percent(value) if value < 1 else "100% (vacuous)", bold=bold)


def _weights(predictor: "Predictor") -> list[Block]:
    if blend := predictor.panel.blend:
        weights = np.ones(1) if blend.weights is None else blend.weights / blend.weights.sum()
        members = [[name, share(weight)] for name, weight in zip(blend.names, weights, strict=True)]
        return [
            "Each member scores every class, and the class with the most weight wins. The members "
            "and their weights were settled without the certifying rows.",
            Table("weights", "Weight of each member", ["member", "weight"], members),
        ]
    weights, names = np.asarray(predictor.vote.weights), list(predictor.voter_names)
    if len(weights) > len(names):
        names += [f"negated {name}" for name in names]
    kinds = np.array([name.partition("[")[0] for name in names])
    rows = [
        [kind, count((kinds == kind).sum()), share(weights[kinds == kind].sum())]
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
    return [
        "Each voter names a class, and the class with the most weight wins.",
        Table("weights", "Weight by kind of voter", ["kind", "voters", "weight"], rows),
        chart if np.ptp(weights) > 1e-12 else "All voters have the same weight.",
    ]


def _margins(shares: np.ndarray, truth: np.ndarray) -> Section:
    is_true = np.arange(shares.shape[1]) == truth[:, None]
    margins = (shares * is_true).sum(axis=1) - (shares * ~is_true).max(axis=1)
    # Bins are closed on the right, so that a tie falls among the lost rows.
    bins = np.ceil(((margins + 1) * _MARGIN_BINS / 2).round(9)).clip(1, _MARGIN_BINS).astype(int)
    return Section(
        "Margins",
        [
            "A row's margin is the weight of its true class, less that of the strongest other. At "
            "1 all voters were right. The orange bars, up to 0, are rows lost or tied.",
            bar_chart(
                "Margins of the certifying rows",
                np.bincount(bins - 1, minlength=_MARGIN_BINS).tolist(),
                x_label="margin",
                y_label="rows",
                ticks={0: "−1", 0.25: "−0.5", 0.5: "0", 0.75: "0.5", 1: "1"},
                y_format=",",
                n_warning=_MARGIN_BINS // 2,
            ),
        ],
    )
