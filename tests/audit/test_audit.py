"""The audit covers everything, judges correctly, and passes in a short seeded run."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import Vote
from selfbound.experiments.locations import CONF
from selfbound.experiments.results.folder import Results
from selfbound.experiments.studies.audit.populations import near_ties
from selfbound.experiments.studies.audit.run import count_violations
from selfbound.experiments.studies.audit.verdict import Verdict
from selfbound.reports.audit import page, verdict


def test_every_method_is_audited_in_every_way_that_it_certifies():
    grids = yaml.safe_load((CONF / "experiment" / "audit.yaml").read_bytes())["grids"]
    audited = {"learned": set(), "out_of_bag": set(), "two_halves": set()}
    for grid in (grid for grid in grids.values() if grid["label"] == "methods"):
        for case in (grid["settings"] | case for case in grid["cases"]):
            options = case.get("options", {})
            names = audited.get(case["trial"], audited["learned"])
            names.add(options.get("algorithm", options.get("method")))
    assert audited["learned"] >= set(METHODS)
    assert audited["out_of_bag"] == {name for name in METHODS if METHODS[name].out_of_bag}
    assert audited["two_halves"] == {name for name in METHODS if METHODS[name].halves}


def test_the_true_risk_counts_lost_ties():
    uniform = Vote(weights=np.full(20, 0.05), classes=[0, 1])
    assert near_ties(np.random.default_rng(0)).risk(uniform) == 0.2


def _count(trial, delta, redraws, seed=0, **options):
    settings = {"case": "", "populations": ["coin_flips"], "votes": None, "seed": seed}
    [row] = count_violations(trial=trial, delta=delta, redraws=redraws, options=options, **settings)
    return row


def test_the_exact_holdout_bound_is_violated_as_often_as_theory_says():
    # The uniform vote has risk .52 here, and P(Bin(30, .52) ≤ 15) = .484 is the last below ½.
    row = _count("learned", 0.5, 600, algorithm="holdout")
    assert row["true_risk"] == pytest.approx(0.52)
    assert row["violations"] / 600 == pytest.approx(0.484, abs=0.07)


def test_a_run_depends_on_its_seed_alone():
    first, again, other = (_count("unsplit_delta", 0.5, 20, seed)["bound"] for seed in (0, 0, 1))
    assert first == again != other


def test_a_fault_planted_in_the_library_is_caught(monkeypatch):
    honest = _count("learned", 0.05, 10, algorithm="dirichlet_draw")
    monkeypatch.setattr("selfbound.core.bounds.dirichlet.log_density_ratio", lambda *_: -50.0)
    faulty = _count("learned", 0.05, 10, algorithm="dirichlet_draw")
    assert honest["violations"] == 0
    assert faulty["violations"] >= 5


def _cells(*cells):
    return [
        {"grid": grid, "case": case, "violations": violations, "delta": 0.05, "redraws": 1000}
        | {"population": "coin_flips", "true_risk": 0.1, "bound": 0.2, "seconds": 1.0}
        for grid, case, violations in cells
    ]


def test_the_verdict_allows_for_the_number_of_comparisons():
    # P(Bin(1000, .05) ≥ 70) = .0035: significant alone, and expected among 100 tests.
    alone = _cells(("methods", "a", 70))
    assert Verdict.of(pd.DataFrame(alone), 0.01).cases("methods", "refuted") == ["a"]
    among_many = Verdict.of(pd.DataFrame(alone + 99 * _cells(("methods", "b", 50))), 0.01)
    assert not among_many.failures
    edge = int(among_many.cells["fewest_flagged"][0])
    around = _cells(("methods", "below", edge - 1), ("methods", "at", edge))
    assert Verdict.of(pd.DataFrame(around * 50), 0.01).cases("methods", "refuted") == ["at"]


@pytest.mark.parametrize(
    ("method", "fault", "complaint"), [(200, 900, "more often than δ: <a>"), (0, 50, "caught: f")]
)
def test_a_failed_audit_fails_its_job_and_keeps_its_report(tmp_path, method, fault, complaint):
    rows = _cells(("methods", "<a>", method), ("faults", "f", fault), ("blind_spots", "b", 0))
    records = [{"row": row, "settings": {}, "versions": {}, "machine": {}} for row in rows]
    results = Results(tmp_path, records, "audit", [], {"false_alarm": 0.01})
    page.write(results, [tmp_path / "report.html"])
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The audit failed" in html and "<a>" not in html
    with pytest.raises(ValueError, match=complaint):
        verdict.write(results, [tmp_path / "verdict.txt"])
    assert not (tmp_path / "verdict.txt").exists()


def test_six_redraws_that_are_all_violated_are_inconclusive(tmp_path):
    asked = {"case": "a bound of zero", "delta": 0.5, "redraws": 6}
    options = {"method": "tandem", "factor": 0}
    [row] = count_violations(
        trial="scaled", populations=["near_ties"], seed=0, options=options, **asked
    )
    assert row["violations"] == 6
    row |= asked | {"grid": "methods"}
    records = [{"row": row, "settings": {}, "versions": {}, "machine": {}}]
    results = Results(tmp_path, records, "audit", [], {"false_alarm": 0.01})
    page.write(results, [tmp_path / "report.html"])
    assert "INCONCLUSIVE" in (tmp_path / "methods.md").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="The audit is inconclusive"):
        verdict.write(results, [tmp_path / "verdict.txt"])


@pytest.mark.slow
def test_the_short_audit_passes_and_catches_every_fault(tmp_path):
    short = ["deltas=[0.5]", "cheap=100", "costly=15", "costliest=15"]
    command = [sys.executable, "-m", "selfbound", "reproduce", "audit", "--cores", "2", *short]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    folder = tmp_path / "results" / "audit"
    assert (folder / "verdict.txt").read_text(encoding="utf-8").startswith("The audit passed")
