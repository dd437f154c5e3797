"""A certificate in words: its sentence, and the fragment that notebooks and pages show."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selfbound.core.certificate.record import Ingredients

Claim = dict[str, Any]

OWN_VALUES = "The values of the subgroups were listed before these rows were seen."
OWN_THRESHOLDS = "The candidate thresholds were listed before these rows were seen."

# What the rate is of, and what is said of those cases.
_WORDS = {
    "error": ("new cases", "It is wrong on {}"),
    "sensitivity": ("the cases that are {}", "It finds {}"),
    "specificity": ("the cases that are not {}", "It clears {}"),
    "precision": ("the cases that it calls {}", "It is right on {}"),
    "coverage": ("new cases", "It answers {}"),
    "answered_error": ("the cases that it answers", "It is wrong on {}"),
}


def percent(fraction: float, rounding: str = ROUND_CEILING, digits: int = 3) -> str:
    """A percentage that is rounded up unless told otherwise, so that print never flatters."""
    rounded = Context(prec=digits, rounding=rounding).create_decimal(repr(float(fraction)))
    return f"{(rounded * 100).normalize():f}%"


def limit(claim: Claim) -> str:
    rounding = {"at most": ROUND_CEILING, "at least": ROUND_FLOOR}[claim["side"]]
    return f"{claim['side']} {percent(claim['bound'], rounding)}"


def is_vacuous(claim: Claim) -> bool:
    return bool(claim["bound"] == (claim["side"] == "at most"))


def value_of(claim: Claim) -> str:
    [value] = claim["where"].values()
    return "missing" if value is None else str(value)


def condition(claim: Claim) -> str:
    [column] = claim["where"]
    return f"{column} is {value_of(claim)}"


def short_name(claim: Claim) -> str:
    name = claim["quantity"].replace("_", " ")
    return f"{name} where {condition(claim)}" if claim["where"] else name


def claim_sentence(certificate: "Ingredients", claim: Claim) -> str:
    cases, pattern = _WORDS[claim["quantity"]]
    cases = cases.format(f"“{certificate.question.get('positive')}”")
    unit = "subject" if certificate.subjects else "row"
    if not claim["n_units"]:
        return f"Nothing is guaranteed of the {short_name(claim)}: no {unit} could test it."
    seen = f"{claim['observed']:.1%} seen in {_counted(claim['n_units'], unit)}"
    if certificate.subjects:
        cases = f"a new subject's {cases.removeprefix('new ').removeprefix('the ')}"
        seen += f"; {claim['observed_among_rows']:.1%} among their {claim['n_rows']:,} rows"
    if is_vacuous(claim):
        return f"Nothing is guaranteed of the {short_name(claim)} ({seen})."
    sentence = pattern.format(f"{limit(claim)} of {cases}")
    if claim["where"]:
        sentence = f"Where {condition(claim)}, i{sentence[1:]}"
    mean = ", as a mean over subjects" if certificate.subjects else ""
    return f"{sentence}{mean} ({claim['quantity'].replace('_', ' ')}; {seen})."


def operating_point(certificate: "Ingredients") -> list[str]:
    """The thresholds, without which the claims are about another predictor."""
    question, sentences = certificate.question, []
    if "cutoff" in question:
        sentences.append(
            f"It predicts “{question['positive']}” exactly where its score ({question['score']}) "
            f"is at least {question['cutoff']['value']!r}, and the claims hold for that rule only."
        )
    if "referral" in question:
        sentences.append(
            f"It answers where its score ({question['score']}) gives the predicted class at least "
            f"{question['referral']['value']!r}, and refers the other cases. Only the coverage and "
            "the answered error allow for that: the other claims count every case by its "
            "prediction, also the referred ones."
        )
    if certificate.abstention:
        first = certificate.abstention["first_class"]
        sentences.append(f"Where all voters abstain, it predicts “{first}”, and that is counted.")
    return sentences


def scope(certificate: "Ingredients") -> list[str]:
    """Whom the claims are about, and for how long."""
    period, sentences = certificate.period, []
    if certificate.subjects:
        sentences.append(
            "Each subject counts once, whatever its number of rows: a rate is that of a random row "
            "of a new subject who has such rows, and can be far from the rate among all rows."
        )
    if period:
        sentences.append(
            f"This holds while new cases are like those of the certifying period, from "
            f"{period['first']} to {period['last']}."
        )
    if "follow_up" in period:
        unit = "days" if isinstance(period["first"], str) else "units of time"
        median, longest = (period["follow_up"][name] for name in ("median", "longest"))
        sentences.append(
            "It covers new subjects only with the same mix of follow-up as the certifying ones: "
            f"{median:g} {unit} at the median, and {longest:g} at most. Subjects who are followed "
            "longer than was usual may have more errors."
        )
    return sentences + [
        text for text in (OWN_VALUES, OWN_THRESHOLDS) if text in certificate.assumptions
    ]


def _counted(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'s' * (number != 1)}"


_PREDICTORS = {
    "vote": "this majority vote",
    "stochastic vote": "this stochastic vote, which redraws its weights for every prediction,",
    "model": "this model",
}


def confidence(certificate: "Ingredients") -> str:
    exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(repr(certificate.delta)))
    return percent(float(exact), ROUND_FLOOR, 6)


def sentence(certificate: "Ingredients") -> str:
    if not certificate.claims:
        return " ".join(
            [
                _of_error(certificate),
                *operating_point(certificate),
                *scope(certificate),
            ]
        )
    opening, claims, closing = paragraphs(certificate)
    return "\n".join([opening, *(f"- {claim}" for claim in claims), " ".join(closing)])


def paragraphs(certificate: "Ingredients") -> tuple[str, list[str], list[str]]:
    """For a certificate with claims: what comes before them, each of them, and what follows."""
    size, claims = certificate.n_samples, certificate.claims
    basis, unit = f"{size:,} row{'s' * (size != 1)}", "rows"
    if certificate.subjects:
        basis, unit = f"{basis} of {certificate.subjects['count']:,} subjects", "subjects"
    is_vote = len(certificate.weights or []) > 1 and "cutoff" not in certificate.question
    opening = (
        f"With {confidence(certificate)} confidence, "
        f"{'all of these hold together' if len(claims) > 1 else 'this holds'} for "
        f"{_PREDICTORS['vote' if is_vote else 'model']} ({basis}):"
    )
    closing = [
        *operating_point(certificate),
        *scope(certificate),
        f"This assumes that it was tested on {unit} unseen in training, drawn independently from "
        "the same source as the new ones.",
    ]
    return opening, [claim_sentence(certificate, c) for c in claims], closing


def _of_error(certificate: "Ingredients") -> str:
    predictor, size = _PREDICTORS[certificate.covers], certificate.n_samples
    basis = f"{size:,} row{'s' * (size != 1)}, method {certificate.method}"
    if certificate.vacuous:
        return (
            f"Nothing is guaranteed: the bound on the error of {predictor} is "
            f"vacuous, at 100% ({basis}). More rows or better voters may help."
        )
    tested = "it was" if certificate.covers == "model" else "each voter was"
    return (
        f"With {confidence(certificate)} confidence, {predictor} "
        f"is wrong on at most {percent(certificate.bound)} of new cases ({basis}). This assumes "
        f"that {tested} tested on rows unseen in training, drawn independently from the same "
        "source as the new cases."
    )


def facts(certificate: "Ingredients") -> dict[str, str]:
    rows = f"{certificate.n_samples:,}"
    shown = {"method": certificate.method, "covers": certificate.covers, "rows": rows}
    shown |= {f"δ for {name}": f"{share:.4g}" for name, share in certificate.delta_split.items()}
    for name, value in {**certificate.statistics, **certificate.statements}.items():
        shown[name.replace("_", " ")] = f"{value:.6g}" if type(value) is float else str(value)
    for entry in certificate.class_bounds:
        shown[f"error on class {entry['label']}"] = f"at most {percent(entry['bound'])}"
    for name, value in certificate.alternatives.items():
        shown[f"{name} (not covered by this δ)"] = percent(min(1.0, value))
    return shown


def html(certificate: "Ingredients") -> str:
    rows = "".join(
        f'<tr><th scope="row" style="text-align:left">{escape(name)}</th>'
        f"<td>{escape(value)}</td></tr>"
        for name, value in facts(certificate).items()
    )
    assumptions = "".join(f"<li>{escape(text)}</li>" for text in certificate.assumptions)
    head = f"<p><strong>{escape(sentence(certificate))}</strong></p>"
    if certificate.claims:
        opening, claims, closing = paragraphs(certificate)
        items = "".join(f"<li>{escape(claim)}</li>" for claim in claims)
        head = f"<p><strong>{escape(opening)}</strong></p><ul>{items}</ul>"
        head += "".join(f"<p>{escape(text)}</p>" for text in closing)
    return (
        f'<div class="selfbound-certificate">{head}<ul>{assumptions}</ul>'
        f"<table>{rows}</table></div>"
    )
