"""A certificate in words: its sentence, and the fragment that notebooks and pages show."""

from decimal import ROUND_FLOOR, Context, Decimal
from html import escape

from selfbound.core.certificate import sentences
from selfbound.core.certificate.ingredients import Ingredients
from selfbound.core.certificate.sentences import percent

_PREDICTORS = {
    "vote": "this majority vote",
    "stochastic vote": "this stochastic vote, which redraws its weights for every prediction,",
    "model": "this model",
}


def confidence(certificate: Ingredients) -> str:
    exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(repr(certificate.delta)))
    return percent(float(exact), ROUND_FLOOR, 6)


def sentence(certificate: Ingredients) -> str:
    if not certificate.claims:
        return " ".join(
            [
                _of_error(certificate),
                *sentences.operating_point(certificate),
                *sentences.scope(certificate),
            ]
        )
    opening, claims, closing = paragraphs(certificate)
    return "\n".join([opening, *(f"- {claim}" for claim in claims), " ".join(closing)])


def paragraphs(certificate: Ingredients) -> tuple[str, list[str], list[str]]:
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
        *sentences.operating_point(certificate),
        *sentences.scope(certificate),
        f"This assumes that it was tested on {unit} unseen in training, drawn independently from "
        "the same source as the new ones.",
    ]
    return opening, [sentences.claim_sentence(certificate, c) for c in claims], closing


def _of_error(certificate: Ingredients) -> str:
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


def facts(certificate: Ingredients) -> dict[str, str]:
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


def html(certificate: Ingredients) -> str:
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
