import inspect
import json

import numpy as np
import pytest
from support.votes import noisy_votes, skip_without_extra

import selfbound as sb
from selfbound.core.bounds.kl import pooled_limit
from selfbound.core.methods import drafting
from selfbound.core.methods.registry import METHODS

VOTES, Y = noisy_votes(rows=60, voters=4)
EDGES = {
    "perfect voters": (np.tile(Y[:, None], 3), Y),
    "identical voters": (VOTES[:, [0, 0, 0]], Y),
    "one voter": (VOTES[:, :1], Y),
    "Gibbs risk above a half": (1 - VOTES, Y),
    "always wrong": (1 - np.tile(Y[:, None], 2), Y),
    "one example": (np.array([[0, 1, 0]]), Y[:1]),
    "one label": (np.zeros((5, 2)), np.zeros(5)),
}
SOLVERS = [(name, solver) for name, method in METHODS.items() for solver in method.solvers]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("algorithm", "solver"), SOLVERS)
def test_edges_give_valid_numbers(algorithm, solver):
    skip_without_extra(algorithm, solver)
    short = {}
    if solver == "adam" or (
        solver == "paper" and METHODS[algorithm].solvers[0] in ("lbfgs", "adam")
    ):
        short = {"epochs": 5}
    elif solver == "paper" and algorithm in ("mcallester", "seeger", "lacasse", "first_order"):
        short = {"steps": 30}
    for edge, (votes, y) in EDGES.items():
        if algorithm == "stacked" and len(y) == 1:
            continue
        vote = sb.learn(votes, y, algorithm, solver=solver, random_state=0, **short)
        assert vote.weights.min() >= 0, edge
        assert vote.weights.sum() == pytest.approx(1), edge
        if vote.certificate is not None:
            assert vote.risk(votes, y) <= vote.certificate.bound <= 1, edge
            assert vote.certificate.bound > 0.04, edge
            assert sb.verify(vote.certificate), edge


@pytest.mark.parametrize("method", [n for n, m in METHODS.items() if callable(m.certify)])
def test_a_weight_of_zero_gives_a_valid_number(method):
    options = {"weights_fixed": True} if method == "holdout" else {}
    certificate = sb.certify(VOTES, Y, [2, 0, 1, 0], method=method, **options)
    assert np.mean(VOTES[:, 0] != Y) < certificate.bound <= 1
    assert certificate.vacuous or not method.startswith("dirichlet")
    assert sb.Certificate.from_json(certificate.to_json()) == certificate


@pytest.mark.parametrize("algorithm", METHODS)
def test_the_certificate_covers_new_rows_and_the_vote_survives_storage(algorithm):
    skip_without_extra(algorithm)
    two_classes = algorithm in ("cb_boost", "mincq", "naive_bayes")
    votes, y = noisy_votes(1, 6000, 9, classes=2 if two_classes else 4)
    vote = sb.learn(votes[:500], y[:500], algorithm, random_state=0)
    stored = sb.Vote.from_dict(json.loads(json.dumps(vote.to_dict())))
    predictions = vote.predict(votes[500:], random_state=1)
    assert np.array_equal(stored.predict(votes[500:], random_state=1), predictions)
    assert stored.certificate == vote.certificate
    assert np.mean(predictions != y[500:]) < (vote.certificate.bound if vote.certificate else 0.2)


def test_stochastic_predictions_err_at_the_rate_that_was_certified():
    votes, y = noisy_votes(rows=40, voters=5, rates=(0.3, 0.4))
    vote = sb.learn(votes, y, "dirichlet")
    errors = vote.predict(np.tile(votes, (1000, 1)), random_state=0) != np.tile(y, 1000)
    assert errors.mean() == pytest.approx(vote.certificate.statistics["empirical_loss"], abs=0.006)
    mean = vote.mean_vote()
    assert (vote.certificate.covers, mean.certificate.covers) == ("stochastic vote", "vote")
    assert mean.certificate.raw_bound == pytest.approx(2 * vote.certificate.raw_bound)


def test_a_draw_takes_fresh_entropy_and_records_it():
    first, second = (sb.learn(VOTES, Y, "dirichlet_draw") for _ in range(2))
    assert not np.array_equal(first.weights, second.weights)
    again = sb.learn(VOTES, Y, "dirichlet_draw", random_state=first.certificate.parameters["seed"])
    assert again.certificate == first.certificate
    assert first.certificate.statistics["errors"] == np.sum(first.predict(VOTES) != Y)


@pytest.mark.parametrize("algorithm", [name for name, method in METHODS.items() if method.halves])
def test_two_halves(algorithm):
    skip_without_extra(algorithm)
    votes, y = noisy_votes(2, 5000, 11, classes=3)
    halves = (votes[:300, :5], y[:300]), (votes[300:500, 5:], y[300:500])
    vote = sb.learn_halves(*halves, algorithm, random_state=0)
    certificate, convex = vote.certificate, algorithm in ("first_order", "tandem")
    assert certificate.covers == ("vote" if convex else "stochastic vote")
    assert (certificate.n_samples, vote.weights[:5].sum()) == pytest.approx((500, 0.6))
    assert np.mean(vote.predict(votes, random_state=0) != y) <= vote.risk(votes, y) + 0.01
    assert vote.risk(votes, y) < certificate.bound
    factor = 1 if convex else 5 if vote.alpha is not None else 2.5
    assert vote.mean_vote().certificate.raw_bound == pytest.approx(factor * certificate.raw_bound)
    if algorithm == "tandem":
        own = [
            sb.certify(*h, w, method="tandem")
            for h, w in zip(halves, np.split(vote.weights, [5]), strict=True)
        ]
        losses, kls = ([c.statistics[key] for c in own] for key in ("joint_error", "kl"))
        expected = 4 * pooled_limit(losses, 2 * np.array(kls), [300, 200], 0.05).value
        assert certificate.raw_bound == pytest.approx(expected)


def test_naive_bayes_is_certified_only_on_negated_pairs():
    plain, paired = (sb.learn(v, Y, "naive_bayes") for v in (VOTES, np.hstack([VOTES, 1 - VOTES])))
    assert plain.certificate is None
    assert paired.certificate.weights == paired.weights.tolist()
    assert np.array_equal(plain.predict(VOTES), paired.predict(np.hstack([VOTES, 1 - VOTES])))


def test_a_label_that_no_certifying_row_drew_can_still_win():
    vote = sb.learn(VOTES, Y, "holdout")
    assert vote.predict([[5, 5, 5, 0], [-1, -1, 1, 1]]).tolist() == [5, -1]
    assert vote.predict(np.empty((0, 4))).shape == (0,)


def test_weights_cannot_be_parted_from_their_certificate():
    vote = sb.learn(VOTES, Y, "tandem")
    with pytest.raises(ValueError, match="read-only"):
        vote.weights[0] = 1
    with pytest.raises(ValueError, match="not those of its certificate"):
        sb.Vote.from_dict(vote.to_dict() | {"weights": [1, 0, 0, 0]})


@pytest.mark.parametrize(
    ("door", "ability"), [("learn", "learn"), ("certify", "certify"), ("learn_halves", "halves")]
)
def test_no_option_is_swallowed_by_an_argument_of_the_same_name(door, ability):
    def keywords(functions, *kinds):
        found = (p for f in functions for p in inspect.signature(f).parameters.values())
        return {p.name for p in found if p.kind.name in ("KEYWORD_ONLY", *kinds)}

    options = keywords(filter(callable, (getattr(each, ability) for each in METHODS.values())))
    doors = getattr(sb, door), getattr(drafting, door)
    assert options
    assert not options & keywords(doors, "POSITIONAL_OR_KEYWORD")
