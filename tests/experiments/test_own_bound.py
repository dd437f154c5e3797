"""A user's bound is minimised as well as ours are, and never passes for a certificate."""

import json

import numpy as np
import pytest
import torch
from support import pipeline
from support.own_bounds import HERE

import selfbound as sb
from selfbound.errors import InputError
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import Configs
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.plan import Plan
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.config.targets import parse_target
from selfbound.experiments.fits.fitting import fit
from selfbound.experiments.results.folder import Results
from selfbound.experiments.voters.votes import Votes


def settings(name, voters="trees", **changes):
    own = {"algorithm.learn": None, "algorithm.bound": f"{HERE}.{name}"}
    more = {key if key == "delta" else f"algorithm.{key}": v for key, v in changes.items()}
    return pipeline.fit(voters=voters, changes=own | more)


def random_votes(seed, rows=400, voters=12, worst=0.3):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], rows)
    chance = rng.uniform(0.02, worst, voters) * rng.exponential(size=(rows, 1))
    votes = np.where(rng.random((rows, voters)) < chance, -y[:, None], y[:, None])
    return Votes(votes, y, votes, y, np.array([-1, 1]), None, None, "", {})


VOTES = random_votes(0)


def row_of(name, votes=VOTES, **changes):
    return fit(settings(name, **changes), votes)[0]["row"]


@pytest.mark.parametrize("concave", [False, True])
@pytest.mark.parametrize("name", ["first_order", "tandem", "seeger"])
def test_our_bounds_as_functions_reach_the_exact_optimum(name, concave):
    for votes in VOTES, random_votes(1, rows=150, voters=200), random_votes(2, 150, 3):
        exact = sb.learn(votes.votes, votes.y, name, delta=0.1, solver="exact").certificate
        row = row_of(name, votes, concave=concave, delta=0.1)
        assert exact.raw_bound < 1
        assert row["bound"] == pytest.approx(exact.raw_bound, abs=1e-6)
        assert (row["solver"], row["converged"]) == ("exact" if concave else "lbfgs", True)


def test_a_bound_that_is_flat_at_the_prior_is_minimised_from_other_starts():
    votes = random_votes(3, rows=500, voters=30)
    votes.votes[:, 2:] = np.random.default_rng(0).choice([-1, 1], (500, 28))
    assert sb.certify(votes.votes, votes.y, method="seeger").bound == 1
    exact = sb.learn(votes.votes, votes.y, "seeger").certificate.raw_bound
    assert row_of("seeger", votes)["bound"] == pytest.approx(exact, abs=1e-6)


def test_a_bound_of_rows_weights_and_a_prior_is_that_of_the_moments_in_float64():
    prior = np.arange(1.0, 13).tolist()
    [record] = fit(settings("tandem_by_rows", options={"prior": prior}), VOTES)
    best = sb.learn(VOTES.votes, VOTES.y, "tandem", prior=prior).certificate
    same = sb.certify(VOTES.votes, VOTES.y, record["vote"]["weights"], method="tandem", prior=prior)
    assert record["row"]["bound"] == pytest.approx(best.raw_bound, abs=1e-6)
    assert record["row"]["bound"] == pytest.approx(same.raw_bound, abs=1e-10)
    assert record["row"]["kl"] == pytest.approx(same.statistics["kl"], abs=1e-12)
    assert torch.get_default_dtype() == torch.float32


def test_its_row_is_marked_has_a_trace_and_may_get_a_true_certificate_beside_it(tmp_path):
    changes = {"also_certify": {"ours": {"method": "first_order"}}, "options": {"factor": 1}}
    own, ours = records = fit(settings("first_order", **changes), VOTES)
    assert (own["row"]["certified"], own["certificate"]) == (False, None)
    assert own["vote"]["certificate"] is None
    assert "own, and is not verified" in own["row"]["protocol"]
    assert own["row"]["method"] == f"{HERE}.first_order"
    assert ours["row"]["certified"]
    assert ours["row"]["bound"] == pytest.approx(2 * own["row"]["bound"])
    trace = Results(tmp_path, records, "own", []).trace(0)["bound"]
    assert len(trace) > 3 and trace.is_monotonic_decreasing
    assert trace.iloc[-1] == pytest.approx(own["row"]["bound"], abs=1e-12)


def test_a_vacuous_bound_and_identical_voters_are_no_errors():
    useless = random_votes(0, rows=20, worst=3)
    useless.votes[:] = -useless.y[:, None]
    assert row_of("branching", useless)["bound"] == 1
    for votes in useless.votes * -1, useless.votes[:, :1] * -1:
        perfect = Votes(votes, useless.y, votes, useless.y, useless.classes, None, None, "", {})
        exact = sb.learn(votes, useless.y, "first_order").certificate.raw_bound
        assert row_of("branching", perfect)["bound"] == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("misspelt", {}, "'gibs_risk'. Did you mean 'gibbs_risk'"),
        ("no_weights", {}, "ignores the weights"),
        ("with_a_rate", {}, "needs a value for algorithm.options.rate"),
        ("with_a_rate", {"options": {"rat": 1}}, "Did you mean 'rate'"),
        ("with_a_rate", {"options": {"rate": "low"}}, "rate cannot be 'low'"),
        ("tandem_by_rows", {"concave": True}, "alone"),
        ("HERE", {}, "must be a function"),
        ("tandem", {"learn": "tandem"}, "not both"),
        ("tandem", {"bound": "tandem"}, "module.function"),
        ("tandem", {"bound": None, "learn": "tandem", "concave": True}, "only beside"),
        ("tandem", {"voters": "forest_oob"}, "one sample"),
        ("tandem", {"voters": "specialists"}, "abstain"),
    ],
)
def test_a_wrong_signature_or_setting_stops_before_any_job(name, changes, message):
    with pytest.raises(InputError, match=message):
        settings(name, **changes)


@pytest.mark.parametrize(
    ("name", "concave", "message"),
    [
        ("not_a_number", None, r"gave NaN at gibbs_risk = 0\.\d+, .* m = 400"),
        ("nan_gradient", None, "gradient of .* is NaN"),
        ("constant", None, "ignores the weights"),
        ("cut_off", None, "Autograd misses a part"),
        ("with_numpy", None, "gave a tensor to NumPy"),
        ("noisy", None, "different values for the same weights"),
        ("counting", None, "only in jumps"),
        ("torch_on_a_number", None, "m and delta are plain numbers"),
        ("single_precision", None, "float32"),
        ("for_each_voter", None, r"one number, and returned the shape \(12,\)"),
        ("no_return", None, "returned None"),
        ("convex", True, "is not concave"),
        ("slightly_convex", True, "is not concave"),
        ("falling", True, "falls as KL rises"),
    ],
)
@pytest.mark.filterwarnings("ignore:__array_wrap__")
def test_a_slip_in_the_function_is_named(name, concave, message):
    with pytest.raises(InputError, match=message):
        row_of(name, concave=concave)


@pytest.mark.parametrize("solver", ["paper", "exact", "auto"])
def test_it_joins_a_target_whose_grid_sets_a_solver(solver, tmp_path):
    (tmp_path / "algorithm").mkdir()
    (tmp_path / "algorithm/own.yaml").write_text(f"{{name: own, bound: {HERE}.tandem}}")
    grid = {"datasets": ["moons"], "algorithms": ["seeger"], "set": {"algorithm.solver": solver}}
    configs, overrides = Configs([tmp_path], with_targets=False), Overrides(["+algorithms=[own]"])
    target = parse_target({"grids": {"main": grid}})
    rows = Plan(None, target, configs, overrides, Keys(configs.base["data"])).rows
    assert [row.step.work.algorithm.solver for row in rows] == [solver, "auto"]


def test_settings_survive_the_way_to_a_job():
    changes = {"algorithm.also_certify": {"b": {"method": "tandem"}}, "select": {"draw": [0, 1]}}
    for sent in settings("with_a_rate", options={"rate": 1.0}), pipeline.fit(changes=changes):
        assert Fit.from_dict(json.loads(json.dumps(sent.to_dict()))) == sent
