"""Stacking: its program against cvxpy, and that the certifying rows play no part in it."""

import numpy as np
import pytest
from scipy.stats import beta
from support.certificates import resealed, with_value
from support.votes import noisy_votes

import selfbound as sb
from selfbound.core.learners import logistic

VOTES, Y = noisy_votes(rows=300, voters=7, classes=3, rates=(0.1, 0.7))


def parts(certificate):
    order = np.random.default_rng([certificate.parameters["seed"], 3]).permutation(300)
    return np.split(order, [certificate.n_samples])


@pytest.mark.parametrize(("size", "n_certifying"), [("auto", 180), (0.5, 150), (40, 40)])
def test_the_bound_is_the_binomial_limit_on_the_other_part(size, n_certifying):
    vote = sb.learn(VOTES, Y, "stacked", certify_size=size, random_state=5)
    certificate, (certifying, _) = vote.certificate, parts(vote.certificate)
    errors = np.sum(vote.predict(VOTES[certifying]) != Y[certifying])
    assert certificate.parameters == {"seed": 5, "fitted_rows": 300 - n_certifying}
    assert certificate.bound == pytest.approx(beta.ppf(0.95, errors + 1, n_certifying - errors))


def test_the_certifying_rows_do_not_reach_the_weights():
    vote = sb.learn(VOTES, Y, "stacked", random_state=0)
    certifying, _ = parts(vote.certificate)
    votes, y = VOTES.copy(), Y.copy()
    votes[certifying], y[certifying] = noisy_votes(1, len(certifying), 7, classes=5)
    other = sb.learn(votes, y, "stacked", random_state=0)
    assert other.weights.tolist() == vote.weights.tolist() and other.details == vote.details


def test_the_weights_solve_the_penalised_regression():
    cp = pytest.importorskip("cvxpy")
    silent = np.random.default_rng(0).random(VOTES.shape) < 0.2
    votes = np.where(silent, -1, VOTES)
    vote = sb.learn(votes, Y, "stacked", abstain=-1, random_state=0)
    _, fitting = parts(vote.certificate)
    votes, y, weights = votes[fitting], Y[fitting], cp.Variable(7, nonneg=True)
    scores = cp.vstack([(votes == label) @ weights for label in range(3)])
    loss = cp.sum(cp.log_sum_exp(scores, axis=0)) - (votes == y[:, None]).sum(axis=0) @ weights
    cp.Problem(cp.Minimize(loss + vote.details["penalty"] / 2 * cp.sum_squares(weights))).solve()
    assert vote.converged
    assert vote.weights == pytest.approx(weights.value / weights.value.sum(), abs=1e-3)


def test_noise_gets_a_stronger_penalty_than_signal():
    noise = np.random.default_rng(0).integers(3, size=(300, 40))
    penalties = [
        sb.learn(votes, Y, "stacked", random_state=0).details["penalty"]
        for votes in (noise, np.column_stack([noise, Y]))
    ]
    assert penalties[0] >= 100 > 1 > penalties[1]


def test_rows_past_the_limit_are_left_out_of_the_fit(monkeypatch):
    monkeypatch.setattr(logistic, "_MAX_CELLS", 700)
    blocks = [(VOTES[rows], Y[rows]) for rows in np.split(np.arange(300), 5)]
    first = logistic.stack([(VOTES[:100], Y[:100])], 3)
    assert logistic.stack(blocks, 3).weights.tolist() == first.weights.tolist()


@pytest.mark.parametrize("rows", [2, 3, 8])
def test_tiny_and_hopeless_samples(rows):
    for votes in (np.zeros((rows, 2), int), np.ones((rows, 2), int)):
        y = np.zeros(rows, int)
        certificate = sb.learn(votes, y, "stacked").certificate
        assert certificate.weights == [0.5, 0.5] and certificate.vacuous == votes.any()
        assert sb.verify(certificate, votes, y).bound <= certificate.raw_bound
    with pytest.raises(ValueError, match="a row to fit on"):
        sb.learn(votes[:1], y[:1], "stacked")


def test_verify_repeats_the_split_and_knows_both_parts():
    certificate = sb.learn(VOTES, Y, "stacked", random_state=0).certificate
    for rows in parts(certificate):
        changed = with_value(Y, (rows[0],), (Y[rows[0]] + 1) % 3)
        with pytest.raises(ValueError, match="not the certified rows"):
            sb.verify(certificate, VOTES, changed)
    for name in ("seed", "fitted_rows"):
        forged = resealed(with_value(certificate.to_dict(), ("parameters", name), 1))
        with pytest.raises(ValueError, match="not the certified rows"):
            sb.verify(forged, VOTES, Y)
