import numpy as np
import pandas as pd
import pytest
import yaml
from support.made_up_results import record, results

from selfbound.core.methods.registry import METHODS
from selfbound.experiments.locations import CONF
from selfbound.reports.fits import Fits
from selfbound.reports.scores import Scores
from selfbound.reports.study import claims
from selfbound.reports.study.report import write_study

STUDY = yaml.safe_load((CONF / "experiment/study.yaml").read_bytes())
CLAIMS = yaml.safe_load((CONF / "experiment/paper/claims.yaml").read_bytes())


def verdict(against, **ends):
    """On 16 tasks, `ours` is 0.1 below `worse`, 0.1 above `better`, and `level` but for noise."""
    tasks, noise = np.linspace(0.2, 0.8, 16), 0.001 * np.arange(1, 17) * (-1) ** np.arange(16)
    shifts = {"ours": 0, "worse": 0.1, "better": -0.1, "level": noise}
    bounds = pd.DataFrame({name: tasks + shift for name, shift in shifts.items()})
    fits = bounds.rename_axis("task").reset_index().melt("task", None, "algorithm", "bound")
    claim = {"text": "", "metric": "bound", "algorithm": "ours", "against": against, **ends}
    return claims.verdict(claims.compare(fits, [claim], 0.05)["outcome"])


@pytest.mark.parametrize(
    ("against", "ends", "expected"),
    [
        (["worse"], {"high": 0}, "supported"),
        (["worse"], {"low": 0}, "contradicted"),
        (["level"], {"high": 0}, "inconclusive"),
        (["worse", "level"], {"high": 0}, "partly supported"),
        (["worse", "better"], {"high": 0}, "contradicted"),
        (["worse", "absent"], {"high": 0}, "not run"),
        (["level"], {"low": -0.05, "high": 0.05}, "supported"),
        (["level"], {"low": -0.001, "high": 0.001}, "inconclusive"),
        (["worse"], {"low": -0.05, "high": 0.05}, "contradicted"),
    ],
)
def test_verdicts_follow_the_numbers(against, ends, expected):
    assert verdict(against, **ends) == expected


def test_means_are_paired_clipped_and_vary_over_seeds_only(tmp_path):
    bounds = {("a", 0): 0.1, ("a", 1): 0.3, ("b", 0): 1.5, ("b", 1): 1.0}
    fits = [record(task, "x", 0.1, bound, seed=seed) for (task, seed), bound in bounds.items()]
    fits += [record(task, "y", 0.2, 0.9, seed=seed) for task, seed in [*bounds, ("only y", 0)]]
    means = Scores(Fits.of(results(tmp_path, fits))).means
    # The seeds' means are 0.55 and 0.65; Student's quantile at one degree of freedom is 12.706.
    assert means.loc["x", ["bound", "bound_width"]].tolist() == pytest.approx([0.6, 0.6353], 1e-4)
    assert means["bound_rank"].tolist() == [1.5, 1.5]
    assert means["front"].to_dict() == {"x": True, "y": False}


def test_the_study_covers_every_method_with_a_certificate_on_trees():
    entries = STUDY["grids"]["methods"]["algorithms"]
    covered = {entry["use"] if isinstance(entry, dict) else entry for entry in entries}
    assert set(METHODS) - covered == {"naive_bayes"}


@pytest.mark.parametrize(
    "grids", [["methods", "published", "delta"], pytest.param(["delta"], marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_a_partial_study_writes_exactly_the_files_that_it_declares(tmp_path, grids):
    fits = [
        record(
            f"task {task}", algorithm, 0.1, bound + task / 100, seed=seed, grid=grid, delta=delta
        )
        for grid in grids
        for delta in ([0.05, 0.5] if grid == "delta" else [0.05])
        for task in range(12)
        for seed in range(2)
        for algorithm, bound in {"mcallester": 0.5, "seeger": 0.4, "lacasse": 0.3}.items()
    ]
    run = results(tmp_path, fits, experiment=STUDY, left_out={"grids": ["rows"]})
    job = STUDY["reports"]["study"]
    write_study(run, [tmp_path / name for name in job["files"]], **job["options"] | CLAIMS)
    assert {path.name for path in tmp_path.iterdir()} == set(job["files"])
    first_claim = pd.read_csv(tmp_path / "verdicts.csv")["As published"][0]
    assert first_claim == ("supported" if "published" in grids else "not run")
    assert "Left out: rows" in (tmp_path / "means.md").read_text("utf-8")
