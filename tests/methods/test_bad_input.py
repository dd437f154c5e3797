import copy

import numpy as np
import pandas as pd
import pytest
from support.votes import noisy_votes, skip_without_extra

import selfbound as sb

VOTES, Y = noisy_votes(rows=30, voters=3)
THREE_CLASSES = dict(zip(("votes", "y"), noisy_votes(classes=3), strict=True))


def with_cell(value, dtype):
    votes = VOTES.astype(dtype)
    votes[3, 1] = value
    return votes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"votes": VOTES[:0], "y": Y[:0]}, "empty"),
        ({"votes": VOTES[:, :0]}, "empty"),
        ({"votes": iter([]), "y": None}, "empty"),
        ({"votes": VOTES.T}, "3 rows but y has 30"),
        ({"votes": VOTES[:, 0]}, r"\(rows, voters\)"),
        ({"votes": [[0, 1], [0]], "y": [0, 1]}, "differ in length"),
        ({"votes": iter([VOTES[:9]])}, "do not add up"),
        ({"votes": iter([VOTES, VOTES])}, "do not add up"),
        ({"votes": iter([VOTES[:9], VOTES[9:, :2]])}, "One chunk has 2"),
        ({"y": None}, "y is missing"),
        ({"votes": with_cell(np.nan, float)}, "missing"),
        ({"votes": with_cell(np.inf, float)}, "infinite"),
        ({"votes": with_cell(None, object)}, "missing"),
        ({"votes": with_cell(pd.NA, object)}, "missing"),
        ({"votes": [["a", np.nan]], "y": ["a"]}, "missing"),
        ({"votes": np.ma.masked_equal(VOTES, 0)}, "masked"),
        ({"votes": with_cell(0.7, float)}, "scores"),
        ({"votes": np.random.default_rng(0).random((30, 3))}, "scores"),
        ({"y": np.linspace(0, 1, 30)}, "scores"),
        ({"votes": VOTES.astype(str)}, "mix int and str"),
        ({"votes": VOTES + 5}, "Code both the same"),
        ({"votes": np.arange(3000).reshape(30, 100)}, "more than 1,000 distinct"),
        ({"votes": np.zeros((30, 200_001), np.int8)}, "limit is 200,000"),
        ({"classes": [0, 2]}, "not among classes"),
        *(({"delta": delta}, "between 0 and 1") for delta in (0, 1, 5, -0.1, np.nan, "0.05")),
        ({"prior": [1, 1, 0]}, "positive for every voter"),
        ({"oob_mask": np.ones((30, 2))}, "shape of votes"),
        ({"oob_mask": np.zeros((30, 3), bool)}, "without a bootstrap.*holdout"),
        ({"dleta": 0.1}, "no option 'dleta'"),
    ],
)
@pytest.mark.parametrize("function", [sb.learn, sb.certify])
def test_bad_data_is_named(function, arguments, message):
    arguments = {"votes": VOTES, "y": Y} | arguments
    if hasattr(arguments["votes"], "__next__"):
        arguments["votes"] = copy.copy(arguments["votes"])
    with pytest.raises(ValueError, match=message):
        function(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "lacase"}, "Did you mean 'lacasse'"),
        ({"algorithm": "dirichlet", "solver": "exact"}, "auto, lbfgs, paper"),
        ({"algorithm": "mincq", **THREE_CLASSES}, "two classes.*'lacasse'"),
        ({"algorithm": "mincq", "margin": 0.99}, "at most"),
        ({"algorithm": "sparse", "prior": [1, 2, 3]}, "no prior"),
        ({"algorithm": "holdout", "oob_mask": VOTES == 0}, "out of bag.*'tandem'"),
        ({"algorithm": "binomial", "draws": 0}, "whole number"),
        ({"algorithm": "binomial", "draws": 10**40}, "limit is 100,000,000"),
        ({"algorithm": "dirichlet_mc", "samples": 10**40}, "limit is 100,000,000"),
        ({"algorithm": "dirichlet", "solver": "paper", "learning_rate": -1}, "positive"),
        ({"algorithm": "lacasse", "steps": 1}, "'exact' of lacasse has no use for steps.*'paper'"),
        ({"algorithm": "lacasse", "worst_case": "bisection"}, "no use for worst_case"),
        ({"algorithm": "dirichlet", "epochs": 1}, "no use for epochs.*solver='paper'"),
        ({"algorithm": "tandem", "solver": "paper", "epochs": 1}, "solver='adam'"),
        ({"algorithm": "tandem", "solver": "adam", "steps": 1}, "solver='paper'"),
        (
            {"algorithm": "tandem", "solver": "paper", "steps": 1, "oob_mask": VOTES == 0},
            "no steps",
        ),
        ({"algorithm": "dirichlet_margin", "margins": [0.5]}, "margins"),
        ({"algorithm": "dirichlet_margin", "form": "plurality"}, "classes="),
        ({"algorithm": "tandem", "votes": np.zeros((30, 10_001))}, "GB.*'dirichlet_margin'"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_learn_refuses_what_it_cannot_cover(arguments, message):
    skip_without_extra(arguments.get("algorithm"))
    with pytest.raises(ValueError, match=message):
        sb.learn(**{"votes": VOTES, "y": Y} | arguments)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ([1, -1, 1], {}, "not negative"),
        ([0, 0, 0], {}, "not all zero"),
        ([1, np.nan, 1], {}, "finite"),
        ([1, 1], {}, "each of the 3 voters"),
        ("abc", {}, "numbers"),
        ([1, 1, 1], {"method": "holdout"}, "weights_fixed=True"),
        ([1, 1, 1], {"method": "holdout", "weights_fixed": "no"}, "True or False"),
        ([1, 1, 1], {"method": "dirichlet_draw"}, "'dirichlet_margin'"),
        ([1, 1, 1], {"method": "cb_boost"}, "'lacasse'"),
        ([1, 1, np.pi], {"method": "sparse"}, "multiple of 1/T"),
        ([1, 1, 1], {"method": "binomial", "draws": 10**40}, "too large"),
        ([1e9, 1, 1], {"method": "dirichlet"}, "Scale them down"),
    ],
)
def test_certify_refuses_what_it_cannot_cover(weights, options, message):
    with pytest.raises(ValueError, match=message):
        sb.certify(VOTES, Y, weights, **options)


def test_two_halves_name_the_methods_that_cover_them():
    with pytest.raises(ValueError, match="'tandem'"):
        sb.learn_halves((VOTES, Y), (VOTES, Y), "lacasse")
    with pytest.raises(ValueError, match="'lbfgs' of tandem has no use for epochs"):
        sb.learn_halves((VOTES, Y), (VOTES, Y), epochs=1)


def test_another_coding_of_the_labels_is_refused():
    for votes, y in ((VOTES, 2 * Y - 1), ([[0], [1], [2]], [1, 2, 3])):
        with pytest.raises(ValueError, match="Code both the same"):
            sb.certify(votes, y)
        assert sb.certify(votes, y, classes=range(-1, 4)).bound > 0.3
    # A small sample of many classes can lack some on either side.
    with pytest.warns(UserWarning, match="Code both the same"):
        sb.certify([[0], [1], [2]], [0, 1, 7])


@pytest.mark.parametrize(
    ("votes", "message"),
    [(VOTES[:, :2], "2 columns"), (VOTES * 0.3, "scores"), (VOTES.astype(str), "mix")],
)
def test_predict_checks_its_votes(votes, message):
    with pytest.raises(ValueError, match=message):
        sb.learn(VOTES, Y, "holdout").predict(votes)
