"""One certificate of every kind, each with the rows that it was made from."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from support.votes import skip_without_extra

import selfbound as sb
from selfbound.core.certificate import Certificate, checksum
from selfbound.core.methods.registry import METHODS


class Issued(NamedTuple):
    certificate: Certificate
    votes: Any
    y: Any
    given: dict[str, Any]


def noisy_votes(seed: int, m: int, n: int, n_classes: int = 2, error: float = 0.15):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=m)
    wrong = rng.random((m, n)) < error * rng.uniform(0.5, 1.5, n) * rng.uniform(0, 2, (m, 1))
    return (y[:, None] + wrong * rng.integers(1, n_classes, (m, n))) % n_classes, y


def _learned(algorithm, n_classes=2, out_of_bag=False, **options):
    skip_without_extra(algorithm)
    votes, y = noisy_votes(0, 500, 5, n_classes)
    given = {"oob_mask": np.random.default_rng(1).random(votes.shape) < 0.7} if out_of_bag else {}
    vote = sb.learn(votes, y, algorithm, random_state=0, **given, **options)
    return Issued(vote.certificate, votes, y, given)


def _certified(method, m=500, n=5, error=0.15, **options):
    votes, y = noisy_votes(2, m, n, 3, error)
    weights = np.random.default_rng(3).uniform(4, 8, n)
    return Issued(sb.certify(votes, y, weights, method=method, **options), votes, y, {})


def _halves(algorithm, merged=False, **options):
    first, second = noisy_votes(4, 300, 4), noisy_votes(5, 260, 5)
    vote = sb.learn_halves(first, second, algorithm, random_state=0, **options)
    certificate = (vote.mean_vote() if merged else vote).certificate
    return Issued(certificate, *zip(first, second, strict=True), {})


def _abstaining(algorithm, **options):
    votes, y = noisy_votes(7, 500, 5, 3)
    votes = np.where(np.random.default_rng(8).random(votes.shape) < 0.5, -1, votes)
    vote = sb.learn(votes, y, algorithm, random_state=0, abstain=-1, **options)
    return Issued(vote.certificate, votes, y, {})


def _naive_bayes():
    votes, y = noisy_votes(6, 400, 3)
    votes = np.hstack([votes, 1 - votes])
    return Issued(sb.learn(votes, y, "naive_bayes").certificate, votes, y, {})


_SPECIAL = {"naive_bayes", "gao_zhou", "biggs_guedj_plus", "dirichlet_mc"}
_FEW_MARGINS = {"dirichlet_margin": {"margins": [0.02, 0.1]}}
_PRIOR = [0.5, 1.0, 2.0, 1.0, 3.0]

KINDS = {
    **{name: lambda name=name: _learned(name) for name in METHODS if name not in _SPECIAL},
    **{
        f"{name} out of bag": lambda name=name: _learned(name, 3, out_of_bag=True)
        for name, method in METHODS.items()
        if method.out_of_bag
    },
    **{
        f"{name} on halves{', merged' * merged}": lambda name=name, merged=merged: _halves(
            name, merged, **_FEW_MARGINS.get(name, {})
        )
        for name, method in METHODS.items()
        for merged in (False, True)
        if method.halves and name not in _SPECIAL
    },
    **{
        f"{form} form": lambda form=form: _certified(
            "dirichlet_margin", form=form, classes=range(4), margins=[0.05, 0.2]
        )
        for form in ("ratio", "additive", "count", "plurality")
    },
    **{
        f"{name} with a prior": lambda name=name: _learned(name, prior=_PRIOR)
        for name in ("lacasse", "dirichlet", "dirichlet_draw", "holdout")
    },
    **{
        f"{name} with abstention": lambda name=name: _abstaining(name)
        for name, method in METHODS.items()
        if method.abstention
    },
    "mean vote with abstention": lambda: _abstaining("dirichlet", stochastic=False),
    "naive_bayes": _naive_bayes,
    "dirichlet_mc": lambda: _learned("dirichlet_mc", epochs=2),
    "gao_zhou": lambda: _certified("gao_zhou", 6000, 40, 0.05),
    "biggs_guedj_plus": lambda: _certified("biggs_guedj_plus", 4000, 5, 0.05),
    "mean vote": lambda: _learned("dirichlet", stochastic=False),
    "sharp binomial": lambda: _certified("binomial", draws=20, sharp=True),
    "auto on given weights": lambda: _certified("auto"),
}


@cache
def issued(kind: str) -> Issued:
    return KINDS[kind]()


def resealed(content: dict[str, Any]) -> dict[str, Any]:
    """What a careful forger would do after an edit: mend the derived fields and the checksum."""
    if type(raw := content.get("raw_bound")) is float:
        content = content | {"bound": min(1.0, raw), "vacuous": raw >= 1}
    return content | {"checksum": checksum(content)}


def paths(content: Any, path: tuple = ()):
    """The path and the value of everything inside a JSON value."""
    if path:
        yield path, content
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield from paths(content[key], (*path, key))


def with_value(content: Any, path: tuple, value: Any) -> Any:
    copy = content.copy()
    copy[path[0]] = with_value(content[path[0]], path[1:], value) if path[1:] else value
    return copy


def holds_whole(written: dict[str, Any], stored: dict[str, Any]) -> bool:
    """Whether a certificate or vote, as it is written today, has all that was stored earlier."""
    return all(
        holds_whole(written[key], value)
        if key == "certificate" and value
        else written[key] == value
        for key, value in stored.items()
        if key not in ("format_version", "checksum")
    )
