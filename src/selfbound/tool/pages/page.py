"""The page that explains a certificate to a reader who knows no learning theory.

It is made to be shared. Of the table it shows the names of columns, classes and subgroups, and
counts. It repeats no warning and names no file, since those can hold any cell.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.thresholds import trade_offs
from selfbound.core.votes.sample import Sample
from selfbound.rendering.escaping import visible_text
from selfbound.rendering.page import Block, Notice, Section, render_page
from selfbound.rendering.tables import Table
from selfbound.tool.columns import Table as TypedTable
from selfbound.tool.pages import voters
from selfbound.tool.pages.claims import count, drawn_claims, no_better_than, share, statement

if TYPE_CHECKING:
    from selfbound.tool.predictor import Predictor

_TITLES = {
    "fit": "Certificate for predicting “{target}”",
    "panel": "Certificate for a vote on “{target}”",
    "best": "Certificate for the best model of “{target}”",
    "score": "Certificate for predicting “{target}” from “{score}”",
}
_LEFT_OUT = {
    "id": "an id or a name",
    "date": "a date",
    "serial": "a spreadsheet's dates",
    "index": "an index",
    "record number": "a record number",
    "ignored": "on request",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    """What a certified predictor said of the labelled rows that it was tested on."""

    target: str
    classes: Sequence[str]
    sizes: np.ndarray  # of the classes, in the whole table
    truth: np.ndarray  # positions in ``classes``
    outputs: Outputs  # before any threshold
    subjects: np.ndarray | None = None
    sample: Sample | None = None  # the votes, where there are voters
    fit: "tuple[Predictor, TypedTable] | None" = None

    @classmethod
    def of_rows(cls, target: str, truth: np.ndarray, outputs: Outputs, **more: Any) -> Self:
        """Where no row trained."""
        classes = list(map(str, outputs.classes.tolist()))
        sizes = np.bincount(truth, minlength=len(classes))
        return cls(
            target=target, classes=classes, sizes=sizes, truth=truth, outputs=outputs, **more
        )

    @classmethod
    def of_fit(cls, predictor: "Predictor", table: TypedTable) -> Self:
        rows, classes = predictor.split.certifying_rows, predictor.classes
        features = table.features.iloc[rows]
        labels = predictor.positions(table.labels.astype(classes.dtype))
        outputs, sample = predictor.outputs(features), None
        if not predictor.panel.blend:
            votes = predictor.votes(features)
            sample = Sample(votes, labels[rows], range(len(classes)))
            if predictor.vote.stochastic:
                drawn = predictor.vote.predict(votes, random_state=0)
                outputs = Outputs(classes, drawn, outputs.scores)
        return cls(
            target=table.schema.target,
            classes=predictor.reader.spelled(classes),
            sizes=np.bincount(labels, minlength=len(classes)),
            truth=labels[rows],
            outputs=outputs,
            subjects=table.metadata.take(rows).subjects,
            sample=sample,
            fit=(predictor, table),
        )

    @property
    def baseline(self) -> float:
        """The error of always answering the commonest class."""
        return float(1 - self.sizes.max() / self.sizes.sum())


def certificate_page(
    certificate: Certificate, observed: Observations, settings: Mapping[str, Any]
) -> str:
    """The page as HTML. ``settings`` are shown as they are, so they hold no cell and no path."""
    question, truth = certificate.question, observed.truth
    wrong = observed.outputs.operating(question).predicted != truth
    curves = trade_offs(certificate, observed.outputs, truth, observed.subjects)
    sections = [
        _guarantee(certificate, observed, wrong),
        *drawn_claims(certificate, curves),
        _classes(certificate, observed, wrong),
    ]
    summary = f"From a table of {observed.sizes.sum():,} labelled rows."
    if certificate.kind == "fit":
        assert observed.fit is not None
        predictor, table = observed.fit
        summary += (
            f" {len(predictor.split.voter_rows):,} trained the model, and {len(truth):,} others "
            "certified it."
        )
        sections += voters.of_model(predictor, observed.sample, observed.outputs, truth)
        sections.append(_columns(table))
    elif certificate.kind == "panel":
        assert observed.sample is not None
        sections.append(voters.of_panel(certificate, observed.sample, settings))
    title = _TITLES["best" if "chosen" in certificate.parameters else certificate.kind]
    page = render_page(
        title.format(target=observed.target, score=question.get("score")),
        summary,
        sections,
        settings={**settings, "fingerprint": certificate.fingerprints},
        versions=certificate.versions,
    )
    return visible_text(page)


def _guarantee(certificate: Certificate, observed: Observations, wrong: np.ndarray) -> Section:
    seen = f"It was wrong on {wrong.sum():,} of {len(wrong):,} rows ({wrong.mean():.1%})"
    if certificate.covers == "stochastic vote":
        seen += ", in one draw" if certificate.kind == "fit" else ", with its mean weights"
    if fitted := certificate.parameters.get("fitted_rows"):
        role = "fitted the weights" if certificate.method == "stacked" else "were set aside"
        seen += f". {fitted:,} of them {role}, and only the rest carry the certificate"
    scope = "one case" if certificate.claims else "one case or class"
    remark = no_better_than(observed.baseline, certificate)
    baseline = f"Always answering the commonest class is wrong on {observed.baseline:.1%}."
    blocks: list[Block] = [
        *statement(certificate),
        "It holds if:",
        list(certificate.assumptions),
        f"{seen}. The certificate adds what chance could hide. It is about rates over many "
        f"cases, not about any {scope}.",
        Notice(remark) if remark else baseline,
        "The certificate's JSON file is the record, and “selfbound verify FILE” recomputes it. "
        "It does not check this page: compare the statement above with the one that it prints.",
    ]
    return Section("The guarantee", blocks)


def _classes(certificate: Certificate, observed: Observations, wrong: np.ndarray) -> Section:
    tested, errors = (
        np.bincount(rows, minlength=len(observed.classes))
        for rows in (observed.truth, observed.truth[wrong])
    )
    columns: dict[str, Any] = {"class": observed.classes, "rows": map(count, observed.sizes)}
    if certificate.kind == "fit":
        columns["certifying"] = map(count, tested)
    columns["wrong"] = map(count, errors)
    columns["error"] = [share(k / n if n else None) for k, n in zip(errors, tested, strict=True)]
    rows = list(zip(*columns.values(), strict=True))
    note = "Seen, not certified. A rare class can be wrong far more often than the whole."
    table = Table("classes", "Errors by true class", list(columns), rows, notes=[note])
    return Section("The classes", [table])


def _columns(table: TypedTable) -> Section:
    gaps = table.features.isna().mean()
    used = [[column.name, column.kind, share(gaps[column.name])] for column in table.schema.columns]
    unused = [[name, _LEFT_OUT.get(reason, reason)] for name, reason in table.left_out.items()]
    blocks = [Table("columns", "Columns that the model uses", ["name", "read as", "empty"], used)]
    if unused:
        blocks.append(Table("unused", "Columns that were left out", ["name", "why"], unused))
    return Section("The columns", blocks)
