"""A certificate in words: its sentence, and the fragment that notebooks and pages show."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from html import escape

from selfbound.certificate.ingredients import Ingredients

_PREDICTORS = {
    "vote": "this majority vote",
    "stochastic vote": "this stochastic vote, which redraws its weights for every prediction,",
    "model": "this model",
}


def percent(fraction: float, rounding: str = ROUND_CEILING, digits: int = 3) -> str:
    """A percentage that is rounded up unless told otherwise, so that print never flatters."""
    rounded = Context(prec=digits, rounding=rounding).create_decimal(repr(float(fraction)))
    return f"{(rounded * 100).normalize():f}%"


def sentence(certificate: Ingredients) -> str:
    predictor, size = _PREDICTORS[certificate.covers], certificate.n_samples
    basis = f"{size:,} row{'s' * (size != 1)}, method {certificate.method}"
    if certificate.vacuous:
        return (
            f"Nothing is guaranteed: the bound on the error of {predictor} is "
            f"vacuous, at 100% ({basis}). More rows or better voters may help."
        )
    tested = "it was" if certificate.covers == "model" else "each voter was"
    exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(repr(certificate.delta)))
    return (
        f"With {percent(float(exact), ROUND_FLOOR, 6)} confidence, {predictor} "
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
    return (
        f'<div class="selfbound-certificate"><p><strong>{escape(sentence(certificate))}</strong>'
        f"</p><ul>{assumptions}</ul><table>{rows}</table></div>"
    )
