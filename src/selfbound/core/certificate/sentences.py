"""The claims of a certificate in plain words, with what each is a mean of and when it holds."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from selfbound.core.certificate.ingredients import Ingredients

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


def claim_sentence(certificate: Ingredients, claim: Claim) -> str:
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


def operating_point(certificate: Ingredients) -> list[str]:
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


def scope(certificate: Ingredients) -> list[str]:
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
