"""Does a certificate follow from its own ingredients?"""

from collections.abc import Callable
from math import fsum
from typing import NamedTuple

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.verification import moment_bounds, row_bounds
from selfbound.core.verification.fields import (
    LARGEST,
    Fields,
    binomial_or_chernoff,
    check_rounding,
    count,
    number,
    require,
)
from selfbound.core.verification.precise import Real
from selfbound.core.verification.rates import check_scope, error_of_claims, worse_on_distinct_rows

Formula = Callable[[Fields, moment_bounds.Moments], Real]


class Rule(NamedTuple):
    """A method's formula on one sample and on two halves, and what else it may cover."""

    formula: Formula
    halves: Formula | None = None
    out_of_bag: bool = False
    negations: bool = False
    stochastic: bool = False
    prior: bool = True
    abstention: bool = False


_RULES = {
    "first_order": Rule(moment_bounds.first_order, row_bounds.convex_halves, out_of_bag=True),
    "tandem": Rule(moment_bounds.tandem, row_bounds.convex_halves, out_of_bag=True),
    "mcallester": Rule(moment_bounds.mcallester),
    "seeger": Rule(moment_bounds.seeger),
    "lacasse": Rule(moment_bounds.lacasse, negations=True),
    "cctnd": Rule(moment_bounds.cctnd, out_of_bag=True),
    "split_kl": Rule(moment_bounds.split_kl, out_of_bag=True),
    "ccpbb": Rule(moment_bounds.ccpbb, out_of_bag=True),
    "binomial": Rule(row_bounds.binomial, row_bounds.binomial),
    "dirichlet": Rule(row_bounds.dirichlet, row_bounds.dirichlet, stochastic=True, abstention=True),
    "dirichlet_mc": Rule(row_bounds.dirichlet, row_bounds.dirichlet, stochastic=True),
    "dirichlet_margin": Rule(row_bounds.dirichlet_margin, row_bounds.dirichlet_margin),
    "dirichlet_draw": Rule(row_bounds.dirichlet_draw, abstention=True),
    "gao_zhou": Rule(row_bounds.gao_zhou, prior=False),
    "biggs_guedj_plus": Rule(row_bounds.biggs_guedj_plus, prior=False),
    "sparse": Rule(row_bounds.sparse, prior=False, abstention=True),
    "holdout": Rule(lambda fields, _: _holdout(fields), abstention=True),
    "stacked": Rule(lambda fields, _: _holdout(fields), prior=False, abstention=True),
    "dawid_skene": Rule(lambda fields, _: _dawid_skene(fields), prior=False, abstention=True),
}
_STATEMENTS = ("weights_fixed", "assume_unseen", "assume_independent", "by_values", "thresholds")
# A sign is recorded only with the statement that overrode it.
_SIGNS = {
    "overridden_sign_of_training": "assume_unseen",
    "overridden_sign_of_dependence": "assume_independent",
}
# Fields that the format allows, and that nothing here recomputes.
_NOT_DERIVED = ("split",)


def recompute(certificate: Certificate) -> Real:
    """The bound in 50 digits. ``VerificationError`` unless the stated one is that, rounded up."""
    _check_shapes(certificate)
    fields = Fields(certificate)
    _check_split(fields)
    check_scope(fields)
    rule = _rule(fields)
    if certificate.covers == "model":
        exact = _holdout(fields)
    else:
        formula = rule.halves if rule.halves and fields.halves else rule.formula
        exact = formula(fields, moment_bounds.moments(fields))
    if certificate.distinct_rows and not certificate.claims:
        exact = worse_on_distinct_rows(fields, exact)
    check_rounding("the bound", certificate.raw_bound, exact)
    # A bound that gave up at 1 has had no use for these.
    if exact >= 1 and fields.unread & {"empirical_loss", "half_losses"}:
        _ = fields.losses
    require(
        not fields.unread, f"{fields.method} has no statistic {min(fields.unread, default='')!r}"
    )
    _ = fields.voters, fields.tie_order, fields.chosen, fields.fitted_rows
    # How the shell read the table, which no bound depends on.
    require(isinstance(fields.parameter("table", {}), dict), "table must be a JSON object")
    if "unlabelled_rows" in fields.parameters:
        count(fields.parameter("unlabelled_rows"), "unlabelled_rows")
    require(
        not fields.unused, f"{fields.method} has no parameter {min(fields.unused, default='')!r}"
    )
    _check_statements(fields)
    _check_alternatives(fields)
    _check_classes(fields)
    return min(exact, certificate.raw_bound)


def _check_shapes(certificate: Certificate) -> None:
    for name in ("delta_split", "statistics", "parameters", "fingerprints", "statements"):
        require(isinstance(getattr(certificate, name), dict), f"{name} must be a JSON object")
    for name in ("question", "subjects", "period"):
        require(isinstance(getattr(certificate, name), dict), f"{name} must be a JSON object")
    for name in ("class_bounds", "claims", "classes"):
        require(isinstance(getattr(certificate, name), list), f"{name} must be a list")
    for name in _NOT_DERIVED:
        require(not getattr(certificate, name), f"its {name} cannot be derived")


def _check_split(fields: Fields) -> None:
    total = fsum(fields.share(name) for name in fields.certificate.delta_split)
    delta = fields.certificate.delta
    require(abs(total / delta - 1) < 1e-12, f"its shares of δ add up to {total:g}, not {delta:g}")


def _rule(fields: Fields) -> Rule:
    method, covers = fields.method, fields.certificate.covers
    require(isinstance(method, str) and method in _RULES, f"its method {method!r:.40} is unknown")
    rule = _RULES[method]
    fixed = method in ("holdout", "stacked", "dawid_skene")
    require(fixed or not fields.certificate.claims, f"{method} cannot carry claims")
    require(rule.halves or not fields.halves, f"{method} cannot cover two halves")
    require(rule.negations or not fields.negations, f"{method} cannot cover negated voters")
    if fields.out_of_bag:
        require(rule.out_of_bag and not fields.halves, f"{method} cannot certify out of bag")
    if fields.abstention:
        allowed = rule.abstention and not fields.halves and covers != "model"
        require(allowed, f"{method} cannot cover voters that abstain")
    covered = {
        "vote": True,
        "stochastic vote": rule.stochastic or (fields.halves and rule.halves is rule.formula),
        "model": method == "holdout",
    }
    require(covered[covers], f"{method} cannot cover a {covers}")
    kind, fingerprints = fields.certificate.kind, fields.certificate.fingerprints
    fits = (covers == "model") == (kind in ("model", "score"))
    fits &= ("scores" in fingerprints) == (kind == "score")
    if kind in ("fit", "panel"):
        fits &= ("model" in fingerprints) == (kind == "fit")
    if covers == "model":
        require(fields.certificate.weights is None, "a model has no weights")
    if covers == "model" or fields.negations or not rule.prior:
        require(fields.certificate.prior is None, "it states a prior that its bound cannot have")
    require(fits, f"its fields are not those of a {kind}")
    return rule


def _check_statements(fields: Fields) -> None:
    certificate, statements = fields.certificate, fields.certificate.statements
    for name, value in statements.items():
        known = (
            type(value) is str and _SIGNS[name] in statements if name in _SIGNS else value is True
        )
        require(known and name in (*_STATEMENTS, *_SIGNS), f"its statement {name!r:.40} is unknown")
    # A fit's weights come from its training rows, which are rechecked with the model.
    if fields.method == "holdout" and certificate.kind == "panel" and not fields.chosen:
        require(
            statements.get("weights_fixed")
            or np.allclose(fields.weights, fields.prior / fields.prior.sum(), 1e-12, 0),
            "holdout covers other weights than the prior's only with the statement that they "
            "were fixed",
        )


def _check_alternatives(fields: Fields) -> None:
    """Their ingredients are not recorded, but each lost to this bound on a share of its own."""
    certificate = fields.certificate
    others = certificate.delta_split.keys() - {certificate.spent}
    for name, value in certificate.alternatives.items():
        require(name in others, f"its alternative {name!r:.40} had no share of δ")
        lost = number(value, "each alternative", most=LARGEST) >= certificate.raw_bound
        require(lost, f"its alternative {name!r:.40} is lower than the bound that it lost to")


def _holdout(fields: Fields) -> Real:
    if fields.certificate.claims:
        return error_of_claims(fields)
    return binomial_or_chernoff(fields.certificate.raw_bound, fields.errors, fields.m, fields.delta)


def _dawid_skene(fields: Fields) -> Real:
    _ = fields.dawid_skene
    return _holdout(fields)


def _check_classes(fields: Fields) -> None:
    """Each class has a hold-out bound on its own rows, with its own share of δ."""
    entries = fields.certificate.class_bounds
    if not entries:
        return
    require(fields.certificate.covers == "model", "only that of a model has bounds for each class")
    spent = {fields.certificate.spent}
    for entry in entries:
        keys = {"label", "errors", "n_samples", "bound", "spent"}
        require(isinstance(entry, dict) and set(entry) == keys, "a class's entry is incomplete")
        m = count(entry["n_samples"], "a class's n_samples", 0)
        errors = count(entry["errors"], "a class's errors", 0, m)
        delta = fields.share(entry["spent"])
        require(entry["spent"] not in spent, "it spends a share of δ twice")
        spent.add(entry["spent"])
        name = f"the bound on class {entry['label']!r:.40}"
        stated = number(entry["bound"], name, most=2)
        check_rounding(name, stated, binomial_or_chernoff(stated, errors, m, delta))
    for name, total in (("n_samples", fields.m), ("errors", fields.errors)):
        require(
            sum(entry[name] for entry in entries) == total, f"its classes' {name} do not add up"
        )
