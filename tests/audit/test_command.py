"""`selfbound audit` refutes false bounds, clears true ones, and says when it cannot tell."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom
from support.own_bounds import HERE

from selfbound.core.vote import Vote
from selfbound.errors import InputError
from selfbound.experiments.commands.audit import main
from selfbound.experiments.studies.audit import algorithms
from selfbound.experiments.studies.audit.populations import POPULATIONS
from selfbound.experiments.studies.audit.trials import Outcome


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine/algorithm").mkdir(parents=True)

    def run(keys, *words):
        (tmp_path / "mine/algorithm/own.yaml").write_text(f"{{name: own, {keys}}}")
        status = main(["--config-dir", "mine", "algorithm=own", *words])
        return status, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    "keys",
    [
        f"bound: {HERE}.first_order, options: {{factor: 1}}",
        f"bound: {HERE}.first_order, options: {{complexity: 0}}",
        f"bound: {HERE}.empirical",
        f"bound: {HERE}.tandem, options: {{factor: 2}}",
        f"bound: {HERE}.tandem, options: {{factor: 3.5}}",
        f"bound: {HERE}.tandem, options: {{complexity: 0}}",
        f"bound: {HERE}.lucky_voters",
    ],
)
@pytest.mark.slow
def test_a_false_bound_is_refuted_and_the_saved_population_refutes_it_again(keys, audit, capsys):
    status, printed = audit(keys)
    [evidence] = re.findall(r"^own: refuted\. .*", printed, re.M)
    assert status == 3
    assert Path("results/audits/own.npz").stat().st_size < 400_000
    assert main(shlex.split(printed.splitlines()[-1])[2:]) == 3
    assert evidence in capsys.readouterr().out


@pytest.mark.parametrize("name", ["first_order", "tandem", "seeger"])
@pytest.mark.slow
def test_a_true_bound_holds_and_is_refuted_below_the_factor_that_it_reports(name, audit):
    status, printed = audit(f"bound: {HERE}.{name}")
    factor = float(re.search(r"own: holds\. .* Scaled down to ([\d.]+) times", printed)[1])
    assert status == 0 and 0.85 < factor < 1
    assert not Path("results").exists()
    if name == "tandem":
        assert audit(f"bound: {HERE}.tandem, options: {{factor: {4 * factor}}}")[0] == 3


@pytest.mark.slow
def test_a_learner_that_keeps_the_lowest_of_many_certificates_is_refuted(audit):
    assert audit(f"learn: {HERE}.lowest_of_many")[0] == 3


def test_a_method_of_the_library_holds_also_as_the_best_of_several(audit):
    assert audit("learn: holdout", "select={draw:[0,1]}", "delta=0.1")[0] == 0


@pytest.mark.parametrize(
    ("keys", "words", "reason"),
    [
        ("learn: holdout", ["--seconds", "1e-9"], "time ran out"),
        ("learn: naive_bayes", [], "gave no bound"),
        (f"learn: {HERE}.fussy", [], "failed on coin_flips"),
    ],
)
@pytest.mark.slow
def test_an_audit_that_could_not_have_refuted_is_inconclusive(keys, words, reason, audit):
    status, printed = audit(keys, *words)
    assert status == 4 and reason in printed


@pytest.mark.parametrize(
    ("keys", "words", "message"),
    [
        (f"bound: {HERE}.not_a_number", [], "gave NaN"),
        ("learn: holdout", ["voters.n_trees=3"], "voters.n_trees"),
        ("learn: holdout", ["dataset=wdbc"], "wdbc"),
        ("learn: holdout", ["delta=0.1,0.2"], "one value"),
        ("learn: holdout", ["select={voters.n_trees:[1,2]}"], "cannot select"),
        (f"bound: {HERE}.tandem, options: {{prior: [1, 2]}}", [], "prior=null"),
        ("learn: holdout", ["--out", "mine/algorithm/own.yaml"], "would be lost"),
        ("learn: holdout", ["--replay", "mine/algorithm/own.yaml"], "no refutation"),
    ],
)
def test_bad_input_is_named(keys, words, message, audit):
    with pytest.raises(InputError, match=message):
        audit(keys, *words)


def simulated(monkeypatch, outcome, false_alarm=0.01, seed=0):
    """An audit of two cells, whose redraws are given."""
    monkeypatch.setattr(algorithms, "_WEIGHTS", {"learned": (outcome, (), 20)})
    population = POPULATIONS["one_dominant"](np.random.default_rng(0))
    cells = [
        algorithms.Cell("learned", "p", population, d, 2 * seed + (d < 0.5)) for d in (0.5, 0.05)
    ]
    run = algorithms.Audit(cells, false_alarm)
    run.run(dict.fromkeys((0.5, 0.05)), seconds=100)
    return run


def test_all_its_tests_together_raise_no_more_false_alarms_than_it_says(monkeypatch):
    """The exact chance that a bound which fails a share δ of the time is flagged at any look."""
    run = simulated(monkeypatch, lambda trial, fit: Outcome(0.0, 0.5))
    chance = 0.0
    for index, cell in enumerate(run.cells):
        unflagged, done = np.ones(1), 0
        for look in algorithms.LOOKS:
            cell.outcomes, more = [Outcome(0.0, 0.5)] * look, look - done
            unflagged = np.convolve(unflagged, binom.pmf(range(more + 1), more, cell.delta))
            unflagged[int(run.table["fewest_flagged"][index]) :], done = 0, look
        chance += 1 - unflagged.sum()
    assert 0.002 < chance <= 0.01


def test_a_cell_that_looks_bad_gets_more_redraws_and_a_vacuous_bound_clears_nothing(monkeypatch):
    def often(trial, fit):
        return Outcome(float(trial.rng.random() < 1.5 * trial.delta), 0.5)

    run = simulated(monkeypatch, often)
    assert run.verdict()[0] == "refuted" and len(run.refuting.outcomes) > 20
    word, evidence = simulated(monkeypatch, lambda trial, fit: Outcome(0.3, 1.2)).verdict()
    assert word == "inconclusive" and "1 or more" in evidence


@pytest.mark.parametrize("name", ["exact_ties", "coin_flips", "one_dominant"])
def test_the_quick_risk_is_that_of_the_votes_own_predictions(name):
    rng = np.random.default_rng(0)
    population = POPULATIONS[name](rng)
    n_voters = population.votes.shape[1]
    for weights in np.full(n_voters, 1 / n_voters), rng.dirichlet(np.ones(n_voters)):
        vote = Vote(weights=weights, classes=[0, 1])
        assert population.two_class_risk(weights) == population.risk(vote)
