"""The parts of a page that state a certificate's claims, and draw them."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from selfbound.core.certificate import Certificate, wording
from selfbound.core.claims.thresholds import TradeOff
from selfbound.rendering.page import Block, Section
from selfbound.rendering.svg_charts import Range, curve_chart, range_chart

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


def drawn_claims(certificate: Certificate, curves: Sequence[TradeOff] = ()) -> list[Section]:
    if not certificate.claims:
        return []
    blocks: list[Block] = [
        "Each true rate lies in its blue range. The dot is what was seen on the certifying rows."
    ]
    overall = [claim for claim in certificate.claims if not claim["where"]]
    blocks.append(range_chart("All cases", [_range(c, wording.short_name(c)) for c in overall]))
    for column in (entry["column"] for entry in certificate.question.get("by", [])):
        own = [claim for claim in certificate.claims if column in claim["where"]]
        ranges = [
            _range(claim, f"{wording.short_name(whole)}: {wording.value_of(claim)}")
            for whole in overall
            for claim in own
            if claim["quantity"] == whole["quantity"]
        ]
        blocks.append(range_chart(f"By {column}", ranges))
    drawn = [Section("The claims, drawn", blocks)]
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
