"""What `selfbound certify` shows of a panel: each voter's record, and a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from selfbound.core.certificate import Certificate
from selfbound.core.votes.sample import Sample
from selfbound.rendering.escaping import visible_text
from selfbound.rendering.page import Block, Notice, Section, render_page
from selfbound.rendering.svg_charts import bar_chart
from selfbound.rendering.tables import Cell, Table
from selfbound.tool.pages.claims import drawn_claims, statement

_MOST_BARS = 30
_WEIGHTS = {
    "equal": "Every voter has the same weight.",
    "given": "The weights were given.",
    "learned": "The weights were learned on these rows, and the certificate allows for that.",
    "stacked": "The weights were learned on {fitted_rows:,} rows. The others certified them.",
}


def voters_table(certificate: Certificate, sample: Sample) -> Table:
    """The heaviest voter first. Rates are as observed, on all rows."""
    answers, errors = np.zeros((2, sample.n_voters), int)
    for codes, y in sample.coded_blocks():
        cast = codes < len(sample.classes)
        answers += cast.sum(axis=0)
        errors += (cast & (codes != y[:, None])).sum(axis=0)
    weights = np.reshape(certificate.weights or [], (-1, sample.n_voters))
    rows = [
        [
            certificate.parameters["voters"][j],
            *(Cell(weight, f"{weight:.3f}") for weight in weights[:, j]),
            _rate(answers[j], sample.n_rows),
            _rate(errors[j], answers[j]),
            _count(answers[j]),
        ]
        for j in np.argsort(-weights.sum(axis=0), kind="stable")
    ]
    weight_columns = ["weight", "weight of its opposite"][: len(weights)]
    return Table(
        "voters",
        "Each voter on these rows",
        ["voter", *weight_columns, "coverage", "error", "answers"],
        rows,
        notes=[
            "Coverage is the share of rows that a voter answered, and error the share of its "
            "answers that were wrong. They are observed, not certified. The weights are rounded; "
            "the certificate holds them in full."
        ],
    )


def as_text(table: Table) -> str:
    """In aligned columns, for a terminal."""
    lines = [list(table.columns), *([str(cell) for cell in row] for row in table.rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    aligned = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines)
    return "".join("  ".join(cells) + "\n" for cells in aligned)


def page(
    certificate: Certificate,
    sample: Sample,
    origin: str,
    remarks: Sequence[str],
    settings: Mapping[str, Any],
) -> str:
    """``origin`` says whether the weights are "equal", "given" or "learned"."""
    if origin == "learned" and certificate.method == "holdout":
        origin = "equal"  # They gave a lower certificate than any that were learned.
    how = _WEIGHTS["stacked" if certificate.method == "stacked" else origin]
    truth = np.concatenate([y for _, y in sample.coded_blocks()])
    html = render_page(
        f"Certificate for a vote on “{settings['target']}”",
        f"From {settings['table']}: {sample.n_voters:,} voter{'s' * (sample.n_voters > 1)} on "
        f"{sample.n_rows:,} rows.",
        [
            _guarantee(certificate, truth),
            *drawn_claims(certificate),
            Section(
                "The voters",
                [how.format(**certificate.parameters), voters_table(certificate, sample)],
            ),
            _the_vote(certificate, sample, truth, learned=origin == "learned"),
        ],
        settings={**settings, "fingerprint": certificate.fingerprints},
        versions=certificate.versions,
        notices=remarks,
    )
    return visible_text(html)


def _guarantee(certificate: Certificate, truth: np.ndarray) -> Section:
    baseline = 1 - np.bincount(truth).max() / len(truth)
    comparison = f"Always answering the commonest class is wrong on {baseline:.1%} of the table."
    return Section(
        "The guarantee",
        [
            *statement(certificate),
            "It holds if:",
            list(certificate.assumptions),
            comparison
            if certificate.bound < baseline
            else Notice(f"{comparison} The certificate does not show that the vote does better."),
            "To check it, save it with “--out FILE” and run “selfbound verify FILE --data TABLE "
            "--target COLUMN”.",
        ],
    )


def _the_vote(
    certificate: Certificate, sample: Sample, truth: np.ndarray, learned: bool
) -> Section:
    order = certificate.tie_order
    rule = "The class with the largest weight wins. A tie goes to the earlier in the table below."
    if sample.allows_abstention:
        rule += (
            " A voter that abstains gives its weight to no class. Where all do, the vote says "
            f"“{order[0]}”, and the certificate counts those rows too."
        )
    blocks: list[Block] = [rule]
    weights = np.array(certificate.weights)
    sizes = np.bincount(truth, minlength=len(order))
    columns: dict[str, list[Any]] = {"class": list(map(str, order)), "rows": [*map(_count, sizes)]}
    notes = []
    if certificate.covers == "vote" and weights.size == sample.n_voters:
        wrong = sample.predictions(weights)[0] != truth
        errors = np.bincount(truth[wrong], minlength=len(order))
        columns |= {"wrong": [*map(_count, errors)], "error": [*map(_rate, errors, sizes)]}
        notes.append(
            f"The vote was wrong on {wrong.sum():,} of {len(wrong):,} rows ({wrong.mean():.1%})."
            + " These rows shaped its weights, so expect more errors on new ones." * learned
        )
    rows = list(zip(*columns.values(), strict=True))
    blocks.append(Table("classes", "By true class", list(columns), rows, notes=notes))
    if sample.allows_abstention:
        blocks.append(_answers_chart(sample))
    return Section("The vote", blocks)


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


def _count(number: int) -> Cell:
    return Cell(int(number), f"{number:,}")


def _rate(part: int, whole: int) -> Cell:
    return Cell(part / whole, f"{part / whole:.1%}") if whole else Cell(None)
