"""A certificate's claims in words, as tables and drawn."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from selfbound.core.certificate import Certificate, wording
from selfbound.core.claims.thresholds import TradeOff
from selfbound.rendering.page import Block, Section
from selfbound.rendering.svg_charts import Range, curve_chart, range_chart
from selfbound.rendering.tables import Cell, Table

_STRONG = Markup("<p><strong>{}</strong></p>")
_AXES = {
    "sensitivity": "sensitivity: positives found",
    "specificity": "specificity: negatives cleared",
    "coverage": "coverage: cases answered",
    "answered_error": "error among the answered",
}


def statement(certificate: Certificate) -> list[Block]:
    """What a page opens with."""
    if not certificate.claims:
        return [_STRONG.format(str(certificate))]
    opening, claims, closing = wording.paragraphs(certificate)
    size = sum(not claim["where"] for claim in certificate.claims)
    lists = [claims[start : start + size] for start in range(0, len(claims), size)]
    return [_STRONG.format(opening), *lists, *closing]


def no_better_than(baseline: float, certificate: Certificate) -> str:
    """A remark if the bound is no lower than the error of always answering the commonest class."""
    # Whoever asks for a sensitivity accepts more errors.
    if certificate.bound < baseline or "min_sensitivity" in certificate.question:
        return ""
    return (
        "The certificate does not show that this does better than always answering the commonest "
        f"class, which is wrong on {baseline:.1%} of the rows."
    )


def sensitivity_tables(certificate: Certificate) -> list[Table]:
    """For each column of subgroups, their sensitivities side by side, the lowest seen first."""
    tables = []
    unit = "subjects" if certificate.subjects else "rows"
    for column in (entry["column"] for entry in certificate.question.get("by", [])):
        claims = [
            claim
            for claim in certificate.claims
            if claim["quantity"] == "sensitivity" and column in claim["where"]
        ]
        claims.sort(key=lambda claim: claim["observed"] if claim["n_units"] else 2)
        rows = [
            [
                wording.value_of(claim),
                count(claim["n_units"]),
                share(claim["observed"]),
                "none" if wording.is_vacuous(claim) else wording.limit(claim),
            ]
            for claim in claims
        ]
        names = [column, f"positive {unit}", "sensitivity seen", "certified"]
        tables += [Table("sensitivity", f"Sensitivity by {column}", names, rows)] * bool(rows)
    return tables


def count(number: int) -> Cell:
    return Cell(int(number), f"{number:,}")


def share(fraction: float | None) -> Cell:
    return Cell(None) if fraction is None else Cell(float(fraction), f"{fraction:.1%}")


def drawn_claims(certificate: Certificate, curves: Sequence[TradeOff] = ()) -> list[Section]:
    if not certificate.claims:
        return []
    blocks: list[Block] = [
        "Each true rate lies in its blue range. The dot is what was seen on the certifying rows."
    ]
    # A difference lies on another scale than the rates.
    rates = [claim for claim in certificate.claims if claim["quantity"] != "error_difference"]
    overall = [claim for claim in rates if not claim["where"]]
    blocks.append(range_chart("All cases", [_range(c, wording.short_name(c)) for c in overall]))
    for column in (entry["column"] for entry in certificate.question.get("by", [])):
        own = [claim for claim in rates if column in claim["where"]]
        ranges = [
            _range(claim, f"{wording.short_name(whole)}: {wording.value_of(claim)}")
            for whole in overall
            for claim in own
            if claim["quantity"] == whole["quantity"]
        ]
        blocks += [range_chart(f"By {column}", ranges)] * bool(ranges)
    drawn = [Section("The claims, drawn", [*blocks, *sensitivity_tables(certificate)])]
    if curves:
        parts = [block for curve in curves for block in _trade_off(certificate, curve)]
        drawn.append(Section("The trade-off", parts))
    return drawn


def _range(claim: dict[str, Any], label: str) -> Range:
    low, high = (0, claim["bound"]) if claim["side"] == "at most" else (claim["bound"], 1)
    note = "no guarantee" if wording.is_vacuous(claim) else wording.limit(claim)
    return Range(label, note, low, high, claim["observed"])


def _trade_off(certificate: Certificate, curve: TradeOff) -> list[Block]:
    question, top = certificate.question, 1.0
    if curve.axes[0] == "sensitivity":
        caption, wanted = "Finding positives against false alarms", (0, question["min_sensitivity"])
        text = "The highest threshold that certifies the sensitivity asked for was picked."
    else:
        caption, wanted = "Answering more against erring more", (1, question["max_error"])
        text = "Of the thresholds that certify the error asked for, this one answers most cases."
        highest = 1.5 * max(wanted[1], *(error for _, error in curve.seen))
        top = next(t for t in (0.004, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 1.0) if t >= min(highest, 1))
    text += (
        " The blue curve holds as a whole, since δ was shared among all the candidates."
        if curve.certified
        else " Only that point is certified: the curve is what was seen."
    )
    labels = _AXES[curve.axes[0]], _AXES[curve.axes[1]]
    points = curve.seen, curve.certified, curve.picked
    return [text, curve_chart(caption, labels, *points, wanted=wanted, top=top)]
