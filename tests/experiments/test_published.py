"""The authors' slips, each against a direct computation."""

from math import comb, log, sqrt

import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from scipy.special import expit, rel_entr, softmax
from support import pipeline

import selfbound as sb
from selfbound.core.bounds.cbound import seeger
from selfbound.core.learners.descent import descend
from selfbound.core.learners.surrogates import Part, objective
from selfbound.core.methods.drawn import ONE_VOTER
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.experiments.datasets.loading import load_task
from selfbound.experiments.fits import fitting
from selfbound.experiments.fits.published import learning, mincq, reordering, sign_steps, training
from selfbound.experiments.fits.published.learning import Labelled
from selfbound.experiments.fits.published.slips import Slips
from selfbound.experiments.voters.families import inner_stumps
from selfbound.torch.cocob import cocob_state, cocob_step

CLASSES = np.array([-1, 1])
COCOB = {"optimiser": "cocob", "epochs": 60}


def sample(seed, rows=300):
    rng = np.random.default_rng(seed)
    y = rng.choice(CLASSES, rows, p=[0.6, 0.4])
    wrong = rng.random((rows, 6)) < np.linspace(0.1, 0.45, 6)
    return Labelled(np.where(wrong, -y[:, None], y[:, None]), y)


ONE, OTHER, TEST = sample(0), sample(1), sample(2)


def learn(algorithm, halves=(ONE,), options=None, **slips):
    votes = np.hstack([TEST.votes] * len(halves))
    test = Labelled(votes, TEST.y)
    return learning.learn(algorithm, Slips(**slips), options or {}, halves, test, CLASSES, 0.05, 0)


def upper(q, budget):
    return brentq(lambda p: rel_entr(q, p) + rel_entr(1 - q, 1 - p) - budget, q, 1 - 1e-12)


def kl(weights):
    return rel_entr(weights, 1 / len(weights)).sum()


def test_the_dropped_tie_sums_from_51_and_keeps_the_factor_2():
    vote, columns = learn("binomial", dropped_tie=True)
    wrong = ONE.errors() @ vote.weights
    loss = sum(comb(100, k) * 1.0 * wrong**k * (1 - wrong) ** (100 - k) for k in range(51, 101))
    budget = (100 * kl(vote.weights) + log(2 * sqrt(300) / 0.05)) / 300
    assert columns["bound"] == pytest.approx(2 * upper(loss.mean(), budget), abs=1e-9)
    assert vote.certificate is None
    (low, high), slope = training.loss_without_tie(np.array([0.5, 0.5 + 1e-7]), 100)
    assert (low, (high - low) / 1e-7) == pytest.approx((0.4602, slope[0]), rel=1e-4)


def test_one_delta_pays_for_delta_once_over_two_halves():
    vote, columns = learn("first_order", (ONE, OTHER), one_delta=True)
    halves = np.split(2 * vote.weights, 2)
    loss = np.mean([rows.errors() @ w for rows, w in zip((ONE, OTHER), halves, strict=True)])
    budget = (sum(map(kl, halves)) + log(4 * 300 / 0.05)) / 600
    assert columns["bound"] == pytest.approx(2 * upper(loss, budget), abs=1e-9)


@pytest.mark.parametrize("optimiser", [COCOB, {"optimiser": "adam", "epochs": 40}])
@pytest.mark.parametrize("batch_size", [None, 128])
def test_a_published_optimiser_alone_gives_the_valid_bound_near_its_minimum(optimiser, batch_size):
    vote, columns = learn("first_order", batch_size=batch_size, **optimiser)
    valid = sb.certify(*ONE, vote.weights, method="first_order").raw_bound
    assert columns["bound"] == pytest.approx(valid, abs=1e-9)
    assert valid < sb.learn(*ONE, "first_order").certificate.raw_bound + 0.02


def test_the_estimate_replaces_the_exact_risks_and_nothing_else():
    many = {"samples": 2000}
    exact, of_exact = learn("dirichlet_mc", options=many, optimiser="cocob", epochs=5)
    vote, columns = learn("dirichlet_mc", options=many, estimate=True, optimiser="cocob", epochs=5)
    assert vote.alpha == pytest.approx(exact.alpha)
    valid = sb.certify(*ONE, vote.alpha, method="dirichlet").raw_bound
    assert of_exact == {"bound": pytest.approx(valid, abs=1e-6)}
    assert 1e-6 < abs(columns["bound"] - valid) < 0.01
    draws = np.random.default_rng(1).dirichlet(vote.alpha, 4000)
    smoothed = expit(100 * (TEST.errors() @ draws.T - 0.5)).mean()
    assert columns["test_risk"] == pytest.approx(smoothed, abs=0.005)


def test_a_lost_gradient_leaves_the_value_and_follows_the_loss_alone():
    parts = [Part(ONE.rows(CLASSES), np.full(6, 1 / 6))]
    scores = np.linspace(-2, 2, 6)
    value, (gradient,) = objective(training.LostGradient(ONE_VOTER), scores, parts, 0.05)
    assert value == objective(ONE_VOTER, scores, parts, 0.05).value
    weights, errors = softmax(scores), ONE.errors().mean(axis=0)
    assert np.ptp(gradient / (weights * (errors - weights @ errors))) < 1e-9
    assert learn("dirichlet", lost_gradient=True, **COCOB)[1] != learn("dirichlet", **COCOB)[1]


def test_with_a_zero_label_the_first_class_is_never_right():
    zero_one = (ONE.y > 0)[:, None]
    right = (ONE.votes == zero_one).sum(axis=0)
    predictions = np.sign(TEST.votes @ np.log((1 + right) / (1 + 300 - right)))
    _, columns = learn("naive_bayes", zero_label=True)
    assert columns["test_risk"] == pytest.approx(np.mean(predictions != (TEST.y > 0)))


def test_sign_steps_grow_by_a_tenth_and_a_round_keeps_its_last_iterate():
    # One voter is always wrong and one never: the first move is the only good one.
    joint = np.array([[1.0, 0.0], [0.0, 0.0]])
    cost, m = log(2 * sqrt(4) / 0.05), 4
    rate = 2 / (sqrt(2 * m * 0.25 / cost + 1) + 1)

    def value(gap):
        wrong = expit(gap)
        return wrong**2 + 2 * kl(np.array([wrong, 1 - wrong])) / (rate * m)

    gap, seen = 0.0, [value(0.0)]
    while len(seen) - 1 - np.argmin(seen) < 10:
        seen.append(value(gap))
        gap -= 0.2 * 1.1 ** (len(seen) - 2) * np.sign(value(gap + 1e-7) - value(gap - 1e-7))
    weights, previous_kl = sign_steps.minimise([joint], m, 0.05, budget=1)
    assert (weights[0], previous_kl) == pytest.approx((expit(gap), 0))


def test_with_steps_that_shrink_the_optimiser_comes_near_the_minimum():
    least = sb.learn(*ONE, "tandem").certificate.raw_bound
    growing, shrinking = (
        learn("tandem", optimiser=name, epochs=200)[1]["bound"] - least
        for name in ("sign_steps", "irprop")
    )
    assert -1e-9 < shrinking < min(2e-3, growing)


@pytest.mark.parametrize(
    ("algorithm", "slips", "message"),
    [
        ("lacasse", {"dropped_tie": True}, "applies to binomial"),
        ("binomial", {"optimiser": "sgd"}, "use one of"),
        ("binomial", {"optimiser": "adam"}, "go together"),
        ("binomial", {"epochs": 3}, "go together"),
        ("binomial", {"batch_size": 3}, "needs an optimiser"),
        ("binomial", {"one_delta": True}, "two halves"),
        ("tandem", {"previous_kl": True}, "sign_steps"),
        ("dirichlet", {"lost_gradient": True}, "adam or cocob"),
        ("dirichlet_mc", {"estimate": True}, "needs an optimiser"),
    ],
)
def test_a_slip_that_would_do_nothing_is_refused(algorithm, slips, message):
    with pytest.raises(InputError, match=message):
        Slips(**slips).check(algorithm, "auto", {}, "one_way")


def test_the_cone_program_reaches_the_minimum_of_mincqs_quadratic_program():
    import cvxpy as cp

    vote = mincq.learn(*ONE, CLASSES, margin=0.2)
    scores, signed = ONE.votes @ np.subtract(*np.split(vote.weights, 2)), cp.Variable(6)
    least = cp.Problem(
        cp.Minimize(cp.sum_squares(ONE.votes @ signed) / 300),
        [ONE.y @ ONE.votes @ signed / 300 == 0.2, cp.abs(signed) <= 1 / 6],
    ).solve()
    assert (np.mean(ONE.y * scores), np.mean(scores**2)) == pytest.approx((0.2, least), abs=1e-5)
    assert vote.details["reach"] == pytest.approx(np.abs(ONE.y @ ONE.votes / 300).mean())
    with pytest.raises(InputError, match="at most"):
        mincq.learn(*ONE, CLASSES, margin=vote.details["reach"] + 0.01)


def test_the_published_mincq_picks_the_authors_margin_where_the_librarys_does_not(tmp_path):
    data = pipeline.data(tmp_path)
    [record] = pipeline.step(data, algorithm="mincq_published").load_records(data)
    row = record["row"]
    assert (row["gibbs_risk"], row["test_risk"]) == pytest.approx((0.342087, 11 / 284), abs=1e-6)
    assert (row["bound"], row["certified"]) == (pytest.approx(0.992, abs=1e-3), False)


def test_reordered_voters_start_from_the_published_cell_and_change_only_the_rounding(tmp_path):
    data = pipeline.data(tmp_path)
    step = pipeline.step(data, algorithm="first_order", changes=FEW | STALE)
    row, cell = step.load_records(data)[0]["row"], {"dataset": "", "algorithm": "first_order"}
    rows = reordering.refit(
        votes=step.votes.load_votes(data), **cell, steps=30, orders=3, delta=0.05
    )
    for each in rows:
        assert each["bound"] == pytest.approx(row["bound"], abs=1e-9)
        assert each["test_risk"] == row["test_risk"]


def test_the_descent_is_autograd_with_cocob_to_the_last_bit():
    pairs, prior = Sample(*ONE, CLASSES).pairs, np.linspace(1, 2, 6) / 9
    errors, joint, log_prior = map(torch.from_numpy, (pairs.errors, pairs.joint, np.log(prior)))
    shift = torch.zeros(6, dtype=torch.float64, requires_grad=True)
    state = cocob_state(shift)
    for _ in range(201):
        log_weights = torch.log_softmax(log_prior + shift, 0)
        weights = log_weights.exp()
        moments = torch.stack([errors, joint @ weights, log_weights - log_prior]) @ weights
        slopes = torch.tensor(seeger(*moments.tolist(), 300, 0.05).slopes, dtype=torch.float64)
        cocob_step(shift.detach(), *torch.autograd.grad(moments, shift, slopes), state, 100.0)
    found = descend(seeger, seeger, pairs, prior, 0.05, 200).weights
    assert found.tolist() == weights.tolist() != pytest.approx(prior, abs=0.01)


STALE = {"algorithm.slips.previous_kl": True, "algorithm.paper.steps": 30}
FEW = {"voters.n_trees": 7}


def test_the_previous_kl_is_that_of_a_descent_one_step_shorter_and_no_descent_is_repeated(
    tmp_path, monkeypatch
):
    data = pipeline.data(tmp_path)

    def record(**changes):
        step = pipeline.step(data, algorithm="first_order", changes=FEW | changes)
        return step.load_records(data)[0]

    shorter, valid = (record(**{"algorithm.paper.steps": steps})["row"] for steps in (29, 30))
    step = pipeline.step(data, algorithm="first_order", changes=FEW | STALE)
    [alone] = fitting.fit(step.work, step.votes.load_votes(data))
    monkeypatch.delattr(fitting, "fit")
    stale = record(**STALE)
    row, budget = stale["row"], (shorter["kl"] + log(2 * sqrt(143) / 0.05)) / 143
    assert row["bound"] == pytest.approx(2 * upper(valid["gibbs_risk"], budget), abs=1e-9)
    assert row["bound"] != pytest.approx(valid["bound"], abs=1e-6)
    assert (row["certified"], stale["certificate"], stale["vote"]["certificate"]) == (
        False,
        None,
        None,
    )
    assert valid["certified"]
    assert row | {"grow_seconds": 0} == alone["row"] | {"grow_seconds": 0}


@pytest.mark.parametrize(
    ("choices", "changes", "reason"),
    [
        (("wdbc_sklearn", "trees", "tandem_published"), FEW, "only ever grow"),
        (("wdbc_sklearn", "trees", "binomial"), FEW | {"algorithm.slips.dropped_tie": True}, "tie"),
        (
            ("wdbc_sklearn", "trees_halves", "dirichlet"),
            FEW | {"algorithm.slips.one_delta": True},
            "δ²",
        ),
        (
            ("wdbc_sklearn",),
            FEW | {"dataset.split": {"kind": "fixed", "train_rows": 300}},
            "official",
        ),
        (
            ("wdbc_sklearn",),
            FEW | {"dataset.split": {"kind": "training_file", "train_rows": 300}},
            "test rows too",
        ),
        (("moons_even",), FEW, "evenly spaced"),
    ],
)
def test_a_row_with_a_slip_is_not_certified_and_says_why(tmp_path, choices, changes, reason):
    data = pipeline.data(tmp_path)
    [record] = pipeline.step(data, *choices, changes=changes).load_records(data)
    assert 0 < record["row"]["bound"] < 1
    assert reason in record["row"]["protocol"]
    assert (record["row"]["certified"], record["certificate"]) == (False, None)


def test_the_bisection_ends_a_little_below_the_bound_of_the_same_weights(tmp_path):
    data = pipeline.data(tmp_path)
    valid, bisected = (
        pipeline.step(
            data, algorithm="cb_boost", changes=FEW | {"algorithm.slips.bisection": on}
        ).load_records(data)[0]["row"]
        for on in (False, True)
    )
    assert 0 < valid["bound"] - bisected["bound"] < 1e-3
    assert (valid["certified"], bisected["certified"]) == (True, False)


def test_a_fixed_split_is_the_same_for_every_seed_and_the_training_file_is_tested_on():
    def task(kind, seed):
        changes = {"dataset.split": {"kind": kind, "train_rows": 300}}
        return load_task(pipeline.fit(changes=changes).dataset, seed, {})

    assert task("fixed", 3).fingerprint == task("official", 0).fingerprint
    assert task("official", 3).fingerprint != task("official", 0).fingerprint
    twice = task("training_file", 3)
    assert np.array_equal(twice.X_test, task("official", 0).X_train)
    assert np.array_equal(twice.X_train, twice.X_test)


def test_inner_stumps_skip_the_minimum_and_constant_features():
    X = np.array([[0.0, 5], [4, 5]])
    votes = inner_stumps(X, CLASSES, CLASSES, 0, thresholds=3).vote(np.array([[0.5, 9], [2.5, 9]]))
    assert votes.tolist() == [[-1, -1, -1, 1, 1, 1], [1, 1, -1, -1, -1, 1]]


@pytest.mark.parametrize(
    ("algorithm", "changes", "message"),
    [
        ("binomial", {"algorithm.slips.dropped_tie": "yes please"}, "true or false"),
        ("binomial", {"algorithm.slips.dropped_tie": True, "algorithm.solver": "paper"}, "auto"),
        (
            "binomial",
            {"algorithm.slips.dropped_tie": True, "algorithm.options.sharp": True},
            "draws",
        ),
        ("lacasse", STALE | {"algorithm.solver": "exact"}, "solver=paper"),
        (
            "lacasse",
            STALE | {"algorithm.also_certify": {"x": {"method": "tandem"}}},
            "also_certify",
        ),
    ],
)
def test_a_setting_that_a_slip_would_ignore_is_refused(algorithm, changes, message):
    with pytest.raises(InputError, match=message):
        pipeline.fit(algorithm=algorithm, changes=changes)
