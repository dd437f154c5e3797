"""A certificate in words: its claims, what they rest on, and the fragment that pages show."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selfbound.core.certificate.record import Ingredients

Claim = dict[str, Any]

# What the rate is of, and what is said of those cases.
_WORDS = {
    "error": ("new cases", "It is wrong on {}"),
    "sensitivity": ("the cases that are {}", "It finds {}"),
    "specificity": ("the cases that are not {}", "It clears {}"),
    "precision": ("the cases that it calls {}", "It is right on {}"),
    "coverage": ("new cases", "It answers {}"),
    "answered_error": ("the cases that it answers", "It is wrong on {}"),
    "error_difference": ("new cases", ""),
}
_PREDICTORS = {
    "vote": "this majority vote",
    "stochastic vote": "this stochastic vote, which redraws its weights for every prediction,",
    "model": "this model",
}
# What each statement asserts, and the statement that holds the sign which it overrode.
_STATEMENTS = {
    "assume_independent": ("the {units} are independent draws", "overridden_sign_of_dependence"),
    "assume_unseen": ("the rows played no part in training", "overridden_sign_of_training"),
    "weights_fixed": ("the weights were fixed before these rows were seen", ""),
    "by_values": ("the values of the subgroups were listed before these rows were seen", ""),
    "thresholds": ("the candidate thresholds were listed before these rows were seen", ""),
}


def percent(fraction: float, rounding: str = ROUND_CEILING, digits: int = 3) -> str:
    """A percentage that is rounded up unless told otherwise, so that print never flatters."""
    rounded = Context(prec=digits, rounding=rounding).create_decimal(repr(float(fraction)))
    return f"{(rounded * 100).normalize():f}%"


def counted(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'s' * (number != 1)}"


def confidence(certificate: "Ingredients") -> str:
    exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(repr(certificate.delta)))
    return percent(float(exact), ROUND_FLOOR, 6)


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
    seen = f"{claim['observed']:.1%} seen in {counted(claim['n_units'], unit)}"
    if certificate.subjects:
        cases = f"a new subject's {cases.removeprefix('new ').removeprefix('the ')}"
        seen += (
            f"; {claim['observed_among_rows']:.1%} among their {counted(claim['n_rows'], 'row')}"
        )
    if is_vacuous(claim):
        return f"Nothing is guaranteed of the {short_name(claim)} ({seen})."
    sentence = pattern.format(f"{limit(claim)} of {cases}") or _comparison(
        certificate, claim, cases
    )
    if claim["where"]:
        sentence = f"Where {condition(claim)}, i{sentence[1:]}"
    mean = ", as a mean over subjects" if certificate.subjects else ""
    return f"{sentence}{mean} ({claim['quantity'].replace('_', ' ')}; {seen})."


def _comparison(certificate: "Ingredients", claim: Claim, cases: str) -> str:
    other = f"that of “{certificate.question['against']}”"
    points = f"{percent(claim['bound']).strip('-%')} percentage points"
    if claim["bound"] < 0:
        return f"Its error on {cases} is lower than {other} by at least {points}"
    return f"Its error on {cases} may be higher than {other}, by at most {points}"


def _predictor(certificate: "Ingredients") -> str:
    if "chosen" in certificate.parameters:
        return f"the model “{certificate.parameters['chosen']}”"
    if certificate.method == "dawid_skene":
        return "this Dawid–Skene vote"
    return _PREDICTORS[certificate.covers]


def operating_point(certificate: "Ingredients") -> list[str]:
    """The thresholds and the like, without which the claims are about another predictor."""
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
    if "score" in question and certificate.kind == "model":
        sentences.append(
            "The model does not apply this by itself: run selfbound.certified_rule(certificate, "
            "model) in its place."
        )
    if certificate.abstention:
        silent = f"Where all voters abstain, it predicts “{certificate.abstention['first_class']}”"
        if unanswered := certificate.abstention.get("unanswered_errors"):
            sentences.append(
                f"{silent}, but every such row counts as an error (here {unanswered:,}). To count "
                "them by their true label, list the classes (classes=; in the shell, --classes)."
            )
        else:
            sentences.append(f"{silent}, and that is counted.")
    return sentences


def scope(certificate: "Ingredients") -> list[str]:
    """Whom the claims are about, and for how long."""
    period, parameters, sentences = certificate.period, certificate.parameters, []
    if "chosen" in parameters:
        sentences.append(
            f"It is the best of {counted(len(parameters['candidates']), 'candidate')} on these "
            "rows, and the confidence allows for that choice."
        )
    if "unlabelled_rows" in parameters:
        unlabelled = counted(parameters["unlabelled_rows"], "unlabelled row")
        sentences.append(
            "It rests on the labelled rows having been drawn at random, from the same source as "
            f"the {unlabelled}."
        )
    if certificate.subjects:
        sentences.append(
            "Each subject counts once, whatever its number of rows: a rate is that of a random row "
            "of a new subject who has such rows, and can be far from the rate among all rows."
        )
    if certificate.distinct_rows:
        sentences.append(
            "Some rows are copies, so each bound is the worse of two: one counts every row, and "
            f"the other counts {counted(certificate.distinct_rows['n_units'], 'distinct row')} "
            "once each."
        )
    for column in certificate.question.get("by", []):
        if unnamed := column.get("unnamed"):
            sentences.append(
                f"There is no claim for {counted(unnamed, 'value')} of {column['column']} with "
                f"fewer than 10 {_units(certificate)}."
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
    return sentences


def statements(certificate: "Ingredients") -> list[str]:
    """What the user asserted, each with the sign that it overrode."""
    stated, sentences = certificate.statements, []
    for name, (assertion, of_sign) in _STATEMENTS.items():
        # A fit's weights are never the user's.
        if stated.get(name) and (name, certificate.kind) != ("weights_fixed", "fit"):
            despite = f", despite this sign: {stated[of_sign]}" if of_sign in stated else ""
            assertion = assertion.format(units=_units(certificate))
            sentences.append(f"The user stated that {assertion} ({name}){despite}.")
    return sentences


def _units(certificate: "Ingredients") -> str:
    return "subjects" if certificate.subjects else "rows"


def sentence(certificate: "Ingredients") -> str:
    if not certificate.claims:
        details = *operating_point(certificate), *scope(certificate), *statements(certificate)
        return " ".join([_of_error(certificate), *details])
    opening, claims, closing = paragraphs(certificate)
    return "\n".join([opening, *(f"- {claim}" for claim in claims), " ".join(closing)])


def paragraphs(certificate: "Ingredients") -> tuple[str, list[str], list[str]]:
    """For a certificate with claims: what comes before them, each of them, and what follows."""
    claims, basis = certificate.claims, counted(certificate.n_samples, "row")
    if certificate.subjects:
        basis += f" of {counted(certificate.subjects['count'], 'subject')}"
    predictor, cut = _predictor(certificate), "cutoff" in certificate.question
    if predictor == _PREDICTORS["vote"] and (cut or len(certificate.weights or []) < 2):
        predictor = _PREDICTORS["model"]
    if cut and certificate.kind == "model":
        predictor += " with the threshold below, and not for its own predict"
    opening = (
        f"With {confidence(certificate)} confidence, "
        f"{'all of these hold together' if len(claims) > 1 else 'this holds'} for "
        f"{predictor} ({basis}):"
    )
    closing = [
        *operating_point(certificate),
        *scope(certificate),
        f"This assumes that it was tested on {_units(certificate)} unseen in training, drawn "
        "independently from the same source as the new ones.",
        *statements(certificate),
    ]
    return opening, [claim_sentence(certificate, claim) for claim in claims], closing


def _of_error(certificate: "Ingredients") -> str:
    predictor = _predictor(certificate)
    basis = f"{counted(certificate.n_samples, 'row')}, method {certificate.method}"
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
    for name, value in certificate.statistics.items():
        shown[name.replace("_", " ")] = f"{value:.6g}" if type(value) is float else str(value)
    for entry in certificate.class_bounds:
        shown[f"error on class {entry['label']}"] = f"at most {percent(entry['bound'])}"
    for name, value in certificate.alternatives.items():
        shown[f"{name} (not chosen)"] = percent(min(1.0, value))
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
