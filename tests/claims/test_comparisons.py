"""The difference of two errors, and the best of several models."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, multinomial
from support.certificates import resealed, with_value

import selfbound as sb
from selfbound.core.methods.drafting import best_voter
from selfbound.core.verification import OtherRowsError, VerificationError
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=300)
# Each column is a model's score, and they get better from left to right.
X = np.clip(0.5 + (Y[:, None] - 0.5) * [0.1, 0.25, 0.4] + RNG.normal(0, 0.2, (300, 3)), 0, 1)
SAID = (X >= 0.5) * 1
GROUPS = RNG.integers(80, size=300)


def labelling(column):
    return lambda X: (X[:, column] >= 0.5) * 1


def scoring(column):
    return lambda X: X[:, column]


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_the_difference_is_a_quantile_of_drawn_dirichlet_means(groups):
    certificate = sb.certify(SAID[:, 2:], Y, against=SAID[:, 0], groups=groups)
    leads = pd.Series((SAID[:, 2] != Y) * 1 - (SAID[:, 0] != Y))
    leads = leads if groups is None else leads.groupby(groups).mean()
    values, counts = np.unique([1, *leads], return_counts=True)
    means = np.random.default_rng(1).dirichlet(counts, 200_000) @ values
    claim = certificate.claims[1]
    assert (claim["quantity"], claim["delta"]) == ("error_difference", 0.025)
    assert claim["observed"] == pytest.approx(leads.mean())
    assert claim["bound"] == pytest.approx(np.quantile(means, 0.975), abs=1e-3)
    assert "is lower than that of “the other model” by at least" in str(certificate)
    sb.verify(certificate.to_json(), SAID[:, 2:], Y, against=SAID[:, 0], groups=groups)


def test_the_exact_chance_of_a_false_difference_is_at_most_its_delta():
    outcomes = [(a, b, 10 - a - b) for a, b in product(range(11), repeat=2) if a + b <= 10]
    bounds = []
    for counts in outcomes:
        new, old = np.repeat([1, 0, 0], counts), np.repeat([0, 1, 0], counts)
        asked = {"against": old, "delta": 0.4, "classes": [0, 1]}
        bounds.append(sb.certify(new[:, None], [0] * 10, **asked).claims[1]["bound"])
    chances = [
        multinomial.pmf(outcomes, 10, [worse, better, 1 - worse - better])
        @ (np.array(bounds) < worse - better)
        for worse, better in product(np.arange(1, 33) / 64, repeat=2)
    ]
    assert 0.1 < max(chances) <= 0.2


def test_a_model_or_its_predictions_can_be_compared_with():
    by_model, by_column = (
        sb.certify_model(labelling(0), X, Y, against=old)
        for old in (labelling(2), pd.Series(SAID[:, 2], name="last year's"))
    )
    assert by_model.claims == by_column.claims
    assert by_model.claims == sb.certify(SAID[:, :1], Y, against=SAID[:, 2]).claims
    assert "may be higher than that of “last year's”, by at most" in str(by_column)
    sb.verify(by_model, X, Y, model=labelling(0), against=labelling(2))
    with pytest.raises(OtherRowsError, match="erred on other rows"):
        sb.verify(by_model, X, Y, model=labelling(0), against=labelling(1))


def test_the_difference_pays_for_a_grid_and_for_subgroups():
    asked = {"positive": 1, "min_sensitivity": 0.6, "by": GROUPS % 2, "against": SAID[:, 0]}
    certificate = sb.certify_model(scoring(2), X, Y, **asked)
    levels = [c["delta"] for c in certificate.claims if c["quantity"] == "error_difference"]
    assert levels == pytest.approx(np.array([1, 0.5, 0.5]) * 0.05 / 10 / 40)
    sb.verify(certificate, X, Y, model=scoring(2), by=GROUPS % 2, against=SAID[:, 0])


def test_stacked_compares_on_its_certifying_rows_alone():
    certificate = sb.learn(SAID[:, 1:], Y, against=SAID[:, 0], random_state=0).certificate
    assert (certificate.method, certificate.claims[1]["n_units"]) == ("stacked", 180)
    sb.verify(certificate, SAID[:, 1:], Y, against=SAID[:, 0])


@pytest.mark.parametrize(
    ("against", "cause"),
    [
        (SAID[1:, 0], "each of the 300 rows"),
        (X[:, 0], "scores"),
        (2 * SAID[:, 0] - 1, "Code both the same way"),
        (np.array(["no", "yes"])[SAID[:, 0]], "Code both the same way"),
        (np.array(["unsure", *np.array(["no", "yes"])[SAID[1:, 0]]]), "Code both the same way"),
        (np.append(7, 2 * SAID[1:, 0] - 1), "Code both the same way"),
        (np.where(Y, np.nan, 0), "missing"),
        (pd.Series(SAID[:, 0])[::-1], "another order"),
    ],
)
def test_predictions_that_would_flatter_the_new_model_are_refused(against, cause):
    with pytest.raises(InputError, match=cause):
        sb.certify(SAID, pd.Series(Y), against=against)


def test_each_of_several_models_gets_an_equal_share_and_the_choice_is_recorded():
    models = {name: labelling(column) for name, column in (("poor", 0), ("good", 2), ("fair", 1))}
    certificate = sb.certify_model(models, X, Y)
    errors = np.sum(Y[:, None] != SAID, axis=0)
    poor, fair, good = beta.isf(0.05 / 3, errors + 1, 300 - errors)
    assert certificate.bound == pytest.approx(good)
    assert certificate.alternatives == pytest.approx({"poor": poor, "fair": fair})
    assert certificate.parameters == {"candidates": ["poor", "good", "fair"], "chosen": "good"}
    assert "the best of 3 candidates" in str(certificate)
    assert (sb.certified_rule(certificate, models).predict(X) == SAID[:, 2]).all()
    sb.verify(certificate.to_json(), X, Y, model=models)

    of_columns = best_voter(Sample(SAID, Y)).issue()
    assert (of_columns.bound, of_columns.weights) == (certificate.bound, [0, 0, 1])
    sb.verify(of_columns, SAID, Y)


def test_the_chosen_model_has_the_claims_that_it_would_have_alone_at_its_share():
    # The model that is always unsure certifies nothing, and its share stays unspent.
    models = {"unsure": lambda X: X[:, 0] * 0 + 0.5, "fair": scoring(1), "good": scoring(2)}
    asked = {"positive": 1, "max_error": 0.25}
    certificate = sb.certify_model(models, X, Y, 0.06, **asked)
    assert certificate.claims == sb.certify_model(models["good"], X, Y, 0.02, **asked).claims
    sb.verify(certificate, X, Y, model=models)
    with pytest.raises(InputError, match="No number of rows"):
        sb.certify_model({"unsure": models["unsure"]}, X, Y, **asked)


def test_bounds_for_each_class_come_out_of_the_chosen_models_share():
    models = {"poor": labelling(0), "good": labelling(2)}
    certificate = sb.certify_model(models, X, Y, per_class=True)
    alone = sb.certify_model(models["good"], X, Y, 0.025, per_class=True)
    assert [c["bound"] for c in certificate.class_bounds] == [
        c["bound"] for c in alone.class_bounds
    ]
    sb.verify(certificate, X, Y, model=models)


@pytest.mark.parametrize("models", [{}, {1: labelling(0), "1": labelling(1)}])
def test_candidates_need_names_of_their_own(models):
    with pytest.raises(InputError, match="a name of its own"):
        sb.certify_model(models, X, Y)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("parameters", "chosen"), "1"),
        (("parameters", "candidates"), ["2"]),
        (("weights",), [0.0, 1.0, 0.0]),
        (("delta_split",), {"0": 0.03, "1": 0.01 / 3, "2": 0.05 / 3}),
    ],
)
def test_verify_refuses_another_choice(path, value):
    content = best_voter(Sample(SAID, Y)).issue().to_dict()
    with pytest.raises(VerificationError):
        sb.verify(resealed(with_value(content, path, value)))


@pytest.mark.parametrize("change", [-1e-6, 1e-5])
def test_verify_derives_the_difference(change):
    content = sb.certify(SAID[:, 2:], Y, against=SAID[:, 0]).to_dict()
    forged = with_value(content, ("claims", 1, "bound"), content["claims"][1]["bound"] + change)
    with pytest.raises(VerificationError, match="error_difference"):
        sb.verify(resealed(forged))
