"""Certificates that are consistent in themselves, and claim what nothing supports."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls
from support.certificates import KINDS, issued, noisy_votes, resealed, with_value

import selfbound as sb
from selfbound.core.bounds.counting import holdout, single_draw
from selfbound.core.bounds.dirichlet import log_density_ratio
from selfbound.core.certificate import round_up
from selfbound.core.verification import VerificationError


def test_chosen_weights_cannot_pass_for_a_draw():
    rng = np.random.default_rng(0)
    votes, y = rng.integers(2, size=(40, 120)), rng.integers(2, size=40)
    weights = nnls(np.where(votes == y[:, None], 1.0, -1.0), np.ones(40))[0] + 1e-5
    honest = sb.certify(votes, y, weights, weights_fixed=True)
    logs, alpha = np.log(honest.weights), np.full(120, 50.0)
    ratio = log_density_ratio(logs, alpha, np.ones(120))
    forged = replace(
        honest,
        raw_bound=round_up(single_draw(honest.statistics["errors"], ratio, 40, 0.05)),
        method="dirichlet_draw",
        statistics=honest.statistics | {"log_density_ratio": ratio},
        parameters={"alpha": alpha.tolist(), "log_weights": logs.tolist(), "seed": 1},
    )
    assert forged.bound < 0.01
    with pytest.raises(VerificationError, match="its seed draws"):
        sb.verify(forged)


def test_a_vote_has_no_bounds_for_each_class():
    votes, y = np.zeros((200, 3), int), (np.arange(200) < 4).astype(int)
    entries = [
        {"label": label, "errors": errors, "n_samples": 100, "spent": f"class {label}"}
        | {"bound": round_up(holdout(errors, 100, 0.0125))}
        for label, errors in enumerate([4, 0])
    ]
    forged = replace(
        sb.certify(votes, y, delta=0.025),
        delta=0.05,
        delta_split={"holdout": 0.025, "class 0": 0.0125, "class 1": 0.0125},
        class_bounds=entries,
    )
    with pytest.raises(VerificationError, match="each class"):
        sb.verify(forged, votes, y)


@pytest.mark.parametrize("kind", KINDS)
def test_a_parameter_that_the_bound_does_not_use_is_refused(kind):
    content = issued(kind).certificate.to_dict()
    for name in {"only_on_mondays", "alpha", "n_classes", "offset", "size"}:
        if name not in content["parameters"]:
            with pytest.raises(VerificationError, match=f"no parameter '{name}'"):
                sb.verify(resealed(with_value(content, ("parameters", name), 2)))


@pytest.mark.parametrize(
    ("kind", "path", "value", "complaint"),
    [
        ("holdout", ("kind",), "fit", "not those of a fit"),
        ("holdout", ("statements",), {"overridden_sign_of_dependence": "spells"}, "is unknown"),
        ("holdout", ("statements",), {"sensitivity": 0.99}, "'sensitivity' is unknown"),
        ("holdout", ("covers",), "model", "no weights"),
        ("holdout", ("weights",), None, "weights must be"),
        ("holdout", ("alternatives",), {"tandem": 0.9}, "no share"),
        ("auto", ("alternatives", "sparse"), 0.001, "lower than"),
        ("sparse", ("prior",), [1.0] * 5, "prior"),
        ("cb_boost", ("prior",), [1.0] * 10, "prior"),
        ("tandem", ("parameters", "voters"), list("abcda"), "twice"),
        ("tandem", ("parameters", "voters"), list("abc"), "5 entries"),
    ],
)
def test_what_cannot_be_derived_is_refused(kind, path, value, complaint):
    with pytest.raises(VerificationError, match=complaint):
        sb.verify(resealed(with_value(issued(kind).certificate.to_dict(), path, value)))


def test_the_hold_out_bound_of_uneven_weights_needs_the_statement():
    votes, y = noisy_votes(0, 500, 5)
    content = sb.certify(votes, y, [5, 4, 3, 2, 1], weights_fixed=True).to_dict()
    sb.verify(content)
    with pytest.raises(VerificationError, match="that they were fixed"):
        sb.verify(resealed(content | {"statements": {}}))


@pytest.mark.parametrize(
    ("algorithm", "changed"),
    [
        ("dirichlet", {"alpha": None}),
        ("dirichlet", {"alpha": [1e6] * 5}),
        ("tandem", {"alpha": [0.01] * 5}),
        ("tandem", {"first_half": 2}),
        ("cb_boost", {"negations": False}),
    ],
)
def test_a_stored_vote_must_be_the_one_that_was_certified(algorithm, changed):
    _, votes, y, _ = issued(algorithm)
    with pytest.raises(ValueError, match="not those of its certificate"):
        sb.Vote.from_dict(sb.learn(votes, y, algorithm).to_dict() | changed)
